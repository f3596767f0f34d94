import numpy as np
import pandas as pd
import pytest

from celltrail.core import jobs
from celltrail.core.base.errors import InputError

T = 1_700_000_000
METRE = 1 / 111_195


def records(north_m, step_s=60):
    north_m = np.asarray(north_m, float)
    time = T + step_s * np.arange(len(north_m))
    return pd.DataFrame({"user_id": "u", "time": time, "lon": 10.0, "lat": 50 + north_m * METRE})


def kind(read, frame, **given):
    return read(frame, None, **given).positions


@pytest.mark.parametrize("seed", range(3))
def test_antennas_of_one_mast_are_towers(read, seed):
    rng = np.random.default_rng(seed)
    assert (
        kind(read, records(500 * rng.integers(20, size=200) + 2 * rng.integers(6, size=200)))
        == "towers"
    )


@pytest.mark.parametrize(
    "north_m",
    [
        [0, 1, 2, 60_000],  # a short rest
        np.r_[np.arange(12), np.tile(300 * np.arange(1, 21), 2)],  # a rest, then there and back
        700 * np.arange(60),  # a drive, with a fix a minute
        np.tile(11 * np.arange(60), 5),  # rounded fixes, along the same street each day
    ],
)
def test_gps_is_known_though_sparse_or_rounded(read, north_m):
    assert kind(read, records(north_m)) == "gps"


def test_the_user_or_the_columns_name_decides(read):
    rest, far = records([0, 1, 2]), records([0, 900, 0])
    assert kind(read, rest, positions="towers") == "towers"
    assert kind(read, rest.rename(columns={"lon": "cell_lon", "lat": "cell_lat"})) == "towers"
    assert read(far, None, positions="gps").cells is None


def test_three_fixes_are_a_stay_and_the_summary_says_how_they_were_read():
    summary = jobs.run("stays", {"records": records([0, 1, 2, 60_000], step_s=420)})
    assert (summary["stays"], summary["positions"]) == (1, "gps")
    assert summary["roles"] == {"records": {c: [c] for c in ("user_id", "time", "lon", "lat")}}


def test_a_swap_from_land_to_land_is_refused_if_it_leaves_the_given_time_zone(read):
    own, settings = f"user_id,time,lon,lat\nu,{T},52.23,21.01\n", {"timezone": "Europe/Warsaw"}
    with pytest.raises(InputError, match=r"in Asia/Riyadh, and not in Europe/Warsaw.*swapped"):
        read(own, None, **settings)
    assert read(own, None, columns={"lon": "lat", "lat": "lon"}, **settings).places
    assert read(own, None, crs="records=EPSG:4326", **settings).places == [(52.23, 21.01)]


@pytest.mark.parametrize(("position", "where"), [("40,-83", "Antarctica"), ("41.15,-8.61", "sea")])
def test_swapped_coordinates_are_refused_until_mended_or_vouched_for(read, position, where):
    own, towers = f"user_id,time,lon,lat\nu,{T},{position}\n", f"id,lon,lat\n1,{position}\n"
    with pytest.raises(InputError, match=f"records.csv.*{where}.*swapped"):
        read(own, None)
    with pytest.raises(InputError, match=f"towers.csv.*{where}.*swapped"):
        read(f"user_id,time,cell\nu,{T},1\n", towers)
    written = tuple(map(float, position.split(",")))
    assert read(own, None, columns={"lon": "lat", "lat": "lon"}).places == [written[::-1]]
    assert read(own, None, crs="records=EPSG:4326").places == [written]


@pytest.mark.parametrize(
    "crs",
    [
        "towers=EPSG:32632",
        ["EPSG:3857", "towers=EPSG:32632", "roads=EPSG:27700"],
        {"towers": "+proj=utm +zone=32 +datum=WGS84", "records": "EPSG:3857"},
    ],
)
def test_each_input_has_its_own_crs(read, crs):
    found = read(f"user_id,time,cell\nu,{T},1\n", "id,x,y\n1,500000,4982950\n", crs=crs)
    np.testing.assert_allclose(found.places, [(9, 45)], atol=1e-4)


def test_a_crs_for_no_input_is_refused(read):
    with pytest.raises(InputError, match="'masts' is no input"):
        read(f"user_id,time,cell\nu,{T},A\n", crs="masts=EPSG:32632")
