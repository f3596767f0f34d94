"""QGIS runs this at its start. It calls `main` of the script that `scripts/desktop` was given."""

import os
import runpy
import sys
import traceback
from pathlib import Path

from qgis.PyQt.QtCore import QTimer


def drive() -> None:
    """Fail on the terminal, where QGIS would wait in a dialog that nobody may see."""
    try:
        script = runpy.run_path(os.environ["CELLTRAIL_SCRIPT"])
        script["main"](Path(os.environ["CELLTRAIL_FOLDER"]).resolve())
    except Exception:
        traceback.print_exc(file=sys.__stderr__)
        os._exit(1)


QTimer.singleShot(0, drive)  # once QGIS has finished starting
