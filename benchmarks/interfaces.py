"""Time every job through the command line, Python, Processing and the dock, at two sizes."""

import argparse
import json
import os
import sqlite3
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path
from typing import Any

from programs import BUILD, HERE, Run, celltrail, run
from report import Row, print_table

SEED = 2031  # a town that nothing was tuned on
MINUTES = 0.1  # of each training: the least that it takes, so that the rest shows
CORRIDOR_LINKS = 8
OTHERS = ("python", "processing", "dock")  # the command line always runs: later cases read from it
PROGRAM = Path(sys.executable).with_name("celltrail")
# Each case's job, and the earlier case whose result it reads. The dock works on its latest result.
CASES = {
    "inspect": ("inspect", None),
    "stays": ("stays", None),
    "coverage": ("coverage", None),
    "train": ("train", None),
    "refine": ("refine", None),
    "train-paper": ("train", None),
    "refine-paper": ("refine", "train-paper"),
    "match-paper": ("match", "train-paper"),
    "match-dmm": ("match", None),
    "match": ("match", None),
    "evaluate": ("evaluate", "match"),
    "flows": ("flows", "match"),
    "report": ("report", "flows"),
    "screenline": ("flows", "flows"),
    "junction": ("flows", "flows"),
    "corridor": ("flows", "flows"),
    "select-link": ("flows", "flows"),
    "annotate": ("annotate", "match"),
    "compare": ("compare", None),
    "sweep": ("sweep", None),
    "train-poi": ("train-poi", None),
    "sample": ("sample", None),
    "check": ("check", None),
}
OF_ONE_SIZE = ("sample", "check")

Settings = dict[str, Any]
InQgis = Callable[[str, str, str, Settings], float]
"""Returns the seconds of an interface, a case, its job and its settings."""


def with_needed(chosen: list[str]) -> list[str]:
    """Return the chosen cases in their order, with those whose results they read."""
    wanted = set(chosen)
    for case in reversed(CASES):
        if case in wanted:
            wanted.add(CASES[case][1])
    return [case for case in CASES if case in wanted]


def settings_of(case: str, town: Path, folder: Path) -> Settings:
    """Return a case's settings. `folder` has the copies of the people, and earlier results."""
    tables = {"records": folder / "days.csv", "towers": town / "towers.csv"}
    inputs, pois = tables | {"roads": town / "roads.osm.pbf"}, {"pois": town / "pois.csv"}
    routes, flows = folder / "routes.gpkg", folder / "flows.gpkg"
    other, paper = {"out": folder / "other.gpkg"}, folder / "paper.safetensors"
    training = {"minutes": MINUTES, "out": folder / "model.safetensors"}
    if CASES[case][1] == "flows" and case != "report":
        return {"routes": routes} | other | questions(flows)[case]
    return {
        "inspect": {"file": tables["records"], "towers": tables["towers"]},
        "stays": tables | other,
        "coverage": inputs | other,
        "train": inputs | training,
        "refine": inputs | training,
        "train-paper": inputs | training | {"architecture": "paper", "out": paper},
        "refine-paper": inputs | training | {"model": paper},
        "match-paper": inputs | other | {"model": paper},
        "match-dmm": inputs | other | {"method": "dmm"},
        "match": inputs | {"out": routes},
        "evaluate": {"routes": routes, "truth": folder / "true_routes.csv", "out": folder / "f1"},
        "flows": {"routes": routes, "out": flows},
        "report": {"flows": flows, "out": folder / "report.html"},
        "annotate": {"stays": routes} | pois | other,
        "compare": inputs | other | {"before": "search"},
        "sweep": inputs | other,
        "train-poi": {"stays": folder / "true_stays.csv"} | pois | training,
        "sample": {"out": folder / "town"},
        "check": {},
    }[case]


def questions(flows: Path) -> dict[str, Settings]:
    """Ask about the busiest link, and the busiest way on from it."""
    query = """SELECT link_id, from_node, to_node, substr(geom, -16) FROM link_volumes
        WHERE coalesce(from_node = ? AND to_node != ?, true) ORDER BY trips DESC LIMIT 1"""
    with closing(sqlite3.connect(flows)) as file:
        way = [file.execute(query, (None, None)).fetchone()]
        for _ in range(CORRIDOR_LINKS):
            way += file.execute(query, (way[-1][2], way[-1][1])).fetchall()
    (lon, lat), end = (struct.unpack("<2d", link[3]) for link in (way[0], way[-1]))  # last vertices
    line = flows.with_name("screenline.csv")
    line.write_text(f'wkt\n"LINESTRING ({lon} {lat - 0.1}, {lon} {lat + 0.1})"\n')
    only = {"only_questions": True}
    return {
        "screenline": only | {"screenlines": line},
        "junction": only | {"junction": f"{lon},{lat}"},
        "corridor": only | {"corridor": f"{lon},{lat},{end[0]},{end[1]}"},
        "select-link": {"select_link": way[0][0]},
    }


def by_command(job: str, settings: Settings) -> Run:
    """Run a case through the command line."""
    if job == "check":
        return run(PROGRAM, job)
    if job == "inspect":
        return run(PROGRAM, job, settings["file"], "--towers", settings["towers"])
    return celltrail(job, **settings)


@contextmanager
def open_qgis(program: str, folder: Path) -> Iterator[InQgis]:
    """Keep a desktop open, which times what it is asked to and idles in between."""
    desktop = [HERE.parent / "scripts/desktop", program, HERE / "in_qgis.py", folder]
    with subprocess.Popen(
        desktop, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as qgis:

        def answer() -> float:
            for line in qgis.stdout:
                if line.startswith('{"seconds"'):
                    return json.loads(line)["seconds"]
                sys.stderr.write(line.lstrip())
            raise RuntimeError("QGIS has ended.")

        def seconds(*request: object) -> float:
            print(json.dumps(request, default=str), file=qgis.stdin, flush=True)
            return answer()

        answer()  # that it has started
        try:
            yield seconds
        finally:  # with nobody to read its output, it would wait in a dialog
            qgis.communicate()


def rows(given: argparse.Namespace, town: Path, copies: int) -> Iterator[Row]:
    """Time each case on so many copies of the town's people."""
    (folder := town.with_name(str(copies))).mkdir()
    for name in ("days.csv", "true_routes.csv", "true_stays.csv"):
        run(sys.executable, HERE / "copies.py", "users", town / name, copies, folder / name)
    cases = [case for case in given.cases if copies == 1 or case not in OF_ONE_SIZE]
    inside = [name for name in OTHERS[1:] if name in given.through]
    with open_qgis(given.qgis, folder) if inside else nullcontext() as in_qgis:
        for case in cases:
            job, settings = CASES[case][0], settings_of(case, town, folder)
            command = by_command(job, settings)
            seconds = {"Command line": command.wall_s}
            settings |= {"overwrite": True} if "out" in settings else {}
            if "python" in given.through:
                call = run(
                    sys.executable, HERE / "api_job.py", job, json.dumps(settings, default=str)
                )
                seconds["Python"] = call.summary["call_s"]
            seconds |= {name.title(): in_qgis(name, case, job, settings) for name in inside}
            times = {f"{name}, s": f"{value:.1f}" for name, value in seconds.items()}
            yield {"Case": f"`{case}`", **times, "Peak memory, MB": f"{command.peak_mb:,.0f}"}


def main() -> None:
    """Print a table for each size."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("qgis", help="the desktop's program")
    parser.add_argument("--jobs", nargs="*", choices=CASES, default=CASES, metavar="CASE")
    parser.add_argument(
        "--without", nargs="+", choices=CASES, default=(), help="cases to leave out"
    )
    parser.add_argument(
        "--sizes", nargs="+", type=int, default=(1, 10), help="copies of the people"
    )
    parser.add_argument("--through", nargs="*", choices=OTHERS, default=OTHERS, help="besides")
    parser.add_argument("--cold", action="store_true", help="begin with Set up's compiling")
    given = parser.parse_args()
    given.cases = with_needed([case for case in given.jobs if case not in given.without])
    BUILD.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        if given.cold:  # all that follows has only what Set up has compiled
            os.environ["CELLTRAIL_CACHE"] = str(Path(scratch, "cache"))
            cold_s = by_command("check", {}).wall_s
            print(f"With empty caches, Set up's check takes {cold_s:.0f} s.\n", flush=True)
        made = celltrail("sample", out=(town := Path(scratch, "town")), seed=SEED).summary
        for copies in given.sizes:
            print_table(
                f"Every interface, on {copies * made['day_records']:,} records",
                f"One run each, on all cores. Each training has {60 * MINUTES:g} s. The town has a"
                " railway, so `match` tells modes. The dock's engine is warm.",
                rows(given, town, copies),
            )


if __name__ == "__main__":
    main()
