"""The events of some files in time order, however the files are ordered and however large they are."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Generic, Self

from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.config.times import SECOND, wall_clock
from monitor.errors import MonitorError
from monitor.files.dates import check_format
from monitor.files.layouts import Chooser, wanted_by
from monitor.files.reader import FileReader, Judged, check_fields
from monitor.files.sorter import Sorter
from monitor.files.source import open_sources
from monitor.files.until import later_than
from monitor.intake.batch import Batch, E, Labels, Predictions
from monitor.intake.events import EventReader
from monitor.intake.found import Found
from monitor.intake.rejections import Rejections
from monitor.intake.rejects import RejectLog
from monitor.intake.rows import RowReader

log = logging.getLogger(__name__)

HALF_BATCH = 50_000

_SPREADSHEET_DAYS = range(30_000, 60_000)  # the years 1982 to 2064, which pass for epochs


class Timeline:
    """Entering it reads every file, and tells `progress` the share read. Leaving it frees the disk.

    A row with a score and a label is two events. Events and faulty rows later than `until` are left out.
    """

    def __init__(
        self,
        paths: Sequence[str | Path],
        config: Config,
        *,
        fields: Mapping[str, str],
        time_format: str | None,
        until: int | None,
        rejects: RejectLog,
        progress: Callable[[float], None],
    ) -> None:
        self.total = 0
        """The number of events, taken or not."""
        self.newest: int | None = None
        """The time of the latest of them."""
        check_fields(fields, RowReader(config, Layout()).fields)
        if time_format:
            check_format(time_format)
        self._paths = paths
        self._config = config
        self._fields = fields
        self._time_format = time_format
        self._filtered = 0
        self._until = until
        self._rejects = rejects
        self._progress = progress

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            predictions, labels = Sorter[Predictions](cleanup), Sorter[Labels](cleanup)
            try:
                for batch in self._read():
                    predictions.add(self._admit(batch.predictions))
                    labels.add(self._admit(batch.labels))
                    self._filtered += batch.filtered
            except OSError as error:
                raise MonitorError(f"cannot sort on disk: {error}; set TMPDIR to a roomy folder") from None
            self._predictions = Queue(predictions.blocks(), batch.predictions[:0])
            self._labels = Queue(labels.blocks(), batch.labels[:0])
            self._cleanup = cleanup.pop_all()
        if (self.next_time or 0) // SECOND in _SPREADSHEET_DAYS:
            log.warning("some times are on 1970-01-01; if they are a spreadsheet's day numbers, save them as dates")
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    @property
    def next_time(self) -> int | None:
        """The time of the earliest event not yet taken."""
        return min((queue.first_time for queue in self._waiting()), default=None)

    def take(self, before: int) -> Iterator[Batch]:
        """The events not yet taken with `ts < before`, in time order, and in file order on equal times."""
        while (start := self.next_time) is not None and start < before:
            last = min(before - 1, *(queue.reach for queue in self._waiting()))
            filtered, self._filtered = self._filtered, 0  # they have no time, so the first batch tells of all
            yield Batch(self._predictions.pop(last), self._labels.pop(last), filtered)

    def _waiting(self) -> list["Queue[Predictions] | Queue[Labels]"]:
        return [queue for queue in (self._predictions, self._labels) if queue]

    def _read(self) -> Iterator[Batch]:
        with open_sources(self._paths) as sources:
            files = FileReader(sources, self._rejects, self._progress)
            for source in sources:
                reader = Chooser(source, self._config, self._fields, self._time_format).reader()
                wanted = wanted_by(reader, self._config, self._time_format)
                yield from files.read(source, wanted, partial(_events, reader, self._until))
            files.require(self._fields)

    def _admit(self, events: E) -> E:
        if self._until is not None:
            events = events.where(events.ts <= self._until)
        if len(events):
            self.total += len(events)
            self.newest = max(self.newest or 0, int(events.ts.max()))
        return events


def _events(reader: EventReader, until: int | None, found: Found) -> Judged[Batch]:
    reading = reader.read(found, wall_clock())
    batch, rejections = reading.batch, reading.rejections
    if rejections and until is not None:
        later = later_than(until, reader.mappers, found)
        rejections = Rejections(group.where(~later[group.indexes]) for group in rejections.groups)
    excused = len(reading.rejections) - len(rejections)  # like later events, they keep a file from being unusable
    return Judged(batch, len(batch.predictions) + len(batch.labels) + excused, rejections)


class Queue(Generic[E]):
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
