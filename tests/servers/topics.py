"""Making, filling and reading topics, without the code under test."""

import json
import time
import uuid

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetSpec, TopicPartition
from kafka.errors import KafkaError


def eventually(attempt, seconds=60, unless=()):
    """Return the first true result of `attempt`, trying again after the exceptions in `unless`."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            if result := attempt():
                return result
            assert time.monotonic() < deadline, f"still {result!r} after {seconds} s"
        except unless:
            if time.monotonic() > deadline:
                raise
        time.sleep(0.05)


def encoded(message):
    return message if message is None or isinstance(message, bytes) else json.dumps(message).encode()


def null_key(message):
    """kafka-python will not send a record that has neither key nor value."""
    return b"" if message is None else None


class Topics:
    def __init__(self, address, replicas=1):
        self.address, self._replicas = address, replicas
        self.admin = KafkaAdminClient(bootstrap_servers=address)

    def name(self):
        """A name that no topic has."""
        return f"test-{uuid.uuid4().hex[:12]}"

    def create(self, partitions=1, *, name=None, **config):
        """Make a topic and return its name. Write `cleanup.policy` as `cleanup_policy`."""
        name = name or self.name()
        configs = {key.replace("_", "."): str(value) for key, value in config.items()}
        self.admin.create_topics(
            {name: {"num_partitions": partitions, "replication_factor": self._replicas, "configs": configs}}
        )
        self._await_leaders(name, partitions)
        return name

    def grow(self, name, partitions):
        """Add partitions, up to this many in all."""
        self.admin.create_partitions({name: partitions})
        self._await_leaders(name, partitions)

    def delete(self, name):
        self.admin.delete_topics([name])
        eventually(lambda: name not in self.admin.list_topics())

    def truncate(self, name, before, partition=0):
        """Drop the records before an offset, as retention does."""
        self.admin.delete_records({TopicPartition(name, partition): before})

    def produce(self, name, messages, partition=None, *, key=None, headers=None, timestamp_ms=None, **options):
        """Send bytes and None as they are, and anything else as JSON; return once all are confirmed.

        `partition`, `key` and `timestamp_ms` may be functions of the message. `options` go to the producer.
        """
        key = null_key if key is None else key
        fields = {"partition": partition, "key": key, "timestamp_ms": timestamp_ms, "headers": headers}
        with KafkaProducer(bootstrap_servers=self.address, **{"linger_ms": 20, **options}) as producer:
            sends = [
                producer.send(
                    name,
                    encoded(message),
                    **{field: how(message) if callable(how) else how for field, how in fields.items()},
                )
                for message in messages
            ]
            producer.flush()
            for send in sends:
                send.get()

    def read(self, name):
        """All committed records, by partition and offset. Each has `key`, `value`, `headers` and so on."""
        with KafkaConsumer(
            bootstrap_servers=self.address, isolation_level="read_committed", fetch_max_wait_ms=50
        ) as consumer:
            partitions = [TopicPartition(name, number) for number in consumer.partitions_for_topic(name)]
            if not partitions:
                return []
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            ends = consumer.end_offsets(partitions)
            records = []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                for batch in consumer.poll(100, max_records=10_000).values():
                    records += batch
        return sorted(records, key=lambda record: (record.partition, record.offset))

    def close(self):
        self.admin.close()

    def _await_leaders(self, name, partitions):
        latest = {TopicPartition(name, number): OffsetSpec.LATEST for number in range(partitions)}
        eventually(lambda: self.admin.list_partition_offsets(latest), unless=KafkaError)
