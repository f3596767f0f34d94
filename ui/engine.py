"""Where the engine is, and the environment that it runs in."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import quote

from qgis.core import QgsNetworkAccessManager, QgsSettings
from qgis.PyQt.QtCore import QUrl
from qgis.PyQt.QtNetwork import QNetworkProxy

from .errors import JobError

PYTHON_SETTING = "celltrail/python"
PLUGIN = Path(__file__).resolve().parents[1]
NO_WINDOW = 0x08000000 if os.name == "nt" else 0  # or Windows would open a console for each child

# These point at QGIS's own libraries and data, which the engine's must not load.
_QGIS_VARIABLES = ("PYTHON", "PROJ_", "GDAL", "QT")
# Threads that spin while they wait starve the rest on a busy machine.
_THREAD_VARIABLES = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_NUM_THREADS": "1"}


def python() -> Path:
    """Return the engine's interpreter: the user's choice, or that of the plugin's `.venv`."""
    path = Path(QgsSettings().value(PYTHON_SETTING) or python_in(PLUGIN / ".venv"))
    if not path.is_file():
        raise JobError("CellTrail's engine was not found. Set it up in the panel, under Engine.")
    return path


def python_in(environment: Path) -> Path:
    """Return the interpreter of a virtual environment."""
    return environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


def environment() -> dict[str, str]:
    """Return QGIS's environment variables, less those about QGIS itself, with its proxy."""
    kept = {name: text for name, text in os.environ.items() if not name.startswith(_QGIS_VARIABLES)}
    if windows_root := kept.get("OSGEO4W_ROOT"):  # Windows looks for libraries on the PATH
        folders = kept["PATH"].split(os.pathsep)
        others = (folder for folder in folders if not Path(folder).is_relative_to(windows_root))
        kept["PATH"] = os.pathsep.join(others)
    return {**kept, **_THREAD_VARIABLES, **_proxy_variables()}


def _proxy_variables() -> dict[str, str]:
    network = QgsNetworkAccessManager.instance()
    proxy = network.fallbackProxy()
    if not proxy.hostName():
        return {}
    scheme = "socks5h" if proxy.type() == QNetworkProxy.ProxyType.Socks5Proxy else "http"
    login = f"{quote(proxy.user(), '')}:{quote(proxy.password(), '')}@" if proxy.user() else ""
    address = f"{scheme}://{login}{proxy.hostName()}:{proxy.port()}"
    direct = ",".join(QUrl.fromUserInput(url).host() for url in network.noProxyList())
    return {"http_proxy": address, "https_proxy": address, "no_proxy": direct}
