"""The reader's role: input messages in, records for the shards out."""

import time
from collections.abc import Collection, Mapping
from contextlib import ExitStack, closing

import msgspec
from kafka import OffsetAndMetadata
from msgspec import Struct, structs

from monitor.cluster.bookmark_copies import BookmarkCopies
from monitor.cluster.membership import Assignment
from monitor.cluster.shard_record import PartitionProgress, ReaderProgress, ShardRecord, address
from monitor.cluster.topics import InternalTopics
from monitor.cluster.transactions import Commit, Transactor, Write
from monitor.config.root import Config
from monitor.errors import MonitorError
from monitor.intake.batch import Batch
from monitor.intake.rejects import RejectLog
from monitor.kafka.assigner import Assigner
from monitor.kafka.bookmarks import Bookmark, Bookmarks
from monitor.kafka.connect import open_reader
from monitor.kafka.reader import Partition
from monitor.kafka.source import KafkaSource, MemoryPressure
from monitor.window.clock import Clock

_WRITE_EVERY = 0.9  # seconds; less than the source leaves between its own questions, so that ours come first
_MOST_ROWS = 200_000  # in one transaction


class Note(Struct, frozen=True, omit_defaults=True):
    """Committed with each offset: for the partition's next reader, and for the others to keep pace with."""

    bookmark: Bookmark
    idle: bool
    backfilled_to: int | None = None
    reached: int | None = None  # in event time


class PacedClock(Clock[Partition]):
    """It has the source pause partitions that are far ahead of other readers' too."""

    others: int | None = None  # how far the slowest of theirs with unread data has been read

    def ahead(self, passed: int | None) -> dict[Partition, int]:
        return super().ahead(passed if passed is None or self.others is None else min(passed, self.others))

    def holding_back(self) -> set[Partition]:
        return set() if self.outruns_others else super().holding_back()

    @property
    def outruns_others(self) -> bool:
        read_to = self.read_to()
        return read_to is not None and self.others is not None and self.others < read_to


class ReaderRole:
    """Lasts as long as one assignment. Records and offsets go in one transaction, so shards get each message once.

    After any error, close it and make another, which goes on from the offsets that were committed.
    """

    def __init__(
        self,
        config: Config,
        internal: InternalTopics,
        assignment: Assignment,
        member: str,
        seed: Bookmarks,
        accept_loss: bool,
    ) -> None:
        self.assignment, self._internal = assignment, internal
        self._rejects, self._clock = RejectLog(), PacedClock()
        self._batches: list[Batch] = []
        self._rows = 0
        self._written_at = time.monotonic()
        with ExitStack() as cleanup:
            transactor = Transactor(config.kafka, f"{internal.readers_group}-{member}", compressed=True)
            self._transactor = cleanup.enter_context(closing(transactor))
            notes = _notes(internal.final_commits(assignment.partitions))
            topics = {source.topic for source in config.inputs}
            self._copies = BookmarkCopies(internal, topics, commits_missing=len(notes) < len(assignment.partitions))
            saved = _bookmarks(assignment.partitions, notes, self._copies.saved, seed)
            self._assigner = Assigner(internal, topics, saved, accept_loss, only=assignment.partitions)
            reader = cleanup.enter_context(closing(open_reader(config.kafka)))
            self.source = KafkaSource(config, internal, reader, self._assigner, self._rejects, self._clock)
            self.source.ask()
            self.close = cleanup.pop_all().close

    @property
    def waits_for_others(self) -> bool:
        return self._clock.outruns_others

    def turn(self, timeout: float) -> bool:
        """Read for up to so many seconds, and write if that is due. True if anything was read."""
        if self._rows >= _MOST_ROWS or time.monotonic() - self._written_at >= _WRITE_EVERY:
            if self.source.connected and self._clock.partitions:
                self._write()
                self._clock.others = None if self._clock.caught_up else self._slowest_other()
            self._written_at = time.monotonic()
            self.source.ask()
        batches = self.source.poll(timeout, MemoryPressure.AMPLE if self._rows < _MOST_ROWS else MemoryPressure.NONE)
        self._batches += batches
        self._rows += sum(map(len, batches))
        return bool(batches)

    def _write(self) -> None:
        partitions, bookmarks, internal = self._clock.partitions, self.source.bookmarks(), self._internal
        progress = ReaderProgress(
            self._clock.answered_at,
            [
                PartitionProgress(partition, read.mark, read.idle, read.read_through)
                for partition, read in partitions.items()
            ],
            {name: len(topic.partitions) for name, topic in self._assigner.found.items()},
        )
        endings = [ShardRecord(progress=progress, gaps=self.source.gaps.take())] * len(internal.shards)
        filtered = sum(batch.filtered for batch in self._batches)
        endings[0] = structs.replace(endings[0], rejected=dict(self._rejects.counts), filtered=filtered)
        notes = [
            Note(mark, partitions[mark.partition].idle, bookmarks.backfilled_to, partitions[mark.partition].reached)
            for mark in bookmarks.partitions
        ]
        copies = self._copies.writes(bookmarks.partitions, self._assigner.found, quiet=not self._batches)
        self._transactor.write(
            [Write(internal.rows, shard, None, record) for shard, record in address(self._batches, endings)] + copies,
            self.assignment,
            {n.bookmark.partition: Commit(n.bookmark.position, msgspec.json.encode(n).decode()) for n in notes},
        )
        self._batches, self._rows = [], 0
        self._rejects.counts.clear()

    def _slowest_other(self) -> int | None:
        inputs = {partition for topic in self._assigner.found.values() for partition in topic.partitions}
        notes = _notes(self._internal.commits())
        unread = [notes.get(at) for at in inputs - self.assignment.partitions if at not in notes or not notes[at].idle]
        return min(((note and note.reached) or 0 for note in unread), default=None)


def _notes(commits: Mapping[Partition, OffsetAndMetadata]) -> dict[Partition, Note]:
    try:
        return {at: msgspec.json.decode(commit.metadata, type=Note) for at, commit in commits.items()}
    except msgspec.DecodeError:
        raise MonitorError("the readers' group has offsets that no replica committed; delete the group") from None


def _bookmarks(
    partitions: Collection[Partition],
    notes: Mapping[Partition, Note],
    copies: Mapping[Partition, Bookmark],
    seed: Bookmarks,
) -> Bookmarks:
    """From the commits, or else their copies, or else the checkpoint that the cluster began with.

    The copies of other partitions come too: a deleted topic has no reader, and this is how it is missed.
    """
    seeded = {mark.partition: mark for mark in seed.partitions if mark.partition in partitions}
    marks = {**seeded, **copies, **{at: note.bookmark for at, note in notes.items()}}
    seam_unchecked = any(notes[at].backfilled_to if at in notes else at not in copies for at in partitions)
    return Bookmarks(list(marks.values()), seed.backfilled_to if seam_unchecked else None)
