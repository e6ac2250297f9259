"""Sending in order, with confirmation."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from kafka import KafkaProducer, errors

from monitor.config.kafka import KafkaConfig
from monitor.kafka.login import explain, open_client
from monitor.kafka.reader import UnavailableError

FOREVER_MS = 2**31 - 1
LARGEST_REQUEST = 1_000_000
"""Bytes of records. With its framing, a request stays under the 1,046,528 that Azure Event Hubs takes."""
_CHECK_SECONDS = 0.1


class Outgoing(NamedTuple):
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]] = ()
    partition: int | None = None


class Producer(KafkaProducer):  # type: ignore[misc]
    def flush(self, timeout: float | None = None) -> None:
        """`close` flushes first, and would stay open, still sending, if that timed out."""


class OrderedSender:
    """One idempotent producer that never gives up on a message.

    A request that timed out may still be waiting inside a broker. A new producer could overtake it;
    this one cannot, because the broker takes its messages only in sequence.
    """

    def __init__(self, config: KafkaConfig) -> None:
        self._config = config
        self._producer: Any = None
        self._unconfirmed: dict[str, list[Any]] = {}

    def send(self, topic: str, messages: Sequence[Outgoing]) -> None:
        """Return once all are confirmed. While an earlier send to the topic is in doubt, queue nothing."""
        try:
            self._confirm(topic)
            producer = self._connect()
            sends = self._unconfirmed[topic] = []
            for key, value, headers, partition in messages:
                sends.append(producer.network.wait(producer.send, topic, value, key, list(headers), partition))
            self._confirm(topic)
        except errors.KafkaError as error:
            if not isinstance(error, errors.KafkaTimeoutError):
                self.close()  # A rejection can leave the producer unable to send again.
            raise explain(error, f"write to {topic}") from None

    def close(self) -> None:
        """Drop whatever is not yet sent."""
        self._unconfirmed.clear()
        if self._producer is not None:
            self._producer.close(timeout=0)
            self._producer = None

    def _connect(self) -> Any:
        if self._producer is None:
            self._producer = open_client(
                Producer,
                self._config,
                tuning={"max_request_size": LARGEST_REQUEST},
                acks="all",
                enable_idempotence=True,
                allow_auto_create_topics=False,
                delivery_timeout_ms=FOREVER_MS,
                max_block_ms=self._config.timeout_seconds * 1000,
                linger_ms=5,
                metrics_enabled=False,
            )
        return self._producer

    def _confirm(self, topic: str) -> None:
        for send in self._unconfirmed.get(topic, ()):
            try:
                self._producer.network.wait(send.get, _CHECK_SECONDS)
            except errors.KafkaTimeoutError:
                if send.failed():
                    self.close()
                raise UnavailableError(f"cannot write to {topic}: no confirmation in time") from None
        self._unconfirmed.pop(topic, None)
