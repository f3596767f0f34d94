"""Which cells so many people pass that their learned place shows nobody's own way."""

import numpy as np
import pyarrow.compute as pc

from ..base.arrays import Bools, Ints, starts_of
from ..base.globe import chords_m, to_space
from ..inputs.records import Batch
from .visits import CellVisits

FEWEST_PEOPLE = 3
_ONE_PLACE_M = 500.0  # a phone at rest mostly flickers between towers that are so near
_LOW_BITS = 0xFFFFFFFF  # the second of two numbers that are packed into one


def may_be_one_persons(trips: Batch) -> bool:
    """Say whether trips name no users, and are never under way together: a phone's own log."""
    trip = np.flatnonzero(np.diff(trips.start))
    return bool(trips.user_id.null_count) and not len(_at_once(trips, trip, 0 * trip, 2))


def persons_of(trips: Batch) -> Ints:
    """Number the trips' users, or else the trips."""
    if trips.user_id.null_count:
        return np.arange(len(trips.track_id))
    return np.asarray(pc.dictionary_encode(trips.user_id).indices.to_numpy(), np.int64)


def passed_by_many(trips: Batch, visits: CellVisits, cells: int) -> Bools:
    """Tell which cells enough people pass on their way."""
    passes = np.unique((visits.trip.astype(np.int64) << 32 | visits.cell)[~visits.in_end_cells()])
    trip, cell = passes >> 32, passes & _LOW_BITS
    if trips.user_id.null_count:
        sure = _at_once(trips, trip, cell, FEWEST_PEOPLE), _of_strangers(trips, visits, trip, cell)
        return np.bincount(np.concatenate(sure), minlength=cells) > 0
    pairs = np.unique(persons_of(trips)[trip] << 32 | cell)
    return np.bincount(pairs & _LOW_BITS, minlength=cells) >= FEWEST_PEOPLE


def _at_once(trips: Batch, trip: Ints, group: Ints, count: int) -> Ints:
    """Return the groups that have so many trips under way at one time, some of them repeated."""
    ends_s = trips.time_s[trips.start[trip]], trips.time_s[trips.start[trip + 1] - 1]
    begun, ended = (np.sort(group + 1j * own_s) for own_s in ends_s)  # by group, then by time
    later, earlier = begun[count - 1 :], ended[: 1 - count]
    is_at_once = (later.real == earlier.real) & (later.imag < earlier.imag)
    return np.asarray(later.real[is_at_once], np.int64)


def _of_strangers(trips: Batch, visits: CellVisits, trip: Ints, cell: Ints) -> Ints:
    """Return the cells of the passes that are left once those of two likely people are taken out.

    Nearly all of a person's trips start or end at home or at work. So all trips through a cell that
    share its commonest end may be one person's.
    """
    start = starts_of(np.bincount(visits.trip))
    ends = visits.cell[np.stack([start[:-1], start[1:] - 1])]
    tower = np.zeros((trips.cell.max(initial=0) + 1, 3))
    named, record = np.unique(trips.cell, return_index=True)
    tower[named] = to_space(trips.lon[record], trips.lat[record])
    for _ in range(FEWEST_PEOPLE - 1):
        pairs, counts = np.unique(cell << 32 | ends[:, trip], return_counts=True)
        pairs, home = pairs[np.argsort(-counts, kind="stable")], np.zeros(len(tower), np.int64)
        passed, commonest = np.unique(pairs >> 32, return_index=True)
        home[passed] = pairs[commonest] & _LOW_BITS
        apart_m = np.array([chords_m(tower[end[trip]], tower[home[cell]]) for end in ends])
        # A cell that the table lacks has no distance, and is known only by its id.
        is_other = ~((apart_m <= _ONE_PLACE_M) | (ends[:, trip] == home[cell])).any(axis=0)
        trip, cell = trip[is_other], cell[is_other]
    return cell
