"""Writing a file so that it appears whole or not at all."""

import os
import shutil
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import filelock

from ..base.errors import InputError, ResourceError
from ..base.options import Target
from ..parameters import DRAFT, UNFINISHED

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = r"^([=+@\t\r]|-(?!\d+(?::\d+-\d+)?$))"  # how one starts, but for ids such as -7:0-3
_NO_SUCH_PLACE = (FileExistsError, FileNotFoundError, IsADirectoryError, NotADirectoryError)
_LOCK, _KEEP = "lock", "resumable"


def check_target(target: Target, suffix: str) -> None:
    """Refuse an `out` of the wrong kind, or one that would destroy something."""
    if target.out and target.out.suffix.lower() != suffix:
        raise InputError(f"The result is a {suffix} file. Give {target.out} that ending.")
    check_free(target, filter(None, [target.out]))


def check_free(target: Target, paths: Iterable[Path]) -> None:
    """Refuse to write over an input, or over anything else unless that was asked for."""
    for path in filter(os.path.lexists, paths):
        for name, file in target.inputs.items():
            if file.exists() and path.exists() and path.samefile(file):
                raise InputError(f"{path} holds the {name}. Choose another place.")
        if path.is_dir() and path.suffix not in (".parquet", ".index"):
            raise InputError(f"{path} is a folder. Move it, or choose another place.")
        if not target.overwrite:
            raise InputError(f"{path} exists already. Choose another place, or set overwrite.")
        with _writing(path):  # Windows refuses this for an open file: say so before the work
            path.replace(path)


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    # Beside the target, because a rename is atomic only within one file system.
    # Not by tempfile, whose folders on Windows make their files unreadable to colleagues.
    folder = path.with_name(f"{DRAFT}{uuid.uuid4().hex[:8]}")
    with _writing(path):
        folder.mkdir()
        try:
            yield (draft := folder / path.name)
            draft.replace(path)
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def work_folder(out: Path, resume: bool) -> Iterator[Path]:
    """Yield the folder in which a result is made, which one job at a time can have.

    It starts empty unless the run is to `resume`. It ends with the block, unless that fails after
    `keep_if_stopped`.
    """
    folder = out.with_name(out.name + UNFINISHED)
    with _writing(out):
        folder.mkdir(mode=0o770, exist_ok=True)
        try:
            lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise ResourceError(
                f"Another job is writing {out}. Wait, or choose another name."
            ) from None
        has_ended = False
        try:
            with lock:
                for left in folder.iterdir():
                    is_spill = left.name.startswith("celltrail-")
                    if left.name != _LOCK and (is_spill or not resume):
                        shutil.rmtree(left) if left.is_dir() else left.unlink()
                yield folder
                has_ended = True
        finally:
            if has_ended or not (folder / _KEEP).exists():
                shutil.rmtree(folder, ignore_errors=True)


def rename_all(moves: Mapping[Path, Path]) -> None:
    """Move files in turn, and back again if one fails. Only the last may replace anything."""
    with ExitStack() as undoing:
        for source, target in moves.items():
            source.replace(target)
            undoing.callback(target.replace, source)
        undoing.pop_all()


def write_csv(table: "pd.DataFrame", path: Path, encoding: str = "utf-8-sig") -> None:
    """Write a table in which a spreadsheet finds no formula and, by its mark, knows UTF-8."""
    texts = table.select_dtypes(exclude="number").astype("string")
    safe = {str(name): texts[name].str.replace(_FORMULA, r"'\1", regex=True) for name in texts}
    table.assign(**safe).to_csv(path, index=False, encoding=encoding)


def keep_if_stopped(folder: Path) -> None:
    """Mark a work folder as holding enough to be worth resuming."""
    (folder / _KEEP).touch()


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise (InputError if isinstance(error, _NO_SUCH_PLACE) else ResourceError)(
            f"{path} cannot be written ({error.strerror or error}). Check that the disk has room"
            " and that no program has the file open, or choose another place."
        ) from error
