"""What the broker refuses a replica that has been replaced."""

from contextlib import closing

import pytest

from monitor.cluster.fenced import FencedOutputs
from monitor.cluster.membership import Membership
from monitor.cluster.transactions import Commit, Transactor, Write
from monitor.config.kafka import KafkaConfig
from monitor.kafka.reader import Partition, UnavailableError
from monitor.kafka.writer import Outgoing
from tests.servers.topics import eventually


def test_a_decider_cannot_publish_once_another_has_begun(topics):
    config, topic = KafkaConfig(brokers=[topics.address]), topics.create()
    with closing(FencedOutputs(config, topic)) as stale:
        stale.send(topic, [Outgoing(b"k", b"first")])
        with closing(FencedOutputs(config, topic)) as fresh:
            for _ in range(2):
                with pytest.raises(UnavailableError):
                    stale.send(topic, [Outgoing(b"k", b"stale")])
            fresh.send(topic, [Outgoing(b"k", b"second")])
    eventually(lambda: [record.value for record in topics.read(topic)] == [b"first", b"second"], 10)


def test_a_reader_cannot_write_once_its_group_has_moved_on(topics):
    config, source, rows = KafkaConfig(brokers=[topics.address]), topics.create(), topics.create()
    commits = {Partition(source, 0): Commit(1)}
    with closing(Membership(config, source, [source])) as first:
        old = eventually(lambda: first.assignment.partitions and first.assignment)
        with closing(Membership(config, source, [source])):
            new = eventually(lambda: first.assignment != old and first.assignment)
            with closing(Transactor(config, f"{rows}-1")) as stale, pytest.raises(UnavailableError):
                stale.write([Write(rows, 0, None, b"stale")], old, commits)
            with closing(Transactor(config, f"{rows}-2")) as fresh:
                fresh.write([Write(rows, 0, None, b"fresh")], new, commits)
    eventually(lambda: [record.value for record in topics.read(rows)] == [b"fresh"], 30)
