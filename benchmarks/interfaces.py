"""Time every job through the command line, Python, Processing and the dock, at two sizes.

usage: interfaces.py QGIS
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from programs import BUILD, HERE, Run, celltrail, run
from report import print_table

SEED = 2027  # a town that nothing was tuned on
COPIES = (1, 10)
MINUTES = 0.2  # of each training, so that the rest shows
Case = tuple[str, str, dict[str, Any]]  # its title, its job and the settings


def cases(town: Path, copies: int, folder: Path) -> Iterator[Case]:
    """Yield each job on so many copies of the town's people. Later ones read earlier results."""
    own = {name: folder / f"{name}.csv" for name in ("days", "true_routes", "true_stays")}
    for name, path in own.items():
        run(sys.executable, HERE / "copies.py", "users", town / f"{name}.csv", copies, path)
    tables = {"records": own["days"], "towers": town / "towers.csv"}
    inputs, pois = tables | {"roads": town / "roads.osm.pbf"}, {"pois": town / "pois.csv"}
    routes, other = folder / "routes.gpkg", {"out": folder / "other.gpkg"}
    model = {"minutes": MINUTES, "out": folder / "model.safetensors"}
    truth = {"truth": own["true_routes"], "out": folder / "scores"}
    every = [
        ("inspect", {"file": own["days"], "towers": tables["towers"]}),
        ("stays", tables | other),
        ("match by DMM", inputs | other | {"method": "dmm"}),
        ("match", inputs | {"out": routes}),
        ("flows", {"routes": routes} | other),
        ("evaluate", {"routes": routes} | truth),
        ("annotate", {"stays": routes} | pois | other),
        ("compare", inputs | other | {"before": "search"}),
        ("train", inputs | model),
        ("refine", inputs | model),
        ("train-poi", {"stays": own["true_stays"]} | pois | model),
        *[("sample", {"out": folder / "town"})] * (copies == 1),
    ]
    for title, settings in every:
        plain = {name: str(v) if isinstance(v, Path) else v for name, v in settings.items()}
        yield title, title.split()[0], plain


def by_command(job: str, settings: dict[str, Any], env: dict[str, str] | None = None) -> Run:
    """Run a case through the command line."""
    if job == "inspect":
        program = Path(sys.executable).with_name("celltrail")
        return run(program, job, settings["file"], "--towers", settings["towers"], env=env)
    return celltrail(job, env=env, **settings)


def outside_qgis(job: str, settings: dict[str, Any], with_cold: bool) -> dict[str, str]:
    """Time a case with empty caches, and with full ones."""
    cold = ""
    if with_cold:
        with tempfile.TemporaryDirectory() as cache:
            cold = f"{by_command(job, settings, {'CELLTRAIL_CACHE': cache}).wall_s:.0f}"
        by_command(job, settings)
    command = by_command(job, settings)
    replace = {} if job == "inspect" else {"overwrite": True}
    python = run(sys.executable, HERE / "api_job.py", job, json.dumps(settings | replace))
    return {
        "Cold, s": cold,
        "Peak memory, MB": f"{max(command.peak_mb, python.peak_mb):,.0f}",
        "Command line, s": f"{command.wall_s:.1f}",
        "Python, s": f"{python.summary['call_s']:.1f}",
    }


def main() -> None:
    """Print a table for each size."""
    BUILD.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        celltrail("sample", out=(town := Path(scratch, "town")), seed=SEED)
        for copies in COPIES:
            (folder := Path(scratch, str(copies))).mkdir()
            plan = list(cases(town, copies, folder))
            rows = {title: outside_qgis(job, given, copies == 1) for title, job, given in plan}
            (folder / "plan.json").write_text(json.dumps(plan))
            desktop = [HERE.parent / "scripts/desktop", sys.argv[1], HERE / "in_qgis.py", folder]
            subprocess.run(desktop, check=True, stdout=sys.stderr)
            inside = json.loads((folder / "times.json").read_text())
            print_table(
                f"Every interface, on {copies} times the sample town",
                "One run each, on all cores. Cold is the command line with empty caches.",
                ({"Job": title, **row, **inside[title]} for title, row in rows.items()),
            )


if __name__ == "__main__":
    main()
