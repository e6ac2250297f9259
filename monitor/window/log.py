"""Rows in order of arrival, held in columns: appended at the head, dropped at the tail."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from monitor.counts.arrays import Array, Ints, Mask
from monitor.window.column import Allocator, Column

_PAGE_BITS = 11
PAGE = 1 << _PAGE_BITS
_MOST_GROWTH = 128  # pages
_PAGE_RECORD = np.dtype(
    [("frame", np.int64), ("earliest", np.int64), ("latest", np.int64), ("marked", np.bool_)], align=True
)


class Log:
    """A row has a *number*, which counts arrivals, and an *address*, which indexes the columns.

    Rows lie in pages. A dropped page's space, its frame, goes to a later page, so nothing is ever moved.
    Each page knows the range of its `second` column, so that the rows of a stretch of time can be found.

    A column takes no space until a value is first written to it. Then `allocate` makes it.
    """

    def __init__(self, blanks: Mapping[str, np.generic], allocate: Allocator = Column) -> None:
        self.blanks = dict(blanks)  # each column's type, and its value where none was written
        self.columns: dict[str, Column] = {}
        self.tail = 0  # the number of the oldest row; always the first of a page
        self.head = 0  # the number that the next row gets
        self._allocate = allocate
        self._pages = np.zeros(0, _PAGE_RECORD)  # from the tail's page on
        self._to_address = np.zeros(0, np.int64)  # likewise: what is added to the numbers of its rows
        self._to_number = np.zeros(0, np.int64)  # by frame: what is added to the addresses of its rows
        self._free_frames: list[int] = []

    def __len__(self) -> int:
        return self.head - self.tail

    @property
    def nbytes(self) -> int:
        """Of memory. Columns in files count for nothing."""
        return len(self) * sum(column.values.itemsize for column in self.columns.values() if column.in_memory)

    def read(self, name: str, addresses: Ints) -> Array:
        column = self.columns.get(name)
        return np.full(len(addresses), self.blanks[name]) if column is None else column.values.take(addresses)

    def given(self, name: str, addresses: Ints) -> Array | None:
        """Like `read`, but None for a column that was never written."""
        return self.read(name, addresses) if name in self.columns else None

    def write(self, addresses: Ints, values: Mapping[str, Any]) -> None:
        for name, value in values.items():
            self._column(name)[addresses] = value
        if "second" in values:
            pages = (self.numbers(addresses) - self.tail) >> _PAGE_BITS
            seconds = values["second"].astype(np.int64)
            np.minimum.at(self._pages["earliest"], pages, seconds)
            np.maximum.at(self._pages["latest"], pages, seconds)

    def append(self, values: Mapping[str, Array]) -> Ints:
        """Add rows, and return their addresses."""
        first, self.head = self.head, self.head + len(values["second"])
        self._add_pages(-(-len(self) // PAGE) - len(self._pages))
        runs = self._runs(first, self.head)
        for name in {*self.columns, *values}:
            column, taken = self._column(name), 0
            for start, end in runs:
                column[start:end] = values[name][taken : taken + end - start] if name in values else self.blanks[name]
                taken += end - start
        if runs:
            pages = self._pages[(first - self.tail) >> _PAGE_BITS :]
            page_starts = np.maximum(np.arange(-(first % PAGE), self.head - first, PAGE), 0)
            pages["earliest"] = np.minimum(pages["earliest"], np.minimum.reduceat(values["second"], page_starts))
            pages["latest"] = np.maximum(pages["latest"], np.maximum.reduceat(values["second"], page_starts))
        return np.concatenate([np.arange(start, end) for start, end in [(0, 0), *runs]])

    def drop_pages(self, count: int) -> None:
        self._free_frames += self._pages["frame"][:count].tolist()
        self._pages, self._to_address = self._pages[count:], self._to_address[count:]
        self.tail += count * PAGE

    def addresses(self, numbers: Ints) -> Ints:
        return numbers + self._to_address.take((numbers - self.tail) >> _PAGE_BITS)

    def numbers(self, addresses: Ints) -> Ints:
        return addresses + self._to_number.take(addresses >> _PAGE_BITS)

    def between(self, start: int, end: int, most_rows: int) -> Iterator[Ints]:
        """The addresses of the rows with `start <= second < end`, a slice at a time. It changes nothing."""
        pages, at_once = np.flatnonzero(self._overlap(start, end)), max(most_rows // PAGE, 1)
        for first in range(0, len(pages), at_once):
            addresses = self._rows_of(pages[first : first + at_once])
            seconds = self.read("second", addresses)
            yield addresses[(seconds >= start) & (seconds < end)]

    def having(self, name: str, values: Ints) -> Ints:
        """The addresses of the rows that have one of these values in a column."""
        addresses = np.flatnonzero(np.isin(self._column(name), values, kind="sort" if len(values) < 8 else "table"))
        numbers = self.numbers(addresses)
        return addresses[(numbers >= self.tail) & (numbers < self.head)]

    def mark(self, start: int, end: int) -> None:
        """Ask for a visit to every page that may hold a row with `start <= second < end`."""
        if start < end:
            self._pages["marked"] |= self._overlap(start, end)

    @property
    def marked(self) -> bool:
        return bool(self._pages["marked"].any())

    def visit(self, most_rows: int) -> Ints:
        """Unmark the oldest marked pages, and return the addresses of their rows."""
        pages = np.flatnonzero(self._pages["marked"])[: max(most_rows // PAGE, 1)]
        self._pages["marked"][pages] = False
        return self._rows_of(pages)

    def _overlap(self, start: int, end: int) -> Mask:
        """By page: whether it may hold a row with `start <= second < end`."""
        overlap: Mask = (self._pages["earliest"] < end) & (self._pages["latest"] >= start)
        return overlap

    def _rows_of(self, pages: Ints) -> Ints:
        addresses: Ints = (self._pages["frame"][pages, None] * PAGE + np.arange(PAGE)).ravel()
        unfilled = -self.head % PAGE if len(pages) and pages[-1] == len(self._pages) - 1 else 0
        return addresses[: len(addresses) - unfilled]

    def _column(self, name: str) -> Array:
        if name not in self.columns:
            blank = self.blanks[name]
            column = self.columns[name] = self._allocate(blank.dtype)
            column.grow(len(self._to_number) * PAGE)
            if blank != 0:
                column.values.fill(blank)
        return self.columns[name].values

    def _runs(self, first: int, last: int) -> list[tuple[int, int]]:
        """The stretches of addresses that hold the rows from one number up to another."""
        runs: list[tuple[int, int]] = []
        frames = self._pages["frame"][(first - self.tail) >> _PAGE_BITS :].tolist() if first < last else []
        for frame, page_start in zip(frames, range(first - first % PAGE, last, PAGE), strict=False):
            start, end = (
                frame * PAGE + number - page_start for number in (max(first, page_start), min(last, page_start + PAGE))
            )
            runs.append((runs.pop()[0] if runs and runs[-1][1] == start else start, end))
        return runs

    def _add_pages(self, count: int) -> None:
        if count == 0:
            return
        if (lacking := count - len(self._free_frames)) > 0:
            held = len(self._to_number)
            frames = held + max(lacking, min(held // 8, _MOST_GROWTH))
            for column in self.columns.values():
                column.grow(frames * PAGE)
            self._to_number.resize(frames, refcheck=False)
            self._free_frames += range(held, frames)
        pages = np.zeros(count, _PAGE_RECORD)
        pages["frame"], self._free_frames = self._free_frames[:count], self._free_frames[count:]
        pages["earliest"] = np.iinfo(np.int64).max
        to_number = self.tail + (len(self._pages) + np.arange(count) - pages["frame"]) * PAGE
        self._to_number[pages["frame"]] = to_number
        self._to_address = np.concatenate([self._to_address, -to_number])
        self._pages = np.concatenate([self._pages, pages])
