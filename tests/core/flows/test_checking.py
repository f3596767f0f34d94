import pandas as pd
import pytest

import celltrail


@pytest.fixture
def check(street, sketch):
    street.drive("abcdefghij", "west middle east")
    street.drive("abcde", "middle west")

    def check(*rows, **settings):
        counts = pd.DataFrame(rows, columns=["at", "Direction", "Period", "Vehicles"])
        counts[["lon", "lat"]] = sketch.degrees(counts.pop("at").tolist())
        return street.flows(counts=counts, factor=120, **settings)

    return check


def test_counts_meet_their_direction_or_both(check, tmp_path):
    flows = check(
        ((500, 10), "EB", "8", 500),
        ((500, 10), "270", "", 300),
        ((500, 10), "", "AM peak", 900),
        ((1500, 0), "westbound", "", 40),
        ((500, 300), "", "", 40),
        car_share=0.75,
        occupancy=1.5,
        out=tmp_path / "flows.gpkg",
    )
    counts, figures = flows["counts"], flows.summary["counts"]
    assert counts.link_id[:3].tolist() == ["west>middle", "middle>west", "middle>west west>middle"]
    assert counts.vehicles[:3].tolist() == [600, 300, 900]
    assert counts.geh_hourly[:3].tolist() == [4.26, 0, 0]  # the root of 2 * 100² / 1100
    assert counts.link_id[3:].isna().all()
    assert figures["not_compared"] == {"no road nearby": 1, "no published volume": 1}
    assert (figures["r2"], figures["geh_under_5"]) == (0.9643, 1)
    assert (tmp_path / "flows.counts.png").stat().st_size > 10_000


def test_a_days_geh_is_also_given_for_its_mean_hour(check):
    counts = check(((500, 0), "E", "", 1000))["counts"]
    assert counts[["geh", "geh_hourly"]].to_numpy().tolist() == [[6.03, 1.23]]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (((500, 0), "inbound", "", 1), "row 0, has the direction 'inbound'"),
        (((500, 0), "", "noon", 1), "row 0, has the period 'noon'"),
        (((500, 0), "", "", "many"), "has the count 'many'"),
        (((500, 9000), "", "", 1), "No count in .* is within 30 m"),
    ],
)
def test_unfit_counts_are_refused(check, row, problem):
    with pytest.raises(celltrail.InputError, match=problem):
        check(row)
