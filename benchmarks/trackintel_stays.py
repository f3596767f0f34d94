"""Count and time trackintel's stays in Geolife's records. This runs in the peers' environment.

usage: trackintel_stays.py RECORDS RADIUS_M SPAN_MIN GAP_MIN
"""

import json
import sys
import time

import geopandas
import pandas
import trackintel


def main(records: str, radius_m: float, span_min: float, gap_min: float) -> None:
    """Print the count, and the CPU time of detection alone, as JSON."""
    rows = pandas.read_csv(records)
    fixes = trackintel.Positionfixes(
        {"user_id": rows["uid"], "tracked_at": pandas.to_datetime(rows["datetime"], utc=True)},
        geometry=geopandas.points_from_xy(rows["lng"], rows["lat"], crs=4326),
    )
    start = time.process_time()
    _, stays = fixes.generate_staypoints(
        dist_threshold=radius_m, time_threshold=span_min, gap_threshold=gap_min
    )
    seconds = {"stays": time.process_time() - start}
    print(json.dumps({"records": len(rows), "stays": len(stays), "seconds": seconds}))


if __name__ == "__main__":
    main(sys.argv[1], *map(float, sys.argv[2:]))
