"""A place in a consumer group, taken only for what Kafka assigns to it."""

import logging
import threading
from collections.abc import Callable, Collection
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from kafka import ConsumerRebalanceListener, KafkaConsumer, TopicPartition
from kafka.coordinator.assignors.sticky.sticky_assignor import StickyPartitionAssignor

from monitor.config.kafka import KafkaConfig
from monitor.config.logs import Throttle
from monitor.errors import MonitorError
from monitor.kafka.login import explain, open_client
from monitor.kafka.pure import GUARANTEES
from monitor.kafka.reader import Partition, UnavailableError

log = logging.getLogger(__name__)

_SETTINGS = {
    **GUARANTEES,
    "partition_assignment_strategy": [StickyPartitionAssignor],
    "session_timeout_ms": 10_000,
    "heartbeat_interval_ms": 1000,
    "max_poll_interval_ms": 30_000,
    "metadata_max_age_ms": 3000,  # so that new partitions and topics are assigned soon
    "metrics_enabled": False,
}
_POLL_MS = 50
_REST_SECONDS = 0.4
_JOINING_POLL_MS = 1500
_MOST_POLLS = 4
_NO_GENERATION = -1


@dataclass(frozen=True)
class Assignment:
    """One generation's assignment. The broker refuses offsets that come with the `generation` of an earlier one."""

    partitions: frozenset[Partition] = frozenset()
    generation: Any = None


class Listener(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, consumer: Any, take: Callable[[Assignment], None]) -> None:
        self._consumer, self._take = consumer, take

    def on_partitions_revoked(self, revoked: Collection[TopicPartition]) -> None:
        """Most will come back, so the assignment stands until the next is known."""

    def on_partitions_assigned(self, assigned: Collection[TopicPartition]) -> None:
        self._consumer.pause(*assigned)
        for partition in assigned:
            self._consumer.seek(partition, 0)  # or it would look for an offset to fetch from
        self._take(Assignment(frozenset(Partition(*each) for each in assigned), self._consumer.group_metadata()))

    def on_partitions_lost(self, lost: Collection[TopicPartition]) -> None:
        self._take(Assignment())


class Membership:
    """It has a thread of its own, so that a busy replica holds up no rebalance. It fetches no record."""

    def __init__(self, config: KafkaConfig, group: str, topics: Collection[str]) -> None:
        self._config, self._group, self._topics = config, group, sorted(topics)
        self._assignment = Assignment()
        self._failure: MonitorError | None = None
        self._leaving = threading.Event()
        self._warnings = Throttle(log)
        self._thread = threading.Thread(target=self._stay, name=group, daemon=True)
        self._thread.start()

    @property
    def assignment(self) -> Assignment:
        """It may be out of date. Raises `RefusedError` if the group cannot be joined."""
        if self._failure:
            raise self._failure
        return self._assignment

    def leave(self) -> None:
        """Begin to, so that the others need not wait for a timeout."""
        self._leaving.set()

    def close(self) -> None:
        self.leave()
        self._thread.join(2 * self._config.timeout_seconds)

    def _take(self, assignment: Assignment) -> None:
        self._assignment = assignment

    def _stay(self) -> None:
        while not self._leaving.is_set() and not self._failure:
            try:
                self._attend()
            except Exception as error:
                failure = explain(error, f"join group {self._group}")
                if isinstance(failure, UnavailableError):
                    self._warnings.warn("join", "Waiting for Kafka: %s", failure)
                    self._leaving.wait(1)
                else:
                    self._failure = failure
            self._assignment = Assignment()

    def _attend(self) -> None:
        with closing(open_client(KafkaConsumer, self._config, group_id=self._group, **_SETTINGS)) as consumer:
            consumer.subscribe(self._topics, listener=Listener(consumer, self._take))
            while not self._leaving.wait(_REST_SECONDS):
                consumer.poll(_POLL_MS)
                self._finish_joining(consumer)

    def _finish_joining(self, consumer: Any) -> None:
        """kafka-python forgets a join that new partitions set off, if it ends between two polls. Then start afresh."""
        last = self._assignment.generation.generation_id if self._assignment.generation else _NO_GENERATION
        polls_since_answer = 0
        while (generation := consumer.group_metadata()) != self._assignment.generation and not self._leaving.is_set():
            polls_since_answer += generation.generation_id not in (last, _NO_GENERATION)
            if polls_since_answer > _MOST_POLLS:
                raise UnavailableError(f"a rebalance of group {self._group} did not finish")
            consumer.poll(_JOINING_POLL_MS)
