"""Parquet, Arrow (Feather) and ORC, a batch of rows at a time."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import reduce
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from monitor.files.chunk import Chunk, ReadRequest
from monitor.files.source import Source, TableSource

ROWS = 1 << 17


Batches = Callable[[list[str]], Iterable[pa.RecordBatch]]
"""Given the columns that are wanted."""


def read_columnar(source: Source, request: ReadRequest) -> Iterator[Chunk]:
    with _opened(source) as (schema, batches):
        if not (leaves := list(_leaves(schema))):
            return
        names = [".".join(leaf) for leaf in leaves]
        found = request.find(source.name, names)
        first = 1
        for batch in batches(list({names[place.column] for place in found.values()})):
            cells = (_cells(batch, leaves[place.column]) for place in found.values())
            yield request.chunk(found, cells, range(first, first + len(batch)))
            first += len(batch)
        if first == 1:  # no rows, but the columns are known
            yield request.chunk(found, [pa.array([], pa.string())] * len(found), [])


@contextmanager
def _opened(source: Source) -> Iterator[tuple[pa.Schema, Batches]]:
    if isinstance(source, TableSource):
        with source.failing_by_name():
            yield source.table.schema, lambda columns: source.table.to_batches(ROWS)
    else:
        with source.random_access() as stream:
            yield {"parquet": _parquet, "arrow": _arrow, "orc": _orc}[source.format](stream)


def _parquet(stream: IO[bytes]) -> tuple[pa.Schema, Batches]:
    file = pyarrow.parquet.ParquetFile(stream, coerce_int96_timestamp_unit="us", buffer_size=1 << 20, pre_buffer=False)
    return file.schema_arrow, lambda columns: file.iter_batches(ROWS, columns=columns)


def _arrow(stream: IO[bytes]) -> tuple[pa.Schema, Batches]:
    file = pa.ipc.open_file(stream)
    return file.schema, lambda columns: map(file.get_batch, range(file.num_record_batches))


def _orc(stream: IO[bytes]) -> tuple[pa.Schema, Batches]:
    import pyarrow.orc

    file = pyarrow.orc.ORCFile(stream)
    return file.schema, lambda columns: (file.read_stripe(stripe, columns) for stripe in range(file.nstripes))


def _leaves(members: Iterable[pa.Field]) -> Iterator[tuple[str, ...]]:
    """The path of every column, inside structs too."""
    for member in members:
        if pa.types.is_struct(member.type):
            yield from ((member.name, *inner) for inner in _leaves(member.type))
        else:
            yield (member.name,)


def _cells(batch: pa.RecordBatch, path: tuple[str, ...]) -> pa.Array:
    return reduce(lambda struct, name: pc.struct_field(struct, [name]), path[1:], batch[path[0]])
