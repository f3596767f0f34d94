"""A table of traffic counts."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from .. import limits
from ..parameters import PERIODS
from ..settings import Settings
from .ids import identifier
from .numbers import amount
from .positions import Positions
from .roles import Roles, missing, plain
from .screening import check_size, screened
from .table import Table

_COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
_LETTERS = ("n", "ne", "e", "se", "s", "sw", "w", "nw")
_HEADINGS = {
    **{name + bound: 45.0 * n for n, name in enumerate(_COMPASS) for bound in ("", "bound")},
    **{name + bound: 45.0 * n for n, name in enumerate(_LETTERS) for bound in ("", "b")},
    **dict.fromkeys(("", "b", "both", "bothways", "twoway", "2way", "all", "total"), np.nan),
}
_PERIODS = {
    **{plain(name): name for name in PERIODS},
    **{form: f"h{n:02}" for n in range(24) for form in (f"{n}", f"{n:02}", f"{n}00", f"{n:02}00")},
    **{"daily": "day", "am": "am_peak", "pm": "pm_peak"},
}


class CountTable(NamedTuple):
    """Usable counts: `count_id`, `count`, `period`, `lon`, `lat` and `heading_deg`.

    The heading is NaN where both directions were counted together.
    """

    name: str
    rows: pd.DataFrame
    set_aside: dict[str, int]


def read_counts(table: Table, roles: Roles, settings: Settings) -> CountTable:
    """Read points with a number of vehicles."""
    check_size(table, "counts", limits.COUNTS)
    if "count" not in roles:
        raise missing(table, "counts", "the number of vehicles", "count")
    positions = Positions.needed(table, roles, "counts", settings.crs)
    text = table.sql(*roles["count"])
    vehicles = amount(table, roles["count"][0], is_whole=True)
    site, heading, period = (
        identifier(table, roles.get(role)) for role in ("count_id", "heading", "period")
    )
    rows = table.arrow(f"""
        SELECT n, {site} AS count_id, {vehicles} AS count, lon, lat,
            coalesce({heading}, '') AS heading, coalesce({period}, '') AS period
        FROM {positions.rows(table.numbered())} ORDER BY n""").to_pandas()  # nosec B608
    periods = _PERIODS | {"": getattr(settings, "count_period", "day")}
    rows["period"] = rows["period"].map(plain).map(periods)
    rows["heading_deg"] = rows.pop("heading").map(_heading_deg)
    for row in rows["n"][rows["period"].isna()][:1]:
        problem = f"has the period {{}}. Write {', '.join(list(PERIODS)[:5])} or an hour."
        table.refuse(f"n = {row}", problem, period)
    for row in rows["n"][rows["heading_deg"] == np.inf][:1]:
        problem = "has the direction {}. Write one such as NE or northbound, degrees, or both."
        table.refuse(f"n = {row}", problem, heading)
    faults = {
        "no position": rows["lon"].isna().to_numpy(),
        "no count": ~(rows["count"] >= 0).to_numpy(),
        "duplicate": rows.drop(columns="n").duplicated().to_numpy(),
    }
    if faults["no position"].mean() > 0.5:
        positions.refuse()
    if faults["no count"].mean() > 0.5:
        problem = "has the count {}, and most rows have no number. Choose the count in columns."
        table.refuse(f"NOT coalesce({vehicles} >= 0, false)", problem, text)
    rows["count_id"] = rows["count_id"].fillna(rows.pop("n").astype(str))
    return CountTable(table.name, *screened(rows, faults))


def _heading_deg(text: str) -> float:
    """Return infinity for a text that is no direction."""
    if degrees := re.fullmatch(r"(\d{1,3}(?:[.,]\d+)?) ?°?", text):
        return float(degrees[1].replace(",", "."))
    return _HEADINGS.get(plain(text), np.inf)
