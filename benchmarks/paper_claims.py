"""Repeat the DMM paper's ablations on its own model, and print its claims beside them.

Models and their figures are kept between runs, so delete them to measure afresh.
"""

import argparse
import json
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from programs import BUILD, HERE, Bench, celltrail, run
from report import Row, print_table

COMMON = {"coverage": "none", "threads": 1}  # learning coverage would run the search
COLUMNS = {
    "Steps": "{steps:,}",
    "Precision": "{precision:.3f}",
    "Recall": "{recall:.3f}",
    "F1": "{f1:.3f}",
    "Turns/km": "{turns_per_km:.3f}",
    "Major roads": "{major_share:.1%}",
    "False U-turns": "{false}",
    "True U-turns": "{found} of {true}",
}


class Trial(NamedTuple):
    """One row: a job on a city's `train`, scored on its `test`, and the paper's claim."""

    title: str
    job: str | None  # none leaves the shipped model as it is
    settings: dict[str, Any]
    claim: str = ""
    start: "Trial | None" = None  # that makes the starting model, if it is not the shipped one
    city: str = "columbus"

    def file(self, suffix: str) -> Path:
        """Return where the trial keeps its model, routes or figures."""
        return BUILD / f"paper {self.city} {self.title}{suffix}"


def only(reward: str) -> dict[str, int]:
    """Return the settings that leave one reward."""
    return {f"{name}_weight": 0 for name in {"proximity", "turn", "u_turn", "overlap"} - {reward}}


PAPER = {"architecture": "paper"}
THREE = {"u_turn_weight": 0.25, "overlap_weight": 0}  # with the paper's own weights
START = Trial("The paper's model", "train", PAPER, "Precision 0.804 and recall 0.854, once refined")
PORTO = START._replace(claim="", city="porto")
ABLATIONS = [
    START,
    Trial("With another seed", "train", PAPER | {"seed": 1}),
    Trial("No representer", "train", PAPER | {"without": "representer"}, "0.747 and 0.795"),
    Trial("No attention", "train", PAPER | {"without": "attention"}, "Falls fast with length"),
]
REWARDS = [
    Trial(title, job, settings, claim, START)
    for title, job, settings, claim in (
        ("Refined", "refine", {}, ""),
        ("The paper's three rewards", "refine", THREE, "Precision gains 14.0%, and recall 4.5%"),
        ("The three, with q = 0", "refine", THREE | {"road_weight": 0}, "Worse than q = 0.08"),
        ("Proximity alone", "refine", only("proximity"), "More major roads, in one example"),
        ("Turns alone", "refine", only("turn"), "Fewer turns, in one example"),
        ("U-turns alone", "refine", only("u_turn"), "A U-turn less, in one example"),
        ("Overlap alone", "refine", only("overlap"), ""),
        ("No reward, but more training", "train", {}, ""),
    )
]
GUIDED = [Trial("The guided model", None, {}), Trial("The guided model, refined", "refine", {})]
TABLES = {
    "The paper's model": ABLATIONS,
    "Refining": [START._replace(claim=""), *REWARDS, *GUIDED],
    "Refining in another city": [
        PORTO,
        Trial("Refined", "refine", {}, "", PORTO, "porto"),
        *(trial._replace(city="porto") for trial in GUIDED),
    ],
}


def measure(bench: Bench, trial: Trial, minutes: float, device: str) -> dict[str, Any]:
    """Fit a model, and return its figures on the test set. A refining may find none."""
    kept, test, routes = trial.file(".json"), f"{trial.city}/test", trial.file(".gpkg")
    if not kept.exists():
        figures, matcher = {"steps": 0}, {"method": "dmm"}
        if trial.job:
            settings = bench.inputs(f"{trial.city}/train") | COMMON | trial.settings
            settings |= {"model": trial.start.file(".safetensors")} if trial.start else {}
            matcher["model"] = out = trial.file(".safetensors")
            figures = celltrail(
                trial.job, **settings, minutes=minutes, device=device, out=out
            ).summary
        if figures.get("verdict") != "nothing better":
            celltrail("match", **bench.inputs(test), **COMMON, **matcher, out=routes)
            truth = bench.file(f"{test}.truth.csv.gz")
            figures |= run(sys.executable, HERE / "u_turns.py", truth, routes).summary
            figures |= bench.score_routes(test, routes)
        kept.write_text(json.dumps(figures))
    return json.loads(kept.read_text())


def row(trial: Trial, figures: dict[str, Any]) -> Row:
    """Lay out a trial's figures."""
    is_scored = "f1" in figures
    cells = {name: text.format(**figures) if is_scored else "" for name, text in COLUMNS.items()}
    title = trial.title + ": nothing better" * (not is_scored)
    return {"Model": title, **cells, "The paper": trial.claim}


def main() -> None:
    """Print the tables."""
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--minutes", type=float, default=15, help="of each training")
    own.add_argument("--refining", type=float, default=10, help="the minutes of each refining")
    own.add_argument("--at-once", type=int, default=1, help="how many jobs run side by side")
    own.add_argument("--device", default="cpu")
    bench, given = Bench.from_arguments(__doc__, own), own.parse_known_args()[0]
    trials = {trial.file(""): trial for table in TABLES.values() for trial in table}
    figures: dict[Path, Future[dict[str, Any]]] = {}

    def fit(trial: Trial) -> dict[str, Any]:
        if trial.start:
            figures[trial.start.file("")].result()
        is_new = trial.job == "train" and not trial.start
        return measure(bench, trial, given.minutes if is_new else given.refining, given.device)

    with ThreadPoolExecutor(given.at_once) as pool:
        for name, trial in sorted(trials.items(), key=lambda item: bool(item[1].start)):
            figures[name] = pool.submit(fit, trial)
        for title, table in TABLES.items():
            method = (
                f"{given.minutes:g} minutes of training and {given.refining:g} of refining on"
                f" `{table[0].city}/train`, scored on its `test`."
            )
            print_table(title, method, [row(one, figures[one.file("")].result()) for one in table])


if __name__ == "__main__":
    main()
