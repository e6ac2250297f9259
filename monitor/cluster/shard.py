"""One shard: a counter for its share of the ids, rebuilt from the rows topic."""

import logging
import zlib
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import asdict

from monitor.cluster.answers import Call
from monitor.cluster.clock import ShardClock
from monitor.cluster.expired import Expired
from monitor.cluster.shard_record import ShardRecord, contents
from monitor.cluster.state import Base, ShardCheckpoint
from monitor.config.logs import Throttle
from monitor.config.root import Config
from monitor.config.times import MINUTE, wall_clock
from monitor.engine.counter import CLOCK_SKEW, Counter
from monitor.engine.thresholds import by_model
from monitor.window.column import Allocator, Column

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    offset: int
    record: ShardRecord


class Shard:
    """It is rebuilt from its partition of the rows topic, beginning at its last checkpoint's now.

    The records before that checkpoint's offset bring back the rows. The checkpoint brings back the input counts,
    which also cover the records that have been trimmed.
    """

    def __init__(self, config: Config, checkpoint: ShardCheckpoint, start: int, allocate: Allocator = Column) -> None:
        self.counter = Counter(config, allocate=allocate)
        self.clock = ShardClock({source.topic for source in config.inputs})
        self.position = start
        self.pooled_versions: dict[int, str] = {}  # by the checksum that a ledger keeps in place of the name
        self._config, self._kept_from = config, start
        self._rebuilding_to: ShardCheckpoint | None = checkpoint
        self._base = self._saved_base = checkpoint.base  # the latest, and the latest that has been read past
        self._deferred: list[Entry] = []
        self._expired: list[Expired] = []  # while rebuilding
        self._step = min(model.step for model in config.models.values())
        self._firsts: deque[tuple[int, int]] = deque()  # (end of a bucket, first offset with a row that late)
        self._answers: deque[tuple[int, int]] = deque()  # (a reader's time on the wall clock, an offset before it)
        self._warnings = Throttle(log)
        self.counter.restore(checkpoint, wall_clock())

    @property
    def rebuilt(self) -> bool:
        return self._rebuilding_to is None

    @property
    def rows(self) -> int:
        return sum(len(table) for counts in self.counter.models.values() for table in counts.ledger.tables.values())

    @property
    def records(self) -> int:
        """About how many a rebuild would read. Each has a transaction's marker after it."""
        return (self.position - max(self._kept_from, self._base.end if self._base else 0)) // 2

    def take(self, entries: Sequence[Entry], position: int) -> None:
        """The next records, and the offset to go on from."""
        own_base = self._base.id if self._base and not self.rebuilt else ""
        entries = [entry for entry in entries if entry.record.base in ("", own_base)]
        for offset, record in entries:
            if record.newest >= (self._firsts[-1][0] if self._firsts else 1):
                self._firsts.append((record.newest - record.newest % self._step + self._step, offset))
            if record.progress and record.progress.answered_at > (
                self._answers[-1][0] + MINUTE if self._answers else 0
            ):
                self._answers.append((record.progress.answered_at, offset))
        if self._base and own_base and self.position < self._base.end:  # the base holds what came before the others
            self._ingest([entry.record for entry in entries if entry.record.base])
            self._deferred += [entry for entry in entries if not entry.record.base]
            entries, self._deferred = ([], self._deferred) if position < self._base.end else (self._deferred, [])
        if checkpoint := self._rebuilding_to:
            self._ingest([entry.record for entry in entries if entry.offset < checkpoint.offset])
            entries = [entry for entry in entries if entry.offset >= checkpoint.offset]
            if position >= checkpoint.offset:
                self._restore_counts(checkpoint)
        for _, record in entries:
            self.counter.rejected.update(record.rejected)
            for gap in record.gaps:
                self.counter.note_gap(gap)
        self._ingest([entry.record for entry in entries])
        self.position = position

    def rebase(self, base: Base) -> None:
        self._base = base

    def follow(self, call: Call) -> None:
        """Count at the decider's thresholds. That may leave work for `slide`."""
        self.counter.count_at(by_model(dict(call.thresholds), self._config.models), exactly=True)

    def follow_now(self, now: int) -> None:
        """All shards hear the same progress reports, but not in the same order, so each catches up with the latest."""
        if now <= wall_clock() + CLOCK_SKEW:
            self.counter.move_to(now)

    def checkpoint(self) -> ShardCheckpoint:
        """Call it only once rebuilt. When this is saved, the records before its `kept_from` may be deleted."""
        needed_from = min(counts.ledger.floor - counts.model.label_wait for counts in self.counter.models.values())
        while self._firsts and self._firsts[0][0] <= needed_from:
            self._firsts.popleft()
        if self._base and self._base.end <= self.position:
            self._saved_base = self._base
        self._kept_from = max(
            self._kept_from,
            min(self._firsts[0][1] if self._firsts else 0, self._first_with_overdue_labels()),
            self._saved_base.start if self._saved_base else 0,
        )
        state = asdict(self.counter.snapshot())
        return ShardCheckpoint(**state, offset=self.position, kept_from=self._kept_from, base=self._saved_base)

    def _first_with_overdue_labels(self) -> int:
        """No earlier record holds a label that still waits, whatever its own time."""
        ledgers = [counts.ledger for counts in self.counter.models.values()]
        read_cutoff = min(ledger.read_cutoff for ledger in ledgers) - MINUTE  # a label is written soon after it is read
        while len(self._answers) > 1 and self._answers[1][0] <= read_cutoff:
            self._answers.popleft()
        if not any(ledger.waiting.overdue for ledger in ledgers):
            return self.position
        return self._answers[0][1] if self._answers and self._answers[0][0] <= read_cutoff else 0

    def _ingest(self, records: Sequence[ShardRecord]) -> None:
        if not records:
            return
        batch = contents(records, self._config)
        if any(model.pool_versions for model in self._config.models.values()):
            self.pooled_versions |= {zlib.crc32(name.encode()): name for name in batch.predictions.version.values}
        if not self.rebuilt:
            models = self.counter.models.items()
            self._expired += [Expired.among(batch.predictions, name, counts.ledger) for name, counts in models]
        for model, loss in self.counter.ingest(batch).items():
            self._warnings.warn(model, "Model %s: %s", model, loss)
        for record in records:
            if record.progress:
                self.clock.hear(record.progress)
        if (read_to := self.clock.read_to()) is not None:
            self.counter.move_to(read_to)
            self.counter.note_read(read_to, self.clock.read_through)

    def _restore_counts(self, checkpoint: ShardCheckpoint) -> None:
        self._rebuilding_to = None
        while self._expired:
            self._expired.pop().claim_labels()
        while not self.counter.slide():  # so that no orphan in the checkpoint's counts is given up again
            pass
        self.counter.restore_totals(checkpoint)
