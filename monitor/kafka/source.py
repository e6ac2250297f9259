"""The input topics as a stream of batches, with a clock."""

import logging
import math
import time
from dataclasses import replace
from enum import Enum

import numpy as np

from monitor.config.logs import Throttle
from monitor.config.root import Config
from monitor.config.times import MILLISECOND, SECOND, format_duration, wall_clock
from monitor.intake.batch import Batch, ReadResult
from monitor.intake.framing import RegistryUnavailableError
from monitor.intake.messages import MessageReader
from monitor.intake.rejects import RejectLog
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.assigner import Assigner
from monitor.kafka.bookmarks import Bookmark, Bookmarks
from monitor.kafka.dead_letters import DeadLetters
from monitor.kafka.gaps import GapFinder
from monitor.kafka.reader import Partition, Reader, Records, UnavailableError
from monitor.window.clock import Clock, Mark, Progress, Read

log = logging.getLogger(__name__)

_MOST_RECORDS = 10_000
_MOST_ROWS = 50_000  # in a poll, when messages hold many
_ASK_EVERY = 1.0  # seconds between requests for end offsets
_DISCOVER_EVERY = 3.0  # and for new partitions
_READ_AHEAD = 1_000_000  # records later than now, over all partitions, before those ahead are paused


class MemoryPressure(Enum):
    """How much more the state can take."""

    AMPLE = "read everything"
    TIGHT = "read only the partitions that hold now back, so that rows can expire"
    NONE = "read nothing"


class KafkaSource:
    def __init__(
        self,
        config: Config,
        admin: KafkaAdmin,
        reader: Reader,
        assigner: Assigner,
        rejects: RejectLog,
        clock: Clock[Partition] | None = None,
    ) -> None:
        self.clock = clock or Clock[Partition]()
        self.connected = False  # whether the last request got an answer
        self.gaps = GapFinder(assigner.backfilled_to)
        topic = config.kafka.dead_letter_topic
        self.dead_letters = DeadLetters(admin, topic) if topic else None
        self._admin, self._reader, self._assigner, self._rejects = admin, reader, assigner, rejects
        self._readers = {topic: MessageReader(config, *own) for topic, own in config.inputs_by_topic.items()}
        self._unread: list[Records] = []
        self._why_unread: str | None = None
        self._written_ends: dict[Partition, int] = {}
        self._blocked: list[Partition] = []
        self._longest_transaction = config.limits.open_transaction
        self._most_records = _MOST_RECORDS
        self._origins: dict[Partition, Bookmark] = {}
        self._paused: set[Partition] = set()
        self._asked_at = self._discovered_at = -math.inf
        self._warnings = Throttle(log)

    @property
    def caught_up(self) -> bool:
        return self.connected and self.clock.caught_up

    @property
    def awaits_nothing(self) -> bool:
        """Whether no record is known to be there for the reading."""
        return all(progress.idle or progress.end is None for progress in self.clock.partitions.values())

    @property
    def obstacle(self) -> str | None:
        """Why some records cannot be read yet."""
        if not self._blocked:
            return self._why_unread
        return (
            f"a transaction on {', '.join(map(str, self._blocked))} has been open for over "
            f"{format_duration(self._longest_transaction)}, and hides the records after it; "
            "end it, or raise limits.open_transaction if that is normal"
        )

    def lags(self) -> dict[Partition, int]:
        return {
            partition: max(progress.end, self._written_ends.get(partition, 0), progress.position) - progress.position
            for partition, progress in self.clock.partitions.items()
            if progress.end is not None
        }

    def bookmarks(self) -> Bookmarks:
        """Just past the batches returned so far."""
        current = [
            replace(
                self._origins[at], position=read.position, newest=read.newest, lost_after=self.gaps.lost_after.get(at)
            )
            for at, read in self.clock.partitions.items()
        ]
        return Bookmarks([*current, *self._assigner.pending.values()], self.gaps.backfilled_to)

    def poll(self, timeout: float, pressure: MemoryPressure) -> list[Batch]:
        """Read for up to `timeout` seconds. Afterwards the clock has taken account of these batches."""
        self._pace(pressure)
        if time.monotonic() - self._asked_at > _ASK_EVERY:
            self.ask()
        if (batches := self._read_all(timeout)) is None:
            return []
        self.clock.move(self._reader.positions())
        if (read_to := self.clock.read_to()) is not None:
            self.gaps.reached(read_to, self.caught_up)
        if self.dead_letters:
            self.dead_letters.flush()
        return batches

    def ask(self) -> None:
        """Learn from the broker where each partition ends. While it gives no answer, time stands still."""
        try:
            if time.monotonic() - self._discovered_at > _DISCOVER_EVERY or not self.connected:
                self._discover()
            asked_at = wall_clock()
            ends = self._admin.ends(self.clock.partitions) if self.clock.partitions else {}
            self.clock.answer(ends | self._blocked_ends(ends, asked_at), asked_at)
        except UnavailableError as error:
            self._warnings.warn("unavailable", "Waiting for Kafka: %s", error)
            self.connected = False
        else:
            self.connected = True
        self._asked_at = time.monotonic()

    def _discover(self) -> None:
        asked_at = wall_clock()
        if bookmarks := self._assigner.discover():
            self._reader.assign(Bookmarks(bookmarks).positions)
        for bookmark in bookmarks:
            self._origins[bookmark.partition] = bookmark
            self.clock.partitions[bookmark.partition] = Progress(bookmark.position, bookmark.newest)
            self.gaps.assigned(bookmark)
        self._written_ends = self._admin.written_ends(self.clock.partitions) if self.clock.partitions else {}
        self.clock.answer_written(self._written_ends, asked_at)
        self._discovered_at = time.monotonic()

    def _blocked_ends(self, ends: dict[Partition, int], asked_at: int) -> dict[Partition, int]:
        """The records behind a transaction that stays open count as unread, so that time waits for them."""
        self._blocked = [
            partition
            for partition, progress in self.clock.partitions.items()
            if (awaited := progress.awaited) and ends[partition] < awaited.end
            if asked_at - awaited.asked_at > self._longest_transaction
        ]
        if self._blocked:
            self._warnings.warn("blocked", "Not reading: %s", self.obstacle)
        return {partition: self._written_ends[partition] for partition in self._blocked}

    def _pace(self, pressure: MemoryPressure) -> None:
        """Pause the partitions that are far ahead of the slowest, until now has passed what they gave."""
        ahead = self.clock.ahead(self.clock.read_to())
        allowed = _READ_AHEAD / max(len(ahead), 1)
        if pressure is MemoryPressure.AMPLE:
            paused = {at for at, records in ahead.items() if records > (0 if at in self._paused else allowed)}
        else:
            paused = set(ahead)
        if pressure is not MemoryPressure.NONE:
            paused -= self.clock.holding_back()
            if paused and self.clock.caught_up:  # only a new answer can move now
                self._asked_at = -math.inf
        if paused != self._paused:
            self._reader.pause(paused)
            self._paused = paused

    def _read_all(self, timeout: float) -> list[Batch] | None:
        """All of a poll, or None: while the registry is away its records wait here, and positions stay before them."""
        polled = self._unread or self._reader.poll(self._most_records, timeout)
        try:
            readings = [self._readers[share.topic].read(share.values, wall_clock(), share) for share in polled]
        except RegistryUnavailableError as error:
            self._warnings.warn("registry", "Not reading: %s", error)
            self._unread, self._why_unread = polled, str(error)
            time.sleep(timeout)
            return None
        self._unread, self._why_unread = [], None
        if rows := sum(len(reading.batch) + len(reading.rejections) for reading in readings):
            records = sum(len(share.values) for share in polled)
            self._most_records = min(math.ceil(_MOST_ROWS * records / rows), _MOST_RECORDS)
        return list(map(self._accept, polled, readings))

    def _accept(self, records: Records, reading: ReadResult) -> Batch:
        def where(index: int) -> str:
            return f"topic {records.topic}, partition {records.partitions[index]}, offset {records.offset(index)}"

        self._rejects.add(reading.rejections, where)
        if self.dead_letters:
            self.dead_letters.add(records, reading.rejections)
        self.gaps.read(records, reading)
        self._note_progress(records, reading, read_at := wall_clock())
        labels = reading.batch.labels
        read_second = np.full(len(labels), read_at // SECOND + 1, np.uint32)
        return replace(reading.batch, labels=replace(labels, read_second=read_second))

    def _note_progress(self, records: Records, reading: ReadResult, read_at: int) -> None:
        by_partition = np.argsort(records.partitions, kind="stable")
        for rows in np.split(by_partition, np.flatnonzero(np.diff(records.partitions[by_partition])) + 1):
            read = Read(len(rows), records.offset(rows[-1]), read_at)
            if len(accepted := rows[reading.newest[rows] >= 0]):
                times = reading.newest[accepted]
                middle, newest = (len(times) - 1) // 2, int(times.argmax())
                witnesses = accepted[[*{0, middle} - {newest}, newest]].tolist()
                claims = [Mark(int(reading.newest[row]), _written(records, row, read_at)) for row in witnesses]
                read = replace(read, median_ts=int(np.partition(times, middle)[middle]), claims=claims)
            self.clock.note(Partition(records.topic, int(records.partitions[rows[0]])), read)


def _written(records: Records, row: int, read_at: int) -> int:
    claim = records.timestamp(row)
    return claim * MILLISECOND if claim >= 0 else read_at
