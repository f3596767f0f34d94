"""Measure NCF: accuracy, calibration, speed and memory. It takes about an hour."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path

from programs import BUILD, HERE, Bench, Run, celltrail, median_s, peak_mb, run
from report import Row, print_table

SETS = ("nyc/half", "nyc/tenth", "nyc/new-users", "nyc/coarse", "nyc-tail/half")
STUDY = "nyc/tenth"
ABLATIONS = {
    "Domain factors only": {"factors": "paper", "heads": 0},
    "One head": {"factors": "paper", "heads": 1},
    "Three heads, as in the paper": {"factors": "paper"},
    "Ours": {},
}
MANY_POIS = 1_300_000


def accuracies(bench: Bench, sets: list[str]) -> Iterator[Row]:
    """Train on each set's own labels, with the defaults."""
    for name in sets:
        model, training = _trained(bench, name, "Ours")
        untrained, trained = (_scored(bench, name, own) for own in (None, model))
        yield {
            "Set": f"`{name}`",
            "Nearest": f"{trained['nearest']:.3f}",
            "No model": f"{untrained['accuracy']:.3f}",
            "NCF": f"{trained['accuracy']:.3f}",
            "Calibration, no model": f"{untrained['gap']:.3f}",
            "Calibration, NCF": f"{trained['gap']:.3f}",
            "Heads kept": str(training.summary["heads"]),
            "Training, min": f"{training.wall_s / 60:.1f}",
            "Peak memory, MB": peak_mb([training]),
        }


def ablations(bench: Bench) -> Iterator[Row]:
    """Train the paper's variants."""
    for title, settings in ABLATIONS.items():
        model, training = _trained(bench, STUDY, title, **settings)
        yield {
            "Model": title,
            "Accuracy": f"{_scored(bench, STUDY, model)['accuracy']:.3f}",
            "Epochs": str(training.summary["epochs"]),
        }


def speeds(bench: Bench, sets: list[str], model: Path | None) -> Iterator[Row]:
    """Time annotating with a model, or else each set's own. For `STUDY`, also among many POIs."""
    cases: list[tuple[str, dict[str, Path]]] = [(name, {}) for name in sets]
    if STUDY in sets and not model:
        many, few = BUILD / "many-pois.parquet", _inputs(bench, STUDY)["pois"]
        run(sys.executable, HERE / "place_tools.py", "pad", few, MANY_POIS, many)
        cases.append((STUDY, {"pois": many}))
    for name, changes in cases:
        own = model or _trained(bench, name, "Many POIs" if changes else "Ours", **changes)[0]
        given = _inputs(bench, name) | changes | {"model": own, "out": BUILD / "places.gpkg"}
        runs = [celltrail("annotate", **given) for _ in range(bench.runs)]
        summary, truth = runs[0].summary, bench.file(f"{name}.truth.csv.gz")
        rate = summary["annotated"]["predicted"] / median_s(runs, "annotate")
        scored = run(sys.executable, bench.script("score_stays.py"), truth, given["out"]).summary
        yield {
            "Set": f"`{name}`",
            "POIs": f"{summary['pois']:,}",
            "Accuracy": f"{scored['accuracy']:.3f}",
            "Predictions/s": f"{rate:,.0f}",
            "Whole job, s": f"{min(each.wall_s for each in runs):.1f}",
            "Peak memory, MB": peak_mb(runs),
        }


def recommendations(bench: Bench) -> Iterator[Row]:
    """Run the paper's Exp-5."""
    given = _inputs(bench, "nyc/half")
    found = run(sys.executable, HERE / "recommend.py", given["stays"], given["pois"]).summary
    for history, recalls in found.items():
        yield {"History": history, **{f"Recall@{k}": f"{r:.3f}" for k, r in recalls.items()}}


def _inputs(bench: Bench, name: str) -> dict[str, Path]:
    stays = bench.file(f"{name}.csv.gz")
    return {
        "stays": stays,
        "pois": stays.with_name("pois.csv.gz"),
        "roads": bench.file("nyc/roads.gpkg"),
    }


def _trained(bench: Bench, name: str, title: str, **settings: object) -> tuple[Path, Run]:
    """Return a model and its run. Both are kept between runs, so delete them to measure afresh."""
    model = BUILD / f"places {name.replace('/', ' ')} {title}.safetensors"
    if not (note := model.with_suffix(".json")).exists():
        note.write_text(
            json.dumps(celltrail("train-poi", **_inputs(bench, name) | settings, out=model))
        )
    return model, Run(*json.loads(note.read_text()))


def _scored(bench: Bench, name: str, model: Path | None) -> dict[str, float]:
    given, out = _inputs(bench, name), BUILD / f"{model.stem if model else 'places'}.gpkg"
    celltrail("annotate", **given, **({"model": model} if model else {}), out=out)
    truth = bench.file(f"{name}.truth.csv.gz")
    figures = run(
        sys.executable, HERE / "place_tools.py", "check", truth, given["pois"], out
    ).summary
    return figures | run(sys.executable, bench.script("score_stays.py"), truth, out).summary


def main() -> None:
    """Print the tables."""
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    own.add_argument("--only-speed", action="store_true", help="time annotate, on kept models")
    own.add_argument("--model", type=Path, help="the one to time, in place of each set's own")
    bench, given = Bench.from_arguments(__doc__, own), own.parse_known_args()[0]
    if not given.only_speed:
        gap = "Calibration is the mean gap between probability and the share right, by tenths."
        print_table("Places", gap, accuracies(bench, given.sets))
        print_table("Ablation", f"On `{STUDY}`, for at most ten minutes.", ablations(bench))
        print_table("Recommending", "On the labelled stays of `nyc/half`.", recommendations(bench))
    note = f"On all cores, the median of {bench.runs} runs."
    print_table("Speed", note, speeds(bench, given.sets, given.model))


if __name__ == "__main__":
    main()
