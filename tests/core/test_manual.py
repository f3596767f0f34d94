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
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
GUIDES = [ROOT / f"docs/guide/{name}.md" for name in ("start", "planner", "analyst", "trainer")]
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def commands(block):
    for line in block.replace("\\\n", " ").splitlines():
        program, *words = shlex.split(line.partition(" > ")[0], comments=True) or [""]
        if program.endswith("celltrail"):
            is_training = "minutes" in [parameter.name for parameter in JOBS[words[0]].parameters]
            yield words + ["--minutes", "0.1"] * is_training
        else:
            assert program in ("", "make")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=name_of
)
def test_the_examples_run(page, town, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.signal, "signal", lambda *_: None)
    monkeypatch.setattr(sample, "_PEOPLE", 10)
    examples = EXAMPLE.findall(page.read_text())
    written, names = "".join(block for _, block in examples), {}
    if "--out town\n" not in written:
        shutil.copytree(town, "town")
    for language, block in examples:
        if language == "python":
            exec(block, names)
        else:
            assert all(cli.main(words) == 0 for words in commands(block))


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    for file, anchor in LINK.findall(page.read_text()):
        target = page.parent / file if file else page
        assert target.is_file()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_leads_to_every_page_and_every_picture_is_shown():
    def targets(page):
        return {(page.parent / file).resolve() for file, _ in LINK.findall(page.read_text())}

    assert {page.resolve() for page in PAGES[1:]} <= targets(PAGES[0])
    assert {file.resolve() for file in ROOT.glob("docs/images/*")} <= set().union(
        *map(targets, PAGES)
    )


@pytest.mark.parametrize("page", GUIDES, ids=name_of)
def test_the_controls_that_a_guide_names_in_bold_exist(page):
    source = "".join(file.read_text() for file in ROOT.glob("ui/**/*.py"))
    labels = {own.label for job in JOBS.values() for own in (job, *job.parameters)}
    labels |= set(re.findall(r'tr\("([^"]+)"', source))
    bold = page.read_text().split("**")[1::2]
    assert {text for text in bold if not text.endswith("?")} - labels == set()


def test_the_examples_take_in_every_job():
    blocks = (block for page in PAGES for block in EXAMPLE.findall(page.read_text()))
    run = {words[0] for language, block in blocks if language == "sh" for words in commands(block)}
    assert run == set(JOBS) - {"check"}  # which takes minutes
