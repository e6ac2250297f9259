"""Finding the stretches of event time that the input no longer covers."""

import logging

import numpy as np

from monitor.config.times import HOUR, format_time
from monitor.engine.gap import Gap
from monitor.intake.batch import ReadResult
from monitor.kafka.bookmarks import Bookmark
from monitor.kafka.reader import Partition, Records
from monitor.window.strays import earliest

log = logging.getLogger(__name__)

_SEAM = HOUR  # a topic may begin this long after a backfill ends


class GapFinder:
    """A gap's start is known from a bookmark or a backfill. Its end is known once the next record has been read."""

    def __init__(self, backfilled_to: int | None) -> None:
        self.backfilled_to = backfilled_to  # None once it has been compared with the topics
        self.lost_after: dict[Partition, int] = {}
        self._found: list[Gap] = []
        self._earliest: dict[str, int] = {}  # by topic
        self._scored_topics: set[str] = set()

    def take(self) -> list[Gap]:
        found, self._found = self._found, []
        return found

    def assigned(self, bookmark: Bookmark) -> None:
        if bookmark.lost_after is not None:
            self.lost_after[bookmark.partition] = max(bookmark.lost_after, self.backfilled_to or 0)

    def read(self, records: Records, reading: ReadResult) -> None:
        if len(reading.batch.predictions):
            self._scored_topics.add(records.topic)
        if self.backfilled_to is None and not self.lost_after:
            return
        accepted = reading.newest >= 0
        for number in np.unique(records.partitions[accepted]).tolist():
            first = earliest(reading.newest[accepted & (records.partitions == number)])
            self._earliest[records.topic] = min(first, self._earliest.get(records.topic, first))
            self._close(Partition(records.topic, number), first, of_labels=len(reading.batch.labels) > 0)

    def reached(self, read_to: int, caught_up: bool) -> None:
        """Every partition has been read from, or is empty."""
        if self.backfilled_to is not None and self._earliest:
            late = {topic: first for topic, first in self._earliest.items() if first > self.backfilled_to + _SEAM}
            for topic, first in late.items():  # labels alone may just be rare
                self._add(Gap(topic, self.backfilled_to, first, of_labels=late == self._earliest))
            self.backfilled_to = None
        for partition in list(self.lost_after) if caught_up else ():  # these have no record left
            self._close(partition, read_to, of_labels=partition.topic not in self._scored_topics)

    def _close(self, partition: Partition, end: int, *, of_labels: bool) -> None:
        start = self.lost_after.pop(partition, end)
        if start < end:
            self._add(Gap(partition.topic, start, end, of_labels))

    def _add(self, gap: Gap) -> None:
        self._found.append(gap)
        if gap.start:  # from 0, it is just the time before a cold start
            log.warning("There is a gap in %s from %s to %s", gap.topic, format_time(gap.start), format_time(gap.end))
