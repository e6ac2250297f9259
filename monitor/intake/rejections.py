"""What was rejected, held as arrays. Words are found only for the few that someone reads."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from msgspec import Struct

from monitor.counts.arrays import Ints, Mask


class Rejection(Struct, frozen=True, gc=False):
    index: int  # of the message or row in what was read
    reason: str  # one of a fixed few, fit for a metric's label
    detail: str


@dataclass(frozen=True)
class RejectedRows:
    """Rows that have one fault in common. A message that is rejected whole counts as one row."""

    reason: str
    rows: Ints
    indexes: Ints  # of each row's message, in rising order
    describe: Callable[[int], str]  # gives a row's detail
    field: str = ""  # the one at fault
    positions: Ints | None = None  # of each row in its message; None if all are the first

    def where(self, kept: Mask) -> "RejectedRows":
        positions = None if self.positions is None else self.positions[kept]
        return replace(self, rows=self.rows[kept], indexes=self.indexes[kept], positions=positions)

    def without(self, other: "RejectedRows") -> "RejectedRows":
        return self.where(~np.isin(self._places(), other._places(), assume_unique=True))

    def _places(self) -> Ints:
        return (self.indexes << 32) | (0 if self.positions is None else self.positions)

    def by_message(self, most: int | None) -> Iterator[Rejection]:
        """Each message's rejection, which describes its first row here."""
        starts = np.flatnonzero(np.diff(self.indexes, prepend=-1, append=-1))
        firsts, counts = starts[:-1][:most], np.diff(starts)[:most].tolist()
        for index, row, count in zip(self.indexes[firsts].tolist(), self.rows[firsts].tolist(), counts, strict=True):
            more = f", and {count - 1} more like it" if count > 1 else ""
            yield Rejection(index, self.reason, self.describe(row) + more)


class Rejections:
    """Its length is the number of rejected rows. Only iterating costs time for each message."""

    def __init__(self, groups: Iterable[RejectedRows] = ()) -> None:
        self.groups = [group for group in groups if len(group.rows)]

    @classmethod
    def of(cls, rejections: Sequence[Rejection]) -> "Rejections":
        """From rejections in rising order of index."""
        rows_by_reason = defaultdict(list)
        for row, rejection in enumerate(rejections):
            rows_by_reason[rejection.reason].append(row)
        indexes = np.array([rejection.index for rejection in rejections], np.intp)
        return cls(
            RejectedRows(reason, np.array(rows), indexes[rows], lambda row: rejections[row].detail)
            for reason, rows in rows_by_reason.items()
        )

    @property
    def counts(self) -> Counter[str]:
        """Rows, by reason."""
        return sum((Counter({group.reason: len(group.rows)}) for group in self.groups), Counter())

    def first(self, most: int | None, reason: str | None = None) -> list[Rejection]:
        """Those of the earliest messages."""
        groups = [group for group in self.groups if reason in (None, group.reason)]
        found = [rejection for group in groups for rejection in group.by_message(most)]
        return sorted(found, key=lambda rejection: rejection.index)[:most]

    def __add__(self, other: "Rejections") -> "Rejections":
        return Rejections([*self.groups, *other.groups])

    def __len__(self) -> int:
        return sum(len(group.rows) for group in self.groups)

    def __iter__(self) -> Iterator[Rejection]:
        """One for each message and fault, in order of message."""
        return iter(self.first(None))
