"""A result's trips, weighted and protected as the options say: all that no question changes.

Making that takes a pass over all trips and records. So the last study is kept, and the next
question about the same result costs only as much as the trips that it is about.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import shapely

from ..base.arrays import Floats, Ints
from ..base.digests import digest_of
from ..base.errors import CellTrailError, InputError
from ..base.memo import remember
from ..base.options import ReadOptions, RoadSource
from ..base.shares import Cluster, Distribution, Shares
from ..inputs.weights import read_weights
from ..inputs.zones import ZoneTable, read_zones
from ..parameters import PURPOSES
from ..parameters.modes import MODES
from ..storage.reader import ResultReader
from ..tables.sources import read_as
from ..tracks.home_work import weekend_of
from . import checks, expansion
from .dealing import DealtResult
from .matrices import TripCounter, Zoning, in_hexagons, in_zones
from .periods import read_dates, read_periods
from .presence import Terms
from .protection import Protection, Secret, Weighting
from .routes import StoredLinks, StoredRoutes
from .slots import QUARTER_MS, Calendar, Clock, are_chosen, calendar_of, local_dates
from .tally import People
from .trips import (
    TripTable,
    Users,
    as_records,
    kept_routes,
    read_records,
    read_trips,
    with_moving_spans,
)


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
    trips: Shares[TripTable]
    links: StoredLinks
    routes: Shares[StoredRoutes]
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
    _zonings: dict[float, Zoning] = field(default_factory=dict, init=False)

    @cached_property
    def counter(self) -> TripCounter:
        """The counter of the trips that are counted."""
        trips = self.trips.map(lambda own: own.where(own.is_counted))
        return TripCounter(trips, self.protection, _with_purposes(self.calendar, self.result))

    @cached_property
    def timed_trips(self) -> Shares[TripTable]:
        """The trips, with all that the records tell of when they were on the move."""
        return self.sample.census.results.map(with_moving_spans, self.trips)

    @cached_property
    def routes_digest(self) -> int:
        """What changes with any counted route: see `Protection.routes`."""
        return self.links.digest(self.routes.total(StoredRoutes.totals, self.trips))

    @cached_property
    def people_seen(self) -> dict[str, float]:
        """See `Sample.facts`. Nothing is known without users."""
        return self.sample.facts() if self.has_users else {}

    def counter_of(self, selected: Shares[Ints]) -> TripCounter:
        """Return the counter of the trips in these rows, which pass one link."""
        trips = self.trips.map(TripTable.take, selected)
        protection = self.protection.selecting(trips.total(TripTable.digest))
        protection = replace(protection, routes=self.routes_digest)
        return TripCounter(trips, protection, _with_purposes(self.calendar, self.result))

    def zoning(self, counter: TripCounter, hexagon_m: float) -> Zoning:
        """Place a counter's trips in the zones, or else in hexagons."""
        known = self._zonings if counter is vars(self).get("counter") else {}
        if hexagon_m not in known:
            zoning = (
                in_zones(counter, self.zones) if self.zones else in_hexagons(counter, hexagon_m)
            )
            known.clear()
            known[hexagon_m] = zoning
        return known[hexagon_m]

    def reweighted(self, factor: Shares[Floats], scale: float) -> Self:
        """Return the study with a factor on each counted trip, and a scale on all."""

        def with_factors(trips: TripTable, counted: Floats) -> TripTable:
            factors = trips.factor.copy()
            factors[trips.is_counted] = counted
            return trips._replace(factor=factors)

        protection = replace(self.protection, unit=self.protection.unit * scale)
        return replace(self, trips=self.trips.map(with_factors, factor), protection=protection)

    def prepare(self) -> None:
        """Do ahead what the first question about a place would otherwise wait for."""
        with suppress(CellTrailError):  # which that question will raise again
            if self.routes.total(attrgetter("index")):
                _ = self.links.lines, self.routes_digest


def open_study(result: ResultReader, options: FlowOptions, cluster: Cluster | None) -> Study:
    """Return the study of a result: the last one, if neither its files nor the options differ."""
    given = _Given.of(result, options)
    if cluster:
        return _make_study(DealtResult.on(cluster, result), given)
    make = partial(_make_study, DealtResult.here(result), given)
    return remember(digest_of(stamp, given.digest()), make) if (stamp := result.stamp()) else make()


def _make_study(dealt: DealtResult, given: _Given) -> Study:
    result, results, has_users = dealt.whole, dealt.by_people, dealt.has_users
    read = results.map(lambda own: read_trips(own, has_users))
    trips, users = (read.map(itemgetter(n), keep=False) for n in range(2))
    modes, usable, quarters = trips.total(_survey)
    if not usable.any():
        raise InputError(f"{result.name} has no trips to count.")
    secret, records = dealt.by_parts.total(read_records)
    if records.empty:
        secret, records = trips.total(as_records)
    whole = calendar_of(records, given.clock)
    # People have the same weights whichever dates are chosen, so that dates compare.
    census = _census(dealt, users, quarters, whole)
    has_users = bool(users.total(lambda own: len(own.ids)))
    weights = _expansion_of(census, given, has_users)
    people, protection = _people(trips, census, weights, secret, given.fewest_people)
    dates = read_dates(given.dates) if given.dates else None
    calendar = _on_dates(result, dates, quarters, records, whole) if dates else whole
    choose = partial(_chosen, dates=dates, calendar=_with_purposes(calendar, result))
    chosen = trips.map(choose, people)
    trips, (unused, digest) = chosen.map(itemgetter(0), keep=False), chosen.total(lambda o: o[1:])
    if sum(unused.values()) == modes.sum():
        raise InputError("Every trip that could be counted has a weight of 0.")
    links = StoredLinks(result)
    return Study(
        result,
        trips,
        links,
        _routes(results, trips, links),
        calendar,
        protection.selecting(digest) if unused["other dates"] else protection,
        weights,
        checks.Sample(census, people, protection),
        given.zones,
        has_users,
        dict(zip(MODES, modes.tolist(), strict=True)),
        frozenset(MODES[n] for n in np.flatnonzero(usable)),
        {why: number for why, number in unused.items() if number},
        quarters.quantile(0.5) * QUARTER_MS,
    )


def _survey(trips: TripTable) -> tuple[Ints, Ints, Distribution]:
    """Count all trips by mode, those with records by mode, and those by their quarter hour."""
    every, usable = (np.bincount(trips.mode, own, len(MODES)) for own in (None, trips.is_counted))
    return every, usable, Distribution.of(trips.start_ms[trips.is_counted] // QUARTER_MS)


def _census(
    dealt: DealtResult, users: Shares[Users], quarters: Distribution, calendar: Calendar
) -> expansion.Census:
    result = dealt.whole
    terms = Terms.of(users.map(attrgetter("seen"), keep=False), result.facts["timezone"])
    share = calendar.averaging("day")[calendar.slots(quarters.value * QUARTER_MS)]
    per_day = terms.per_day(quarters, quarters._replace(value=share).mean())
    has_homes = "stays" in result.layers
    return expansion.Census(result.name, dealt.by_people, users, has_homes, terms, per_day)


def _expansion_of(census: expansion.Census, given: _Given, has_users: bool) -> expansion.Expansion:
    """Work out the weights, in whichever way the options name."""
    if not (given.weights or given.by_population):
        return expansion.by_factor(census, given.factor)
    if not has_users:
        raise InputError(f"{census.name} names no users to give weights. Expand by a factor.")
    if given.weights:
        return expansion.by_weights(census, *given.weights)
    return expansion.by_population(census, given.zones)


def _people(
    trips: Shares[TripTable],
    census: expansion.Census,
    weights: expansion.Expansion,
    secret: Secret,
    fewest: int,
) -> tuple[Shares[People], Protection]:
    """Give everyone a presence and a weight, and return their protection too."""
    terms, usual = census.terms, weights.usual

    def expanded(trips: TripTable, users: Users, known: "pd.Series[float]") -> People:
        count = len(name := trips.people.name)
        weight = expansion.weights_of(known, users.ids, count, usual)
        return People(name, users.seen.presence(count, terms), weight)

    people = trips.map(expanded, census.users, weights.known)
    presence, used = people.total(
        lambda own: (Distribution.of(own.presence), Distribution.of(own.weight[own.weight > 0]))
    )
    weighting = Weighting.of(used, fewest)
    people = people.map(lambda own: own._replace(weight=weighting.in_units(own.weight)))
    return people, Protection.of(secret, fewest, presence, weighting)


def _on_dates(
    result: ResultReader,
    dates: list[range],
    quarters: Distribution,
    records: "pd.Series[int]",
    whole: Calendar,
) -> Calendar:
    """Narrow the calendar to the user's dates, on which some trip must start."""
    calendar = calendar_of(records, whole.clock, dates)
    started = local_dates(quarters.value * QUARTER_MS, whole.clock.timezone)
    if not (calendar.span and are_chosen(started, dates).any()):
        raise InputError(
            f"{result.name} has no trips on these dates. Its records are from"
            f" {whole.span.replace(':', ' to ')}."
        )
    return calendar


def _chosen(
    trips: TripTable, people: People, dates: list[range] | None, calendar: Calendar
) -> tuple[TripTable, dict[str, int], int]:
    """Settle which trips count. Also count the others by reason, and digest those of the dates."""
    trips = trips._replace(people=people, slot=calendar.slots(trips.start_ms, trips.purpose))
    is_chosen = has_records = trips.is_counted
    if dates:
        date = local_dates(trips.start_ms, calendar.clock.timezone)
        is_chosen = has_records & are_chosen(date, dates)
    is_counted = is_chosen & (trips.weight > 0)
    unused = {
        "no usable records": ~has_records,
        "other dates": has_records & ~is_chosen,
        "weight of 0": is_chosen & ~is_counted,
    }
    counts = {why: int(own.sum()) for why, own in unused.items()}
    return trips._replace(is_counted=is_counted), counts, trips.digest(is_chosen) if dates else 0


def _routes(
    results: Shares[ResultReader], trips: Shares[TripTable], links: StoredLinks
) -> Shares[StoredRoutes]:
    reader = links.reader
    return results.map(
        lambda result, own, kept: StoredRoutes(result, reader, own.trip_id, kept),
        trips,
        results.map(kept_routes, trips),
        keep=False,
    )


def _with_purposes(calendar: Calendar, result: ResultReader) -> Calendar:
    return replace(calendar, purposes=PURPOSES) if "stays" in result.layers else calendar
