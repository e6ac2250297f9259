"""The events of some files in time order, however the files are ordered and however large they are."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import Generic

import numpy as np

from monitor.config.root import Config
from monitor.config.times import MILLISECOND, wall_clock
from monitor.counts.arrays import Mask
from monitor.errors import MonitorError
from monitor.files.chunk import Chunk
from monitor.files.layouts import FilePlan, Planner
from monitor.files.reader import ChunkResult, FileReader
from monitor.files.sorter import Sorter
from monitor.files.source import Readable, Source, open_sources
from monitor.files.times import TimeCheck
from monitor.intake import values
from monitor.intake.batch import Batch, E, Labels, Predictions, joined
from monitor.intake.found import FoundColumns
from monitor.intake.rejections import Rejections
from monitor.intake.rejects import RejectLog

HALF_BATCH = 50_000


@contextmanager
def read_events(
    paths: Sequence[Readable],
    config: Config,
    *,
    topics: Mapping[Readable, str] | None = None,
    fields: Mapping[str, str],
    time_format: str | None,
    encoding: str = "UTF-8",
    until: int | None,
    rejects: RejectLog,
    progress: Callable[[float], None],
) -> Iterator["SortedEvents"]:
    """Entering it reads every file, and tells `progress` the share read. Leaving it frees the disk.

    `topics` has more files, each with the topic whose inputs read it. A row with a score and a label is two events.
    Events and faulty rows later than `until` are left out.
    """
    planner, check, topics = Planner(config, fields, time_format), TimeCheck(), topics or {}
    topic_of = {str(file): topic for file, topic in topics.items()}

    def batches() -> Iterator[tuple[Batch, bool]]:
        with open_sources([*paths, *topics], encoding) as sources:
            files = FileReader(sources, rejects, progress)
            for source in sources:
                plan = planner.plan(source, topic_of.get(source.argument))
                for batch in files.read(source, plan.request, partial(_events, source, plan, until, check)):
                    yield batch, plan.untimed
            files.finish(fields)
            check.refuse_mistaken_epochs()

    with ExitStack() as cleanup:
        try:
            events = SortedEvents(batches(), until, cleanup)
        except OSError as error:
            raise MonitorError(f"cannot sort on disk: {error}; set TMPDIR to a roomy folder") from None
        if events.newest is None and check.untimed and until is None:
            raise MonitorError(f"{check.untimed[0]}: no row has a time; name its column with --field ts=COLUMN")
        events.warnings = check.warnings(config, ends_at_newest=until is None)
        yield events


class SortedEvents:
    """Predictions and labels, to be taken in time order. `newest` is the time of the latest.

    A label with no time comes with its id's first prediction, or else with the last event.
    """

    def __init__(self, batches: Iterator[tuple[Batch, bool]], until: int | None, cleanup: ExitStack) -> None:
        self.newest: int | None = None
        self.warnings: dict[str, str] = {}  # messages, by name
        self._until, self._filtered, self._cut_short = until, 0, False
        predictions, labels, untimed = Sorter[Predictions](cleanup), Sorter[Labels](cleanup), []
        for batch, has_no_time in batches:
            self._filtered += batch.filtered
            predictions.add(self._admit(batch.predictions))
            timed = batch.labels.ts >= (MILLISECOND if has_no_time else 0)
            labels.add(self._admit(batch.labels.where(timed)))
            if not timed.all():
                untimed.append(batch.labels[~timed])
        self._predictions = EventQueue(predictions.blocks(), batch.predictions[:0])
        self._labels = EventQueue(labels.blocks(), batch.labels[:0])
        self._untimed = UntimedLabels(joined(untimed)) if untimed else None

    @property
    def next_time(self) -> int | None:
        """The time of the earliest event not yet taken."""
        return min((queue.first_time for queue in (self._predictions, self._labels) if queue), default=None)

    def take(self, before: int) -> Iterator[Batch]:
        """The events not yet taken with `ts < before`, in time order, and in file order on equal times."""
        while (start := self.next_time) is not None and start < before:
            last = min(before - 1, *(queue.reach for queue in (self._predictions, self._labels) if queue))
            filtered, self._filtered = self._filtered, 0  # they have no time, so the first batch tells of all
            predictions, labels = self._predictions.pop(last), self._labels.pop(last)
            if self._untimed:
                labels = joined([labels, self._untimed.of(predictions)])
                if self.next_time is None and not self._cut_short:
                    labels = joined([labels, self._untimed.rest(last)])
            yield Batch(predictions, labels, filtered)

    def _admit(self, events: E) -> E:
        if self._until is not None and (events.ts > self._until).any():
            self._cut_short = True
            events = events.where(events.ts <= self._until)
        if len(events):
            self.newest = max(self.newest or 0, int(events.ts.max()))
        return events


class UntimedLabels:
    """Labels that were read with the time 0. Each is given out once."""

    def __init__(self, labels: Labels) -> None:
        self._labels = labels[np.argsort(labels.key, kind="stable")]
        self._unused = np.ones(len(labels), np.bool_)

    def of(self, predictions: Predictions) -> Labels:
        keys, first = np.unique(predictions.key, return_index=True)
        starts, ends = self._labels.key.searchsorted(keys), self._labels.key.searchsorted(keys, "right")
        owner = np.repeat(np.arange(len(keys)), ends - starts)
        rows = starts[owner] + np.arange(len(owner)) - owner.searchsorted(owner)
        rows, owner = rows[self._unused[rows]], owner[self._unused[rows]]
        self._unused[rows] = False
        labels = self._labels[rows]
        return replace(labels, ts=labels.ts + predictions.ts[first[owner]])

    def rest(self, time: int) -> Labels:
        labels = self._labels[self._unused]
        return replace(labels, ts=labels.ts + time)


def _events(source: Source, plan: FilePlan, until: int | None, check: TimeCheck, chunk: Chunk) -> ChunkResult[Batch]:
    reading = plan.reader.read(chunk.found, wall_clock())
    check.add(source, plan, chunk, reading)
    batch, rejections = reading.batch, reading.rejections
    if rejections and until is not None:
        later = _later_than(until, plan, chunk.found)
        rejections = Rejections(group.where(~later[group.indexes]) for group in rejections.groups)
    excused = len(reading.rejections) - len(rejections)  # like later events, they keep a file from being unusable
    return ChunkResult(batch, len(batch) + excused, rejections)


class EventQueue(Generic[E]):
    """Events in time order, taken from the front. False once none is left."""

    def __init__(self, blocks: Iterator[E], nothing: E) -> None:
        self._blocks = blocks
        self._nothing = nothing
        self._block = next(blocks, nothing)
        self._taken = 0

    def __bool__(self) -> bool:
        return self._block is not self._nothing

    @property
    def first_time(self) -> int:
        return int(self._block.ts[self._taken])

    @property
    def reach(self) -> int:
        """The latest time that one `pop` can get to."""
        return int(self._block.ts[self._taken : self._taken + HALF_BATCH][-1])

    def pop(self, last: int) -> E:
        """Events up to and at the time `last`, as far as one block and half a batch go."""
        start = self._taken
        self._taken += int(self._block.ts[start : start + HALF_BATCH].searchsorted(last, "right"))
        if self._taken == start:
            return self._nothing
        events = self._block[start : self._taken]
        if self._taken == len(self._block):
            self._block, self._taken = next(self._blocks, self._nothing), 0
        return events


def _later_than(until: int, plan: FilePlan, found: FoundColumns) -> Mask:
    """By message: whether all its rows have a time that can be read, and is later."""
    late, early = np.zeros((2, found.count), np.bool_)
    for layout, mapper in zip(plan.layouts, plan.reader.mappers, strict=True):
        rows, _ = mapper.rows(found)
        ts, label_ts = (values.times(rows.column(field), layout.time_format) for field in ("ts", "label_ts"))
        is_late = np.where(ts == values.ABSENT_TIME, label_ts, ts) > until
        messages = np.arange(rows.count) if rows.origin is None else rows.origin
        late[messages[is_late]], early[messages[~is_late]] = True, True
    only_late: Mask = late & ~early
    return only_late
