"""What both readers keep for themselves: each partition's position, and which are paused."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping

from monitor.config.logs import Throttle
from monitor.errors import MonitorError
from monitor.kafka.reader import Partition, Records, UnavailableError

log = logging.getLogger(__name__)

# A fetch waits for this much data or this long, so a slow stream costs five requests a second.
FETCH_MIN_BYTES = 64 << 10
FETCH_WAIT_MS = 200
FETCH_MAX_BYTES = 4 << 20


class AssignedReader(ABC):
    """A `Reader` but for the fetching.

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
        self._positions = {**offsets, **self._positions}

    def pause(self, partitions: Collection[Partition]) -> None:
        self._paused = frozenset(partitions)

    def positions(self) -> dict[Partition, int]:
        return dict(self._positions)

    def poll(self, max_records: int, timeout: float) -> list[Records]:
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
