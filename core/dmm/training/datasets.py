"""The user's drives, split by user, and the three sources of labels that each split is given."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.random import Generator

from ...base.arrays import Ints, owners_of
from ...base.errors import InputError
from ...base.globe import to_degrees
from ...evaluation.labelled import LabelledTrips, Labeller
from ...evaluation.lines import Lines
from ...evaluation.truth import Truth
from ...inputs.records import Records
from ...modes.road_trips import RoadTrips
from ...roads.network import Network
from ...search.matcher import Search
from ...simulation.radio import Towers
from ...simulation.scenarios import Scenario, radio_near, simulate
from ...simulation.spots import Spots
from ...tracks.drives import Outcome
from ...tracks.footprints import Coverage
from ...tracks.trips import Trips
from .buffer import Dataset
from .trainer import ValidationSets

Source = Callable[[LabelledTrips, Generator], Iterator[LabelledTrips]]

_PART = 128  # trips at a time
_FEWEST_KEPT = 0.4  # of a trip's records
_END_SPREAD_M = 300.0  # a simulated drive starts and ends about this near to a real one
_PER_MIN = (0.05, 10.0)  # the rates that the simulator can produce

_BATCH_RECORDS = 100_000
_MOST_RECORDS = 2_000_000  # of a larger input, a share of the users is taken; and all with truth
_TRAIN, _VALIDATION, _TEST = range(3)
_TURNS = np.array(
    [_TRAIN, _TEST, _VALIDATION, _TRAIN, _TRAIN, _TRAIN, _TEST, _TRAIN, _TRAIN, _TRAIN]
)

_FEWEST_TRUE = 50  # trips to validate on. Fewer would choose a checkpoint by chance
_PARTS_PER_MINUTE, _MOST_PARTS = 2, 20  # of held-out trips, so that scoring takes little time
_NO_ROUTES = (
    "The held-out trips have no routes, so no model could be judged. Check with match that the"
    " roads, towers and records belong together."
)

Make = Callable[[LabelledTrips], Any]  # an architecture's examples
Sources = dict[str, Iterator[Dataset]]


def true_labels(drives: LabelledTrips, rng: Generator) -> Iterator[LabelledTrips]:
    """Yield the drives that have the user's truth."""
    return in_parts(drives.with_labels(), rng)


def search_labels(search: Search, drives: LabelledTrips, rng: Generator) -> Iterator[LabelledTrips]:
    """Yield drives with the search's routes, as in the paper, but less some of their records.

    The label then knows more than the input, so there is more to learn than a copy of the search.
    """
    network = search.network
    for part in in_parts(drives, rng):
        true = Lines.of_routes(search.match(part.trips), network.links, network.projection)
        start = part.trips.start
        kept = rng.random(start[-1]) < rng.uniform(_FEWEST_KEPT, 1, len(start))[owners_of(start)]
        kept[start[:-1]] = kept[start[1:] - 1] = True
        yield part._replace(true=true).thinned(kept)


class Simulator:
    """Drives on the user's roads, past their towers, between the ends of their trips."""

    def __init__(self, spots: Spots, coverage: Coverage, is_cut: bool) -> None:
        # The table's antennas would not serve the ground that a learned cell was seen to.
        cells, used = coverage.centred(coverage.is_learned), coverage.used
        self._spots, self._coverage, self._is_cut = spots, coverage, is_cut
        self._cell = np.flatnonzero(used)
        xy = spots.network.projection.to_metres(cells.lon[used], cells.lat[used])
        self._towers = Towers(xy, cells.azimuth_deg[used])

    def __call__(self, drives: LabelledTrips, rng: Generator) -> Iterator[LabelledTrips]:
        """Yield simulated trips like these drives, without end."""
        trips = drives.trips
        start_s, end_s = trips.periods_s()
        per_min = (np.diff(trips.start) - 1) * 60 / np.maximum(end_s - start_s, 1)
        low, high = np.quantile(per_min.clip(*_PER_MIN), [0.05, 0.95])
        scenario = Scenario(
            self._spots,
            partial(radio_near, self._towers, (low, high)),
            self._cell,
            self._coverage,
            partial(self._journeys, trips),
            uncut_share=float(not self._is_cut),
        )
        while True:
            yield simulate(scenario, rng)

    def _journeys(self, trips: Trips, rng: Generator, count: int) -> Ints:
        trip = rng.integers(len(trips.outcome), size=count)
        ends = np.column_stack([trips.start[trip], trips.start[trip + 1] - 1]).ravel()
        xy = self._spots.network.projection.to_metres(*to_degrees(trips.footprints.point[ends]))
        return self._spots.nearest(rng.normal(np.nan_to_num(xy), _END_SPREAD_M)).reshape(count, 2)


def in_parts(drives: LabelledTrips, rng: Generator) -> Iterator[LabelledTrips]:
    """Yield all drives once, a few at a time, in random order."""
    order = rng.permutation(len(drives.user_id))
    return (drives.take(np.sort(order[n : n + _PART])) for n in range(0, len(order), _PART))


class Splits(NamedTuple):
    """Drives to learn from, to choose a checkpoint by, and to judge by. No user is in two."""

    train: LabelledTrips
    validation: LabelledTrips
    test: LabelledTrips


def read_splits(
    records: Records, segmenter: RoadTrips, truth: Truth | None, network: Network
) -> Splits:
    """Cut the records into drives, find their truth, and deal out the users."""
    labeller, parts = Labeller(truth, network), []
    for batch in records.batches(_BATCH_RECORDS):
        part = labeller.label(segmenter.segment(batch))
        is_drive = (part.trips.outcome == Outcome.MATCHED) & (np.diff(part.trips.start) > 1)
        is_drawn = _user_hashes(part) % records.kept < _MOST_RECORDS
        parts.append(part.take(np.flatnonzero(is_drive & (is_drawn | (part.true_m() > 0)))))
    drives = LabelledTrips.joined(parts)
    split = _split_of(drives)
    if _VALIDATION not in split:
        raise InputError(
            f"{records.name} has drives of fewer than three users, and some must be held out."
            " Give more records."
        )
    if truth and not len(drives.true.owner):
        raise InputError(truth.mismatch(records.name))
    return Splits(*(drives.take(np.flatnonzero(split == n)) for n in (_TRAIN, _VALIDATION, _TEST)))


def _split_of(drives: LabelledTrips) -> Ints:
    """Give the splits their turns, first among the users with truth, so each gets its share."""
    user = np.unique(_user_hashes(drives), return_inverse=True)[1]
    lacks_truth = np.bincount(user, drives.true_m()) == 0
    place = np.argsort(np.argsort(lacks_truth, kind="stable"))
    split: Ints = _TURNS[place[user] % len(_TURNS)]
    return split


def _user_hashes(drives: LabelledTrips) -> Ints:
    """Draw a number for each trip's user, or for the trip if it has none. Every run draws alike."""
    ids = pc.coalesce(drives.user_id.cast(pa.string()), drives.trips.trip_id.cast(pa.string()))
    digests = (hashlib.blake2b(text.encode(), digest_size=7).digest() for text in ids.to_pylist())
    return np.array([int.from_bytes(digest) for digest in digests], np.int64)


class Datasets:
    """The sources of labels, applied to each split of the user's drives."""

    def __init__(
        self,
        splits: Splits,
        search: Search,
        simulator: Simulator,
        duration: timedelta,
        rng: Generator,
    ) -> None:
        self._splits = splits
        self._parts = min(1 + int(_PARTS_PER_MINUTE * duration.total_seconds() / 60), _MOST_PARTS)
        self._validation_rng, self._test_rng = rng.spawn(2)
        self._sources: dict[str, Source] = {
            "records": lambda drives, rng: in_parts(drives._replace(true=Lines.none()), rng),
            "truth": true_labels,
            "simulator": simulator,
            "search": partial(search_labels, search),
        }

    def examples(self, make: Make, labels: Sequence[str], rng: Generator) -> Sources:
        """Return what `make` makes of each source's trips to learn from."""
        return {name: map(make, self._sources[name](self._splits.train, rng)) for name in labels}

    def reward_validation(
        self, rewarded: Make, held_out: Make, labels: Sequence[str]
    ) -> ValidationSets:
        """Return trips with rewards to validate on, and examples to calibrate on."""
        calibration = self.validation(held_out, ["simulator", "truth"]).calibration
        drives, rng, share = (
            self._splits.validation,
            self._validation_rng,
            -(-self._parts // len(labels)),
        )
        sources = (islice(self._sources[name](drives, rng), share) for name in labels)
        parts = [rewarded(part) for source in sources for part in source]
        if not any(len(part.sizes) for part in parts):
            raise InputError(_NO_ROUTES)
        return ValidationSets(parts[0].joined(parts), calibration)

    def validation(self, make: Make, labels: Sequence[str]) -> ValidationSets:
        """Return the examples to validate and calibrate on. The search's would be too sure."""
        drives, rng = self._splits.validation, self._validation_rng
        is_true = "truth" in labels and (drives.true_m() > 0).sum() >= _FEWEST_TRUE
        trusted = self._examples(make, "truth" if is_true else "simulator", drives, rng)
        own = self._examples(make, "search", drives, rng) if set(labels) == {"search"} else trusted
        return ValidationSets(own, trusted)

    def test(self, labels: Sequence[str]) -> tuple[LabelledTrips, str]:
        """Return the trips to judge by, and their source: the truth wherever there is any."""
        drives = self._splits.test
        imitated = "search" if set(labels) == {"search"} else "simulator"
        name = "truth" if drives.true_m().any() else imitated
        return self._held_out(name, drives, self._test_rng), name

    def _examples(self, make: Make, name: str, drives: LabelledTrips, rng: Generator) -> Any:
        examples = make(self._held_out(name, drives, rng))
        if not len(examples.sizes):
            raise InputError(_NO_ROUTES)
        return examples

    def _held_out(self, name: str, drives: LabelledTrips, rng: Generator) -> LabelledTrips:
        trips = LabelledTrips.joined(list(islice(self._sources[name](drives, rng), self._parts)))
        if not len(trips.true.owner):
            raise InputError(_NO_ROUTES)
        return trips.with_labels()
