"""The layers that tie stays to POIs."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import shapely

from ..arrays import Floats, Ints
from ..places.annotating import Rankings
from ..places.factors import GROUPS
from ..places.regions import Regions
from ..places.scene import Scene
from ..places.visits import UNKNOWN
from .columns import POINT, POLYGON, numbers, points, taken, times


def place_layers(scene: Scene, which: Ints, rankings: Rankings) -> dict[str, pa.Table]:
    """Return all layers, given the rankings of these of the scene's visits."""
    inputs, stay = scene.inputs, scene.stay[which]
    poi, chance = inputs.label.copy(), np.full(len(inputs.label), np.nan)
    found = rankings.poi[:, 0] != UNKNOWN
    poi[stay], chance[stay[found]] = rankings.poi[:, 0], rankings.chance[found, 0]
    return {
        "stays": _stays_layer(scene, poi, chance),
        "candidates": _candidates_layer(scene, which, rankings),
        "poi_visits": _visits_layer(scene, poi, rankings),
        "regions": _regions_layer(inputs.regions),
    }


def _stays_layer(scene: Scene, poi: Ints, chance: Floats) -> pa.Table:
    stays = scene.inputs.stays.rows
    start_s, end_s, lon, lat = stays[["start_s", "end_s", "lon", "lat"]].to_numpy().T
    pois = scene.inputs.pois.rows
    place = _described(pois, poi)
    place |= {f"poi_{a}": taken(pa.array(pois[a].to_numpy()), poi) for a in ("lon", "lat")}
    place["poi_id"] = pc.coalesce(place["poi_id"], _texts(stays["poi_id"]))  # if not listed
    return pa.table(
        {
            **{name: _texts(stays[name]) for name in ("stay_id", "user_id")},
            "start": times(start_s),
            "end": times(end_s),
            "duration_min": numbers((end_s - start_s) / 60, 1),
            "kind": _texts(stays["kind"]),
            "uncertainty_m": numbers(stays["uncertainty_m"].to_numpy(), 1),
            **place,
            "probability": numbers(chance, 3),
            "poi_source": _texts(stays["poi_source"].mask(~np.isnan(chance), "predicted")),
            "region": scene.inputs.regions.of_position.astype(np.int32) + 1,
            POINT: points(lon, lat),
        }
    )


def _candidates_layer(scene: Scene, which: Ints, rankings: Rankings) -> pa.Table:
    row, place = np.nonzero(rankings.poi != UNKNOWN)
    poi, stays, pois = rankings.poi[row, place], scene.inputs.stays.rows, scene.inputs.pois.rows
    distance_m = np.hypot(*(scene.visits.xy[which[row]] - scene.listing.xy[poi]).T)
    added = rankings.added[row, place].astype(float)
    return pa.table(
        {
            **{n: _texts(stays[n]).take(scene.stay[which[row]]) for n in ("stay_id", "user_id")},
            "rank": place.astype(np.int32) + 1,
            **_described(pois, poi),
            "probability": numbers(rankings.chance[row, place], 3),
            "distance_m": numbers(distance_m, 0),
            **{f"by_{group}": numbers(own, 2) for group, own in zip(GROUPS, added.T, strict=True)},
            POINT: _points(pois, poi),
        }
    )


def _visits_layer(scene: Scene, poi: Ints, rankings: Rankings) -> pa.Table:
    pois, label, is_real = scene.inputs.pois.rows, scene.inputs.label, rankings.poi != UNKNOWN
    visits = (
        pd.Series(scene.user).groupby(poi).agg(["size", "nunique"]).drop(UNKNOWN, errors="ignore")
    )
    expected = np.bincount(label[label != UNKNOWN], minlength=len(pois)).astype(float)
    expected += np.bincount(rankings.poi[is_real], rankings.chance[is_real], len(pois))
    seen = visits.index.to_numpy()
    return pa.table(
        {
            **_described(pois, seen),
            "visits": visits["size"].to_numpy(),
            "users": visits["nunique"].to_numpy(),
            "expected_visits": numbers(expected[seen], 1),
            POINT: _points(pois, seen),
        }
    )


def _regions_layer(regions: Regions) -> pa.Table:
    return pa.table(
        {
            "region": np.arange(1, len(regions.key) + 1, dtype=np.int32),
            "cut_by": pa.array(["grid", "roads"]).take(regions.is_block.astype(int)),
            "stays": np.bincount(regions.of_position),
            POLYGON: pa.array(shapely.to_wkb(regions.shape), pa.binary()),
        }
    )


def _described(pois: pd.DataFrame, poi: Ints) -> dict[str, pa.Array]:
    names = {"poi_id": "poi_id", "poi_name": "name", "category": "category"}
    return {name: taken(_texts(pois[own]), poi) for name, own in names.items()}


def _points(pois: pd.DataFrame, poi: Ints) -> pa.Array:
    used, which = np.unique(poi, return_inverse=True)
    return points(*pois[["lon", "lat"]].to_numpy()[used].T).take(which)


def _texts(values: "pd.Series[str]") -> pa.Array:
    return pa.chunked_array([pa.array(values.astype("string"))]).combine_chunks().cast(pa.string())
