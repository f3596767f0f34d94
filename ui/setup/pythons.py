"""Finding a Python that can carry the engine, or fetching one."""

from __future__ import annotations

import hashlib
import io
import os
import platform
import shutil
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path

from qgis.core import QgsBlockingNetworkRequest, QgsFeedback
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkRequest

from ..engine import PLUGIN
from ..errors import CancelledError, JobError
from .commands import Commands

VERSIONS = ("3.11", "3.12", "3.13")  # that the pinned libraries have wheels for
UV_BUILDS = PLUGIN / "resources" / "uv.txt"
BY_HAND = f"Install Python {VERSIONS[0]} to {VERSIONS[-1]} yourself, and try again."

# Debian's Python lacks ensurepip unless python3-venv is installed.
_PROBE = (
    "import ensurepip, ssl, sys, venv; assert sys.maxsize > 2**32;"
    " print('%d.%d' % sys.version_info[:2]); print(ascii(sys.executable))"
)
_PROCESSORS = {"amd64": "x86_64", "aarch64": "arm64"}
# A program that is started from the Finder has none of these on its PATH.
_MAC_FOLDERS = ("/opt/homebrew/bin", "/usr/local/bin")


def find_python(commands: Commands, fetched: Path) -> list[str] | None:
    """Return the command of a Python that fits: one `fetched` before, or the computer's own."""
    for command in _candidates(commands, fetched):
        succeeded, lines = commands.run(*command, "-I", "-c", _PROBE)
        if succeeded and set(lines) & set(VERSIONS):
            return command
    return None


def fetch_python(
    commands: Commands, fetched: Path, scratch: Path, feedback: QgsFeedback
) -> list[str]:
    """Have uv download a Python into the folder `fetched`, and return its command."""
    uv = scratch / ("uv.exe" if os.name == "nt" else "uv")
    with zipfile.ZipFile(io.BytesIO(_download(_uv_wheel(), feedback))) as wheel:
        uv.write_bytes(wheel.read(next(n for n in wheel.namelist() if n.endswith(f"/{uv.name}"))))
    uv.chmod(0o700)
    privately = "--no-bin", "--no-registry", "--no-cache", "--install-dir", fetched
    lines = commands.run(uv, "python", "install", VERSIONS[0], "--system-certs", *privately).lines
    if not (python := find_python(commands, fetched)):
        raise JobError(f"Python could not be downloaded ({' '.join(lines[-1:])}). {BY_HAND}")
    return python


def _candidates(commands: Commands, fetched: Path) -> Iterator[list[str]]:
    for pattern in ("cpython-*/bin/python3", "cpython-*/python.exe"):
        yield from ([str(python)] for python in sorted(fetched.glob(pattern)))
    folders = commands.environment.get("PATH", "").split(os.pathsep)
    if sys.platform == "darwin":  # QGIS's own signed Python refuses pip's extension modules
        folders = [folder for folder in (*folders, *_MAC_FOLDERS) if ".app/" not in folder]
    path = os.pathsep.join(folders)
    if launcher := shutil.which("py", path=path):
        yield from ([launcher, f"-{version}"] for version in VERSIONS)
    for name in (*(f"python{version}" for version in VERSIONS), "python3", "python"):
        if python := shutil.which(name, path=path):
            yield [python]


def _uv_wheel() -> str:
    processor = platform.machine().lower()
    own = [platform.system(), _PROCESSORS.get(processor, processor)]
    for *build, address in map(str.split, UV_BUILDS.read_text().splitlines()):
        if build == own:
            return address
    raise JobError(f"No Python can be fetched for {' on '.join(own)}. {BY_HAND}")


def _download(address: str, feedback: QgsFeedback) -> bytes:
    """Fetch a file through QGIS's network settings, and check it against its digest."""
    address, _, digest = address.partition("#sha256=")
    request = QgsBlockingNetworkRequest()
    request.get(QNetworkRequest(QUrl(address)), True, feedback)
    if feedback.isCanceled():
        raise CancelledError
    content = request.reply().content().data()
    if hashlib.sha256(content).hexdigest() != digest:
        problem = request.errorMessage() or "it was not the expected file"
        raise JobError(f"{address} could not be downloaded ({problem}). {BY_HAND}")
    return content
