"""A topic that the daemon can do without."""

import logging
import time
from collections.abc import Callable, Mapping

from monitor.config.kafka import KafkaConfig
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.reader import OffsetLostError, Partition, RefusedError, UnavailableError
from monitor.kafka.writer import OrderedSender, Outgoing

log = logging.getLogger(__name__)

_RETRY_AFTER = 5.0
_CREATE_EVERY = 60.0  # each attempt may warn


class OptionalTopic:
    """Its failures are logged once, and hold nothing else up. It has a producer of its own, which they may close."""

    def __init__(self, config: KafkaConfig, admin: KafkaAdmin, name: str, *, compacted: bool, needed_for: str) -> None:
        self.name, self.partition = name, Partition(name, 0)
        self._admin, self._compacted, self._needed_for = admin, compacted, needed_for
        self._sender = OrderedSender(config)
        self._opened = self._failing = False
        self._retry_at = self._create_at = 0.0

    def attempt(self, start: Callable[[], None], work: Callable[[], None]) -> None:
        """`start` runs before the first `work`, and again after any failure."""
        if time.monotonic() < self._retry_at:
            return
        try:
            if not self._opened:
                self._ensure()
                start()
            work()
            self._opened, self._failing = True, False
        except (UnavailableError, RefusedError, OffsetLostError) as error:
            if not self._failing:
                log.warning("Topic %s, which is needed for %s, cannot be used: %s", self.name, self._needed_for, error)
            self._opened, self._failing, self._retry_at = False, True, time.monotonic() + _RETRY_AFTER

    def send(self, records: Mapping[bytes, bytes]) -> None:
        self._sender.send(self.name, [Outgoing(key, value, partition=0) for key, value in records.items()])

    def close(self) -> None:
        self._sender.close()

    def _ensure(self) -> None:
        if time.monotonic() >= self._create_at:
            self._admin.ensure_topic(self.name, compacted=self._compacted)
            self._create_at = time.monotonic() + _CREATE_EVERY
        if not self._admin.describe([self.name]):
            raise UnavailableError("there is no such topic")
        if not self._failing:
            self._create_at = 0.0
