"""The NCF paper's Exp-5: do annotated stays improve recommendations? Usage: STAYS POIS.

Only the stays that have a POI are used. Each user's latest fifth is the test, and half of the rest
lose their label.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import celltrail

DAY_S, HOUR_S = 86400, 3600
LISTS = (1, 5, 10)


def recommend(history: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    """Rank the POIs that each asked stay's user visited within an hour of its time of day."""
    pairs = asked[["stay_id", "user_id", "time"]].merge(
        history[["user_id", "time", "poi_id"]], on="user_id"
    )
    apart_s = ((pairs["time_x"] - pairs["time_y"] + DAY_S / 2) % DAY_S - DAY_S / 2).abs()
    pairs = pairs.assign(closeness=np.exp(-apart_s / HOUR_S))[apart_s <= HOUR_S]
    ranked = pairs.groupby(["stay_id", "poi_id"], as_index=False)["closeness"].sum()
    return ranked.assign(rank=ranked.groupby("stay_id")["closeness"].rank("first", ascending=False))


def main(stays_file: str, pois: str) -> None:
    """Print the recall with each kind of history, as JSON."""
    stays = pd.read_csv(stays_file, dtype={"stay_id": str, "poi_id": str}).dropna()
    is_test = stays.groupby("user_id")["time"].rank(pct=True) > 0.8
    test, past = stays[is_test], stays[~is_test]
    observed = past.assign(
        poi_id=past["poi_id"].mask(np.random.default_rng(0).random(len(past)) < 0.5)
    )
    with tempfile.TemporaryDirectory() as folder:
        model = celltrail.train_poi(stays=observed, pois=pois, out=Path(folder, "m.safetensors"))[
            "out"
        ]
        named = celltrail.annotate(stays=observed, pois=pois, model=model)["stays"]
    annotated = past.assign(poi_id=past["stay_id"].map(named.set_index("stay_id")["poi_id"]))
    histories = {
        "Labels alone": observed,
        "With annotated stays": annotated,
        "With true POIs": past,
    }
    recalls = {}
    for title, history in histories.items():
        rank = test.merge(recommend(history.dropna(), test), "left", on=["stay_id", "poi_id"])[
            "rank"
        ]
        recalls[title] = {k: (rank <= k).mean() for k in LISTS}
    print(json.dumps(recalls))


if __name__ == "__main__":
    main(*sys.argv[1:])
