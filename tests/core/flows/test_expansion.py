import pandas as pd
import pytest

import celltrail


def weights(**by_user):
    return pd.DataFrame({"user_id": [f"user-{u}" for u in by_user], "weight": by_user.values()})


def test_a_user_without_a_weight_gets_the_mean(street):
    street.drive("abcde", "west middle")
    flows = street.flows(weights=weights(a=10, b=10, c=30, d=30, z=1000))
    assert flows["link_volumes"][["trips", "sampled"]].to_numpy().tolist() == [[100, 5]]
    assert flows.summary["users_with_mean_weight"] == 1


def test_a_user_of_no_weight_hides_nobody(street):
    street.drive("abcde", "west middle")
    flows = street.protected(weights=weights(a=7, b=0, c=0, d=0, e=0))
    assert flows["link_volumes"].empty
    assert flows.summary["set_aside"] == {"weight of 0": 4}


def test_residents_share_their_zones_population(street):
    street.drive("abcde", "west middle")
    street.drive("fghijk", "east middle")
    flows = street.flows(zones=street.zones.assign(Population=[1000, 50, 60]), by_population=True)
    assert flows["link_volumes"].trips.tolist() == [1000, 60]
    assert flows.summary["population_without_users"] == 50


def test_a_phone_that_never_moves_is_no_resident(street):
    street.drive("abcd", "west middle")
    result = street.result()
    result["stays"] = pd.concat([result["stays"], result["stays"][:1].assign(user_id="meter")])
    flows = street.flows(
        routes=result, zones=street.zones.assign(population=1000), by_population=True
    )
    assert flows["link_volumes"].day.tolist() == [1000]
    assert flows.summary["phones_that_never_move"] == 1


@pytest.mark.parametrize("ids", [("ab", "ab", "ab"), ("ab", "cd", "ef"), ("ab", "ac", "ab")])
def test_the_population_travels_once_a_day_however_long_ids_last(street, ids):
    for day, users in enumerate(ids, 8):
        street.drive(users, "west middle", f"2024-01-{day:02} 08:00")
    flows = street.flows(zones=street.zones.assign(population=1000), by_population=True)
    assert flows["link_volumes"].day.tolist() == [1000]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"factor": 2, "by_population": True}, "in one way"),
        ({"by_population": True}, "column named population"),
        ({"weights": weights(x=1)}, "no weight for most users"),
        ({"weights": weights(a=1, b=-1)}, "row 1, has the weight '-1'"),
        ({"weights": pd.concat([weights(a=1), weights(a=2)])}, "a second weight"),
    ],
)
def test_unfit_expansions_are_refused(street, settings, problem):
    street.drive("ab", "west middle")
    with pytest.raises(celltrail.InputError, match=problem):
        street.flows(**settings)


def renewed_in_utc(street, days):
    """Twelve people in New York go out twice a day, and half of them also after 19:00."""
    for day in range(8, 8 + days):
        for hour in (6, 10, 14, 17.5, 19.5, 22):  # local, where midnight in UTC is at 19:00
            at = pd.Timestamp(f"2024-01-{day:02}") + pd.Timedelta(hours=hour + 5)
            people = range(12 if hour < 19 else 6)
            street.drive([f"{n} on {at.day}" for n in people], "west middle", str(at))
    result = street.result()
    result["run"]["value"] = "America/New_York"
    trips = result["trips"].groupby("user_id", sort=False)
    seen = {
        "start": trips.start.min().array,
        "end": (trips.end.max() + pd.Timedelta("50min")).array,
    }
    return result | {"stays": result["stays"].assign(**seen)}


@pytest.mark.parametrize("days", [1, 3])
def test_ids_that_change_at_another_zones_midnight_make_no_more_residents(street, days):
    zones = street.zones.assign(population=1200)
    flows = street.flows(routes=renewed_in_utc(street, days), zones=zones, by_population=True)
    assert flows["link_volumes"].day.tolist() == [4 * 1200 + 2 * 600]
    assert flows.summary["ids_per_person"] == days + 1
