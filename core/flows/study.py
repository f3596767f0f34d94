"""A result's trips, weighted and protected as the options say: all that no question changes.

Making that takes a pass over all trips and records. So the last study is kept, and the next
question about the same result costs only as much as the trips that it is about.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import shapely

from ..base.arrays import Bools, Floats, Ints
from ..base.digests import digest_of
from ..base.errors import CellTrailError, InputError
from ..base.memo import remember
from ..base.options import ReadOptions, RoadSource
from ..base.threads import thread_map
from ..inputs.weights import read_weights
from ..inputs.zones import ZoneTable, read_zones
from ..parameters import PURPOSES
from ..parameters.modes import MODES
from ..storage.reader import ResultReader
from ..tables.sources import read_as
from ..tracks.home_work import weekend_of
from . import checks, expansion
from .matrices import TripCounter, Zoning, in_hexagons, in_zones
from .periods import read_dates, read_periods
from .protection import Protection, with_weights
from .routes import StoredRoutes
from .slots import Calendar, Clock, are_chosen, calendar_of, local_dates
from .tally import Hashes
from .trips import TripTable, Users, kept_routes, read_records, read_trips, with_moving_spans


@dataclass(frozen=True)
class FlowOptions:
    """What is counted, and how. Each is the parameter of `flows` that has its name."""

    mode: str
    zones: object
    hexagon: float  # m
    factor: float
    weights: object
    by_population: bool
    counts: object
    count_period: str
    fit_counts: bool
    car_share: float
    occupancy: float
    select_link: str | None
    dates: str | None
    baseline: object
    screenlines: object
    junction: str | None
    junction_radius: float  # m
    corridor: str | None
    only_questions: bool
    am_peak: str
    inter_peak: str | None
    pm_peak: str
    periods: str | None
    weekend: list[str] | None
    fewest_people: int
    threads: int
    export: Path | None
    reading: ReadOptions
    road_source: RoadSource

    @property
    def has_questions(self) -> bool:
        """Whether anything is asked about one place."""
        return bool(self.screenlines is not None or self.junction or self.corridor)

    @property
    def per_person(self) -> float:
        """The vehicles that one person's trip by road stands for."""
        return self.car_share / self.occupancy

    def __post_init__(self) -> None:
        if self.fit_counts and self.counts is None:
            raise InputError("Fitting needs traffic counts. Give counts.")
        if self.only_questions and not self.has_questions:
            raise InputError(
                "There is no question to answer. Give screenlines, junction or corridor."
            )
        if self.only_questions and (self.export or self.baseline is not None):
            raise InputError("An export or a baseline needs all flows. Turn only_questions off.")
        if self.mode == "walk" and self.has_questions:
            raise InputError("Walks have no routes, so they pass no place. Set mode to all.")


class _Given(NamedTuple):
    """All that a study is made from, but for its result."""

    zones: ZoneTable | None
    weights: "tuple[str, pd.Series[float], dict[str, int]] | None"
    factor: float
    by_population: bool
    dates: str | None
    clock: Clock
    fewest_people: int

    @classmethod
    def of(cls, result: ResultReader, options: FlowOptions) -> Self:
        if (options.factor != 1) + (options.weights is not None) + options.by_population > 1:
            raise InputError("Expand in one way: by a factor, by weights or by population.")
        zones, weights, reading = options.zones, options.weights, options.reading
        timezone = result.facts.get("timezone", "UTC")  # another job's is refused for its layers
        weekend = options.weekend or json.loads(result.facts.get("settings", "{}")).get("weekend")
        periods = read_periods(
            options.am_peak, options.inter_peak, options.pm_peak, options.periods
        )
        return cls(
            None if zones is None else read_as(read_zones, zones, "zones", reading),
            None if weights is None else read_as(read_weights, weights, "weights", reading),
            options.factor,
            options.by_population,
            options.dates,
            Clock(timezone, weekend_of(timezone, weekend), periods),
            options.fewest_people,
        )

    def digest(self) -> str:
        """Go by what the tables hold: the panel exports a layer under a new name each time."""
        zones = self.zones and (*self.zones[1::2], shapely.to_wkb(self.zones.shape).tolist())
        weights = self.weights and pd.util.hash_pandas_object(self.weights[1]).to_numpy()
        set_aside = [own and own[-1] for own in self[:2]]
        return digest_of(zones, weights, set_aside, list(self.clock.periods), self[2:])


@dataclass(frozen=True)
class Study:
    """Nothing in it is changed once it is made."""

    result: ResultReader
    trips: TripTable
    routes: StoredRoutes
    calendar: Calendar
    protection: Protection
    expansion: expansion.Expansion
    sample: checks.Sample
    zones: ZoneTable | None
    has_users: bool
    modes: dict[str, int]  # the trips of each, counted or not
    usable_modes: frozenset[str]  # that any trip with records has
    set_aside: dict[str, int]  # the trips that are not counted, by reason
    median_start_ms: float
    _zonings: dict[float, tuple[Zoning, Hashes]] = field(default_factory=dict, init=False)

    @cached_property
    def counted(self) -> Ints:
        """The rows of the trips that are counted."""
        return np.flatnonzero(self.trips.is_counted)

    @cached_property
    def counter(self) -> TripCounter:
        """The counter of those."""
        is_all = len(self.counted) == len(self.trips.person)
        trips = self.trips if is_all else self.trips.take(self.counted)
        return TripCounter(trips, self.protection, self._with_purposes)

    @cached_property
    def timed_trips(self) -> TripTable:
        """The trips, with all that the records tell of when they were on the move."""
        return with_moving_spans(self.result, self.trips)

    @cached_property
    def routes_digest(self) -> int:
        """What changes with any counted route: see `Protection.routes`."""
        weight = self.protection.people.weight[self.trips.person] * self.trips.factor
        return self.routes.digest(self.trips, weight)

    @cached_property
    def people_seen(self) -> dict[str, float]:
        """See `Sample.facts`."""
        return self.sample.facts()

    def counter_of(self, selected: Ints) -> TripCounter:
        """Return the counter of the trips in these rows, which pass one link."""
        trips = self.trips.take(selected)
        protection = self.protection.selecting(trips.names(self.protection.people))
        protection = replace(protection, routes=self.routes_digest)
        return TripCounter(trips, protection, self._with_purposes)

    def zoning(self, counter: TripCounter, hexagon_m: float) -> tuple[Zoning, Hashes]:
        """Place a counter's trips in the zones or else in hexagons, and name each zone."""
        known = self._zonings if counter is vars(self).get("counter") else {}
        if hexagon_m not in known:
            if self.zones:
                zoning = in_zones(counter.trips, self.zones, counter.protection.is_exact)
            else:
                zoning = in_hexagons(counter, hexagon_m)
            known.clear()
            known[hexagon_m] = zoning, counter.zone_names(zoning.zone, len(zoning.shape))
        return known[hexagon_m]

    def reweighted(self, factor: Floats, scale: float) -> Self:
        """Return the study with a factor on each counted trip, and a scale on all."""
        factors, people = self.trips.factor.copy(), self.protection.people
        factors[self.counted] = factor
        protection = replace(self.protection, people=people._replace(unit=people.unit * scale))
        return replace(self, trips=self.trips._replace(factor=factors), protection=protection)

    def prepare(self) -> None:
        """Do ahead what the first question about a place would otherwise wait for."""
        with suppress(CellTrailError):  # which that question will raise again
            if self.routes.index:
                _ = self.routes.lines, self.routes_digest

    @property
    def _with_purposes(self) -> Calendar:
        has_stays = "stays" in self.result.layers
        return replace(self.calendar, purposes=PURPOSES) if has_stays else self.calendar


def open_study(result: ResultReader, options: FlowOptions) -> Study:
    """Return the study of a result: the last one, if neither its files nor the options differ."""
    given = _Given.of(result, options)
    if not (stamp := result.stamp()):
        return _make_study(result, given)
    return remember(digest_of(stamp, given.digest()), partial(_make_study, result, given))


def _make_study(result: ResultReader, given: _Given) -> Study:
    trips, users = read_trips(result)
    if not (has_records := trips.is_counted).any():
        raise InputError(f"{result.name} has no trips to count.")
    readers: list[Any] = [read_records, kept_routes]
    (secret, records), kept = thread_map(lambda read: read(result, trips), readers, len(readers))
    calendar = whole = calendar_of(records, given.clock)
    start_ms, is_chosen = trips.start_ms[has_records], has_records
    # People have the same weights whichever dates are chosen, so that dates compare.
    weights = _expansion_of(result, given, users, whole, start_ms)
    if given.dates:
        calendar, is_chosen = _on_dates(result, given.dates, trips, records, whole)
    weight = weights.of(users.ids, len(users.people.name))
    people = with_weights(users.people, weight, given.fewest_people)
    protection = Protection(secret, given.fewest_people, people)
    sample = checks.Sample(users, protection, whole, start_ms)
    if not (is_counted := is_chosen & (weight[trips.person] > 0)).any():
        raise InputError("Every trip that could be counted has a weight of 0.")
    if (is_chosen != has_records).any():
        protection = protection.selecting(trips.names(people)[is_chosen])
    unused = {
        "no usable records": ~has_records,
        "other dates": has_records & ~is_chosen,
        "weight of 0": is_chosen & ~is_counted,
    }
    return Study(
        result,
        trips._replace(is_counted=is_counted),
        StoredRoutes(result, trips.trip_id, kept),
        calendar,
        protection,
        weights,
        sample,
        given.zones,
        not users.ids.empty,
        {mode: int((trips.mode == n).sum()) for n, mode in enumerate(MODES)},
        frozenset(MODES[n] for n in pd.unique(trips.mode[has_records])),
        {why: int(own.sum()) for why, own in unused.items() if own.any()},
        float(np.median(start_ms)),
    )


def _on_dates(
    result: ResultReader, dates: str, trips: TripTable, records: "pd.Series[int]", whole: Calendar
) -> tuple[Calendar, Bools]:
    """Narrow the calendar to the user's dates, and say which counted trips start on those."""
    chosen = read_dates(dates)
    calendar = calendar_of(records, whole.clock, chosen)
    is_chosen = are_chosen(local_dates(trips.start_ms, whole.clock.timezone), chosen)
    if not (calendar.span and is_chosen.any()):
        raise InputError(
            f"{result.name} has no trips on these dates. Its records are from"
            f" {whole.span.replace(':', ' to ')}."
        )
    return calendar, is_chosen & trips.is_counted


def _expansion_of(
    result: ResultReader, given: _Given, users: Users, calendar: Calendar, start_ms: Ints
) -> expansion.Expansion:
    """Work out the weights, in whichever way the options name."""
    if not (given.weights or given.by_population):
        return expansion.by_factor(given.factor)
    if users.ids.empty:
        raise InputError(f"{result.name} names no users to give weights. Expand by a factor.")
    if given.weights:
        return expansion.by_weights(result, users, *given.weights)
    return expansion.by_population(result, users, given.zones, calendar, start_ms)
