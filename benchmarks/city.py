"""Measure a city's day on one machine and on Spark, and a network of two million links."""

import random
import sqlite3
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from programs import BUILD, HERE, Bench, Run, celltrail, run
from report import Row, print_table

SET = "columbus/train"
RUNS = (("search", 5), ("search", 51), ("dmm", 1), ("dmm", 10))  # with copies of the set
SPARK, SPARK_COPIES = "local-cluster[2,1,2048]", (1, 5)
STREETS = (224, 710)  # 200,000 and 2,000,000 links


def match(bench: Bench, copies: int, folder: Path, **settings: object) -> Run:
    """Match so many copies of the set, from a folder of unsorted CSV files."""
    inputs, records = bench.inputs(SET), folder / f"records-{copies}"
    if not records.exists():
        run(sys.executable, HERE / "copies.py", "city", inputs["records"], copies, records)
    out = folder / f"{settings.get('method', 'spark')}-{copies}.gpkg"
    return celltrail("match", **inputs | {"records": records}, out=out, **settings)


def row(name: str, done: Run, *counts: str) -> Row:
    """Describe a run."""
    phases = (f"{phase} {s:,.1f}" for phase, s in done.summary["seconds"].items() if s >= 0.05)
    return {
        "Run": name,
        **{count.title(): f"{done.summary[count]:,}" for count in counts},
        "Whole job, s": f"{done.wall_s:,.1f}",
        "Phases, s": ", ".join(phases),
        "Peak memory, MB": f"{done.peak_mb:,.0f}",
    }


def flows(folder: Path) -> Iterator[Row]:
    """Count each result of the search, and then its busiest and its median link."""
    for routes in sorted(folder.glob("search-*.gpkg")):
        out = folder / "flows.gpkg"
        yield row("All trips", celltrail("flows", routes=routes, out=out), "trips")
        with closing(sqlite3.connect(out)) as file:
            links = file.execute("SELECT link_id FROM link_volumes ORDER BY trips").fetchall()
        for name, (link,) in (("busiest", links[-1]), ("median", links[len(links) // 2])):
            done = celltrail("flows", routes=routes, select_link=link, out=out)
            yield row(f"Select the {name} link: {done.summary['selected']:,} trips", done, "trips")


def networks(folder: Path) -> Iterator[Row]:
    """Match the same random walks over towers in the middle of a small and a large grid."""
    draw, records = random.Random(0), ["trip_id,time,lon,lat"]
    for trip in range(5000):
        x, y, east, north = (draw.randint(-most, most) for most in (7, 7, 1, 1))
        for step in range(12):
            x, y = x + east * draw.randint(0, 1), y + (north or 1) * draw.randint(0, 1)
            records.append(f"{trip},{1_700_000_000 + 60 * step},{10 + x / 220:.5f},{y / 220:.5f}")
    (folder / "walks.csv").write_text("\n".join(records))
    for streets in STREETS:
        roads = folder / f"grid-{streets}.osm.pbf"
        run(sys.executable, HERE / "copies.py", "grid", streets, roads)
        given = {"records": folder / "walks.csv", "roads": roads, "out": folder / "walks.gpkg"}
        for name in ("First", "Cached"):
            yield row(name, celltrail("match", **given), "links", "routes")


def main() -> None:
    """Print the tables. This takes about 20 minutes, and 15 GB of disk."""
    bench = Bench.from_arguments(__doc__)
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        folder, note = Path(scratch), f"Copies of `{SET}`, on all cores, one run each."
        run(sys.executable, "-m", "celltrail.core.cli", "check")  # which compiles
        print_table("A large network", "Simulated walks on a grid.", networks(folder))
        here = (row(m, match(bench, n, folder, method=m), "records", "trips") for m, n in RUNS)
        print_table("One machine", note, here)
        print_table("Flows", note, flows(folder))
        there = (match(bench, copies, folder, spark=SPARK) for copies in SPARK_COPIES)
        note += " The memory is that of the driver's Python."
        print_table("Spark", note, (row(SPARK, done, "records", "trips") for done in there))


if __name__ == "__main__":
    main()
