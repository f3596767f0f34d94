import numpy as np
import pandas as pd
import pytest

import celltrail

WARSAW, RIYADH = (21.01, 52.23), (46.7, 24.7)  # each is on land when swapped too


def wandering(place, users=30):
    """Phones that go from tower to tower, in any direction."""
    rng = np.random.default_rng(0)
    xy_km = rng.integers(-1, 2, (users, 30, 2)).cumsum(axis=1).reshape(-1, 2)
    lon, lat = (place + xy_km / 111 / [np.cos(np.radians(place[1])), 1]).T
    user, step = np.divmod(np.arange(len(lon)), 30)
    return pd.DataFrame(
        {"user_id": user, "time": 1_704_700_000 + 90 * step, "lon": lon, "lat": lat}
    )


@pytest.mark.parametrize("job", [celltrail.stays, celltrail.coverage])
@pytest.mark.parametrize("place", [WARSAW, RIYADH])
def test_steps_that_are_stretched_show_a_swap_from_land_to_land(job, place):
    right = wandering(place)
    swapped = right.rename(columns={"lon": "lat", "lat": "lon"})
    assert job(records=right, positions="towers").summary["records"] == len(right)
    with pytest.raises(celltrail.InputError, match=r"stretched.*swapped.*records\.lon"):
        job(records=swapped, positions="towers")
    vouched = job(records=swapped, positions="towers", crs={"records": "EPSG:4326"})
    assert vouched.summary["records"] == len(right)


def test_a_few_phones_may_keep_to_one_direction():
    few = wandering(WARSAW, users=19).rename(columns={"lon": "lat", "lat": "lon"})
    assert celltrail.stays(records=few).summary["timezone"] == "Asia/Riyadh"
