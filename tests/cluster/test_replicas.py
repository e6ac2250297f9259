"""Replicas on a real broker, against a plain loop and a single daemon."""

import json
import random
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kafka import OffsetSpec, TopicPartition
from kafka.errors import KafkaError

from tests.daemon.test_run import assert_exact
from tests.oracle import DAY, T0, millis
from tests.servers.daemon import COMMAND
from tests.servers.topics import eventually
from tests.streams import MODEL, calibrated, in_time_order

AUTO = MODEL | {"windows": ["1d", "7d"], "mode": "auto", "threshold": 0.8}


def assert_exact_at_the_threshold_in_force(report, messages, model):
    assert_exact(report, messages, model | {"threshold": report["series"][0]["threshold"]})


def assert_counted_once(report, messages):
    counts = report["input"]
    scored = sum("score" in message for message in messages)
    assert (counts["predictions"], counts["labels"], counts["duplicates"]) == (scored, len(messages) - scored, 0)


def flat(value, path=""):
    if isinstance(value, dict | list):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {name: leaf for key, part in pairs for name, leaf in flat(part, f"{path}/{key}").items()}
    return {path: value}


def settled_part(report):
    """All that does not depend on the very moment of the sweep."""
    return flat(
        [
            series
            | {"windows": [w for w in series["windows"] if w["view"] == "settled"], "labels": None}
            | {"latest": [series["latest"][count] for count in ("start", "tp", "fp", "fn", "tn", "unlabelled")]}
            for series in report["series"]
        ]
    )


def test_three_replicas_report_what_a_single_daemon_does(clusters, topics):
    predictions, labels = calibrated(30_000, days=12)
    rng = random.Random(0)
    for prediction in predictions:
        prediction |= {"version": rng.choice("ab"), "weight": rng.choice([1, 2.5]), "flagged": rng.random() < 0.3}
    first, second = topics.create(5), topics.create(2)
    topics.produce(first, predictions + predictions[-7:], partition=lambda m: m["ts"] % 7 % 4)  # the fifth stays empty
    topics.produce(second, [*labels, b"not json"])
    messages = [*predictions, *predictions[-7:], *labels, b"not json"]
    cluster = clusters(first, second)
    kafka = cluster.config["kafka"] | {"thresholds_topic": topics.name()}
    single = cluster.make(cluster=None, kafka=kafka).start()
    for _ in range(3):
        cluster.add()
    cluster.settle()
    report = cluster.report_after(messages)
    assert_exact(report, predictions + labels)
    alone = single.report_after(len(messages))
    for count in ("predictions", "labels", "duplicates", "rejected"):
        assert report["input"][count] == alone["input"][count]

    def advice(report):
        return [[each["recommendation"][key] for key in ("best", "threshold")] for each in report["series"][::3]]

    assert advice(report) == advice(alone)
    assert None not in advice(report)[0]

    def agree():
        ours, theirs = cluster.report_after(messages), single.report()
        for series in (*ours["series"], *theirs["series"]):
            series["recommendation"] = None  # its wording tells of the last move
        return settled_part(ours) == pytest.approx(settled_part(theirs))

    eventually(agree, 10)

    decider = cluster.decider()
    for replica in cluster.live:
        assert replica.get("/healthz")[0] == 200
        assert (replica.get("/api/report")[0] == 200) == (replica.metric("recall") is not None) == (replica is decider)
        assert not replica.state_dir.exists()
    assert [cluster.stop(replica) for replica in list(cluster.live)] == [0, 0, 0]


class Feed:
    """Messages that are produced a few at a time, so that a fault can strike meanwhile."""

    def __init__(self, topics, topic, messages):
        self._topics, self._topic, self._messages, self.sent = topics, topic, messages, []

    def during(self, fault, count):
        """All `count` are sent, the last ones only once the fault is over."""
        over, due = threading.Event(), self._messages[len(self.sent) :][:count]

        def trickle():
            for start in range(0, count, count // 40):
                yield from due[start : start + count // 40]
                over.wait(0.4)

        with ThreadPoolExecutor(1) as pool:
            producing = pool.submit(self._topics.produce, self._topic, trickle())
            try:
                fault()
            finally:
                over.set()
            producing.result()
        self.sent += due


def test_counts_and_sequence_numbers_survive_every_fault_under_load(clusters, topics):
    topic = topics.create(4)
    feed = Feed(topics, topic, in_time_order(*calibrated(24_000, days=36)))
    cluster = clusters(topic, model=AUTO)
    cluster.section["spare_records"] = 15  # so that shards are also rewritten, and rebuilt from that

    def grow_to_three():
        while len(cluster.live) < 3:
            cluster.add()
        cluster.settle()

    def kill_the_decider():
        cluster.stop(cluster.decider(), signal.SIGKILL)
        cluster.settle()

    def freeze_the_decider_and_wake_it():
        frozen = cluster.decider()
        frozen.process.send_signal(signal.SIGSTOP)
        cluster.live.remove(frozen)
        cluster.settle()
        eventually(lambda: any(replica.metric("cluster_deciding") for replica in cluster.live))
        frozen.process.send_signal(signal.SIGCONT)
        cluster.live.append(frozen)
        cluster.settle()

    def kill_another_and_bring_it_back_with_no_disk():
        decider = cluster.decider()
        cluster.stop(next(replica for replica in cluster.live if replica is not decider), signal.SIGKILL)
        grow_to_three()

    def shrink_to_two():
        assert cluster.stop(cluster.live[0]) == 0
        cluster.settle()

    for fault in [
        lambda: (cluster.add(), cluster.settle()),
        grow_to_three,
        freeze_the_decider_and_wake_it,
        kill_another_and_bring_it_back_with_no_disk,
        shrink_to_two,
        kill_the_decider,
    ]:
        feed.during(fault, 8000)
        report = cluster.report_after(feed.sent)
        assert_exact_at_the_threshold_in_force(report, feed.sent, AUTO)
        assert_counted_once(report, feed.sent)
        assert sum(replica.get("/api/report")[0] == 200 for replica in cluster.live) <= 1

    assert any("Rewriting shard" in replica.log for replica in cluster.made)
    published = cluster.published()
    assert [message["sequence"] for message in published] == list(range(1, len(published) + 1))
    assert published[-1]["threshold"] < 0.8
    rows = TopicPartition(f"{cluster.name}-rows", 0)
    assert topics.admin.list_partition_offsets({rows: OffsetSpec.EARLIEST})[rows].offset > 0, "it was never trimmed"


@pytest.mark.parametrize("source", ["checkpoint", "backfill"])
def test_a_cluster_goes_on_from_a_single_daemons_state(clusters, topics, tmp_path, source):
    model = MODEL | {"windows": ["7d"]}
    predictions, labels = calibrated(9000, days=9)
    early = {"id": predictions[8100]["id"], "ts": T0 + 8 * DAY - 1, "label": 1}  # it waits in the checkpoint
    messages = in_time_order(predictions, [label for label in labels if label["id"] != early["id"]], [early])
    history = [message for message in messages if message["ts"] < T0 + 8 * DAY]
    topic = topics.create()
    cluster = clusters(topic, model=model, shards=2, client="kafka-python" if source == "backfill" else "auto")
    single = cluster.make(cluster=None)
    if source == "checkpoint":
        topics.produce(topic, history)
        single.start().report_after(len(history))
        assert single.stop() == 0
        topics.truncate(topic, len(history))
    else:
        file = tmp_path / "history.jsonl"
        file.write_text("".join(json.dumps(message) + "\n" for message in history))
        command = [*COMMAND, "replay", "-c", single.config_file, file, "--save-state", single.state_dir]
        subprocess.run(command, check=True, capture_output=True)
    topics.produce(topic, messages[len(history) :])

    def files():
        return {path: path.read_bytes() for path in single.state_dir.rglob("*") if path.is_file()}

    before = files()
    seeder = cluster.add(cluster.make(state_dir=str(single.state_dir)))
    cluster.report_after(messages)
    assert cluster.stop(seeder) == 0
    cluster.add(seeder)
    report = cluster.report_after(messages)
    assert_exact(report, messages, model)
    assert_counted_once(report, messages)
    assert report["input"]["gaps"] == []
    assert "Seeded" not in seeder.log
    assert files() == before


def test_a_reload_keeps_the_state_and_a_loss_is_refused_until_it_is_accepted(clusters, topics):
    everything = in_time_order(*calibrated(3000, days=9))
    messages, lost, later = everything[:4000], everything[4000:5000], everything[5000:]
    topic = topics.create()
    topics.produce(topic, messages)
    cluster = clusters(topic, shards=2)
    replica = cluster.add()
    cluster.report_after(messages)

    model = MODEL | {"threshold": 0.31234, "windows": ["2d", "3d"]}
    replica.configure(models={"m": model})
    replica.process.send_signal(signal.SIGHUP)
    assert_exact(replica.report(lambda report: report["series"][0]["threshold"] == 0.31234), messages, model)
    assert cluster.stop(replica) == 0

    for change, words in [
        ({"cluster": cluster.section | {"shards": 3}}, "cluster.shards"),
        ({"models": {"m": MODEL | {"windows": ["1d"]}}}, "models.m.windows is shorter"),
    ]:
        refused = cluster.make(**change).start()
        assert refused.process.wait(60) == 2
        assert words in refused.log

    topics.produce(topic, lost + later)
    topics.truncate(topic, 5000)
    assert replica.start().process.wait(60) == 1
    assert "has lost offsets 4000 to 4999" in replica.log
    cluster.add(replica, "--accept-loss")
    report = cluster.report_after(messages + later)
    assert_exact(report, messages + later, model)
    (gap,) = report["input"]["gaps"]
    assert (millis(gap["start"]), millis(gap["end"])) == (messages[-1]["ts"], later[0]["ts"])


def test_accepting_loss_ends_once_the_cluster_has_caught_up(clusters, topics):
    messages = in_time_order(*calibrated(100, days=1))
    topic, other = topics.create(), topics.create()
    topics.produce(topic, messages)
    cluster = clusters(topic, shards=2)
    replica = cluster.add(None, "--accept-loss")
    cluster.report_after(messages)

    def read_only(name):
        replica.configure(inputs=[{"topic": name}])
        replica.process.send_signal(signal.SIGHUP)

    read_only(other)
    eventually(lambda: f"Reading {other}[0]" in replica.log)
    topics.produce(topic, messages)
    topics.truncate(topic, 300)
    read_only(topic)
    assert replica.process.wait(60) == 1
    assert "has lost offsets 200 to 299" in replica.log


def test_an_alert_is_told_once_whoever_decides_and_a_new_topic_or_a_broker_restart_loses_nothing(
    clusters, topics, broker
):
    predictions, labels = calibrated(20_000, days=20)
    for prediction in predictions[17_000:]:
        prediction["score"] /= 2
    messages = in_time_order(predictions, labels)
    topic, later = topics.create(), topics.name()
    cluster = clusters(topic, later, model=MODEL | {"windows": ["1d", "14d"]}, shards=2)
    first = cluster.add()
    topics.produce(topic, messages[:30_000])
    cluster.report_after(messages[:30_000])
    topics.produce(topics.create(name=later), messages[30_000:31_000])
    cluster.report_after(messages[:31_000])
    broker.kill()
    broker.start()
    eventually(lambda: topics.read(later), unless=KafkaError)
    topics.produce(later, messages[31_000:-10])
    cluster.report_after(messages[:-10])

    def drops():
        alerts = cluster.published("-alerts")
        return [alert["state"] for alert in alerts if (alert["name"], alert["segment"]) == ("recall_drop", None)]

    assert eventually(drops) == ["firing"]
    assert cluster.stop(first) == 0
    cluster.add()
    topics.produce(later, messages[-10:])
    report = cluster.report_after(messages)
    assert_exact(report, messages, cluster.config["models"]["m"])
    assert_counted_once(report, messages)
    assert "recall_drop" in [alert["name"] for alert in report["alerts"]]
    assert drops() == ["firing"]
