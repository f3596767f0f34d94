"""Writing a file so that it appears whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import InputError
from .parameters import Job, Kind
from .settings import Settings

_INPUTS = (Kind.TABLE, Kind.LINES, Kind.MODEL, Kind.MATCHER)


def check_target(job: Job, settings: Settings, suffix: str, may_replace: bool) -> None:
    """Refuse an `out` of the wrong kind, or one that would destroy something."""
    out: Path = settings.out
    if out.suffix.lower() != suffix:
        raise InputError(f"The result is a {suffix} file. Give {out} that ending.")
    if not os.path.lexists(out):
        return
    for parameter in job.parameters:
        source = getattr(settings, parameter.name)
        if parameter.kind in _INPUTS and isinstance(source, str | Path):
            file = Path(str(source).partition("|layername=")[0])
            if file.exists() and out.exists() and out.samefile(file):
                raise InputError(f"{out} holds the {parameter.name}. Choose another result file.")
    if not may_replace:
        raise InputError(f"{out} exists already. Choose another name, or set overwrite.")


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft to write, which takes the place of `path` only if the block succeeds."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Beside the target, because a rename is atomic only within one file system.
        with tempfile.TemporaryDirectory(prefix=".celltrail-", dir=path.parent) as folder:
            draft = Path(folder, path.name)
            yield draft
            draft.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror or error}). Check that the disk has room"
            " and that no program has the file open, or choose another place."
        ) from error
