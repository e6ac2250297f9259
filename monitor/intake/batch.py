"""Accepted events, as columns."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Generic, Self, TypeVar

import numpy as np

from monitor.counts.arrays import Floats, Ints, Keys, Mask
from monitor.intake.rejections import Rejections

T = TypeVar("T")

# Labels, in the order in which they win on equal timestamps.
NO_LABEL, RETRACTED, NEGATIVE, POSITIVE = range(4)

# Optional booleans.
NOT_GIVEN, FALSE, TRUE = range(3)


@dataclass(frozen=True)
class Coded(Generic[T]):
    """A column with few distinct values: row `i` holds `values[codes[i]]`. Values may repeat or go unused."""

    codes: Ints
    values: Sequence[T]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Ints | Mask | slice) -> "Coded[T]":
        return Coded(self.codes[rows], self.values)

    def at(self, row: int) -> T:
        return self.values[int(self.codes[row])]


@dataclass(frozen=True)
class Events:
    """Columns of one length. An optional column is None when no row gives it."""

    models: Coded[tuple[str, ...]]
    key: Keys  # the id's hash
    ts: Ints
    weight: Floats | None  # NaN where not given
    amount: Floats | None  # NaN where not given

    def __len__(self) -> int:
        return len(self.key)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        return type(self)(**{name: _take(column, rows) for name, column in vars(self).items()})

    def where(self, mask: Mask) -> Self:
        return self if mask.all() else self[np.flatnonzero(mask)]


@dataclass(frozen=True)
class Predictions(Events):
    score: Floats
    version: Coded[str]  # "" where not given
    segments: dict[str, Coded[str]]  # by field; "" where not given
    flagged: Ints | None  # NOT_GIVEN, FALSE or TRUE
    observable: Ints | None  # likewise


@dataclass(frozen=True)
class Labels(Events):
    label: Ints  # RETRACTED, NEGATIVE or POSITIVE
    read_second: Ints | None = None  # on the wall clock, for those from Kafka: they had reached it by then


@dataclass(frozen=True)
class Batch:
    """A row with both a score and a label is in both halves."""

    predictions: Predictions
    labels: Labels
    filtered: int = 0  # the messages that were passed over on purpose

    def __len__(self) -> int:
        return len(self.predictions) + len(self.labels)

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        if len(batches) == 1:
            return batches[0]
        predictions, labels = joined([b.predictions for b in batches]), joined([b.labels for b in batches])
        return cls(predictions, labels, sum(batch.filtered for batch in batches))


@dataclass(frozen=True)
class ReadResult:
    """What became of some messages or rows."""

    batch: Batch
    rejections: Rejections
    newest: Ints  # for each message, its latest accepted timestamp, or -1


E = TypeVar("E", bound=Events)


def joined(parts: Sequence[E]) -> E:
    """One part after another."""
    lengths = list(map(len, parts))
    columns = {
        column.name: _joined_column([getattr(part, column.name) for part in parts], lengths)
        for column in fields(parts[0])
    }
    return replace(parts[0], **columns)


def _joined_column(parts: list[Any], lengths: list[int]) -> Any:
    given = next((part for part in parts if part is not None), None)
    if given is None:
        return None
    if isinstance(given, dict):
        return {name: _joined_column([part[name] for part in parts], lengths) for name in given}
    if isinstance(given, Coded):
        return _joined_codes(parts)
    absent = np.nan if given.dtype.kind == "f" else NOT_GIVEN
    return np.concatenate(
        [
            np.full(length, absent, given.dtype) if part is None else part
            for part, length in zip(parts, lengths, strict=True)
        ]
    )


def _joined_codes(parts: list[Coded[Any]]) -> Coded[Any]:
    """With each value that is in use listed once."""
    code_of: dict[Any, int] = {}
    codes = []
    for part in parts:
        used = np.flatnonzero(np.bincount(part.codes))
        recode = np.zeros(len(part.values), np.int32)
        recode[used] = [code_of.setdefault(part.values[code], len(code_of)) for code in used.tolist()]
        codes.append(recode[part.codes])
    return Coded(np.concatenate(codes), list(code_of))


def _take(column: Any, rows: Ints | Mask | slice) -> Any:
    if isinstance(column, dict):
        return {name: values[rows] for name, values in column.items()}
    return None if column is None else column[rows]
