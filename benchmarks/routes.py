"""Measure the accuracy and speed of matching, beside FMM on the same machine."""

import hashlib
import shutil
import sqlite3
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from programs import BUILD, RUNS, Bench, Run, celltrail, flags, median_s, run
from report import Row, print_table, ratio

from celltrail.core.folders import cache_folder
from celltrail.core.parameters import MATCH


class RouteSet(NamedTuple):
    """What is simulated in a set, and the settings that FMM was tuned to on it."""

    simulated: str
    fmm_flags: str


SETS = {
    "hangzhou/sparse": RouteSet("nothing", "--sigma 130 --radius 1000 --set delta=420 k=48"),
    "hangzhou/dense": RouteSet(
        "nothing", "--sigma 130 --radius 1000 --set delta=420 k=48 smooth=2"
    ),
    "porto/test": RouteSet("radio", "--sigma 150 --radius 1200 --set k=100 smooth=1 sector=220"),
    "columbus/test": RouteSet(
        "routes, radio", "--sigma 200 --radius 1200 --set k=100 smooth=1 sector=220"
    ),
}
LARGE_SET = "columbus/train"  # long enough for the start of a thread not to count
LARGE_MAP = "porto/test"
METHODS = MATCH["method"].choices
OUT, FMM_OUT = BUILD / "routes.gpkg", BUILD / "fmm.csv"


def beside_fmm(bench: Bench) -> Iterator[Row]:
    """Score and time FMM and each of our methods, on one thread."""
    for name in SETS:
        runs = [_fmm(bench, name).summary for _ in range(RUNS)]
        fmm_per_s = statistics.median(summary["trips_per_cpu_s"] for summary in runs)
        yield _matcher_row(bench, name, "FMM", FMM_OUT, fmm_per_s, fmm_per_s)
        for method in METHODS:
            per_s = _trips_per_s([_match(bench, name, method, 1) for _ in range(RUNS)])
            yield _matcher_row(bench, name, method, OUT, per_s, fmm_per_s)


def on_two_threads(bench: Bench) -> Iterator[Row]:
    """Compare two threads with one. They take turns, so that a busy spell slows both."""
    for name in (*SETS, LARGE_SET):
        for method in METHODS:
            one, two, results = [], [], set()
            for _ in range(RUNS):
                for threads, runs in enumerate((one, two), start=1):
                    runs.append(_match(bench, name, method, threads))
                    results.add(_digest(OUT))
            yield {
                "Set": f"`{name}`",
                "Method": method,
                "Trips": f"{one[0].summary['trips']:,}",
                "Trips/s, one thread": f"{_trips_per_s(one):,.0f}",
                "Trips/s, two": f"{_trips_per_s(two):,.0f}",
                "Speed-up": ratio(_trips_per_s(two), _trips_per_s(one), decimals=2),
                "Same output": "yes" if len(results) == 1 else "no",
            }


def roads_ready(bench: Bench) -> Iterator[Row]:
    """Time the roads from an empty cache and from a filled one. The kernels are compiled."""
    first, cached, inputs = [], [], bench.inputs(LARGE_MAP)
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as cache:
            shutil.copytree(cache_folder("kernels"), Path(cache, "kernels"))
            for runs in (first, cached):
                env = {"CELLTRAIL_CACHE": cache}
                runs.append(celltrail("match", env=env, **inputs, method="search", out=OUT))
    for state, runs in {"first": first, "cached": cached}.items():
        yield {
            "Roads": state,
            "Links": f"{runs[0].summary['links']:,}",
            "Roads ready, s": f"{median_s(runs, 'roads'):.2f}",
            "Whole job, s": f"{statistics.median(each.wall_s for each in runs):.2f}",
            "Peak memory, MB": f"{max(each.peak_mb for each in runs):,.0f}",
        }


def _fmm(bench: Bench, name: str) -> Run:
    files = flags(bench.inputs(name) | {"out": FMM_OUT})
    tuning = SETS[name].fmm_flags.split()
    return run(bench.peers, bench.script("peers.py"), "fastmm", *files, *tuning)


def _match(bench: Bench, name: str, method: str, threads: int) -> Run:
    return celltrail("match", **bench.inputs(name), method=method, threads=threads, out=OUT)


def _trips_per_s(runs: list[Run]) -> float:
    return runs[0].summary["trips"] / median_s(runs, "match")


def _matcher_row(
    bench: Bench, name: str, matcher: str, routes: Path, per_s: float, fmm_per_s: float
) -> Row:
    score = bench.score_routes(name, routes)
    return {
        "Set": f"`{name}`",
        "Simulated": SETS[name].simulated,
        "Matcher": matcher,
        "Precision": f"{score['precision']:.3f}",
        "Recall": f"{score['recall']:.3f}",
        "F1": f"{score['f1']:.3f}",
        "Trips/s": f"{per_s:,.0f}",
        "Against FMM": ratio(per_s, fmm_per_s),
    }


def _digest(result: Path) -> bytes:
    """Hash every row of a result, but for the layer `run`, which names the number of threads."""
    digest = hashlib.sha256()
    with closing(sqlite3.connect(result)) as database:
        layers = "SELECT table_name FROM gpkg_contents WHERE table_name != 'run' ORDER BY 1"
        for (layer,) in database.execute(layers):
            for row in database.execute(f"SELECT * FROM {layer} ORDER BY fid"):
                digest.update(repr(row).encode())
    return digest.digest()


def main() -> None:
    """Print the tables."""
    bench = Bench.from_arguments(__doc__)
    print_table(
        "Routes",
        "FMM is tuned to each set, and CellTrail has its defaults. Speeds are on one thread, the"
        f" median of {RUNS} runs, without reading, loading the roads or writing. FMM's is by the"
        " CPU time of its matching calls. Ours is by the clock, and includes cleaning.",
        beside_fmm(bench),
    )
    print_table(
        "Two threads",
        f"The median of {RUNS} runs each. The output is the same if every row of every run is.",
        on_two_threads(bench),
    )
    print_table(
        "Roads",
        f"`match` on `{LARGE_MAP}`, on all cores: the median time and the highest peak of {RUNS}"
        " runs.",
        roads_ready(bench),
    )


if __name__ == "__main__":
    main()
