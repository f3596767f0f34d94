"""A table of stays: ours, or anyone's."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base import limits
from ..base.options import ReadOptions
from ..tables.positions import Positions
from ..tables.roles import Roles, missing
from ..tables.table import Table, check_size, screen_rows
from ..tables.times import Times, zone, zone_at
from ..tables.values import identifier, number


class StayTable(NamedTuple):
    """Usable stays, in the order of their users and times.

    The columns are `stay_id`, `user_id`, `start_s`, `end_s`, their middle `time_s`, `lon`, `lat`,
    `kind`, `uncertainty_m`, `poi_id` and `poi_source`. A predicted POI is no label, and is not
    read.
    """

    name: str
    rows: pd.DataFrame
    timezone: str
    set_aside: dict[str, int]


def read_stays(table: Table, roles: Roles, options: ReadOptions) -> StayTable:
    """Read stays that have one time, or a start and an end."""
    check_size(table, "stays", limits.STAYS)
    ends = ("start", "end") if {"start", "end"} <= roles.keys() else ("time",)
    for role, needed in {"user_id": "the user", ends[0]: "the time"}.items():
        if role not in roles:
            raise missing(table, "stays", needed, role)
    positions = Positions.needed(table, roles, "stays", options.crs)
    stay, user, poi, kind, source, uncertainty = (
        identifier(table, roles.get(role))
        for role in ("stay_id", "user_id", "poi_id", "kind", "poi_source", "uncertainty_m")
    )
    rows = table.arrow(f"""
        SELECT coalesce({stay}, n::VARCHAR) AS stay_id, {user} AS user_id, lon, lat,
            lower({kind}) AS kind, abs({number(uncertainty)}) AS uncertainty_m,
            if(lower({source}) = 'predicted', NULL, {poi}) AS poi_id,
            CASE WHEN lower({source}) = 'corrected' THEN 'corrected'
                WHEN poi_id IS NOT NULL THEN 'given' END AS poi_source
        FROM {positions.rows(table.numbered())} ORDER BY n""").to_pandas()  # nosec B608
    faults = {
        "no user": rows["user_id"].isna().to_numpy(),
        "no position": rows["lon"].isna().to_numpy(),
    }
    if faults["no user"].mean() > 0.5:
        table.refuse(f"({user}) IS NULL", "has no user, like most rows. Choose user_id in columns.")
    if faults["no position"].mean() > 0.5:
        positions.refuse()
    positions.check_order(rows["lon"].to_numpy(), rows["lat"].to_numpy(), options.timezone)
    timezone = zone(options.timezone or zone_at(*rows[["lon", "lat"]].median())).key
    times_s = [Times(table, roles[role], options).seconds(timezone) for role in ends]
    rows["start_s"], rows["end_s"] = times_s[0], times_s[-1]
    rows["time_s"] = (times_s[0] + times_s[-1]) / 2
    faults["no time"] = np.isnan(times_s).any(axis=0)
    faults["ends before it starts"] = times_s[-1] < times_s[0]
    faults["duplicate"] = rows.duplicated().to_numpy()
    rows, set_aside = screen_rows(rows, faults)
    if rows.empty:
        table.refuse("true", "is no usable stay, nor is any other. Check start and end in columns.")
    rows = rows.sort_values(["user_id", "start_s", "stay_id"], ignore_index=True)
    return StayTable(table.name, rows, timezone, set_aside)
