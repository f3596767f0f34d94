"""Turning one batch of records into rows of a result. One machine and a cluster both do it here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from ..parameters import VERSION
from ..progress import Progress
from ..results import route_layers
from ..results.parts import Parts
from ..results.travel_layers import travel_layers
from ..routes import Matches
from ..settings import Settings
from ..tables.records import Batch, Whole
from ..tracks.batches import Cutter, Travel
from .counts import Counts
from .digests import digest_of

if TYPE_CHECKING:
    from ..dmm.model_file import Model
    from ..roads.network import Network
    from ..search.matcher import Matcher

Tables = dict[str, pa.Table]
Report = Callable[[float], None]


@dataclass
class Recipe:
    """All that is the same for every batch. Without a network, it stops at stays and trips."""

    whole: Whole
    settings: Settings  # only numbers: see `numbers_of`
    network: "Network | None" = None
    model: "Model | None" = None

    @property
    def phase(self) -> str:
        """The name under which its work is timed."""
        return "match" if self.network else "stays"

    def warm_up(self) -> dict[str, Any]:
        """Load or compile the kernels. Return what the summary says of the matcher."""
        self.make(Batch.empty(), Progress())
        return self._matcher[1] if self.network else {}

    def make(
        self, batch: Batch, progress: Progress, report: Report = lambda share: None
    ) -> tuple[Tables, Counts]:
        """Return a batch's layers. `report` is told the share of it that is done."""
        with progress.phase(self.phase):
            travel = self._cutter.cut(batch)
            matches = self._matcher[0].match(travel.trips, report) if self.network else None
        with progress.phase("write"):
            if matches is None:
                return travel_layers(travel, self.whole.cells), Counts.of(travel)
            return self._with_routes(travel, matches)

    def store(
        self,
        parts: Parts,
        number: int,
        batch: Batch,
        progress: Progress,
        report: Report = lambda share: None,
    ) -> Counts:
        """Make a batch's part, unless a run on the same inputs has left it there."""
        with progress.phase("write"):
            digest, receipt = digest_of(self._digest, batch), parts.receipt(number)
        if receipt.get("digest") == digest:
            counts = Counts.from_json(receipt)
            counts.totals["resumed"] = len(batch.time_s)
            return counts
        tables, counts = self.make(batch, progress, report)
        with progress.phase("write"):
            parts.write(number, tables, {"digest": digest, **counts.to_json()})
        return counts

    @cached_property
    def _digest(self) -> str:
        settings = vars(self.settings) | {"threads": None}
        return digest_of(VERSION, self.whole, settings, self.network, self.model)

    @cached_property
    def _cutter(self) -> Cutter:
        return Cutter(self.whole, self.settings)

    @cached_property
    def _matcher(self) -> "tuple[Matcher, dict[str, Any]]":
        from ..search.matcher import Search
        from ..search.model import Penalties

        settings, cells, used = self.settings, self.whole.cells, self.whole.used
        penalties = Penalties(settings.turn_penalty, settings.u_turn_penalty)
        how = penalties, settings.threads, settings.seed
        assert self.network  # nosec B101
        if self.model is None or cells is None:
            return Search(self.network, *how), {"method": "search"}
        from ..dmm.matcher import set_up_dmm  # torch takes a second to import
        from ..dmm.proposer import Proposer

        dmm, known = set_up_dmm(self.model, Proposer(self.network, cells, used, *how), cells, used)
        return dmm, {"method": "dmm"} | ({"model_cells": known} if known else {})

    def _with_routes(self, travel: Travel, matches: Matches) -> tuple[Tables, Counts]:
        assert self.network  # nosec B101
        links, tracks = self.network.links, travel.tracks
        trips = travel.trips._replace(outcome=matches.trips["outcome"])
        travel = travel._replace(trips=trips)
        places = route_layers.place_columns(links, matches.places, trips.record, len(tracks.time_s))
        counts, matched = Counts.of(travel), np.unique(matches.routes["trip"])
        counts.totals["leaving"] = int(matches.trips["leaves_map"][matched].sum())
        counts.links.update(np.unique(matches.legs["link"]).tolist())
        return {
            "routes": route_layers.routes_layer(links, tracks, trips, matches),
            "route_links": route_layers.route_links_layer(links, trips, matches),
            "unmatched": route_layers.unmatched_layer(trips),
            **travel_layers(travel, self.whole.cells, **places),
        }, counts


def numbers_of(settings: Settings) -> Settings:
    """Return the settings of the method, without any input, path or flag."""
    return Settings(**{name: v for name, v in vars(settings).items() if type(v) in (int, float)})
