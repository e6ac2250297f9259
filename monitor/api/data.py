"""Arrays, tables and paths as callers hold them. pandas and Polars are never imported here."""

import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import count
from os import PathLike, fspath
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.counts.arrays import Array
from monitor.errors import UsageError
from monitor.files.cells import plain
from monitor.files.source import Readable, TableSource


def is_tabular(data: Any) -> bool:
    """Whether it is a table, a path, or a list of those. Anything else is taken for a column."""
    if isinstance(data, list | tuple):
        return bool(data) and is_tabular(data[0])
    return isinstance(data, str | PathLike | Mapping | pa.Table | pa.RecordBatch | pa.RecordBatchReader) or (
        hasattr(type(data), "columns")
    )


class Readables:
    """Gives the tables of one call the names that messages know them by: table 1, table 2."""

    def __init__(self) -> None:
        self._numbers = count(1)

    def of(self, data: Any) -> Iterator[Readable]:
        """From a path, a table, or a list of those. A list of dicts is a table's rows."""
        if isinstance(data, str | PathLike):
            yield fspath(data)
        elif isinstance(data, list | tuple) and not _is_rows(data):
            for each in data:
                yield from self.of(each)
        else:
            name = f"table {next(self._numbers)}"
            try:
                yield TableSource(_table(data), name)
            except (TypeError, ValueError, pa.ArrowException) as error:
                raise UsageError(f"{name}: {error}") from None


def vector(values: Any) -> Array:
    """A copy, in which a missing value is None or NaN. Rows go by position, as in scikit-learn."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        values = plain(pa.chunked_array([values] if isinstance(values, pa.Array) else values).combine_chunks())
    array = np.array(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.ndim == 1 and array.dtype in (np.float16, np.float32):
        array = np.array(plain(pa.array(array)))
    if np.ma.is_masked(values):
        array = np.where(np.ma.getmaskarray(values).reshape(array.shape), np.array(None), array)
    if array.dtype == object and (pandas := sys.modules.get("pandas")):
        array[pandas.isna(array)] = None
    return array


def _is_rows(data: list[Any] | tuple[Any, ...]) -> bool:
    return bool(data) and all(isinstance(row, Mapping) for row in data)


def _table(data: Any) -> pa.Table:
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(data, pandas.DataFrame):
        levels = [name for name in data.index.names if name is not None and name not in data.columns]
        columns = [*data.items(), *((name, data.index.get_level_values(name)) for name in levels)]
    elif isinstance(data, Mapping):
        columns = list(data.items())
    elif isinstance(data, list | tuple):
        names = dict.fromkeys(name for row in data for name in row)
        columns = [(name, [row.get(name) for row in data]) for name in names]
    elif hasattr(data, "__arrow_c_stream__"):
        return pa.table(data)
    else:
        lazy = "; call its collect() first" * hasattr(data, "collect")
        raise TypeError(f"expected a path, or a pandas, Polars or Arrow table, not {type(data).__name__}{lazy}")
    return pa.table([_column(values) for _, values in columns], names=[str(name) for name, _ in columns])


def _column(values: Any) -> pa.Array | pa.ChunkedArray:
    """One that Arrow has no type for, such as numbers mixed with words or the ranges of `pandas.cut`, is text."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    with suppress(TypeError, OverflowError, pa.ArrowException):
        column = pa.array(values, from_pandas=True)
        if not isinstance(getattr(column.type, "value_type", column.type), pa.ExtensionType):
            return column
    return pa.array([None if _is_missing(value) else str(value) for value in values], pa.string())


def _is_missing(value: object) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas.isna(value) is True if pandas else value is None or (isinstance(value, float) and np.isnan(value))
