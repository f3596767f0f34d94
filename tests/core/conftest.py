from itertools import count
from types import SimpleNamespace
from xml.sax.saxutils import quoteattr

import numpy as np
import pandas as pd
import pytest
import shapely

import celltrail
from celltrail.core.base.cache import cache_folder
from celltrail.core.base.progress import Progress
from celltrail.core.base.projection import Projection
from celltrail.core.dmm.graphs import Rivals
from celltrail.core.dmm.training.pretrain import invented_examples
from celltrail.core.inputs.records import open_records
from celltrail.core.jobs import sample, settings_for
from celltrail.core.roads.network import build_network
from celltrail.core.roads.osm import read_osm

TOWERS = "cell_id,lon,lat\nA,-8.61,41.15\nB,-8.62,41.16\n"
MONDAY_S = 1_704_672_000  # 2024-01-08 00:00 UTC, which is also local time in Portugal


class Sketch:
    """Draws roads and records in metres, east and north of a spot in Portugal."""

    projection = Projection(-8.0, 40.0)
    method = "search"

    def __init__(self, folder):
        self._folder, self._nodes, self._elements, self._ids = folder, {}, [], count(1)
        self._node_tags = {}

    def way(self, *points, highway="residential", **tags):
        """Add a way, and return its id. Ways join where they share a point."""
        refs = "".join(f'<nd ref="{self.node(point)}"/>' for point in points)
        way = next(self._ids)
        self._elements.append(f'<way id="{way}">{refs}{_tags(highway=highway, **tags)}</way>')
        return way

    def grid(self, size, step_m=500):
        lines = [n * step_m for n in range(size)]
        for at in lines:
            self.way(*((x, at) for x in lines))
            self.way(*((at, y) for y in lines))

    def node(self, point, **tags):
        self._node_tags.setdefault(point, {}).update(tags)
        return self._nodes.setdefault(point, len(self._nodes) + 1)

    def restrict(self, rule, source, via, target, **tags):
        """`via` is a point, or a list of ways."""
        between = [("way", w) for w in via] if isinstance(via, list) else [("node", self.node(via))]
        members = [("way", source, "from"), *((*v, "via") for v in between), ("way", target, "to")]
        text = "".join(f'<member type="{k}" ref="{r}" role="{role}"/>' for k, r, role in members)
        text += _tags(type="restriction", restriction=rule, **tags)
        self._elements.append(f'<relation id="{next(self._ids)}">{text}</relation>')

    def elements(self):
        places = self.degrees(list(self._nodes))
        return [
            f'<node id="{n}" lon="{lon:.7f}" lat="{lat:.7f}">{_tags(**self._node_tags[p])}</node>'
            for (p, n), (lon, lat) in zip(self._nodes.items(), places, strict=True)
        ] + self._elements

    def file(self, elements=None):
        path = self._folder / "roads.osm"
        path.write_text(f'<osm version="0.6">{"".join(elements or self.elements())}</osm>')
        return path

    def network(self):
        return build_network(read_osm(self.file()))

    def degrees(self, points):
        return self.projection.to_degrees(np.array(points, float).reshape(-1, 2))

    def metres(self, shape):
        return self.projection.to_metres(*shapely.get_coordinates(shape).T).round()

    def tables(self, points, seconds=60, **ids):
        """Return records at these points, and a tower at each. `seconds` is a gap or the times."""
        cells = [f"{x:g}/{y:g}" for x, y in points]
        time_s = np.arange(len(points)) * seconds if np.isscalar(seconds) else np.array(seconds)
        records = pd.DataFrame({"time": MONDAY_S + time_s, "cell_id": cells, **ids})
        lon, lat = self.degrees(points).T
        # The range makes every cell about as large as one in a town: a sigma of 150 m.
        towers = pd.DataFrame({"cell_id": cells, "lon": lon, "lat": lat, "range": 375})
        return {"records": records, "towers": towers.drop_duplicates()}

    def match(self, points, seconds=60, **settings):
        tables = self.tables(points, seconds, trip_id="t")
        return celltrail.match(roads=self.file(), **tables, **{"method": self.method} | settings)


def _tags(**tags):
    return "".join(f"<tag k={quoteattr(k)} v={quoteattr(v)}/>" for k, v in tags.items())


@pytest.fixture
def sketch(tmp_path):
    return Sketch(tmp_path)


@pytest.fixture(scope="session")
def town(tmp_path_factory):
    """A folder with the sample's files, for 30 people. Its tower table has no faults."""
    folder = tmp_path_factory.mktemp("town")
    sample.run(settings_for("sample", {"out": folder, "seed": 5}), Progress(), people=30)
    (folder / "towers.csv").rename(folder / "faulty_towers.csv")
    (folder / "true_towers.csv").rename(folder / "towers.csv")
    return folder


@pytest.fixture(scope="session")
def town_days(town):
    """The inputs that `match` takes of the town's whole days."""
    files = {"roads": "roads.osm.pbf", "towers": "towers.csv", "records": "days.csv"}
    return {name: town / file for name, file in files.items()}


@pytest.fixture(scope="session")
def town_result(town_days):
    return celltrail.match(**town_days)


@pytest.fixture(scope="session")
def assert_same_rows():
    """Compare two results' layers, whatever the order of their rows."""

    def rows(layer):
        table = pd.DataFrame(layer.to_wkb() if "geometry" in layer else layer)
        return table.sort_values(list(table.columns[:3]), ignore_index=True)

    def check(first, second, tolerance=0):
        assert set(first) == set(second)
        for name in set(first) - {"run"}:
            one, other = rows(first[name]), rows(second[name])
            pd.testing.assert_frame_equal(one, other, check_dtype=False, rtol=0, atol=tolerance)

    return check


@pytest.fixture(scope="session")
def town_examples():
    """Some simulated trips' choice graphs, with what is right in them."""
    rng = np.random.default_rng(3)
    return invented_examples(rng, 1, Rivals())


@pytest.fixture(autouse=True, scope="session")
def _private_cache(tmp_path_factory):
    """Keep the tests' roads out of the user's cache, but share its compiled kernels."""
    private, kernels = tmp_path_factory.mktemp("cache"), cache_folder("kernels")
    kernels.mkdir(parents=True, exist_ok=True)
    (private / "kernels").symlink_to(kernels)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CELLTRAIL_CACHE", str(private))
        yield


@pytest.fixture
def read(tmp_path):
    """Read records and towers, each given as a source or as the text of a CSV file."""

    def source(name, given):
        if not (isinstance(given, str) and {"\n", "\r"} & set(given)):
            return given
        (tmp_path / name).write_text(given, encoding="utf-8", newline="")
        return tmp_path / name

    def read(records, towers=TOWERS, max_records=1000, only=None, **given):
        given |= {"records": source("records.csv", records), "towers": source("towers.csv", towers)}
        with open_records(settings_for("match", given).record_source) as found:
            batches = list(found.batches(max_records, only))
            assert found.rows == found.kept + sum(found.set_aside.values())
            tracks = {
                track: [(b.time_s[i], b.lon[i], b.lat[i]) for i in range(*b.start[t : t + 2])]
                for b in batches
                for t, track in enumerate(b.track_id.to_pylist())
            }
            return SimpleNamespace(
                **vars(found) | {"timezone": found.timezone, "cell_records": found.cell_records},
                batches=batches,
                tracks=tracks,
                times=[time for track in tracks.values() for time, _, _ in track],
                places=[(lon, lat) for track in tracks.values() for _, lon, lat in track],
            )

    return read
