"""Everything asked of Kafka but the reading of inputs. It needs only kafka-python."""

import logging
import time
from collections.abc import Callable, Collection, Generator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from kafka import KafkaAdminClient, OffsetAndMetadata, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType

from monitor.config.kafka import KafkaConfig
from monitor.kafka.login import explain, open_client
from monitor.kafka.pure import PureReader
from monitor.kafka.reader import Partition, Records, RefusedError, UnavailableError
from monitor.kafka.writer import Outgoing, Writer

__all__ = ["Cluster", "Outgoing", "Topic"]

log = logging.getLogger(__name__)

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Topic:
    id: str
    """New each time a topic is created. Empty from brokers older than 2.8."""
    partitions: list[Partition]


class Cluster:
    """Connects when first used and again after a failure. For one thread at a time.

    Every answer is fresh from a broker. A method raises `UnavailableError` when none comes within
    `timeout_seconds`, and `RefusedError` for a login, a certificate or a permission.
    """

    def __init__(self, config: KafkaConfig) -> None:
        self._config = config
        self._admin: Any = None
        self._writer = Writer(config)
        # The admin client can wait without end on a stalled connection, so another thread does the waiting.
        self._asker = ThreadPoolExecutor(1, "kafka-admin")

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        """Those of the topics that exist. None is created."""
        found = {}
        for topic in self._ask("describe topics", lambda admin: admin.describe_topics(list(topics))):
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.NoError:
                numbers = sorted(partition["partition_index"] for partition in topic["partitions"])
                found[name] = Topic(topic.get("topic_id") or "", [Partition(name, n) for n in numbers])
            elif error is not errors.UnknownTopicOrPartitionError:
                raise explain(error(), f"describe {name}")
        return found

    def starts(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """The first offset that each partition still holds."""
        return self._offsets(partitions, OffsetSpec.EARLIEST)

    def ends(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """The position of a reader that has read all that is committed."""
        return self._offsets(partitions, OffsetSpec.LATEST)

    def written_ends(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Where the next record would go. Past `ends` while a transaction is open."""
        return self._offsets(partitions, OffsetSpec.LATEST, "read_uncommitted")

    def latest(self, topic: str) -> dict[bytes, bytes]:
        """Each key's newest value, less deleted keys. A missing topic has none."""
        found = self.describe([topic])
        newest = {
            records.key(index): value
            for records in self._read(self.starts(found[topic].partitions if found else []), batch=10_000)
            for index, value in enumerate(records.values)
        }
        return {key: value for key, value in newest.items() if key is not None and value is not None}

    def ensure_topic(self, name: str, *, compacted: bool) -> None:
        """Create a missing topic, with one partition, if we may. Warn of what an operator must put right."""
        if not self.describe([name]):
            self._create(name, {"cleanup.policy": "compact"} if compacted else {})
        elif compacted and (policy := self._cleanup_policy(name)) not in (None, "compact"):
            log.warning(
                "Topic %s has cleanup.policy=%s, so retention will delete values still in force. Run: "
                "kafka-configs.sh --alter --topic %s --add-config cleanup.policy=compact",
                *(name, policy, name),
            )

    def commit(self, offsets: Mapping[Partition, int]) -> None:
        """Record positions in the configured group, for lag tools."""
        positions = {TopicPartition(*at): OffsetAndMetadata(offset, "", -1) for at, offset in offsets.items()}

        def alter(admin: Any) -> None:
            for error in admin.alter_group_offsets(self._config.group, positions).values():
                if error is not errors.NoError:
                    raise error()

        self._ask(f"commit offsets to group {self._config.group}", alter, patient=True)

    def send(self, topic: str, messages: Sequence[Outgoing]) -> None:
        """Send in order, and return once every in-sync replica has them all.

        After an error some of them may yet arrive, but never behind those of a later send.
        """
        if not messages:
            return
        if not self.describe([topic]):
            raise UnavailableError(f"cannot write to {topic}: there is no such topic; create it")
        self._writer.send(topic, messages)

    def close(self) -> None:
        self._writer.close()
        self._disconnect()
        self._asker.shutdown()

    def _offsets(
        self, partitions: Collection[Partition], which: Any, isolation: str = "read_committed", *, patient: bool = False
    ) -> dict[Partition, int]:
        query = {TopicPartition(*partition): which for partition in partitions}
        answer = self._ask(
            "list offsets",
            lambda admin: admin.list_partition_offsets(query, isolation),
            patient=patient,
        )
        return {Partition(*partition): found.offset for partition, found in answer.items()}

    def _create(self, name: str, configs: dict[str, str]) -> None:
        request = {name: {"num_partitions": 1, "configs": configs}}
        answer = self._ask(f"create {name}", lambda admin: admin.create_topics(request, raise_errors=False))
        error = errors.for_code(answer["topics"][0]["error_code"])
        if error in (errors.NoError, errors.TopicAlreadyExistsError):
            self._offsets([Partition(name, 0)], OffsetSpec.LATEST, patient=True)  # Wait for its leader.
        elif error.retriable:
            raise explain(error(), f"create {name}")
        else:
            options = "".join(f" --config {key}={value}" for key, value in configs.items())
            log.warning(
                "Topic %s is missing and could not be created (%s). Run: "
                "kafka-topics.sh --create --topic %s --partitions 1%s",
                *(name, error.__name__, name, options),
            )

    def _cleanup_policy(self, name: str) -> str | None:
        """None if we may not ask."""
        query = [ConfigResource(ConfigResourceType.TOPIC, name, ["cleanup.policy"])]
        try:
            answer = self._ask(f"describe {name}", lambda admin: admin.describe_configs(query, config_filter="all"))
        except RefusedError:
            return None
        policy: str | None = answer["topic"][name].get("cleanup.policy", {}).get("value")
        return policy

    def _read(self, offsets: Mapping[Partition, int], batch: int) -> Generator[Records, None, None]:
        """Read from these offsets to where the partitions end now."""
        ends = self.ends(offsets)
        with closing(PureReader(self._config)) as reader:
            reader.assign(offsets)
            positions, moved_at = reader.positions(), time.monotonic()
            while unread := [partition for partition in ends if positions[partition] < ends[partition]]:
                if time.monotonic() - moved_at > self._config.timeout_seconds:
                    raise UnavailableError(f"cannot read {unread[0]}: no answer")
                yield from reader.poll(batch, 0.05)
                if reader.positions() != positions:
                    positions, moved_at = reader.positions(), time.monotonic()

    def _ask(self, doing: str, request: Callable[[Any], Answer], *, patient: bool = False) -> Answer:
        """Make a request of the admin client. A patient one is repeated while the broker says "not yet"."""
        if self._admin is None:
            self._admin = open_client(KafkaAdminClient, self._config)
        deadline = time.monotonic() + self._config.timeout_seconds
        while True:
            try:
                return self._asker.submit(request, self._admin).result(deadline - time.monotonic())
            except TimeoutError:
                failure = explain(TimeoutError("no answer"), doing)
            except errors.KafkaError as error:
                not_yet = error.retriable and isinstance(error, errors.BrokerResponseError)
                if patient and not_yet and time.monotonic() + 0.2 < deadline:
                    time.sleep(0.05)
                    continue
                failure = explain(error, doing)
            self._disconnect()
            raise failure

    def _disconnect(self) -> None:
        if self._admin is not None:
            self._admin.close()
            self._admin = None
