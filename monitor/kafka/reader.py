"""The one interface behind which both consuming clients sit."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from monitor.config.logs import Throttle
from monitor.errors import MonitorError

log = logging.getLogger(__name__)

# A fetch waits for this much data or this long, so a slow stream costs five requests a second.
FETCH_MIN_BYTES = 64 << 10
FETCH_WAIT_MS = 200
FETCH_MAX_BYTES = 4 << 20


class Partition(NamedTuple):
    topic: str
    number: int

    def __str__(self) -> str:
        return f"{self.topic}[{self.number}]"


class UnavailableError(MonitorError):
    """Kafka gave no answer in time, or cannot give one yet. Asking again may work."""


class RefusedError(MonitorError):
    """Kafka said no, to a login, a certificate, a permission or a setting. Asking again will not help."""


class OffsetLostError(MonitorError):
    """The next offset to read is outside what the partition holds."""


class Records(Protocol):
    """One topic's share of a poll, in offset order within each partition.

    Values and partitions are always needed. The rest costs time, so it is fetched when asked for.
    """

    topic: str
    values: list[bytes | None]
    partitions: NDArray[np.int32]

    def offset(self, index: int) -> int: ...

    def timestamp(self, index: int) -> int:
        """Milliseconds since the epoch, or -1 for a record that has none."""

    def key(self, index: int) -> bytes | None: ...

    def headers(self, index: int) -> Sequence[tuple[str, bytes | None]]: ...


class Reader(ABC):
    """Reads committed records from given offsets. It joins no group, creates no topic and skips nothing.

    Positions move only when a poll returns. A paused partition is taken from the client and later
    given back at its position, so nothing depends on what a client does with records it fetched ahead.
    A fetch that fails may have dropped records. So fetching starts again from the positions if waiting
    can help, and otherwise this poll and every later one raises.
    """

    def __init__(self) -> None:
        self._positions: dict[Partition, int] = {}
        self._paused: frozenset[Partition] = frozenset()
        self._failure: MonitorError | None = None
        self._warnings = Throttle(log)

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        """Also read these partitions, from these offsets. Those already assigned keep their place."""
        self._positions = {**offsets, **self._positions}

    def pause(self, partitions: Collection[Partition]) -> None:
        """Pause exactly these partitions, and resume all others."""
        self._paused = frozenset(partitions)

    def positions(self) -> dict[Partition, int]:
        """The offset to resume each partition from, with no request to the broker.

        It is past all that `poll` has returned, and past no record that it has not. It moves over
        transaction markers and aborted records, so a partition read to its end reaches its end offset.
        """
        return dict(self._positions)

    def poll(self, max_records: int, timeout: float) -> list[Records]:
        """Return once `max_records` are read or `timeout` seconds have passed; a topic appears at most once.

        A broker that is down gives an empty list. Raises `OffsetLostError` and `RefusedError`.
        """
        if self._failure:
            raise self._failure
        wanted = {partition: at for partition, at in self._positions.items() if partition not in self._paused}
        deadline = time.monotonic() + timeout
        try:
            records, reached = self._fetch(wanted, max_records, timeout)
        except UnavailableError as error:
            self._warnings.warn("fetch", "Waiting for Kafka: %s", error)
            self._forget()
            time.sleep(max(0, deadline - time.monotonic()))
            return []
        except MonitorError as failure:
            self._failure = failure
            raise
        for partition, offset in reached.items():
            self._positions[partition] = max(offset, self._positions[partition])
        return records

    @abstractmethod
    def _fetch(
        self, wanted: dict[Partition, int], max_records: int, timeout: float
    ) -> tuple[list[Records], dict[Partition, int]]:
        """Read exactly the wanted partitions, starting any new one at its offset. Say how far each got."""

    @abstractmethod
    def _forget(self) -> None:
        """Have the client drop all partitions, and what it has fetched of them."""

    @abstractmethod
    def close(self) -> None: ...
