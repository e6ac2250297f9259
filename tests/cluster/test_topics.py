"""Input topics that are replaced, and brokers that limit what the cluster's own may be."""

from contextlib import closing

import pytest
from kafka import KafkaAdminClient
from kafka.net import KafkaConnection
from kafka.protocol.producer import ProduceRequest

from monitor.cluster.topics import LARGEST_RECORD, InternalTopics
from monitor.cluster.transactions import Transactor, Write
from monitor.config.cluster import ClusterConfig
from monitor.config.kafka import KafkaConfig
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.writer import Outgoing
from tests.daemon.test_run import assert_exact
from tests.oracle import millis
from tests.servers.topics import eventually
from tests.streams import calibrated, in_time_order


@pytest.mark.parametrize("running", [True, False])
def test_a_recreated_input_topic_is_a_gap(clusters, topics, running):
    everything = in_time_order(*calibrated(1500, days=9))
    messages, later = everything[:2000], everything[2500:]
    topic = topics.create(2)
    topics.produce(topic, messages, partition=0)
    cluster = clusters(topic, shards=2)
    replica = cluster.add()
    cluster.report_after(messages)
    eventually(lambda: any(b'"position":2000' in (each.value or b"") for each in topics.read(f"{cluster.name}-state")))
    if not running:
        assert replica.stop() == 0
    topics.delete(topic)
    topics.create(1, name=topic)
    if not running:
        replica.start()
    assert replica.process.wait(60) == 1
    assert f"topic {topic} was recreated; {topic}[0] had been read to offset 2000" in replica.log

    topics.produce(topic, later)
    replica.start("--accept-loss")
    report = cluster.report_after(messages + later)
    assert_exact(report, messages + later)
    (gap,) = report["input"]["gaps"]
    assert (millis(gap["start"]), millis(gap["end"])) == (messages[-1]["ts"], later[0]["ts"])
    topics.grow(topic, 2)
    assert replica.stop() == 0
    replica.start()
    assert_exact(cluster.report_after(messages + later), messages + later)


def test_topics_are_created_where_the_length_of_segments_cannot_be_set(broker, topics, monkeypatch):
    create = KafkaAdminClient.create_topics

    def create_with_unknown_setting(admin, wanted, **options):
        """The broker refuses a setting that it does not know, as a managed one does this one."""
        for name, topic in wanted.items():
            if "segment.ms" in topic["configs"]:
                wanted = wanted | {name: topic | {"configs": {"no.segment.ms": "1"}}}
        return create(admin, wanted, **options)

    monkeypatch.setattr(KafkaAdminClient, "create_topics", create_with_unknown_setting)
    with closing(
        InternalTopics(KafkaConfig(brokers=[broker.address]), ClusterConfig(name=topics.name(), shards=2))
    ) as own:
        own.prepare()
        assert len(own.describe([own.rows, own.state, own.calls, own.tallies])) == 4


def test_no_request_is_larger_than_event_hubs_takes(broker, topics, monkeypatch):
    sizes, send = [], KafkaConnection.send_request

    def measure(connection, request, **options):
        if isinstance(request, ProduceRequest):
            sizes.append(sum(len(part.records) for topic in request.topic_data for part in topic.partition_data))
        return send(connection, request, **options)

    monkeypatch.setattr(KafkaConnection, "send_request", measure)
    config, topic, half = KafkaConfig(brokers=[broker.address]), topics.create(4), bytes(523_500)
    with closing(Transactor(config, topic)) as transactor:
        transactor.write([Write(topic, n % 4, None, half if n else bytes(LARGEST_RECORD)) for n in range(20)])
    with closing(KafkaAdmin(config)) as cluster:
        cluster.send(topic, [Outgoing(b"%d" % number, half) for number in range(20)])
    assert LARGEST_RECORD < max(sizes) < 1_046_528
