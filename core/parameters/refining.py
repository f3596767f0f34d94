"""The job that refines a model by rewards, and those that show what a change does."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from . import layers, summaries
from .common import (
    COVERAGE_CHOICE,
    DOWNLOAD,
    OUT,
    OVERWRITE,
    POSITIONS,
    READING,
    RECORDS,
    ROADS,
    SEED,
    STAY_RULES,
    THREADS,
    TOWERS,
)
from .kinds import Job, Kind, Parameter
from .matching import MATCH
from .training import TRAIN

SEARCH = "search"  # stands in the place of a model
REWARD_WEIGHTS = (
    Parameter(
        "proximity_weight",
        Kind.NUMBER,
        "Keep near the records",
        "The weight of the reward for passing near the records, above all on fast roads.",
        default=0.5,
        limits=(0, 1),
    ),
    Parameter(
        "turn_weight",
        Kind.NUMBER,
        "Avoid needless turns",
        "The weight of the reward for turning as often as the records show.",
        default=0.25,
        limits=(0, 1),
    ),
    Parameter(
        "u_turn_weight",
        Kind.NUMBER,
        "Avoid needless U-turns",
        "The weight of the reward for making as many U-turns as the records show.",
        default=0.5,
        limits=(0, 1),
    ),
    Parameter(
        "road_weight",
        Kind.NUMBER,
        "Prefer fast roads",
        "The share by which the distance to a road shrinks for each 10 km/h of its speed."
        " The paper's q.",
        default=0.08,
        limits=(0, 0.1),
    ),
)
# The columns of `case_routes` that hold the reward for proximity, by q.
PROXIMITY_COLUMNS = {step / 100: f"proximity_q{step:02}" for step in range(11)}

REFINE = Job(
    "refine",
    "Refine a matcher",
    "Rewards DMM for routes near the records, on major roads, with few turns, and for right ones.",
    (
        RECORDS,
        TOWERS,
        ROADS,
        *DOWNLOAD,
        replace(
            TRAIN["truth"],
            help="Lines or GPS, to reward the overlap with and to judge the new model by.",
        ),
        TRAIN["model"],
        *REWARD_WEIGHTS,
        Parameter(
            "overlap_weight",
            Kind.NUMBER,
            "Follow known routes",
            "The weight of the reward for following known routes: simulated drives, your truth if"
            " given, and for the paper's model the search's routes."
            " 0 leaves the paper's three rewards.",
            default=4.0,
            limits=(0, 10),
        ),
        replace(TRAIN["minutes"], help="How long to work.", default=10.0),
        TRAIN["device"],
        Parameter(
            "samples",
            Kind.INTEGER,
            "Samples",
            "The routes drawn for each trip. Each is judged against the others.",
            default=8,
            limits=(2, 64),
            advanced=True,
        ),
        Parameter(
            "restraint",
            Kind.NUMBER,
            "Restraint",
            "How firmly the model is held near the starting one. The paper has no such hold.",
            default=0.1,
            limits=(0, 100),
            advanced=True,
        ),
        replace(
            TRAIN["batch_size"],
            help="The trips in each step.",
            default=64,
            limits=(1, 4096),
            hint="",
        ),
        replace(
            TRAIN["learning_rate"],
            help="AdamW's largest step. It falls to nothing as the time runs out.",
            default=0.0015,
            limits=(1e-6, 0.1),
            hint="",
        ),
        COVERAGE_CHOICE,
        *STAY_RULES,
        *READING,
        POSITIONS,
        THREADS,
        SEED,
        TRAIN["out"],
        OVERWRITE,
        TRAIN["resume"],
    ),
    summaries.TrainSummary,
    curves=("proximity_reward", "turn_reward", "u_turn_reward", "validation_reward"),
)
COMPARE = Job(
    "compare",
    "Compare two matchers",
    "Matches the records twice, and writes the trips and links that changed, with the reasons.",
    (
        RECORDS,
        TOWERS,
        ROADS,
        *DOWNLOAD,
        *(
            Parameter(
                side,
                Kind.MATCHER,
                side.title(),
                f"A model's file, or the word {SEARCH}. The shipped model if not given.",
            )
            for side in ("before", "after")
        ),
        TRAIN["truth"],
        *(
            replace(penalty, name=f"{side}_{penalty.name}", label=f"{penalty.label} {side}")
            for penalty in (MATCH["turn_penalty"], MATCH["u_turn_penalty"])
            for side in ("before", "after")
        ),
        Parameter(
            "sample",
            Kind.INTEGER,
            "Trips to sample",
            "How many trips to draw at random, those with truth first. 0 takes all.",
            default=0,
            limits=(0, 100_000),
            hint="All; 200 in a sweep",
        ),
        Parameter(
            "cases",
            Kind.INTEGER,
            "Cases",
            "How many of the trips that changed most to keep: of all, and for each cause.",
            default=50,
            limits=(1, 1000),
            advanced=True,
        ),
        COVERAGE_CHOICE,
        *STAY_RULES,
        *READING,
        POSITIONS,
        THREADS,
        SEED,
        OUT,
        OVERWRITE,
    ),
    summaries.CompareSummary,
    layers.OF_COMPARE,
)
SWEPT_FIGURES = {
    "turns_per_km": ("Turns per km", ".2f"),
    "u_turns": ("U-turns", ","),
    "major_share": ("Share of major roads", ".1%"),
    "f1": ("Accuracy (F1)", ".3f"),
}
"""The totals that have a heat map, with their titles and formats."""

SWEEP = Job(
    "sweep",
    "Sweep the turn penalties",
    "Matches a sample of trips with each pair of a turn and a U-turn penalty, for heat maps.",
    (
        RECORDS,
        TOWERS,
        ROADS,
        *DOWNLOAD,
        replace(COMPARE["after"], name="matcher", label="Matcher"),
        replace(TRAIN["truth"], help="Lines or GPS to score each pair of penalties against."),
        *(
            Parameter(
                f"{name}_penalties",
                Kind.TEXT,
                f"{turn} penalties to sweep",
                "Up to ten numbers of seconds, with commas between them.",
                default=seconds,
            )
            for name, turn, seconds in (
                ("turn", "Turn", "0, 5, 10, 20, 40"),
                ("u_turn", "U-turn", "0, 15, 40, 120"),
            )
        ),
        replace(
            COMPARE["sample"],
            help="How many trips to draw at random, those with truth first.",
            default=200,
            limits=(1, 100_000),
            hint="",
        ),
        COVERAGE_CHOICE,
        *STAY_RULES,
        *READING,
        POSITIONS,
        THREADS,
        SEED,
        OUT,
        OVERWRITE,
    ),
    summaries.SweepSummary,
    layers.OF_SWEEP,
)


def total_reward(weights: Iterable[float], rewards: Iterable[Any]) -> Any:
    """Return DMM's Eq. 7, of numbers or tensors. Training and the panel's preview share it."""
    return sum(weight * reward for weight, reward in zip(weights, rewards))
