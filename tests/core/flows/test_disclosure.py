import numpy as np
import pandas as pd
import pytest

import celltrail
from celltrail.core.flows.disclosure import publish
from celltrail.core.flows.slots import SLOTS, calendar_of
from celltrail.core.flows.tally import Bins, tallied
from celltrail.core.settings import Settings


def test_people_count_not_trips_nor_weights(street):
    street.drive("abcd" * 10, "west middle")
    street.drive("abcde", "middle east")
    flows = street.flows(factor=100)
    assert flows["link_volumes"].link_id.tolist() == ["middle>east"]
    assert flows["od"].origin.tolist() == ["middle"]
    assert flows["zones"].origins.tolist() == [0, 500, 0]
    assert flows.summary["withheld"]["links"] == {"rows": 1, "sampled": 40, "of": 45}


def test_the_day_less_its_hours_gives_nobody_away(street):
    street.drive("abcdefg", "west middle", "2024-01-08 08:00")
    street.drive("hijkl", "west middle", "2024-01-08 17:00")
    street.drive("m", "west middle", "2024-01-08 03:00")
    flows = street.flows()
    row = flows["link_volumes"].iloc[0]
    assert (row.trips, row.h08, row.am_peak) == (13, 7, 7)
    assert row[["h03", "h17", "pm_peak"]].isna().all()  # or 13 - 7 - 5 would be the one at night
    assert flows["link_periods"].trips.tolist() == [7, 6]


def test_thin_hours_still_give_their_peak(street):
    street.drive("abc", "west middle", "2024-01-08 07:00")
    street.drive("de", "west middle", "2024-01-08 09:00")
    assert street.volumes("am_peak") == {"west>middle": 5}


def test_without_users_trips_are_counted(street):
    street.drive([None] * 5, "west middle")
    street.drive([None] * 4, "middle east")
    flows = street.flows()
    assert flows["link_volumes"].link_id.tolist() == ["west>middle"]
    assert flows.summary["counted_by"] == "trips"


def test_trips_that_lack_a_user_among_others_may_be_one_persons(street):
    street.drive([None] * 9 + ["a"], "west middle")
    assert street.volumes() == {}


def test_select_link_is_withheld_by_its_own_people(street):
    street.drive("abcde", "west middle")
    street.drive("fg", "west middle east")
    street.drive("hij", "middle east")
    assert street.volumes(select_link="middle>east") == {"middle>east": 5}


def test_no_file_holds_an_id_or_a_lone_travellers_link(street, tmp_path):
    street.drive("abcde", "west middle")
    street.drive("f", "middle east")
    flows = street.flows(zones=None, hexagon=300, out=tmp_path / "f.gpkg", export=tmp_path / "x")
    assert len(flows["zones"]) == 2
    files = [file for file in tmp_path.rglob("*") if file.is_file()]
    assert len(files) == 7
    for text in (b"user-", b"trip-", b"middle>east", b"withheld"):
        assert not any(text in file.read_bytes() for file in files)


@pytest.mark.parametrize("seed", range(10))
def test_published_bins_are_disjoint_sets_of_enough_people(seed):
    """Each trip weighs a power of two, so a bin's sum says exactly which trips it holds."""
    rng, size = np.random.default_rng(seed), 50
    time_ms = 1_704_400_000_000 + 3_600_000 * rng.choice([3, 4, 11, 12, 20, 36, 37], size)
    thing, person = rng.geometric(0.6, size), rng.integers(1, 12, size)
    calendar = calendar_of(time_ms, time_ms, "UTC", Settings(am_peak="7-10", pm_peak="16-19"))
    slot = calendar.slots(time_ms, rng.geometric(0.8, size) % 3)
    trips = Bins.of(thing * SLOTS + slot, person, 2.0 ** np.arange(size))
    halves = (tallied(3, trips.take(np.arange(size) % 2 == half)) for half in (0, 1))
    published = publish(tallied(3, *halves), calendar)

    holds = published.sums[:, 1:].astype(np.int64) >> np.arange(size) & 1 == 1
    has_enough = pd.Series(person).groupby(thing).transform("nunique") >= 3
    assert holds.sum(axis=0).tolist() == has_enough.tolist()
    for own, shown in zip(holds, published.slot, strict=True):
        assert len(set(person[own])) >= 3
        assert all(shown in (s, *(wider[s] for wider in calendar.widenings())) for s in slot[own])


def test_visits_per_poi_are_withheld_in_both_jobs(street):
    street.drive("abcde", "west middle")
    pois = pd.DataFrame({"poi_id": ["shop", "clinic"], "lon": [-8, -8.1], "lat": 40})
    visits = [(user, "shop", -8) for user in "abcde"] + [(user, "clinic", -8.1) for user in "aabcd"]
    stays = pd.DataFrame(visits, columns=["user_id", "poi_id", "lon"])
    stays = stays.assign(lat=40, time=1_704_700_000 + 600 * stays.index)
    places = celltrail.annotate(stays=stays, pois=pois)
    assert places["poi_visits"][["poi_id", "visits", "users"]].values.tolist() == [["shop", 5, 5]]
    shown = street.flows(places=places, factor=10)["poi_visits"]
    assert shown[["poi_id", "visits", "sampled"]].to_numpy().tolist() == [["shop", 50, 5]]
