"""A batch's trips through the choice of mode and the matchers, and into the layers of routes."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..base.arrays import Bools, Rows
from ..base.options import MatchOptions
from ..base.progress import Report
from ..dmm.factory import build_matcher
from ..dmm.model_file import Model
from ..modes.choice import Choices, ModeFit, Modes
from ..modes.layers import mode_columns, with_mode
from ..modes.likelihood import RAIL, ROAD
from ..modes.rides import RailSearch
from ..parameters.modes import MODES
from ..roads.links import Links
from ..roads.network import Network
from ..roads.railway import Railway
from ..search import layers as route_layers
from ..search.matcher import Search
from ..search.routes import Matches
from ..tracks.drives import Outcome, extents, likely_drives
from ..tracks.footprints import Coverage
from ..tracks.layers import travel_layers
from ..tracks.segmentation import Travel
from ..tracks.trips import Trips
from .counts import Counts


class _Routed(NamedTuple):
    """The routes of one mode, and the links that they are on."""

    mode: int
    links: Links
    matches: Matches


class BatchRouter:
    """Drives go to DMM if there is a model and the records name cells; all else to the search."""

    def __init__(
        self,
        network: Network,
        model: Model | None,
        railway: Railway | None,
        fit: ModeFit,
        coverage: Coverage | None,
        options: MatchOptions,
    ) -> None:
        self._links, self._cells, self._railway = (
            network.links,
            coverage.table if coverage else None,
            railway,
        )
        self._matcher, self.about = build_matcher(network, model, coverage, options)
        is_search = isinstance(self._matcher, Search)
        self._search = self._matcher if is_search else Search(network, options)
        self._modes = Modes(
            network, railway, coverage.cells if coverage else None, fit.indoors, options.threads
        )
        self._shares = fit.shares
        self._rail = railway and RailSearch(railway, fit.indoors, options)

    def match(
        self, travel: Travel, report: Report
    ) -> Callable[[], tuple[dict[str, pa.Table], Counts]]:
        """Match a batch. Return the step that makes its layers and counts, on any thread."""
        trips = travel.trips
        extent = extents(trips.start, trips.time_s, trips.footprints)
        choices = self._modes.choose(trips, self._shares)
        drives = choices.drives(trips)
        on_road = self._match(drives, likely_drives(drives.outcome, extent), report)
        found, results = [_Routed(ROAD, self._links, on_road)], on_road.trips
        if self._rail and (is_ride := choices.mode == RAIL).any():
            on_rail = self._rail.match(trips, choices)
            found.append(_Routed(RAIL, self._rail.links, on_rail))
            results = np.where(is_ride, on_rail.trips, results)
        choices = choices.with_drives(on_road.trips["outcome"] == Outcome.MATCHED, self._shares)
        return partial(self._describe, travel, found, results, choices, extent.is_thin)

    def _describe(
        self, travel: Travel, found: list[_Routed], results: Rows, choices: Choices, is_thin: Bools
    ) -> tuple[dict[str, pa.Table], Counts]:
        travel = travel._replace(trips=travel.trips._replace(outcome=results["outcome"]))
        is_matched = results["outcome"] == Outcome.MATCHED
        estimated = is_thin & is_matched
        counts = Counts.of(travel)
        counts.totals["estimated"] = int(estimated.sum())
        counts.totals["leaving"] = int(results["leaves_map"][is_matched].sum())
        modes = np.bincount(choices.mode, minlength=len(MODES)).tolist()
        counts.modes.update(dict(zip(MODES, modes, strict=True)))
        for used, routed in zip((counts.links, counts.rail_links), found, strict=False):
            used.update(np.flatnonzero(np.bincount(routed.matches.legs["link"])).tolist())
        layers = self._layers(travel, found, estimated)
        more = {"estimated": pa.array(estimated), **mode_columns(choices, self._railway)}
        for name, column in more.items():
            layers["trips"] = layers["trips"].append_column(name, column)
        return layers, counts

    def _layers(
        self, travel: Travel, found: list[_Routed], estimated: Bools
    ) -> dict[str, pa.Table]:
        """Return the layers, with the routes of all modes in the order of their trips."""
        tracks, trips = travel.tracks, travel.trips
        routes = pa.concat_tables(
            with_mode(route_layers.routes_layer(links, tracks, trips, matches, estimated), mode)
            for mode, links, matches in found
        )
        legs = pa.concat_tables(
            route_layers.route_links_layer(links, trips, matches) for _, links, matches in found
        )
        if len(found) > 1:
            every = np.concatenate([own.matches.routes for own in found])
            routes = routes.take(np.argsort(every["trip"], kind="stable"))
            legs = legs.take(np.argsort(np.repeat(every["trip"], every["legs"]), kind="stable"))
        snapped = [(links, matches.snaps) for _, links, matches in found]
        snaps = route_layers.snap_columns(snapped, trips.record, len(tracks.lon))
        return {
            "routes": routes,
            "route_links": legs,
            "unmatched": route_layers.unmatched_layer(trips),
            **travel_layers(travel, self._cells, **snaps),
        }

    def _match(self, trips: Trips, is_likely: Bools, report: Report) -> Matches:
        """Match the drives, and give the likely ones the search's route.

        DMM learns from trips that are seen on the way, and does worse than the search without that.
        """
        if not is_likely.any():
            return self._matcher.match(trips, report)
        own = is_likely.sum() / (is_likely | (trips.outcome == Outcome.MATCHED)).sum()
        outcome = np.where(is_likely, Outcome.MATCHED, Outcome.TOO_THINLY_SEEN)
        likely = self._search.match(
            trips._replace(outcome=outcome), lambda done: report(own * done)
        )
        seen = self._matcher.match(trips, lambda done: report(own + (1 - own) * done))
        return seen.with_those_of(likely, is_likely, trips.start)
