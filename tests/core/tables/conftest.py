from types import SimpleNamespace

import pytest

from celltrail.core.parameters import MATCH
from celltrail.core.settings import check
from celltrail.core.tables.records import open_records

TOWERS = "cell_id,lon,lat\nA,-8.61,41.15\nB,-8.62,41.16\n"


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
        with open_records(check(MATCH, given)) as found:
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
