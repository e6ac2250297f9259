import os
import signal
import socket
import threading
from contextlib import contextmanager

import pytest
from kafka import KafkaProducer, TopicPartition, errors

from monitor.config.kafka import KafkaConfig
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.login import explain
from monitor.kafka.reader import Partition, RefusedError, UnavailableError
from monitor.kafka.writer import OrderedSender, Outgoing
from tests.servers.topics import eventually


@contextmanager
def killed(broker):
    broker.kill()
    try:
        yield
    finally:
        broker.start()


@contextmanager
def frozen(broker):
    """The broker's sockets stay open, and nothing answers."""
    os.kill(broker.pid, signal.SIGSTOP)
    os.waitpid(broker.pid, os.WUNTRACED)  # until all of its threads have stopped
    try:
        yield
    finally:
        os.kill(broker.pid, signal.SIGCONT)


def test_describes_only_topics_that_exist(cluster, topics):
    name = topics.create(2)
    found = cluster.describe([name, topics.name()])
    assert found.keys() == {name}
    assert found[name].partitions == [Partition(name, 0), Partition(name, 1)]
    assert cluster.describe([]) == {}


def test_a_grown_topic_keeps_its_id_and_a_recreated_one_does_not(cluster, topics):
    name = topics.create()
    first = cluster.describe([name])[name]
    topics.grow(name, 2)
    grown = cluster.describe([name])[name]
    topics.delete(name)
    topics.create(name=name)
    assert (grown.id, len(grown.partitions)) == (first.id, 2)
    assert cluster.describe([name])[name].id != first.id


def test_offsets_follow_writes_and_retention(cluster, topics):
    name = topics.create(2)
    used, empty = partitions = cluster.describe([name])[name].partitions
    assert cluster.ends(partitions) == {used: 0, empty: 0}
    topics.produce(name, [b"x"] * 5, partition=0)
    topics.truncate(name, before=2)
    assert cluster.starts(partitions) == {used: 2, empty: 0}
    assert cluster.ends(partitions) == {used: 5, empty: 0}


def test_only_the_written_end_passes_an_open_transaction(broker, cluster, topics):
    name = topics.create()
    partition = Partition(name, 0)
    with KafkaProducer(bootstrap_servers=broker.address, transactional_id=name) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(name, b"x").get()
        assert (cluster.ends([partition]), cluster.written_ends([partition])) == ({partition: 0}, {partition: 1})
        producer.commit_transaction()
    eventually(lambda: cluster.ends([partition]) == {partition: 2})


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (errors.UnknownBrokerIdError(-1), UnavailableError),
        (errors.BrokerNotAvailableError(), UnavailableError),
        (errors.UnknownError(), UnavailableError),
        (errors.UnknownMemberIdError(), UnavailableError),
        (errors.OutOfOrderSequenceNumberError(), UnavailableError),
        (errors.InvalidReplicationFactorError(), UnavailableError),
        (errors.InvalidSessionTimeoutError(), RefusedError),
        (errors.KafkaError(errors.MessageSizeTooLargeError()), RefusedError),
        (errors.KafkaError(errors.TransactionalIdAuthorizationFailedError()), RefusedError),
    ],
)
def test_only_what_waiting_cannot_cure_is_a_refusal(error, kind):
    assert type(explain(error, "ask")) is kind


def test_sends_in_order_with_keys_and_headers(cluster, topics):
    name = topics.create()
    messages = [Outgoing(b"k", b"%d" % number, [("n", b"%d" % number)]) for number in range(3000)]
    cluster.send(name, messages)
    assert [Outgoing(record.key, record.value, record.headers) for record in topics.read(name)] == messages


def test_a_send_to_a_missing_topic_names_it(cluster, topics):
    name = topics.name()
    with pytest.raises(UnavailableError, match=f"{name}: there is no such topic"):
        cluster.send(name, [Outgoing(b"k", b"v")])


def test_a_rejected_message_raises_and_the_next_is_sent(cluster, topics):
    name = topics.create(max_message_bytes=1000)
    with pytest.raises(RefusedError, match="TooLarge"):
        cluster.send(name, [Outgoing(b"k", b"x" * 5000)])
    cluster.send(name, [Outgoing(b"k", b"small")])
    assert [record.value for record in topics.read(name)] == [b"small"]


def test_latest_gives_the_newest_value_of_each_live_key(cluster, topics):
    name = topics.name()
    assert cluster.latest(name) == {}
    cluster.ensure_topic(name, compacted=True)
    assert cluster.latest(name) == {}
    pairs = [(b"a", b"1"), (b"b", b"2"), (b"a", b"3"), (b"c", b"4"), (b"b", None)]
    cluster.send(name, [Outgoing(*pair) for pair in pairs])
    assert cluster.latest(name) == {b"a": b"3", b"c": b"4"}


@pytest.mark.parametrize("compacted", [True, False])
def test_ensure_topic_creates_one_partition_and_warns_only_if_it_is_not_compacted(cluster, topics, caplog, compacted):
    name = topics.name()
    cluster.ensure_topic(name, compacted=compacted)
    assert cluster.describe([name])[name].partitions == [Partition(name, 0)]
    assert not caplog.records
    cluster.ensure_topic(name, compacted=True)
    assert (f"--topic {name} --add-config cleanup.policy=compact" in caplog.text) is not compacted


def test_commits_where_lag_tools_look(broker, topics, closed_after):
    name = topics.create()
    cluster = closed_after(KafkaAdmin(KafkaConfig(brokers=[broker.address], group=name)))
    cluster.commit({Partition(name, 0): 7})
    assert topics.admin.list_group_offsets(name)[name][TopicPartition(name, 0)].offset == 7


@pytest.mark.parametrize("outage", [killed, frozen])
def test_an_outage_gives_errors_and_no_stale_answers(broker, topics, closed_after, outage, caplog):
    name = topics.create()
    partition = Partition(name, 0)
    cluster = closed_after(KafkaAdmin(KafkaConfig(brokers=[broker.address], timeout_seconds=0.5)))
    eventually(lambda: cluster.latest(name) == {}, unless=UnavailableError)
    requests = [
        lambda: cluster.ends([partition]),
        lambda: cluster.describe([name]),
        lambda: cluster.commit({partition: 0}),
        lambda: cluster.latest(name),
        lambda: cluster.ensure_topic(name, compacted=False),
        lambda: cluster.send(name, [Outgoing(b"k", b"during")]),
    ]
    threads = set(threading.enumerate())
    with outage(broker):
        for request in requests:
            with pytest.raises(UnavailableError):
                request()
        assert set(threading.enumerate()) <= threads
    assert eventually(lambda: cluster.ends([partition]), unless=UnavailableError) == {partition: 0}
    eventually(lambda: cluster.send(name, [Outgoing(b"k", b"after")]) is None, unless=UnavailableError)
    assert {record.value for record in topics.read(name)} == {b"after"}
    assert not caplog.records


@pytest.mark.parametrize("outage", [killed, frozen])
def test_a_send_in_doubt_never_lands_behind_a_newer_one(broker, topics, closed_after, outage):
    name = topics.create()
    writer = closed_after(OrderedSender(KafkaConfig(brokers=[broker.address])))
    writer.send(name, [Outgoing(b"k", b"before")])
    with outage(broker):
        for value in (b"in doubt", b"never queued"):
            with pytest.raises(UnavailableError):
                writer.send(name, [Outgoing(b"k", value)])
    eventually(lambda: writer.send(name, [Outgoing(b"k", b"after")]) is None, unless=UnavailableError)
    assert [record.value for record in topics.read(name)] == [b"before", b"in doubt", b"after"]


def test_one_dead_bootstrap_broker_does_not_matter(broker, topics, closed_after):
    name = topics.create()
    with socket.create_server(("127.0.0.1", 0)) as silent:
        brokers = [f"127.0.0.1:{silent.getsockname()[1]}", broker.address]
        assert name in closed_after(KafkaAdmin(KafkaConfig(brokers=brokers))).describe([name])
