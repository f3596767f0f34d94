"""Records in order and without duplicates, as plain numbers: in memory, or in a file if many."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..base.arrays import Ints, Rows

_HELD_BYTES = 8 << 20


class SortedRows:
    """The rows of tracks, one track after the other."""

    def __init__(
        self,
        stream: Iterable[pa.RecordBatch],
        kind: np.dtype[Any],
        tracks: int,
        silence_s: float,
        file: Path,
    ) -> None:
        """The stream is sorted, and has the fields of `kind` and `track`, which counts from 0."""
        self._kind, self._file, self._held = kind, file, bytearray()
        self.streamed = self.kept = 0
        self.sizes: Ints = np.zeros(tracks, np.int64)
        self.period_s = np.inf, -np.inf
        self.is_on_disk = False
        silences: list[Ints] = [np.zeros(0, np.int64)]
        track, rows = np.array([-1]), np.zeros(1, kind)
        for batch in stream:
            # The last row so far goes in front, to be compared with.
            track = np.r_[track[-1], batch["track"].to_numpy()]
            last, rows = rows[-1], np.empty(len(track), kind)
            rows[0] = last
            for name in kind.names or ():
                rows[name][1:] = batch[name].to_numpy()
            goes_on = track[1:] == track[:-1]
            is_new = ~goes_on | (rows[1:] != rows[:-1])
            is_late = goes_on & (np.diff(rows["time_s"]) > silence_s)
            silences.append(self.kept + np.flatnonzero(is_late[is_new]))
            which, sizes = np.unique(track[1:][is_new], return_counts=True)
            self.sizes[which] += sizes
            self.streamed += len(batch)
            self._append(rows[1:] if is_new.all() else rows[1:][is_new])
        self.after_silence = np.concatenate(silences)  # the rows that follow a longer gap than that

    def take(self, row: Ints) -> Rows:
        """Return some rows. No file stays open, so its pages do not count as memory for long."""
        if self.is_on_disk:
            return np.asarray(np.memmap(self._file, self._kind, "r")).take(row)
        return np.frombuffer(self._held, self._kind).take(row)

    def _append(self, rows: Rows) -> None:
        self.kept += len(rows)
        time_s, (first, last) = rows["time_s"], self.period_s
        self.period_s = float(time_s.min(initial=first)), float(time_s.max(initial=last))
        self._held += rows.tobytes()
        self.is_on_disk |= len(self._held) > _HELD_BYTES
        if self.is_on_disk:
            with self._file.open("ab") as file:
                file.write(self._held)
            self._held = bytearray()
