"""Origin-destination matrices, between the user's polygons or a grid of hexagons."""

from bisect import bisect_left
from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely
from numpy.typing import NDArray

from ..base.arrays import Bools, Floats, Ints, Shapes
from ..base.errors import InputError
from ..base.projection import Projection
from ..base.shares import Shares
from ..inputs.zones import OUTSIDE_ID, ZoneTable
from ..parameters.modes import MODES
from .estimation import Estimates, candidate_pairs, fill_in, fit_margins, share_out
from .hexagons import HexagonGrid
from .protection import ProtectedSums, Protection, TableKey
from .slots import Calendar
from .tally import (
    WHOLE,
    Breakdown,
    Hashes,
    Observations,
    Sums,
    hash_numbers,
    hash_texts,
    tally_by_key,
)
from .trips import TripTable
from .volumes import mean_seconds

_SIZES_M = [size * 10**n for n in range(2, 6) for size in (2.5, 3.5, 5, 7, 10, 15, 20)][:-4]
_MOST = 0.7  # the share of trips that a grid must let be counted
# Bands of distance. The first holds the trips within a zone.
_BANDS_M = np.r_[1, 500 * 2 ** np.arange(0.5, 12)]
_SMOOTHING = 0.1  # the share of a zone's profile that is taken from that of all trips
_LEAST_TRIPS = 0.01  # sampled, for an estimate to get a row
_LEAST_REST = 0.01  # of a margin, that is left for its thin pairs

OUTSIDE = -1
Label = Callable[[TripTable], Ints]
"""Gives each trip's entity, or in two columns its two."""


class TripCounter:
    """Counts some trips by one label or another, and protects each count."""

    def __init__(
        self, trips: Shares[TripTable], protection: Protection, calendar: Calendar
    ) -> None:
        self.trips, self.protection, self.calendar = trips, protection, calendar
        sums, counted = self.count("trips", lambda own: 0 * own.slot, hash_texts(["all"]))
        self.overall = fill_in(protection, sums, counted, calendar.exposure)
        self.profile: Floats = self.overall.trips.sum(axis=0)  # 0 if there are too few people
        self.daily_profile: Floats = self.profile.reshape(-1, calendar.times).sum(axis=0)

    @cached_property
    def by_mode(self) -> Ints:
        """How many trips each of `MODES` has."""
        return self.trips.total(lambda own: np.bincount(own.mode, minlength=len(MODES)))

    @property
    def size(self) -> int:
        """How many trips there are."""
        return int(self.by_mode.sum())

    def only(self, is_kept: Callable[[TripTable], Bools]) -> "TripCounter":
        """Return the counter of some of the trips, which are protected like any other selection."""
        trips = self.trips.map(lambda own: own.where(is_kept(own)))
        size, digest = trips.total(lambda own: (len(own.row), own.digest()))
        if size == self.size:
            return self
        return TripCounter(trips, self.protection.selecting(digest), self.calendar)

    def zoned(self, zone: Shares[Ints]) -> "TripCounter":
        """Return the counter with each trip's two zones."""
        counter = copy(self)
        counter.trips = self.trips.map(lambda own, zone: own._replace(zone=zone), zone)
        return counter

    def count(
        self, subject: str, entity: Label, name: Hashes, by_slot: bool = True
    ) -> tuple[Sums, ProtectedSums]:
        """Count the trips by entity."""
        sums = self.tally(entity, self.calendar.breakdown if by_slot else WHOLE)
        return sums, self.protection.counts(sums, TableKey.of(subject, name, sums))

    def tally(self, entity: Label, breakdown: Breakdown) -> Sums:
        """Return the exact sums."""
        return self.trips.total(lambda own: _tally(own, entity(own), breakdown))

    def seconds(self, entity: Label, name: Hashes) -> list[dict[str, Floats]]:
        """Return the mean times of the trips in each of the calendar's segments."""
        calendar = self.calendar
        segments, peaks = list(calendar.segments().values()), calendar.peaks

        def tally(trips: TripTable) -> tuple[Sums, ...]:
            duration_ms, label = np.maximum(trips.end_ms - trips.start_ms, 1.0), entity(trips)
            seen = (
                Observations(label[own], trips.slot[own], trips.person[own], duration_ms[own])
                for own in (trips.is_timed & slots[trips.slot] for slots in segments)
            )
            return tuple(tally_by_key(own, peaks, trips.people.unweighted()) for own in seen)

        return [
            mean_seconds("times", name + calendar.names_of(slots), sums, self.protection, calendar)
            for slots, sums in zip(segments, self.trips.total(tally), strict=True)
        ]

    def zone_names(self, zones: int) -> Hashes:
        """Name each zone after one of its trips' ends, which a new id or edge seldom changes."""

        def names(trips: TripTable) -> Hashes:
            lon, lat = np.moveaxis(np.round(1e4 * trips.ends).astype(np.int64), -1, 0)
            person = trips.people.name[trips.person, None]
            end = hash_numbers(np.asarray(hash_numbers((lon << 32) + lat) + person, np.uint64))
            name = np.zeros(zones, np.uint64)
            np.maximum.at(name, trips.zone, end)
            return name

        return self.trips.total(names, join=np.maximum)


class Zoning(NamedTuple):
    """Zones, and some trips that have been placed in them."""

    zone_id: pa.Array
    shape: Shapes  # None for the zone outside all others
    counter: TripCounter
    name: Hashes  # of each zone
    hexagon_m: float | None = None

    def only(self, is_kept: Callable[[TripTable], Bools]) -> "Zoning":
        """Return the same zones with some of the trips, so that their matrices compare."""
        counter = self.counter.only(is_kept)
        return self._replace(counter=counter, name=counter.zone_names(len(self.shape)))


class Matrices(NamedTuple):
    """Trips between zones. The figures' entities are places in `origin` and `destination`."""

    zoning: Zoning
    origin: Ints
    destination: Ints
    figures: Estimates
    seconds: list[dict[str, Floats]]  # for each of the calendar's segments, by period
    sums: Sums


def in_zones(counter: TripCounter, zones: ZoneTable) -> Zoning:
    """Place trips in the user's zones, and one more for all that lies outside them."""
    shape = zones.shape
    zone = counter.trips.map(lambda own: locate(shape, own.ends.reshape(-1, 2)).reshape(-1, 2))
    outside, inside = zone.total(lambda own: np.bincount(own.ravel() != OUTSIDE, minlength=2))
    if outside and not inside:
        raise InputError(
            f"No trip starts or ends in a zone of {zones.name}. Choose the zones of the routes'"
            " area, and check their CRS."
        )
    return _zoning(counter, zone, zones.zone_id, shape, has_outside=bool(outside))


class _Ends(NamedTuple):
    """The distinct positions at which some trips start or end."""

    which: Ints  # (trips, 2)
    position: NDArray[Any]  # complex
    grid: HexagonGrid

    @classmethod
    def of(cls, trips: TripTable) -> "_Ends":
        which, position = pd.factorize(trips.ends.reshape(-1, 2) @ [1, 1j])
        return cls(which.reshape(-1, 2), position, HexagonGrid(position.real, position.imag))

    def tally(self, trips: TripTable, size_m: float) -> Sums:
        """Count by pair of hexagons, which go by a hash of both."""
        origin, destination = hash_numbers(self.grid.ids(size_m))[self.which.T]
        return _tally(trips, ((hash_numbers(origin) + destination) >> 1).astype(np.int64), WHOLE)

    def one_in_each(self, size_m: float) -> "pd.Series[complex]":
        """Return a position for the id of each hexagon that has any."""
        ids, first = np.unique(self.grid.ids(size_m), return_index=True)
        return pd.Series(self.position[first], ids)


def in_hexagons(counter: TripCounter, size_m: float) -> Zoning:
    """Place trips in hexagons of a size, or if that is 0, the least that lets most be counted."""
    ends = counter.trips.map(_Ends.of)

    def counts_most(size_m: float) -> bool:
        sums = ends.total(partial(_Ends.tally, size_m=size_m), counter.trips)
        shown = sums.rows["sampled"][counter.protection.likely_shown(sums)]
        return bool(shown.sum() >= _MOST * counter.size)

    size_m = size_m or _SIZES_M[bisect_left(_SIZES_M, True, hi=len(_SIZES_M) - 1, key=counts_most)]
    found = ends.total(partial(_Ends.one_in_each, size_m=size_m), join=_with_new).sort_index()
    ids = found.index.to_numpy()
    zone = ends.map(lambda own: np.searchsorted(ids, own.grid.ids(size_m))[own.which])
    # The very presence of a hexagon would tell that someone was there.
    placed = counter.zoned(zone)
    shown = placed.count("ends", lambda own: own.zone, placed.zone_names(len(ids)), False)[
        1
    ].entities
    among_shown, position = np.full(len(ids), OUTSIDE), np.asarray(found, np.complex128)[shown]
    among_shown[shown] = np.arange(len(shown))
    shape = HexagonGrid(position.real, position.imag).shapes(np.arange(len(shown)), size_m)
    zone_id, zone = pa.array(ids[shown]).cast(pa.string()), zone.map(lambda own: among_shown[own])
    return _zoning(counter, zone, zone_id, shape, has_outside=False)._replace(
        hexagon_m=float(size_m)
    )


def count_matrices(zoning: Zoning) -> Matrices:
    """Count the trips between zones, and estimate those of the thin pairs."""
    counter, zones = zoning.counter, len(zoning.shape)
    protection, pair = counter.protection, partial(pairs_of, zones=zones)
    sums = counter.tally(pair, counter.calendar.breakdown)
    travelled, entity = np.unique(sums.entity, return_inverse=True)
    sums, pairs = sums._replace(entity=entity), travelled
    name = hash_numbers(zoning.name[pairs // zones]) + zoning.name[pairs % zones]
    counted = protection.counts(sums, TableKey.of("trips", name, sums))
    shown, total, prior = (
        pairs[counted.entities],
        counted.value[counted.column == 0],
        counter.profile,
    )
    if not protection.is_exact and counter.profile.any():
        shown, total, prior = _filled(zoning, shown, total)
    elif not protection.is_exact:
        shown, total = shown[:0], total[:0]

    # Pairs that nobody travelled are entities too, if they were filled in.
    pairs = np.r_[pairs, np.setdiff1d(shown, pairs)]
    entities = pd.Index(pairs).get_indexer(pd.Index(shown))
    figures = fill_in(protection, sums, counted, prior, (entities, total), counter.profile)
    name = np.r_[name, np.zeros(len(pairs) - len(name), np.uint64)]
    seconds = counter.seconds(lambda own: np.searchsorted(travelled, pair(own)), name)
    return Matrices(zoning, pairs // max(zones, 1), pairs % max(zones, 1), figures, seconds, sums)


def centres(shape: Shapes) -> Floats:
    """Return a position in each zone, and NaN for the one outside."""
    return np.asarray(shapely.bounds(shapely.point_on_surface(shape))[:, :2])


def _filled(zoning: Zoning, pairs: Ints, counted: Floats) -> tuple[Ints, Floats, Floats]:
    """Return the pairs to publish, their totals, and a prior of their slots.

    What the counted pairs leave of all trips is spread by a gravity model, which is fitted to
    protected totals by origin, by destination and by distance.
    """
    counter, zones, profile = zoning.counter, len(zoning.shape), zoning.counter.profile
    total = float(profile.sum())
    is_inside = ~shapely.is_missing(zoning.shape)
    xy, centre = np.full((zones, 2), np.nan), centres(zoning.shape[is_inside]).T
    if is_inside.any():
        xy[is_inside] = Projection.around(*centre).to_metres(*centre)

    def groups(pair: Ints) -> list[Ints]:
        origin, destination = np.divmod(pair, zones)
        apart_m = np.hypot(*(xy[origin] - xy[destination]).T)
        band = np.where(np.isnan(apart_m), 0, 1 + np.digitize(apart_m, _BANDS_M))
        return [origin, destination, band]

    margins, profiles = [], []
    names = zoning.name, hash_numbers(zoning.name), hash_texts(range(len(_BANDS_M) + 2))
    of_trips = counter.trips.map(lambda own: groups(pairs_of(own, zones)))
    for by, (of_pair, name) in enumerate(zip(groups(pairs), names, strict=True)):
        margin, shares = _margin(counter, of_trips.map(itemgetter(by), keep=False), name)
        rest = margin - np.bincount(of_pair, counted, len(name))
        margins.append(np.maximum(rest, _LEAST_REST * margin))
        profiles.append(shares)

    thin, seed = candidate_pairs(*margins[:2])
    is_thin, rest_total = ~np.isin(thin, pairs), total - counted.sum()
    if rest_total > 0 and is_thin.any():
        thin, seed = thin[is_thin], seed[is_thin]
        estimate = fit_margins(
            seed, list(zip(groups(thin), margins, strict=True))[::-1], rest_total
        )
        is_kept = estimate >= min(_LEAST_TRIPS * counter.protection.unit, estimate.max())
        pairs, counted = np.r_[pairs, thin[is_kept]], np.r_[counted, estimate[is_kept]]
        counted[-is_kept.sum() :] *= rest_total / estimate[is_kept].sum()
    order = np.argsort(pairs)
    origin, destination = np.divmod(pairs[order], zones)
    prior = profiles[0][origin] * profiles[1][destination] / np.maximum(profile / total, 1e-12)
    return pairs[order], counted[order] * total / counted.sum(), prior


def _margin(counter: TripCounter, group: Shares[Ints], name: Hashes) -> tuple[Floats, Floats]:
    """Return each group's protected trips, and their shares by slot. Thin groups are all alike."""
    groups, profile, total = len(name), counter.profile, counter.profile.sum()
    sums = counter.trips.total(partial(_tally, breakdown=counter.calendar.breakdown), group)
    counted = counter.protection.counts(sums, TableKey.of("trips", name, sums))
    whole, parent, known = np.array([[total]]), np.zeros(groups, int), counted.totals(groups)[None]
    [margin] = share_out(whole, parent, known, np.ones(known.shape), counted.noise[0])
    trips = fill_in(counter.protection, sums, counted, profile).trips
    shares = np.tile(profile / total, (groups, 1))
    shares[counted.entities] *= _SMOOTHING
    shares[counted.entities] += (1 - _SMOOTHING) * trips / trips.sum(axis=1, keepdims=True)
    return margin + 1e-6 * total / groups, shares  # none may be 0, for the fitting


def _zoning(
    counter: TripCounter, zone: Shares[Ints], zone_id: pa.Array, shape: Shapes, has_outside: bool
) -> Zoning:
    """Add the zone outside. If protected, it is there even if empty, or it would tell of a trip."""
    if has_outside or not counter.protection.is_exact:
        zone_id, shape = pa.concat_arrays([zone_id, pa.array([OUTSIDE_ID])]), np.r_[shape, None]
    zones = len(shape)
    counter = counter.zoned(zone.map(lambda own: own % max(zones, 1), keep=False))
    return Zoning(zone_id, shape, counter, counter.zone_names(zones))


def _tally(trips: TripTable, entity: Ints, breakdown: Breakdown) -> Sums:
    trip = np.arange(entity.size) // (2 if entity.ndim > 1 else 1)
    slot = trips.slot[trip] * (len(breakdown.column) > 1)
    seen = Observations(entity.ravel(), slot, trips.person[trip], trips.factor[trip])
    return tally_by_key(seen, breakdown, trips.people)


def _with_new(known: "pd.Series[complex]", more: "pd.Series[complex]") -> "pd.Series[complex]":
    return pd.concat([known, more[~more.index.isin(known.index)]])


def pairs_of(trips: TripTable, zones: int) -> Ints:
    """Return a number for each trip's pair of zones."""
    return trips.zone[:, 0].astype(np.int64) * zones + trips.zone[:, 1]


def locate(zones: Shapes, lonlat: Floats) -> Ints:
    """Return the first polygon that holds each position, or `OUTSIDE`."""
    which, distinct = pd.factorize(lonlat @ [1, 1j])  # trips of cells share few positions
    tree = shapely.STRtree(np.asarray(shapely.points(distinct.real, distinct.imag)))
    found, position = tree.query(zones, "intersects")
    zone = np.full(len(distinct), OUTSIDE)
    located, first = np.unique(position, return_index=True)
    zone[located] = found[first]
    return zone[which]
