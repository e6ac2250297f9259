"""Producers whose times, versions and transactions misbehave, on a real broker."""

import time

import pytest
from kafka import KafkaProducer

from tests.daemon.test_run import assert_exact
from tests.oracle import DAY, HOUR, MINUTE, T0, millis, reported_counts
from tests.servers.topics import encoded, eventually
from tests.store.test_store import Stored
from tests.streams import MODEL, calibrated, in_time_order


def wall():
    return int(time.time() * 1000)


@pytest.mark.parametrize("claim", [lambda: wall() - 30 * DAY, lambda: wall() // 1000], ids=["copied", "in seconds"])
def test_one_wrong_kafka_timestamp_does_not_move_now(daemons, topics, claim):
    predictions, labels = calibrated(500, days=2)
    first, second = topics.create(retention_ms=-1), topics.create(retention_ms=-1)
    topics.produce(first, predictions)
    daemon = daemons(first, second).start()
    daemon.report_after(500)
    topics.produce(second, labels[-1:], timestamp_ms=claim())
    report = daemon.report_after(501)
    assert millis(report["now"]) < labels[-1]["ts"] + 5 * MINUTE
    assert_exact(report, predictions + labels[-1:])


def test_a_message_from_the_next_hour_expires_nothing(daemons, topics):
    model = MODEL | {"horizon": "5m", "windows": ["30m"], "bucket": "1m"}
    messages = [{"id": number, "score": 0.9, "ts": wall() - number * 1000} for number in range(300)]
    messages.append({"id": "ahead", "score": 0.9, "ts": wall() + 55 * MINUTE})
    topics.produce(topic := topics.create(), messages)
    report = daemons(topic, model=model).start().report_after(301)
    assert millis(report["now"]) <= wall()
    assert_exact(report, messages, model)


def test_old_labels_wait_for_predictions_that_are_sent_after_them(daemons, topics):
    model = MODEL | {"horizon": "30d", "windows": ["7d"]}
    predictions, labels = calibrated(2000, days=2, start=wall() - 33 * DAY)
    live, topic = {"id": "live", "score": 0.5, "ts": wall()}, topics.create(2)
    topics.produce(topic, [live, *labels])
    daemon = daemons(topic, model=model).start()
    daemon.report_after(2001)
    topics.produce(topic, predictions)
    assert_exact(daemon.report_after(4001), [live, *predictions, *labels], model)


def test_a_label_is_an_orphan_after_its_wait(daemons, topics):
    topics.produce(topic := topics.create(), [{"id": "lost", "label": 1, "ts": T0}, {"id": "a", "score": 0.5}])
    daemon = daemons(topic, model=MODEL | {"label_wait": "1s"}).start()
    assert daemon.report(lambda report: report["input"]["orphans"] == 1)["input"]["waiting_labels"] == 0


def test_a_state_whose_now_was_thrown_past_the_wall_clock_works_again(daemons, topics):
    topic, messages = topics.create(), in_time_order(*calibrated(6000, days=6, prefix="q", start=T0 + 4 * DAY))
    daemon = daemons(topic)
    stored = Stored(daemon.state_dir)
    stored.play(in_time_order(*calibrated(3000, days=3)), until=T0 + 3 * DAY)
    stored.sweep(wall() + 57 * 365 * DAY)
    stored.save()
    stored.close()
    topics.produce(topic, messages)
    report = daemon.start().report_after(len(messages) + 5000)
    assert_exact(report, messages)
    assert "ahead of the wall clock" in daemon.log
    assert all(millis(alert["fired_at"]) <= millis(report["now"]) for alert in report["alerts"])


def test_junk_versions_are_logged_and_the_next_real_one_is_counted_and_published(daemons, topics):
    junk = [{"id": number, "score": 0.5, "ts": T0, "version": f"junk{number}"} for number in range(250)]
    topics.produce(topic := topics.create(), junk)
    daemon = daemons(topic).start()
    daemon.report_after(250)
    topics.produce(topic, [{"id": number, "score": 0.5, "ts": T0 + HOUR, "version": "v2"} for number in range(40)])
    assert reported_counts(daemon.report_after(290))["v2", None, "1d", "recent"]["predictions"] == 40
    assert "limits.versions (200)" in daemon.log
    eventually(lambda: any(message["version"] == "v2" for message in daemon.published()))


def test_records_behind_a_transaction_that_stays_open_are_not_hidden(daemons, topics, broker):
    predictions, labels = calibrated(100, days=1)
    topics.produce(topic := topics.create(), predictions)
    daemon = daemons(topic, limits={"open_transaction": "4s"}).start()
    daemon.report_after(100)
    with KafkaProducer(bootstrap_servers=broker.address, transactional_id=topic) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        producer.send(topic, encoded(labels[0])).get()
        topics.produce(topic, labels[1:])
        eventually(lambda: daemon.metric("lag_records") == 100)
        eventually(lambda: daemon.get("/healthz")[0] == 503 and daemon.metric("caught_up") == 0)
        assert f"a transaction on {topic}[0] has been open" in daemon.get("/healthz")[1]
        producer.commit_transaction()
    assert_exact(daemon.report_after(200), predictions + labels)
    assert daemon.get("/healthz")[0] == 200
