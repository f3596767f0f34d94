"""The decorators for hot loops, and the cache of their compiled code."""

# ruff: noqa: E402
import hashlib
import sys
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

# numba imports whatever is called `coverage`, and fails on a user's folder or script of that name.
_HIDES_COVERAGE = sys.modules.setdefault("coverage", None) is None  # type: ignore[arg-type]
import numba
from llvmlite import ir  # type: ignore[import-untyped]
from numba.core import cgutils, event, serialize, types
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.extending import intrinsic

if _HIDES_COVERAGE:
    del sys.modules["coverage"]

from .cache import cache_folder, code_digest
from .progress import report_aside

Function = TypeVar("Function", bound=Callable[..., Any])

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def kernel(function: Function) -> Function:
    """Compile a function on its first call, keep the result on disk, and release the GIL."""
    return _compiled(function, _nrt=True, forceinline=False, fastmath=False)


def inlined(function: Function) -> Function:
    """Make a kernel that is compiled into its callers, and counts no references to arrays.

    In a hot loop, that counting costs more than the work. It may neither make nor return an array.
    Its arithmetic may fuse operations and use reciprocals, which changes a result's last bit.
    """
    return _compiled(function, _nrt=False, forceinline=True, fastmath={"contract", "arcp", "nsz"})


def _compiled(function: Function, **options: object) -> Function:
    """An option that is left out would be taken from whichever caller is compiled first."""
    jit: Any = numba.njit
    compiled = jit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
    compiled._cache = _CheckedCache(function)
    return cast(Function, compiled)


def _prefetch(typing_context: Any, row: Any) -> Any:
    """In a kernel, have the processor fetch a row of an array that will soon be read."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> None:
        address, flag = builder.bitcast(args[0], cgutils.voidptr_t), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        fetch = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(fetch, [address, flag(0), flag(3), flag(1)])  # to read, to keep, as data

    return types.void(row), lower


def _borrowed(typing_context: Any, arrays: Any) -> Any:
    """In a kernel, return a tuple of its arguments' arrays that count no references.

    Otherwise each call that is passed the tuple counts all of them. None may outlive the kernel.
    """

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def borrow(kind: Any, value: Any) -> Any:
            if isinstance(kind, types.BaseTuple):
                kinds = enumerate(cast(Any, kind))
                parts = [borrow(own, builder.extract_value(value, n)) for n, own in kinds]
                return context.make_tuple(builder, kind, parts)
            if isinstance(kind, types.Array):
                array = context.make_array(kind)(context, builder, value)
                array.meminfo = array.meminfo.type(None)
                return array._getvalue()
            return value

        return borrow(arrays, args[0])

    return arrays(arrays), lower


prefetch: Callable[[Any], None] = cast(Any, intrinsic)(_prefetch)
borrowed: Callable[[Any], Any] = cast(Any, intrinsic)(_borrowed)


class _CheckedCache(NullCache):
    """One file for each signature, named by all that its machine code depends on.

    numba's own cache misses a change to a callee in another file, runs damaged code, and shares
    an index between processes that compile at once.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._folder = cache_folder("kernels") / code_digest(Path(function.__code__.co_filename))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        with suppress(OSError):
            stored = self._path(sig, target_context.codegen()).read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == hashlib.sha256(code).digest():
                return cast(Any, CompileResult)._rebuild(target_context, *serialize.loads(code))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses, which hold only in this process
            return
        code = cast(Any, serialize).dumps(cres._reduce())
        draft = self._folder / uuid.uuid4().hex
        with suppress(OSError):  # a cache that cannot be written only costs time
            self._folder.mkdir(parents=True, exist_ok=True)
            try:
                draft.write_bytes(hashlib.sha256(code).digest() + code)
                draft.replace(self._path(sig, cres.codegen))
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, sig: Any, codegen: Any) -> Path:
        function, machine = self._function, (numba.__version__, sys.version, codegen.magic_tuple())
        key = repr((function.__module__, [str(kind) for kind in sig], machine))
        digest = hashlib.sha256(key.encode()).hexdigest()[:16]
        return self._folder / f"{function.__name__}-{digest}"


class _Compiling(event.Listener):
    """Reports each of our modules as its kernels are compiled."""

    depth = 0  # a kernel compiles those that it calls

    def on_start(self, started: Any) -> None:
        self.depth += 1
        if (module := started.data["dispatcher"].py_func.__module__).startswith("celltrail."):
            subject = module.rpartition(".")[2].replace("_", " ")
            report_aside(f"compiling {subject}, only this once")

    def on_end(self, ended: Any) -> None:
        self.depth -= 1
        if not self.depth:
            report_aside("")


event.register("numba:compile", _Compiling())  # type: ignore[no-untyped-call]
