"""The generated reference says what the declarations say, and they say what the jobs write."""

import re
import runpy
from pathlib import Path

import geopandas as gpd
import pandas as pd
import pytest
import shapely

import celltrail
from celltrail.core.base.progress import Progress
from celltrail.core.jobs import sample, settings_for
from celltrail.core.parameters import JOBS, PERIODS

ROOT = Path(celltrail.__file__).parent
OWN_PERIOD = "school"


def test_the_reference_is_up_to_date():
    for file, text in runpy.run_path(ROOT / "scripts/write_reference.py")["pages"]().items():
        stored = (ROOT / "docs/reference" / file).read_text(encoding="utf-8")
        assert stored == text, "Run `make reference`."


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """One result of each job that has layers, with all the options that add any."""
    town = tmp_path_factory.mktemp("town")
    sample.run(settings_for("sample", {"out": town, "seed": 5}), Progress(), 30, without_car=10)
    ground = {"roads": town / "roads.osm.pbf", "towers": town / "towers.csv"}
    days, trips = (ground | {"records": town / file} for file in ("days.csv", "records.csv"))
    matched = celltrail.match(**days, method="search")
    scored = trips | {"truth": town / "true_routes.csv", "sample": 20}
    careless = {"before_turn_penalty": 0, "before_u_turn_penalty": 0}
    places = celltrail.annotate(stays=matched, pois=town / "pois.csv", fewest_people=1)
    return {
        "match": matched,
        "stays": celltrail.stays(**days),
        "coverage": celltrail.coverage(**trips),
        "compare": celltrail.compare(**scored, before="search", after="search", **careless),
        "sweep": celltrail.sweep(**scored, matcher="search", turn_penalties="0"),
        "annotate": places,
        "flows": whole_study(matched, places),
    }


def whole_study(matched, places):
    west, south, east, north = matched["stays"].total_bounds
    middle = (west + east) / 2
    halves = [shapely.box(west, south, middle, north), shapely.box(middle, south, east, north)]
    zones = gpd.GeoDataFrame({"zone_id": ["w", "e"], "population": 100}, geometry=halves, crs=4326)
    alike = {"routes": matched, "zones": zones, "fewest_people": 1, "car_share": 0.8}
    alike["periods"] = f"{OWN_PERIOD}=15-16"
    baseline = celltrail.flows(**alike)
    busy = baseline["link_volumes"].nlargest(30, "trips").iloc[::3]
    points = shapely.line_interpolate_point(busy.geometry.to_numpy(), 0.5, normalized=True)
    counts = pd.DataFrame({"lon": shapely.get_x(points), "lat": shapely.get_y(points), "count": 50})
    drive = matched["routes"].query("mode == 'road'").nlargest(1, "length_m").geometry.iloc[0]
    ends = (drive.interpolate(share, normalized=True) for share in (0.3, 0.6))
    return celltrail.flows(
        **alike,
        baseline=baseline,
        places=places,
        counts=counts.drop_duplicates(),
        fit_counts=True,
        screenlines=zones.iloc[:1],
        junction="{},{}".format(*busy.geometry.iloc[0].coords[-1]),
        corridor=",".join(f"{end.x},{end.y}" for end in ends),
    )


def patterns(layer):
    """Return a regular expression for each column or range of columns that is declared."""
    found = []
    for name in ", ".join(layer.columns).split(", "):
        if span := re.fullmatch(r"(\D+)(\d+) to \1(\d+)", name):
            found += [f"{span[1]}{n:02}" for n in range(int(span[2]), int(span[3]) + 1)]
        else:
            found.append(name.format(period=f"({'|'.join([*PERIODS, OWN_PERIOD])})"))
    return found


@pytest.mark.parametrize("job", [job for job in JOBS.values() if job.layers], ids=lambda j: j.name)
def test_a_job_writes_the_layers_and_columns_that_it_declares(job, results):
    result = results[job.name]
    assert set(result) == {layer.name for layer in job.layers}
    for layer in job.layers:
        written, declared = set(result[layer.name]) - {"geometry", "privacy"}, patterns(layer)
        undeclared = [name for name in written if not re.fullmatch("|".join(declared), name)]
        unwritten = [own for own in declared if not any(re.fullmatch(own, n) for n in written)]
        assert (layer.name, undeclared, unwritten) == (layer.name, [], [])
    assert set(result.summary) <= set(job.summary.__annotations__)
