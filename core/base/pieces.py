"""Tables in pieces that can be sent from one machine to another."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from .arrays import Ints


def cut_up(rows: pa.Table, number: Ints) -> Iterator[tuple[int, pa.Table]]:
    """Yield each number that any row has, with those rows in their order."""
    order = np.argsort(number, kind="stable")
    rows = rows.take(order)
    for own, first, size in zip(*np.unique(number[order], True, False, True), strict=True):
        yield int(own), rows.slice(first, size)


def pack(rows: pa.Table) -> bytes:
    """Return rows as bytes. Unlike a pickle, they hold nothing of the table that was sliced."""
    sink, options = pa.BufferOutputStream(), pa.ipc.IpcWriteOptions(compression="lz4")
    with pa.ipc.new_stream(sink, rows.schema, options=options) as writer:
        writer.write_table(rows)
    return bytes(sink.getvalue())


def unpack(packed: bytes) -> pa.Table:
    """Return the rows that were packed."""
    return pa.ipc.open_stream(packed).read_all()
