"""The manual's examples, run as they are written but for a smaller town and shorter trainings.

Blocks marked `sh` or `python` run. Those marked `console` or `py` need QGIS, pip or a cluster.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import celltrail
from celltrail.core import cli
from celltrail.core.jobs import sample
from celltrail.core.parameters import JOBS

ROOT = Path(celltrail.__file__).parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line.partition(" > ")[0], comments=True) or [""]
        if program.endswith("celltrail"):
            is_training = "minutes" in [parameter.name for parameter in JOBS[words[0]].parameters]
            yield words + ["--minutes", "0.1"] * is_training
        else:
            assert program in ("", "make")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run(page, town, town_days, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    monkeypatch.setattr(sample, "_PEOPLE", 10)
    examples = EXAMPLE.findall(page.read_text())
    written, names = "".join(block for _, block in examples), {}
    if "--out town\n" not in written:
        shutil.copytree(town, "town")
    if "--routes routes.gpkg" in written and "--out routes.gpkg" not in written:
        celltrail.match(**town_days, out="routes.gpkg")
    for language, block in examples:
        if language == "python":
            exec(block, names)
        else:
            assert all(cli.main(words) == 0 for words in commands(block))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
