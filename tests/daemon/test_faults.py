"""Faults of Kafka, changes of configuration, and limits."""

import signal
import time

import pytest
from kafka import KafkaProducer

from monitor.daemon import vitals
from monitor.kafka.reader import Partition
from tests.daemon.test_run import assert_exact
from tests.oracle import DAY, T0, reported_counts
from tests.servers.topics import encoded, eventually
from tests.streams import MODEL, calibrated, in_time_order

PREDICTIONS, LABELS = calibrated(1000, days=3)


def test_while_the_broker_is_down_time_stands_still_and_then_reading_goes_on(daemons, topics, broker):
    topic = topics.create(2)
    topics.produce(topic, PREDICTIONS)
    running = [daemons(topic, client=client).start() for client in ("confluent-kafka", "kafka-python")]
    for daemon in running:
        daemon.report_after(1000)
    broker.kill()
    try:
        latecomer = daemons(topic).start()
        for daemon in running:
            eventually(lambda daemon=daemon: daemon.metric("kafka_up") == daemon.metric("caught_up") == 0)
        frozen = [daemon.report()["now"] for daemon in running]
        eventually(lambda: "Waiting for Kafka" in latecomer.log)
        time.sleep(3)
        assert [daemon.report()["now"] for daemon in running] == frozen
        assert [latecomer.get(path)[0] for path in ("/healthz", "/api/report")] == [200, 503]
    finally:
        broker.start()
    topics.produce(topic, LABELS)
    for daemon in (*running, latecomer):
        assert_exact(daemon.report_after(2000), PREDICTIONS + LABELS)


@pytest.mark.parametrize("fault", ["retention", "recreated"])
def test_a_gap_stops_the_daemon_until_it_is_accepted(daemons, topics, fault):
    topic = topics.create()
    topics.produce(topic, PREDICTIONS[:500])
    daemon = daemons(topic).start()
    daemon.report_after(500)
    daemon.stop()
    if fault == "retention":
        topics.produce(topic, PREDICTIONS[500:600])
        topics.truncate(topic, before=600)
    else:
        topics.delete(topic)
        topics.create(name=topic)
    rest = PREDICTIONS[600:] + LABELS
    topics.produce(topic, rest)

    assert daemon.start().process.wait(30) == 1
    assert {"retention": f"{topic}[0] has lost offsets 500 to 599", "recreated": f"{topic} was recreated"}[
        fault
    ] in daemon.log
    assert_exact(daemon.start("--accept-loss").report_after(1900), PREDICTIONS[:500] + rest)
    assert daemon.stop() == 0
    daemon.start().report_after(1900)


def test_a_topic_recreated_under_a_running_daemon_stops_it(daemons, topics, client):
    topic = topics.create()
    topics.produce(topic, PREDICTIONS)
    daemon = daemons(topic, client=client).start()
    daemon.report_after(1000)
    topics.delete(topic)
    topics.create(name=topic)
    assert daemon.process.wait(60) == 1
    assert f"topic {topic} was recreated" in daemon.log


def test_labels_lost_to_retention_do_not_turn_into_negatives(daemons, topics):
    first, second = topics.create(), topics.create()
    topics.produce(first, [{"id": day, "score": 0.9, "ts": T0 + day * DAY} for day in range(5)])
    topics.produce(second, [{"id": day, "label": 1, "ts": T0 + day * DAY} for day in (0, 2)])
    topics.truncate(second, before=1)
    model = MODEL | {"missing_labels": "negative", "windows": ["7d"]}
    counts = reported_counts(daemons(first, second, model=model).start().report_after(6))[None, None, "7d", "recent"]
    assert (counts["tp"], counts["fp"], counts["unlabelled"]) == (1, 0, 4)


def test_aborted_transactions_are_unseen_and_offsets_reach_the_group(daemons, topics, broker, client):
    topic = topics.create()
    with KafkaProducer(bootstrap_servers=broker.address, transactional_id=topic) as producer:
        producer.init_transactions()
        for messages, finish in ((PREDICTIONS, producer.commit_transaction), (LABELS, producer.abort_transaction)):
            producer.begin_transaction()
            for message in messages:
                producer.send(topic, encoded(message))
            producer.flush()
            finish()
    daemon = daemons(topic, client=client, checkpoint_every="200ms").start()
    assert_exact(daemon.report_after(1000), PREDICTIONS)
    group = daemon.config["kafka"]["group"]
    eventually(lambda: [at.offset for at in topics.admin.list_group_offsets(group)[group].values()] == [2002])
    assert daemon.metric("lag_records") == 0
    assert daemon.metric("rows_held") == 1000
    assert daemon.metric("checkpoint_age_seconds") < 60 < daemon.metric("event_time_delay_seconds")


def test_a_send_counts_only_once_the_broker_confirms_it(daemons, topics):
    topic, thresholds = topics.create(), topics.create(cleanup_policy="compact", max_message_bytes=100)
    topics.produce(topic, in_time_order(*calibrated(4000, days=5)))
    daemon = daemons(topic, model=MODEL | {"mode": "auto", "threshold": 0.8}, kafka={"thresholds_topic": thresholds})
    daemon.start().report_after(8000)
    eventually(lambda: daemon.metric("publish_failures_total") > 1)
    assert (daemon.report()["series"][0]["threshold"], daemon.published()) == (0.8, [])
    topics.delete(thresholds)  # the daemon makes a sound one
    report = daemon.report(lambda report: report["thresholds"][0]["sequence"])
    assert report["series"][0]["threshold"] < 0.8
    assert daemon.published()[0]["sequence"] == 1


def test_sighup_keeps_all_state_and_refuses_what_is_bad_or_loses_any(daemons, topics):
    first, second = topics.create(), topics.create()
    topics.produce(first, PREDICTIONS)
    topics.produce(second, LABELS)
    daemon = daemons(first).start()
    daemon.report_after(1000)
    for bad, named in (({"horizon": "1h"}, "models.m.horizon is shorter"), ({"treshold": 1}, "treshold: unknown key")):
        daemon.configure(models={"m": MODEL | bad})
        daemon.process.send_signal(signal.SIGHUP)
        eventually(lambda named=named: named in daemon.log and daemon.metric("config_reload_successful") == 0)
        assert_exact(daemon.report(), PREDICTIONS)

    model = MODEL | {"threshold": 0.31415, "windows": ["2h", "5d"]}
    daemon.configure(
        models={"m": model, "n": MODEL}, inputs=[{"topic": name, "model": "m"} for name in (first, second)]
    )
    daemon.process.send_signal(signal.SIGHUP)
    assert_exact(daemon.report_after(2000), PREDICTIONS + LABELS, model)
    assert daemon.metric("config_reload_successful") == 1
    eventually(lambda: daemon.published()[-1]["threshold"] == 0.31415)


def test_at_the_memory_limit_it_stops_reading_and_drops_nothing(daemons, topics):
    messages = in_time_order(*calibrated(30_000, days=2))
    topic = topics.create(2)
    topics.produce(topic, messages[:55_000])
    daemon = daemons(topic, limits={"memory": "1MB"}).start()
    eventually(lambda: "limits.memory is 1,000,000; raise it" in daemon.get("/healthz")[1])
    assert daemon.get("/healthz")[0] == 503

    topics.produce(topic, messages[55_000:])  # only now, since one batch may take in all that is there
    eventually(lambda: (daemon.metric("lag_records") or 0) >= 5000)
    daemon.configure(limits={"memory": "1GB"})
    daemon.process.send_signal(signal.SIGHUP)
    assert_exact(daemon.report_after(60_000), messages)
    assert daemon.get("/healthz")[0] == 200


def test_a_full_buffer_of_waiting_labels_drops_none(daemons, topics, client):
    predictions, labels = calibrated(30_000, days=3)
    first, second = topics.create(2), topics.create(2)
    topics.produce(second, labels)
    daemon = daemons(first, second, client=client, limits={"waiting_labels": 10}).start()
    daemon.report_after(10)
    topics.produce(first, predictions)
    assert_exact(daemon.report_after(60_000), predictions + labels)


def test_rejected_messages_go_to_the_dead_letter_topic(daemons, topics, client):
    topic, dead = topics.create(), topics.name()
    topics.produce(topic, [PREDICTIONS[0], b"junk", None, {"id": 1, "score": "high"}])
    daemons(topic, client=client, kafka={"dead_letter_topic": dead}).start().report_after(4)
    letters = {
        dict(letter.headers)["offset"]: (dict(letter.headers)["reason"], letter.value) for letter in topics.read(dead)
    }
    assert letters == {
        b"1": (b"bad_json", b"junk"),
        b"2": (b"empty", b""),
        b"3": (b"bad_score", b'{"id": 1, "score": "high"}'),
    }


def test_health_fails_when_the_loop_is_stuck_or_lag_is_not_read():
    long_ago = time.monotonic() - vitals.STUCK_AFTER - 1
    assert vitals.Vitals(restored=True).problem() is None
    assert "stuck" in vitals.Vitals(restored=True, turned_at=long_ago).problem()
    assert "7 records are unread" in vitals.Vitals(True, lags={Partition("t", 0): 7}, progressed_at=long_ago).problem()
    restoring = vitals.Vitals(turned_at=long_ago)
    assert (restoring.ready(), restoring.problem()) == (False, None)


def test_state_deleted_under_a_running_daemon_is_there_for_the_next_start(daemons, topics):
    topic = topics.create()
    topics.produce(topic, PREDICTIONS)
    daemon = daemons(topic, checkpoint_every="100ms").start()
    daemon.report_after(1000)
    eventually(lambda: list(daemon.state_dir.glob("data/*.bin")))
    daemon.state_dir.rename(daemon.state_dir.with_name("moved"))
    eventually(lambda: "whole again" in daemon.log)
    for path in daemon.state_dir.glob("data/*.bin"):
        path.unlink()
    assert daemon.stop() == 0
    topics.truncate(topic, before=1000)
    topics.produce(topic, LABELS)
    assert_exact(daemon.start().report_after(2000), PREDICTIONS + LABELS)
