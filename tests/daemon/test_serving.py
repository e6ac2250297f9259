"""Serving ends on the right threshold, whatever happens to the inputs and to the thresholds topic."""

import json
import signal
import sys
import time

import pytest

from monitor.client import ThresholdFollower
from monitor.daemon import vitals
from tests.daemon.test_alerts import MODEL as ALERTING
from tests.daemon.test_alerts import cases
from tests.servers.replicas import Replicas
from tests.servers.topics import eventually
from tests.streams import MODEL, calibrated

PREDICTIONS, _ = calibrated(100, days=1)
KEY = b'["m",null,"default"]'


@pytest.fixture(params=["single", "cluster"])
def make(request, daemons, topics, tmp_path):
    """Makes a single daemon, or the one replica of a cluster."""
    clusters = []

    def replica(topic, model=MODEL, **settings):
        clusters.append(Replicas(tmp_path, topics, [topic], model, 2, "auto"))
        daemon = clusters[-1].make(**settings)
        daemon.published = clusters[-1].published
        return daemon

    yield daemons if request.param == "single" else replica
    for cluster in clusters:
        cluster.close()


def filled(topics):
    topic = topics.create()
    topics.produce(topic, PREDICTIONS)
    return topic


def output(daemon):
    return daemon.config["kafka"]["thresholds_topic"]


def shown(daemon):
    status, text = daemon.get("/api/thresholds")
    return [(entry["sequence"], entry["threshold"]) for entry in json.loads(text)] if status == 200 else []


def held(daemon):
    return [(message["sequence"], message["threshold"]) for message in daemon.published()]


def reload(daemon, **changes):
    daemon.configure(models={"m": daemon.config["models"]["m"] | changes})
    daemon.process.send_signal(signal.SIGHUP)


def test_a_change_is_published_with_no_input_at_all_and_no_sweep(make, topics):
    daemon = make(topics.name(), sweep_every="1d").start()
    eventually(lambda: daemon.get("/readyz")[0] == 200)
    reload(daemon, threshold=0.7)
    eventually(lambda: shown(daemon) == [(1, 0.7)])
    assert daemon.metric("threshold", point="current") == 0.7
    reload(daemon, mode="auto")
    eventually(lambda: shown(daemon) == [(2, 0.7)])
    assert daemon.stop() == 0
    daemon.configure(models={"m": MODEL | {"threshold": 0.6}})
    daemon.start()
    eventually(lambda: shown(daemon) == [(3, 0.6)])
    assert [(m["threshold"], m["mode"]) for m in daemon.published()] == [
        (0.7, "advise"),
        (0.7, "auto"),
        (0.6, "advise"),
    ]


@pytest.mark.parametrize("fault", ["deleted", "memory"])
def test_a_change_is_published_while_nothing_can_be_read(make, topics, fault):
    topic = filled(topics)
    daemon = make(topic).start()
    eventually(lambda: shown(daemon) == [(1, 0.5)])
    if fault == "deleted":
        topics.delete(topic)
    else:
        daemon.configure(limits={"memory": 1})
        topics.produce(topic, PREDICTIONS)
    reload(daemon, threshold=0.7)
    eventually(lambda: shown(daemon) == held(daemon)[-1:] == [(2, 0.7)])


def test_a_change_that_cannot_be_published_does_not_look_done(daemons, topics):
    daemon = daemons(filled(topics)).start()
    eventually(lambda: shown(daemon) == [(1, 0.5)])
    daemon.stop()
    topics.delete(output(daemon))
    topics.create(name=output(daemon), cleanup_policy="compact", max_message_bytes=100)
    daemon.configure(models={"m": MODEL | {"threshold": 0.7}})
    daemon.start().report_after(100)
    eventually(lambda: daemon.metric("thresholds_unpublished") == 1 and daemon.metric("publish_failures_total"))
    assert daemon.metric("threshold", point="current") == daemon.report()["series"][0]["threshold"] == 0.5
    assert shown(daemon)[0][1] == 0.5
    topics.admin.delete_topics([output(daemon)])
    daemon.report(lambda report: report["series"][0]["threshold"] == 0.7)
    eventually(lambda: (held(daemon)[-1][1], daemon.metric("thresholds_unpublished")) == (0.7, 0))


def test_whatever_disturbs_the_topic_is_put_right_with_a_higher_sequence(make, topics, broker):
    daemon = make(filled(topics), sweep_every="1d").start()
    eventually(lambda: shown(daemon) == [(1, 0.5)])
    name, own = output(daemon), daemon.published()[0]
    bare = {key: own[key] for key in ("schema", "type", "model", "version", "decision")}
    disturbances = [
        (lambda: topics.produce(name, [own | {"sequence": 7, "threshold": 0.9, "writer": None}], key=KEY), 8),
        (lambda: topics.produce(name, [bare | {"sequence": 8, "threshold": 0.9}], key=b"other"), 9),
        (lambda: topics.produce(name, [None], key=KEY), 10),
        (lambda: topics.admin.delete_topics([name]), 11),
        (lambda: topics.produce(name, [bare | {"sequence": 2**70, "threshold": 0.9}], key=KEY), 2**70 + 1),
    ]
    with ThresholdFollower(broker.address, topic=name, model="m", default=0.1) as follower:
        for count, (disturb, sequence) in enumerate(disturbances[:3], 1):
            disturb()
            eventually(lambda s=sequence: (follower.sequence, follower.threshold) == (s, 0.5))
            eventually(lambda c=count: daemon.metric("output_disturbances_total") == c)
    for disturb, sequence in disturbances[3:]:
        disturb()
        eventually(lambda s=sequence: shown(daemon) == [(s, 0.5)])
        assert daemon.published()[-1]["sequence"] == sequence
    assert "from another writer" in daemon.log
    assert "has been deleted" in daemon.log


def test_a_truncated_topic_is_filled_again(daemons, topics):
    daemon = daemons(filled(topics), kafka={"thresholds_topic": topics.create()}).start()
    eventually(lambda: shown(daemon) == [(1, 0.5)])
    topics.truncate(output(daemon), before=1)
    eventually(lambda: shown(daemon) == [(2, 0.5)])
    assert held(daemon) == [(2, 0.5)]


def test_a_topic_deleted_while_it_was_stopped_is_filled_again_with_no_input(make, topics):
    topic = filled(topics)
    daemon = make(topic).start()
    eventually(lambda: shown(daemon) == [(1, 0.5)])
    assert daemon.stop() == 0
    topics.delete(output(daemon))
    topics.delete(topic)
    daemon.start()
    eventually(lambda: shown(daemon) == [(2, 0.5)])
    assert held(daemon) == [(2, 0.5)]


def test_a_later_daemon_stands_by_through_a_restart_of_the_earlier_until_that_has_stopped(daemons, topics):
    topic = filled(topics)
    first = daemons(topic).start()
    eventually(lambda: shown(first) == [(1, 0.5)])
    second = daemons(topic, model=MODEL | {"threshold": 0.9}, kafka={"thresholds_topic": output(first)}).start()
    eventually(lambda: second.metric("standing_by") == 1)
    assert first.stop() == 0
    first.configure(models={"m": MODEL | {"threshold": 0.3}})
    first.start()
    eventually(lambda: shown(second) == [(4, 0.3)])
    time.sleep(18)  # longer than it waits for a heartbeat
    settled = held(first)
    assert settled == [(1, 0.5), (2, 0.9), (3, 0.5), (4, 0.3)]
    assert shown(first) == shown(second) == settled[-1:]
    assert "Standing by" in second.log
    first.stop(signal.SIGKILL)
    eventually(lambda: shown(second) == [(5, 0.9)] and second.metric("standing_by") == 0)
    first.start()
    eventually(lambda: shown(first) == shown(second) == [(7, 0.9)] and first.metric("standing_by") == 1)


def test_daemons_with_different_models_share_a_topic(daemons, topics):
    topic = filled(topics)
    first = daemons(topic).start()
    eventually(lambda: shown(first) == [(1, 0.5)])
    second = daemons(topic, models={"n": MODEL}, kafka={"thresholds_topic": output(first)}).start()
    eventually(lambda: shown(second) == [(1, 0.5)])
    reload(first, threshold=0.7)
    eventually(lambda: shown(first) == [(2, 0.7)])
    for daemon in (first, second):
        assert daemon.metric("standing_by") == daemon.metric("output_disturbances_total") == 0


def test_a_deleted_alerts_topic_is_told_what_is_firing(daemons, topics):
    topic = topics.create()
    topics.produce(topic, [*cases(0, 22, 0.8), *cases(22, 34, 0.5)])
    daemon = daemons(topic, model=ALERTING).start()
    eventually(lambda: "Alert [" in daemon.log)
    told = {message["name"] for message in daemon.published("-alerts")}
    topics.admin.delete_topics([output(daemon) + "-alerts"])
    eventually(lambda: daemon.log.count("Alert [") == 2 * len(told))
    assert {message["name"] for message in daemon.published("-alerts")} == told
    eventually(lambda: daemon.metric("output_disturbances_total") == 1)


def test_a_threshold_on_the_topic_that_is_outside_the_score_range_is_replaced(daemons, topics):
    name = topics.create()
    message = {"schema": 1, "type": "threshold", "model": "m", "version": None, "decision": "default", "sequence": 4}
    message |= {"threshold": 50, "recommended": 50, "configured": 0.5, "mode": "auto", "moved_at": None}
    topics.produce(name, [message | {"at": "2026-01-01T00:00:00Z", "reason": "", "evidence": {}}], key=KEY)
    daemon = daemons(topics.name(), model=MODEL | {"mode": "auto"}, kafka={"thresholds_topic": name}).start()
    eventually(lambda: held(daemon) == [(4, 50), (5, 0.5)])


def test_a_threshold_may_start_outside_the_guardrails_but_not_be_changed_to_there(make, topics):
    daemon = make(filled(topics), model=MODEL | {"guardrails": {"max_threshold": 0.4}}).start()
    eventually(lambda: shown(daemon) == [(1, 0.5)])
    reload(daemon, threshold=0.9)
    eventually(lambda: daemon.metric("config_reload_successful") == 0)
    assert daemon.stop() == 0
    assert daemon.start().process.wait(30) == 2
    assert "would change from 0.5 to 0.9, which is outside the guardrails" in daemon.log
    assert held(daemon) == [(1, 0.5)]


def test_health_fails_while_a_sweep_that_is_due_does_not_finish(monkeypatch):
    state = vitals.Vitals(restored=True)
    monkeypatch.setattr(vitals, "SWEEP_OVERDUE_AFTER", -1)
    assert state.problem() is None
    state.note_sweep(owed=True)
    assert "a sweep has been due" in state.problem()
    state.note_sweep(owed=False)
    assert state.problem() is None


def test_a_cluster_that_cannot_sweep_is_unhealthy_and_publishes_no_change_that_a_replica_lacks(topics, tmp_path):
    impatient = "import monitor.daemon.vitals as v; v.SWEEP_OVERDUE_AFTER = 4; import runpy; "
    impatient += "runpy.run_module('monitor', run_name='__main__')"
    cluster = Replicas(tmp_path, topics, [filled(topics)], MODEL, 2, "auto")
    try:
        cluster.live += [cluster.make().start(command=[sys.executable, "-c", impatient]) for _ in range(2)]
        cluster.settle()
        eventually(lambda: any(shown(replica) for replica in cluster.live))
        first, second = cluster.live
        reload(first, threshold=0.7)
        eventually(lambda: any("a sweep has been due" in replica.get("/healthz")[1] for replica in cluster.live))
        assert {message["threshold"] for message in cluster.published()} == {0.5}
        reload(second, threshold=0.7)
        eventually(lambda: cluster.published()[-1]["threshold"] == 0.7)
        eventually(lambda: all(replica.get("/healthz")[0] == 200 for replica in cluster.live))
    finally:
        cluster.close()
