"""The decorator for hot loops."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from .folders import cache_folder, code_digest
from .progress import report_compiling

Function = TypeVar("Function", bound=Callable[..., Any])


class _Compiling(event.Listener):
    """Reports each of our modules as its kernels are compiled."""

    depth = 0  # a kernel compiles those that it calls

    def on_start(self, started: Any) -> None:
        self.depth += 1
        if (module := started.data["dispatcher"].py_func.__module__).startswith(__package__):
            report_compiling(module.rpartition(".")[2].replace("_", " "))

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if not self.depth:
            report_compiling("")


event.register("numba:compile", _Compiling())  # type: ignore[no-untyped-call]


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
