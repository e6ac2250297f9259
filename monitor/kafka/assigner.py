"""Which partitions are read, and from where."""

import logging
from collections.abc import Collection
from dataclasses import replace

from monitor.config.logs import Throttle
from monitor.kafka.admin import KafkaAdmin, Topic
from monitor.kafka.bookmarks import Bookmark, Bookmarks, GapError
from monitor.kafka.reader import OffsetLostError, Partition, UnavailableError

log = logging.getLogger(__name__)


class Assigner:
    """Finds the partitions of the input topics, and checks that each can be resumed with nothing missed."""

    def __init__(
        self,
        admin: KafkaAdmin,
        topics: set[str],
        saved: Bookmarks,
        accept_loss: bool,
        only: Collection[Partition] | None = None,
    ) -> None:
        """With `only`, the other partitions are left to other readers."""
        self.found: dict[str, Topic] = {}
        """The input topics that exist."""
        self._only = only
        self.pending = {
            mark.partition: replace(mark, dormant=mark.partition.topic not in topics) for mark in saved.partitions
        }
        """The bookmarks that have not been taken up yet. Dormant ones stay, in case their topics come back."""
        self.backfilled_to = saved.backfilled_to
        self.accept_loss = accept_loss
        """It covers only the first assignment, and is false from then on."""
        self._admin, self._topics = admin, topics
        self._assigned: dict[Partition, str] = {}  # each with its topic's id
        self._warnings = Throttle(log)

    def discover(self) -> list[Bookmark]:
        """Where to begin in each partition that is new since the last call."""
        topics = self._admin.describe(self._topics)
        self._check_topics(topics)
        ids = {partition: topic.id for topic in topics.values() for partition in topic.partitions}
        self.found, ids = topics, {at: ids[at] for at in ids if self._only is None or at in self._only}
        new = {partition: ids[partition] for partition in sorted(ids.keys() - self._assigned.keys())}
        bookmarks = self._resume(new) if new else []
        self._assigned |= ids
        self.pending = {partition: mark for partition, mark in self.pending.items() if mark.dormant}
        self.accept_loss = False
        return bookmarks

    def _resume(self, new: dict[Partition, str]) -> list[Bookmark]:
        """Each partition comes with its topic's id."""
        starts, ends = self._admin.starts(new), self._admin.ends(new)
        bookmarks, gaps = [], []
        for partition, topic_id in new.items():
            start, saved = starts[partition], self.pending.get(partition)
            if saved is None:
                saved = Bookmark(partition, topic_id, start, lost_after=0 if start else None)
            elif gap := saved.gap(topic_id, start, ends[partition]):
                gaps.append(gap)
                lost_after = saved.newest.ts if saved.newest else 0
                saved = replace(saved, topic_id=topic_id, position=start, lost_after=lost_after)
            bookmarks.append(saved)
        if gaps and not self.accept_loss:
            raise GapError(gaps)
        for gap in gaps:
            log.warning("Accepting a gap: %s", gap)
        log.info("Reading %s", ", ".join(map(str, new)))
        return bookmarks

    def _check_topics(self, topics: dict[str, Topic]) -> None:
        for partition, topic_id in self._assigned.items():
            if partition.topic in topics and topics[partition.topic].id != topic_id:
                raise OffsetLostError(f"topic {partition.topic} was recreated")
        known = {partition.topic for partition in (*self._assigned, *(() if self.accept_loss else self.pending))}
        for name in self._topics - topics.keys():
            if name in known:
                raise UnavailableError(f"input topic {name} has been deleted")
            self._warnings.warn(name, "Input topic %s does not exist; it will be read once it does", name)
