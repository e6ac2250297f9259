"""Sending many records quickly, on confluent-kafka."""

from collections.abc import Sequence

from confluent_kafka import KafkaError, KafkaException, Producer

from monitor.config.kafka import KafkaConfig
from monitor.errors import MonitorError
from monitor.kafka.confluent import open_confluent
from monitor.kafka.login import CLIENT_ID
from monitor.kafka.network import MOST_WAITS
from monitor.kafka.writer import LARGEST_REQUEST, Outgoing

TUNING = {"client.id": CLIENT_ID, "message.max.bytes": LARGEST_REQUEST}
GUARANTEES = {
    "enable.idempotence": True,
    "partitioner": "murmur2_random",  # as Java and kafka-python, so that a key keeps its partition
    "allow.auto.create.topics": False,
    "delivery.report.only.error": True,
}


class BulkSender:
    """Close it after an error, since what is unconfirmed may otherwise still be sent."""

    def __init__(self, config: KafkaConfig) -> None:
        self._timeout = MOST_WAITS * config.timeout_seconds  # the first confirmation also waits for the login
        self._failures: list[KafkaError] = []
        settings = {**GUARANTEES, "on_delivery": lambda error, _: self._failures.append(error)}
        self._producer = open_confluent(Producer, config, TUNING, settings)

    def send(self, topic: str, messages: Sequence[Outgoing]) -> None:
        """Return once all are confirmed. It waits for as long as confirmations keep coming."""
        try:
            for message in messages:
                self._producer.produce(topic, message.value, message.key, headers=list(message.headers))
        except KafkaException as error:
            self._failures.append(error.args[0])
        before = len(messages) + 1
        while 0 < (unconfirmed := self._producer.flush(self._timeout)) < before:
            before = unconfirmed
        if self._failures or unconfirmed:
            cause = self._failures[0].str() if self._failures else "no confirmation in time"
            raise MonitorError(f"cannot write to {topic}: {cause}")

    def close(self) -> None:
        self._producer.purge()
