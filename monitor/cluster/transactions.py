"""Writes that happen whole or not at all, and never on behalf of a replica that has been replaced."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from kafka import OffsetAndMetadata, TopicPartition, errors

from monitor.cluster.membership import Assignment
from monitor.config.kafka import KafkaConfig
from monitor.kafka.login import explain, open_client
from monitor.kafka.reader import Partition
from monitor.kafka.writer import LARGEST_REQUEST, Producer

T = TypeVar("T")

_TIMEOUT_SECONDS = 10  # a transaction that a dead replica left open holds up its topics' readers this long


class Write(NamedTuple):
    topic: str
    partition: int | None
    key: bytes | None
    value: bytes | None


class Commit(NamedTuple):
    offset: int
    note: str = ""


class Transactor:
    """Making one fences every earlier one with its id, and settles what that had left open.

    `UnavailableError` means that the transaction may or may not have happened, and that this one is spent.
    Make another, and then read what the topics hold.
    """

    def __init__(self, config: KafkaConfig, transactional_id: str, *, compressed: bool = False) -> None:
        self._id = transactional_id
        self._producer: Any = open_client(
            Producer,
            config,
            transactional_id=transactional_id,
            transaction_timeout_ms=_TIMEOUT_SECONDS * 1000,
            max_block_ms=_TIMEOUT_SECONDS * 1000,
            acks="all",
            allow_auto_create_topics=False,
            compression_type="zstd" if compressed else None,
            max_request_size=LARGEST_REQUEST,
            retry_backoff_ms=20,
            linger_ms=5,
            metrics_enabled=False,
        )
        self._await(self._producer.init_transactions)

    def write(
        self,
        writes: Sequence[Write],
        assignment: Assignment | None = None,
        commits: Mapping[Partition, Commit] | None = None,
    ) -> list[int]:
        """Return the writes' offsets. With `commits`, nothing is written unless the assignment is the latest."""

        def transact() -> list[int]:
            producer = self._producer
            producer.begin_transaction()
            sends = [producer.send(each.topic, each.value, each.key, partition=each.partition) for each in writes]
            if assignment and commits:
                offsets = {TopicPartition(*at): OffsetAndMetadata(*commit, -1) for at, commit in commits.items()}
                producer.send_offsets_to_transaction(offsets, assignment.generation)
            written = [send.get().offset for send in sends]
            producer.commit_transaction()
            return written

        return self._await(transact)

    def close(self) -> None:
        self._producer.close(timeout=0)

    def _await(self, work: Callable[[], T]) -> T:
        """The producer's calls can wait without end, so another thread makes them."""
        outcome: Future[T] = Future()

        def attempt() -> None:
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)
                self._abort()

        thread = threading.Thread(target=attempt, name="transaction", daemon=True)
        thread.start()
        thread.join(_TIMEOUT_SECONDS)
        try:
            return outcome.result(0)
        except Exception as error:
            self.close()
            raise explain(error, f"write as {self._id}") from None

    def _abort(self) -> None:
        with suppress(errors.KafkaError):  # if it cannot, the broker will
            self._producer.abort_transaction()
