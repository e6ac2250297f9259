"""Seeded messages, and an engine to give them to. Times are epoch milliseconds."""

import json
import random
from collections import Counter

import msgspec

from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.config.times import wall_clock
from monitor.engine.engine import Engine
from monitor.engine.reporting import build_report
from monitor.intake.messages import MessageReader
from tests.oracle import DAY, HOUR, T0

MODEL = {"threshold": 0.5, "horizon": "1d", "bucket": "1h", "windows": ["1d", "3d"], "segments": ["region"]}


def calibrated(count, days, *, seed=0, start=T0, delay=6 * HOUR, prefix="p"):
    """Predictions whose scores are true probabilities, and their labels; each list in time order."""
    rng = random.Random(seed)
    predictions, labels = [], []
    for number in range(count):
        ts, score = start + number * days * DAY // count, round(rng.betavariate(0.6, 1.8), 4)
        name = f"{prefix}{number}"
        predictions.append({"id": name, "ts": ts, "score": score, "region": rng.choice(["eu", "us"])})
        labels.append({"id": name, "ts": ts + rng.randrange(delay + 1), "label": int(rng.random() < score)})
    return predictions, in_time_order(labels)


def in_time_order(*streams):
    return sorted((message for stream in streams for message in stream), key=lambda message: message["ts"])


class Rig:
    """An engine that takes dicts and gives JSON."""

    def __init__(self, model=MODEL, *, layout=None, **settings):
        self.config = Config(**{"models": {"m": model}, **settings})
        self.engine = Engine(self.config, Counter())
        self.reader = MessageReader(self.config, Layout(**layout or {}))
        self.published = []

    def feed(self, *messages):
        reading = self.reader.read([json.dumps(message).encode() for message in messages], wall_clock())
        self.engine.rejected.update(reading.rejections.counts)
        self.engine.ingest(reading.batch)
        return self

    def sweep(self, now, **options):
        messages = [json.loads(message.encode()) for message in self.engine.sweep_at(now * 1000, **options)]
        self.published += [message for message in messages if message["type"] != "alert"]

    def report(self, now, **options):
        self.sweep(now, **options)
        return json.loads(msgspec.json.encode(build_report(self.engine)))

    def play(self, messages, until, step=HOUR):
        """Feed messages that are in time order, with a sweep at each step."""
        taken = 0
        for now in range(messages[0]["ts"] // step * step + step, until + 1, step):
            first = taken
            while taken < len(messages) and messages[taken]["ts"] <= now:
                taken += 1
            self.feed(*messages[first:taken]).sweep(now)
        return self.report(until)
