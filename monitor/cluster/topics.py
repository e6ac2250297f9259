"""The cluster's own topics and groups."""

import time
from collections.abc import Collection, Mapping
from contextlib import closing
from operator import methodcaller
from typing import Any

from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors

from monitor.config.cluster import ClusterConfig
from monitor.config.kafka import KafkaConfig
from monitor.errors import UsageError
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.login import explain, open_client
from monitor.kafka.pure import GUARANTEES
from monitor.kafka.reader import Partition, RefusedError, UnavailableError

LARGEST_RECORD = 900_000
"""Bytes before compression, so that a record fits any broker's default limit."""

_TEN_MINUTES = "600000"
_FOREVER = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_BRIEF = {"cleanup.policy": "delete", "retention.ms": _TEN_MINUTES}
_COMPACTED = {"cleanup.policy": "compact"}
# Kafka cleans only closed segments. Managed services may not let this be set, and then the topic just keeps more.
_SHORT_SEGMENTS = {"segment.ms": _TEN_MINUTES}


def cut(data: bytes) -> list[bytes]:
    """Into pieces that each fit a record."""
    return [data[start : start + LARGEST_RECORD] for start in range(0, len(data), LARGEST_RECORD)]


class InternalTopics(KafkaAdmin):
    def __init__(self, kafka: KafkaConfig, cluster: ClusterConfig) -> None:
        super().__init__(kafka)
        self.name = cluster.name
        self.rows, self.state = f"{self.name}-rows", f"{self.name}-state"
        self.calls, self.tallies = f"{self.name}-calls", f"{self.name}-tallies"
        self.readers_group, self.shards_group = f"{self.name}-readers", f"{self.name}-shards"
        self.decider_group = f"{self.name}-decider"
        self.shards = [Partition(self.rows, number) for number in range(cluster.shards)]

    def prepare(self) -> None:
        """Create the topics that are missing, and refuse another number of shards than they were made for."""
        small = {self.state: _COMPACTED, self.calls: _BRIEF, self.tallies: _BRIEF}
        found = self.describe([self.rows, *small])
        try:
            for name in sorted(small.keys() - found.keys()):
                try:
                    self._create(name, 1, small[name] | _SHORT_SEGMENTS)
                except RefusedError:
                    self._create(name, 1, small[name])
            if self.rows not in found:
                self._create(self.rows, len(self.shards), _FOREVER)
                found = self.describe([self.rows])
        except RefusedError as error:
            raise RefusedError(f"{error}; see docs/cluster.md") from None
        if self.rows not in found:
            raise UnavailableError(f"topic {self.rows} is not there yet")
        if found[self.rows].partitions != self.shards:
            raise UsageError(
                f"cluster.shards: {self.name} has {len(found[self.rows].partitions)}, which cannot be changed; "
                "put that back, or start a cluster with another name"
            )

    def saved(self) -> dict[bytes, bytes]:
        """The state topic, with every transaction that has committed, even one behind another that is open."""
        partition = Partition(self.state, 0)
        written = self.written_ends([partition])[partition]
        deadline = time.monotonic() + self._config.timeout_seconds
        while self.ends([partition])[partition] < written:
            if time.monotonic() > deadline:
                raise UnavailableError(f"a transaction on {self.state} is open")
            time.sleep(0.05)
        return self.latest(self.state)

    def trim(self, offsets: Mapping[Partition, int]) -> None:
        """Delete the records before these offsets."""
        leaders = self._ask(f"trim {self.rows}", lambda admin: self._find_leaders(admin, offsets))
        for leader in set(leaders.values()):  # each with a time limit of its own
            before = {TopicPartition(*at): offset for at, offset in offsets.items() if leaders[at] == leader}
            self._ask(f"trim {self.rows}", methodcaller("delete_records", before))

    def commits(self) -> dict[Partition, OffsetAndMetadata]:
        """What all readers have committed. It may lack a transaction that is just ending."""
        group = self.readers_group
        found = self._ask(f"list the offsets of {group}", lambda admin: admin.list_group_offsets(group))
        return {Partition(*partition): commit for partition, commit in found[group].items()}

    def final_commits(self, partitions: Collection[Partition]) -> dict[Partition, OffsetAndMetadata]:
        """Where these partitions' last readers stopped. There is no answer while one has a transaction open."""
        consumer: Any = open_client(KafkaConsumer, self._config, group_id=self.readers_group, **GUARANTEES)
        with closing(consumer):
            try:
                limit_ms = self._config.timeout_seconds * 1000
                found = {
                    at: consumer.network.wait(consumer.committed, TopicPartition(*at), True, limit_ms)
                    for at in partitions
                }
            except errors.KafkaError as error:
                raise explain(error, f"list the offsets of {self.readers_group}") from None
        return {partition: commit for partition, commit in found.items() if commit}
