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
_MAST_TIE = 3.0  # how much surer than one sector's move it is that a mast's moves add up to none


class Prior(NamedTuple):
    """What is known of the cells before their visits are placed."""

    areas: Areas
    from_table: Bools  # and not from votes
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


def table_is_better(prior: Prior, evidence: Evidence) -> bool:
    """Say whether the table already knows the cells' centres better than this evidence does.

    So it is if the cells hardly miss their evidence. So it is too if they miss it in the same way
    as the cells beside them: each cell's error is its own, but a bend in the road is theirs alike.
    """
    precision, pull = _information(prior.areas, _evened(evidence))
    cells = np.flatnonzero(precision.any(axis=(1, 2)) & prior.from_table)
    if len(cells) <= _NEAREST:
        return False
    own = precision[cells], pull[cells], prior.areas.doubt_m[cells] ** 2
    move, xy = _posterior(*own)[0], prior.areas.xy[cells]
    move /= np.hypot(np.hypot(*move.T), prior.areas.sigma_m[cells])[:, None]  # so that none rules
    around = move[KDTree(xy).query(xy, _NEAREST + 1)[1]].sum(axis=1) - move
    is_shared = (move * around).sum() / _NEAREST > _MOST_SHARED * (move**2).sum()
    return bool(is_shared or _table_error(*own) <= _LEAST_SCALE)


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
