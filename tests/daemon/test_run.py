"""The daemon on a real broker."""

import json
import subprocess
import sys
import time
from pathlib import Path

from kafka.admin import ConfigResource, ConfigResourceType

from tests.oracle import DAY, T0, expected_counts, millis, reported_counts
from tests.servers.daemon import COMMAND
from tests.servers.topics import eventually
from tests.streams import MODEL, calibrated, in_time_order


def assert_exact(report, messages, model=MODEL):
    assert reported_counts(report) == expected_counts(messages, model, millis(report["now"]))
    assert report["series"]


def test_a_backlog_on_unlike_topics_gives_the_counts_of_a_plain_loop_and_of_replay(daemons, topics, client, tmp_path):
    predictions, labels = calibrated(20_000, days=12)
    first, second = topics.create(5), topics.create(2)
    topics.produce(first, predictions, partition=lambda message: message["ts"] % 7 % 4)  # the fifth stays empty
    topics.produce(second, labels)
    daemon = daemons(first, second, client=client).start()
    report = daemon.report_after(40_000)
    assert_exact(report, predictions + labels)
    assert report["input"]["orphans"] == 0
    assert f"Reading with {client}" in daemon.log

    file = tmp_path / "events.jsonl"
    file.write_text("".join(json.dumps(message) + "\n" for message in labels + predictions))
    replayed = subprocess.check_output(
        [*COMMAND, "replay", "-c", daemon.config_file, file, "--json", "--until", report["now"]]
    )
    assert reported_counts(json.loads(replayed)) == reported_counts(report)

    published = eventually(daemon.published)
    assert millis(published[0]["at"]) >= labels[-1]["ts"], "published from the middle of the backlog"
    assert (published[0]["sequence"], published[0]["threshold"], published[0]["decision"]) == (1, 0.5, "default")
    name = daemon.config["kafka"]["thresholds_topic"]
    settings = topics.admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, name)])
    assert settings["topic"][name]["cleanup.policy"]["value"] == "compact"
    assert daemon.stop() == 0


def test_one_topic_far_ahead_of_the_other_loses_nothing(daemons, topics, client):
    predictions, labels = calibrated(3000, days=30)
    first, second = topics.create(3), topics.create()
    topics.produce(second, labels)
    daemon = daemons(first, second, client=client).start()
    daemon.report_after(3000)
    topics.produce(first, predictions)
    assert_exact(daemon.report_after(6000), predictions + labels)


def test_new_partitions_and_topics_are_noticed(daemons, topics, client):
    predictions, labels = calibrated(600, days=2)
    shared, later = topics.create(), topics.name()
    daemon = daemons(shared, later, client=client, sweep_every="* * * * *").start()
    eventually(lambda: daemon.get("/readyz")[0] == 200)
    assert (daemon.get("/api/report")[0], daemon.get("/healthz")[0]) == (503, 200)
    daemon.stop()
    daemon.configure(sweep_every="200ms")
    daemon.start()
    topics.produce(shared, in_time_order(predictions[:300], labels[:300]))
    daemon.report_after(600)
    topics.grow(shared, 3)
    topics.produce(shared, predictions[300:], partition=2)
    topics.produce(topics.create(name=later), labels[300:])
    assert_exact(daemon.report_after(1200), predictions + labels)


def test_bad_messages_are_counted_and_logged_and_evict_nothing(daemons, topics, client):
    predictions, labels = calibrated(100, days=1)
    bad = [{"id": "x", "score": 0.5, "ts": "2099-01-01T00:00:00Z"}, None, *[b"not json"] * 200]
    topic = topics.create()
    topics.produce(topic, predictions + bad + labels)
    daemon = daemons(topic, client=client, log={"format": "json"}).start()
    report = daemon.report_after(402)
    assert_exact(report, predictions + labels)
    assert millis(report["now"]) < T0 + 2 * DAY
    assert report["input"]["rejected"] == {"future_timestamp": 1, "empty": 1, "bad_json": 200}
    assert daemon.metric("rejected_total", reason="bad_json") == 200
    lines = [json.loads(line)["message"] for line in daemon.log.splitlines()]
    assert any(f"topic {topic}, partition 0, offset 100" in line for line in lines)
    assert len(lines) < 20


def test_a_message_with_no_time_takes_its_records(daemons, topics, client):
    topic = topics.create()
    topics.produce(topic, [{"id": 1, "score": 0.9}, {"id": 1, "label": True}])
    daemon = daemons(topic, client=client).start()
    assert reported_counts(daemon.report_after(2))[None, None, "1d", "recent"]["tp"] == 1
    assert [entry["threshold"] for entry in json.loads(daemon.get("/api/thresholds")[1])] == [0.5]


def test_reading_goes_on_during_a_long_sweep_and_counts_stay_exact(daemons, topics):
    messages, topic = in_time_order(*calibrated(2000, days=5)), topics.create(1)
    daemon = daemons(topic).start(command=[sys.executable, Path(__file__).with_name("slow_sweeps.py")])
    topics.produce(topic, messages[:1000])
    daemon.report_after(1000)
    for first in range(1000, 4000, 500):
        topics.produce(topic, messages[first : first + 500])
        time.sleep(0.2)
    assert_exact(daemon.report_after(4000), messages)
    assert "read during a sweep" in daemon.log
