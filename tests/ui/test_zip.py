import configparser
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import celltrail
from celltrail.core.parameters import VERSION

ROOT = Path(celltrail.__file__).resolve().parent
REQUIRED = "name description version qgisMinimumVersion author email about tracker repository"


def test_the_zip_meets_the_plugin_repositorys_rules(tmp_path):
    subprocess.check_output([sys.executable, ROOT / "scripts/build_zip.py", tmp_path])
    (path,) = tmp_path.iterdir()
    metadata = configparser.ConfigParser()
    with zipfile.ZipFile(path) as archive:
        files = [Path(name) for name in archive.namelist()]
        metadata.read_string(archive.read("celltrail/metadata.txt").decode())

    assert {file.parts[0] for file in files} == {"celltrail"}
    assert Path("celltrail/LICENSE") in files
    linked = re.findall(r"\]\(([^)#]+)", (ROOT / "README.md").read_text(encoding="utf-8"))
    assert {Path("celltrail", name) for name in linked} <= set(files)
    assert not [file for file in files if "tests" in file.parts or file.suffix in (".pyc", ".sh")]
    assert all(metadata["general"][key] for key in [*REQUIRED.split(), "homepage"])
    assert metadata["general"]["version"] == VERSION
