"""Everything asked of Kafka but the reading of inputs. It needs only kafka-python."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeVar

from kafka import KafkaAdminClient, OffsetAndMetadata, OffsetSpec, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType

from monitor.config.kafka import KafkaConfig
from monitor.kafka.login import explain, open_client
from monitor.kafka.network import MOST_WAITS
from monitor.kafka.offsets import list_offsets
from monitor.kafka.pure import PureReader
from monitor.kafka.reader import Partition, Reader, Records, RefusedError, UnavailableError
from monitor.kafka.writer import OrderedSender, Outgoing

log = logging.getLogger(__name__)

T = TypeVar("T")

_TRIES = 3  # of a request that fails at once; enough to follow a leader or a coordinator that has moved
_RETRY_SECONDS = 0.1
_MOST_RECORDS = 5000  # in one poll


@dataclass(frozen=True)
class Topic:
    id: str
    """New each time a topic is created. Empty from brokers older than 2.8."""
    partitions: list[Partition]


class KafkaAdmin:
    """Connects when first used and again after a failure. For one thread at a time.

    Every answer is fresh from a broker. A method raises `UnavailableError` when a broker is silent for
    `timeout_seconds` or cannot answer yet, and `RefusedError` for a login, a certificate, a permission or a setting.
    """

    def __init__(self, config: KafkaConfig) -> None:
        self._config = config
        self._admin: Any = None
        self._leaders: dict[Partition, int] = {}  # as last described; forgotten after any failure
        self._writer = OrderedSender(config)
        # The admin client can wait without end on a stalled connection, so another thread does the waiting.
        self._asker = ThreadPoolExecutor(1, "kafka-admin")

    def describe(self, topics: Collection[str]) -> dict[str, Topic]:
        """Those of the topics that exist. None is created."""
        return self._ask("describe topics", lambda admin: self._describe(admin, topics))

    def starts(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """The first offset that each partition still holds."""
        return self._offsets(partitions, OffsetSpec.EARLIEST)

    def ends(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """The position of a reader that has read all that is committed."""
        return self._offsets(partitions, OffsetSpec.LATEST)

    def written_ends(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Where the next record would go. Past `ends` while a transaction is open."""
        return self._offsets(partitions, OffsetSpec.LATEST, committed=False)

    def latest(self, topic: str) -> dict[bytes, bytes]:
        """Each key's newest value, less deleted keys. A missing topic has none."""
        found = self.describe([topic])
        newest = {
            records.key(index): value
            for records in self.read(self.starts(found[topic].partitions if found else []))
            for index, value in enumerate(records.values)
        }
        return {key: value for key, value in newest.items() if key is not None and value is not None}

    def read(
        self, offsets: Mapping[Partition, int], open_reader: Callable[[KafkaConfig], Reader] = PureReader
    ) -> Iterator[Records]:
        """Read from these offsets to where the partitions end now, and perhaps a little further."""
        if not offsets:
            return
        ends = self.ends(offsets)
        with closing(open_reader(self._config)) as reader:
            reader.assign(offsets)
            positions, moved_at = reader.positions(), time.monotonic()
            while unread := [partition for partition in ends if positions[partition] < ends[partition]]:
                if time.monotonic() - moved_at > MOST_WAITS * self._config.timeout_seconds:
                    raise UnavailableError(f"cannot read {unread[0]}: no answer")
                reader.pause(ends.keys() - unread)
                yield from reader.poll(_MOST_RECORDS, 0.05)
                if reader.positions() != positions:
                    positions, moved_at = reader.positions(), time.monotonic()
                elif time.monotonic() - moved_at > self._config.timeout_seconds:
                    self.ends(unread)  # It raises if a leader is down, and not just slow to log in to.

    def ensure_topic(self, name: str, *, compacted: bool) -> None:
        """Create a missing topic, with one partition, if we may. Warn of what an operator must put right."""
        if not self.describe([name]):
            try:
                self._create(name, 1, {"cleanup.policy": "compact"} if compacted else {})
            except RefusedError as error:
                log.warning(
                    "Topic %s is missing and could not be created (%s). Run: "
                    "kafka-topics.sh --create --topic %s --partitions 1%s",
                    *(name, error, name, " --config cleanup.policy=compact" if compacted else ""),
                )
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
        self._deliver(topic, messages)

    def close(self) -> None:
        self._writer.close()
        self._disconnect()
        self._asker.shutdown()

    def _deliver(self, topic: str, messages: Sequence[Outgoing]) -> None:
        self._writer.send(topic, messages)

    def _describe(self, admin: Any, topics: Collection[str]) -> dict[str, Topic]:
        found = {}
        for topic in admin.describe_topics(list(topics)):
            name, error = topic["name"], errors.for_code(topic["error_code"])
            if error is errors.NoError:
                leaders = {Partition(name, each["partition_index"]): each["leader_id"] for each in topic["partitions"]}
                found[name] = Topic(topic.get("topic_id") or "", sorted(leaders))
                self._leaders |= leaders
            elif error is not errors.UnknownTopicOrPartitionError:
                raise error(name)
        return found

    def _find_leaders(self, admin: Any, partitions: Collection[Partition]) -> dict[Partition, int]:
        if unknown := {at.topic for at in partitions if self._leaders.get(at, -1) < 0}:
            self._describe(admin, unknown)
        for partition in partitions:
            if self._leaders.get(partition, -1) < 0:
                why = "has no leader" if partition in self._leaders else "does not exist"
                raise errors.LeaderNotAvailableError(f"{partition} {why}")
        return {partition: self._leaders[partition] for partition in partitions}

    def _offsets(
        self, partitions: Collection[Partition], which: int, *, committed: bool = True, patient: bool = False
    ) -> dict[Partition, int]:
        def ask(admin: Any) -> dict[Partition, int]:
            return list_offsets(admin.network, self._find_leaders(admin, partitions), which, committed)

        return self._ask("list offsets", ask, patient=patient)

    def _create(self, name: str, partitions: int, configs: Mapping[str, str]) -> None:
        """Return once it has leaders, whoever created it."""

        def create(admin: Any) -> None:
            request = {name: {"num_partitions": partitions, "configs": configs}}
            (answer,) = admin.create_topics(request, raise_errors=False)["topics"]
            if (error := errors.for_code(answer["error_code"])) not in (errors.NoError, errors.TopicAlreadyExistsError):
                raise error(answer.get("error_message") or name)

        self._ask(f"create {name}", create)
        self._offsets([Partition(name, 0)], OffsetSpec.LATEST, patient=True)

    def _cleanup_policy(self, name: str) -> str | None:
        """None if we may not ask."""
        query = [ConfigResource(ConfigResourceType.TOPIC, name, ["cleanup.policy"])]
        try:
            answer = self._ask(f"describe {name}", lambda admin: admin.describe_configs(query, config_filter="all"))
        except RefusedError:
            return None
        policy: str | None = answer["topic"][name].get("cleanup.policy", {}).get("value")
        return policy

    def _ask(self, doing: str, request: Callable[[Any], T], *, patient: bool = False) -> T:
        """Make a request of the admin client. One that fails is tried again; a patient one, for `timeout_seconds`."""
        deadline, tries = time.monotonic() + (self._config.timeout_seconds if patient else 0), 0
        while True:
            admin = self._admin = self._admin or open_client(KafkaAdminClient, self._config)
            try:
                answer: T = admin.network.wait(self._asker.submit(request, admin).result, _RETRY_SECONDS)
                return answer
            except Exception as error:
                self._leaders, tries = {}, tries + 1
                # Only a new client forgets a stalled connection, or a group's last coordinator.
                if not isinstance(error, errors.BrokerResponseError) or isinstance(error, errors.NotCoordinatorError):
                    self._disconnect()
                failure, spent = explain(error, doing), tries >= _TRIES and time.monotonic() > deadline
                if spent or isinstance(error, TimeoutError) or not isinstance(failure, UnavailableError):
                    raise failure from None
            time.sleep(_RETRY_SECONDS)

    def _disconnect(self) -> None:
        if self._admin is not None:
            self._admin.close()
            self._admin = None
