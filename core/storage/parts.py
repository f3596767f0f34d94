"""The finished batches of a run, on disk, so that memory stays flat and a stopped run can go on."""

import json
import re
import uuid
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from .damage import crc32
from .parquet import write_parquet


def holds_parts(folder: Path) -> bool:
    """Say whether a path is a folder of one layer's parts, and of nothing else."""
    names = [file.name for file in folder.iterdir()] if folder.is_dir() else []
    return bool(names) and all(re.fullmatch(r"part-\d+\.parquet", name) for name in names)


class Parts(NamedTuple):
    """A folder with a Parquet file for each layer and batch, and a receipt for each batch."""

    folder: Path

    def write(self, number: int, tables: Mapping[str, pa.Table], receipt: dict[str, Any]) -> None:
        """Store a batch. Two attempts at one batch, as a cluster may make, do no harm."""
        if self.receipt(number).get("digest") != receipt.get("digest"):  # it is another run's
            self._receipt(number).unlink(missing_ok=True)
        draft = self.folder / f"draft-{uuid.uuid4().hex}"
        layers = {}
        for layer, table in tables.items():
            write_parquet(table, draft)
            layers[layer] = crc32(draft)
            (self.folder / layer).mkdir(exist_ok=True)
            draft.replace(self.file(layer, number))
        noted = {"layers": layers, **receipt}
        draft.write_text(json.dumps(noted | {"crc32": _checksum(noted)}))
        draft.replace(self._receipt(number))

    def receipt(self, number: int) -> dict[str, Any]:
        """Return what was noted of a batch; nothing unless its files are as they were written."""
        with suppress(OSError, ValueError):
            receipt: dict[str, Any] = json.loads(self._receipt(number).read_text())
            if receipt.pop("crc32", None) == _checksum(receipt) and all(
                crc32(self.file(layer, number)) == crc for layer, crc in receipt["layers"].items()
            ):
                return receipt
        return {}

    def file(self, layer: str, number: int) -> Path:
        """Return where a batch's rows of a layer are."""
        return self.folder / layer / f"part-{number:06}.parquet"

    def keep_only(self, numbers: Iterable[int]) -> dict[str, list[Path]]:
        """Return these batches' files by layer, and remove any that an earlier run left."""
        files: dict[str, list[Path]] = {}
        for number in numbers:
            for layer in json.loads(self._receipt(number).read_text())["layers"]:
                files.setdefault(layer, []).append(self.file(layer, number))
        for layer, kept in files.items():
            kept.sort()  # by name, as readers take them: the index counts trips in this order
            for stale in set((self.folder / layer).iterdir()).difference(kept):
                stale.unlink()
        return files

    def _receipt(self, number: int) -> Path:
        return self.folder / f"part-{number:06}.json"


def _checksum(receipt: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(receipt).encode())
