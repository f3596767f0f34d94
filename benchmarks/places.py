"""Measure NCF: accuracy, calibration, speed and memory. It takes about an hour."""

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


def accuracies(bench: Bench) -> Iterator[Row]:
    """Train on each set's own labels, with the defaults."""
    for name in SETS:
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


def speeds(bench: Bench) -> Iterator[Row]:
    """Time annotating, also with a table of POIs as large as the paper's Beijing."""
    many = BUILD / "many-pois.parquet"
    run(
        sys.executable,
        HERE / "place_tools.py",
        "pad",
        _inputs(bench, STUDY)["pois"],
        MANY_POIS,
        many,
    )
    for name, changes in (*((name, {}) for name in SETS), (STUDY, {"pois": many})):
        model, training = _trained(bench, name, "Many POIs" if changes else "Ours", **changes)
        given = _inputs(bench, name) | changes | {"model": model, "out": BUILD / "places.gpkg"}
        runs = [celltrail("annotate", **given) for _ in range(bench.runs)]
        summary = runs[0].summary
        rate = summary["annotated"]["predicted"] / median_s(runs, "annotate")
        yield {
            "Set": f"`{name}`",
            "POIs": f"{summary['pois']:,}",
            "Predictions/s": f"{rate:,.0f}",
            "Whole job, s": f"{min(each.wall_s for each in runs):.0f}",
            "Peak memory, MB": peak_mb(runs),
            "In training, MB": peak_mb([training]),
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
    bench = Bench.from_arguments(__doc__)
    gap = "Calibration is the mean gap between probability and the share that is right, by tenths."
    print_table("Places", gap, accuracies(bench))
    print_table("Ablation", f"On `{STUDY}`, for at most ten minutes.", ablations(bench))
    print_table("Speed", f"On all cores, the median of {bench.runs} runs.", speeds(bench))
    print_table("Recommending", "On the labelled stays of `nyc/half`.", recommendations(bench))


if __name__ == "__main__":
    main()
