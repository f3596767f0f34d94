"""The `train` job. Its clock is replaced by one that ticks when read, so no test is timed."""

from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pandas as pd
import pytest
import torch

import celltrail
from celltrail import InputError
from celltrail.core import jobs
from celltrail.core.base.progress import Progress
from celltrail.core.dmm.model_file import SHIPPED, Model, read_model, write_model
from celltrail.core.dmm.policy import build_net
from celltrail.core.dmm.training import pretrain as pretraining
from celltrail.core.dmm.training import trainer
from celltrail.core.dmm.training.fitting import verdict
from celltrail.core.dmm.training.guided import SupervisedLearner
from celltrail.core.evaluation.scores import Interval
from celltrail.core.learning import training
from celltrail.core.learning.devices import to_arrays
from celltrail.core.search.matcher import Search


@pytest.fixture(autouse=True)
def _ticking_clock(monkeypatch):
    ticks = count(step=0.1)
    monkeypatch.setattr(training, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    monkeypatch.setattr(trainer, "_ROUNDS", 2)
    monkeypatch.setattr(trainer, "_MAKING_SHARE", 0)
    monkeypatch.setattr(Progress, "total_s", lambda self: 0)


@pytest.fixture
def given(town, tmp_path):
    files = {"roads": "roads.osm.pbf", "towers": "towers.csv", "records": "records.csv"}
    files = {name: town / file for name, file in files.items()}
    return files | {"out": tmp_path / "m.safetensors", "minutes": 0.1, "batch_size": 16}


def test_truth_is_learned_and_judged_on_users_that_were_held_out(given, town):
    summary = celltrail.train(
        **given, truth=town / "true_routes.csv", labels="search,simulator,truth"
    )
    held_out, trips = summary["held_out"], pd.read_csv(given["records"]).trip_id.nunique()
    assert set(summary["trips"]) == {"search", "simulator", "truth"}
    assert (held_out["labels"], held_out["users"]) == ("truth", 6)
    assert summary["trips"]["truth"] + held_out["trips"] < trips
    assert held_out["interval"][0] <= held_out["gain"] <= held_out["interval"][1]
    assert summary["verdict"] in ("better", "no clear difference")
    assert held_out["gain"] > -0.01
    assert "OpenStreetMap" in summary["credit"]

    model = read_model(given["out"])
    assert model.provenance[:-1] == read_model(SHIPPED).provenance
    assert model.provenance[-1]["held_out"] == held_out
    how = model.provenance[-1]["settings"]
    assert (how["labels"], how["batch_size"]) == (["search", "simulator", "truth"], 16)
    assert {"without", "device", "dropout"} < set(how)
    assert str(town) not in str(model.provenance)
    assert not model.unfinished


@pytest.fixture
def poor_model(tmp_path):
    torch.manual_seed(0)
    poor = Model(16, without=["search-features"])  # untrained, and not told the search's costs
    poor = replace(poor, weights=to_arrays(build_net(poor).state_dict()))
    write_model(poor, tmp_path / "poor.safetensors")
    return tmp_path / "poor.safetensors"


def test_training_makes_a_poor_model_better_for_users_that_it_never_saw(given, town, poor_model):
    given |= {"model": poor_model, "minutes": 0.3, "learning_rate": 0.01}
    summary = celltrail.train(**given, truth=town / "true_routes.csv")
    assert summary["verdict"] == "better"
    assert summary["held_out"]["gain"] > 0.08


def test_a_model_that_is_still_poor_is_said_to_be_worse_than_the_search(given, town, poor_model):
    given |= {"model": poor_model, "learning_rate": 1e-6}
    summary = celltrail.train(**given, truth=town / "true_routes.csv")
    held_out = summary["held_out"]
    behind = held_out["after"]["f1"] - held_out["search"]["f1"]
    assert held_out["gain_against_search"] == pytest.approx(behind, abs=2e-4)
    assert summary["verdict_against_search"] == "worse"


def test_a_training_that_goes_astray_keeps_the_starting_weights(given, monkeypatch):
    loss = SupervisedLearner.loss
    monkeypatch.setattr(SupervisedLearner, "loss", lambda *both: (-loss(*both)[0], {}))
    summary = celltrail.train(**given, learning_rate=0.1, without="representer")
    assert summary["steps"] > 5
    assert summary["held_out"]["gain"] == 0


def test_a_model_works_with_its_own_cells_and_with_another_towns(given, sketch):
    summary = celltrail.train(**given)
    assert (summary["held_out"]["labels"], summary["verdict"]) == ("simulator", "unverified")
    inputs = {name: given[name] for name in ("roads", "towers", "records")}
    cells = celltrail.match(**inputs, method="dmm", model=given["out"]).summary["model_cells"]
    assert min(cells["known"], cells["borrowed"]) > cells["unknown"]  # rarely seen cells borrow

    sketch.grid(4)
    elsewhere = sketch.match([(0, 0), (700, 0), (1500, 0)], method="dmm", model=given["out"])
    assert elsewhere.summary["model_cells"] == {"known": 0, "borrowed": 0, "unknown": 3}
    assert len(elsewhere["routes"]) == 1


def test_whole_days_train_a_new_network_with_parts_left_out(given, town):
    without = ["attention", "representer", "search-features"]
    given["records"] = town / "days.csv"
    summary = celltrail.train(**given, labels="search", hidden_size=16, without=without)
    model = read_model(given["out"])
    assert (summary["held_out"]["labels"], summary["verdict"]) == ("search", "unverified")
    assert (model.hidden_size, model.without, model.cells) == (16, without, None)
    assert len(model.provenance) == 1


def test_cancel_keeps_the_best_model_and_resume_goes_on_from_there(given):
    seen = []

    def cancel_half_path(done, message, figures):
        seen.append(figures)
        if done > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jobs.run("train", given, cancel_half_path)
    stood = trainer.TrainingState.of(read_model(given["out"]))
    best_f1 = max(figures.get("validation_f1", 0) for figures in seen)
    assert stood.steps > 0
    assert any("loss" in figures for figures in seen)

    seen.clear()
    summary = jobs.run("train", given | {"resume": True}, lambda *said: seen.append(said[2]))
    first = next(filter(None, seen))
    assert first["seconds"] >= stood.seconds
    assert first["validation_f1"] == best_f1
    assert summary["steps"] > stood.steps
    with pytest.raises(InputError, match="is finished"):
        celltrail.train(**given, resume=True)


def test_pretraining_needs_no_input(tmp_path, monkeypatch):
    monkeypatch.setattr(pretraining, "_SCENARIOS_PER_TOWN", 1)
    monkeypatch.setattr(pretraining, "_HELD_OUT_TOWNS", 1)
    towns = pretraining.invent(2)
    pretraining.pretrain(pretraining.MODEL, towns, 0.1, "cpu", tmp_path / "m.safetensors")
    [note] = read_model(tmp_path / "m.safetensors").provenance
    assert note["steps"] > 0
    assert note["trips"]["invented towns"] > 50


@pytest.mark.parametrize(
    ("labels", "interval", "expected"),
    [
        ("truth", Interval(0.01, 0.03), "better"),
        ("truth", Interval(-0.01, 0.03), "no clear difference"),
        ("truth", Interval(-0.03, -0.01), "worse"),
        ("truth", None, "unverified"),
        ("simulator", Interval(0.01, 0.03), "unverified"),
        ("search", Interval(0.01, 0.03), "unverified"),
    ],
)
def test_only_real_truth_can_say_better(labels, interval, expected):
    assert verdict(labels, interval) == expected


def test_what_cannot_be_trained_is_refused_and_nothing_is_written(given, town, sketch, monkeypatch):
    def refused(message, **changes):
        with pytest.raises(InputError, match=message):
            celltrail.train(**given | changes)

    records = pd.read_csv(given["records"], dtype=str)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    sketch.grid(3)
    refused("no CUDA device", device="cuda")
    refused("names the truth, but none is given", labels="truth")
    refused("multiple of 4", hidden_size=30)
    refused("does not exist", resume=True)
    refused("fewer than three users", records=records[records.user_id == records.user_id[0]])
    refused(
        "truth of no trip",
        truth=town / "true_routes.csv",
        records=records.assign(trip_id="x" + records.trip_id),
    )
    refused("belong together", roads=sketch.file())
    assert not given["out"].exists()

    given["out"].write_bytes(SHIPPED.read_bytes())
    refused("exists already")
    refused("holds the model", model=given["out"], overwrite=True)


def test_refining_draws_each_reward_resumes_and_betters_a_poor_model(given, poor_model):
    given |= {"model": poor_model, "minutes": 0.3, "learning_rate": 0.01, "restraint": 0}
    seen = []

    def cancel_half_path(done, message, figures):
        seen.extend(figures)
        if done > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jobs.run("refine", given | {"turn_weight": 1}, cancel_half_path)
    assert {f"{name}_reward" for name in ("proximity", "turn", "u_turn", "validation")} < set(seen)
    stood = trainer.TrainingState.of(read_model(given["out"]))

    summary = celltrail.refine(**given, turn_weight=1, resume=True)
    assert summary["steps"] > stood.steps > 0
    assert (list(summary["trips"]), summary["verdict"]) == (["records", "simulator"], "unverified")
    assert summary["held_out"]["gain"] > 0.03
    note = read_model(given["out"]).provenance[-1]
    assert (note["job"], note["settings"]["turn_weight"]) == ("refine", 1)
    assert "OpenStreetMap" in summary["credit"]


def test_refining_that_finds_nothing_better_says_so_and_writes_no_model(given):
    summary = celltrail.refine(**given, overlap_weight=0, learning_rate=1e-6)
    assert (summary["verdict"], list(summary["trips"])) == ("nothing better", ["records"])
    assert "no model was written" in summary["warning"]
    assert "out" not in summary
    assert not given["out"].exists()


def test_the_papers_model_learns_the_searchs_routes_and_matches_without_it(
    given, town, monkeypatch
):
    inputs = {name: given[name] for name in ("roads", "towers", "records")} | {"coverage": "none"}
    given |= {"minutes": 0.5, "coverage": "none", "learning_rate": 0.01, "hidden_size": 32}
    summary = celltrail.train(**given, architecture="paper")
    assert (summary["architecture"], list(summary["trips"])) == ("paper", ["search"])
    assert read_model(given["out"]).architecture == "paper"
    compared = celltrail.compare(**inputs, before="search", after=given["out"], cases=2)
    assert compared["case_routes"].query("role == 'after'").turn_reward.between(0, 1).all()

    monkeypatch.delattr(Search, "_each")
    one, two = (celltrail.match(**inputs, model=given["out"], threads=n) for n in (1, 2))
    assert one["route_links"].equals(two["route_links"])
    assert celltrail.evaluate(routes=one, truth=town / "true_routes.csv")["f1"] > 0.6


def test_refining_without_any_reward_is_refused(given):
    with pytest.raises(InputError, match="Raise at least one"):
        celltrail.refine(
            **given, proximity_weight=0, turn_weight=0, u_turn_weight=0, overlap_weight=0
        )
