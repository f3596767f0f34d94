import numpy as np
import pandas as pd
import pytest

import celltrail
from celltrail.core.base.shares import Distribution
from celltrail.core.flows.protection import Protection, Secret, TableKey
from celltrail.core.flows.tally import (
    WHOLE,
    Observations,
    People,
    hash_texts,
    merge_sums,
    tally_all,
)

CROWD = range(1, 41)


def volumes(flows, column="trips"):
    return flows["link_volumes"].set_index("link_id")[column]


def people_of(count, weight=1.0):
    return People(hash_texts(range(count)), np.ones(count), np.ones(count) * weight)


def sums_of(entity, person, people):
    seen = Observations(entity, 0 * entity, person, np.ones(len(entity)))
    return tally_all(seen, entity.max() + 1, WHOLE, people)


def published(entity, person, people=None):
    """Protect one figure for each entity."""
    people, entities = people or people_of(person.max() + 1), entity.max() + 1
    sums = sums_of(entity, person, people)
    table = TableKey.of("links", hash_texts(range(entities)), sums)
    protection = Protection.of(Secret((1, 2, 3, 4)), 5, Distribution.of(people.presence))
    return protection.counts(sums, table).totals(entities)


def crowds(size, entities=4000):
    """Return entities, each with so many people of its own."""
    return np.arange(entities).repeat(size), np.arange(entities * size)


def test_the_noise_is_unbiased_and_as_large_as_stated():
    noise = published(*crowds(20)) - 20
    assert noise.mean() == pytest.approx(0, abs=0.15)
    assert noise.std() == pytest.approx(3, abs=0.15)


def test_the_threshold_is_never_under_the_fewest_and_is_itself_noisy():
    shown = [np.isfinite(published(*crowds(size))).mean() for size in (4, 5, 7, 9)]
    assert 0 == shown[0] < 0.3 < shown[1] < shown[2] < shown[3] == 1


def test_one_more_trip_changes_every_figure_and_so_marks_none():
    entity, person = crowds(20)
    route = np.arange(1000)
    gap = published(np.r_[entity, route], np.r_[person, 0 * route + len(person)])
    gap = np.abs(gap - published(entity, person))
    assert (gap > 0).all()
    assert (gap[:1000, None] > gap[1000:]).mean() < 0.6  # the area under the ROC curve


@pytest.mark.parametrize(("passes", "weight"), [(200, 1), (1, 200)])
def test_a_heavy_traveller_adds_no_more_than_anyone(passes, weight):
    entity, person = crowds(20, 1000)
    people, route = people_of(len(person) + 1), np.arange(500).repeat(passes)
    people.weight[-1] = weight
    found = published(np.r_[entity, route], np.r_[person, 0 * route + len(person)], people)
    assert found[:500].mean() - found[500:].mean() == pytest.approx(1, abs=0.6)
    assert found[:500].std() == pytest.approx(3, abs=0.3)


def test_nor_does_one_whose_id_changes_daily():
    entity, person = crowds(70, 1000)
    people = people_of(len(person) + 7)._replace(presence=np.full(len(person) + 7, 1 / 7))
    route, day = np.indices((500, 7, 30))[:2].reshape(2, -1)
    found = published(np.r_[entity, route], np.r_[person, len(person) + day], people)
    assert found[:500].mean() - found[500:].mean() == pytest.approx(7, abs=1)  # a trip a day
    assert found[:500].std() == pytest.approx(5.5, abs=0.5)


def test_the_noise_grows_with_what_people_usually_add():
    entity, person = (np.tile(own, 10) for own in crowds(20, 1000))
    noise = published(entity, person) - 200
    assert (noise.mean(), noise.std()) == pytest.approx((0, 11), abs=1)


@pytest.mark.parametrize("seed", range(3))
def test_shares_of_the_people_add_up_to_the_whole(seed):
    entity, person = np.random.default_rng(seed).integers(0, [[9], [30]], (2, 400))
    people, is_odd = people_of(30), person % 2 == 1
    whole = sums_of(entity, person, people)
    halves = merge_sums([sums_of(entity[own], person[own], people) for own in (is_odd, ~is_odd)])
    assert (halves.rows == whole.rows).all()
    table = pd.crosstab(entity, person).to_numpy()
    assert whole.rows["people"].tolist() == (table > 0).sum(axis=1).tolist()
    assert whole.rows["largest"].tolist() == np.sort(table)[:, :-4:-1].tolist()


def test_people_count_not_trips_nor_weights(street):
    street.drive("abcd" * 10, "west middle")
    street.drive("abcdefghi", "middle east")
    flows = street.protected(factor=100)
    assert flows["link_volumes"].link_id.tolist() == ["middle>east"]
    assert flows["od"].query("origin == 'west'").estimated.all()
    assert flows.summary["withheld"]["links"] == {"rows": 1, "sampled": 40, "of": 49}
    assert flows.summary["periods"]["links"]["day"]["withheld"] == round(40 / 49, 2)


@pytest.mark.parametrize("has_ids", [True, False])
def test_ids_that_change_daily_or_are_missing_make_no_crowd(street, has_ids):
    for day in range(10, 22):
        users = [f"{day}-{n}" if has_ids else None for n in range(10)]
        street.drive(users[:1], "middle east", f"2024-01-{day} 08:00")
        street.drive(users[1:], "west middle", f"2024-01-{day} 08:00")
    flows = street.protected()
    assert flows["link_volumes"].link_id.tolist() == ["west>middle"]
    assert flows.summary["ids_per_person"] == 12
    assert flows.summary["counted_by"] == ("people" if has_ids else "trips")
    assert flows.summary["periods"]["links"]["day"]["noise"] > 0.7  # a person's trips, on most days


def test_trips_that_lack_a_user_among_others_may_be_one_persons(street):
    street.drive([None] * 19 + ["a"], "west middle")
    assert street.protected()["link_volumes"].empty


def test_select_link_is_withheld_by_its_own_people(street):
    street.drive(CROWD, "west middle")
    street.drive("fg", "west middle east")
    street.drive(CROWD, "middle east")
    assert volumes(street.protected(select_link="middle>east")).index.tolist() == ["middle>east"]


def test_too_few_people_give_empty_layers_and_a_warning(street, tmp_path):
    street.drive("ab", "west middle")
    flows = street.protected(zones=None, out=tmp_path / "f.gpkg", export=tmp_path)
    assert all(flows[layer].empty for layer in ("link_volumes", "od", "desire_lines"))
    assert "too few people" in flows.summary["warning"]


def test_thin_periods_are_estimated_so_that_all_add_up(street):
    street.drive(CROWD, "west middle", "2024-01-08 08:00")
    street.drive("ab", "west middle", "2024-01-08 17:00")
    street.drive(CROWD, "middle west", "2024-01-08 17:00")
    flows = street.protected()
    row = flows["link_volumes"].iloc[0]
    assert row.trips == pytest.approx(row.filter(regex=r"^h\d\d$").sum(), abs=0.1)
    assert row.am_peak == pytest.approx(40, abs=9)
    assert not {"day", "am_peak", "h08"} & set(str(row.estimated_periods).split())
    every = flows["link_volumes"].fillna({"estimated_periods": ""})
    assert (every.h12.notna() == every.estimated_periods.str.contains("h12")).all()
    rows = flows["link_periods"].groupby("link_id").trips.sum()
    assert rows.to_dict() == pytest.approx(volumes(flows).to_dict(), abs=0.02)


def test_the_same_question_in_other_words_gets_the_same_answer(street):
    street.drive(CROWD, "west middle east")
    street.drive(range(41, 60), "middle west", "2024-01-08 17:00")
    first = street.protected()
    assert volumes(first).tolist() != [40, 19, 40]
    for same in ({"am_peak": "6-9"}, {"fewest_people": 6}, {"zones": None}, {"weekend": "sun"}):
        assert volumes(street.protected(**same)).equals(volumes(first))
    assert np.allclose(volumes(street.protected(factor=7)) / 7, volumes(first), atol=0.01)
    renamed = street.zones.assign(zone_id=list("xyz")).set_geometry(street.zones.translate(1e-4))
    assert street.protected(zones=renamed)["zones"].origins.equals(first["zones"].origins)
    one, other = (volumes(street.protected(select_link=s)) for s in ("west>middle", "middle>east"))
    assert one.equals(other)


def test_a_selected_link_does_not_tell_where_a_deleted_route_went(street):
    street.drive(CROWD, "west middle")
    street.drive(range(41, 60), "middle east")
    result = street.result()
    routes = result["route_links"][["trip_id", "part"]]
    whole, less = (
        street.protected(routes=result | {"routes": own}, select_link="west>middle")
        for own in (routes, routes[:-1])
    )
    assert whole.summary["selected"] == less.summary["selected"] == 40
    assert volumes(whole).item() != volumes(less).item()
    assert whole["zones"].origins.sum() != less["zones"].origins.sum()


def test_matching_again_gives_the_same_noise(town_days, town_result, tmp_path):
    celltrail.match(**town_days, seed=7, out=tmp_path / "again.gpkg")
    again, first = (celltrail.flows(routes=r) for r in (tmp_path / "again.gpkg", town_result))
    assert volumes(again).equals(volumes(first))


def test_the_noise_cannot_be_worked_out_without_all_the_records(town_result):
    less = {**town_result, "records": town_result["records"][1:]}
    assert not volumes(celltrail.flows(routes=less)).equals(
        volumes(celltrail.flows(routes=town_result))
    )


def test_one_large_weight_is_shared_among_all(street):
    street.drive(CROWD, "west middle")
    street.drive(range(41, 81), "middle east")
    weights = pd.DataFrame({"user_id": [f"user-{n}" for n in range(1, 81)], "weight": 10})
    weights.loc[0, "weight"] = 810
    assert volumes(street.protected(weights=weights)).tolist() == pytest.approx([800, 800], abs=200)


def test_speeds_are_noisy_too(street):
    street.drive(CROWD, "west middle east middle")
    [speed] = volumes(street.protected(), "speed_kmh").dropna()
    [minutes] = street.protected()["desire_lines"].query("purpose == 'all'").minutes.dropna()
    assert (speed, minutes) == pytest.approx((36, 5), rel=0.05)
    assert (speed, minutes) != (36, 5)


def test_no_file_holds_an_id_or_a_lone_travellers_link(street, tmp_path):
    street.drive(CROWD, "west middle")
    street.drive("f", "middle east")
    flows = street.protected(
        zones=None, hexagon=300, out=tmp_path / "f.gpkg", export=tmp_path / "x"
    )
    assert flows["zones"].geometry.count() == 2
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert len(files) == 8
    for text in (b"user-", b"trip-", b"middle>east", b"withheld", b"personal data"):
        assert not any(text in file.read_bytes() for file in files)


def test_exact_figures_are_marked_wherever_they_go(street, tmp_path):
    street.drive("a", "west middle")
    flows = street.flows(out=tmp_path / "f.gpkg", export=tmp_path / "x")
    assert all(b"personal data" in f.read_bytes() for f in tmp_path.rglob("*") if f.is_file())
    assert all("privacy" in flows[layer] for layer in set(flows) - {"run"})


def stays_at(*places):
    """Make stays from pairs of users and a longitude."""
    stays = pd.DataFrame([(f"user-{u}", lon) for users, lon in places for u in users])
    stays = stays.set_axis(["user_id", "lon"], axis=1).assign(lat=40)
    return stays.assign(time=1_704_700_000 + 60 * stays.index)


def test_visits_per_poi_are_protected_alike_in_both_jobs(street):
    street.drive("abcde", "west middle")
    pois = pd.DataFrame({"poi_id": ["shop", "clinic"], "lon": [-8, -8.1], "lat": 40})
    stays = stays_at((CROWD, -8), ("aabbccdd" * 3, -8.1))
    places = celltrail.annotate(
        stays=stays.assign(poi_id=["shop"] * 40 + ["clinic"] * 24), pois=pois
    )
    [shop] = places["poi_visits"].itertuples()
    assert (shop.poi_id, shop.visits) == ("shop", pytest.approx(40, abs=20))
    assert shop.visits != 40
    [shown] = street.protected(places=places, factor=10)["poi_visits"].itertuples()
    assert shown.visits == pytest.approx(10 * shop.visits, abs=0.1)


def test_visits_count_probabilities_and_not_best_guesses(street):
    street.drive("a", "west middle")
    pois = pd.DataFrame({"poi_id": ["left", "right"], "lon": [-8.0001, -7.99989], "lat": 40})
    places = celltrail.annotate(stays=stays_at((CROWD, -8)), pois=pois, fewest_people=1)
    assert set(places["stays"].poi_id) == {"left"}
    sums = places["candidates"].groupby("poi_id").probability.sum()
    expected = (len(CROWD) * sums / sums.sum()).to_dict()
    assert 15 < expected["right"] < expected["left"] < 21
    for result in (places, street.flows(places=places)):
        visits = result["poi_visits"].set_index("poi_id").visits.to_dict()
        assert visits == pytest.approx(expected, abs=0.01)
