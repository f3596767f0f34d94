import numpy as np
import pytest

import celltrail
from celltrail.core.results import stored


def test_each_direction_has_its_own_volume(street):
    street.drive("abcdef", "west middle east")
    street.drive("abcde", "middle west")
    assert street.volumes() == {"west>middle": 6, "middle>east": 6, "middle>west": 5}


def test_periods_are_averages_over_their_own_days(street):
    street.drive("abcdef", "west middle", "2024-01-08 08:00")
    street.drive("abcdef", "west middle", "2024-01-09 17:00")
    street.drive("abcdef", "west middle", "2024-01-13 08:00")  # a Saturday
    row = street.flows()["link_volumes"].iloc[0]
    periods = ["trips", "day", "weekday", "weekend", "am_peak", "pm_peak", "h08", "h17"]
    assert row[periods].tolist() == [18, 6, 6, 6, 3, 3, 4, 2]
    assert np.isnan(row.h09)
    assert street.volumes("am_peak", am_peak="6-8") == {
        "west>middle": pytest.approx(np.nan, nan_ok=True)
    }


def test_a_link_counts_in_the_local_hour_in_which_it_is_entered(street):
    street.drive("abcde", "west middle east", "2024-07-08 07:59")  # 08:59 in Lisbon's summer
    rows = street.flows()["link_periods"]
    assert dict(zip(rows.link_id, rows.hour, strict=True)) == {"west>middle": 8, "middle>east": 9}


def test_a_few_trips_after_the_last_midnight_make_no_second_day(street):
    street.drive("abcdefghijk", "west middle")
    street.drive("a", "west middle", "2024-01-09 00:10")
    assert street.volumes("day") == {"west>middle": 12}


def test_speeds_need_close_records_and_a_whole_link(street):
    street.drive("abcde", "west middle east middle")
    street.drive("abcde", "east middle west middle", gap_s=600)
    speeds = street.flows()["link_volumes"].dropna(subset="speed_kmh")
    assert dict(zip(speeds.link_id, speeds.am_peak_speed_kmh, strict=True)) == {"middle>east": 36}


def test_select_link_keeps_only_its_trips(street):
    street.drive("abcde", "west middle east")
    street.drive("fghijk", "west middle")
    flows = street.flows(select_link="middle>east")
    assert flows["link_volumes"].trips.tolist() == [5, 5]
    assert flows["od"][["origin", "destination", "trips"]].to_numpy().tolist() == [
        ["west", "east", 5]
    ]
    with pytest.raises(celltrail.InputError, match="uses a link 'nowhere'"):
        street.flows(select_link="nowhere")


@pytest.mark.parametrize("peaks", [{"am_peak": "morning"}, {"am_peak": "9-7"}, {"pm_peak": "9-12"}])
def test_peaks_are_checked(street, peaks):
    street.drive("a", "west middle")
    with pytest.raises(celltrail.InputError, match="whole hours"):
        street.flows(**peaks)


def test_with_nothing_withheld_flows_agree_with_the_result(town_result):
    flows = celltrail.flows(routes=town_result, fewest_people=1)
    volumes = flows["link_volumes"].set_index("link_id").trips
    assert volumes.to_dict() == town_result["route_links"].link_id.value_counts().to_dict()
    assert len(town_result["unmatched"]) > 0
    assert flows["od"].trips.sum() == flows["zones"].origins.sum() == len(town_result["trips"])


def test_a_file_read_in_pieces_gives_the_same(
    town_days, town_result, tmp_path, monkeypatch, assert_same_rows
):
    celltrail.match(**town_days, out=tmp_path / "routes.gpkg")
    monkeypatch.setattr(stored, "_BATCH_ROWS", 777)
    flows = celltrail.flows(routes=tmp_path / "routes.gpkg", out=tmp_path / "flows.gpkg")
    assert_same_rows(flows, celltrail.flows(routes=town_result))
