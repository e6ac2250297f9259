"""People's commands, as they type them, against a real broker."""

import json
import os
import signal
import subprocess
from contextlib import closing

import pytest

from monitor.client import ThresholdFollower
from tests.cluster.test_permissions import grant
from tests.daemon.test_serving import filled, output, reload, shown
from tests.engine.test_commands import POOR
from tests.servers.broker import needed_programs
from tests.servers.daemon import COMMAND
from tests.servers.replicas import Replicas
from tests.servers.secured import PASSWORD, secured_broker
from tests.servers.topics import Topics, eventually
from tests.streams import MODEL, calibrated, in_time_order


def begin(daemon, *arguments):
    return subprocess.Popen(
        [*COMMAND, *arguments, "-c", daemon.config_file, "--model", "m"],
        env=os.environ | {"LOGNAME": "oncall"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process, status=0):
    said = process.communicate(timeout=90)[0]
    assert process.returncode == status, said
    return said


def run(daemon, *arguments, status=0):
    return finish(begin(daemon, *arguments), status)


def history(daemon):
    return json.loads(run(daemon, "history", "--json"))


@pytest.mark.parametrize("kind", ["single", "cluster"])
def test_serving_follows_each_command_through_a_kill_and_history_has_each_once(kind, topics, tmp_path):
    topic, messages = topics.create(), in_time_order(*calibrated(3000, days=3))
    topics.produce(topic, messages)
    with closing(Replicas(tmp_path, topics, [topic], POOR, 1, "auto")) as cluster:
        if kind == "single":
            first = second = cluster.add(cluster.make(cluster=None, sweep_every="1d"))
        else:
            first = cluster.add()
            second = cluster.add()
        with ThresholdFollower(topics.address, topic=cluster.name, model="m", default=0.1) as follower:
            eventually(lambda: follower.threshold == 0.8)
            recommended = eventually(lambda: (value := cluster.published()[-1]["recommended"]) < 0.8 and value)
            said = run(first, "approve", "--expect", str(recommended), "--reason", "reviewed\ntwice")
            assert cluster.published()[-1]["threshold"] == recommended
            assert "recall" in said
            eventually(lambda: follower.threshold == recommended)

            for process in [begin(first, "pin", value) for value in ("0.6", "0.7")]:
                finish(process)
            earlier, later = (each["threshold"] for each in cluster.published() if each["change"] and each["pinned_at"])
            eventually(lambda: follower.threshold == later)

            eventually(lambda: first.get("/api/thresholds") == second.get("/api/thresholds"))
            cluster.stop(killed := cluster.decider(), signal.SIGKILL)
            survivor = cluster.add(killed) if kind == "single" else cluster.live[0]
            run(survivor, "rollback", "--timeout", "60")
            eventually(lambda: follower.threshold == earlier)
            eventually(lambda: survivor.metric("pinned_timestamp_seconds"))
            assert json.loads(survivor.get("/api/thresholds")[1])[0]["previous"] == later
            run(survivor, "resume")
            eventually(lambda: follower.threshold == 0.8 and not survivor.metric("pinned_timestamp_seconds"))

        sequences = [message["sequence"] for message in cluster.published()]
        assert sequences == sorted(set(sequences))
        assert cluster.stop(survivor) == 0
        topics.delete(cluster.name)  # more than compaction takes
        entries = history(survivor)
        assert [(each["command"], each["from"], each["to"], each["by"]) for each in entries] == [
            (None, None, 0.8, "configuration"),
            ("approve", 0.8, recommended, "oncall"),
            ("pin", recommended, earlier, "oncall"),
            ("pin", earlier, later, "oncall"),
            ("rollback", later, earlier, "oncall"),
            ("resume", earlier, 0.8, "oncall"),
        ]
        assert cluster.published("-history") == entries
        assert entries[1]["reason"] == "reviewed\ntwice"


def test_a_command_that_no_daemon_answered_is_never_carried_out(daemons, topics):
    daemon = daemons(filled(topics)).start()
    eventually(lambda: shown(daemon) == [(1, 0.5)])
    daemon.process.send_signal(signal.SIGSTOP)
    assert "no daemon answered" in run(daemon, "pin", "0.9", "--timeout", "1", status=1)
    control = output(daemon) + "-control"
    left = json.loads(topics.read(control)[0].value)
    topics.produce(control, [b"junk", None, {"type": "request"}, left | {"token": "stale"}])
    daemon.process.send_signal(signal.SIGCONT)
    assert "nothing to roll back" in run(daemon, "rollback", status=2)
    assert shown(daemon) == [(1, 0.5)]

    own = daemon.published()[0]
    topics.produce(output(daemon), [own | {"sequence": 2, "threshold": 0.9, "writer": None, "change": None}], key=b"k")
    eventually(lambda: shown(daemon) == [(3, 0.5)])
    reload(daemon, threshold=0.7)
    eventually(lambda: shown(daemon) == [(4, 0.7)])
    assert [line.split()[5:8] for line in run(daemon, "history").splitlines()[2:]] == [
        ["0.5", "0.9", "unknown"],
        ["0.9", "0.5", "repair"],
        ["0.5", "0.7", "configuration"],
    ]


def test_without_the_rights_the_daemon_runs_as_before_and_commands_say_what_to_grant(require, tmp_path):
    require("openssl", *needed_programs())
    with secured_broker(tmp_path) as broker, closing(Topics(broker.address)) as topics:
        topic = filled(topics)
        with closing(Replicas(tmp_path, topics, [topic], MODEL, 1, "auto")) as cluster:
            name = cluster.name
            cluster.config["kafka"] |= {
                "brokers": [f"127.0.0.1:{broker.ports['LOGIN']}"],
                "tls": {"ca_file": str(tmp_path / "ca.crt")},
                "sasl": {"mechanism": "PLAIN", "username": "limited", "password": PASSWORD},
                "control_topic": f"new-{name}-control",
                "history_topic": f"new-{name}-history",
            }
            grant(topics, "TOPIC", topic, "READ")
            grant(topics, "TOPIC", name, "READ", "WRITE", "CREATE")
            grant(topics, "GROUP", name, "READ")
            daemon = cluster.add(cluster.make(cluster=None))
            eventually(lambda: shown(daemon) == [(1, 0.5)])
            assert f"Grant Read and Write on topic new-{name}-control" in run(daemon, "pin", "0.6", status=1)
            assert f"new-{name}-history may not be read" in run(daemon, "history", status=1)
            assert (daemon.get("/healthz")[0], daemon.metric("publish_failures_total")) == (200, 0)

            grant(topics, "TOPIC", "new-", "READ", "WRITE", "CREATE")
            eventually(lambda: f"new-{name}-history" in topics.admin.list_topics())
            run(daemon, "pin", "0.6")
            assert [json.loads(record.value)["to"] for record in topics.read(f"new-{name}-history")] == [0.5, 0.6]
