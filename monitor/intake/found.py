"""The paths that a layout reads, and the columns found at them. Every format is decoded to these."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from monitor.config.paths import FieldPath
from monitor.counts.arrays import Ints
from monitor.intake.rejections import Rejection
from monitor.intake.values import Column

EMPTY = "empty"
"""The reason for a message with nothing in it. Some layouts give such a tombstone a meaning."""


class Pick(NamedTuple):
    field: str  # what the value is for, since a file's text is read accordingly; "" for a condition
    path: FieldPath


@dataclass(frozen=True)
class FoundColumns:
    """One value for each message, or for each row of a file."""

    count: int
    columns: Mapping[Pick, Column]  # a pick that no message has may be left out
    unreadable: Sequence[Rejection] = ()  # in rising order of index
    record_times: Callable[[Ints], Ints] | None = None  # of the given messages
