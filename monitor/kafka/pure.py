"""The reader that is always there, on kafka-python."""

import time
from collections import defaultdict
from collections.abc import Sequence
from operator import attrgetter
from typing import Any, cast

import numpy as np
from kafka import KafkaConsumer, TopicPartition, errors

from monitor.config.kafka import KafkaConfig
from monitor.errors import MonitorError
from monitor.kafka.login import explain, open_client
from monitor.kafka.reader import (
    FETCH_MAX_BYTES,
    FETCH_MIN_BYTES,
    FETCH_WAIT_MS,
    OffsetLostError,
    Partition,
    Reader,
    Records,
)

TUNING = {
    "fetch_min_bytes": FETCH_MIN_BYTES,
    "fetch_max_wait_ms": FETCH_WAIT_MS,
    "fetch_max_bytes": FETCH_MAX_BYTES,
    "metrics_enabled": False,
}
GUARANTEES: dict[str, Any] = {
    "isolation_level": "read_committed",
    "auto_offset_reset": "none",
    "enable_auto_commit": False,
    "allow_auto_create_topics": False,
}


class PureRecords:
    def __init__(self, topic: str, records: list[Any]) -> None:
        self.topic = topic
        self.values: list[bytes | None] = list(map(attrgetter("value"), records))
        self.partitions = np.fromiter(map(attrgetter("partition"), records), np.int32, len(records))
        self._records = records

    def offset(self, index: int) -> int:
        return cast(int, self._records[index].offset)

    def timestamp(self, index: int) -> int:
        timestamp: int | None = self._records[index].timestamp
        return -1 if timestamp is None else timestamp

    def key(self, index: int) -> bytes | None:
        return cast(bytes | None, self._records[index].key)

    def headers(self, index: int) -> Sequence[tuple[str, bytes | None]]:
        return cast(list[tuple[str, bytes | None]], self._records[index].headers)


class PureReader(Reader):
    """Connects at its first poll, which a silent broker can hold up for `timeout_seconds`."""

    def __init__(self, config: KafkaConfig) -> None:
        super().__init__()
        self._config = config
        self._consumer: Any = None

    def close(self) -> None:
        if self._consumer is not None:
            self._consumer.close(autocommit=False)
            self._consumer = None

    def _forget(self) -> None:
        self.close()

    def _fetch(
        self, wanted: dict[Partition, int], max_records: int, timeout: float
    ) -> tuple[list[Records], dict[Partition, int]]:
        deadline = time.monotonic() + timeout
        try:
            if self._consumer is None:
                self._consumer = open_client(KafkaConsumer, self._config, tuning=TUNING, **GUARANTEES)
            self._follow(wanted)
            return self._read(max_records, deadline), self._reached()
        except (errors.OffsetOutOfRangeError, errors.LogTruncationError) as error:
            lost = getattr(error, "divergent_offsets", None) or error.args[0]
            names = ", ".join(str(Partition(*partition)) for partition in lost)
            raise OffsetLostError(f"{names} does not hold the next offset to read") from None
        except (errors.KafkaError, MonitorError) as error:
            raise explain(error, f"read {', '.join(sorted({topic for topic, _ in wanted}))}") from None

    def _follow(self, wanted: dict[Partition, int]) -> None:
        offsets = {TopicPartition(*partition): offset for partition, offset in wanted.items()}
        fetching = self._consumer.assignment()
        if fetching != offsets.keys():
            self._consumer.assign(list(offsets))
            for partition in offsets.keys() - fetching:
                self._consumer.seek(partition, offsets[partition])

    def _read(self, remaining: int, deadline: float) -> list[Records]:
        by_topic: defaultdict[str, list[Any]] = defaultdict(list)
        while True:
            wait_ms = max(0, deadline - time.monotonic()) * 1000
            for partition, records in self._consumer.poll(wait_ms, remaining).items():
                by_topic[partition.topic] += records
                remaining -= len(records)
            if not remaining or time.monotonic() >= deadline:
                return [PureRecords(topic, records) for topic, records in by_topic.items()]

    def _reached(self) -> dict[Partition, int]:
        return {
            Partition(*partition): self._consumer.position(partition, timeout_ms=0)
            for partition in self._consumer.assignment()
        }
