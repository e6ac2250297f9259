"""How far each input has been read, and whether Kafka still holds what comes next."""

from dataclasses import dataclass, field, replace

from monitor.config.times import format_time
from monitor.errors import MonitorError
from monitor.kafka.reader import Partition
from monitor.window.clock import Mark


class GapError(MonitorError):
    """Some input can no longer be read."""

    def __init__(self, gaps: list[str]) -> None:
        super().__init__(
            f"there is a gap in the input: {'; '.join(gaps)}. To go on without it, run once with --accept-loss."
        )


@dataclass(frozen=True)
class Bookmark:
    partition: Partition
    topic_id: str
    position: int
    newest: Mark | None = None
    lost_after: int | None = None  # records after this time were lost, and none has been read since
    dormant: bool = False  # its topic is not among the inputs, perhaps by mistake

    def gap(self, topic_id: str, start: int, end: int) -> str | None:
        """What is missing, if reading cannot go on from here."""
        after = f", the events after {format_time(self.newest.ts)}" if self.newest else ""
        if topic_id != self.topic_id:
            return (
                f"topic {self.partition.topic} was recreated; {self.partition} had been read to offset {self.position}"
            )
        if self.position < start:
            return f"{self.partition} has lost offsets {self.position} to {start - 1} to retention{after}"
        if self.position > end:
            return f"{self.partition} ends at offset {end}, but had been read to {self.position}"
        return None


@dataclass(frozen=True)
class Bookmarks:
    partitions: list[Bookmark] = field(default_factory=list)
    backfilled_to: int | None = None  # the newest event of the files that the state was made from

    @property
    def positions(self) -> dict[Partition, int]:
        """In the input topics."""
        return {bookmark.partition: bookmark.position for bookmark in self.partitions if not bookmark.dormant}

    def written_at(self, time: int) -> "Bookmarks":
        """As if each partition's newest record had only just been written."""
        marks = [
            replace(mark, newest=mark.newest and Mark(min(mark.newest.ts, time), time)) for mark in self.partitions
        ]
        return replace(self, partitions=marks)
