"""What `places.py` needs large libraries for. It runs apart, so that they count in no peak."""

import json
import sys

import geopandas
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

SPREAD_DEG = 0.15


def check(truth_file: str, pois_file: str, result: str) -> dict[str, float]:
    """Return the calibration gap of a result, and the accuracy of the nearest POI."""
    truth = pd.read_csv(truth_file, dtype=str).set_index("stay_id")["poi_id"]
    stays = geopandas.read_file(result, layer="stays").set_index("stay_id").loc[truth.index]
    miss = (stays["probability"] - (stays["poi_id"] == truth)).dropna()
    gap = miss.groupby(stays["probability"] // 0.1).sum().abs().sum() / len(miss)
    pois = pd.read_csv(pois_file, dtype={"poi_id": str})
    flat = [np.cos(np.radians(pois["lat"].mean())), 1]
    near = KDTree(pois[["lon", "lat"]] * flat).query(stays.get_coordinates() * flat)[1]
    return {"gap": gap, "nearest": np.mean(pois["poi_id"].to_numpy()[near] == truth.to_numpy())}


def pad(pois_file: str, count: str, out: str) -> dict[str, float]:
    """Write the POIs with invented ones around them, up to a number."""
    pois, rng = pd.read_csv(pois_file), np.random.default_rng(0)
    more = pois.sample(int(count) - len(pois), replace=True, random_state=rng)
    more[["lon", "lat"]] += rng.normal(0, SPREAD_DEG, (len(more), 2))
    more["poi_id"] = pois["poi_id"].max() + 1 + np.arange(len(more))
    pd.concat([pois, more]).to_parquet(out, index=False)
    return {}


if __name__ == "__main__":
    print(json.dumps({"check": check, "pad": pad}[sys.argv[1]](*sys.argv[2:])))
