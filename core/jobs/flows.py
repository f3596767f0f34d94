"""The `flows` job: from routes to link volumes and origin-destination matrices."""

from contextlib import ExitStack

import numpy as np
import pyarrow as pa

from ..errors import InputError
from ..flows.checking import check_counts, plot_counts
from ..flows.disclosure import publish
from ..flows.expansion import expansion_of
from ..flows.exports import GMNS_FILES, MATRIX_FILES, Writers, gmns_writers, matrix_writers
from ..flows.legs import count_legs
from ..flows.links import all_links, used_links
from ..flows.matrices import between_hexagons, between_zones
from ..flows.slots import Calendar, calendar_of
from ..flows.tally import Bins, tallied
from ..flows.travellers import Travellers, read_travellers
from ..flows.visits import count_visits
from ..outputs import check_free, whole_file
from ..parameters import FLOWS
from ..progress import Progress, Report
from ..results import flow_layers
from ..results.stored import Stored
from ..results.stores import Store, open_store
from ..settings import Settings
from ..tables.counts import CountTable, read_counts
from ..tables.sources import read_as
from ..tables.zones import read_zones
from . import Summary


def run(settings: Settings, progress: Progress) -> Summary:
    """Count a result's trips, write what may be published, and return the counts."""
    exported = [settings.export / name for name in MATRIX_FILES + GMNS_FILES if settings.export]
    check_free(FLOWS, settings, exported, settings.overwrite)
    with open_store(FLOWS, settings) as store:
        progress.report(0, "Reading the trips")
        with progress.phase("read"):
            job = _Flows(settings, store)
        with progress.phase("kernels"):
            tallied(1, Bins.of(np.zeros(0, int), np.zeros(0, int)))
        if job.has_routes:
            with progress.phase("select_link" if settings.select_link else "volumes"):
                job.add_volumes(lambda share: progress.report(0.1 + 0.6 * share, "Counting links"))
        progress.report(0.7, "Counting trips between zones")
        with progress.phase("matrices"):
            job.add_matrices()
            if settings.places is not None:
                job.add_visits()
        progress.report(0.85, "Writing")
        with progress.phase("write"), ExitStack() as drafts:
            for name, write in job.exports.items():
                write(drafts.enter_context(whole_file(settings.export / name)))
            where = store.finish()
    return job.summary | where | ({"export": str(settings.export)} if settings.export else {})


class _Flows:
    """The inputs, and the steps that each add layers, files to export and parts of the summary."""

    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self._result = result = Stored(settings.routes, "match")
        self.has_routes = "route_links" in result.layers
        trips, users = read_travellers(result)
        if not self.has_routes and (settings.select_link or settings.counts is not None):
            raise InputError(f"{result.name} has no routes. Choose the result of match.")
        if not (has_records := trips.weight > 0).any():
            raise InputError(f"{result.name} has no trips to count.")
        zones, counts = settings.zones, settings.counts
        self._zones = None if zones is None else read_as(read_zones, zones, "zones", settings)
        self._counts = None if counts is None else read_as(read_counts, counts, "counts", settings)
        self._expansion = expansion_of(settings, result, users, self._zones)
        weight = trips.weight * self._expansion.of(trips.person, users)
        self._trips: Travellers = trips._replace(weight=weight)
        times_ms, timezone = (trips.start_ms, trips.end_ms), result.facts["timezone"]
        start_ms, end_ms = (values[has_records] for values in times_ms)
        self._calendar: Calendar = calendar_of(start_ms, end_ms, timezone, settings)
        facts = {
            "unit": "person trips",
            "counted_by": "trips" if users.empty else "people",
            "fewest_people": settings.fewest_people,
            "timezone": timezone,
            **dict(zip(("weekdays", "weekend_days"), self._calendar.days, strict=True)),
        }
        store.note(**{name: str(value) for name, value in facts.items()})
        unused = {"no usable records": ~has_records, "weight of 0": has_records & (weight == 0)}
        self.exports: Writers = {}
        self.summary: Summary = {
            **({"routes": str(result.path.absolute())} if result.path else {}),
            "trips": len(weight),
            "set_aside": {why: int(own.sum()) for why, own in unused.items() if own.any()},
            **facts,
            **self._expansion.facts,
            "withheld": {},
        }

    def add_volumes(self, report: Report) -> None:
        """Count the links. With a selected link, only its trips are left for the later steps."""
        settings, calendar = self._settings, self._calendar
        links = used_links(self._result, settings.select_link)
        passes = count_legs(self._result, self._trips, links, calendar, settings, report)
        if settings.select_link:
            self._trips = self._trips.take(passes.selected)
            self.summary |= {"select_link": settings.select_link, "selected": len(passes.selected)}
        volumes, speeds = (publish(bins, calendar) for bins in passes[:2])
        layers = flow_layers.volume_layers(links, volumes, speeds, calendar)
        self._store.add(**layers)
        self.summary |= {"links": len(volumes.things), "links_with_speed": len(speeds.things)}
        self.summary["withheld"]["links"] = volumes.withheld
        needs_roads = settings.export or self._counts
        network = all_links(settings, links) if needs_roads and settings.roads is not None else None
        if settings.export:  # without the roads, a link's very presence tells that it was used
            shown = links.take(volumes.things) if network is None else network
            self.exports |= gmns_writers(shown, layers["link_volumes"])
        if self._counts:
            self._check_counts(
                self._counts, links if network is None else network, layers["link_volumes"]
            )

    def add_matrices(self) -> None:
        """Count the trips between zones, with or without a route."""
        settings, calendar = self._settings, self._calendar
        trips = self._trips.take(np.flatnonzero(self._trips.weight))
        if not len(trips.weight):
            raise InputError("Every trip that could be counted has a weight of 0.")
        if self._zones:
            matrices = between_zones(trips, self._zones, calendar, settings.fewest_people)
            self.summary["zones_set_aside"] = self._zones.set_aside
        else:
            matrices = between_hexagons(trips, settings.hexagon, calendar, settings.fewest_people)
            self.summary["hexagon_m"] = matrices.hexagon_m
        pairs = flow_layers.pairs_table(matrices, calendar)
        self._store.add(**(layers := flow_layers.matrix_layers(matrices, pairs, calendar)))
        self.summary |= {"zones": len(matrices.shape), "pairs": len(matrices.trips.things)}
        self.summary["has_purposes"] = "stays" in self._result.layers
        self.summary["withheld"]["pairs"] = matrices.trips.withheld
        if settings.export:
            self.exports |= matrix_writers(layers["zones"], pairs)

    def add_visits(self) -> None:
        """Count the visits per POI."""
        pois, visits, calendar = count_visits(self._settings, self._expansion)
        self._store.add(poi_visits=flow_layers.visits_layer(pois, visits, calendar))
        self.summary["pois"], self.summary["withheld"]["pois"] = len(visits.things), visits.withheld

    def _check_counts(self, counts: CountTable, links: pa.Table, volumes: pa.Table) -> None:
        per_person = self._settings.car_share / self._settings.occupancy
        rows, figures = check_counts(counts, links, volumes, self._calendar, per_person)
        self._store.add(counts=flow_layers.counts_layer(rows))
        plot = self._store.add_plot(lambda path: plot_counts(rows, figures).savefig(path))
        self.summary["counts"] = figures | {"plot": plot}
