import os
import subprocess
import sys
import tempfile

from celltrail.core.tables.database import open_database, private_folder, remove_abandoned

KILLED = """
import os
from celltrail.core.tables.database import open_database, private_folder
with open_database() as database:
    (private_folder(database) / "records.csv").touch()
    os._exit(0)
"""


def test_the_next_job_removes_what_a_killed_one_left_and_nothing_else(tmp_path, monkeypatch):
    subprocess.run(
        [sys.executable, "-c", KILLED], env=os.environ | {"TMPDIR": tmp_path}, check=True
    )
    [left] = tmp_path.iterdir()
    (users := tmp_path / "celltrail-results").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    with open_database() as running:
        for file in tmp_path.glob("*/*"):
            os.utime(file, (0, 0))
        assert left.exists()
        remove_abandoned.cache_clear()
        with open_database() as later:
            assert set(tmp_path.iterdir()) == {users, *map(private_folder, (running, later))}
