"""Each guide's configuration and commands, on simulated histories of its job."""

import csv
import json
import math
import os
import random
import re
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.engine.test_recurring import nightly
from tests.oracle import DAY, HOUR, T0
from tests.servers.daemon import COMMAND, Daemon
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


@pytest.mark.parametrize("job", [fraud, moderation, churn], ids=lambda job: job.__name__)
def test_the_guide_works(job, topics, broker, tmp_path):
    guide = Path(f"docs/guides/{job.__name__}.md").read_text()
    (configuration,), (commands,) = (re.findall(rf"```{kind}\n(.*?)```", guide, re.DOTALL) for kind in ("yaml", "sh"))
    (tmp_path / f"{job.__name__}.yaml").write_text(configuration)
    counted = 0
    for source, messages in zip(yaml.safe_load(configuration)["inputs"], job(), strict=True):
        with (tmp_path / f"{source['topic']}.csv").open("w") as file:
            writer = csv.DictWriter(file, messages[0])
            writer.writeheader()
            writer.writerows(messages)
        live = messages[-len(messages) // 10 :] if "--save-state" in commands else messages
        topics.produce(topics.create(name=source["topic"]), live)
        counted += len(live) + len(messages) * ("--save-state" in commands)

    daemon = Daemon(tmp_path, {})
    overrides = {
        "KAFKA__BROKERS": broker.address,
        "KAFKA__THRESHOLDS_TOPIC": topics.name(),
        "HTTP__LISTEN": daemon.listen,
    }
    place = {
        "cwd": tmp_path,
        "env": os.environ | {f"THRESHOLD_MONITOR_{key}": value for key, value in overrides.items()},
    }
    *before, last = ([*COMMAND, *shlex.split(line)[1:]] for line in commands.splitlines())
    for command in before:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, **place)
    daemon.process = subprocess.Popen(last, **place)
    try:
        report = daemon.report_after(counted)
    finally:
        assert daemon.stop() == 0

    newest = max((s for s in report["series"] if not s["segment"]), key=lambda s: s["windows"][-1]["predictions"])
    advice = newest["recommendation"]
    assert report["input"]["rejected"] == {}
    assert advice["hold"] is None, json.dumps(advice)
