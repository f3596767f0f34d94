"""The jobs: one module each, named as in `parameters.JOBS`, with a function `run`."""

import importlib
from collections.abc import Mapping
from typing import Any

from ..parameters import JOBS
from ..progress import Listener, Progress
from ..settings import check

Summary = dict[str, Any]
"""What a job reports when it ends. It converts to JSON."""


def run(name: str, given: Mapping[str, Any], listener: Listener | None = None) -> Summary:
    """Run a job, importing only what that job needs."""
    settings = check(JOBS[name], given)
    progress = Progress(listener)
    summary: Summary = importlib.import_module(f".{JOBS[name].identifier}", __package__).run(
        settings, progress
    )
    seconds = {phase: round(total, 4) for phase, total in progress.seconds.items()}
    return {"job": name, **summary, "seconds": seconds}
