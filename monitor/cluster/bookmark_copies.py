"""The readers' bookmarks, copied to the state topic so that they outlive a deleted input topic."""

import time
from collections.abc import Collection, Mapping

from monitor.cluster.state import State, bookmark_write
from monitor.cluster.topics import InternalTopics
from monitor.cluster.transactions import Write
from monitor.kafka.admin import Topic
from monitor.kafka.bookmarks import Bookmark

_COPY_EVERY = 10.0  # seconds, while records keep coming; a gap may be said to begin this much too early


class BookmarkCopies:
    """Lasts as long as one reader, and its writes go in that reader's transactions."""

    def __init__(self, internal: InternalTopics, topics: Collection[str], commits_missing: bool) -> None:
        self._internal = internal
        needed = commits_missing or len(internal.describe(topics)) < len(topics)
        copies = State(internal).bookmarks if needed else []
        self.saved = {copy.partition: copy for copy in copies if copy.partition.topic in topics}
        """Of all readers' partitions. Empty if the commits tell all."""
        self._copied_at: float | None = None

    def writes(self, bookmarks: Collection[Bookmark], topics: Mapping[str, Topic], *, quiet: bool) -> list[Write]:
        """Copy the bookmarks that have moved, if that is due, and delete those of partitions that are gone."""
        if not quiet and self._copied_at is not None and time.monotonic() - self._copied_at < _COPY_EVERY:
            return []
        self._copied_at = time.monotonic()
        gone = self.saved.keys() - {partition for topic in topics.values() for partition in topic.partitions}
        moved = {mark.partition: mark for mark in bookmarks if self.saved.get(mark.partition) != mark}
        self.saved = {at: mark for at, mark in self.saved.items() if at not in gone} | moved
        return [bookmark_write(self._internal, at, moved.get(at)) for at in gone | moved.keys()]
