"""Links, with their volumes and journey times: from exact sums to what is published."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..base.arrays import Floats, Ints
from ..base.errors import InputError
from ..storage.columns import LINE
from ..storage.reader import ResultReader
from .estimation import Estimates, fill_in
from .protection import Protection, TableKey
from .slots import Calendar
from .tally import Hashes, Sums, hash_texts
from .trips import has_column

TIMED_PERIODS = ("day", "am_peak", "inter_peak", "pm_peak")

if TYPE_CHECKING:
    from ..roads.links import Links

_COLUMNS = [
    *("link_id", "source_id", "from_node", "to_node", "road_class", "speed_kmh", "length_m"),
    "geometry",
]


class Volumes(NamedTuple):
    """The links' figures, and what it takes to protect a sum over several links alike."""

    link_id: list[str]
    figures: Estimates
    sums: Sums
    table: TableKey
    protection: Protection
    prior: Floats

    @classmethod
    def of(cls, link_id: pa.Array, sums: Sums, protection: Protection, prior: Floats) -> "Volumes":
        """Protect the links' sums. Thin periods follow the `prior`."""
        table = TableKey.of("links", hash_texts(ids := link_id.to_pylist()), sums)
        figures = fill_in(protection, sums, protection.counts(sums, table), prior)
        return cls(ids, figures, sums, table, protection, prior)


def mean_seconds(
    subject: str, name: Hashes, sums: Sums, protection: Protection, calendar: Calendar
) -> dict[str, Floats]:
    """Return every entity's protected mean time or NaN, for each of `TIMED_PERIODS`.

    The sums are of milliseconds, by the calendar's `peaks`.
    """
    counted, means = protection.means(sums, TableKey.of(subject, name, sums)), {}
    for period in TIMED_PERIODS:
        column: Ints = sums.breakdown.column[calendar.within(period).argmax()]
        own = (counted.column == column[int(period != "day")]) & calendar.within(period).any()
        means[period] = np.full(len(name), np.nan)
        means[period][counted.entity[own]] = counted.value[own] / 1000
    return means


def used_links(result: ResultReader) -> pa.Table:
    """Return a result's links."""
    named = ["name"] * has_column(result, "links", "name")  # not in results of release 0.1.0
    return result.table("links", _COLUMNS[:2] + named + _COLUMNS[2:]).combine_chunks()


def all_links(roads: "Links", used: pa.Table) -> pa.Table:
    """Return every link of the roads, which must be those that the `used` are from."""
    from ..search.layers import links_layer

    links = links_layer(roads, np.arange(len(roads.twin)))
    if not pc.all(pc.is_in(used["link_id"], links["link_id"]), min_count=0).as_py():
        raise InputError("These are not the roads that the routes were matched to. Give those.")
    return links.rename_columns({LINE: "geometry"})
