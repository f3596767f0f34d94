"""Setting the engine up, with scripts in the place of Python and uv, and a server of our own."""

import hashlib
import os
import platform
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import pytest
from qgis.core import QgsSettings
from qgis.PyQt.QtWidgets import QFileDialog

from celltrail.ui import engine
from celltrail.ui.setup import installation, pythons

PYTHON = """#!/bin/sh
PATH=/usr/bin:/bin
echo "$*" >>'{folder}/calls'
case "$*" in
*"-m venv"*) mkdir -p "$4/bin" && cp "$0" "$4/bin/python" ;;
*--requirement*) . '{folder}/pip' ;;
*"-I -c"*) echo 3.12 ;;
esac
"""


@pytest.fixture
def machine(dock, user, tmp_path, monkeypatch):
    """A computer with one Python, and no engine."""
    (tmp_path / "bin").mkdir()
    python = tmp_path / "bin" / "python3"
    python.write_text(PYTHON.format(folder=tmp_path))
    python.chmod(0o755)
    (pip := tmp_path / "pip").write_text("echo Downloading numpy")
    monkeypatch.setenv("PATH", str(python.parent))
    monkeypatch.setattr(installation, "home", lambda: tmp_path / "home")
    monkeypatch.setattr(installation, "SIZES_GB", {"cpu": 0, "cuda": 1e9})
    QgsSettings().setValue(engine.PYTHON_SETTING, str(tmp_path / "none"))

    def set_up():
        user.click(dock.engine.runner, "Set up")
        return dock.engine.status.label.text()

    return SimpleNamespace(
        python=python,
        pip=pip,
        set_up=set_up,
        calls=lambda: (tmp_path / "calls").read_text().splitlines(),
        engines=lambda: [folder.name[-1] for folder in (tmp_path / "home").iterdir()],
    )


@pytest.fixture
def uv(machine, tmp_path, monkeypatch):
    """Take the computer's Python away, and serve a uv that brings one. Yield the builds."""
    python = machine.python.rename(tmp_path / "downloaded")
    script = f"""#!/bin/sh
        PATH=/usr/bin:/bin; for folder; do :; done
        mkdir -p "$folder/cpython-3/bin" && cp '{python}' "$folder/cpython-3/bin/python3" """
    with zipfile.ZipFile(wheel := tmp_path / "uv.whl", "w") as archive:
        archive.writestr("uv.data/scripts/uv", script)
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/uv.whl"
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        (builds := tmp_path / "uv.txt").write_text(f"Linux x86_64 {address}#sha256={digest}\n")
        monkeypatch.setattr(pythons, "UV_BUILDS", builds)
        monkeypatch.setattr(platform, "machine", lambda: "AMD64")
        yield builds
        server.shutdown()


def test_the_pinned_engine_is_built_checked_and_chosen(dock, machine, tmp_path):
    assert machine.set_up() == "The engine is ready."
    assert engine.python().is_relative_to(tmp_path / "home")
    *_, torch, libraries, ours, check = machine.calls()
    assert "whl/cpu torch==" in torch
    assert libraries.endswith(f"--requirement {installation.PINS}")
    assert "--no-index" in ours
    assert check.endswith("check")
    assert dock.engine.runner.buttons["Set up"].text() == "Repair"


def test_a_repair_replaces_the_engine_only_once_it_works(machine):
    machine.set_up()
    machine.pip.write_text("echo 'ERROR: No route to host'; exit 1")
    assert "No route to host" in machine.set_up()
    assert (machine.engines(), engine.python().exists()) == (["a"], True)
    machine.pip.write_text("")
    machine.set_up()
    assert (machine.engines(), engine.python().exists()) == (["b"], True)


def test_cancel_ends_pip_and_leaves_nothing(dock, user, machine, tmp_path):
    machine.pip.write_text(f"echo $$ >'{tmp_path}/pid'; echo Downloading scipy; exec sleep 600")
    runner = dock.engine.runner
    runner.buttons["Set up"].click()
    user.wait(lambda: "Downloading scipy" in runner.message.text())
    runner.cancel_button.click()
    user.wait(lambda: not runner.task)
    assert machine.engines() == []
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)


def test_a_folder_of_wheels_needs_no_index(dock, machine, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: "/my wheels")
    dock.engine.source.setCurrentIndex(2)
    machine.set_up()
    installs = [call for call in machine.calls() if "pip install" in call]
    assert ["--no-index" in call for call in installs] == [True, True]
    assert "--find-links /my wheels" in installs[0]


def test_too_little_room_is_told_before_any_download(dock, machine):
    dock.engine.source.setCurrentIndex(1)
    assert "The engine needs" in machine.set_up()


def test_a_python_is_fetched_if_none_fits(machine, uv):
    assert machine.set_up() == "The engine is ready."


def test_a_download_with_another_digest_is_not_run(machine, uv):
    uv.write_text(uv.read_text().replace("sha256=", "sha256=0"))
    assert "it was not the expected file" in machine.set_up()
    assert machine.engines() == []


def test_an_engine_of_another_version_is_refused(dock, user, town, fake_engine):
    fake_engine("""echo '{"version": "0.0.1"}'; exit 2""")
    dock.choices.replace(town)
    user.match()
    assert "The engine is CellTrail 0.0.1" in user.messages()[0]


def test_the_health_check_reports_on_the_real_engine(dock, user):
    user.click(dock.engine.runner, "Check")
    assert "works, on Python 3." in dock.engine.status.label.text()


def test_the_sample_needs_no_files(dock, user):
    dock.sample.buttons["Try the sample"].click()
    user.wait(lambda: dock.match.result.shown or user.messages())
    assert dock.match.result.summary["routes"] > 3000
    assert dock.sample.isHidden()
