"""The tables and plots of an evaluation, as JSON and as files."""

import json
import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ..errors import InputError
from ..outputs import whole_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DECIMALS = 4
_FORMULA = r"^([=+\-@\t\r])"  # a spreadsheet runs a cell that starts so


def as_rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a table for the summary, with None for what is unknown."""
    rows: list[dict[str, Any]] = json.loads(table.round(DECIMALS).to_json(orient="records"))
    return rows


def check_free(paths: Iterable[Path], inputs: Mapping[str, Any], overwrite: bool) -> None:
    """Refuse to write over an input, or over any other file unless that was asked for."""
    sources = {name: s.partition("|")[0] for name, s in inputs.items() if isinstance(s, str)}
    for path in filter(os.path.lexists, paths):
        for name, source in sources.items():
            if os.path.realpath(source) == os.path.realpath(path):
                raise InputError(f"{path} holds the {name}. Choose another folder.")
        if path.is_dir():
            raise InputError(f"{path} is a folder. Move it, or choose another place.")
        if not overwrite:
            raise InputError(f"{path} exists already. Choose another folder, or set overwrite.")


def write_all(files: Mapping[Path, "pd.DataFrame | Figure"]) -> None:
    """Write tables and plots. None takes its place until all are written."""
    with ExitStack() as stack:
        for path, content in files.items():
            draft = stack.enter_context(whole_file(path))
            if isinstance(content, pd.DataFrame):
                _write_csv(content, draft)
            else:
                content.savefig(draft)


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    texts = table.select_dtypes(exclude="number").astype("string")
    safe = {str(name): texts[name].str.replace(_FORMULA, r"'\1", regex=True) for name in texts}
    # With a byte order mark, spreadsheets know the text for UTF-8.
    table.assign(**safe).round(DECIMALS).to_csv(path, index=False, encoding="utf-8-sig")
