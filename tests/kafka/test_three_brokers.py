"""Restarts, missing leaders and slow links, on three real brokers."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from confluent_kafka import Producer
from kafka.errors import KafkaError

from monitor.cluster.transactions import Transactor, Write
from monitor.config.kafka import KafkaConfig
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.connect import open_reader
from monitor.kafka.reader import Partition, UnavailableError
from monitor.kafka.writer import Outgoing
from tests.cluster.test_replicas import assert_counted_once
from tests.daemon.test_run import assert_exact
from tests.servers.broker import needed_programs
from tests.servers.replicas import Replicas
from tests.servers.three_brokers import LOGIN, three_brokers
from tests.servers.topics import Topics, eventually
from tests.streams import MODEL, calibrated, in_time_order

CLIENTS = ["confluent-kafka", "kafka-python"]


@pytest.fixture(scope="module")
def brokers(require):
    require(*needed_programs())
    with three_brokers() as brokers:
        yield brokers


@pytest.fixture
def topics(brokers):
    with closing(Topics([broker.address for broker in brokers], replicas=3)) as topics:
        yield topics


@pytest.fixture
def monitors(tmp_path, topics, closed_after):
    """Starts a daemon with each client and a cluster, on one topic, and returns a check of their counts."""

    def start(topic, replicas, sweep_every="1s", checkpoint_every="2s", **kafka):
        cluster = closed_after(Replicas(tmp_path, topics, [topic], MODEL, shards=3, client="auto"))
        cluster.config |= {"sweep_every": sweep_every, "checkpoint_every": checkpoint_every}
        cluster.config["kafka"] |= kafka
        daemons = []
        for client in CLIENTS:
            own = {"client": client, "thresholds_topic": topics.name(), "group": topics.name()}
            daemons.append(cluster.make(cluster=None, kafka=cluster.config["kafka"] | own).start())
        for _ in range(replicas):
            cluster.add()

        def check(messages):
            eventually(lambda: any(replica.get("/api/report")[0] == 200 for replica in cluster.live), 180)
            for report in [*(each.report_after(len(messages)) for each in daemons), cluster.report_after(messages)]:
                assert_exact(report, messages)
                assert_counted_once(report, messages)
            for process in cluster.made:
                eventually(lambda process=process: process.get("/healthz")[0] == 200)

        return check

    return start


def leads_again(broker, topic):
    """Whether every partition is in sync, and the broker leads one of them."""
    with closing(Topics(broker.address)) as fresh:
        partitions = fresh.admin.describe_topics([topic])[0]["partitions"]
    in_sync = all(len(partition["isr_nodes"]) == 3 for partition in partitions)
    return in_sync and broker.settings["node.id"] in [partition["leader_id"] for partition in partitions]


def test_a_rolling_restart_under_load_leaves_both_clients_and_a_cluster_running_with_exact_counts(
    brokers, topics, monitors
):
    topic, messages = topics.create(6), in_time_order(*calibrated(12_000, days=9))
    producer = Producer({"bootstrap.servers": ",".join(topics.address), "enable.idempotence": True})
    over = threading.Event()

    def produce(messages):
        for number, message in enumerate(messages):
            producer.produce(topic, json.dumps(message), partition=number % 6)
            if number % 20 == 0:
                over.wait(0.1)
        assert producer.flush(60) == 0

    check = monitors(topic, replicas=2, brokers=topics.address)
    produce(messages[:600])
    check(messages[:600])
    with ThreadPoolExecutor(1) as pool:
        producing = pool.submit(produce, messages[600:])
        try:
            for broker in brokers:
                broker.stop()
                broker.start()
                eventually(lambda broker=broker: leads_again(broker, topic), unless=KafkaError)
        finally:
            over.set()
        producing.result()
    check(messages)


def test_a_partition_with_no_leader_is_waited_for_and_so_is_a_write_with_too_few_replicas(
    brokers, topics, closed_after
):
    lonely, strict, away = topics.name(), topics.create(min_insync_replicas=3), brokers[0]
    topics.admin.create_topics({lonely: {"assignments": {0: [away.settings["node.id"]]}}})
    partition, config = Partition(lonely, 0), KafkaConfig(brokers=topics.address)
    topics.produce(lonely, [b"a", b"b"], key=b"k")
    cluster = closed_after(KafkaAdmin(config))
    readers = [closed_after(open_reader(KafkaConfig(brokers=topics.address, client=client))) for client in CLIENTS]
    away.stop()
    try:
        assert cluster.describe([lonely])[lonely].partitions == [partition]
        for ask in (cluster.starts, cluster.ends, cluster.written_ends, lambda _: cluster.latest(lonely)):
            with pytest.raises(UnavailableError, match="has no leader"):
                ask([partition])
        for reader in readers:
            reader.assign({partition: 1})
            assert reader.poll(10, 1) == []
        with pytest.raises(UnavailableError):
            cluster.send(strict, [Outgoing(b"k", b"held")])
    finally:
        away.start()
    assert eventually(lambda: cluster.ends([partition]), unless=UnavailableError) == {partition: 2}
    for reader in readers:
        assert eventually(lambda reader=reader: reader.poll(10, 0.1))[0].values == [b"b"]
    eventually(lambda: cluster.send(strict, [Outgoing(b"k", b"next")]) is None, unless=UnavailableError)
    assert [record.value for record in topics.read(strict)] == [b"held", b"next"]


def test_transactions_go_on_when_their_coordinator_stops(brokers, topics, closed_after):
    topic, config = topics.create(), KafkaConfig(brokers=topics.address)
    transactor, write = closed_after(Transactor(config, topic)), Write(topic, 0, None, b"v")
    transactor.write([write])
    coordinator = topics.admin.describe_transactions([topic])[topic].coordinator_id
    (away,) = [broker for broker in brokers if broker.settings["node.id"] == coordinator]
    away.stop()
    try:
        transactor.write([write])
    finally:
        away.start()
    eventually(lambda: len(topics.read(topic)) == 2)


def test_both_clients_and_a_cluster_work_over_slow_links(brokers, topics, monitors):
    topic, messages = topics.create(6), in_time_order(*calibrated(1000, days=9))
    topics.produce(topic, messages)
    slow = [broker.link.address for broker in brokers]
    monitors(topic, replicas=1, sweep_every="15s", checkpoint_every="10s", brokers=slow, sasl=LOGIN)(messages)


def test_the_time_limit_is_for_each_answer(brokers, topics, closed_after):
    """A login alone takes longer than this limit."""
    topic, slow = topics.create(3), [broker.link.address for broker in brokers]
    cluster = closed_after(KafkaAdmin(KafkaConfig(brokers=slow, sasl=LOGIN, timeout_seconds=0.8, group=topic)))
    cluster.send(topic, [Outgoing(b"%d" % number, b"v") for number in range(20)])
    assert len(cluster.latest(topic)) == 20
