"""Parquet, a batch of rows at a time. Only the wanted columns are read."""

from collections.abc import Iterable, Iterator
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from monitor.files.chunk import Chunk, ReadRequest
from monitor.files.source import Source

ROWS = 1 << 17


def read_parquet(source: Source, request: ReadRequest) -> Iterator[Chunk]:
    with source.random_access() as stream:
        file = pyarrow.parquet.ParquetFile(
            stream, coerce_int96_timestamp_unit="us", buffer_size=1 << 20, pre_buffer=False
        )
        leaves = list(_leaves(file.schema_arrow))
        names = [".".join(leaf) for leaf in leaves]
        found = request.find(source.name, names)
        first = 1
        for batch in file.iter_batches(ROWS, columns=list({names[place.column] for place in found.values()})):
            cells = (_cells(batch, leaves[place.column]) for place in found.values())
            yield request.chunk(found, cells, range(first, first + len(batch)))
            first += len(batch)


def _leaves(members: Iterable[pa.Field]) -> Iterator[tuple[str, ...]]:
    """The path of every column, inside structs too."""
    for member in members:
        if pa.types.is_struct(member.type):
            yield from ((member.name, *inner) for inner in _leaves(member.type))
        else:
            yield (member.name,)


def _cells(batch: pa.RecordBatch, path: tuple[str, ...]) -> pa.Array:
    return reduce(lambda struct, name: pc.struct_field(struct, [name]), path[1:], batch[path[0]])
