import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest

import celltrail
from celltrail import InputError

MARKUP = '<script>alert("x")</script> {{ 7 * 7 }} $\\oops$ 区'


class Page(HTMLParser):
    """A report as a browser reads it."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.rows, self.text = set(), [], [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())
        self.table = {row[0].strip(): [cell.strip() for cell in row[1:]] for row in self.rows}

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name == "src"]
        assert all(value.startswith("#") for name, value in attributes if name == "href")
        if tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")

    def handle_data(self, data):
        self.text += data
        if self.lasttag in ("td", "th"):
            self.rows[-1][-1] += data

    def figures(self):
        """The words in each figure."""
        drawn = (base64.b64decode(source.partition(",")[2]) for source in self.sources)
        return [" ".join(ElementTree.fromstring(svg).itertext()) for svg in drawn]


@pytest.fixture
def report(tmp_path):
    def write(flows, **settings):
        out = tmp_path / "report.html"
        summary = celltrail.report(flows=flows, out=out, overwrite=True, **settings)
        return Page(out), summary

    return write


def commute(street, west, east):
    """Some go from the west to the middle and back, and others from the east to the west."""
    street.drive(range(1, west + 1), "west middle")
    street.drive(range(1, west + 1), "middle west", at="2024-01-08 17:00", kinds="work home")
    street.drive(range(1000, 1000 + east), "east middle west", at="2024-01-08 08:30")
    return street.zones.assign(population=[600, 50, 400])


def test_exact_flows_give_the_figures_that_one_counts_by_hand(street, report):
    flows = street.flows(zones=commute(street, 6, 2), by_population=True)
    page, summary = report(flows)
    assert page.table["west"] == ["600", "6", "1.0%", "100", "600", "1,000"]
    assert page.table["east"] == ["400", "2", "0.50%", "200", "400", "0"]
    assert page.table["Trips"] == ["1,600 on an average day."]
    assert page.table["Trip rate"] == ["1.6 trips per person and day."]
    assert page.table["Busiest hour"] == ["08:00 to 09:00, with 62% of the day's trips."]
    assert not summary["is_protected"]
    assert all("Personal data" in words for words in [page.text, *page.figures()])


def test_turns_and_journey_times_are_tabled(street, sketch, report):
    street.drive("abc", "middle west middle east middle")
    junction, *ends = (f"{x},{y}" for x, y in sketch.degrees([(1000, 0), (500, 0), (1700, 0)]))
    page, _ = report(street.flows(junction=junction, corridor=",".join(ends)))
    assert page.table["W → E"][:3] == ["straight", "3", "3"]
    assert page.table["Forward: Average day"] == ["3", "2.0", "2.0", "2.0", "36"]


def test_trips_with_no_way_back_count_against_symmetry(street, report):
    commute(street, 6, 2)
    street.drive(range(2000, 2004), "east middle")
    assert "The 3 pairs of zones" in report(street.flows())[0].text


def test_groups_of_few_people_are_neither_stored_nor_shown(street, report):
    zones, result = commute(street, 60, 2), street.result()
    is_far = result["trips"]["user_id"].isin(["user-1000", "user-1001"])
    result["trips"]["mode"] = is_far.map({True: "walk", False: "road"})
    result["trips"]["reason"] = is_far.map({True: "too slow"})
    flows = street.protected(routes=result, zones=zones, factor=10)
    totals = flows["trip_totals"].set_index(["by", "name"])["trips"]
    assert [list(totals[by].index) for by in ("mode", "route")] == [["road"], ["matched"]]
    assert totals["mode", "road"] == pytest.approx(1200, abs=120)
    assert totals["mode", "road"] != 1200
    residents = flows["zone_samples"].set_index("zone_id")["residents"].dropna()
    assert list(residents.index) == ["west"]
    assert 0 < abs(residents["west"] - 60) < 12

    page, summary = report(flows)
    assert summary["is_protected"]
    assert page.table["Road"][0] == "100%"
    assert page.table["east"][1:4] == ["\N{EN DASH}"] * 3
    assert not re.search("user-|trip-|too slow|Personal data", page.text)


def test_users_text_stays_text_and_nothing_is_fetched(street, report, tmp_path):
    zones = commute(street, 6, 2).assign(zone_id=[MARKUP, "$\\oops$ 区\x01", "<b>"])
    lon, lat = street.zones.geometry[0].centroid.coords[0]
    counts = pd.DataFrame({"count_id": [MARKUP], "lon": lon, "lat": lat, "count": 14})
    street.flows(zones=zones, counts=counts, out=tmp_path / "flows.gpkg")
    page, _ = report(tmp_path / "flows.gpkg", title=MARKUP)
    assert page.text.startswith(MARKUP)
    assert page.table[MARKUP] == ["14", "14", "0.0"]
    assert "script" not in page.tags
    assert all(source.startswith("data:image/svg+xml") for source in page.sources)
    assert any("$\\oops$ 区" in words for words in page.figures())
    assert tmp_path.name not in page.text


def test_flows_of_too_few_people_give_a_report_that_says_so(street, report):
    street.drive([1, 2], "west middle")
    page, _ = report(street.protected(zones=None))
    assert page.table["Trips"] == ["They are of too few people to be published."]
    assert not page.sources


def test_flows_of_the_first_release_give_what_they_can(released, report):
    page, summary = report(released / "flows.gpkg")
    assert page.table["Trips"][0].startswith("14 on an average day")  # 43 in three days
    assert "Not for publishing" in page.text
    assert "no noise" in summary["warning"]
    assert "© OpenStreetMap contributors" in page.figures()[0]


def test_other_results_and_places_are_refused(released, tmp_path):
    with pytest.raises(InputError, match="that flows wrote"):
        celltrail.report(flows=released / "match.gpkg", out=tmp_path / "r.html")
    with pytest.raises(InputError, match=r"\.html"):
        celltrail.report(flows=released / "flows.gpkg", out=tmp_path / "r.pdf")
    (tmp_path / "r.html").write_text("mine")
    with pytest.raises(InputError, match="exists already"):
        celltrail.report(flows=released / "flows.gpkg", out=tmp_path / "r.html")
    assert (tmp_path / "r.html").read_text() == "mine"
