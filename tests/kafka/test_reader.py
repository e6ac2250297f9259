"""The `Reader` contract, on both clients and a real broker."""

import random
from collections import defaultdict

import pytest
from kafka import KafkaProducer

from monitor.config.kafka import KafkaConfig
from monitor.kafka.connect import open_reader
from monitor.kafka.reader import OffsetLostError, Partition
from tests.servers.topics import eventually


def numbered(start, stop):
    return [b"%d" % number for number in range(start, stop)]


def poll_into(seen, reader, max_records=1000, timeout=0.05):
    """Poll once, holding the reader to what it promises of every poll."""
    shares = reader.poll(max_records, timeout)
    positions = reader.positions()
    assert len({share.topic for share in shares}) == len(shares)
    assert sum(len(share.values) for share in shares) <= max_records
    for share in shares:
        for index, (number, value) in enumerate(zip(share.partitions.tolist(), share.values, strict=True)):
            partition = Partition(share.topic, number)
            assert share.offset(index) < positions[partition]
            seen[partition].append(value)


def read_to(reader, ends, max_records=1000):
    """Each partition's values, up to when the positions are these."""
    seen = defaultdict(list)
    eventually(lambda: poll_into(seen, reader, max_records) or ends.items() <= reader.positions().items(), 30)
    return seen


def read_briefly(reader):
    seen = defaultdict(list)
    for _ in range(3):
        poll_into(seen, reader, timeout=0.2)
    return seen


@pytest.fixture
def partition(topics):
    return Partition(topics.create(), 0)


@pytest.fixture
def transact(broker, partition, closed_after):
    """Writes one transaction, and ends it with "commit" or "abort" or leaves it open."""
    producer = closed_after(KafkaProducer(bootstrap_servers=broker.address, transactional_id=partition.topic))
    producer.init_transactions()

    def transact(values, ending):
        producer.begin_transaction()
        for value in values:
            producer.send(partition.topic, value).get()
        if ending:
            getattr(producer, f"{ending}_transaction")()
        return producer

    return transact


def test_reads_several_topics_from_the_given_offsets(reader, topics):
    wide, narrow = topics.create(3), topics.create()
    topics.produce(wide, numbered(0, 50), partition=0)
    topics.produce(wide, numbered(50, 80), partition=1)
    topics.produce(narrow, numbered(80, 90))
    first, second, empty, other = *(Partition(wide, number) for number in range(3)), Partition(narrow, 0)
    starts = {first: 20, second: 0, empty: 0, other: 9}
    reader.assign(starts)
    assert reader.positions() == starts

    seen = read_to(reader, {first: 50, second: 30, empty: 0, other: 10}, max_records=7)

    assert seen == {first: numbered(20, 50), second: numbered(50, 80), other: [b"89"]}


def test_position_is_not_past_records_fetched_ahead(reader, topics, partition):
    topics.produce(partition.topic, numbered(0, 100))
    reader.assign({partition: 0})
    [records] = eventually(lambda: reader.poll(10, 0.2))
    assert reader.positions() == {partition: len(records.values)}


def test_gives_keys_headers_and_timestamps(reader, topics):
    name = topics.create(retention_ms=-1)
    topics.produce(name, [b"full"], key=b"k", headers=[("ce_id", b"7")], timestamp_ms=1_767_225_600_123)
    topics.produce(name, [b"bare"])
    reader.assign({Partition(name, 0): 0})
    [records] = reader.poll(2, 30)
    assert (records.key(0), records.headers(0)) == (b"k", [("ce_id", b"7")])
    assert records.timestamp(0) == 1_767_225_600_123
    assert (records.offset(1), records.key(1), records.headers(1)) == (1, None, [])


def test_null_and_empty_values_keep_their_places(reader, topics, partition):
    values = [b"a", None, b"", None]
    topics.produce(partition.topic, values)
    reader.assign({partition: 0})
    assert read_to(reader, {partition: 4}) == {partition: values}


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_reads_from_inside_a_compressed_batch(reader, topics, codec):
    partition = Partition(topics.create(compression_type=codec), 0)
    topics.produce(partition.topic, numbered(0, 500))
    reader.assign({partition: 3})
    assert read_to(reader, {partition: 500}) == {partition: numbered(3, 500)}


def test_a_paused_partition_waits_while_others_are_read(reader, topics):
    name = topics.create(2)
    paused, running = Partition(name, 0), Partition(name, 1)
    topics.produce(name, numbered(0, 10), partition=lambda value: int(value) % 2)
    reader.assign({paused: 0, running: 0})
    reader.pause([paused])
    assert read_to(reader, {paused: 0, running: 5}).keys() == {running}
    reader.pause([])
    assert read_to(reader, {paused: 5, running: 5}) == {paused: numbered(0, 10)[::2]}


def test_pausing_at_random_loses_and_repeats_nothing(reader, topics):
    name = topics.create(3)
    partitions = [Partition(name, number) for number in range(3)]
    reader.assign(dict.fromkeys(partitions, 0))
    choose, seen = random.Random(1), defaultdict(list)
    for start in range(0, 3000, 600):
        topics.produce(name, numbered(start, start + 600), partition=lambda value: int(value) % 3)
        for _ in range(8):
            paused = choose.sample(partitions, choose.randint(0, 3))
            before = reader.positions()
            reader.pause(paused)
            poll_into(seen, reader, choose.choice([1, 37, 400]), choose.choice([0, 0.01, 0.3]))
            assert all(reader.positions()[partition] == before[partition] for partition in paused)
    reader.pause([])
    rest = read_to(reader, dict.fromkeys(partitions, 1000))
    for partition in partitions:
        assert seen[partition] + rest[partition] == numbered(0, 3000)[partition.number :: 3]


def test_a_new_partition_joins_and_the_old_keeps_its_place(reader, topics, partition):
    topics.produce(partition.topic, numbered(0, 5))
    reader.assign({partition: 0})
    read_to(reader, {partition: 5})
    added = Partition(partition.topic, 1)
    topics.grow(partition.topic, 2)
    topics.produce(partition.topic, [b"old"], partition=0)
    topics.produce(partition.topic, [b"new"], partition=1)

    reader.assign({partition: 0, added: 0})

    assert read_to(reader, {partition: 6, added: 1}) == {partition: [b"old"], added: [b"new"]}


@pytest.mark.parametrize("last", ["commit", "abort"])
def test_aborted_records_are_unseen_and_the_position_passes_the_last_marker(reader, partition, transact, last):
    transact([b"a"], "commit")
    transact([b"aborted", b"aborted"], "abort")
    transact([b"b"], "commit")
    transact([b"last"], last)
    reader.assign({partition: 0})
    seen = read_to(reader, {partition: 5 + 4})  # Five records and four markers.
    assert seen[partition] == ([b"a", b"b", b"last"] if last == "commit" else [b"a", b"b"])


def test_an_open_transaction_holds_back_the_reader_and_the_end(reader, cluster, partition, transact):
    transact([b"a"], "commit")
    producer = transact([b"b"], None)
    reader.assign({partition: 0})
    assert read_to(reader, {partition: 2}) == {partition: [b"a"]}
    assert not read_briefly(reader)
    assert cluster.ends([partition]) == reader.positions() == {partition: 2}
    producer.commit_transaction()
    assert read_to(reader, {partition: 4}) == {partition: [b"b"]}


@pytest.mark.parametrize("offset", [2, 11], ids=["deleted", "beyond the end"])
def test_an_offset_out_of_range_is_an_error_and_not_a_jump(reader, topics, partition, offset):
    topics.produce(partition.topic, numbered(0, 10))
    topics.truncate(partition.topic, before=5)
    reader.assign({partition: offset})
    for _ in range(2):
        with pytest.raises(OffsetLostError, match=partition.topic):
            eventually(lambda: reader.poll(100, 0.1))
    assert reader.positions() == {partition: offset}


def test_reading_commits_nothing(broker, client, topics, partition):
    topics.produce(partition.topic, [b"a"])
    reader = open_reader(KafkaConfig(brokers=[broker.address], client=client, group=partition.topic))
    reader.assign({partition: 0})
    read_to(reader, {partition: 1})
    reader.close()
    assert partition.topic not in [group["group_id"] for group in topics.admin.list_groups()]


def test_carries_on_when_the_broker_is_back(reader, broker, client, topics, partition, closed_after, caplog):
    topics.produce(partition.topic, numbered(0, 5))
    reader.assign({partition: 0})
    read_to(reader, {partition: 5})
    caplog.clear()
    broker.kill()
    try:
        latecomer = closed_after(open_reader(KafkaConfig(brokers=[broker.address], client=client)))
        latecomer.assign({partition: 0})
        assert not read_briefly(reader)
        assert not read_briefly(latecomer)
        assert reader.positions() == {partition: 5}
    finally:
        broker.start()
    topics.produce(partition.topic, numbered(5, 10))
    assert read_to(reader, {partition: 10}) == {partition: numbered(5, 10)}
    assert read_to(latecomer, {partition: 10}) == {partition: numbered(0, 10)}
    library = "kafka" if client == "kafka-python" else "librdkafka"
    assert not [record for record in caplog.records if record.name.startswith(library)]
