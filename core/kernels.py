"""The decorator for hot loops."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from .folders import cache_folder, code_digest

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a function on its first call, keep the result on disk, and release the GIL.

    numba's own cache misses a change to a callee in another file. Ours is keyed by the code of
    every module that the kernel's own imports.
    """
    module = Path(function.__code__.co_filename)
    config: Any = numba.config
    usual = config.CACHE_DIR
    config.CACHE_DIR = str(cache_folder("kernels") / code_digest(module))
    try:
        return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
    finally:
        config.CACHE_DIR = usual
