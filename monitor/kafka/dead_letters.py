"""Rejected messages, copied to a topic with their reasons."""

import logging
import time

from monitor.intake.rejections import Rejections
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.reader import Records, RefusedError, UnavailableError
from monitor.kafka.writer import Outgoing

log = logging.getLogger(__name__)

_LONGEST_PART = 256 << 10  # bytes of a key or value, so that a letter fits any broker's default limit
_LONGEST_DETAIL = 10_000  # characters
_MOST_QUEUED = 64 << 20  # bytes
_OVERHEAD = 1000  # bytes that a queued letter takes besides
_RETRY_AFTER = 10.0


class DeadLetters:
    """A topic that cannot be written never holds up reading. Letters queue for it, and past a limit are skipped."""

    def __init__(self, admin: KafkaAdmin, topic: str) -> None:
        self.skipped = 0
        self._admin, self._topic = admin, topic
        self._queue: list[Outgoing] = []
        self._queued_bytes = 0
        self._retry_at = 0.0
        self._topic_exists = False

    def add(self, records: Records, rejections: Rejections) -> None:
        """A message is copied once, with its first reason, however many of its rows were rejected."""
        for rejection in reversed({rejection.index: rejection for rejection in reversed(list(rejections))}.values()):
            if self._queued_bytes > _MOST_QUEUED:
                self.skipped += 1
                continue
            index = rejection.index
            key, value = (part and part[:_LONGEST_PART] for part in (records.key(index), records.values[index]))
            headers = {
                "reason": rejection.reason,
                "detail": rejection.detail[:_LONGEST_DETAIL],
                "topic": records.topic,
                "partition": str(records.partitions[index]),
                "offset": str(records.offset(index)),
            }
            self._queue.append(Outgoing(key, value or b"", [(name, text.encode()) for name, text in headers.items()]))
            self._queued_bytes += len(key or b"") + len(value or b"") + _OVERHEAD

    def flush(self) -> None:
        if not self._queue or time.monotonic() < self._retry_at:
            return
        try:
            if not self._topic_exists:
                self._admin.ensure_topic(self._topic, compacted=False)
            self._admin.send(self._topic, self._queue)
        except (UnavailableError, RefusedError) as error:
            log.warning("Cannot write dead letters, and will try again: %s", error)
            self._retry_at = time.monotonic() + _RETRY_AFTER
        else:
            self._queue, self._queued_bytes, self._topic_exists = [], 0, True
