"""Where a job's tables go: into a GeoPackage and Parquet beside it, or into memory."""

import glob
import json
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from itertools import chain, islice
from pathlib import Path
from queue import SimpleQueue
from threading import Event
from typing import Any, cast

import pyarrow as pa

from ..base.errors import InputError, ResourceError
from ..base.options import Target
from ..parameters import VERSION
from .damage import CHECKSUM, ROUTES, UNSEALED, seal
from .files import check_free, check_target, rename_all, work_folder
from .geopackage import write_geopackage
from .link_index import IndexWriter, holds_index
from .parquet import count_rows, read_parquet
from .parts import Parts, holds_parts

FORMAT_VERSION = 1
_PLOTS = {"flows": "counts.png", "sweep": "heat.png"}  # by job
_INDEX, _INDEXED = "index", ("route_links", "trips")  # its folder, and the layers it is made of


class ResultWriter:
    """Collects a run's tables by layer. Without a work folder, they stay in memory."""

    def __init__(self, out: Path | None, work: Path | None) -> None:
        self._out, self.work = out, work
        self.parts = Parts(work.absolute()) if work else None
        self._held: dict[str, list[pa.Table]] = {}
        self._companions: dict[Path, Path] = {}  # drafts, and their places
        self._index: IndexWriter | None = None  # if it is written ahead
        self._written: dict[str, range] = {}  # the layers that are, with their bytes

    def add(self, **tables: pa.Table) -> None:
        """Append rows to layers. An empty table still makes its layer."""
        for layer, table in tables.items():
            self._held.setdefault(layer, []).append(table)

    def note(self, **facts: str) -> None:
        """Add facts about the run to the layer `run`."""
        self.add(run=pa.table({"key": list(facts), "value": list(facts.values())}))

    def shared_parts(self) -> Parts:
        """Return the parts, for a cluster to write."""
        if self.parts is None:
            raise InputError("On a cluster the result goes to files. Give out, in a shared folder.")
        return self.parts

    def add_plot(self, write: Callable[[Path], None], job: str = "flows") -> str | None:
        """Write the plot that will lie beside the result, if that is a file. Return its path."""
        if not (self._out and self.work):
            return None
        draft = self.work / _PLOTS[job]
        self._companions[draft] = target = self._out.with_suffix(f".{draft.name}")
        write(draft)
        return str(target)

    @contextmanager
    def writing_ahead(self) -> Iterator[Callable[[int], None]]:
        """Yield a function to call with the number of each part that has routes, in their order.

        Meanwhile a thread does most of the work of `finish`: the routes' lines, and the index.
        """
        parts, numbers = self.shared_parts(), SimpleQueue[int | None]()
        draft, stop = parts.folder / cast(Path, self._out).name, Event()
        self._index = index = IndexWriter(parts.folder / _INDEX)
        failures: list[Exception] = []

        def routes() -> Iterator[pa.Table]:
            try:
                for number in iter(numbers.get, None):
                    if stop.is_set():
                        raise CancelledError
                    index.add(*(parts.file(layer, number) for layer in _INDEXED))
                    yield read_parquet(parts.file(ROUTES, number))
            except Exception as error:
                failures.append(error)
                raise

        def write() -> None:
            try:
                if first := list(islice(rest := routes(), 1)):
                    self._written = write_geopackage(draft, {ROUTES: chain(first, rest)})
            finally:
                if failures:  # of which GDAL passes on only the text
                    raise failures[0]

        def append(number: int) -> None:
            if writing.done():
                writing.result()
            numbers.put(number)

        with ThreadPoolExecutor(1) as pool:
            writing = pool.submit(write)
            try:
                yield append
                numbers.put(None)
                writing.result()
            finally:
                stop.set()
                numbers.put(-1)  # which wakes the thread

    def finish(
        self, parts: Iterable[int] = (), beside: Collection[str] = (), bulky: Collection[str] = ()
    ) -> dict[str, Any]:
        """Put the result in its place, and return what the summary says of where it is.

        Of the parts' layers, those `beside` are kept as Parquet, and the `bulky` ones only so.
        """
        if not (self._out and self.parts):
            tables = {name: pa.concat_tables(own) for name, own in self._held.items()}
            return {"layers": sorted(tables), "tables": tables}
        files, folder = self.parts.keep_only(parts), self.parts.folder
        kept = {
            layer: self._out.with_suffix(f".{layer}.parquet") for layer in files if layer in beside
        }
        new = self._companions | {folder / layer: target for layer, target in kept.items()}
        if kept:
            rows = {layer: sum(map(count_rows, files[layer])) for layer in kept}
            noted = {layer: {"folder": kept[layer].name, "rows": rows[layer]} for layer in kept}
            self.note(beside=json.dumps(noted))
        if kept.keys() >= set(_INDEXED):
            new |= self._finish_index(self._out, folder, [files[layer] for layer in _INDEXED])
        streamed = {
            name: map(read_parquet, own) for name, own in files.items() if name not in bulky
        }
        self.note(**{CHECKSUM: UNSEALED})
        draft, layers = folder / self._out.name, streamed | self._held
        spans = self._written | write_geopackage(
            draft, {name: own for name, own in layers.items() if name not in self._written}
        )
        seal(draft, spans.get(ROUTES, range(0)) if bulky else range(0))
        earlier = _companions_of(self._out) + _journals_of(self._out)
        away = {old: folder / f"replaced {old.name}" for old in earlier}
        for taken in filter(os.path.lexists, set(new.values()) - set(away)):
            raise InputError(
                f"{taken} is in the way of the result. Move it, or choose another name."
            )
        rename_all({**away, **new, draft: self._out})
        folders = {layer: str(path) for layer, path in kept.items()}
        where = {"out": str(self._out), "layers": sorted(layers)}
        return where | ({"beside": folders} if kept else {})

    def _finish_index(self, out: Path, work: Path, files: list[list[Path]]) -> dict[Path, Path]:
        """Return the index's draft with its place, if there is one."""
        if not (index := self._index):
            index = IndexWriter(work / _INDEX)
            for own in zip(*files, strict=True):
                index.add(*own)
        if not (identity := index.finish()):
            return {}
        place = out.with_suffix(f".{_INDEX}")
        self.note(index=json.dumps({"folder": place.name, "files": identity}))
        return {index.folder: place}


@contextmanager
def open_writer(target: Target) -> Iterator[ResultWriter]:
    """Yield the writer of a run. Nothing takes the place of `target.out` before `finish`."""
    if out := target.out:
        check_target(target, ".gpkg")
        check_free(target, _companions_of(out))
        _check_closed(out)
    with work_folder(out, target.resume) if out else nullcontext() as work:
        if out and work:
            for left in (work / out.name, *_journals_of(work / out.name)):  # a killed run's
                left.unlink(missing_ok=True)
        writer = ResultWriter(out, work)
        versions = {"format_version": str(FORMAT_VERSION), "version": VERSION}
        writer.note(**versions, job=target.job, settings=target.settings)
        yield writer


def _companions_of(out: Path) -> list[Path]:
    """Return what belongs to an earlier result, and no file of the user's that is named alike."""
    folders = out.parent.glob(f"{glob.escape(out.stem)}.*.parquet")
    own = [f for f in folders if f.with_suffix("").stem == out.stem and holds_parts(f)]
    own += filter(holds_index, [out.with_suffix(f".{_INDEX}")])
    plots = (out.with_suffix(f".{ending}") for ending in _PLOTS.values())
    return own + [plot for plot in plots if plot.is_file() and out.is_file()]


def _journals_of(path: Path) -> list[Path]:
    """Return what SQLite has left beside a file. It would apply that to a new file of that name."""
    journals = (path.with_name(path.name + ending) for ending in ("-journal", "-wal", "-shm"))
    return [journal for journal in journals if journal.is_file()]


def _check_closed(out: Path) -> None:
    journal = out.with_name(out.name + "-wal")
    if out.exists() and journal.exists() and journal.stat().st_size:
        raise ResourceError(f"{out} is being edited. Close it there, or choose another name.")
