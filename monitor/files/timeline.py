"""The events of some files in time order, however the files are ordered and however large they are."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Generic

import numpy as np

from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.config.times import SECOND, wall_clock
from monitor.counts.arrays import Mask
from monitor.errors import MonitorError
from monitor.files.chunk import ReadRequest
from monitor.files.dates import check_format
from monitor.files.layouts import REQUIRED, LayoutChooser
from monitor.files.reader import ChunkResult, FileReader, check_fields
from monitor.files.sorter import Sorter
from monitor.files.source import open_sources
from monitor.intake import values
from monitor.intake.batch import Batch, E, Labels, Predictions
from monitor.intake.found import FoundColumns
from monitor.intake.mapping import Mapper
from monitor.intake.messages import EventReader
from monitor.intake.rejections import Rejections
from monitor.intake.rejects import RejectLog
from monitor.intake.rows import RowReader

log = logging.getLogger(__name__)

HALF_BATCH = 50_000

_SPREADSHEET_DAYS = range(30_000, 60_000)  # the years 1982 to 2064, which pass for epochs


@contextmanager
def read_events(
    paths: Sequence[str | Path],
    config: Config,
    *,
    fields: Mapping[str, str],
    time_format: str | None,
    until: int | None,
    rejects: RejectLog,
    progress: Callable[[float], None],
) -> Iterator["SortedEvents"]:
    """Entering it reads every file, and tells `progress` the share read. Leaving it frees the disk.

    A row with a score and a label is two events. Events and faulty rows later than `until` are left out.
    """
    check_fields(fields, RowReader(config, Layout()).fields)
    if time_format:
        check_format(time_format)

    def batches() -> Iterator[Batch]:
        with open_sources(paths) as sources:
            files = FileReader(sources, rejects, progress)
            for source in sources:
                reader = LayoutChooser(source, config, fields, time_format).reader()
                request = ReadRequest(reader.mappers, REQUIRED, config.limits, time_format)
                yield from files.read(source, request, partial(_events, reader, until))
            files.require(fields)

    with ExitStack() as cleanup:
        try:
            events = SortedEvents(batches(), until, cleanup)
        except OSError as error:
            raise MonitorError(f"cannot sort on disk: {error}; set TMPDIR to a roomy folder") from None
        if (events.next_time or 0) // SECOND in _SPREADSHEET_DAYS:
            log.warning("some times are on 1970-01-01; if they are a spreadsheet's day numbers, save them as dates")
        yield events


class SortedEvents:
    """Predictions and labels, to be taken in time order. `newest` is the time of the latest."""

    def __init__(self, batches: Iterator[Batch], until: int | None, cleanup: ExitStack) -> None:
        self.newest: int | None = None
        self._until, self._filtered = until, 0
        predictions, labels = Sorter[Predictions](cleanup), Sorter[Labels](cleanup)
        for batch in batches:
            predictions.add(self._admit(batch.predictions))
            labels.add(self._admit(batch.labels))
            self._filtered += batch.filtered
        self._predictions = EventQueue(predictions.blocks(), batch.predictions[:0])
        self._labels = EventQueue(labels.blocks(), batch.labels[:0])

    @property
    def next_time(self) -> int | None:
        """The time of the earliest event not yet taken."""
        return min((queue.first_time for queue in (self._predictions, self._labels) if queue), default=None)

    def take(self, before: int) -> Iterator[Batch]:
        """The events not yet taken with `ts < before`, in time order, and in file order on equal times."""
        while (start := self.next_time) is not None and start < before:
            last = min(before - 1, *(queue.reach for queue in (self._predictions, self._labels) if queue))
            filtered, self._filtered = self._filtered, 0  # they have no time, so the first batch tells of all
            yield Batch(self._predictions.pop(last), self._labels.pop(last), filtered)

    def _admit(self, events: E) -> E:
        if self._until is not None:
            events = events.where(events.ts <= self._until)
        if len(events):
            self.newest = max(self.newest or 0, int(events.ts.max()))
        return events


def _events(reader: EventReader, until: int | None, found: FoundColumns) -> ChunkResult[Batch]:
    reading = reader.read(found, wall_clock())
    batch, rejections = reading.batch, reading.rejections
    if rejections and until is not None:
        later = _later_than(until, reader.mappers, found)
        rejections = Rejections(group.where(~later[group.indexes]) for group in rejections.groups)
    excused = len(reading.rejections) - len(rejections)  # like later events, they keep a file from being unusable
    return ChunkResult(batch, len(batch.predictions) + len(batch.labels) + excused, rejections)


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


def _later_than(until: int, mappers: Sequence[Mapper], found: FoundColumns) -> Mask:
    """By message: whether all its rows have a time that can be read, and is later."""
    late, early = np.zeros((2, found.count), np.bool_)
    for mapper in mappers:
        rows, _ = mapper.rows(found)
        ts, label_ts = (values.times(rows.column(field)) for field in ("ts", "label_ts"))
        is_late = np.where(ts == values.ABSENT_TIME, label_ts, ts) > until
        messages = np.arange(rows.count) if rows.origin is None else rows.origin
        late[messages[is_late]], early[messages[~is_late]] = True, True
    only_late: Mask = late & ~early
    return only_late
