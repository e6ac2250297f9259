"""The fast reader, on confluent-kafka. No Python code runs for each record: all such loops are in C."""

import logging
import re
import ssl
import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import compress, groupby
from operator import not_
from typing import Any, TypeVar, cast

import numpy as np
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition
from pydantic import SecretStr

from monitor.config.kafka import KafkaConfig
from monitor.errors import MonitorError, UsageError
from monitor.kafka.login import ACL_ADVICE, CLIENT_ID, LOGIN_ADVICE, TLS_ADVICE, fetch_token, library_log
from monitor.kafka.reader import (
    FETCH_MAX_BYTES,
    FETCH_MIN_BYTES,
    FETCH_WAIT_MS,
    OffsetLostError,
    Partition,
    Reader,
    Records,
    RefusedError,
    UnavailableError,
)

log = logging.getLogger(__name__)

Client = TypeVar("Client")

TUNING = {
    "client.id": CLIENT_ID,
    "fetch.min.bytes": FETCH_MIN_BYTES,
    "fetch.wait.max.ms": FETCH_WAIT_MS,
    "fetch.max.bytes": FETCH_MAX_BYTES,
    # With a short queue, the fetching thread and ours take turns instead of contending for it.
    "queued.min.messages": 10_000,
    "queued.max.messages.kbytes": 16 << 10,
    # Once the queue is full, fetching rests this long. The default, a second, starves a fast reader.
    "fetch.queue.backoff.ms": 10,
    "reconnect.backoff.max.ms": 1000,
    "socket.keepalive.enable": True,
}
GUARANTEES = {
    "isolation.level": "read_committed",
    "auto.offset.reset": "error",
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "allow.auto.create.topics": False,
    "check.crcs": True,
    # The event at a partition's end carries the position over markers and compacted records.
    "enable.partition.eof": True,
}

# librdkafka recovers from these by itself. It looks the group up, but reading needs no right to it.
PASSING = {
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.UNKNOWN_TOPIC_ID,
    KafkaError._UNKNOWN_TOPIC,
    KafkaError._UNKNOWN_PARTITION,
    KafkaError._TRANSPORT,
    KafkaError._TIMED_OUT,
}
# What comes of a setting of ours, a topic's or a broker's.
REFUSALS = {
    KafkaError.TOPIC_EXCEPTION,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.UNSUPPORTED_COMPRESSION_TYPE,
    KafkaError.UNSUPPORTED_VERSION,
    KafkaError._NOT_IMPLEMENTED,
    KafkaError._UNSUPPORTED_FEATURE,
}
# A broker that goes down in mid-login gets the code of a refusal. Only the text tells them apart.
INTERRUPTED = re.compile(
    "disconnected|transport failure|timed out|reset by peer|broken pipe|unexpected eof",
    re.IGNORECASE,
)


def token_callback(provider: Callable[[], tuple[str, float]]) -> Callable[[str], tuple[str, float]]:
    """Fetch a first token now. The client cannot survive a callback that raises, so a failed renewal
    offers the last token again, for a few seconds.
    """
    token, _ = fetch_token(provider)

    def renew(_: str) -> tuple[str, float]:
        nonlocal token
        try:
            token, expiry = fetch_token(provider)
        except UnavailableError as error:
            log.warning("%s; keeping the last token", error)
            expiry = 0
        return token, max(expiry, time.time() + 10)

    return renew


def login_settings(config: KafkaConfig) -> dict[str, Any]:
    """The `tls` and `sasl` sections as librdkafka properties. They hold secrets in the clear."""
    settings: dict[str, Any] = {"security.protocol": config.security_protocol}
    if tls := config.tls:
        system = ssl.get_default_verify_paths()
        settings |= {
            "ssl.ca.location": tls.ca_file or system.cafile or system.capath,
            "ssl.certificate.location": tls.cert_file,
            "ssl.key.location": tls.key_file,
            "ssl.key.password": tls.reveal_key_password(),
            "ssl.endpoint.identification.algorithm": "https" if tls.verify_hostname else "none",
        }
    if sasl := config.sasl:
        settings |= {
            "sasl.mechanism": sasl.mechanism,
            "sasl.username": sasl.username,
            "sasl.password": sasl.reveal_password(),
        }
        if provider := sasl.token_provider:
            settings["oauth_cb"] = token_callback(provider)
    return {name: value for name, value in settings.items() if value is not None}


def open_confluent(
    kind: Callable[[dict[str, Any]], Client], config: KafkaConfig, tuning: Mapping[str, Any], fixed: Mapping[str, Any]
) -> Client:
    """`confluent_options` override the tuning, but not what is fixed."""
    options = {
        name: value.get_secret_value() if isinstance(value, SecretStr) else value
        for name, value in config.confluent_options.items()
    }
    own = {"bootstrap.servers": ",".join(config.brokers), "logger": library_log("librdkafka")}
    try:
        return kind({**tuning, **options, **login_settings(config), **fixed, **own})
    except KafkaException as error:
        reason = error.args[0].str()
        for value in options.values():
            reason = reason.replace(f'"{value}"', '"***"')
        raise UsageError(f"kafka: confluent-kafka refuses its settings: {reason}") from None


class ConfluentRecords:
    def __init__(self, topic: str, messages: list[Message]) -> None:
        self.topic = topic
        self.values = list(map(Message.value, messages))
        self.partitions = np.fromiter(map(Message.partition, messages), np.int32, len(messages))
        self._messages = messages

    def offset(self, index: int) -> int:
        return cast(int, self._messages[index].offset())

    def timestamp(self, index: int) -> int:
        return self._messages[index].timestamp()[1]

    def key(self, index: int) -> bytes | None:
        return self._messages[index].key()

    def headers(self, index: int) -> Sequence[tuple[str, bytes | None]]:
        return cast(list[tuple[str, bytes | None]], self._messages[index].headers() or [])

    def reached(self) -> dict[Partition, int]:
        """The offset after each partition's last record."""
        run_ends = np.flatnonzero(np.diff(self.partitions, append=-1)).tolist()
        return {Partition(self.topic, int(self.partitions[end])): self.offset(end) + 1 for end in run_ends}


class ConfluentReader(Reader):
    def __init__(self, config: KafkaConfig) -> None:
        super().__init__()
        self._fetching: set[Partition] = set()
        self._client_errors: list[KafkaError] = []
        settings = {**GUARANTEES, "group.id": config.group, "error_cb": self._client_errors.append}
        self._consumer = open_confluent(Consumer, config, TUNING, settings)

    def close(self) -> None:
        self._consumer.close()

    def _fetch(
        self, wanted: dict[Partition, int], max_records: int, timeout: float
    ) -> tuple[list[Records], dict[Partition, int]]:
        self._follow(wanted)
        messages = self._consumer.consume(max_records, timeout)
        while self._client_errors:
            check_client_error(self._client_errors.pop(0))

        ends = {}
        if any(map(Message.error, messages)):
            errors = list(map(Message.error, messages))
            ends = read_events(list(compress(messages, errors)))
            messages = list(compress(messages, map(not_, errors)))

        by_topic: defaultdict[Any, list[Message]] = defaultdict(list)
        for topic, run in groupby(messages, Message.topic):
            by_topic[topic] += run
        shares = [ConfluentRecords(topic, share) for topic, share in by_topic.items()]
        for share in shares:
            for partition, offset in share.reached().items():
                ends[partition] = max(offset, ends.get(partition, 0))
        return list(shares), ends

    def _forget(self) -> None:
        self._follow({})

    def _follow(self, wanted: dict[Partition, int]) -> None:
        if dropped := self._fetching - wanted.keys():
            self._consumer.incremental_unassign([TopicPartition(*partition) for partition in dropped])
        if added := wanted.keys() - self._fetching:
            self._consumer.incremental_assign([TopicPartition(*new, wanted[new]) for new in added])
        self._fetching = set(wanted)


def read_events(events: list[Message]) -> dict[Partition, int]:
    """Return the partition ends among a poll's events, and raise for any event that stops the reading."""
    ends = {}
    for event in events:
        error = cast(KafkaError, event.error())
        partition = Partition(cast(str, event.topic()), cast(int, event.partition()))
        match error.code():
            case KafkaError._PARTITION_EOF:
                ends[partition] = cast(int, event.offset())
            case KafkaError._AUTO_OFFSET_RESET | KafkaError.OFFSET_OUT_OF_RANGE | KafkaError._LOG_TRUNCATION:
                raise OffsetLostError(f"{partition} does not hold the next offset to read: {error.str()}")
            case KafkaError.TOPIC_AUTHORIZATION_FAILED:
                raise RefusedError(f"cannot read {partition.topic}: {error.str()}; {ACL_ADVICE}")
            case code if code in REFUSALS:
                raise RefusedError(f"cannot read {partition}: {error.str()}")
            case code if code not in PASSING:
                raise UnavailableError(f"cannot read {partition}: {error.str()}")
    return ends


def check_client_error(error: KafkaError) -> None:
    """Raise for a refused login or certificate. The client recovers from a lost connection by itself."""
    reason = error.str()
    if error.fatal():
        raise MonitorError(f"confluent-kafka failed: {reason}")
    if "SSL alert" in reason or (error.code() == KafkaError._SSL and not INTERRUPTED.search(reason)):
        raise RefusedError(f"cannot connect to Kafka: TLS failed: {reason}; {TLS_ADVICE}")
    if error.code() == KafkaError._AUTHENTICATION and not INTERRUPTED.search(reason):
        raise RefusedError(f"cannot connect to Kafka: the login was refused: {reason}; {LOGIN_ADVICE}")
