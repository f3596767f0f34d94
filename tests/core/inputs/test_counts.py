import io

import numpy as np
import pandas as pd
import pytest

from celltrail import InputError
from celltrail.core.base.notices import collected
from celltrail.core.inputs.counts import read_counts
from celltrail.core.jobs.settings import check
from celltrail.core.parameters import FLOWS
from celltrail.core.tables.sources import read_as

BOTH = -1


def read(text, columns=None, **more):
    """Read a table with its rows parted by bars. Each `site` has a place of its own."""
    table = pd.read_csv(io.StringIO(text.replace("|", "\n")), dtype=str)
    table = table.assign(lon=10 + pd.factorize(table.get("site", table.index * 0))[0] / 50, lat=50)
    settings = check(FLOWS, {"routes": "", "columns": columns}).reading
    return read_as(lambda *given: read_counts(*given, **more), table, "counts", settings)


def found(text, **given):
    rows = read(text, **given).rows.fillna({"heading_deg": BOTH})
    return list(rows[["heading_deg", "period", "count"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    ("texts", "heading_deg"),
    [
        ("N|nb|Northbound|North Bound|N/B|Nord", 0),
        ("SW|south-west|Southwestbound|225°", 225),
        ("WNW", 292.5),
        ("North/South|NS|S-N|NB & SB|EB and WB|NE-SW|C|Combined|two-way|Both directions|B|-", BOTH),
    ],
)
def test_directions_as_words(texts, heading_deg):
    rows = "|".join(f"{site},{text},1" for site, text in enumerate(texts.split("|")))
    assert set(found(f"site,direction_of_travel,volume|{rows}")) == {(heading_deg, "day", 1)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "site,dir,volume|a,1,10|a,5,5|b,3,7|c,9,8|d,0,9",
            [(0, 10), (180, 5), (90, 7), (BOTH, 8), (BOTH, 9)],
        ),
        ("site,travel_dir,volume|a,3,10", [(90, 10)]),
        ("site,bearing,volume|a,3,10", [(3, 10)]),
        ("site,dir,volume|a,1,10|a,2,5|b,1,7", [(BOTH, 15)]),
        ("site,dir,volume|a,Inbound,10|a,Outbound,5|b,N,7", [(BOTH, 15), (0, 7)]),
        ("site,movement,volume|a,EB,10|b,WB,5", [(90, 10), (270, 5)]),
        ("site,dir,volume|a,A,10|a,B,5", [(BOTH, 15)]),
    ],
)
def test_directions_as_codes_and_sides(text, expected):
    assert found(text) == [(heading, "day", count) for heading, count in expected]


@pytest.mark.parametrize(
    ("lanes", "count", "set_aside"),
    [
        ("1,5|2,5", 10, {}),
        ("1,5|2,5|2,5", 10, {"duplicate": 1}),
        ("0,5|1,5", 10, {}),
        ("0,10|1,4|2,6", 10, {"lane within a total": 2}),
        ("1,4|Total,10", 10, {"lane within a total": 1}),
    ],
)
def test_lanes_add_up(lanes, count, set_aside):
    counts = read(f"lane,volume|{lanes}")
    assert (counts.rows["count"].item(), counts.set_aside) == (count, set_aside)


def test_a_date_that_lacks_a_lane_does_not_lower_the_mean():
    counts = read(
        "date,lane,volume|1 May,1,4|1 May,2,6|2 May,1,9|3 May,1,8|3 May,2,12|4 May,1,3|4 May,2,"
    )
    assert counts.rows["count"].item() == 15
    assert counts.set_aside == {"no count": 1, "another lane is missing": 2}


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("time", "08:00|08:15|08:30|08:45"),
        ("period", "8:00|8:15|8:30|8:45"),
        ("time", "800|815|830|845"),
        ("interval", "08:00-08:15|08:15-08:30|08:30-08:45|08:45-09:00"),
        ("end_time", "8:15 AM|8:30 AM|8:45 AM|9:00 AM"),
        ("Time Period Ending", "08:14:00|08:29:00|08:44:00|08:59:00"),
        ("HH,MM", "8,0|8,15|8,30|8,45"),
        ("timestamp", "|".join(f"04.03.2025 08:{m:02}" for m in range(0, 60, 15))),
        ("timestamp", "|".join(f"2025-03-04T08:{m:02}:00+01:00" for m in range(0, 60, 15))),
        ("timestamp", "|".join(f"2025-03-04T07:{m:02}:00Z" for m in range(0, 60, 15))),
    ],
)
def test_quarters_add_up_to_their_hour(header, times):
    assert found(f"{header},volume|{times.replace('|', ',3|')},3") == [(BOTH, "h08", 12)]


def test_part_of_an_hour_is_no_count():
    counts = read("time,volume|08:00,1|08:30,2|09:00,4")
    assert (counts.rows["count"].item(), counts.set_aside) == (3, {"part of an hour": 1})


def test_quarters_of_lanes_from_noon_to_noon_make_an_average_day():
    times = pd.date_range("2025-03-04 12:00", periods=2 * 96, freq="15min")
    rows = (f"{time},{lane},{1 + 2 * (n >= 96)}" for n, time in enumerate(times) for lane in "12")
    assert found(f"time,lane,volume|{'|'.join(rows)}") == [(BOTH, "day", 96 * 2 * 2)]


def test_hours_stay_apart_and_may_run_from_1_to_24():
    hours = found(f"hour,volume|{'|'.join(f'{hour},{hour}' for hour in range(1, 25))}")
    assert hours == [(BOTH, f"h{hour:02}", hour + 1) for hour in range(24)]


def test_a_days_total_is_not_added_to_its_hours():
    counts = found(f"time,volume|,24|{'|'.join(f'{hour}:00,1' for hour in range(24))}")
    assert counts == [(BOTH, "day", 24), *((BOTH, f"h{hour:02}", 1) for hour in range(24))]


def test_a_lone_time_only_dates_a_count():
    with collected() as warnings:
        assert found("time,aadt|2025-03-04 09:30,900") == [(BOTH, "day", 900)]
    assert "not taken for hours" in warnings[0]


@pytest.mark.parametrize(("given", "counts"), [({}, [30, 5]), ({"year": 2020}, [10, 5])])
def test_each_site_gives_its_nearest_year(given, counts):
    table = read("site,year,aadt|a,2019,10|a,2023,30|a,2024,|b,2015,5", **given)
    assert (table.rows["count"].tolist(), table.set_aside["another year"] > 0) == (counts, True)


def test_rows_that_an_unknown_column_tells_apart_are_asked_about():
    text = "site,Spur,volume|a,1,5|a,2,5"
    with pytest.raises(InputError, match=r"row 1, counts the same traffic as row 0.*lane=Spur"):
        read(text)
    assert np.array_equal(read(text, {"counts.lane": "Spur"}).rows["count"], [10])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dir,volume|1,5|2,5|3,5|4,5", "has the direction '1'"),
        ("site,arm,volume|a,N,5|b,E,5", "has compass directions in arm"),
        ("dir,volume|999,5", "has the direction '999'"),
        ("time,volume|08:00,5|08:15,5", r"no whole count \(part of an hour\)"),
    ],
)
def test_what_cannot_be_read_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def half_day(hour):
    return f"{hour % 12 or 12}:00-{(hour + 1) % 12 or 12}:00 {'AP'[(hour + 1) % 24 // 12]}M"


@pytest.mark.parametrize(
    "name",
    [
        "h{:02}".format,
        "hour_{}".format,
        "{:02}:00".format,
        "Volume {}".format,
        str,
        lambda hour: f"HR{hour + 1}",
        lambda hour: f"{hour:02}:00 - {hour + 1:02}:00",
        half_day,
    ],
)
def test_a_column_for_each_hour(name):
    header = ",".join(map(name, range(24)))
    one, other = (",".join(str(first + hour) for hour in range(24)) for first in (100, 200))
    text = f"site,dir,date,{header}|a,NB,2024-03-05,{one}|a,NB,2024-03-06,{other}"
    assert found(text) == [(0, f"h{hour:02}", 150 + hour) for hour in range(24)]


def test_columns_of_quarter_hours_add_up_and_an_empty_one_spoils_only_its_hour():
    counts = read("site,7:00,7:15,7:30,7:45,8:00,8:15,8:30,8:45|a,1,2,3,4,5,6,7,8|b,1,1,1,1,1,,1,1")
    assert counts.rows[["count_id", "period", "count"]].to_numpy().tolist() == [
        ["a", "h07", 10],
        ["a", "h08", 26],
        ["b", "h07", 4],
    ]
    assert counts.set_aside == {"no count": 1, "part of an hour": 3}


def test_a_total_beside_the_hours_is_the_count_unless_they_are_chosen():
    text = "site,h07,h08,volume|a,10,20,300"
    assert found(text) == [(BOTH, "day", 300)]
    assert found(text, columns={"count": "h07+h08"}) == [(BOTH, "h07", 10), (BOTH, "h08", 20)]
    with pytest.raises(InputError, match="volume names no time of day"):
        found(text, columns={"count": "h07+volume"})
