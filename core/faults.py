"""Failures that are neither the input's nor a bug's: too little room, or a damaged installation."""

import errno
import shutil
import traceback
from pathlib import Path

from .errors import InputError
from .folders import cache_folder

_REPAIR = "Repair the engine in the panel, or install CellTrail again."


def explained(error: Exception) -> InputError | None:
    """Return what to tell the user of such a failure, or None for any other."""
    # By name, since a job loads only some of these libraries.
    kind = type(error).__module__.partition(".")[0].strip("_"), type(error).__name__
    said = str(error).partition("\n")[0]
    if kind == ("torch", "OutOfMemoryError") or "MPS backend out of memory" in said:
        return InputError(
            "The GPU has too little free memory. Lower batch_size, or set device to cpu. The best"
            " model so far, if any, is kept."
        )
    is_refused = "can't allocate memory" in said or "can't start new thread" in said
    if isinstance(error, MemoryError) or kind == ("duckdb", "OutOfMemoryException") or is_refused:
        return InputError(
            "This machine has too little free memory. Close other programs, lower threads, or give"
            " the roads of a smaller area."
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return InputError(f"The disk of {error.filename or cache_folder('')} is full. Free some.")
    if isinstance(error, ImportError) and not (error.name or "").startswith("celltrail"):
        return InputError(f"A library cannot be loaded ({said}). {_REPAIR}")
    if isinstance(error, OSError) and getattr(error, "winerror", 0) in (126, 1114):
        return InputError("torch cannot be loaded. Install the current Visual C++ Redistributable.")
    return None


def cleared_damaged_kernels(error: Exception) -> bool:
    """Remove the compiled kernels if reading them back is what failed, and say whether it was."""
    frames = traceback.extract_tb(error.__traceback__)
    if not any(
        Path(frame.filename).parts[-3:] == ("numba", "core", "caching.py") and "load" in frame.name
        for frame in frames
    ):
        return False
    for folder in cache_folder("kernels").iterdir():
        shutil.rmtree(folder, ignore_errors=True)
    return True
