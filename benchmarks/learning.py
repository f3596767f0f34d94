"""Measure what training and refining gain. With the default times, it takes about three hours."""

import sys
from collections.abc import Iterator
from pathlib import Path

from programs import BUILD, HERE, Bench, celltrail, run
from report import Row, print_table
from routes import SETS

TRAINING_MIN, REFINING_MIN, STUDY_MIN = 15, 10, 3
TRAININGS = {
    "columbus/train": ("columbus/test", None),
    "porto/train": ("porto/test", None),
    "columbus/labelled": ("columbus/test", "columbus/labelled.truth.csv.gz"),
}
STUDY_ON, STUDY_TEST = "columbus/train", "columbus/test"
UNTRAINED = {"hidden_size": 48, "batch_size": 64, "learning_rate": 0.004, "dropout": 0}
PAPER = "Search labels only"
ABLATIONS = {
    "Simulated labels": {},
    PAPER: {"labels": "search"},
    "Without the representer": {"without": "representer"},
    "Without attention": {"without": "attention"},
    "Without the search's features": {"without": "search-features"},
}
REWARDS = {
    "All three": {},
    "Proximity alone": {"turn_weight": 0, "u_turn_weight": 0},
    "Turns alone": {"proximity_weight": 0, "u_turn_weight": 0},
    "U-turns alone": {"proximity_weight": 0, "turn_weight": 0},
    "All three, q = 0": {"road_weight": 0},
    "All three, q = 0.04": {"road_weight": 0.04},
    "All three, q = 0.1": {"road_weight": 0.1},
    "All three, no restraint": {"restraint": 0},
}


def trainings(bench: Bench) -> Iterator[Row]:
    """Train the shipped model further, with the defaults."""
    for name, (test, truth) in TRAININGS.items():
        given = {"truth": bench.file(truth)} if truth else {}
        model = _fitted(bench, "train", name, name, minutes=TRAINING_MIN, **given)
        yield {"Trained on": f"`{name}`", "Scored on": f"`{test}`", **_scores(bench, test, model)}


def ablations(bench: Bench) -> Iterator[Row]:
    """Train new networks with one part left out."""
    for title in ABLATIONS:
        yield {"Model": title, **_scores(bench, STUDY_TEST, _ablated(bench, title))}


def rewards(bench: Bench) -> Iterator[Row]:
    """Refine the model that learned the search's routes, as the paper does."""
    start = _ablated(bench, PAPER)
    yield {"Rewards": "None: the starting model", **_traits(bench, STUDY_TEST, start)}
    studies = {
        title: {"minutes": STUDY_MIN, "restraint": 1, **own} for title, own in REWARDS.items()
    }
    for title, own in ({"The defaults": {}} | studies).items():
        model = _fitted(bench, "refine", STUDY_ON, title, model=start, **own)
        yield {"Rewards": title, **_traits(bench, STUDY_TEST, model)}


def refinings(bench: Bench) -> Iterator[Row]:
    """Refine the shipped model with the defaults, on each city's records without their truth."""
    for name in SETS:
        source = name.replace("dense", "sparse").replace("test", "train")
        model = _fitted(bench, "refine", source, source)
        before, after = (_scores(bench, name, own)["F1"] for own in (None, model))
        yield {
            "Refined on": f"`{source}`",
            "Scored on": f"`{name}`",
            "F1 before": before,
            "After": after,
        }


def _ablated(bench: Bench, title: str) -> Path:
    return _fitted(
        bench, "train", STUDY_ON, title, minutes=STUDY_MIN, **UNTRAINED, **ABLATIONS[title]
    )


def _fitted(bench: Bench, job: str, name: str, title: str, **settings: object) -> Path:
    """Return a model. It is kept between runs, so delete it to measure afresh."""
    out = BUILD / f"{job} {title.replace('/', ' ')}.safetensors"
    if not out.exists():
        celltrail(job, **bench.inputs(name), **settings, out=(draft := BUILD / f"draft {out.name}"))
        draft.replace(out)
    return out


def _matched(bench: Bench, name: str, model: Path | None) -> Path:
    out = BUILD / f"{model.stem if model else 'shipped'}.gpkg"
    celltrail(
        "match", **bench.inputs(name), method="dmm", out=out, **({"model": model} if model else {})
    )
    return out


def _scores(bench: Bench, name: str, model: Path | None) -> Row:
    score = bench.score_routes(name, _matched(bench, name, model))
    return {title: f"{score[title.lower()]:.3f}" for title in ("Precision", "Recall", "F1")}


def _traits(bench: Bench, name: str, model: Path) -> Row:
    routes, truth = _matched(bench, name, model), bench.file(f"{name}.truth.csv.gz")
    found = run(sys.executable, HERE / "u_turns.py", truth, routes).summary
    return {
        "F1": f"{bench.score_routes(name, routes)['f1']:.3f}",
        "Turns/km": f"{found['turns_per_km']:.3f}",
        "Major roads": f"{found['major_share']:.1%}",
        "False U-turns": str(found["false"]),
        "True U-turns": f"{found['found']} of {found['true']}",
    }


def main() -> None:
    """Print the tables."""
    bench = Bench.from_arguments(__doc__)
    study = f"{STUDY_MIN} minutes on `{STUDY_ON}`, scored on `{STUDY_TEST}`."
    print_table("Training", f"{TRAINING_MIN} minutes from the shipped model.", trainings(bench))
    print_table("Ablation", f"An untrained network, {study}", ablations(bench))
    print_table(
        "Rewards", f"From “{PAPER}”. Beside the defaults, restraint 1 and {study}", rewards(bench)
    )
    print_table("Refining", f"{REFINING_MIN} minutes from the shipped model.", refinings(bench))


if __name__ == "__main__":
    main()
