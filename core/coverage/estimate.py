"""From evidence to each cell's centre and size, by empirical Bayes.

Plain means drift: traffic is on the main roads and every guess cuts corners, so cells creep to
those roads and guesses follow. Two things stop that. A busy spot counts little more than a quiet
one, and the move that a cell shares with the cells around it is taken for bias.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..base.arrays import Bools, Floats, Ints
from .visits import Areas, Evidence

_SQUARE_M = 120.0  # about a block: evidence within one shares its errors
_FULL_SQUARE = 3.0  # so all of it is worth at most this many visits
_NEIGHBOURS = 20  # cells: a mast of three sectors and the ring of six around it
_FITS = 4  # of the table's error, which settles in so many steps
_USUAL_CELLS = 20.0  # the usual error of tables counts as much as this many learned cells
_WELL_KNOWN = 0.7  # of the doubt about a cell, which its evidence removes
_APPARENT = 0.6  # how large the error of a usual table looks
_LEAST_SCALE = 0.15  # a table without azimuths can prove as good as one with them
_SIZE_VISITS = 20.0  # the table's size counts as so many visits: a variance needs that many
_NEAREST = 6  # cells, which share the corners that a guess cuts
_MOST_SHARED = 1 / 3  # of the offsets' variance. A table's own errors give about 0.1
_LEAST_AGREEMENT = 0.4  # whole masts and true centres give up to 0.35, and sectors 0.5 or more
_FEWEST_MET = 20.0  # cells' worth of people who pass the same one, to measure that by
_MAST_TIE = 3.0  # how much surer than one sector's move it is that a mast's moves add up to none


class Prior(NamedTuple):
    """What is known of the cells before their visits are placed."""

    areas: Areas
    from_table: Bools  # and not from votes
    is_unaimed: Bools  # from the table, which gives it no azimuth
    mast: Ints  # shared by the cells of one tower that have no azimuth; otherwise a cell's own


def estimate(prior: Prior, evidence: Evidence) -> Areas:
    """Return the cells as the evidence shows them. With little of it, a cell stays as it was."""
    evidence = _evened(evidence)
    precision, pull = _information(prior.areas, evidence)
    seen = precision.any(axis=(1, 2))
    cells = np.flatnonzero(np.isin(prior.mast, prior.mast[seen]))
    if not len(cells):
        return prior.areas
    precision, pull, from_table = precision[cells], pull[cells], prior.from_table[cells]
    usual_m2 = prior.areas.doubt_m[cells] ** 2
    scale = _table_error(precision[from_table], pull[from_table], usual_m2[from_table])
    prior_m2 = usual_m2 * np.where(from_table, scale, 1.0)
    move, covariance, doubt_m2 = _posterior(precision, pull, prior_m2)
    learned = (1 - doubt_m2 / prior_m2) * from_table

    bias = _shared_move(prior.areas, cells, move * from_table[:, None], learned)
    move -= learned[:, None] * bias / np.sqrt(max(scale, 1.0))  # in a bad table, more of it is real
    areas = prior.areas.copy()
    areas.xy[cells] += _balanced(prior.mast[cells], move, covariance, prior_m2)
    areas.doubt_m[cells] = np.sqrt(doubt_m2)
    areas.sigma_m[cells] *= np.where(from_table, _relative_sizes(areas, evidence)[cells], 1.0)
    return areas


def table_is_better(prior: Prior, evidence: Evidence, person: Ints) -> bool:
    """Say whether the table knows the cells' centres better than the evidence of these people."""
    evidence, person = evidence.take(is_own := prior.from_table[evidence.cell]), person[is_own]
    if len(np.unique(evidence.cell)) <= _NEAREST:
        return False
    if _shared_with_neighbours(prior.areas, evidence) > _MOST_SHARED:
        return True
    # A sector's place is never its mast's. A cell on its own may be a whole mast, or a centre.
    is_alone = prior.is_unaimed & (np.bincount(prior.mast)[prior.mast] == 1)
    may_be_centres = is_alone[evidence.cell].mean() > 0.5
    return may_be_centres and _agreement(prior.areas, evidence, person) < _LEAST_AGREEMENT


def _shared_with_neighbours(areas: Areas, evidence: Evidence) -> float:
    """Return the correlation of each cell's offset with those of the cells beside it.

    A cell's error is its own, but a corner that the guesses cut is theirs alike.
    """
    precision, pull = _information(areas, evidence)
    cells = np.unique(evidence.cell)
    move = _posterior(precision[cells], pull[cells], areas.doubt_m[cells] ** 2)[0]
    move /= np.hypot(np.hypot(*move.T), areas.sigma_m[cells])[:, None]  # so that none rules
    near = KDTree(areas.xy[cells]).query(areas.xy[cells], _NEAREST + 1)[1]
    around = (move[near].sum(axis=1) - move) / _NEAREST
    return float((move * around).sum() / max((move**2).sum(), 1e-9))


def _agreement(areas: Areas, evidence: Evidence, person: Ints) -> float:
    """Return the correlation of different people's offsets from one cell, or 1 if few meet.

    People pass a cell that lies aside on the same side, and a centre on all sides.
    """
    pairs, group = np.unique(evidence.cell.astype(np.int64) << 32 | person, return_inverse=True)
    sigma_m, cell = areas.sigma_m[evidence.cell], pairs >> 32
    weight = evidence.weight / (1 + evidence.along_m2 / sigma_m**2)
    offsets = (evidence.xy - areas.xy[evidence.cell]).T / sigma_m
    own = np.bincount(group, weight)
    offsets = np.array([np.bincount(group, weight * axis) / own for axis in offsets])
    share = own / np.bincount(cell, own)[cell]
    others = np.array([np.bincount(cell, share * axis)[cell] - share * axis for axis in offsets])
    if share @ (1 - share) < _FEWEST_MET:
        return 1.0
    total = (share * (1 - share) * offsets**2).sum()
    return float((share * offsets * others).sum() / max(total, 1e-9))


def _posterior(precision: Floats, pull: Floats, prior_m2: Floats) -> tuple[Floats, Floats, Floats]:
    """Return each cell's move, its covariance, and the mean of that along the two axes."""
    covariance = np.linalg.inv(precision + np.eye(2) / prior_m2[:, None, None]).astype(float)
    move = np.einsum("nij,nj->ni", covariance, pull)
    return move, covariance, np.trace(covariance, axis1=1, axis2=2) / 2


def _table_error(precision: Floats, pull: Floats, usual_m2: Floats) -> float:
    """Return the variance of the table's error, as a multiple of the usual one.

    Guesses lean on the table, so it always looks better than it is, and the more so the less is
    known. Only the well-known cells can therefore show that it is better than usual.
    """

    def fitted(scale: float, least_learned: float) -> float:
        move, _, doubt_m2 = _posterior(precision, pull, scale * usual_m2)
        learned, moved = 1 - doubt_m2 / (scale * usual_m2), (move**2).sum(axis=1) / (2 * usual_m2)
        counts = learned >= least_learned
        return float((moved @ counts + _USUAL_CELLS) / (learned @ counts + _USUAL_CELLS))

    scale = 1.0
    for _ in range(_FITS):
        scale = max(fitted(scale, 0.0), 1.0)
    if scale > 1:
        return scale
    return float(np.clip((fitted(1.0, _WELL_KNOWN) / _APPARENT) ** 2, _LEAST_SCALE, 1.0))


def _evened(evidence: Evidence) -> Evidence:
    """Weigh evidence by ground and not by traffic: trips begin and end on the quiet streets."""
    column, row = np.floor(evidence.xy / _SQUARE_M).astype(np.int64).T
    square = np.unique((row << 32) + column, return_inverse=True)[1]
    crowding = np.bincount(square, evidence.weight)[square] / _FULL_SQUARE
    return evidence._replace(weight=evidence.weight / (1 + crowding))


def _information(areas: Areas, evidence: Evidence) -> tuple[Floats, Floats]:
    """Return each cell's precision (cells, 2, 2), and that times its mean offset (cells, 2)."""
    cells, cell = len(areas.xy), evidence.cell
    (east, north), (u, v) = (evidence.xy - areas.xy[cell]).T, evidence.heading.T
    size_m2 = areas.sigma_m[cell] ** 2
    along = evidence.weight / (size_m2 + evidence.along_m2)
    across = evidence.weight / (size_m2 + evidence.across_m2)
    xx, xy, yy = (
        along * u**2 + across * v**2,
        (along - across) * u * v,
        along * v**2 + across * u**2,
    )
    terms = xx, xy, yy, xx * east + xy * north, xy * east + yy * north
    totals: Floats = np.column_stack([np.bincount(cell, term, cells) for term in terms]).astype(
        float
    )
    return totals[:, [[0, 1], [1, 2]]], totals[:, 3:]


def _shared_move(areas: Areas, cells: Ints, move: Floats, learned: Floats) -> Floats:
    """Return the mean move of the cells around each, counting them by how much is known of them."""
    placed = np.flatnonzero(np.isfinite(areas.sigma_m))
    ranks = list(range(1, min(_NEIGHBOURS, len(placed)) + 1))
    near = placed[KDTree(areas.xy[placed]).query(areas.xy[cells], ranks)[1]]
    moves, shares = np.zeros_like(areas.xy), np.zeros(len(areas.xy))
    moves[cells], shares[cells] = move, learned
    mean: Floats = moves[near].sum(axis=1) / (shares[near].sum(axis=1) + 1)[:, None]
    return mean


def _balanced(mast: Ints, move: Floats, covariance: Floats, prior_m2: Floats) -> Floats:
    """Return the moves, given that a mast's sectors face all ways and so add up to about none.

    The least known sector gives way most, so one that nobody passed lies opposite the others.
    """
    _, mast, sectors = np.unique(mast, return_inverse=True, return_counts=True)
    total, spread = np.zeros((len(sectors), 2)), np.zeros((len(sectors), 2, 2))
    np.add.at(total, mast, move)
    slack_m2 = prior_m2 / _MAST_TIE / sectors[mast]
    np.add.at(spread, mast, covariance + np.eye(2) * slack_m2[:, None, None])
    strain = np.linalg.solve(spread, total[:, :, None])[:, :, 0] * (sectors > 2)[:, None]
    balanced: Floats = move - np.einsum("nij,nj->ni", covariance, strain[mast])
    return balanced


def _relative_sizes(areas: Areas, evidence: Evidence) -> Floats:
    """Return how much wider each cell's evidence spreads than that of cells as a whole.

    Only the ratio can be trusted: the guesses' own error is known too roughly to subtract.
    """
    cell, weight = evidence.cell, evidence.weight
    offset, size_m2 = evidence.xy - areas.xy[cell], areas.sigma_m[cell] ** 2
    along_m2 = (offset * evidence.heading).sum(axis=1) ** 2
    across_m2 = (offset**2).sum(axis=1) - along_m2
    spread = along_m2 / (size_m2 + evidence.along_m2) + across_m2 / (size_m2 + evidence.across_m2)
    spread /= max(np.average(spread, weights=weight), 1e-9)
    total, visits = (np.bincount(cell, w, len(areas.xy)) for w in (weight * spread, weight))
    return np.sqrt((total + _SIZE_VISITS) / (visits + _SIZE_VISITS))
