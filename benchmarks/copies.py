"""Write larger inputs. It is a program of its own, so that its memory counts for no job.

usage: copies.py users CSV COPIES OUT      every user and trip so many times, under new ids
       copies.py city CSV COPIES FOLDER    the same for trips, with users, shuffled over four files
       copies.py grid STREETS OUT          a square grid of streets, 100 m apart
"""

import sys
from pathlib import Path

import duckdb
import osmium
from osmium.osm.mutable import Node, Way

STEP_DEG = 0.0009


def users(source: str, copies: str, out: str) -> None:
    """Copy every row."""
    rows = duckdb.read_csv(source, all_varchar=True)
    ids = ", ".join(f"n || '-' || {c} AS {c}" for c in ("trip_id", "user_id") if c in rows.columns)
    duckdb.sql(f"SELECT rows.* REPLACE ({ids}) FROM rows, range({copies}) AS t(n)").to_csv(out)


def city(source: str, copies: str, folder: str) -> None:
    """Give every four trips a user. A trip's copies are far apart in the order of the ids."""
    duckdb.execute(
        f"""CREATE TABLE city AS SELECT n || '-' || trip_id AS trip_id,
            n || '-' || trip_id // 4 AS user_id, time + 61 * n AS time, cell_id
        FROM read_csv(?), range({copies}) AS t(n) ORDER BY hash(n, trip_id, time)""",
        [source],
    )
    Path(folder).mkdir()
    for part in range(4):
        duckdb.sql(f"FROM city WHERE rowid % 4 = {part}").to_csv(f"{folder}/{part}.csv")


def grid(streets: str, out: str) -> None:
    """Lay streets around 10° E on the equator, every tenth a main road."""
    size, half = int(streets), int(streets) // 2
    with osmium.SimpleWriter(out) as writer:
        for node in range(size**2):
            row, column = divmod(node, size)
            place = 10 + STEP_DEG * (column - half), STEP_DEG * (row - half)
            writer.add_node(Node(id=node + 1, location=place))
        for line in range(size):
            tags = {"highway": "residential" if (line - half) % 10 else "primary"}
            across, up = range(line * size, (line + 1) * size), range(line, size**2, size)
            for way, nodes in enumerate((across, up), 2 * line + 1):
                writer.add_way(Way(id=way, nodes=[node + 1 for node in nodes], tags=tags))


if __name__ == "__main__":
    {"users": users, "city": city, "grid": grid}[sys.argv[1]](*sys.argv[2:])
    print("{}")
