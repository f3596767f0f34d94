import zipfile
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """A folder with files of every kind that each release stored."""
    for path in Path(__file__).with_name("released").glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(tmp_path / "released")
    return tmp_path / "released"
