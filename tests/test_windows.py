"""Without the calls that Windows lacks. This is Linux still, so it shows only that none of them is needed."""

import json
import subprocess
import sys

import pytest
import yaml

from tests.daemon.test_run import assert_exact
from tests.store.test_store import Stored
from tests.streams import MODEL, calibrated, in_time_order

pytestmark = pytest.mark.slow

WITHOUT_UNIX = """
import asyncio, subprocess  # they tell the system by its name, and would need what goes here
import mmap, os, select, selectors, signal, socket, sys, time

sys.modules.update(dict.fromkeys("fcntl grp pty pwd resource syslog termios tty".split()))
for module, names in {
    mmap: " ".join(name for name in dir(mmap) if name.startswith(("MADV_", "MAP_", "PROT_"))),
    os: "O_DIRECTORY fork getloadavg getuid posix_fadvise posix_fallocate pread pwrite register_at_fork "
        "sched_getaffinity statvfs sysconf",
    select: "epoll poll",
    selectors: "EpollSelector PollSelector",
    signal: "SIGALRM SIGHUP SIGKILL SIGPIPE SIGQUIT SIGUSR1 SIGUSR2 alarm pthread_sigmask setitimer",
    time: "clock_gettime tzset",
}.items():
    for name in names.split():
        vars(module).pop(name, None)
selectors.DefaultSelector = selectors.SelectSelector
"""


def python(code, *arguments, **options):
    command = [sys.executable, "-c", WITHOUT_UNIX + code, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)


def output(*arguments, **options):
    done = python("from monitor.cli import main; main()", *arguments, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_sweep_reads_a_pipe_and_writes_a_page(tmp_path):
    printed = output("sweep", "-", "--json", "--html", tmp_path / "page.html", input="score,label\n0.2,0\n0.7,1\n")
    assert json.loads(printed)["threshold"] == 0.7
    assert (tmp_path / "page.html").stat().st_size


def test_replay_saves_a_state_that_a_daemon_opens(tmp_path):
    messages = in_time_order(*calibrated(300, days=2))
    config, events = tmp_path / "monitor.yaml", tmp_path / "events.jsonl"
    config.write_text(yaml.safe_dump({"models": {"m": MODEL}}))
    events.write_text("\n".join(map(json.dumps, messages)))
    assert_exact(json.loads(output("replay", "-c", config, events, "--json", "--save-state", tmp_path / "s")), messages)
    assert_exact(Stored(tmp_path / "s").report(messages[-1]["ts"]), messages)


@pytest.mark.parametrize("through_kafka", [False, True])
def test_the_demo_plays(through_kafka, request):
    source = ["--brokers", request.getfixturevalue("broker").address] if through_kafka else ["--speed", "100"]
    assert "recall" in output("demo", "--listen", "127.0.0.1:0", "--days", "2", *source)


def test_the_follower_follows(topics):
    topic = topics.create()
    owner = {"model": "m", "version": None, "decision": "default"}
    topics.produce(topic, [{"schema": 1, "type": "threshold", "sequence": 1, "threshold": 0.25, **owner}])
    code = f"""
from monitor.client import ThresholdFollower
follower = ThresholdFollower({topics.address!r}, model="m", default=0.5, topic={topic!r})
print(follower.wait(30), follower.threshold)
"""
    assert python(code).stdout == "True 0.25\n"


def test_the_daemon_says_where_it_can_run():
    done = python("from monitor.cli import main; main()", "run", "-c", "config/monitor.yaml")
    assert (done.returncode, "WSL" in done.stderr) == (2, True)
