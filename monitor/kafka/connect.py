"""Choosing the client that consumes, and that sends files."""

import logging
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Protocol

from monitor.config.kafka import KafkaConfig
from monitor.errors import UsageError
from monitor.kafka.pure import PureReader
from monitor.kafka.reader import Reader
from monitor.kafka.writer import OrderedSender, Outgoing

log = logging.getLogger(__name__)


class Sender(Protocol):
    def send(self, topic: str, messages: Sequence[Outgoing]) -> None:
        """Send in order, and return once every in-sync replica has them all."""

    def close(self) -> None: ...


def open_reader(config: KafkaConfig) -> Reader:
    """A reader with nothing assigned. It does not wait for a broker, but may need a first OAuth token."""
    if (reason := _why_kafka_python(config)) is None:
        from monitor.kafka.confluent import ConfluentReader

        log.info("Reading with confluent-kafka")
        return ConfluentReader(config)
    log.info("Reading with kafka-python: %s", reason)
    return PureReader(config)


def open_sender(config: KafkaConfig) -> Sender:
    if _why_kafka_python(config) is None:
        from monitor.kafka.bulk import BulkSender

        return BulkSender(config)
    return OrderedSender(config)


def _why_kafka_python(config: KafkaConfig) -> str | None:
    obstacle = "kafka.client says so" if config.client == "kafka-python" else confluent_obstacle(config)
    if obstacle and config.client == "confluent-kafka":
        raise UsageError(f"kafka.client: {obstacle}")
    return obstacle


def confluent_obstacle(config: KafkaConfig) -> str | None:
    """Why confluent-kafka cannot read this cluster, if it cannot."""
    if find_spec("confluent_kafka") is None:
        return "confluent-kafka is not installed; the `fast` extra adds it"
    if config.kafka_python_options.proxy_url:
        return "confluent-kafka cannot use a proxy"
    mechanism = config.sasl.mechanism if config.sasl else None
    # The wheels have no Kerberos. Whoever built a librdkafka that has it can ask for the client by name.
    if mechanism == "AWS_MSK_IAM" or (mechanism == "GSSAPI" and config.client == "auto"):
        return f"confluent-kafka does not support {mechanism}"
    return None
