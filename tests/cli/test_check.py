import json
import subprocess

import pytest
import yaml

from tests.oracle import DAY, HOUR, T0, millis
from tests.servers.broker import free_port
from tests.servers.daemon import COMMAND
from tests.streams import MODEL


@pytest.fixture
def check(tmp_path, broker):
    def check(*inputs, options=(), address=broker.address):
        kafka = {"brokers": [address], "group": tmp_path.name, "thresholds_topic": tmp_path.name}
        config = {"kafka": kafka, "inputs": list(inputs), "models": {"m": MODEL}}
        (tmp_path / "monitor.yaml").write_text(yaml.safe_dump(config))
        command = [*COMMAND, "check", "-c", "monitor.yaml", *options]
        return subprocess.run(command, capture_output=True, encoding="utf-8", cwd=tmp_path)

    return check


@pytest.fixture
def steady(topics):
    """A prediction a minute for four days. Every tenth is labelled positive 90 minutes later, as are 64 unknown ids."""
    scored = [{"id": n, "score": 0.5, "ts": T0 + n * 60_000, "region": "ab"[n % 2]} for n in range(5760)]
    labelled = [{"id": own["id"], "label": 1, "ts": own["ts"] + 90 * 60_000} for own in scored[::10]]
    strays = [own | {"id": f"x{own['id']}"} for own in labelled[::9]]
    first, second = topics.create(2), topics.create()
    topics.produce(first, [*scored, {"id": "z", "score": "high"}], partition=lambda own: int(own.get("region") == "a"))
    topics.produce(second, labelled + strays)
    return {"topic": first}, {"topic": second}


def test_it_measures_a_known_stream_and_changes_nothing(check, steady, topics, tmp_path):
    before = set(topics.admin.list_topics())
    run = check(*steady, options=["--json"])
    assert run.returncode == 0, run.stderr
    (scores, labels), [model] = json.loads(run.stdout).values()
    assert (scores["predictions"], scores["rejected"]["bad_score"]["count"], labels["labels"]) == (5760, 1, 640)
    assert labels["examples"][0] == {"id": 0, "label": "positive", "ts": "2026-01-01T01:30:00Z", "model": "m"}
    assert (model["matched"], model["delay_seconds"]["0.5"], model["suggested_horizon"]) == (0.9, 5400, "2h")
    held = 1440 * 4 + 60
    assert (model["series"], model["disk_bytes"]) == (3, pytest.approx(held * 90, rel=0.01))
    assert model["memory_bytes"] == pytest.approx(held * (10 + 2 * 70) + 60_000, rel=0.01)
    assert millis(model["first_recommendation"]) == T0 + DAY + 8 * HOUR  # 50 positives at 160 a day, then the horizon

    assert set(topics.admin.list_topics()) <= before | {"__consumer_offsets"}
    assert tmp_path.name not in str(topics.admin.list_groups())
    assert [path.name for path in tmp_path.iterdir()] == ["monitor.yaml"]


def test_a_short_sample_says_what_it_cannot_see(check, steady):
    run = check(*steady, options=["--messages", "1000"])
    assert "raise --messages" in run.stdout
    assert "first recommendation: as soon as" in run.stdout


def test_a_missing_field_is_answered_with_those_that_are_there(check, topics):
    topic, missing = topics.create(), topics.name()
    message = {"payment": 7, "out": {"p": [0.5]}, "\x1b[2J[red]": 1}
    topics.produce(topic, [message], key=b"k", headers=[("ce_id", b"1")])
    run = check({"topic": topic}, {"topic": missing})
    assert run.returncode == 1
    assert "no message has: id; score or label" in run.stdout
    assert r"the messages have: $key, $header.ce_id, payment, out.p[0], \x1b[2J[red]" in run.stdout
    assert "there is no such topic" in run.stdout
    assert missing not in topics.admin.list_topics()


def test_an_empty_topic_is_no_fault_and_a_silent_broker_is(check, topics):
    source = {"topic": topics.create()}
    assert check(source).returncode == 0
    run = check(source, address=f"127.0.0.1:{free_port()}")
    assert run.returncode == 1
    assert run.stderr.splitlines()[-1].startswith("error: ")


def test_it_fails_when_most_labels_are_rejected_and_shows_ids_that_differ_in_case(check, topics):
    scored = [{"id": f"a{n}", "score": 0.5} for n in range(500)]
    labelled = [{"id": f"A{n}", "label": "fraud" if n else 1} for n in range(12)]
    topics.produce(topic := topics.create(), scored + labelled)
    run = check({"topic": topic})
    assert run.returncode == 1
    for text in ("92% of the labels are rejected", "predictions: 'a0'", "meet none: 'A0'", "lowercase_ids"):
        assert text in run.stdout


def test_a_rare_input_is_no_fault_and_a_misspelt_filter_is(check, topics):
    topics.produce(topic := topics.create(), [{"id": 1, "type": "refund"}])
    assert check({"topic": topic, "where": {"type": "dispute"}}).returncode == 0
    assert check({"topic": topic, "where": {"tipe": "dispute"}}).returncode == 1
