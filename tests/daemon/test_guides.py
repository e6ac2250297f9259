"""The first steps and each guide, as written, on a real broker and simulated histories of their jobs."""

import csv
import json
import math
import os
import random
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml
from sklearn.metrics import recall_score

from tests.engine.test_recurring import nightly
from tests.manual import RUN_ON_A_BROKER, blocks, shell_lines
from tests.oracle import DAY, HOUR, T0
from tests.servers.daemon import COMMAND, Daemon
from tests.servers.topics import eventually
from tests.streams import calibrated, in_time_order


def fraud():
    rng, payments, chargebacks = random.Random(0), [], []
    for number in range(75 * 600):
        ts, bad = T0 + number * DAY // 600, rng.random() < 0.1
        score = round(1 / (1 + math.exp(-rng.gauss(0 if bad else -3, 1.2))), 4)
        let_through = score >= 0.8 and rng.random() < 0.05
        observable = score < 0.8 or let_through
        details = {"version": f"w{number // 4200}", "amount": rng.randrange(10, 200), "observable": observable}
        payments.append({"id": number, "ts": ts, "score": score, "weight": 20 if let_through else 1, **details})
        if bad and observable:
            chargebacks.append({"id": number, "ts": ts + min(int(rng.expovariate(1 / 6) * DAY), 59 * DAY), "label": 1})
    return payments, [label for label in in_time_order(chargebacks) if label["ts"] < T0 + 75 * DAY]


def moderation():
    posts, verdicts = calibrated(20_000, days=10, delay=4 * HOUR)
    flagged = {post["id"] for post in posts if post["score"] >= 0.5}
    weighted = [verdict | {"weight": 1 if verdict["id"] in flagged else 10} for verdict in verdicts]
    reviewed = [verdict for verdict in weighted if verdict["id"] in flagged or verdict["id"].endswith("0")]
    return [post | {"language": post["region"]} for post in posts], reviewed


def churn():
    messages = nightly(seed=0, customers=1500, nights=62)
    return [m | {"plan": "pro"} for m in messages if "score" in m], [m for m in messages if "label" in m]


class Newcomer:
    """Types a page's lines in an empty folder. Only addresses, output topics and the wait for a sweep differ."""

    def __init__(self, folder, topics):
        self.folder, self.daemon, self.output_topic = folder, Daemon(folder, {}), topics.name()
        overrides = {
            "KAFKA__BROKERS": topics.address,
            "KAFKA__THRESHOLDS_TOPIC": self.output_topic,
            "HTTP__LISTEN": self.daemon.listen,
            "SWEEP_EVERY": "1s",
        }
        variables = {f"THRESHOLD_MONITOR_{key}": value for key, value in overrides.items()}
        self._place = {"cwd": folder, "env": os.environ | variables, "shell": True}

    def type(self, line):
        """Return what it prints. The daemon is left running."""
        command = re.sub("^threshold-monitor", f"exec {shlex.join(COMMAND)}", line)
        if line.startswith("threshold-monitor run"):
            self.daemon.process = subprocess.Popen(command, **self._place)
            return ""
        command = command.replace("localhost:9464", self.daemon.listen)
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **self._place).stdout

    def save(self, name, rows):
        with (self.folder / name).open("w") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(rows)


@pytest.fixture
def newcomer(tmp_path, topics):
    newcomer = Newcomer(tmp_path, topics)
    yield newcomer
    assert newcomer.daemon.stop() == 0


def test_the_first_steps_give_a_right_number_an_alert_and_an_approved_threshold(newcomer, topics, require):
    require("curl")
    (configuration,), (serving,) = blocks("docs/start.md", "yaml"), blocks("docs/start.md", "python")
    check, run, read_recall, read_alerts, approve, history = shell_lines("docs/start.md")
    (newcomer.folder / "monitor.yaml").write_text(configuration)
    predictions, labels = calibrated(10_000, days=10)
    for source, messages in zip(yaml.safe_load(configuration)["inputs"], (predictions, labels), strict=True):
        topics.produce(topics.create(name=source["topic"]), messages)

    assert "100.0% of the labelled ids meet a prediction" in newcomer.type(check)

    newcomer.type(run)
    (series,) = newcomer.daemon.report_after(20_000)["series"]
    end = (labels[-1]["ts"] - DAY) // HOUR * HOUR
    truth = {label["id"]: label["label"] for label in labels}
    week = [each for each in predictions if end - 7 * DAY <= each["ts"] < end]
    expected = recall_score([truth[each["id"]] for each in week], [each["score"] >= 0.5 for each in week])
    (line,) = (line for line in newcomer.type(read_recall).splitlines() if "current" in line and '"7d"' in line)
    assert float(line.split()[-1]) == pytest.approx(expected)

    assert re.search(r'name="constraint_broken".* 1.0', newcomer.type(read_alerts))
    assert eventually(lambda: topics.read(f"{newcomer.output_topic}-alerts"))

    recommended = series["recommendation"]["threshold"]
    assert recommended < 0.5
    assert f"{recommended} is in force" in newcomer.type(approve)
    assert "meet the recall floor" in newcomer.type(history)
    serving = serving.replace('"localhost:9092"', f"{topics.address!r}, topic={newcomer.output_topic!r}")
    assert float(subprocess.check_output([sys.executable, "-c", serving])) == recommended

    pin, history = shell_lines("docs/control.md")
    assert "0.6 (pinned)" in newcomer.type(pin)
    assert "pin: incident 12" in newcomer.type(history)

    (poll,), (back_up,) = shell_lines("docs/following.md"), shell_lines("docs/state.md")
    assert re.search(r"200 OK.*etag", newcomer.type(poll), re.DOTALL | re.IGNORECASE)
    newcomer.type(back_up)
    assert newcomer.daemon.stop() == 0
    shutil.rmtree(newcomer.folder / "state")
    (newcomer.folder / "backup").rename(newcomer.folder / "state")
    for source in yaml.safe_load(configuration)["inputs"]:
        topics.truncate(source["topic"], 10_000)  # only the backup has them now
    newcomer.type(run)
    (restored,) = newcomer.daemon.report_after(20_000)["series"]
    assert (restored["threshold"], restored["latest"]["predictions"]) == (0.6, series["latest"]["predictions"])


JOBS = {"fraud": fraud, "moderation": moderation, "churn": churn}


@pytest.mark.parametrize("guide", [page for page in RUN_ON_A_BROKER if "guides" in page.parts], ids=lambda p: p.stem)
def test_the_guide_works(guide, newcomer, topics):
    (configuration,), (replay, run, *sends) = blocks(guide, "yaml"), shell_lines(guide)
    (newcomer.folder / f"{guide.stem}.yaml").write_text(configuration)
    predictions, labels = JOBS[guide.stem]()
    backfilled, counted = "--save-state" in replay, 0
    today = labels[-60:] if sends else []
    history = (predictions, labels[: len(labels) - len(today)])
    for source, messages in zip(yaml.safe_load(configuration)["inputs"], history, strict=True):
        newcomer.save(f"{source['topic']}.csv", messages)
        live = messages[-len(messages) // 10 :] if backfilled else messages
        live = [] if sends and messages is not predictions else live  # such labels come only as files
        topics.produce(topics.create(name=source["topic"]), live)
        counted += len(live) + len(messages) * backfilled

    newcomer.type(replay)
    newcomer.type(run)
    report = newcomer.daemon.report_after(counted)

    assert report["input"]["rejected"] == {}
    for series in (each for each in report["series"] if not each["segment"]):
        assert series["recommendation"]["hold"] is None, json.dumps(series["recommendation"])

    if sends:
        send, correct = sends
        before = positives(report)
        newcomer.save("today.csv", history[1][-10:] + today)  # it overlaps the last
        newcomer.save("corrected.csv", [label | {"label": 0} for label in today[:5]] + today[5:])
        assert "Sent 70 messages" in newcomer.type(send)
        assert "Sent 60 messages" in newcomer.type(correct)
        assert positives(newcomer.daemon.report_after(counted + 130)) == before + 55


def positives(report):
    return report["series"][0]["recommendation"]["evidence"]["positives"]
