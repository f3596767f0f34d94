"""Fitting the modes to a whole input, and telling its road trips from its rides and walks."""

import numpy as np

from ..base.arrays import starts_of
from ..inputs.records import Batch, sample_keys
from ..roads.network import Network
from ..roads.railway import Railway
from ..tracks.footprints import Coverage
from ..tracks.segmentation import Travel, TripSegmenter
from .choice import ModeFit, Modes
from .learning import fit_modes

_MOST_RECORDS = 150_000  # of the sample: whole days need so many for a few thousand trips


def fit_to_sample(
    sample: Batch,
    segmenter: TripSegmenter,
    network: Network,
    railway: Railway | None,
    coverage: Coverage | None,
    threads: int,
) -> ModeFit:
    """Learn the modes' shares and the indoor cells, from tracks in any order."""
    tracks = np.argsort(sample_keys(sample.track_id), kind="stable")
    tracks = tracks[starts_of(np.diff(sample.start)[tracks])[:-1] < _MOST_RECORDS]
    trips = segmenter.segment(sample.take(tracks)).trips
    return fit_modes(trips, network, railway, coverage.cells if coverage else None, threads)[0]


class RoadTrips:
    """Cuts batches into trips, and leaves open only those that `match` would put on the roads."""

    def __init__(
        self,
        sample: Batch,
        segmenter: TripSegmenter,
        network: Network,
        railway: Railway | None,
        coverage: Coverage,
        threads: int,
    ) -> None:
        fit = fit_to_sample(sample, segmenter, network, railway, coverage, threads)
        self._segmenter, self._shares = segmenter, fit.shares
        self._modes = Modes(network, railway, coverage.cells, fit.indoors, threads)

    def segment(self, batch: Batch) -> Travel:
        """Return what a batch shows. A ride's outcome is `MODE_UNKNOWN`, and a walk's `WALKED`."""
        travel = self._segmenter.segment(batch)
        choices = self._modes.choose(travel.trips, self._shares)
        return travel._replace(trips=choices.drives(travel.trips))
