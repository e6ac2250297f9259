"""The one interface behind which both consuming clients sit."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from monitor.errors import MonitorError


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


class Reader(Protocol):
    """Reads committed records from given offsets. It joins no group, creates no topic and skips nothing."""

    def assign(self, offsets: Mapping[Partition, int]) -> None:
        """Also read these partitions, from these offsets. Those already assigned keep their place."""

    def poll(self, max_records: int, timeout: float) -> list[Records]:
        """Return once `max_records` are read or `timeout` seconds have passed; a topic appears at most once.

        A broker that is down gives an empty list. Raises `OffsetLostError` and `RefusedError`.
        """

    def positions(self) -> dict[Partition, int]:
        """The offset to resume each partition from, with no request to the broker.

        It is past all that `poll` has returned, and past no record that it has not. It moves over
        transaction markers and aborted records, so a partition read to its end reaches its end offset.
        """

    def pause(self, partitions: Collection[Partition]) -> None:
        """Pause exactly these partitions, and resume all others."""

    def close(self) -> None: ...
