"""`send`, to a real broker. What it wrote is read with another client, and counted by the engine."""

import json
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from typer.testing import CliRunner

from monitor.cli import app
from monitor.config.times import wall_clock
from monitor.intake.messages import MessageReader
from tests.oracle import DAY, T0, expected_counts, reported_counts
from tests.streams import MODEL, Rig

CLIENTS = ["confluent-kafka", "kafka-python"]
SCORES = [{"id": f"a{n}", "ts": T0 + n, "score": n / 10} for n in range(10)]
LABELS = [{"id": f"a{n}", "ts": T0 + 1000, "label": int(n % 3 == 0)} for n in range(8)]


def as_csv(rows):
    return "\n".join(",".join(map(str, cells)) for cells in [rows[0], *(row.values() for row in rows)])


@pytest.fixture
def send(tmp_path, broker, topics):
    def send(inputs, topic, content, *options, models=("fraud",), **kafka):
        config = {
            "kafka": {"brokers": [broker.address], **kafka},
            "inputs": inputs,
            "models": dict.fromkeys(models, MODEL),
        }
        (tmp_path / "c.yaml").write_text(yaml.safe_dump(config, sort_keys=False))
        if content is not None:
            (tmp_path / "export").write_text(content)
        arguments = ["send", "-c", str(tmp_path / "c.yaml"), "--topic", topic, str(tmp_path / "export"), *options]
        return CliRunner().invoke(app, arguments)

    return send


def counts(topics, inputs):
    rig = Rig(inputs=inputs, models={"fraud": MODEL})
    for topic, own in rig.config.inputs_by_topic.items():
        records = topics.read(topic)
        key, headers, time = ([getattr(record, part) for record in records] for part in ("key", "headers", "timestamp"))
        envelopes = SimpleNamespace(key=key.__getitem__, headers=headers.__getitem__, timestamp=time.__getitem__)
        reading = MessageReader(rig.config, *own).read([record.value for record in records], wall_clock(), envelopes)
        assert not reading.rejections
        rig.engine.ingest(reading.batch)
    return reported_counts(rig.report(T0 + 2 * DAY))


@pytest.mark.parametrize("example", ["kserve", "seldon", "sagemaker", "debezium"])
def test_plain_files_take_the_shape_of_their_inputs_and_may_be_sent_twice(send, topics, example):
    inputs = yaml.safe_load(Path(f"config/inputs/{example}.yaml").read_text())["inputs"]
    names = {topic: topics.create() for topic in {own["topic"] for own in inputs}}
    inputs = [own | {"topic": names[own["topic"]]} for own in inputs]
    for source, rows in ((inputs[0], SCORES), (inputs[-1], LABELS)) * 2:
        result = send(inputs, source["topic"], as_csv(rows))
        assert result.exit_code == 0, result.exception
    assert counts(topics, inputs) == expected_counts(SCORES + LABELS, MODEL, T0 + 2 * DAY)


def test_rejected_rows_are_reported_and_the_rest_are_sent(send, topics):
    topic = topics.create()
    source = {
        "topic": topic,
        "fields": {"id": "after.payment", "label": "after.verdict"},
        "labels": {"positive": "fraud"},
    }
    export = "payment,day,verdict\na1,02-01-2026,fraud\na2,02-01-2026,unsure\n"
    options = ["--field", "id=payment", "--field", "ts=day", "--field", "label=verdict", "--time-format", "%d-%m-%Y"]
    result = send([source], topic, export, *options)
    assert (result.exit_code, "1 rejected, 1 as bad_label" in result.stdout) == (0, True)
    [record] = topics.read(topic)
    assert (record.key, json.loads(record.value)) == (
        b"a1",
        {"ts": T0 + DAY, "after": {"payment": "a1", "verdict": "fraud"}},
    )


def test_labels_with_no_time_are_the_same_messages_each_time(send, topics):
    source = {"topic": (topic := topics.create()), "classes": ["hate", "spam"]}
    for content in ("id,label\na,hate|spam\n", None):
        assert send([source], topic, content, models=source["classes"]).exit_code == 0
    first, second = (json.loads(record.value) for record in topics.read(topic))
    assert first == second == {"id": "a", "label": "hate|spam", "ts": pytest.approx(wall_clock() / 1000, abs=600_000)}


def test_nothing_is_sent_if_the_input_would_misread_a_row(send, topics):
    source = {"topic": (topic := topics.create()), "fields": {"label": {"value": 1}}}
    assert "the label of some labels would be read otherwise" in str(send([source], topic, as_csv(LABELS)).exception)
    assert "day numbers" in str(send([source], topic, "id,ts\na,20454").exception)
    assert topics.read(topic) == []


@pytest.mark.parametrize("fields", [{}, {"ts": "$timestamp"}, {"ts": "at.time", "id": "$key"}])
def test_a_revision_replaces_the_labels_of_its_time(send, topics, fields):
    inputs = [{"topic": topics.create()}, {"topic": topics.create(), "fields": fields}]
    corrected = [row | {"label": 1 - row["label"]} for row in LABELS]
    assert send(inputs, inputs[0]["topic"], as_csv(SCORES)).exit_code == 0
    for rows, revision in ((LABELS, "0"), (corrected, "1"), (LABELS, "0")):
        assert send(inputs, inputs[1]["topic"], as_csv(rows), "--revision", revision).exit_code == 0
    assert counts(topics, inputs) == expected_counts(SCORES + corrected, MODEL, T0 + 2 * DAY)


def test_one_date_in_digits_costs_only_its_row(send, topics):
    result = send([{"topic": (topic := topics.create())}], topic, as_csv(LABELS) + "\nb,202601011030,1")
    assert ("1 as bad_timestamp" in result.stdout, len(topics.read(topic))) == (True, len(LABELS))


@pytest.mark.parametrize("export", ["", "payment,ts,label\n", "payment,label\n"])
def test_a_day_with_no_labels_is_no_failure(send, topics, export):
    result = send([{"topic": (topic := topics.create())}], topic, export, "--field", "id=payment")
    assert (result.exit_code, "Sent 0 messages" in result.stdout, "no rows" in result.stderr) == (0, True, True)


def test_a_time_column_that_is_not_named_is_warned_of(send, topics):
    result = send([{"topic": (topic := topics.create())}], topic, "id,label,reported\na,1,2026-01-01")
    assert (result.exit_code, "--field ts=COLUMN" in result.stderr) == (0, True)


def test_plain_columns_may_have_the_inputs_label_values(send, topics):
    named = {"positive": "fraud", "negative": "ok", "ignored": "pending"}
    source = {"topic": (topic := topics.create()), "fields": {"id": "a.id", "label": "a.is"}, "labels": named}
    assert send([source], topic, "id,label\na,fraud\nb,pending\nc,0\nd,OK").exit_code == 0
    assert [json.loads(record.value)["a"]["is"] for record in topics.read(topic)] == ["fraud", "ok", "OK"]


def test_both_clients_give_a_key_the_same_partition(send, topics):
    topic = topics.create(4)
    for client in CLIENTS:
        assert send([{"topic": topic}], topic, as_csv(LABELS), client=client).exit_code == 0
    places = Counter((record.key, record.partition) for record in topics.read(topic))
    assert list(places.values()) == [2] * len(LABELS)


@pytest.mark.parametrize("client", CLIENTS)
def test_it_fails_unless_the_broker_confirms(send, topics, client):
    topic = topics.create(max_message_bytes=10)
    assert "0 of 1 were confirmed" in str(send([{"topic": topic}], topic, as_csv(LABELS[:1]), client=client).exception)
    assert "no such topic" in str(send([{"topic": "gone"}], "gone", as_csv(LABELS)).exception)
