"""Building the engine's environment. Nothing outside its folder is changed."""

from __future__ import annotations

import os
import shutil
import sys
import tempfile
import zlib
from pathlib import Path

from qgis.core import QgsApplication, QgsFeedback, QgsMessageLog, QgsSettings
from qgis.PyQt.QtCore import QStandardPaths

from ...core.parameters import Job
from .. import engine
from ..errors import JobError
from ..run import Listener, Summary, Work
from .commands import Commands
from .pythons import BY_HAND, fetch_python, find_python

SET_UP = Job("set-up", "Set up the engine", "Install the engine in a folder of its own.", ())
SIZES_GB = {"cpu": 2.5, "cuda": 7.0}  # on disk, rounded up
PINS = engine.PLUGIN / "resources" / "engine.txt"

# PyPI's torch is built for CUDA on Linux and for the CPU elsewhere. The others are PyTorch's own.
_TORCH_INDEXES = {
    ("linux", "cpu"): "https://download.pytorch.org/whl/cpu",
    ("win32", "cuda"): "https://download.pytorch.org/whl/cu130",
}
_SOURCES = ("pyproject.toml", "README.md", "LICENSE", "__init__.py", "core", "models", "resources")
_PIP = ("-I", "-m", "pip", "install", "--no-input", "--disable-pip-version-check", "--no-cache-dir")


def home() -> Path:
    """Return the folder of the engines. On Windows, unlike QGIS's profile, it does not roam."""
    data = QStandardPaths.writableLocation(QStandardPaths.StandardLocation.GenericDataLocation)
    return Path(data, "celltrail")


class Installation(Work):
    """One attempt. It builds beside any earlier engine, which works on until this one does."""

    def __init__(self, device: str, wheels: Path | None = None) -> None:
        """Download the libraries for a device, or take them from a folder of `wheels`."""
        super().__init__(SET_UP)
        self._device, self._wheels, self._home = device, wheels, home()
        self._environment, self._feedback = engine.environment(), QgsFeedback()
        profile = zlib.crc32(os.fsencode(QgsApplication.qgisSettingsDirPath()))
        folders = [self._home / f"engine-{profile:08x}-{side}" for side in "ab"]
        in_use = folders[0] in Path(QgsSettings().value(engine.PYTHON_SETTING) or "").parents
        self._folder, self._earlier = reversed(folders) if in_use else folders

    def cancel(self, *, wait: bool = False) -> None:
        """Stop a download too."""
        self._feedback.cancel()
        super().cancel(wait=wait)

    def _do(self, report: Listener) -> Summary:
        shutil.rmtree(self._folder, ignore_errors=True)
        try:
            self._home.mkdir(parents=True, exist_ok=True)
            if shutil.disk_usage(self._home).free < 1e9 * (size_gb := SIZES_GB[self._device]):
                raise JobError(f"The engine needs {size_gb:g} GB in {self._home}. Free some.")
            # Not in the system's temporary folder, which may be too small for the downloads.
            with tempfile.TemporaryDirectory(dir=self._home) as scratch:
                self._build(Path(scratch), report)
        except BaseException:
            shutil.rmtree(self._folder, ignore_errors=True)
            raise
        python = str(engine.python_in(self._folder))
        QgsSettings().setValue(engine.PYTHON_SETTING, python)
        shutil.rmtree(self._earlier, ignore_errors=True)
        return {"python": python}

    def _build(self, scratch: Path, report: Listener) -> None:
        commands = Commands({**self._environment, "TMPDIR": str(scratch)}, self._stop)
        pins = [line for line in PINS.read_text().splitlines() if not line.startswith("#")]
        python, fetched = engine.python_in(self._folder), self._home / "python"

        def step(first: float, last: float, message: str, *command: object) -> None:
            collected = []

            def follow(line: str) -> None:
                if line.startswith("Collecting"):
                    collected.append(line)
                done = first + (last - first) * min(len(collected) / len(pins), 1)
                if line.startswith(("Downloading", "Installing collected", "Processing")):
                    report(done, f"{message}: {line.replace(str(self._wheels), '')[:60]}", {})

            report(first, message, {})
            succeeded, lines = commands.run(*command, on_line=follow)
            if not succeeded:
                QgsMessageLog.logMessage("\n".join(lines), "CellTrail")
                cure = "the folder of wheels" if self._wheels else "the network and QGIS's proxy"
                raise JobError(
                    f"{message} failed: {' '.join(lines[-1:])} Check {cure}. The Log Messages"
                    " panel has the details."
                )

        report(0, "Looking for a Python", {})
        if not (base := find_python(commands, fetched)):
            if self._wheels:  # whoever installs from a folder wants no download
                raise JobError(f"This computer has no Python that fits. {BY_HAND}")
            report(0.02, "Downloading a Python", {})
            base = fetch_python(commands, fetched, scratch, self._feedback)
        step(0.08, 0.1, "Making the environment", *base, "-I", "-m", "venv", self._folder)

        pip = (python, *_PIP, "--only-binary", ":all:")
        offline = ("--no-index", "--find-links", self._wheels) if self._wheels else ()
        if (index := _TORCH_INDEXES.get((sys.platform, self._device))) and not offline:
            torch = next(pin for pin in pins if pin.startswith("torch=="))
            step(0.1, 0.1, "Installing torch", *pip, "--no-deps", "--index-url", index, torch)
        step(0.3, 0.65, "Installing the libraries", *pip, *offline, "--requirement", PINS)
        alone = "--no-deps", "--no-index", "--no-build-isolation"
        step(0.8, 0.8, "Installing CellTrail", python, *_PIP, *alone, _copied_sources(scratch))
        check = "-I", "-m", "celltrail.core.cli", "check"
        step(0.85, 0.85, "Compiling and checking the engine", python, *check)


def _copied_sources(scratch: Path) -> Path:
    """Return a copy of the engine's code, since pip would build inside the plugin's folder."""
    (copy := scratch / "celltrail").mkdir()
    for source in (engine.PLUGIN / name for name in _SOURCES):
        (shutil.copytree if source.is_dir() else shutil.copyfile)(source, copy / source.name)
    return copy
