"""Other people's messages, on a real broker."""

import json
from base64 import b64encode
from pathlib import Path

import pytest
import yaml
from kafka import KafkaProducer

from monitor.config.times import format_time, wall_clock
from tests.oracle import DAY, HOUR, millis
from tests.protos import DESCRIPTOR_SET, Scored
from tests.servers.registry import JSON_SCHEMA, framed, record
from tests.servers.topics import encoded, eventually
from tests.streams import calibrated

MODEL = {"threshold": 0.5, "horizon": "1d", "bucket": "1d", "windows": ["1d", "3d"]}
THIS_HOUR = wall_clock() // 1000 // HOUR * HOUR  # some shapes have their records' times, which must be recent
END = {"id": "end", "score": 0.5, "ts": THIS_HOUR}  # brings every daemon's now up to date
PREDICTIONS, LABELS = calibrated(400, days=4, start=THIS_HOUR - 5 * DAY)

# Each shape gives records as (topic, value, headers, time), and the plain labels that they amount to.


def kserve():
    records = [("labels", label, {}, None) for label in LABELS]
    for own in PREDICTIONS:
        headers = {"ce_id": own["id"], "ce_time": format_time(own["ts"] * 1000), "ce_inferenceservicename": "fraud"}
        bodies = {"request": {"instances": [[1, 2]]}, "response": {"predictions": [[1 - own["score"], own["score"]]]}}
        for kind, body in bodies.items():
            records.append(
                ("inference-log", body, headers | {"ce_type": f"org.kubeflow.serving.inference.{kind}"}, None)
            )
    return records, LABELS


def seldon():
    def logged(event, kind, body):
        headers = {"requestid": event["id"], "modelid": "classifier", "type": f"io.seldon.serving.{kind}"}
        return "seldon", body, headers, event["ts"]

    records = []
    for number, own in enumerate(LABELS):
        truth = [own["label"], [own["label"]], [1 - own["label"], own["label"]]][number % 3]
        records.append(logged(own, "feedback", {"truth": {"data": {"ndarray": [truth]}}}))
    for own in PREDICTIONS:
        data = {"names": ["t:0", "t:1"], "ndarray": [[1 - own["score"], own["score"]]]}
        records.append(logged(own, "inference.request", {"data": {"ndarray": [[1, 2]]}}))
        records.append(logged(own, "inference.response", {"data": data, "meta": {}}))
    return sorted(records, key=lambda record: record[3]), LABELS


def sagemaker():
    records = []
    for number, own in enumerate(PREDICTIONS):
        about = {"eventId": "9f3c", "inferenceId": own["id"], "inferenceTime": format_time(own["ts"] * 1000)}
        line = f"{own['score']}\n"
        output = {"data": b64encode(line.encode()).decode() if number % 2 else line}
        captured = {"endpointInput": {"data": "1,2\n"}, "endpointOutput": output}
        records.append(("capture", {"captureData": captured, "eventMetadata": about}, {}, None))
    for own in LABELS:
        truth = {"groundTruthData": {"data": str(own["label"])}, "eventMetadata": {"eventId": own["id"]}}
        records.append(("ground-truth", truth, {}, own["ts"]))
    return records, LABELS


def debezium():
    values = []
    for number, own in enumerate(LABELS):
        source, key = {"ts_ms": own["ts"]}, {"payment_id": own["id"]}
        for op, verdict in (("c", "PENDING"), ("u", ["GENUINE", "FRAUD"][own["label"]])):
            values.append({"before": None, "after": key | {"verdict": verdict}, "op": op, "source": source})
        if number % 10 == 0:
            values += [{"before": key, "after": None, "op": "d", "source": source}, None]
    records = [("shop.public.reviews", value, {}, None) for value in values]
    kept = [own for number, own in enumerate(LABELS) if number % 10]
    return records + [("predictions", own, {}, None) for own in PREDICTIONS], kept


def disputes():
    records = [("predictions", own, {}, None) for own in PREDICTIONS]
    for own in LABELS:
        dispute = {"charge": own["id"], "reason": ["duplicate", "fraudulent"][own["label"]]}
        for kind in ("charge.dispute.created", "charge.dispute.closed"):
            event = {"id": "evt", "type": kind, "created": own["ts"] / 1000, "data": {"object": dispute}}
            records.append(("webhooks", event, {}, None))
    return records, [own for own in LABELS if own["label"]]


def settled(daemon, topics, predictions, labels):
    """The report once this much has been read, and nothing else is left."""
    daemon.report(lambda report: (report["input"]["predictions"], report["input"]["labels"]) == (predictions, labels))
    topics.produce(daemon.config["inputs"][-1]["topic"], [END])
    return daemon.report(
        lambda report: report["input"]["predictions"] > predictions and millis(report["now"]) >= THIS_HOUR
    )


def plain_report(daemons, topics, labels, model=MODEL):
    topic = topics.create()
    topics.produce(topic, PREDICTIONS + labels)
    return settled(daemons(topic, model=model).start(), topics, len(PREDICTIONS), len(labels))


def figures(report):
    """Those that do not depend on the minute of now, which is later where records reached Kafka on time."""
    [series] = report["series"]
    counts = ["window", "view", "predictions", "unlabelled", "tp", "fp", "fn", "tn"]
    settled = [*counts, "precision", "recall", "roc_auc", "average_precision"]
    return [{key: own[key] for key in (settled if own["view"] == "settled" else counts)} for own in series["windows"]]


@pytest.mark.parametrize(
    ("shape", "client", "filtered", "retractions"),
    [
        (kserve, "confluent-kafka", 400, 0),
        (seldon, "kafka-python", 400, 0),
        (sagemaker, "confluent-kafka", 0, 0),
        (debezium, "confluent-kafka", 440, 40),
        (disputes, "confluent-kafka", 800 - sum(own["label"] for own in LABELS), 0),
    ],
)
def test_each_example_gives_the_report_of_the_plain_form(daemons, topics, shape, client, filtered, retractions):
    example = yaml.safe_load(Path("config/inputs", f"{shape.__name__}.yaml").read_text())
    names = {source["topic"]: topics.create(retention_ms=-1) for source in example["inputs"]}
    records, labels = shape()
    with KafkaProducer(bootstrap_servers=topics.address, linger_ms=20) as producer:
        for topic, value, headers, time in records:
            listed = [(name, text.encode()) for name, text in headers.items()]
            producer.send(names[topic], encoded(value), key=b"key", headers=listed, timestamp_ms=time)
        producer.flush()
    model = example["models"]["fraud"] | MODEL
    inputs = [source | {"topic": names[source["topic"]]} for source in example["inputs"]]
    daemon = daemons(*inputs, topics.create(), model=model, client=client).start()
    expected = plain_report(daemons, topics, labels, model)
    report = settled(daemon, topics, len(PREDICTIONS), len(labels) + 2 * retractions)
    assert figures(report) == figures(expected)
    assert report["input"]["rejected"] == {}
    assert report["input"]["filtered"] == daemon.metric("filtered_total") == filtered


def test_many_rows_a_message_give_the_report_of_the_plain_form(daemons, topics):
    def as_lists(events):
        parts = (events[start : start + 100] for start in range(0, len(events), 100))
        return [{field: [event[field] for event in part] for field in part[0]} for part in parts]

    topic, letters = topics.create(), topics.name()
    topics.produce(topic, [*as_lists(PREDICTIONS), {"id": [1, 2], "score": ["a", "b"]}, *as_lists(LABELS)])
    daemon = daemons(topic, model=MODEL, kafka={"dead_letter_topic": letters}).start()
    expected = plain_report(daemons, topics, LABELS)
    report = settled(daemon, topics, len(PREDICTIONS), len(LABELS))
    assert (figures(report), report["input"]["rejected"]) == (figures(expected), {"bad_score": 2})
    assert len(eventually(lambda: topics.read(letters))) == 1


def test_protobuf_gives_the_report_of_the_plain_form(daemons, topics, tmp_path):
    (tmp_path / "shop.desc").write_bytes(DESCRIPTOR_SET)
    topic, protobuf = topics.create(), {"descriptor_set": str(tmp_path / "shop.desc"), "message": "shop.Scored"}
    scored = [Scored(id=own["id"], score=own["score"]) for own in PREDICTIONS]
    for message, own in zip(scored, PREDICTIONS, strict=True):
        message.ts.FromMilliseconds(own["ts"])
    topics.produce(topic, [*(message.SerializeToString() for message in scored), *LABELS])
    daemon = daemons({"topic": topic, "protobuf": protobuf}, model=MODEL).start()
    report = settled(daemon, topics, len(PREDICTIONS), len(LABELS))
    assert figures(report) == figures(plain_report(daemons, topics, LABELS))


def test_a_registry_outage_loses_nothing_even_across_a_restart(daemons, topics, registry):
    registry.login = "monitor:hunter2"
    old = registry.avro(record("Scored", id="string", ts="long", score="double"))
    new = registry.avro(record("Scored", score="double", region="string", id="string", ts="long"))
    as_json = registry.register(JSON_SCHEMA, schemaType="JSON")
    topic = topics.create()
    login = {"url": registry.url, "username": "monitor", "password": "hunter2"}
    source = {"topic": topic, "format": "registry"}
    daemon = daemons(source, model=MODEL, schema_registry=login, checkpoint_every="1s").start()
    topics.produce(topic, map(old, PREDICTIONS[:100]))
    daemon.report_after(100)

    registry.fault = 503
    topics.produce(topic, map(new, PREDICTIONS[100:]))
    topics.produce(topic, [framed(as_json, json.dumps(label).encode()) for label in LABELS])
    eventually(lambda: "Schema Registry" in daemon.get("/healthz")[1])
    eventually(lambda: daemon.metric("lag_records") == 700)
    assert daemon.stop() == 0
    assert "hunter2" not in daemon.log
    daemon.start()
    eventually(lambda: "Not reading" in daemon.log)

    registry.fault = None
    report = settled(daemon, topics, len(PREDICTIONS), len(LABELS))
    assert (report["input"]["rejected"], report["input"]["duplicates"]) == ({}, 0)
    assert figures(report) == figures(plain_report(daemons, topics, LABELS))
