"""Count a result's false and true U-turns, with its turns and major roads. Usage: TRUTH RESULT.

A true route is only a line, so U-turns are found in both by their shape alone.
"""

import json
import sys

import geopandas
import numpy as np
import pandas as pd
import shapely

STEP_M, ARM_STEPS = 10, 8
REVERSAL_DEG = 160.0
APART_M = 50.0  # the most between the way there and the way back
SAME_M = 500.0  # towers place a U-turn no better than this
MAJOR = ("motorway", "trunk", "primary", "secondary")


def reversals(line: shapely.Geometry) -> np.ndarray:
    """Return the places where a line goes back the way it came, as complex numbers."""
    found = []
    for part in shapely.get_parts(line):
        along = shapely.line_interpolate_point(part, np.arange(0, part.length, STEP_M))
        at = shapely.get_coordinates(along) @ [1, 1j]
        n = np.arange(ARM_STEPS, len(at) - ARM_STEPS)
        there, back = at[n - ARM_STEPS], at[n + ARM_STEPS]
        arms = (at[n - ARM_STEPS // 2] - there) * (back - at[n + ARM_STEPS // 2]).conj()
        n = n[(np.abs(np.angle(arms, deg=True)) > REVERSAL_DEG) & (np.abs(back - there) < APART_M)]
        found += at[n[np.diff(n, prepend=-ARM_STEPS) > ARM_STEPS]].tolist()
    return np.array(found, complex)


def main(truth_file: str, result: str) -> None:
    """Print the counts as JSON."""
    routes, links, legs = (
        geopandas.read_file(result, layer=n) for n in ("routes", "links", "route_links")
    )
    truth, crs = pd.read_csv(truth_file, dtype=str), routes.estimate_utm_crs()
    true_lines = geopandas.GeoSeries.from_wkt(truth["wkt"], crs=4326).to_crs(crs)
    lines = routes.to_crs(crs).groupby("trip_id").geometry.agg(shapely.multilinestrings)
    counts = {"true": 0, "found": 0, "false": 0}
    for trip, true_line in zip(truth["trip_id"], true_lines, strict=True):
        true, ours = reversals(true_line), reversals(lines.get(trip))
        is_near = np.abs(true[:, None] - ours) < SAME_M
        counts["true"] += len(true)
        counts["found"] += int(is_near.any(axis=1).sum())
        counts["false"] += int((~is_near.any(axis=0)).sum())
    is_major = legs.link_id.isin(links.link_id[links.road_class.str.startswith(MAJOR)])
    counts["turns_per_km"] = 1000 * routes.turns.sum() / routes.length_m.sum()
    counts["major_share"] = legs.length_m[is_major].sum() / legs.length_m.sum()
    print(json.dumps(counts))


if __name__ == "__main__":
    main(*sys.argv[1:])
