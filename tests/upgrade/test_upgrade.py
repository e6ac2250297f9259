"""This release, started on a real broker where an earlier one was stopped.

A fixture is what a release left after it had read the first of `MESSAGES` and moved its threshold, with its clock set
to their time: its state directory, its topics' records and its groups' offsets. Never regenerate one.
"""

import gzip
import json
import signal
import zlib
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec
import pytest
from kafka import KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import KafkaError

import monitor
from tests.daemon.test_run import assert_exact
from tests.servers.daemon import Daemon
from tests.servers.topics import eventually
from tests.streams import calibrated, in_time_order

MESSAGES = in_time_order(*calibrated(1500, days=5))


def put_back_topic(topics, name, records):
    """At their own offsets. Each gap between them was a transaction's marker, and is one again."""
    first_offsets = {partition: offset for partition, offset, _, _ in reversed(records)}
    topics.create(len(first_offsets) or 1, name=name, cleanup_policy="delete" if name.endswith("rows") else "compact")
    for partition, offset in first_offsets.items():
        if offset:
            topics.produce(name, [b"trimmed"] * offset, partition)
            topics.truncate(name, offset, partition)
    with KafkaProducer(bootstrap_servers=topics.address, transactional_id=topics.name()) as producer:
        producer.init_transactions()
        for _, run in groupby(enumerate(records), lambda each: (each[1][0], each[1][1] - each[0])):
            producer.begin_transaction()
            for _, (partition, _, key, value) in run:
                producer.send(name, value, key, partition=partition)
            producer.commit_transaction()
    assert [(own.partition, own.offset, own.key, own.value) for own in topics.read(name)] == list(map(tuple, records))


def put_back(released, topics, state_dir):
    """Only the input topic's id is changed, since a broker chooses that. What had been read of it is gone."""
    source = topics.create(name=released["config"]["inputs"][0]["topic"])
    topics.produce(source, MESSAGES)
    topics.truncate(source, released["read"])
    ids = released["input_id"], topics.admin.describe_topics([source])[0]["topic_id"]
    for name, records in released["topics"].items():
        put_back_topic(topics, name, records)
    for group, commits in released["commits"].items():
        offsets = {
            TopicPartition(*at): OffsetAndMetadata(offset, note.replace(*ids), -1) for *at, offset, note in commits
        }
        eventually(partial(topics.admin.alter_group_offsets, group, offsets), unless=KafkaError)
    for name, content in released["files"].items():
        if name.endswith(".json"):
            envelope = msgspec.json.decode(content.decode().replace(*ids), type=dict[str, msgspec.Raw])
            content = msgspec.json.encode(envelope | {"crc32": zlib.crc32(envelope["manifest"])})
        (state_dir / name).parent.mkdir(parents=True, exist_ok=True)
        (state_dir / name).write_bytes(content)


@pytest.mark.parametrize("fixture", sorted(Path(__file__).with_name("fixtures").iterdir()), ids=lambda path: path.name)
def test_counts_offsets_and_the_threshold_carry_on(fixture, topics, tmp_path, request):
    released = msgspec.msgpack.decode(gzip.decompress(fixture.read_bytes()))
    config = released["config"]
    daemon = Daemon(tmp_path, config | {"kafka": config["kafka"] | {"brokers": [topics.address]}})
    put_back(released, topics, daemon.state_dir)

    daemon.start()
    request.addfinalizer(lambda: (daemon.stop(signal.SIGKILL), print(daemon.log)))
    report = daemon.report_after(len(MESSAGES))
    assert_exact(report, MESSAGES, config["models"]["m"] | {"threshold": report["series"][0]["threshold"]})
    assert report["input"].items() >= {"predictions": 1500, "labels": 1500, "duplicates": 0, "gaps": []}.items()

    def published():
        return [json.loads(record.value) for record in topics.read(config["kafka"]["thresholds_topic"])]

    before, after, *_ = eventually(lambda: len(messages := published()) > 1 and messages)
    assert (before["sequence"], after["sequence"]) == (1, 2)
    assert after["previous"] == before["threshold"] < config["models"]["m"]["threshold"], "auto's move was kept"
    assert daemon.metric("build_info", version=monitor.__version__) == 1
    assert f"Starting threshold-monitor {monitor.__version__}" in daemon.log.splitlines()[0]
    assert daemon.stop() == 0
