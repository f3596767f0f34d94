"""The `check` job: whether the engine works on this machine. It compiles every job's kernels."""

import importlib
import platform
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..base.cache import cache_folder
from ..base.errors import InstallationError
from ..base.notices import collected
from ..base.progress import Progress
from ..parameters import JOBS, VERSION
from ..parameters.summaries import CheckSummary
from ..tables.readings import collect_readings
from . import Summary, settings_for
from .settings import Settings

_LOADED_LATE = ("geopandas", "h5py", "matplotlib.figure", "requests", "truststore")
_PEOPLE = 24  # who leave just enough stays to train on
_TRIPS = 30  # just enough to learn coverage from
_MOMENT_MIN = 0.005  # a training takes at least one step
# One phone at home, on its way along one road, and at work: by cell, and by GPS.
_SEEN = [(1_700_000_000 + 180 * n, (n >= 20) + (n > 20)) for n in range(41)]
_FILES = {
    "roads.osm": """<osm version="0.6"><node id="1" lon="10" lat="50"/>
        <node id="2" lon="10.06" lat="50"/>
        <way id="1"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/></way></osm>""",
    "towers.csv": "cell_id,lon,lat,range\n0,10,50,400\n1,10.03,50,400\n2,10.06,50,400\n",
    "records.csv": "user_id,time,cell_id\n" + "".join(f"u,{s},{cell}\n" for s, cell in _SEEN),
    "trips.csv": "trip_id,time,cell_id\n"
    + "".join(f"{trip},{s},{cell}\n" for trip in range(_TRIPS) for s, cell in _SEEN[19:22]),
    "line.csv": 'wkt\n"LINESTRING (10.02 49.99, 10.02 50.01)"\n',
    "gps.csv": "user_id,time,lon,lat\n"
    + "".join(f"u,{s},{10 + 0.03 * cell + s % 97 / 1e6},50\n" for s, cell in _SEEN),
}


def run(settings: Settings, progress: Progress) -> CheckSummary:
    """Take a small town through every job."""
    steps = (step for trial in (warm_up, _other_jobs) for step in trial())
    for number, step in enumerate(steps):
        progress.report(number / (number + 6), f"Trying {step}")
    from ..learning.devices import find_device

    return {
        "version": VERSION,
        "python_version": platform.python_version(),
        "device": find_device("auto").type,
        "cache": str(cache_folder("")),
    }


def warm_up() -> Iterator[str]:
    """Load what a click in the panel needs, the likeliest first. Yield each step before it runs."""
    with tempfile.TemporaryDirectory(prefix="celltrail-") as folder:
        files = {Path(name).stem: Path(folder, name) for name in _FILES}
        for path in files.values():
            path.write_text(_FILES[path.name])
        given = {name: files[name] for name in ("roads", "towers", "records")}
        trials: dict[str, dict[str, Any]] = {
            "the search": {"method": "search"},
            "coverage": {"method": "search", "records": files["trips"], "only": "0"},
            "GPS": {"method": "search", "records": files["gps"], "towers": None},
            "DMM": {"method": "dmm"},
        }
        for what, own in trials.items():
            yield what
            if _run("match", **given | own, out=Path(folder, f"{what}.gpkg"))["routes"] != 1:
                raise InstallationError(f"No route is found with {what}. Repair the engine.")
        yield "flows"
        exact = {"routes": Path(folder, "DMM.gpkg"), "fewest_people": 1}
        _run("flows", **exact)
        yield "a screenline"
        _run("flows", **exact, screenlines=files["line"], only_questions=True)


def _other_jobs() -> Iterator[str]:
    yield "the libraries"
    for library in _LOADED_LATE:
        importlib.import_module(library)
    from . import sample

    with tempfile.TemporaryDirectory(prefix="celltrail-") as folder:
        town = Path(folder)
        yield "sample"
        sample.run(settings_for("sample", {"out": town}), Progress(), _PEOPLE)
        roads, truth = town / "roads.osm.pbf", town / "true_routes.csv"
        trips = {"roads": roads, "towers": town / "towers.csv", "records": town / "records.csv"}
        days, pois = trips | {"records": town / "days.csv"}, town / "pois.csv"
        routes, places, ncf = town / "days.gpkg", town / "places.gpkg", town / "ncf.safetensors"
        paper = town / "paper.safetensors"
        exported = {"out": town / "flows.gpkg", "export": town / "od"}
        trials: dict[str, dict[str, Any]] = {
            "inspect": {"file": days["records"], "towers": days["towers"]},
            "stays": days,
            "match": days | {"out": routes},
            "coverage": trips | {"out": town / "coverage.gpkg"},
            "evaluate": {"routes": routes, "truth": truth},
            "compare": trips | {"before": "search", "truth": truth},
            "sweep": trips | {"truth": truth, "sample": 20},
            "train": trips | {"truth": truth, "out": town / "trained.safetensors"},
            "refine": trips | {"out": town / "refined.safetensors"},
            "train (paper)": trips | {"architecture": "paper", "out": paper},
            "refine (paper)": trips | {"model": paper, "out": town / "refined paper.safetensors"},
            "train-poi": {"stays": town / "true_stays.csv", "pois": pois, "out": ncf},
            "annotate": {
                "stays": routes,
                "pois": pois,
                "roads": roads,
                "model": ncf,
                "out": places,
            },
            "flows": {"routes": routes, "places": places, "roads": roads} | exported,
            "report": {"flows": exported["out"], "out": town / "report.html"},
        }
        for name, given in trials.items():
            yield name
            _run(name.split()[0], **given)


def _run(name: str, **given: Any) -> Summary:
    settings = settings_for(name, given)
    if hasattr(settings, "minutes"):
        # Under the least that users may ask for, so it is put in after the check.
        settings = replace(settings, values={**settings.values, "minutes": _MOMENT_MIN})
    job = importlib.import_module(f".{JOBS[name].identifier}", __package__)
    with collected(), collect_readings():  # what is said of our own files is nothing to the user
        summary: Summary = job.run(settings, Progress())
    return summary
