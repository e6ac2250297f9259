"""Messages that hold many rows, spread out into a row each."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from monitor.counts.arrays import Ints, Mask
from monitor.intake import values
from monitor.intake.batch import Coded
from monitor.intake.raw import CLASS_NAMES, RawRows
from monitor.intake.rejections import RejectedRows, Rejections
from monitor.intake.values import Column, all_are

_SINGLE = -1  # as the length of a value that is not a list of rows
_LISTS_ANYWAY = {"model", CLASS_NAMES}


@dataclass(frozen=True)
class Spreader:
    """A list holds rows if its path says so, or if the `leader` is a list too. A single value is every row's."""

    leader: str
    by_path: Collection[str]  # the fields whose paths name rows
    number_rows: bool
    most_rows: int

    def spread(self, messages: RawRows) -> tuple[RawRows, Rejections]:
        """The rows, with their messages as `origin`; and the messages whose lists make no rows."""
        lengths = self._lengths(messages)
        if not lengths:
            return messages, Rejections()
        sizes = np.max(list(lengths.values()), axis=0)
        plain = sizes == _SINGLE
        sizes[plain] = 1
        rejections = self._faults(messages.columns, lengths, sizes.copy())
        for group in rejections.groups:
            sizes[group.rows] = 0

        origin = np.repeat(np.arange(messages.count), sizes)
        columns = {
            field: _flat(values.listed(column), lengths[field], sizes) if field in lengths else _repeat(column, origin)
            for field, column in messages.columns.items()
        }
        if self.number_rows and "id" in columns:
            columns["id"] = _numbered(columns["id"], origin, plain)
        return messages.regrouped(columns, origin), rejections

    def _lengths(self, messages: RawRows) -> dict[str, Ints]:
        """For each field that holds rows in some message, its length in each."""
        columns = messages.columns
        lengths = {
            field: own
            for field in (self.leader, *self.by_path)
            if field in columns and (own := _list_lengths(columns[field])) is not None
        }
        if self.leader in lengths:
            led = lengths[self.leader] != _SINGLE
            for field in [field for field in columns if field not in lengths and field not in _LISTS_ANYWAY]:
                if (own := _list_lengths(columns[field])) is not None:
                    lengths[field] = np.where(led, own, _SINGLE)
        return lengths

    def _faults(self, columns: Mapping[str, Column], lengths: dict[str, Ints], sizes: Ints) -> Rejections:
        counted = dict(lengths)
        for field in ("score",) if self.number_rows else ("id", "score"):  # rows cannot share these
            if field in columns:
                own = lengths.get(field, np.full(len(sizes), _SINGLE))
                counted[field] = np.where((own == _SINGLE) & values.present(columns[field]), 1, own)
        unequal: Mask = np.any([(own != _SINGLE) & (own != sizes) for own in counted.values()], axis=0)

        def too_many(index: int) -> str:
            return f"{sizes[index]} rows; limits.message_rows is {self.most_rows}"

        def uneven(index: int) -> str:
            shown = ", ".join(f"{field} has {own[index]}" for field, own in counted.items() if own[index] != _SINGLE)
            return f"{shown}; expected one value for each row"

        long, ragged = np.flatnonzero(sizes > self.most_rows), np.flatnonzero(unequal & (sizes <= self.most_rows))
        return Rejections(
            [
                RejectedRows("too_many_rows", long, long, too_many),
                RejectedRows("unequal_lengths", ragged, ragged, uneven),
            ]
        )


def _list_lengths(column: Column) -> Ints | None:
    """None if no value is a list."""
    if not isinstance(column, list) or all_are(column, str | float | None):
        return None
    if list not in (kinds := set(map(type, column))):
        return None
    lengths = map(len, column) if len(kinds) == 1 else (len(v) if type(v) is list else _SINGLE for v in column)
    return np.fromiter(lengths, np.intp, len(column))


def _flat(column: list[Any], lengths: Ints, sizes: Ints) -> list[Any]:
    if (single := np.flatnonzero(lengths == _SINGLE)).size:
        column = list(column)
        for index in single.tolist():
            column[index] = [column[index]] * int(sizes[index])
    flat: list[Any] = []
    for rows in compress(column, sizes.tolist()):
        flat += rows
    return flat


def _repeat(column: Column, origin: Ints) -> Column:
    """Coded, so that each message's value is judged once."""
    return Coded(origin, column) if isinstance(column, list) else column[origin]


def _numbered(ids: Column, origin: Ints, plain: Mask) -> list[Any]:
    """The `plain` messages hold no list, and keep their ids."""
    positions = np.where(plain[origin], _SINGLE, np.arange(len(origin)) - origin.searchsorted(origin))
    pairs = zip(map(values.id_text, values.listed(ids)), positions.tolist(), strict=True)
    return [f"{name}:{position}" if name and position != _SINGLE else name for name, position in pairs]
