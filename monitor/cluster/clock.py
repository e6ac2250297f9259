"""A shard's now, from the progress reports of all readers."""

import heapq
from collections.abc import Collection
from dataclasses import dataclass

from monitor.cluster.shard_record import PartitionProgress, ReaderProgress
from monitor.config.times import SECOND
from monitor.kafka.reader import Partition
from monitor.window.clock import Mark, time_read

_FRESH = 10 * SECOND


@dataclass(frozen=True, slots=True)
class LatestProgress:
    """The latest about one input partition."""

    reported: PartitionProgress
    answered_at: int
    idle_at: int | None  # the last answer at which it was idle
    backlog_ended_at: int  # the first such answer after a time with none


class ShardClock:
    """A reader's progress vouches only for the moment of the broker's answer, and each reader has its own.

    So all input is known only as of the oldest of those moments, and nothing reported later may move now. A reader
    that is dead or frozen stops time, and one that is fast cannot run ahead of what a slow one has yet to see.
    """

    def __init__(self, topics: Collection[str]) -> None:
        self._topics = topics
        self._listing = ReaderProgress(0, [], {})  # the newest
        self._latest: dict[Partition, LatestProgress] = {}
        self._newest: Mark | None = None  # as of the oldest moment
        self._later: list[tuple[int, Mark]] = []  # a heap of those reported since

    def hear(self, progress: ReaderProgress) -> None:
        at = progress.answered_at
        if at >= self._listing.answered_at:
            self._listing = progress
        for reported in progress.partitions:
            last = self._latest.get(reported.partition)
            idle_at, ended_at = (last.idle_at, last.backlog_ended_at) if last else (None, at)
            if reported.idle:
                idle_at, ended_at = at, at if idle_at is None or at - idle_at > _FRESH else ended_at
            self._latest[reported.partition] = LatestProgress(reported, at, idle_at, ended_at)
        if marks := [reported.vouched for reported in progress.partitions if reported.vouched]:
            heapq.heappush(self._later, (at, max(marks)))

    def read_to(self) -> int | None:
        """The time up to which all input has reached this shard, if known. Unlike now, it can go back."""
        if not (inputs := self._inputs()):
            return None
        moment = min(each.answered_at for each in inputs)
        while self._later and self._later[0][0] <= moment:
            mark = heapq.heappop(self._later)[1]
            self._newest = max(mark, self._newest or mark)
        unread = [each.reported.vouched for each in inputs if not each.reported.idle]
        if self._newest is None:
            return None
        return time_read([*unread, self._newest] if unread else [], self._newest, moment)

    @property
    def read_through(self) -> int:
        """On the wall clock: every record that reached Kafka before then has reached this shard."""
        return min((each.reported.read_through for each in self._inputs()), default=0)

    def caught_up(self, wall_clock: int) -> bool:
        """Whether every input was read to its end just now, and `read_to` takes in every backlog."""
        if not self.read_through_since(wall_clock - _FRESH):
            return False
        inputs = self._inputs()
        return min(each.answered_at for each in inputs) >= max(each.backlog_ended_at for each in inputs)

    def read_through_since(self, moment: int) -> bool:
        """Whether every input has been read to its end, at this time on the wall clock or later."""
        inputs = self._inputs()
        return bool(inputs) and all(each.idle_at is not None and each.idle_at >= moment for each in inputs)

    def _inputs(self) -> list[LatestProgress]:
        """Empty until every input partition has been heard of."""
        counts = {topic: count for topic, count in self._listing.inputs.items() if topic in self._topics}
        try:
            return [self._latest[Partition(topic, number)] for topic in counts for number in range(counts[topic])]
        except KeyError:
            return []
