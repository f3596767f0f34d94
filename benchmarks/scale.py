"""Measure how the time and memory of `match` and `stays` grow with ten times the records."""

import csv
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from programs import HERE, METHODS, Bench, Run, celltrail, flags, run
from report import Row, print_table, ratio

SET = "columbus/days"
USUAL_COPIES, LARGE_COPIES = 3, 30
PHASES = ("read", "roads", "kernels", "stays", "match", "write")


def write_copies(source: Path, copies: int, folder: Path) -> Path:
    """Write records that hold every user so many times, each time under a new id."""
    path = folder / f"records-{copies}.csv"
    with source.open(newline="") as given, path.open("w", newline="") as copied:
        rows = csv.DictReader(given)
        writer = csv.DictWriter(copied, rows.fieldnames)
        writer.writeheader()
        for row in rows:
            writer.writerows(row | {"user_id": f"{row['user_id']}-{n}"} for n in range(copies))
    return path


def through_command_line(job: str, inputs: dict[str, Any]) -> Run:
    """Run a job from files to a GeoPackage."""
    return celltrail(job, **inputs, out=inputs["records"].with_suffix(".gpkg"))


def through_python(job: str, inputs: dict[str, Any]) -> Run:
    """Run a job from data frames to data frames."""
    return run(sys.executable, HERE / "api_job.py", job, *flags(inputs))


def growth(job: str, inputs: dict[str, Any], usual: Path, large: Path) -> Iterator[Row]:
    """Yield, for each interface, both runs and how many times as much the larger took."""
    through_python(job, inputs)  # fills the caches
    for interface, start in {
        "Command line": through_command_line,
        "Python": through_python,
    }.items():
        small, big = (_figures(start(job, inputs | {"records": file})) for file in (usual, large))
        for figures in (small, big):
            yield {"Interface": interface} | {name: _text(n) for name, n in figures.items()}
        yield {"Interface": "Growth"} | {name: ratio(big[name], small[name]) for name in small}


def _figures(finished: Run) -> dict[str, float]:
    seconds = finished.summary["seconds"]
    return {
        "Records": finished.summary["records"],
        "Trips": finished.summary["trips"],
        **{f"`{phase}`, s": seconds[phase] for phase in PHASES if phase in seconds},
        "Whole process, s": finished.wall_s,
        "Peak memory, MB": round(finished.peak_mb),
    }


def _text(figure: float) -> str:
    return f"{figure:,}" if isinstance(figure, int) else f"{figure:.2f}"


def main() -> None:
    """Print the tables."""
    bench = Bench.from_arguments(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        source = bench.tables(SET)["records"]
        usual, large = (write_copies(source, n, Path(folder)) for n in (USUAL_COPIES, LARGE_COPIES))
        jobs = [("match", bench.inputs(SET) | {"method": method}) for method in METHODS]
        for job, inputs in (*jobs, ("stays", bench.tables(SET))):
            method = f" with `{inputs['method']}`" if "method" in inputs else ""
            print_table(
                f"`{job}`{method} on ten times the records",
                f"{USUAL_COPIES} and {LARGE_COPIES} copies of the simulated users of `{SET}`, on"
                " all cores, one run each. The command line goes from CSV to a GeoPackage. Python"
                " goes from data frames to data frames, and its `write` includes making them.",
                growth(job, inputs, usual, large),
            )


if __name__ == "__main__":
    main()
