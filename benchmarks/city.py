"""Measure a city's day: matching with every default, flows, and questions in the QGIS desktop.

With --others, measure Spark and a network of two million links instead.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from programs import BUILD, HERE, Bench, Run, celltrail, run
from report import Row, print_table

SET = "columbus/train"
COPIES = 51  # of the set: a million trips
SPARK, SPARK_COPIES = "local-cluster[2,1,2048]", (1, 5)
STREETS = (224, 710)  # 200,000 and 2,000,000 links


def match(bench: Bench, copies: int, folder: Path, **settings: object) -> Run:
    """Match so many copies of the set, from a folder of unsorted CSV files."""
    inputs, records = bench.inputs(SET), folder / f"records-{copies}"
    if not records.exists():
        run(sys.executable, HERE / "copies.py", "city", inputs["records"], copies, records)
    out = folder / f"{'spark' if settings else 'city'}-{copies}.gpkg"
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


def city(bench: Bench, copies: int, folder: Path) -> Iterator[Row]:
    """Match with every default and count the flows, and leave the summary for the desktop."""
    matched = match(bench, copies, folder)
    (folder / "summary.json").write_text(json.dumps(matched.summary))
    yield row(f"`match` by {matched.summary['method']}", matched, "trips")
    counted = celltrail("flows", routes=matched.summary["out"], out=folder / "flows.gpkg")
    yield row("`flows`", counted, "trips")


def in_dock(qgis: Path, folder: Path) -> list[Row]:
    """Have `city_dock.py` ask the questions and pick the trips."""
    desktop = HERE.parent / "scripts" / "desktop"
    subprocess.run([desktop, qgis, HERE / "city_dock.py", folder], cwd=HERE.parent, check=True)
    return json.loads((folder / "dock.json").read_text())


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
    """Print the tables. This takes 15 GB of disk, and about two minutes more than the matching."""
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--copies", type=int, default=COPIES, help=f"of {SET}")
    own.add_argument("--qgis", type=Path, default=HERE.parent / ".qgis" / "bin" / "qgis")
    own.add_argument("--others", action="store_true", help="Spark and the large network")
    bench, given = Bench.from_arguments(__doc__, own), own.parse_known_args()[0]
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        folder, note = Path(scratch), f"Copies of `{SET}`, on all cores, one run each."
        small = celltrail("match", **bench.inputs("columbus/test"), out=folder / "small.gpkg")
        celltrail("flows", routes=small.summary["out"], out=folder / "flows.gpkg")  # both compile
        if given.others:
            print_table("A large network", "Simulated walks on a grid.", networks(folder))
            there = (match(bench, copies, folder, spark=SPARK) for copies in SPARK_COPIES)
            note += " The memory is that of the driver's Python."
            print_table("Spark", note, (row(SPARK, done, "records", "trips") for done in there))
        else:
            print_table("One machine", note, city(bench, given.copies, folder))
            note = "From the click, with a warm engine, after the panel has counted the flows."
            print_table("In the panel", note, in_dock(given.qgis, folder))


if __name__ == "__main__":
    main()
