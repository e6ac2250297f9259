"""Rows whose values have not been judged yet, and the faults that are found in them."""

import reprlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np

from monitor.counts.arrays import Ints, Mask
from monitor.intake import values
from monitor.intake.batch import Coded
from monitor.intake.rejections import RejectedRows, Rejections
from monitor.intake.values import Column

CLASS_NAMES = "class_names"
"""A column beside those of the fields."""


@dataclass(frozen=True)
class Unlisted:
    """A value that the input's `values` gives no meaning. No field accepts it."""

    value: object


@dataclass(frozen=True)
class RawRows:
    count: int
    columns: Mapping[str, Column]  # by field; a field that no row has may be left out
    default_times: Callable[[Ints], Ints] | None = None  # for the given rows, which have no time of their own
    deleted: Mask | None = None  # the rows that retract a label
    origin: Ints | None = None  # each row's message, in rising order; None if row and message are one

    def column(self, field: str) -> Column:
        return self.columns[field] if field in self.columns else values.constant(None, self.count)

    def value(self, field: str, row: int) -> Any:
        column = self.columns.get(field)
        value = None if column is None else column.at(row) if isinstance(column, Coded) else column[row]
        return value.item() if isinstance(value, np.generic) else value

    def where(self, kept: Mask) -> "RawRows":
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        return self.regrouped({field: values.take(column, rows) for field, column in self.columns.items()}, rows)

    def regrouped(self, columns: Mapping[str, Column], parents: Ints) -> "RawRows":
        """New rows, each of which comes of one of these."""
        times = self.default_times

        def inherited_times(rows: Ints) -> Ints:
            assert times is not None
            asked, shared = np.unique(parents[rows], return_inverse=True)
            return times(asked)[shared]

        deleted = None if self.deleted is None else self.deleted[parents]
        origin = parents if self.origin is None else self.origin[parents]
        return RawRows(len(parents), columns, times and inherited_times, deleted, origin)

    def by_message(self, rejections: Rejections) -> Rejections:
        """Rejections of rows, with their messages' indexes. One of several rows says which it is."""
        origin = self.origin
        if origin is None or not rejections:
            return rejections
        sizes = np.bincount(origin)
        firsts = np.cumsum(sizes) - sizes

        def describe(group: RejectedRows, row: int) -> str:
            message = origin[row]
            which = f" (row {row - firsts[message] + 1} of {sizes[message]})" if sizes[message] > 1 else ""
            return group.describe(row) + which

        def placed(group: RejectedRows) -> RejectedRows:
            messages = origin[group.rows]
            positions = group.rows - firsts[messages]
            return replace(group, indexes=messages, positions=positions, describe=partial(describe, group))

        return Rejections(map(placed, rejections.groups))


class Faults:
    """The first fault of each row."""

    def __init__(self, rows: RawRows) -> None:
        self._rows = rows
        self.clean: Mask = np.ones(rows.count, np.bool_)
        self.rejections = Rejections()

    def reject(self, faulty: Mask, reason: str, field: str, need: str) -> None:
        if not np.count_nonzero(faulty):
            return
        rows = np.flatnonzero(faulty & self.clean)
        self.clean[rows] = False
        describe = partial(_describe, self._rows, field, need)
        self.rejections += Rejections([RejectedRows(reason, rows, rows, describe, field)])

    def excuse(self, unwanted: Mask) -> None:
        """Drop these rows with no rejection."""
        self.clean &= ~unwanted


def _describe(rows: RawRows, field: str, need: str, row: int) -> str:
    value = rows.value(field, row)
    if isinstance(value, Unlisted):
        value, need = value.value, f"expected a value that is listed under values.{field}"
    need = "its bytes are not UTF-8" if isinstance(value, bytes) else need
    shown = value.isoformat() if isinstance(value, date) else reprlib.repr(value)
    return f"no {field}; {need}" if value is None else f"{field} is {shown}; {need}"
