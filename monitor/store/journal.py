"""One table's changes as appends to data files, and the table again from those files."""

import zlib
from collections.abc import Callable, Iterable
from secrets import token_hex

import numpy as np
from msgspec.structs import replace

from monitor.counts.arrays import Array, Ints
from monitor.store.directory import Append
from monitor.store.format import Extent, SavedTable
from monitor.window.log import PAGE
from monitor.window.table import Table

_DERIVED = {"link", "fingerprint", "zone", "bin"}
_LARGEST_FILE = 1 << 20  # records
_CHUNK = 1 << 17  # rows that stay in the processor's cache while they are restored


class Journal:
    """Saving costs what has changed: the new rows, and the new values of patched ones.

    A file is let go once the table has dropped all the rows that it is about. Only files begun by this process
    are appended to, so that what a damaged checkpoint left behind stays as it was.
    """

    def __init__(self, table: Table, saved: SavedTable) -> None:
        self.saved = saved
        self._table = table
        self._inherited = saved.files
        table.patched = []

    @property
    def unsaved_new(self) -> int:
        return self._table.head - max(self.saved.head, self._table.tail)

    @property
    def unsaved(self) -> int:
        return self.unsaved_new + sum(map(len, self._table.patched or ()))

    def save(self, most_new: int | None = None) -> list[Append]:
        """Bring `saved` up to date, or nearer by so many new rows. The appends must be on disk before it is."""
        table, appends = self._table, list[Append]()
        rows, patches = (
            [self._current(extent) for extent in extents if extent.upto > table.tail]
            for extents in (self.saved.rows, self.saved.patches)
        )
        start = table.head - self.unsaved_new
        end = table.head if most_new is None else min(start + most_new, table.head)
        for first in range(start, end, _LARGEST_FILE):
            upto = min(first + _LARGEST_FILE, end)
            appends.append(
                self._extend(rows, self._records(np.arange(first, upto), table.columns.keys() - _DERIVED), upto)
            )
        patched = np.concatenate([np.arange(0), *(table.patched or ())])
        patched = patched[(patched >= table.tail) & (patched < self.saved.head)]
        if len(patched):
            appends.append(
                self._extend(patches, self._records(patched, table.patched_columns, number=patched), table.head)
            )
        table.patched = []
        self.saved = SavedTable(table.tail, end, rows, patches)
        return appends

    def _current(self, extent: Extent) -> Extent:
        """A column that the table has dropped loses its name, so that it cannot return as a later one."""
        known = {*self._table.blanks, "number"}
        columns = [(name if name in known else f"dropped {at}", kind) for at, (name, kind) in enumerate(extent.columns)]
        return replace(extent, columns=columns)

    def _records(self, numbers: Ints, names: Iterable[str], **more: Array) -> Array:
        addresses = self._table.addresses(numbers)
        columns = {name: self._table.read(name, addresses) for name in sorted(names)} | more
        records = np.empty(len(numbers), [(name, column.dtype.str) for name, column in columns.items()])
        for name, column in columns.items():
            records[name] = column
        return records

    def _extend(self, extents: list[Extent], records: Array, upto: int) -> Append:
        """Add to the last file, or begin one. Files stay small beside the table, so that disk use follows it."""
        columns = [(name, kind) for name, kind, *_ in records.dtype.descr]
        full = min(max(len(self._table) // 8, PAGE), _LARGEST_FILE)
        last = extents[-1] if extents else None
        if last and last.columns == columns and last.count < full and last.file not in self._inherited:
            extents.pop()
        else:
            last = Extent(f"{token_hex(8)}.bin", columns, 0, 0, 0)
        crc32 = zlib.crc32(records.view(np.uint8).data, last.crc32)
        extents.append(Extent(last.file, last.columns, last.count + len(records), crc32, upto))
        return Append(last.file, last.count * records.itemsize, records)


def restore_table(table: Table, saved: SavedTable, read: Callable[[Extent], Array]) -> None:
    """Fill an empty table. Columns that it no longer has are left out."""
    table.tail = table.head = saved.tail
    table.reserve(saved.head - saved.tail)
    for extent in saved.rows:
        records = read(extent)[max(table.head - (extent.upto - extent.count), 0) :]
        for start in range(0, len(records), _CHUNK):
            table.insert(_columns(table, records[start : start + _CHUNK]))
    for extent in saved.patches:
        records = read(extent)
        if records["number"].min() < table.tail:
            records = records[records["number"] >= table.tail]
        table.write(table.addresses(records["number"]), _columns(table, records))


def _columns(table: Table, records: Array) -> dict[str, Array]:
    return {name: np.ascontiguousarray(records[name]) for name in records.dtype.names or () if name in table.blanks}
