"""Now, in event time, from the progress of many partitions.

Both of a record's times are only its producer's claims. So no single record sets the pace of a backlog or the
length of a silence, and no claim takes now past the wall clock.
"""

from collections import deque
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from statistics import median_high
from typing import Generic, NamedTuple, TypeVar

P = TypeVar("P", bound=Hashable)

_FEWEST_WITNESSES, _MOST_WITNESSES = 3, 7
"""The latest records of a partition, whose median delay in reaching Kafka is taken for the newest one's."""
_DOUBTED_SHARE, _MOST_DOUBTED = 0.05, 250_000
"""The records of a backlog that must agree on a time before now goes there. Now lags by as many."""


@dataclass(frozen=True, order=True)
class Mark:
    """An accepted timestamp, and when Kafka stored the record that carried it."""

    ts: int
    written: int


@dataclass(frozen=True)
class Read:
    """What one poll gave of one partition."""

    records: int
    last_offset: int
    at: int  # on the wall clock
    median_ts: int | None = None  # None if no record was accepted
    claims: Sequence[Mark] = ()  # of a few accepted records, ending with the newest


class Answer(NamedTuple):
    """Where the broker said that a partition ends."""

    end: int
    asked_at: int


@dataclass
class Progress:
    position: int  # the next offset to read
    newest: Mark | None = None
    end: int | None = None  # of the committed records, by the broker's last answer
    answered_at: int = 0
    vouched: Mark | None = None  # the newest among the records that were there at that answer
    reached: int | None = None  # the time that most of the latest records have passed
    read_through: int = 0  # on the wall clock: every record written before then has been read
    awaited: Answer | None = None  # the oldest end of all records, committed or not, that has not been reached
    empty_at: int = 0  # on the wall clock: when it was last known to hold nothing more
    backlog_from: int = 0  # the position at that time
    delays: deque[int] = field(default_factory=lambda: deque(maxlen=_MOST_WITNESSES))
    latest: deque[tuple[int, int]] = field(default_factory=deque)  # (median ts, records) of the latest reads
    unpassed: deque[tuple[int, int]] = field(default_factory=deque)  # (reached, records) of reads ahead of now

    @property
    def idle(self) -> bool:
        return self.end is not None and self.position >= self.end

    @property
    def mark(self) -> Mark | None:
        """How far it has been read, if that is known."""
        if self.idle:
            return self.vouched
        return None if self.reached is None or self.newest is None else Mark(self.reached, self.newest.written)

    def answer(self, end: int, asked_at: int) -> None:
        self._note_if_empty()
        self.end, self.answered_at, self.vouched = end, asked_at, self.newest

    def note(self, read: Read, usual_delay: int | None) -> None:
        self._note_if_empty()
        if read.median_ts is not None:
            self._note_newest(read, usual_delay)
            self._note_reached(min(read.median_ts, read.at), read.records)
        if self.end is not None and read.last_offset < self.end:
            self.vouched = self.newest
        if self.reached is not None:
            self.unpassed.append((self.reached, read.records))

    def _note_if_empty(self) -> None:
        if self.end is None or self.idle:
            self.empty_at, self.backlog_from = self.answered_at, self.position

    def _note_newest(self, read: Read, usual_delay: int | None) -> None:
        """It took as long to reach Kafka as most records do. If that is not known, it has only just come."""
        ts = min(read.claims[-1].ts, read.at)
        self.delays += (min(max(claim.written, self.empty_at), read.at) - claim.ts for claim in read.claims)
        if self.newest is None or ts > self.newest.ts:
            others = [read.at - ts if usual_delay is None else usual_delay] * (_FEWEST_WITNESSES - len(self.delays))
            self.newest = Mark(ts, min(ts + median_high([*self.delays, *others]), read.at))

    def _note_reached(self, median_ts: int, records: int) -> None:
        """The least median of the latest reads, so that neither stray times nor a run of them moves it ahead."""
        needed = min(((self.end or 0) - self.backlog_from) * _DOUBTED_SHARE, _MOST_DOUBTED)
        self.latest.append((median_ts, records))
        seen = sum(count for _, count in self.latest)
        while len(self.latest) > 1 and seen - self.latest[0][1] >= needed:
            seen -= self.latest.popleft()[1]
        if seen >= needed:
            self.reached = min(ts for ts, _ in self.latest)


def time_read(unread: Sequence[Mark | None], newest: Mark | None, asked_at: int) -> int | None:
    """The slowest of the partitions with unread data. With none, the newest time plus the silence since."""
    if unread:
        return None if None in unread else min(asked_at, *(mark.ts for mark in unread if mark))
    return None if newest is None else min(newest.ts + max(asked_at - newest.written, 0), asked_at)


class Clock(Generic[P]):
    """Now follows the slowest partition with unread data. When there is none, it moves with the wall clock.

    An answer from the broker shows which partitions were read to their ends at that moment, and says nothing of
    later. So a record written after the answer does not move now until the next one, and without answers time
    stands still.
    """

    def __init__(self) -> None:
        self.partitions: dict[P, Progress] = {}
        self.answered_at = 0

    def answer(self, ends: dict[P, int], asked_at: int) -> None:
        """Where each partition's committed records end."""
        for partition, progress in self.partitions.items():
            progress.answer(ends[partition], asked_at)
        self.answered_at = asked_at

    def answer_written(self, ends: dict[P, int], asked_at: int) -> None:
        """Where all of each partition's records end, those behind an open transaction too."""
        for partition, progress in self.partitions.items():
            progress.awaited = progress.awaited or Answer(ends[partition], asked_at)

    def note(self, partition: P, read: Read) -> None:
        """Call it before the position moves past these records."""
        progress = self.partitions[partition]
        marks = (each.newest for each in self.partitions.values() if each.newest)
        newest = max(marks, default=None) if len(progress.delays) < _FEWEST_WITNESSES else None
        progress.note(read, None if newest is None else newest.written - newest.ts)

    def move(self, positions: dict[P, int]) -> None:
        for partition, position in positions.items():
            progress = self.partitions[partition]
            progress.position = position
            if progress.awaited and position >= progress.awaited.end:
                progress.read_through, progress.awaited = progress.awaited.asked_at, None

    @property
    def caught_up(self) -> bool:
        return all(progress.idle for progress in self.partitions.values())

    @property
    def read_through(self) -> int:
        """On the wall clock: every record that reached Kafka before then has been read."""
        return min((progress.read_through for progress in self.partitions.values()), default=0)

    def read_to(self) -> int | None:
        """The event time up to which all input has been read, if known. Unlike now, it can go back."""
        unread = [progress.mark for progress in self.partitions.values() if not progress.idle]
        newest = max((progress.vouched for progress in self.partitions.values() if progress.vouched), default=None)
        return time_read(unread, newest, self.answered_at)

    def ahead(self, passed: int | None) -> dict[P, int]:
        """For each partition, about how many of the records read from it are later than a time."""
        for progress in self.partitions.values():
            while progress.unpassed and passed is not None and progress.unpassed[0][0] <= passed:
                progress.unpassed.popleft()
        return {
            partition: sum(records for _, records in progress.unpassed)
            for partition, progress in self.partitions.items()
        }

    def holding_back(self) -> set[P]:
        """The partitions that now is waiting for."""
        unread = {at: progress.reached or 0 for at, progress in self.partitions.items() if not progress.idle}
        slowest = min(unread.values(), default=0)
        return {partition for partition, reached in unread.items() if reached == slowest}
