"""Reweighting trips so that volumes meet traffic counts.

The logarithm of a trip's factor is a sum of effects: one for all trips, smooth ones of where it
starts and ends, its length and its period, and one of its own. The fit takes the least effects
that explain the counts, as a Gaussian process, and the counts themselves say how large each kind
may be. Effects of places carry over to roads that have no count.

The fit sees the volumes as they are published. With exact ones, its factors would give them away.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, hstack

from ..base import limits
from ..base.arrays import Floats, Ints
from ..base.errors import InputError
from ..base.projection import Projection
from ..base.shares import Distribution, Shares
from .count_validation import GOOD_GEH, Sites, geh
from .legs import Passages
from .matrices import TripCounter, Zoning, pairs_of
from .protection import Protection, TableKey
from .questions import Traffic, tally_passages
from .slots import DAYS, DIRECTIONS, PARTS, Calendar
from .tally import WHOLE, Hashes, Observations, Sums, hash_texts, tally_all
from .trips import TripTable, map_of
from .volumes import Volumes

_FOLDS = 5
_GRIDS = (2, 5, 12)  # squares across the area, for the effects of places
_SHARED, _OWN = 0.05, 0.5  # the variances of effects, before the counts are heard
_OVERALL = 100.0  # and of the one for all trips, which is as good as free
_COUNT_ERROR = 0.03  # of a count, as a share
_OUTLIER_SIGMAS = 3.0  # a count that the others make less likely than this gets less say
_MOST_FACTOR = 8.0  # times the usual one, or that much less
_PLACE_M = 10.0  # to which the area's edges are found
_DOUBLINGS = 16  # of a kilometre, that no trip is longer than
_STEPS, _TUNING_STEPS, _TUNING_ROUNDS = 8, 2, 8


class Fit(NamedTuple):
    """Factors on the trips' weights, and how well they do."""

    scale: float  # for all trips
    factor: Shares[Floats]  # for each, with a weighted mean of 1
    columns: pd.DataFrame  # for the layer `counts`
    facts: dict[str, Any]


class _Design(NamedTuple):
    """A share of the trips, as the fit sees them."""

    passes: csr_array  # (counts, trips): what each trip adds to each count
    effects: list[csr_array]  # for each kind, (trips, effects) with rows of length 1

    def sizes(self) -> tuple[Floats, Ints, int, tuple[Floats, ...]]:
        """Return each count's volume and trips, all trips, and each effect's sum over them."""
        effects = tuple(own.sum(axis=0) for own in self.effects)
        return self.passes.sum(axis=1), np.diff(self.passes.indptr), self.passes.shape[1], effects

    def linearised(self, change: Floats, rows: Ints) -> tuple[Any, ...]:
        """Return some counts' volumes, and the sums of which their slopes are made."""
        weighted = csr_array(self.passes[rows] * np.exp(change))
        shared = tuple((weighted @ effect).toarray() for effect in self.effects)
        return weighted.sum(axis=1), weighted @ change, shared, (weighted @ weighted.T).toarray()

    def stepped(self, change: Floats, rows: Ints, step: "_Step") -> Floats:
        """Return the logarithms of the trips' factors, after one more step."""
        aim = np.exp(change) * (self.passes[rows].T @ step.own)
        aim += sum(effect @ size for effect, size in zip(self.effects, step.shared, strict=True))
        aim = aim.clip(*(step.mean + np.log(_MOST_FACTOR) * np.array([-1, 1])))
        return np.asarray(change + 0.7 * (aim + step.overall - change))  # whole steps can swing


class _Step(NamedTuple):
    """The effects that one step aims at."""

    own: Floats  # for each count, per unit that a trip adds to it
    shared: list[Floats]  # for each kind
    mean: float  # of those two together, over all trips
    overall: float


def fit_counts(traffic: Traffic, sites: Sites, per_person: float) -> Fit:
    """Fit the trips to the counts, and again to four fifths of them to test on the others."""
    counter, rows = traffic.counter, sites.counts.rows
    limits.check_limit(sites.counts.name, len(rows), limits.FITTED_COUNTS, "counts", "Fit fewer.")
    passes, before, noise = _at_counts(traffic, sites)
    design = passes.map(_Design, _effects(counter))
    volume = design.total(_Design.sizes)[0]
    before, counted = per_person * before, rows["count"].to_numpy()
    is_used = (before > 0) & (counted > 0) & (volume > 0)
    if not len(used := np.flatnonzero(is_used)):
        raise InputError(
            f"No count in {sites.counts.name} is on a road that enough people use, so nothing can"
            " be fitted."
        )
    wanted, variance = np.log(counted[used] / before[used]), _COUNT_ERROR**2 + noise[used] ** 2
    factor = _factors(design, used, wanted, variance)

    # Counts on one road share their trips, so they are held out together.
    road = pd.factorize(sites.roads[used], sort=True)[0]
    folds, held_out = min(_FOLDS, road.max() + 1), np.full(len(rows), np.nan)
    fold = np.random.default_rng(0).permutation(road.max() + 1)[road] % folds
    for own in (fold == n for n in range(folds if folds > 1 else 0)):
        tried = _factors(design, used[~own], wanted[~own], variance[~own])
        held_out[used[own]] = before[used[own]] * _mean_factors(counter, design, used[own], tried)

    after, weight = factor.total(lambda own, t: (own @ t.weight, t.weight.sum()), counter.trips)
    scale, hours = float(after / weight), sites.hours(traffic.calendar)
    columns = pd.DataFrame({"used": is_used}, rows.index)
    for label, vehicles in (("before", before), ("held_out", held_out)):
        columns[f"vehicles_{label}"] = vehicles
        columns[f"geh_{label}"] = geh(vehicles, counted) / hours**0.5
    facts = {"counts_used": len(used), "folds": int(folds), "scale": float(f"{scale:.3g}")}
    return Fit(scale, factor.map(lambda own: own / scale), columns, facts)


def agreement(rows: pd.DataFrame) -> dict[str, dict[str, float | None]]:
    """Compare the used counts with the volumes before the fit, held out of it, and after it."""
    rows, figures = rows[rows["used"]], {}
    for label, (vehicles, hourly) in {
        "before": ("vehicles_before", "geh_before"),
        "held_out": ("vehicles_held_out", "geh_held_out"),
        "fitted": ("vehicles", "geh_hourly"),
    }.items():
        own = rows.dropna(subset=vehicles)
        found = {
            "geh_mean": own[hourly].mean(),
            "geh_under_5": (own[hourly] < GOOD_GEH).mean(),
            "error": (own[vehicles] - own["count"]).abs().sum() / (own["count"].sum() or np.nan),
        }
        figures[label] = {key: _rounded(value, 3) for key, value in found.items()}
    return figures


def shifts(zoning: Zoning) -> dict[str, float | None]:
    """Return the share of the trips that the fit moved to other pairs, and their mean lengths."""
    counter, zones = zoning.counter, len(zoning.shape)
    if not counter.size:
        return {}
    names, plane = ("matrix_moved", "trip_km_before", "trip_km_after"), map_of(counter.trips)

    def by_pair(trips: TripTable) -> tuple["pd.Series[float]", ...]:
        weights = trips.weight, trips.weight * trips.factor
        return tuple(pd.Series(own).groupby(pairs_of(trips, zones)).sum() for own in weights)

    pairs = counter.trips.total(by_pair)
    means = [own.sum() / counter.size for own in pairs]
    moved = (pairs[1] / means[1] / (pairs[0] / means[0]) - 1).abs() / 2

    def tally(trips: TripTable) -> Sums:
        before, after = trips.weight / means[0], trips.weight * trips.factor / means[1]
        share, length_km = moved.reindex(pairs_of(trips, zones)).to_numpy(), trips.lengths_km(plane)
        size = np.r_[before * share, before * length_km, after * length_km]
        entity, trip = np.indices((len(names), len(before))).reshape(2, -1)
        return _tally(trips, entity, trip, size, len(names))

    found = _means(counter.protection, counter.trips.total(tally), hash_texts(names))
    return {name: _rounded(mean, 2) for name, mean in zip(names, found, strict=True)}


def _at_counts(traffic: Traffic, sites: Sites) -> tuple[Shares[csr_array], Floats, Floats]:
    """Return what each trip adds to each count, its published persons, and their relative noise."""
    calendar, counter, link_id = traffic.calendar, traffic.counter, traffic.links["link_id"]
    site, link = sites.among(link_id.to_pylist())
    passages, links = traffic.shared_passages(link), len(link_id)
    sums = passages.total(lambda seen: tally_passages(seen, seen.link, links, calendar))
    volumes = Volumes.of(link_id, sums, traffic.protection("counts"), counter.daily_profile)
    averaging, unit = sites.averaging(calendar), counter.protection.unit

    def passes(seen: Passages) -> csr_array:
        legs = {"link": seen.link, "trip": seen.trip, "slot": calendar.slots(seen.entered_ms)}
        found = pd.DataFrame({"site": site, "link": link}).merge(pd.DataFrame(legs))
        count, trip, slot = (found[name].to_numpy() for name in ("site", "trip", "slot"))
        added = unit * seen.trips.weight[trip] * averaging[count, slot]
        matrix = csr_array((added, (count, trip)), shape=(len(averaging), len(seen.trips.row)))
        matrix.eliminate_zeros()
        return matrix

    persons = sites.persons(volumes, calendar, withhold=True)
    noise = volumes.figures.noise[0] * averaging.max(axis=1) / (persons + 1e-9)
    return passages.map(passes), persons, noise


def _effects(counter: TripCounter) -> Shares[list[csr_array]]:
    """Return each kind of shared effect, on grids over the area that holds most trips."""
    plane = map_of(counter.trips)

    def places(trips: TripTable) -> tuple[Distribution, ...]:
        return tuple(
            map(Distribution.of, (trips.ends_m(plane) / _PLACE_M).round().reshape(-1, 2).T)
        )

    axes = counter.trips.total(places)
    area_m = _PLACE_M * np.array([[own.quantile(at) for own in axes] for at in (0.02, 0.98)])
    return counter.trips.map(
        partial(_of_trips, calendar=counter.calendar, plane=plane, area_m=area_m)
    )


def _of_trips(
    trips: TripTable, calendar: Calendar, plane: Projection, area_m: Floats
) -> list[csr_array]:
    xy, axes, (low, high) = trips.ends_m(plane), calendar.axes, area_m
    # Phones are sampled by where people live, so a trip to the home is taken from its end.
    is_reversed = axes["direction"].to_numpy()[trips.slot] == DIRECTIONS.index("to-home")
    xy = np.where(is_reversed[:, None, None], xy[:, ::-1], xy)
    place = (xy.clip(low, high) - low) / max((high - low).max(), 1)
    doublings = np.log2(1 + trips.lengths_km(plane)).clip(max=_DOUBLINGS)
    period = 1.0 * (axes["day"] * len(PARTS) + axes["part"]).to_numpy()[trips.slot]
    others = (
        _on_grid(doublings[:, None], _DOUBLINGS),
        _on_grid(period[:, None], len(DAYS) * len(PARTS)),
    )
    return [
        *(_on_grid(place[:, end] * squares, squares) for end in (0, 1) for squares in _GRIDS),
        csr_array(hstack(others) / 2**0.5),
    ]


def _on_grid(position: Floats, most: int) -> csr_array:
    """Share each position among the corners of its unit square, so that effects change smoothly."""
    (count, axes), side = position.shape, most + 2
    corner = np.floor(position)[:, None] + np.indices((2,) * axes).reshape(axes, -1).T
    share = (1 - np.abs(corner - position[:, None])).prod(axis=2)
    share /= np.linalg.norm(share, axis=1, keepdims=True)
    column, start = (
        corner.astype(np.int32) @ side ** np.arange(axes),
        2**axes * np.arange(count + 1),
    )
    return csr_array((share.ravel(), column.ravel(), start), shape=(count, side**axes))


def _factors(
    design: Shares[_Design], rows: Ints, wanted: Floats, variance: Floats
) -> Shares[Floats]:
    """Find factors that raise some counts' volumes by the `wanted` logarithms, by Gauss-Newton."""
    before, _, trips, effects = design.total(_Design.sizes)
    usual = np.array([*[_SHARED] * len(effects), _OWN])
    level, spread, doubt = float(np.median(wanted)), usual, variance
    change = design.map(lambda own: np.zeros(own.passes.shape[1]))
    for number in range(_STEPS):
        volume, moved, shared, own = design.total(partial(_Design.linearised, rows=rows), change)
        missed = wanted - level - np.log(volume / before[rows]) + moved / volume
        slopes = [each / volume[:, None] for each in shared]
        kernels = np.array([*(each @ each.T for each in slopes), own / np.outer(volume, volume)])
        if number < _TUNING_STEPS:
            spread, doubt = _tuned(kernels, missed, usual, variance)
        pull = np.linalg.solve(_covariance(kernels, spread, doubt), missed)
        sizes = [size * (each.T @ pull) for each, size in zip(slopes, spread, strict=False)]
        mean = (spread[-1] * pull.sum() + sum(map(np.dot, effects, sizes))) / trips
        step = _Step(spread[-1] * pull / volume, sizes, mean, _OVERALL * pull.sum())
        change = design.map(partial(_Design.stepped, rows=rows, step=step), change)
    return change.map(lambda own: np.exp(level + own))


def _tuned(
    kernels: Floats, missed: Floats, usual: Floats, variance: Floats
) -> tuple[Floats, Floats]:
    """Return the likeliest variances of the effects, by MacKay's updates, and of the counts."""
    spread, doubt = usual, variance
    for _ in range(_TUNING_ROUNDS):
        inverse = np.linalg.inv(_covariance(kernels, spread, doubt))
        pull, precision = inverse @ missed, np.diag(inverse)
        freedom = spread * np.tensordot(kernels, inverse)
        spread = (spread**2 * (kernels @ pull @ pull) + usual) / (freedom + 1)
        # What the other counts alone would miss each one by, and how sure they are.
        error, unsure = pull / precision, 1 / precision - doubt
        doubt = np.maximum(variance, (error / _OUTLIER_SIGMAS) ** 2 - unsure)
    return spread, doubt


def _covariance(kernels: Floats, spread: Floats, doubt: Floats) -> Floats:
    return np.asarray(np.tensordot(spread, kernels, 1) + np.diag(doubt) + _OVERALL)


def _mean_factors(
    counter: TripCounter, design: Shares[_Design], rows: Ints, factor: Shares[Floats]
) -> Floats:
    """Return the protected mean factor of the trips that pass each of some counts."""
    volume, passing = (own[rows] for own in design.total(_Design.sizes)[:2])

    def tally(own: _Design, trips: TripTable, factor: Floats) -> tuple[Sums, Hashes]:
        passes, name = own.passes[rows], np.zeros(len(rows), np.uint64)
        count, trip = passes.tocoo().coords
        np.add.at(name, count, trips.names(trip))
        size = passes.data * (passing / volume)[count] * factor[trip]
        return _tally(trips, count, trip, size, len(rows)), name

    return _means(counter.protection, *design.total(tally, counter.trips, factor))


def _tally(trips: TripTable, entity: Ints, trip: Ints, size: Floats, entities: int) -> Sums:
    seen = Observations(entity, 0 * entity, trips.person[trip], size + 1e-9)
    return tally_all(seen, entities, WHOLE, trips.people.unweighted())


def _means(protection: Protection, sums: Sums, name: Hashes) -> Floats:
    return protection.means(sums, TableKey.of("fit", name, sums)).totals(len(name))


def _rounded(value: float, decimals: int) -> float | None:
    return round(float(value), decimals) if np.isfinite(value) else None
