import numpy as np
import pandas as pd
import pytest

import celltrail
from celltrail.core.base.globe import to_space
from celltrail.core.coverage import learning
from celltrail.core.coverage.neighbours import _left_out
from celltrail.core.inputs import records as reader
from celltrail.core.pipeline import passes
from celltrail.core.tracks.footprints import towers_around


@pytest.fixture(scope="module")
def faulty(town_days, town):
    return town_days | {"towers": town / "faulty_towers.csv", "records": town / "records.csv"}


@pytest.fixture(scope="module")
def learned(faulty):
    return celltrail.match(**faulty)


def test_cells_that_are_off_far_off_or_missing_are_put_where_they_serve(street):
    towers = street.towers(c3=(1800, 350), c5=(3000, 5000), c8=None)
    given = {"records": street.records(), "towers": towers, "roads": street.sketch.file()}
    result = celltrail.match(**given)
    cells = street.cells(result).loc[["c3", "c5", "c8"]]
    np.testing.assert_allclose(cells[["x", "y"]], [(1800, 0), (3000, 0), (4800, 0)], atol=130)
    assert cells.fault.fillna("").tolist() == ["", "far off", "missing"]
    assert cells.moved_m["c5"] == pytest.approx(5000, abs=130)
    assert result.summary["set_aside"] == {}
    assert (result.summary["coverage"]["far_off"], result.summary["coverage"]["missing"]) == (1, 1)
    assert np.abs(street.sketch.metres(result["records"].geometry.to_numpy())[:, 1]).max() <= 350
    assert "c8" not in set(result["towers"].cell_id)
    assert celltrail.match(**given, coverage="none").summary["set_aside"]["unknown cell"] == 40


def test_a_small_input_is_left_as_it_is(street, assert_same_rows):
    towers = street.towers(c3=(1800, 350), c8=None)
    given = {"records": street.records(29), "towers": towers, "roads": street.sketch.file()}
    auto, none = (celltrail.match(**given, coverage=choice) for choice in ("auto", "none"))
    assert_same_rows(auto, none)
    assert auto.summary["set_aside"] == none.summary["set_aside"] == {"unknown cell": 29}


def test_a_table_of_true_centres_is_left_alone_where_the_guesses_cut_corners(sketch):
    zigzag = [(700 * n, 700 * (n % 2)) for n in range(12)]
    sketch.way(*zigzag)
    tables = sketch.tables(zigzag, 100)
    trips = pd.concat(tables["records"].assign(trip_id=n) for n in range(40))
    given = {"records": trips, "towers": tables["towers"]}
    assert celltrail.coverage(**given).summary["coverage"]["moved_m"] > 100
    assert celltrail.coverage(**given, roads=sketch.file()).summary["coverage"]["learned"] == 0


def test_without_roads_a_bend_that_the_cells_share_moves_none_of_them(sketch, monkeypatch):
    angle = np.linspace(0, 1.5 * np.pi, 96)
    lon, lat = sketch.degrees(2500 * np.column_stack([np.cos(angle), np.sin(angle)])).T
    towers = pd.DataFrame({"cell_id": range(96), "lon": lon, "lat": lat})
    seen = [(trip, trip, cell) for trip in range(160) for cell in range(trip % 16, 96, 16)]
    records = pd.DataFrame(seen, columns=["trip_id", "user_id", "cell_id"])
    given = {"records": records.assign(time=1_704_672_000 + 7 * records.cell_id), "towers": towers}
    assert celltrail.coverage(**given).summary["coverage"]["learned"] == 0
    monkeypatch.setattr(learning, "table_is_better", lambda *_: False)
    assert celltrail.coverage(**given).summary["coverage"]["moved_m"] > 50


def test_whole_masts_stay_where_they_stand_and_their_sectors_do_not(town):
    towers = pd.read_csv(town / "towers.csv").drop(columns="azimuth")
    records = pd.read_csv(town / "records.csv")
    masts = records.merge(towers).drop(columns="cell_id")
    assert celltrail.coverage(records=masts).summary["coverage"]["learned"] == 0
    assert celltrail.coverage(records=records, towers=towers).summary["coverage"]["learned"] > 100


def test_routes_gain_on_a_faulty_table_and_more_rounds_take_nothing_back(
    faulty, learned, town, monkeypatch
):
    def f1(result):
        return celltrail.evaluate(routes=result, truth=town / "true_routes.csv")["f1"]

    usual = f1(learned)
    assert usual > f1(celltrail.match(**faulty, coverage="none")) + 0.02
    monkeypatch.setattr(learning, "_ROUNDS", 12)
    assert f1(celltrail.match(**faulty)) > usual - 0.01


def test_threads_batches_and_the_order_of_rows_change_nothing(
    faulty, learned, assert_same_rows, monkeypatch
):
    monkeypatch.setattr(passes, "BATCH_RECORDS", 300)
    shuffled = pd.read_csv(faulty["records"]).sample(frac=1, random_state=0)
    assert_same_rows(celltrail.match(**faulty | {"records": shuffled}, threads=3), learned)


def test_a_chosen_trip_gets_the_route_that_it_has_among_all(faulty, learned):
    trip = learned["routes"].trip_id.iloc[7]
    alone = celltrail.match(**faulty, only=trip)
    assert alone["routes"].geometry.iloc[0] == learned["routes"].geometry.iloc[7]
    assert alone.summary["coverage"] == learned.summary["coverage"]


def test_a_large_input_is_sampled_by_whole_tracks(faulty, monkeypatch):
    monkeypatch.setattr(reader, "_SAMPLE_RECORDS", (1000, 1000))
    source = reader.RecordSource(str(faulty["records"]), str(faulty["towers"]))
    with reader.open_records(source) as records:
        [every], sample = records.batches(10**6), records.sample
        drawn = every.take(np.flatnonzero(reader.sample_keys(every.track_id) < 1000 / records.rows))
    assert 0 < len(sample.track_id) < len(every.track_id)
    assert sample.track_id == drawn.track_id
    np.testing.assert_array_equal(sample.time_s, drawn.time_s)


@pytest.mark.parametrize(("people", "source"), [(2, "table"), (3, "records")])
def test_a_cell_that_few_people_pass_shows_nothing_of_them(street, people, source):
    towers = street.towers(c3=(1800, 350), c8=None)
    cells = street.cells(celltrail.coverage(records=street.records(40, people), towers=towers))
    assert cells.source["c3"] == source
    assert ("c8" in cells.index) == (cells.records["c3"] > 0) == (people == 3)


def stretches(ends, at_once):
    """Trips of no user, so many at once, each between two of the street's cells."""
    rows = [
        (trip, 1_704_672_000 + 3600 * (trip // at_once) + 60 * cell, f"c{cell}")
        for trip in range(42)
        for cell in range(ends[trip % len(ends)][0], ends[trip % len(ends)][1] + 1)
    ]
    return pd.DataFrame(rows, columns=["trip_id", "time", "cell_id"])


@pytest.mark.parametrize(
    ("ends", "at_once", "source"),
    [
        ([(0, 7), (0, 9), (0, 11)], 2, "table"),  # from one home
        ([(0, 11), (0, 7), (2, 9), (4, 9)], 2, "table"),  # from one home, or to one workplace
        ([(0, 7), (2, 9), (4, 11)], 2, "records"),
        ([(0, 11)], 3, "records"),
    ],
)
def test_trips_of_no_user_count_as_one_person_where_they_share_an_end(
    street, ends, at_once, source
):
    given = {"records": stretches(ends, at_once), "towers": street.towers(c5=(3000, 350))}
    result = celltrail.coverage(**given)
    assert street.cells(result).source["c5"] == source
    assert "warning" not in result.summary


def test_coverage_from_one_phones_log_is_marked_as_personal(street):
    records = street.records().drop(columns="user_id")
    result = celltrail.coverage(records=records, towers=street.towers(c3=(1800, 350)))
    assert street.cells(result).source["c3"] == "records"
    assert dict(result["run"].to_numpy())["privacy"].startswith("personal data")
    assert "personal data" in result.summary["warning"]


def test_a_cell_in_which_trips_only_begin_and_end_is_never_placed(street):
    result = celltrail.coverage(records=street.records(), towers=street.towers(c0=None))
    assert "c0" not in street.cells(result).index
    assert result.summary["set_aside"] == {"unknown cell": 40}
    assert result.summary["coverage"]["unplaced"] == 1


def test_records_that_mostly_name_unlisted_cells_are_still_refused(street):
    with pytest.raises(celltrail.InputError, match="most rows name cells that are not in"):
        celltrail.coverage(records=street.records(), towers=street.towers()[:4])


def test_a_visit_has_no_say_in_its_own_place():
    rng = np.random.default_rng(0)
    time_s, xy = np.cumsum(rng.uniform(5, 200, 8)), rng.normal(0, 500, (8, 2))
    moved = xy + 1000 * (np.arange(8) == 3)[:, None]
    one, other = (_left_out(np.array([0, 8]), time_s, p, np.full(8, 1e4))[0] for p in (xy, moved))
    np.testing.assert_allclose(one[3], other[3], atol=0.01)
    assert not np.allclose(one[2], other[2], atol=1)


def test_antennas_a_few_metres_apart_are_one_tower_wherever_they_stand(sketch):
    for east_m in range(12):
        points = [(east_m, 0), (east_m + 4, 3), (east_m + 1000, 0)]
        tower = to_space(*sketch.degrees(points).T)
        np.testing.assert_allclose(towers_around(tower, np.ones(3, bool))[0], 1000, atol=10)
