"""The source and the engine on a broker in memory, which gives partitions in any order, under a simulated clock."""

import json
import random
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from monitor.engine.reporting import build_report
from monitor.intake.batch import Batch
from monitor.intake.rejects import RejectLog
from monitor.kafka import source as source_module
from monitor.kafka.bookmarks import Bookmark
from monitor.kafka.reader import Partition
from monitor.kafka.source import KafkaSource, MemoryPressure
from tests.oracle import DAY, HOUR, MINUTE, T0, expected_counts, millis, reported_counts, reported_windows
from tests.streams import MODEL, Rig, calibrated


class Share:
    """One topic's part of a poll, from (partition, offset, value, Kafka timestamp)."""

    def __init__(self, topic, records):
        self.topic, self._records = topic, records
        self.partitions, self.values = np.array([r[0] for r in records], np.int32), [r[2] for r in records]

    def offset(self, index):
        return self._records[index][1]

    def timestamp(self, index):
        return self._records[index][3]


class Simulation:
    """It stands for the broker, the assigner and the reader. `wall` is in milliseconds."""

    backfilled_to = None

    def __init__(self, monkeypatch, rng, model, wall, **partitions):
        self.rng, self.wall = rng, wall
        self.logs = {Partition(topic, number): [] for topic, count in partitions.items() for number in range(count)}
        self._positions, self._paused = {}, set()
        monkeypatch.setattr(source_module, "wall_clock", lambda: self.wall * 1000)
        monkeypatch.setattr(source_module, "time", SimpleNamespace(monotonic=lambda: self.wall / 1000))
        monkeypatch.setattr(source_module, "_READ_AHEAD", rng.choice([500, 10**6]))
        rig = Rig(model, inputs=[{"topic": topic} for topic in partitions])
        self.engine, self.source = rig.engine, KafkaSource(rig.config, self, self, self, RejectLog())

    def write(self, topic, message, timestamp=None):
        log = self.logs[self.rng.choice([partition for partition in self.logs if partition.topic == topic])]
        log.append((json.dumps(message).encode(), self.wall if timestamp is None else timestamp))

    def turn(self):
        self.wall += 300
        if batches := self.source.poll(0, MemoryPressure.AMPLE):
            self.engine.ingest(Batch.joined(batches))
        if (read_to := self.source.clock.read_to()) is not None:
            self.engine.advance(read_to, self.source.clock.read_through)
        while not self.engine.slide():
            pass
        assert (self.engine.now or 0) <= self.wall * 1000

    def report(self):
        """Once all has been read, and the broker has said so."""
        while self._positions != self.ends(self.logs):
            self.turn()
        for _ in range(12):
            self.turn()
        self.engine.decide(caught_up=True)
        return json.loads(msgspec.json.encode(build_report(self.engine)))

    def discover(self):
        return [Bookmark(partition, "", 0) for partition in self.logs if partition not in self._positions]

    def ends(self, partitions):
        return {partition: len(self.logs[partition]) for partition in partitions}

    written_ends = ends

    def assign(self, offsets):
        self._positions |= offsets

    def pause(self, partitions):
        self._paused = set(partitions)

    def positions(self):
        return dict(self._positions)

    def poll(self, max_records, timeout):
        unread = [at for at, log in self.logs.items() if self._positions[at] < len(log) and at not in self._paused]
        by_topic = {}
        for partition in self.rng.sample(unread, min(len(unread), self.rng.choice([1, 1, 3]))):
            start = self._positions[partition]
            taken = self.logs[partition][start : start + self.rng.choice([1, 30, 300, 3000])]
            by_topic.setdefault(partition.topic, []).extend(
                (partition.number, offset, *record) for offset, record in enumerate(taken, start)
            )
            self._positions[partition] += len(taken)
        return [Share(topic, records) for topic, records in by_topic.items()]


def any_time(rng, right, wall):
    return rng.choice(
        [1, wall // 1000, right - 30 * DAY, right + 5 * DAY, wall + 55 * MINUTE, wall, rng.randrange(T0, wall + 1)]
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(16))
def test_a_hundredth_of_records_with_any_times_changes_no_count_of_the_others(seed, monkeypatch):
    rng = random.Random(seed)
    days, horizon, windows, bucket = rng.choice([(6, "1d", ["1d", "3d"], "6h"), (2, "6h", ["7d"], "1h")])
    model = MODEL | {"horizon": horizon, "windows": windows, "bucket": bucket, "label_wait": rng.choice(["1h", "1d"])}
    predictions, labels = calibrated(4000, days, seed=seed)
    end = T0 + days * DAY
    labels = [label for label in labels if label["ts"] < end]
    arrivals = [(message["ts"], "predictions", message) for message in predictions]
    arrivals += [(message["ts"] - rng.choice([0, 0, 50 * MINUTE]), "labels", message) for message in labels]
    in_a_run = rng.random() < 0.3
    for number in range(len(arrivals) // 101):  # the odd predictions are of a version of their own
        at, odd = T0 + DAY if in_a_run else rng.randrange(T0, end), {"id": f"odd{number}", "ts": None}
        topic, fields = rng.choice([("predictions", {"score": 0.7, "version": "odd"}), ("labels", {"label": 1})])
        arrivals.append((at, topic, odd | fields))

    live_from = rng.choice([end, end, end - 3 * HOUR, T0 + DAY])
    counts = {"predictions": rng.choice([1, 2, 5]), "labels": rng.choice([1, 3])}
    simulation = Simulation(monkeypatch, rng, model, T0, **counts)
    for at, topic, message in sorted(arrivals, key=lambda arrival: arrival[0]):
        simulation.wall = max(simulation.wall, at)
        if message["ts"] is None:
            ts = live_from if in_a_run else any_time(rng, at, max(live_from, at))
            simulation.write(topic, message | {"ts": ts}, any_time(rng, at, end))
        else:
            simulation.write(topic, message)
        if at > live_from and rng.random() < 0.02:
            simulation.turn()
    simulation.wall = max(simulation.wall, end) + 10 * MINUTE
    report = simulation.report()

    assert abs(millis(report["now"]) - simulation.wall) < HOUR
    ordinary = {key: cells for key, cells in reported_counts(report).items() if key[0] is None}
    assert ordinary == expected_counts(predictions + labels, model, millis(report["now"]))
    odd = [topic for _, topic, message in arrivals if message["ts"] is None]
    assert report["input"]["expired"] <= odd.count("predictions")
    assert report["input"]["orphans"] + report["input"]["waiting_labels"] <= odd.count("labels")
    covered = reported_windows(report)[None, None, windows[-1], "recent"]["covered"]
    assert covered == pytest.approx(min(days * DAY / millis(windows[-1]), 1), abs=0.015)


@pytest.mark.parametrize("seed", range(4))
def test_old_predictions_sent_through_live_topics_get_their_labels_in_any_order(seed, monkeypatch):
    rng, model = random.Random(seed), MODEL | {"horizon": "30d", "windows": ["7d"], "bucket": "1d"}
    simulation = Simulation(monkeypatch, rng, model, T0 + 33 * DAY, predictions=3, labels=2)
    live = {"id": "live", "score": 0.5, "ts": simulation.wall}
    simulation.write("predictions", live)
    simulation.report()
    predictions, labels = calibrated(3000, days=2)
    for label in labels:
        simulation.write("labels", label, timestamp=label["ts"])
    if seed % 2:
        simulation.report()
        simulation.wall += 23 * HOUR
        simulation.report()
    for prediction in predictions:
        simulation.write("predictions", prediction, timestamp=prediction["ts"])
    report = simulation.report()
    assert reported_counts(report) == expected_counts([live, *predictions, *labels], model, millis(report["now"]))
    assert (report["input"]["orphans"], report["input"]["waiting_labels"]) == (0, 0)


def test_a_label_is_an_orphan_once_kafka_has_been_read_past_its_wait(monkeypatch):
    simulation = Simulation(monkeypatch, random.Random(0), MODEL, T0 + 9 * DAY, events=1)
    simulation.write("events", {"id": "lost", "label": 1, "ts": T0})
    simulation.write("events", {"id": "a", "score": 0.5, "ts": simulation.wall})
    for hours, waiting in ((0, 1), (23, 1), (2, 0)):
        simulation.wall += hours * HOUR
        counts = simulation.report()["input"]
        assert (counts["waiting_labels"], counts["orphans"]) == (waiting, 1 - waiting)
        assert simulation.engine.models["m"].ledger.unmatched_labels == 1
