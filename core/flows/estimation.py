"""Filling in thin figures so that periods and purposes add up. Only protected figures go in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Bools, Floats, Ints
from .protection import ProtectedSums, Protection
from .tally import Breakdown, Sums

_TINY = 1e-9
_DOUBT = 2.0  # the standard deviation of a guess, as a multiple of the guess
_SPLIT_ROUNDS, _FIT_ROUNDS = 8, 20
_MOST_CANDIDATES = 500_000  # pairs of zones that a gravity model is fitted on
_MOST_PAIRS, _PAIRS_PER_ZONE = 10_000, 10  # that are filled in: whichever is more


class Estimates(NamedTuple):
    """All that is published of some entities."""

    entities: Ints
    trips: Floats  # (entities, slots), expanded
    sampled: Floats  # the same, as seen
    depth: Ints  # (entities, slots): on so many levels a counted figure holds the slot
    breakdown: Breakdown
    noise: Floats  # the usual standard deviation, for each level

    def is_estimated(self, slots: Bools, possible: Bools) -> Bools:
        """Say, for each entity and each of these slots, whether their sum there is filled in."""
        return np.asarray(self.depth[:, slots] <= self.level_of(slots, possible))

    def level_of(self, slots: Bools, possible: Bools) -> Ints:
        """Return, for each of these slots, the first level with a column that lies within them."""
        column = self.breakdown.column
        is_inside = ~np.isin(column[slots], column[possible & ~slots])
        return np.asarray(is_inside.argmax(axis=1))


def fill_in(
    protection: Protection,
    sums: Sums,
    counted: ProtectedSums,
    prior: Floats,
    totals: tuple[Ints, Floats] | None = None,
    target: Floats | None = None,
) -> Estimates:
    """Share each entity's total among the slots, level by level.

    Thin figures follow the `prior`, which is by slot, or by entity and slot. `totals` replaces the
    counted entities and their totals. Over all entities, the slots are drawn towards any `target`.
    """
    breakdown, unit = sums.breakdown, protection.unit
    entities, total = totals or (counted.entities, counted.value[counted.column == 0])
    if protection.is_exact:
        trips, sampled = (sums.by_slot(field, entities) for field in ("total", "sampled"))
        depth = np.full(trips.shape, breakdown.column.shape[1], np.int8)
        return Estimates(entities, unit * trips, sampled, depth, breakdown, counted.noise)

    row = pd.Index(entities).get_indexer(pd.Index(counted.entity))
    value = np.full((len(entities), len(breakdown.level)), np.nan)
    value[row[row >= 0], counted.column[row >= 0]] = counted.value[row >= 0]
    depth = (~np.isnan(value)).astype(np.int8)
    value[:, 0], prior = total, np.atleast_2d(prior)
    for level in range(1, breakdown.column.shape[1]):
        own, first, of_slot = np.unique(breakdown.column[:, level], True, True)
        above, parent = np.unique(breakdown.column[first, level - 1], return_inverse=True)
        is_counted = (depth[:, own] > 0) & (depth[:, above[parent]] == level)
        depth[:, own] = depth[:, above[parent]] + is_counted
        into = np.eye(len(own))[of_slot]
        value[:, own] = share_out(
            value[:, above],
            parent,
            np.where(is_counted, value[:, own], np.nan),
            prior @ into,
            counted.noise[level],
            None if target is None else target @ into,
        )
    finest = breakdown.column[:, -1]
    trips = value[:, finest]
    sampled = trips / (unit * protection.mean_weight)
    return Estimates(entities, trips, sampled, depth[:, finest], breakdown, counted.noise)


def share_out(
    whole: Floats,
    parent: Ints,
    part: Floats,
    prior: Floats,
    noise: float,
    target: Floats | None = None,
) -> Floats:
    """Make parts (entities, parts) add up to wholes (entities, wholes). Thin ones are NaN.

    What the counted parts and the prior's guess for the thin ones miss of the whole is shared by
    their variances, as least squares would. `parent` is sorted.
    """
    first = np.flatnonzero(np.diff(parent, prepend=-1))

    def added(parts: Floats | Bools) -> Floats:
        return np.add.reduceat(parts, first, axis=1, dtype=float)

    def shares(parts: Floats) -> Floats:
        return parts / np.maximum(added(parts), 1e-300)[:, parent]

    is_thin, prior = np.isnan(part), prior + _TINY * (prior.max(initial=0) or 1)
    part, guess = np.where(is_thin, 0, part), is_thin * shares(prior)
    thin = whole * added(guess)
    doubt = (_DOUBT * thin) ** 2
    missed = (whole - added(part) - thin) / np.maximum(doubt + noise**2 * added(~is_thin), 1e-300)
    thin = np.clip(thin + missed * doubt, 0, whole)
    part = shares(~is_thin * np.maximum(part + noise**2 * missed[:, parent], _TINY))
    part *= (whole - thin)[:, parent]
    filled = shares(guess) * thin[:, parent]
    if target is not None:
        wanted = np.maximum(target - part.sum(axis=0), 0.01 * target)
        for _ in range(_SPLIT_ROUNDS):
            guess = shares(guess * (wanted + _TINY) / (filled.sum(axis=0) + _TINY))
            filled = guess * thin[:, parent]
    return np.asarray(part + filled)


def candidate_pairs(origins: Floats, destinations: Floats) -> tuple[Ints, Floats]:
    """Return pairs of zones, and how likely each is if distance played no part.

    They are all pairs, or a sample where there are too many zones for that.
    """
    zones = len(origins)
    if zones**2 <= _MOST_CANDIDATES:
        return np.arange(zones**2), np.outer(origins, destinations).ravel()
    draw = np.random.default_rng(0).choice
    origin, destination = (
        draw(zones, _MOST_CANDIDATES, p=own / own.sum()) for own in (origins, destinations)
    )
    pair, times = np.unique(origin * zones + destination, return_counts=True)
    return pair, times.astype(float)


def fit_margins(seed: Floats, margins: Sequence[tuple[Ints, Floats]], total: float) -> Floats:
    """Fit cells to margins by iterative proportional fitting. A margin is groups and their totals.

    Of very many cells, an even sample of the small ones stands for the rest, which get 0.
    """

    def fit(cells: Floats) -> Floats:
        for _ in range(_FIT_ROUNDS):
            for group, wanted in margins:
                cells = cells * (wanted / (np.bincount(group, cells, len(wanted)) + _TINY))[group]
        return cells * float(total / cells.sum())

    cells = fit(seed)
    most = max(_MOST_PAIRS, _PAIRS_PER_ZONE * max(len(wanted) for _, wanted in margins))
    if len(cells) <= most:
        return cells
    least = total / most
    is_kept = np.diff(np.floor(np.cumsum(np.minimum(cells / least, 1)) + 0.5), prepend=0) > 0
    return fit(is_kept * np.maximum(cells, least))
