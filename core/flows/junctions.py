"""A junction's turning movements.

A junction is all that lies within a radius of a node, so a roundabout or a crossing of divided
roads is one, and a U-turn there is seen as such.
"""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import shapely

from ..base.arrays import Floats, Ints, Shapes
from ..storage.columns import LINE, lines, numbers
from .layers import periods_of_all
from .questions import REACH_M, Traffic, no_road
from .tally import hash_numbers

_COMPASS = ("N", "NE", "E", "SE", "S", "SW", "W", "NW")
_ARM_M = 60.0  # of an arm, that is drawn and gives its bearing
_BEND_M = 40.0  # a mere bend must be so much nearer to a click than a fork is
_STRAIGHT_DEG, _U_TURN_DEG = 35.0, 155.0


def count_turns(
    traffic: Traffic, click: Floats, radius_m: float
) -> tuple[pa.Table, dict[str, Any]]:
    """Return a row for each entry and exit of the junction nearest to a position, and its facts."""
    projection, near, shapes = traffic.around(click, REACH_M + radius_m)
    seen = traffic.passages(near)
    is_busy = traffic.are_busy(seen, near)
    ends = np.stack([shapely.get_coordinates(shapely.get_point(shapes, n)) for n in (0, -1)], 1)
    node, centre = _nearest_node(traffic.links.take(near[is_busy]), ends[is_busy])

    is_inside = radius_m >= np.hypot(*(ends - centre).T).T
    is_inner = is_inside.all(axis=1) & (shapely.length(shapes) <= 2 * np.pi * radius_m)
    is_exit, is_entry = (is_inside & ~is_inner[:, None]).T
    seen = seen.take(np.isin(seen.link, near[is_exit | is_entry]))
    arm = np.searchsorted(near, seen.link)
    first = np.flatnonzero(
        (seen.route[:-1] == seen.route[1:]) & is_entry[arm[:-1]] & is_exit[arm[1:]]
    )

    # Only busy arms are listed, and each with every other: a row's presence tells nothing.
    entries, exits = (np.flatnonzero(own & is_busy) for own in (is_entry, is_exit))
    come, go = np.repeat(entries, len(exits)), np.tile(exits, len(entries))
    listed = pd.Index(come * len(near) + go)
    movement = listed.get_indexer(pd.Index(arm[first] * len(near) + arm[first + 1]))
    name = hash_numbers(traffic.names[near[come]]) + traffic.names[near[go]]
    protection, own = traffic.protection((node, radius_m), seen), movement >= 0
    figures = traffic.count("turns", seen.take(first[own] + 1), movement[own], name, protection)
    periods = periods_of_all(figures, len(name), traffic.calendar, protection)

    arms, vertices = _arms(shapes[come], shapes[go], centre)
    drawn = lines(3 * np.arange(len(name) + 1), projection.to_degrees(vertices.reshape(-1, 2)))
    columns = _links(traffic.links, near[come], near[go]) | arms | periods
    [[lon, lat]] = projection.to_degrees(centre[None]).round(7).tolist()
    facts = {"lon": lon, "lat": lat, "node": node, "movements": len(name)}
    withheld = periods["withheld"].true_count
    return pa.table({**columns, LINE: drawn}), facts | {"withheld": withheld}


def _nearest_node(links: pa.Table, ends: Floats) -> tuple[str, Floats]:
    """Return the node of these links that a click at the origin means, and where it is."""
    start, end = (links[name].to_pylist() for name in ("from_node", "to_node"))
    xy = np.concatenate([ends[:, 0], ends[:, 1]])
    nodes = pd.DataFrame({"node": start + end, "other": end + start, "away_m": np.hypot(*xy.T)})
    is_bend = nodes.groupby("node")["other"].transform("nunique") < 3
    cost_m = (nodes["away_m"] + _BEND_M * is_bend)[nodes["away_m"] <= REACH_M]
    if cost_m.empty:
        raise no_road("the junction")
    row = cost_m.index[int(cost_m.argmin())]
    return str(nodes["node"][row]), xy[row]


def _links(links: pa.Table, come: Ints, go: Ints) -> dict[str, pa.Array]:
    columns = {"link": "link_id"} | ({"name": "name"} if "name" in links.column_names else {})
    return {
        f"{end}_{label}": links[column].take(link)
        for label, column in columns.items()
        for end, link in (("from", come), ("to", go))
    }


def _arms(entries: Shapes, exits: Shapes, centre: Floats) -> tuple[dict[str, pa.Array], Floats]:
    """Return the columns that describe movements, and three vertices for each."""
    arms = shapely.reverse(entries), exits  # both now lead away from the junction
    inner, outer = (
        np.array([shapely.get_coordinates(shapely.line_interpolate_point(a, at_m)) for a in arms])
        for at_m in (0, _ARM_M)
    )
    from_deg, to_deg = np.degrees(np.arctan2(*(outer - inner).T)).T % 360
    right_deg = (to_deg - from_deg) % 360 - 180
    turn = np.select(
        [np.abs(right_deg) <= _STRAIGHT_DEG, np.abs(right_deg) >= _U_TURN_DEG, right_deg > 0],
        ["straight", "u-turn", "right"],
        "left",
    )
    columns = {}
    for end, deg in (("from", from_deg), ("to", to_deg)):
        columns[f"{end}_arm"] = pa.array(_COMPASS).take(np.round(deg / 45).astype(int) % 8)
        columns[f"{end}_deg"] = numbers(np.round(deg) % 360, 0)
    vertices = np.stack([outer[0], np.broadcast_to(centre, outer[0].shape), outer[1]], axis=1)
    return columns | {"turn": pa.array(turn, pa.string())}, vertices
