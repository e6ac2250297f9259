import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from threading import Event

import numpy as np
import pytest

from monitor.client import ThresholdFollower
from tests.servers.broker import free_port
from tests.servers.daemon import get
from tests.servers.topics import eventually


def update(sequence, threshold, **changes):
    owner = {"schema": 1, "type": "threshold", "model": "fraud", "version": "v3", "decision": "default"}
    return owner | {"sequence": sequence, "threshold": threshold, "recommended": 0.99} | changes


@pytest.fixture
def follow(broker):
    followers = []

    def follow(topic, **options):
        followers.append(
            ThresholdFollower(broker.address, topic=topic, model="fraud", version="v3", default=0.5, **options)
        )
        return followers[-1]

    yield follow
    for follower in followers:
        follower.close()


def test_it_takes_the_newest_value_of_its_own_threshold_and_ignores_the_rest(follow, topics):
    topic = topics.create(2)
    others = [
        update(9, 0.9, model="spam"),
        update(9, 0.9, version=None),
        update(9, 0.8, decision="block"),
        update(9, 0.9, schema=2),
    ]
    bad = [
        b"junk",
        None,
        [1],
        update(9, float("nan")),
        update(9, "0.9"),
        update(9, True),
        update(None, 0.9),
        b"[" * 10**5,
    ]
    topics.produce(topic, [update(1, 0.1), update(3, 0.3), *others, *bad, update(2, 0.2)])
    follower, blocker = follow(topic), follow(topic, decision="block")
    assert follower.wait(60)
    assert blocker.wait(60)
    assert (follower.threshold, follower.sequence, blocker.threshold) == (0.3, 3, 0.8)
    topics.produce(topic, [update(4, 0.4)])
    eventually(lambda: follower.threshold == 0.4)


def test_it_warns_if_the_topic_has_nothing_for_it(follow, topics, caplog):
    topic = topics.create()
    topics.produce(topic, [update(1, 0.1, decision="block")])
    assert follow(topic, decision="block").wait(60)
    assert follow(topic).wait(60)
    [warning] = [message for message in caplog.messages if f"{topic} has no threshold" in message]
    assert '["fraud", "v3", "default"]; using the default, 0.5' in warning


def test_it_uses_the_default_until_there_is_a_value_and_survives_losing_the_broker(follow, topics, broker):
    topic = topics.name()
    early = follow(topic)
    assert (early.wait(1), early.threshold, early.sequence) == (False, 0.5, None)
    assert topic not in topics.admin.list_topics()
    topics.produce(topics.create(name=topic), [update(1, 0.1)])
    eventually(lambda: early.threshold == 0.1)
    broker.kill()
    try:
        late = follow(topic)
        assert (late.wait(1), early.threshold, late.threshold) == (False, 0.1, 0.5)
    finally:
        broker.start()
    topics.produce(topic, [update(2, 0.2)])
    eventually(lambda: early.threshold == late.threshold == 0.2)


@pytest.mark.parametrize("others", [1, 2])
def test_it_soon_finds_a_change_in_a_topic_that_was_made_again(follow, topics, others, monkeypatch):
    topic, paused, go_on = topics.create(), Event(), Event()
    topics.produce(topic, [update(1, 0.1)])
    follower = follow(topic)
    assert follower.wait(60)
    # It is paused in a warning, so that it never sees the topic missing or shorter.
    monkeypatch.setattr("monitor.client.log.warning", lambda *_: paused.set() or go_on.wait(60))
    topics.produce(topic, [b"junk"])
    assert paused.wait(60)
    topics.delete(topic)
    topics.produce(topics.create(name=topic), [update(2, 0.2), *[update(1, 0.9, model="spam")] * others])
    go_on.set()
    eventually(lambda: follower.threshold == 0.2, 30)


def test_a_forked_worker_goes_on_following(topics, broker):
    topic = topics.create()
    topics.produce(topic, [update(1, 0.1)])
    program = f"""
import os, time
from monitor.client import ThresholdFollower
follower = ThresholdFollower({broker.address!r}, topic={topic!r}, model="fraud", version="v3", default=0.5)
follower.wait(60)
if os.fork():
    raise SystemExit(os.wait()[1] != 0)
print("forked", flush=True)
for _ in range(600):
    if follower.threshold == 0.2:
        os._exit(0)
    time.sleep(0.1)
os._exit(1)
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"forked" + os.linesep.encode()
        topics.produce(topic, [update(2, 0.2)])
        assert process.wait(90) == 0


def test_every_worker_of_a_preloaded_gunicorn_follows(topics, broker, tmp_path):
    topic, address = topics.create(), f"127.0.0.1:{free_port()}"
    topics.produce(topic, [update(1, 0.1)])
    (tmp_path / "service.py").write_text(f"""
import os, time
from monitor.client import ThresholdFollower
follower = ThresholdFollower({broker.address!r}, topic={topic!r}, model="fraud", version="v3", default=0.5)
def app(environ, respond):
    time.sleep(0.05)
    respond("200 OK", [])
    return [f"{{os.getpid()}} {{follower.threshold}}".encode()]
""")

    def served():
        with ThreadPoolExecutor(4) as pool:
            answers = {text for status, text in pool.map(get, [f"http://{address}"] * 4) if status == 200}
        return [float(answer.split()[1]) for answer in answers]

    options = ["--preload", "--workers", "2", "--bind", address, "--pythonpath", tmp_path, "service:app"]
    environment = os.environ | {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)}  # for its control socket
    with subprocess.Popen([sys.executable, "-m", "gunicorn", *options], env=environment) as server:
        try:
            eventually(lambda: served() == [0.1, 0.1], 30)
            topics.produce(topic, [update(2, 0.2)])
            eventually(lambda: served() == [0.2, 0.2], 30)
        finally:
            server.terminate()


def test_its_thread_imports_nothing_that_a_fork_could_cut_short(topics, broker):
    topic = topics.create()
    topics.produce(topic, [update(1, 0.1)], compression_type="gzip")
    program = f"""
import sys
from monitor.client import ThresholdFollower
before = set(sys.modules)
assert ThresholdFollower({broker.address!r}, topic={topic!r}, model="fraud", default=0.5).wait(60)
print(*sys.modules.keys() - before)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


def test_it_imports_none_of_the_engine():
    program = "import sys, monitor.client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert [name for name in loaded if name.startswith(("monitor", "numpy", "pydantic"))] == [
        "monitor",
        "monitor.client",
    ]


def test_a_segment_has_its_own_threshold_until_it_inherits_the_versions(follow, topics):
    def of(value, sequence, threshold, **more):
        return update(sequence, threshold, type="segment_threshold", segment={"tier": value}, **more)

    topic, bad = topics.create(), [of(3, 9, 0.9), of("a", 9, 0.9) | {"segment": None}, of("a", 9, 0.9, model="spam")]
    topics.produce(topic, [update(1, 0.1), of("a", 5, 0.2), of("a", 4, 0.9), of("3", 1, 0.3), of("true", 1, 0.4), *bad])
    follower = follow(topic)
    assert follower.wait(60)
    assert list(map(follower.threshold_for, ["a", 3, 3.0, True, "b", None])) == [0.2, 0.3, 0.3, 0.4, 0.1, 0.1]
    from_a_frame = [np.float32(3), Decimal("3.0"), np.True_, np.str_("a"), np.float32("nan"), Decimal("NaN")]
    assert list(map(follower.threshold_for, from_a_frame)) == [0.3, 0.3, 0.4, 0.2, 0.1, 0.1]
    topics.produce(topic, [of("a", 6, 0.1, inherited=True), update(2, 0.7)])
    eventually(lambda: follower.threshold_for("a") == 0.7)
