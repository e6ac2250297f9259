"""Schema Registry's framing, and what the binary formats have in common.

A *frame* is a zero byte and a schema's id in four bytes, or a one and its GUID in sixteen. It stands before the
content, or in a header.
"""

from collections.abc import Iterable, Sequence
from typing import Protocol

import numpy as np

from monitor.config.paths import FieldPath
from monitor.errors import MonitorError
from monitor.intake.rejections import Rejection

_FRAME_LENGTHS = {0: 5, 1: 17}  # by the first byte

Wanted = frozenset[tuple[str, ...]]
"""The parts of a value that are read, each by the keys that lead to it. Arrays are passed through."""

WHOLE: Wanted = frozenset({()})


class RegistryUnavailableError(MonitorError):
    """The registry did not say what a schema is. The messages are not at fault, and asking again may work."""


class BinaryFormat(Protocol):
    def texts(self, messages: Sequence[bytes | None]) -> list[bytes | Rejection | None]:
        """The wanted parts of each message, as JSON. One that is empty, or JSON already, is left as it is."""


def frame_of(message: bytes | None) -> bytes:
    """Empty if it has none."""
    if not message:
        return b""
    length = _FRAME_LENGTHS.get(message[0], 0)
    return message[:length] if len(message) >= length else b""


def wanted_by(paths: Iterable[FieldPath]) -> Wanted:
    return frozenset(tuple(step for step in path.steps if isinstance(step, str)) for path in paths)


def within(wanted: Wanted, key: str | None) -> Wanted:
    """What is wanted of one member, or with None of any member."""
    return WHOLE if () in wanted else frozenset(keys[1:] for keys in wanted if key in (None, keys[0]))


def shortest_decimal(float32: float) -> float:
    """The number as JSON or CSV would have it. Widened bit for bit, 0.7 falls below a threshold of 0.7."""
    return float(str(np.float32(float32)))
