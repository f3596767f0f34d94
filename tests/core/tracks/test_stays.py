"""Days of tower records. Times are hours from a Monday's midnight, and places metres east."""

import numpy as np
import pandas as pd
import pytest

import celltrail

HOME, WORK, SHOP = 0, 6000, 3000


def rest(x, from_h, to_h, every_h=0.25):
    """A phone that flickers between three cells around a spot."""
    hours = np.arange(from_h, to_h + 1e-6, every_h)
    return [(hour, x + (0, 300, -300)[n % 3]) for n, hour in enumerate(hours)]


def travel(from_x, to_x, from_h, to_h):
    shares = np.linspace(0, 1, 5)[1:-1]
    return [(from_h + s * (to_h - from_h), from_x + s * (to_x - from_x)) for s in shares]


def commute(day):
    seen = [*rest(HOME, 0, 8), *travel(HOME, WORK, 8, 8.25), *rest(WORK, 8.25, 17)]
    seen += [*travel(WORK, HOME, 17, 17.25), *rest(HOME, 17.25, 23.75)]
    return [(24 * day + hour, x) for hour, x in seen]


def tables(sketch, seen):
    return sketch.tables([(x, 0) for _, x in seen], [round(3600 * h) for h, _ in seen], user_id="u")


def find(sketch, seen, **settings):
    result = celltrail.stays(**tables(sketch, seen), **settings)
    return result["stays"], result["trips"]


def hours(times):
    return ((times - pd.Timestamp("2024-01-08", tz="UTC")).dt.total_seconds() / 3600).tolist()


def test_a_working_day(sketch):
    stays, trips = find(sketch, commute(0))
    assert stays.kind.tolist() == ["home", "work", "home"]
    assert (hours(stays.start), hours(stays.end)) == ([0, 8.25, 17.25], [8, 17, 23.75])
    assert sketch.metres(stays.geometry)[:, 0] == pytest.approx([HOME, WORK, HOME], abs=20)
    assert (hours(trips.start), hours(trips.end)) == ([8, 17], [8.25, 17.25])
    assert trips.from_stay.tolist() == ["u/s1", "u/s2"]
    assert trips.to_stay.tolist() == ["u/s2", "u/s3"]
    assert trips.reason.isna().all()


def test_flicker_and_a_far_stray_make_no_trip(sketch):
    stays, trips = find(sketch, [*rest(HOME, 0, 5), (5.1, 4000), *rest(HOME, 5.25, 9)])
    assert (len(stays), len(trips)) == (1, 0)


def test_larger_cells_flicker_farther(sketch):
    given = tables(sketch, [(hour, 8 * x) for hour, x in rest(HOME, 0, 9)])
    result = celltrail.stays(records=given["records"], towers=given["towers"].drop(columns="range"))
    assert (len(result["stays"]), len(result["trips"])) == (1, 0)
    assert result["stays"].uncertainty_m.item() > 500


def test_azimuths_place_a_stay_in_front_of_its_cells(sketch):
    given = tables(sketch, rest(HOME, 0, 5))
    given["towers"]["azimuth"] = [0, 330, 30]
    [(x, y)] = sketch.metres(celltrail.stays(**given)["stays"].geometry)
    assert (x, y) == pytest.approx((0, 170), abs=20)


@pytest.mark.parametrize("after", [HOME, WORK])
def test_a_long_silence_is_neither_a_stay_nor_a_trip(sketch, after):
    stays, trips = find(sketch, rest(HOME, 0, 3, 0.1) + rest(after, 12, 15, 0.1))
    assert hours(stays.end) == pytest.approx([3, 15])
    assert trips.empty


def test_a_trip_that_no_stay_ends_is_kept(sketch):
    _, trips = find(sketch, rest(HOME, 0, 8) + travel(HOME, WORK, 8, 8.25))
    assert trips.from_stay.tolist() == ["u/s1"]
    assert trips.to_stay.isna().all()


def test_a_few_calls_a_day_show_home_work_and_the_trips_between(sketch):
    calls = [(1, HOME), (7, HOME), (12, WORK), (19, HOME), (22, HOME + 300)]
    stays, trips = find(sketch, [(24 * day + hour, x) for day in range(4) for hour, x in calls])
    assert stays.kind.tolist() == ["home", "work"] * 4 + ["home"]
    assert trips.reason.tolist() == ["too thinly seen"] * 8


def test_a_night_off_shows_where_a_night_worker_lives(sketch):
    seen = rest(HOME, 0, 19.5)
    for day in range(0, 96, 24):
        seen += [*rest(WORK, day + 20, day + 30.5), *rest(HOME, day + 31, day + 43.5)]
    assert find(sketch, seen)[0].kind.tolist() == ["home", "work"] * 4 + ["home"]


def test_one_night_at_the_office_makes_it_no_home(sketch):
    seen = [*commute(0), *commute(1), *rest(HOME, 48, 56), *rest(WORK, 56.5, 89)]
    assert find(sketch, seen)[0].kind.tolist() == ["home", "work"] * 3


def test_an_errand_is_no_workplace(sketch):
    seen = [*rest(HOME, 0, 10), *rest(SHOP, 10.25, 11.25), *rest(HOME, 11.5, 23)]
    assert find(sketch, seen)[0].kind.tolist() == ["home", "other", "home"]


def test_a_weekend_place_is_no_workplace(sketch):
    assert "work" not in find(sketch, commute(5) + commute(6))[0].kind.tolist()


def test_home_and_work_go_by_the_local_clock(sketch):
    stays, _ = find(sketch, commute(1), timezone="Pacific/Auckland")
    assert stays.kind.tolist() == ["work", "home", "work"]


@pytest.mark.parametrize(("day", "kind"), [(82, "home"), (83, "other")])
def test_night_ends_an_hour_earlier_in_utc_once_clocks_have_gone_forward(sketch, day, kind):
    # Portugal's clocks went forward early on day 83, so 06:00 UTC became 07:00.
    stays, _ = find(sketch, rest(HOME, 24 * day + 6, 24 * day + 8))
    assert stays.kind.tolist() == [kind]


def test_a_walk_is_a_trip_but_gets_no_route(sketch):
    sketch.way((HOME, 0), (WORK, 0))
    walk = [(8 + n / 8, 500 * n) for n in range(1, 12)]
    seen = [*rest(HOME, 0, 8), *walk, *rest(WORK, 9.5, 17), *travel(WORK, HOME, 17, 17.25)]
    result = celltrail.match(roads=sketch.file(), **tables(sketch, seen + rest(HOME, 17.25, 23)))
    assert result["unmatched"].to_numpy().tolist() == [["u/1", "walked"]]
    assert result["routes"].trip_id.tolist() == ["u/2"]
    assert len(result["stays"]) == 3


def test_gps_records_use_the_definition_and_its_settings(sketch):
    rng = np.random.default_rng(0)
    lon, lat = sketch.degrees(rng.normal(0, 10, (60, 2)) + np.repeat([0, 900], 30)[:, None]).T
    records = pd.DataFrame({"user_id": "u", "lon": lon, "lat": lat})
    records["time"] = 1_700_000_000 + 30 * np.arange(60)
    stays = celltrail.stays(records=records)["stays"]
    assert stays.records.tolist() == [30, 30]
    assert sketch.metres(stays.geometry).ravel() == pytest.approx([0, 0, 900, 900], abs=6)
    assert celltrail.stays(records=records, stay_span=15)["stays"].empty


@pytest.mark.parametrize(("every", "warns"), [(1, False), (10, True)])
def test_inspect_warns_of_records_too_sparse_for_routes(sketch, every, warns):
    given = tables(sketch, (commute(0) + commute(1))[::every])
    assert bool(celltrail.inspect(given["records"], towers=given["towers"])["warning"]) == warns


def test_stays_asks_for_the_user_where_records_name_only_trips(sketch):
    with pytest.raises(celltrail.InputError, match=r"hold the user\. Choose"):
        celltrail.stays(**sketch.tables([(0, 0), (900, 0)], trip_id="t"))


def test_a_trip_that_is_seen_only_at_its_ends_gets_a_likely_route(sketch):
    sketch.way((HOME - 500, 0), (WORK + 500, 0))
    calls = [(1, HOME), (7, HOME), (12, WORK), (19, HOME), (22, HOME)]
    seen = [(24 * day + hour, x) for day in range(2) for hour, x in calls]
    result = celltrail.match(roads=sketch.file(), **tables(sketch, seen))
    assert result["routes"].length_m.tolist() == pytest.approx([WORK] * 4, abs=200)
    assert result["routes"].estimated.tolist() == result["trips"].estimated.tolist() == [True] * 4
    assert (result.summary["routes_estimated"], result.summary["unmatched"]) == (4, {})


@pytest.mark.parametrize(
    ("way", "end", "reason"),
    [
        ([], 900, "too thinly seen"),
        ([(8 + n / 3, 1200 * n) for n in range(1, 5)], WORK, "walked"),
    ],
)
def test_what_may_well_be_a_walk_gets_no_likely_route(sketch, way, end, reason):
    sketch.way((HOME, 0), (WORK, 0))
    seen = [(n / 4, HOME) for n in range(33)] + way + [(9.7 + n / 4, end) for n in range(20)]
    given = tables(sketch, seen)
    if not way:  # GPS, which tells places this close apart
        given = {"records": jittered(sketch, [x for _, x in seen], [3600 * h for h, _ in seen])}
    result = celltrail.match(roads=sketch.file(), **given)
    assert result["unmatched"].reason.tolist() == [reason]


@pytest.mark.parametrize("legs", [2, 3, 4])
def test_a_drive_is_cut_wherever_it_turns_back(sketch, legs):
    xs = np.interp(np.arange(1, 20 * legs), 20 * np.arange(5), [0, 40_000, 0, 40_000, 0])
    drive = [(8 + n / 20, x) for n, x in enumerate(xs, start=1)]
    _, trips = find(sketch, rest(HOME, 0, 8) + drive + rest(40_000 * (legs % 2), 8 + legs, 20))
    assert hours(trips.start) == pytest.approx(8 + np.arange(legs))
    assert hours(trips.end) == pytest.approx(9 + np.arange(legs))
    assert trips.to_stay.notna().tolist() == [False] * (legs - 1) + [True]


@pytest.mark.parametrize("xs", [[600, 9000, 1200, 2100], [2000, 4000, 5000, 4000]])
def test_neither_a_stray_nor_overshooting_cuts_a_trip(sketch, xs):
    drive = [(8 + n / 20, x) for n, x in enumerate(xs, start=1)]
    assert len(find(sketch, rest(HOME, 0, 8) + drive + rest(SHOP, 8.25, 12))[1]) == 1


def jittered(sketch, xs, time_s):
    """GPS records."""
    noise_m = np.random.default_rng(0).normal(0, 8, (len(xs), 2))
    lon, lat = sketch.degrees(np.column_stack([xs, np.zeros(len(xs))]) + noise_m).T
    time = 1_700_000_000 + np.round(time_s).astype(int)
    return pd.DataFrame({"user_id": "u", "time": time, "lon": lon, "lat": lat})


@pytest.mark.parametrize(("every_s", "m_per_s"), [(5, 1.4), (30, 1.0), (60, 1.4)])
def test_gps_walks_between_long_stays_are_one_trip_each(sketch, every_s, m_per_s):
    corners_s = np.cumsum([0, *[7200, 1500 / m_per_s] * 10, 7200])
    time_s = np.arange(0, corners_s[-1], every_s)
    xs = np.interp(time_s, corners_s, np.repeat(1500 * np.arange(11), 2))
    result = celltrail.stays(records=jittered(sketch, xs, time_s))
    assert len(result["trips"]) == 10
    places = sketch.metres(result["stays"].geometry)[:, 0]
    assert places == pytest.approx(1500 * np.arange(11), abs=15)


@pytest.mark.parametrize(("records_away", "stays"), [(1, 1), (10, 2)])
def test_a_gps_glitch_splits_no_stay_but_an_errand_does(sketch, records_away, stays):
    xs = [0] * 60 + [600] * records_away + [0] * 60
    found = celltrail.stays(records=jittered(sketch, xs, 30 * np.arange(len(xs))))["stays"]
    assert len(found) == stays


@pytest.mark.parametrize("method", ["search", "dmm"])
def test_likely_routes_take_their_places_among_the_others(sketch, method):
    sketch.way((HOME - 500, 0), (SHOP, 0))
    sketch.way((SHOP, 0), (WORK + 500, 0))
    seen = [(hour, x) for hour, x in commute(0) + commute(1) if not 16.5 < hour < 17.25]
    result = celltrail.match(roads=sketch.file(), method=method, **tables(sketch, seen))
    routes, legs = result["routes"], result["route_links"]
    assert routes.trip_id.tolist() == ["u/1", "u/2", "u/3", "u/4"]
    assert routes.estimated.tolist() == [False, True, False, False]
    assert legs.link_id.tolist() == ["1:0-1", "2:0-1", "2:1-0", "1:1-0"] * 2
    assert result["records"].dropna(subset="trip_id").route_lon.notna().all()
