"""The steps from a result's trips to the flows that may be published."""

import json
from datetime import UTC, datetime
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.arrays import Bools, Ints
from ..base.errors import InputError
from ..base.notices import warn
from ..base.progress import Report
from ..base.shares import Cluster, Shares
from ..inputs.counts import CountTable, read_counts
from ..inputs.screenlines import read_screenlines
from ..parameters import DAYS_OF_WEEK
from ..storage.files import write_csv
from ..storage.reader import ResultReader
from ..storage.writer import ResultWriter
from ..tables.sources import read_as
from . import checks, visits
from . import layers as flow_layers
from .count_validation import Sites, check_counts, plot_counts
from .differences import Baseline, Chance
from .estimation import Estimates, fill_in
from .exports import MORE_MATRICES, Writers, gmns_writers, matrix_writers
from .junctions import count_turns
from .legs import LegCounter, LegTotals
from .matrices import TripCounter, Zoning, count_matrices
from .modes import RAIL, count_stations, is_of, pairs_by_mode
from .questions import Traffic, read_positions
from .reporting import by_period, chance_of, withheld_of
from .routes import StoredRoutes
from .screenlines import count_screenlines
from .slots import DAYS, HOURS, Calendar, by_quarter, calendar_of
from .study import FlowOptions, open_study
from .tally import Sums
from .trips import TripTable
from .volumes import Volumes, all_links, mean_seconds

if TYPE_CHECKING:
    from .fitting import Fit


class FlowCounter:
    """The steps that each add layers, files to export and parts of the summary."""

    def __init__(
        self,
        result: ResultReader,
        options: FlowOptions,
        writer: ResultWriter,
        cluster: Cluster | None = None,
    ) -> None:
        self._options, self._writer = options, writer
        self._study = study = open_study(result, options, cluster)
        self._result, self._links, self._calendar = study.result, study.links, study.calendar
        self.has_routes = "route_links" in result.layers
        if not self.has_routes and (
            options.select_link or options.has_questions or options.counts is not None
        ):
            raise InputError(f"{result.name} has no routes. Choose the result of match.")
        self._check_mode()
        year, counts = datetime.fromtimestamp(study.median_start_ms / 1e3, UTC).year, options.counts
        read = partial(read_counts, year=year, period=options.count_period)
        self._counts = None if counts is None else read_as(read, counts, "counts", options.reading)
        self._marks = flow_layers.marks_of(study.protection)
        self._selected: TripCounter | None = None  # of the trips on the selected link
        self._fit: Fit | None = None
        self._layers: dict[str, pa.Table] = {}
        self._chance: dict[str, Chance] = {}

        facts, baseline = self._facts(), options.baseline
        self._note(**facts)
        self._baseline = (
            None if baseline is None else Baseline(baseline, facts, options.select_link)
        )
        is_seen = self._calendar.observed > 0
        lacking = (is_seen.any(axis=0) & ~is_seen).sum(axis=1) * is_seen.any(axis=1)
        self.exports: Writers = {}
        self.summary: dict[str, Any] = {
            **({"routes": str(result.path.absolute())} if result.path else {}),
            "trips": sum(study.modes.values()),
            "modes": dict(study.modes),
            "set_aside": dict(study.set_aside),
            **facts,
            "hours_not_observed": {d: int(n) for d, n in zip(DAYS, lacking, strict=True) if n},
            "ids_per_person": round(study.protection.ids_per_person, 1),
            **study.expansion.facts,
            "withheld": {},
            "periods": {},
        }

    def fit_to_counts(self) -> None:
        """Reweight the trips. All later steps count them with their new weights."""
        from .fitting import fit_counts

        study = self._study
        traffic = Traffic(study, ~self._links.is_rail, study.counter)
        self._fit = fit = fit_counts(traffic, self._sites, self._options.per_person)
        self._study = study.reweighted(fit.factor, fit.scale)
        self.summary["fit"] = dict(fit.facts)

    def add_volumes(self, report: Report) -> None:
        """Count the links. With a selected link, only its trips are left for the later steps."""
        options, links, on_rail = self._options, self._links.table, self._on_rail
        is_rail = self._links.is_rail
        shares = self._count_legs(report)
        # The rows that are selected mean nothing beyond their share.
        totals = shares.total(lambda own: own._replace(selected=own.selected[:0]), report=report)
        if options.select_link:
            self._select(shares.map(lambda own: own.selected, keep=False))
        counter = self._counted
        volumes, layers = self._volumes("links", totals, is_rail == on_rail, counter)
        shown = layers["link_volumes"]
        if options.per_person != 1 and not on_rail:
            shown = flow_layers.with_vehicles(shown, self._calendar, options.per_person)
        self._add(**layers | {"link_volumes": shown})
        if options.mode == "all" and is_rail.any() and not options.select_link:
            _, of_rail = self._volumes("rail_links", totals, is_rail, counter)
            self._add(rail_volumes=of_rail["link_volumes"])
        self.summary |= {
            "links_with_speed": len(shown) - shown["speed_kmh"].null_count,
            "routes_deleted": totals.deleted,
            "on_estimated_routes": round(totals.estimated_share(links["length_m"].to_numpy()), 2),
        }
        if options.export:  # without the roads, a link's very presence tells that it was used
            has_network = options.road_source.is_given and not on_rail
            listed = self._roads if has_network else links.take(volumes.figures.entities)
            self.exports |= gmns_writers(listed, shown, self._calendar.titles, self._marks)
        if self._counts:
            self._check_counts(volumes)

    def add_answers(self) -> None:
        """Answer the questions about single places, from the legs that pass there."""
        options, study = self._options, self._study
        if (is_selected := self._is_selected) is not None and self._selected is None:
            self._select(
                study.routes.map(
                    lambda routes, trips: np.unique(routes.passages(trips, is_selected).trip),
                    study.trips,
                )
            )
        counter = self._counted if options.screenlines is None else self._zoning.counter
        traffic = Traffic(study, self._links.is_rail == self._on_rail, counter)
        if options.screenlines is not None:
            given = read_as(read_screenlines, options.screenlines, "screenlines", options.reading)
            self._add(**count_screenlines(traffic, given, self._zoning))
            self.summary["screenlines"] = given.facts
        if options.junction:
            [click] = read_positions("junction", options.junction, 1)
            turns, self.summary["junction"] = count_turns(traffic, click, options.junction_radius)
            self._add(turns=turns)
        if options.corridor:
            from .corridors import time_corridor

            clicks = read_positions("corridor", options.corridor, 2)
            times, self.summary["corridor"] = time_corridor(traffic, clicks)
            self._add(journey_times=times)

    def add_matrices(self) -> None:
        """Count the trips between zones, with or without a route."""
        options, zoning = self._options, self._zoning
        if self._fit:
            from .fitting import shifts

            self.summary["fit"] |= shifts(zoning)
            self._note(fit=self.summary["fit"])
        if options.mode != "all":
            zoning = zoning.only(is_of(options.mode))
        matrices, counter, calendar = (
            count_matrices(zoning),
            zoning.counter,
            zoning.counter.calendar,
        )
        pairs = flow_layers.pairs_table(matrices, calendar)
        layers = flow_layers.matrix_layers(matrices, flow_layers.both_ways(pairs), calendar)
        self._describe("pairs", matrices.sums, matrices.figures, calendar)
        self._chance["pairs"] = chance_of(
            matrices.sums, matrices.figures, calendar, counter.protection
        )
        hourly = (counter.profile @ calendar.averaging(f"h{hour:02}") for hour in range(HOURS))
        self.summary |= {
            "zones": len(zoning.shape),
            "has_purposes": "stays" in self._result.layers,
            "profile": [round(float(trips), 2) for trips in hourly],
        }
        if not self.summary["pairs"]:
            warn("The trips are of too few people for any matrix to be published.")
        kinds = self._kinds_of_pairs(zoning, pairs)
        self._add(**layers, **(more := flow_layers.more_matrices(kinds)))
        if options.export:
            self.exports |= matrix_writers(
                layers["zones"], kinds, calendar.main_periods, self._marks
            )
            for name in filter(more.__contains__, MORE_MATRICES):
                self.exports[f"{name}.csv"] = partial(write_csv, self._layers[name].to_pandas())

    def add_differences(self) -> None:
        """Note how much figures vary by chance, and compare them with any baseline."""
        self._note(chance=self._chance)
        if self._baseline:
            layers, self.summary["baseline"] = self._baseline.compare(self._layers, self._chance)
            self._add(**layers)
            self._note(baseline=self.summary["baseline"])

    def add_boardings(self) -> None:
        """Count those who board and alight at each station, if any rail trips are counted."""
        counter = self._counted
        if self._options.mode in ("all", "rail") and counter.by_mode[RAIL]:
            stations, (boardings, alightings) = count_stations(self._result, counter)
            layer = flow_layers.boardings_layer(stations, boardings, alightings, counter.calendar)
            self._add(boardings=layer)
            self.summary["stations"] = len(layer)

    def add_checks(self) -> None:
        """Add what a report needs besides: totals of the trips, and the size of the sample."""
        result, counter, mode = self._result, self._counted, self._options.mode
        if mode != "all":
            counter = counter.only(is_of(mode))
        self._add(trip_totals=checks.trip_totals(result, counter))
        study = self._study
        self._note(sample=checks.records_facts(result) | study.people_seen)
        if study.people_seen and study.zones and "stays" in result.layers:
            kind = study.expansion.facts["expansion"]
            self._add(zone_samples=study.sample.by_zone(study.zones, kind))

    def add_visits(self, annotated: ResultReader) -> None:
        """Count the visits per POI."""
        fewest = self._options.fewest_people
        seen = visits.read_visits(annotated)
        clock = self._calendar.clock._replace(timezone=annotated.facts["timezone"])
        calendar = calendar_of(by_quarter(np.r_[seen.stays.start_ms, seen.stays.end_ms]), clock)
        weight = self._study.expansion.of(seen.users)
        people, protection = seen.protected(clock.timezone, fewest, weight)
        sums, table = seen.tally(people, calendar)
        prior = seen.profile(people, protection, calendar)
        figures = fill_in(protection, sums, protection.counts(sums, table), prior)
        self._add(poi_visits=flow_layers.visits_layer(seen.pois, figures, calendar))
        self._describe("pois", sums, figures, calendar)

    @property
    def _counted(self) -> TripCounter:
        """The counter of the trips on the selected link, or else of all."""
        return self._selected or self._study.counter

    @cached_property
    def _is_selected(self) -> Bools | None:
        """Which link is selected, if any is."""
        if not (link := self._options.select_link):
            return None
        if not (is_it := np.asarray(pc.equal(self._links.table["link_id"], link))).any():
            raise InputError(
                f"No route in {self._result.name} uses a link {link!r}. Take a link_id from"
                " link_volumes."
            )
        return is_it

    @cached_property
    def _roads(self) -> pa.Table:
        """All links of the roads if those are given, and else the used ones."""
        used, source = self._links.table.filter(~self._links.is_rail), self._options.road_source
        if not source.is_given:
            return used
        from ..roads.sources import load_roads

        return all_links(load_roads(source).network.links, used)

    @cached_property
    def _sites(self) -> Sites:
        return Sites.of(cast(CountTable, self._counts), self._roads)

    @cached_property
    def _zoning(self) -> Zoning:
        size_m = self._options.hexagon or (self._baseline.hexagon_m if self._baseline else 0)
        zoning = self._study.zoning(self._counted, size_m)
        if zones := self._study.zones:
            self.summary["zones_set_aside"] = dict(zones.set_aside)
        else:
            self.summary["hexagon_m"] = zoning.hexagon_m
            self._note(hexagon_m=zoning.hexagon_m)
        return zoning

    def _select(self, rows: Shares[Ints]) -> None:
        """Leave only the trips on the selected link for the later steps."""
        self._selected = selected = self._study.counter_of(rows)
        self.summary |= {"select_link": self._options.select_link, "selected": selected.size}

    def _kinds_of_pairs(self, zoning: Zoning, pairs: pa.Table) -> dict[str, pa.Table]:
        """Return the pairs of all trips under an empty name, those of each mode, and vehicles."""
        options, counter, kinds = self._options, zoning.counter, {"": pairs}
        has_modes = counter.by_mode[1:].any()
        if options.mode == "all" and not options.select_link and has_modes:
            kinds |= pairs_by_mode(zoning)
        is_by_road = not self._on_rail if options.select_link else not has_modes
        if options.per_person != 1 and (by_road := kinds.get("" if is_by_road else "road")):
            kinds["vehicles"] = flow_layers.in_vehicles(
                by_road, counter.calendar, options.per_person
            )
        return kinds

    def _check_mode(self) -> None:
        options, mode = self._options, self._options.mode
        if mode != "all" and mode not in self._study.usable_modes:
            raise InputError(f"{self._result.name} has no {mode} trips. Set mode to all.")
        if mode in ("rail", "walk") and options.counts is not None:
            raise InputError("Traffic counts are checked against roads. Set mode to road or all.")
        if mode == "walk" and options.select_link:
            raise InputError("Walks have no routes, so they use no link. Set mode to all.")

    @cached_property
    def _on_rail(self) -> bool:
        """Whether `link_volumes` is of the railway: it holds one network at a time."""
        mode, selected = self._options.mode, self._options.select_link
        if self._is_selected is None:
            return mode == "rail"
        on_rail = bool(self._links.is_rail[self._is_selected].any())
        if mode == ("road" if on_rail else "rail"):
            raise InputError(f"No {mode} trip can use the link {selected!r}. Set mode to all.")
        return on_rail

    def _volumes(
        self, subject: str, totals: LegTotals, which: Bools, counter: TripCounter
    ) -> tuple[Volumes, dict[str, pa.Table]]:
        """Protect the links of one network, and return their layers too."""
        links, calendar, protection = self._links.table, self._calendar, counter.protection
        sums, times = (own.take(which[own.entity]) for own in (totals.volumes, totals.times))
        volumes = Volumes.of(links["link_id"], sums, protection, counter.daily_profile)
        seconds = mean_seconds("speeds", volumes.table.name, times, protection, calendar)
        self._describe(subject, sums, volumes.figures, calendar)
        self._chance[subject] = chance_of(sums, volumes.figures, calendar, protection)
        return volumes, flow_layers.volume_layers(links, volumes.figures, seconds, calendar)

    def _facts(self) -> dict[str, Any]:
        calendar = self._calendar
        days = (round(calendar.days(kind), 2) for kind in DAYS)
        weekdays, weekend_days = (own if own % 1 else int(own) for own in days)
        return {
            "unit": "person trips",
            "mode": self._options.mode,
            "counted_by": "people" if self._study.has_users else "trips",
            "fewest_people": self._options.fewest_people,
            **self._marks,
            "timezone": calendar.clock.timezone,
            "weekend": " ".join(DAYS_OF_WEEK[day] for day in calendar.clock.weekend),
            "weekdays": weekdays,
            "weekend_days": weekend_days,
            "dates": calendar.span,
            "period_titles": calendar.titles,
            "vehicles_per_person": round(self._options.per_person, 4),
            **{name: text for name, text in self._result.facts.items() if name == "credit"},
        }

    def _count_legs(self, report: Report) -> Shares[LegTotals]:
        study, is_selected, calendar = self._study, self._is_selected, self._calendar
        link = None if is_selected is None else int(is_selected.argmax())
        length_m, threads = self._links.table["length_m"].to_numpy(), self._options.threads
        if not study.routes.is_here:  # an executor has one core, and nobody to report to
            threads, report = 1, lambda share: None

        def count(routes: StoredRoutes, trips: TripTable) -> LegTotals:
            counter = LegCounter(routes.reader, length_m, calendar, trips.people, link)
            return counter.count_in_threads(routes.chunks(trips, is_selected), threads, report)

        return study.routes.map(count, study.timed_trips if link is None else study.trips)

    def _check_counts(self, volumes: Volumes) -> None:
        rows, figures = check_counts(self._sites, volumes, self._calendar, self._options.per_person)
        if self._fit and not self._options.select_link:
            from .fitting import agreement

            rows = rows.join(self._fit.columns)
            self.summary["fit"] |= agreement(rows)
        self._add(counts=flow_layers.counts_layer(rows))
        mark = "".join(f"\n{text.capitalize()}" for text in self._marks.values())
        plot = self._writer.add_plot(lambda path: plot_counts(rows, mark).savefig(path))
        self.summary["counts"] = figures | {"plot": plot}

    def _add(self, **layers: pa.Table) -> None:
        marked = {name: flow_layers.add_marks(own, self._marks) for name, own in layers.items()}
        self._layers |= marked
        self._writer.add(**marked)

    def _note(self, **facts: object) -> None:
        texts = (json.dumps(own) if isinstance(own, dict) else str(own) for own in facts.values())
        self._writer.note(**dict(zip(facts, texts, strict=True)))

    def _describe(self, subject: str, sums: Sums, figures: Estimates, calendar: Calendar) -> None:
        """Tell the summary how many entities are published, and what their protection has cost."""
        self.summary[subject] = len(figures.entities)
        counted = figures.entities[figures.depth[:, 0] > 0]
        self.summary["withheld"][subject] = withheld_of(sums, counted)
        self.summary["periods"][subject] = by_period(sums, figures, calendar, subject == "pairs")
