"""Deciding which figures may be published.

Each trip ends in at most one published bin, and every bin has enough people. All that a flows file
holds is a sum of such bins, so no subtraction within it leaves a figure of fewer.
"""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Ints
from .slots import SLOTS, Calendar
from .tally import Bins, tallied


class Published(NamedTuple):
    """The bins that may be shown, by thing and slot. A thing is a link, say, or a pair of zones."""

    things: Ints  # distinct
    row: Ints  # for each bin, its place in `things`
    slot: Ints
    sums: Floats  # (bins, figures)
    withheld: dict[str, int]  # for the user's eyes, and never for the file

    def totals(self, figure: int) -> Floats:
        """Add up a figure by thing."""
        return np.bincount(self.row, self.sums[:, figure], len(self.things)).astype(float)


def publish(bins: Bins, calendar: Calendar) -> Published:
    """Take a tally's bins, keyed by thing times `SLOTS` plus slot, to wider slots until they fill.

    Trips still too few take the smallest full bin of their wider slot along, so that slot's total
    is complete. Only a thing with too few people in all is withheld.
    """
    fewest = bins.people.shape[1]
    full, short = bins.take(bins.is_full), bins.take(~bins.is_full)
    for wider in calendar.widenings():
        pooled = tallied(fewest, short._replace(key=_widened(short.key, wider)))
        home = _widened(full.key, wider)
        wanted = np.flatnonzero(np.isin(home, pooled.key[~pooled.is_full]))
        by_size = wanted[np.argsort(full.sums[wanted, 0], kind="stable")]
        smallest = by_size[np.unique(home[by_size], return_index=True)[1]]
        full.key[smallest] = home[smallest]
        bins = tallied(fewest, full, pooled)
        full, short = bins.take(bins.is_full), bins.take(~bins.is_full)
    things, row = np.unique(full.key // SLOTS, return_inverse=True)
    sampled = int(short.sums[:, 0].sum())
    withheld = {"rows": len(short.key), "sampled": sampled, "of": int(bins.sums[:, 0].sum())}
    return Published(things, row, full.key % SLOTS, full.sums, withheld)


def _widened(key: Ints, wider: Ints) -> Ints:
    return key - key % SLOTS + wider[key % SLOTS]
