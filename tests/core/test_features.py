"""Stored models depend on the values of their features. To change one is to change the format."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import celltrail
from celltrail.core.dmm.proposer import Proposer
from celltrail.core.pois.factors import FactorBuilder
from celltrail.core.search.paths import STEP

PINNED = Path(__file__).parents[1] / "released" / "features-1.json"


def assert_pinned(**tables):
    pinned = json.loads(PINNED.read_text())
    for name, values in tables.items():
        np.testing.assert_allclose(values, pinned[name], rtol=1e-4, atol=1e-4, err_msg=name)


def test_what_dmm_reads_of_a_drive_round_a_block(sketch, released, monkeypatch):
    sketch.way((0, 0), (600, 0), (1000, 0), (1000, 400), (1000, 1200), highway="secondary")
    sketch.way((600, 0), (600, 400), (1000, 400))
    tables = sketch.tables([(50, 60), (720, 260), (720, 260), (950, 1100)], [0, 55, 70, 160])
    tables["towers"]["azimuth"] = [90, None, 200]
    # The paths are drawn at random, so those that the pinned features describe are pinned too.
    steps = np.array([tuple(step) for step in json.loads(PINNED.read_text())["steps"]], STEP)
    seen, describe = [], Proposer.graphs

    def of_pinned_paths(proposer, trips, task, found, work):
        found.routes["steps"] = len(steps)
        seen.append(describe(proposer, trips, task, found._replace(steps=steps), work))
        return seen[-1]

    monkeypatch.setattr(Proposer, "graphs", of_pinned_paths)
    records = tables["records"].assign(trip_id="t")
    model = released / "dmm.safetensors"
    celltrail.match(roads=sketch.file(), records=records, towers=tables["towers"], model=model)
    graphs = seen[-1]
    assert len(graphs.forks) > 1
    assert_pinned(
        fixes=graphs.fixes["features"],
        stretches=graphs.stretches["features"],
        passings=graphs.passings["features"],
        bearings=graphs.passings["bearings"],
        costs=graphs.arcs["cost"],
    )


def test_what_ncf_reads_of_a_stay_between_three_shops(sketch, monkeypatch):
    lon, lat = sketch.degrees([(0, 0), (40, 10), (-30, 70)]).T
    kinds = ["cafe", "bank", "cafe"]
    pois = pd.DataFrame({"poi_id": list("abc"), "lon": lon, "lat": lat, "category": kinds})
    lon, lat = sketch.degrees([(5, -8), (38, 22), (-20, 60), (10, 3), (15, 20), (0, 30)]).T
    stays = pd.DataFrame({"user_id": list("uuvvuv"), "lon": lon, "lat": lat})
    stays["time"] = 1_704_715_200 + 3600 * np.array([0, 5, 1, 26, 48, 51])
    stays["poi_id"] = ["a", "b", "c", "a", None, None]
    seen, candidates = [], FactorBuilder.candidates
    monkeypatch.setattr(
        FactorBuilder, "candidates", lambda *given: seen.append(candidates(*given)) or seen[-1]
    )
    celltrail.annotate(stays=stays, pois=pois)
    assert_pinned(factors=seen[-1].factors[:, :3], prior=seen[-1].prior[:, :3])
