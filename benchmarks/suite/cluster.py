"""Replicas against the single daemon: CPU, memory, the time to fail over, and the same report from real data."""

import csv
import gzip
import json
import os
import signal
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from benchmarks.daemon import MODEL, Daemon
from benchmarks.errors import BenchmarkError
from benchmarks.inputs import Inputs, fresh_inputs, kafka
from benchmarks.options import Options
from benchmarks.peers.job import HOUR_MS
from benchmarks.suite.memory import stream
from benchmarks.table import Row
from benchmarks.traffic import Event, Traffic
from monitor.cluster.rewrite import most_records
from monitor.cluster.shard_record import PartitionProgress, ReaderProgress, ShardRecord, address
from monitor.config.cluster import ClusterConfig
from monitor.config.root import Config
from monitor.engine.engine import Engine
from monitor.intake.batch import Batch
from monitor.kafka.bookmarks import Bookmarks
from monitor.kafka.reader import Partition
from monitor.store.directory import Directory
from monitor.store.store import Store
from monitor.window.clock import Mark
from tests.oracle import reported_counts
from tests.servers.topics import Topics, eventually

Report = dict[str, Any]

SHARDS = 6
FLIGHTS = {"threshold": 0.12, "horizon": "1d", "windows": ["1d", "7d"], "segments": ["carrier", "origin"]}


def measure(options: Options) -> Iterator[Row]:
    with kafka() as topics:
        if options.data:
            yield _flights(topics, options.data, options.folder)
        yield from _costs(topics, options)
        yield from _failover(topics, options)


class Replicas:
    def __init__(self, inputs: Inputs, folder: Path, shards: int, cleanup: ExitStack, **settings: Any) -> None:
        self.name, self.live = uuid.uuid4().hex, list[Daemon]()
        self._inputs, self._folder, self._cleanup = inputs, folder, cleanup
        self._settings = settings | {
            "cluster": {"name": self.name, "shards": shards},
            "kafka": {"brokers": [inputs.broker], "thresholds_topic": self.name},
        }

    def add(self, **settings: Any) -> None:
        folder = self._folder / uuid.uuid4().hex
        folder.mkdir()
        self.live.append(self._cleanup.enter_context(Daemon(self._inputs, folder, **self._settings, **settings)))

    def await_report(self, events: int) -> tuple[Daemon, Report]:
        return _await_report(self.live, lambda report: _events(report) >= events)

    def await_even(self, shards: int) -> None:
        for replica in self.live:
            replica.await_answer("/metrics", lambda text: f"cluster_shards {shards // len(self.live)}" in text)


@contextmanager
def _cluster(inputs: Inputs, folder: Path, size: int, shards: int = SHARDS, **settings: Any) -> Iterator[Replicas]:
    with ExitStack() as cleanup:
        replicas = Replicas(inputs, folder, shards, cleanup, **settings)
        for _ in range(size):
            replicas.add()
        yield replicas


def _flights(topics: Topics, data: Path, folder: Path) -> Row:
    def events(name: str) -> Iterator[Event]:
        with gzip.open(data / f"flights-{name}.csv.gz", "rt") as file:
            for row in csv.DictReader(file):
                numbers = {field: json.loads(row[field]) for field in ("score", "label") if field in row}
                yield Event(
                    name == "labels", int(time.time() * 1000), row["id"].encode(), json.dumps(row | numbers).encode()
                )

    models = {"flights": FLIGHTS}
    with fresh_inputs(topics) as inputs:
        count = sum(inputs.produce(events(name), 500, linger_ms=100) for name in ("predictions", "labels"))
        with _cluster(inputs, folder, 3, models=models) as replicas, Daemon(inputs, folder, models=models) as single:
            replicas.await_even(SHARDS)
            _, ours = replicas.await_report(count)
            _, theirs = _await_report([single], lambda report: _events(report) >= count)
    _check_counts(ours, theirs)
    if (best := _best(ours)) != _best(theirs):
        raise BenchmarkError(f"the replicas recommend {best}, and the single daemon {_best(theirs)}")
    note = f"{count:,} events; best and recommended thresholds in both: {best}"
    return Row(
        "flights: windows with the single daemon's counts, on 3 replicas",
        len(reported_counts(ours)),
        "windows",
        note=note,
    )


def _costs(topics: Topics, options: Options) -> Iterator[Row]:
    """A backlog of eight days, which is all held. CPU is that of whole processes, with their start."""
    end = int(time.time() * 1000) // HOUR_MS * HOUR_MS
    traffic = Traffic(options.scaled(4_000_000), end - 192 * HOUR_MS, end, 4 * HOUR_MS, 23 * HOUR_MS)
    with fresh_inputs(topics) as inputs:
        events = inputs.produce(traffic, 500, linger_ms=1000)
        with Daemon(inputs, options.folder) as single:
            _, alone = _await_report([single], lambda report: _events(report) >= events)
            single_cpu, memory = single.cpu_seconds(), _resident(single)
        yield Row("single daemon: CPU", single_cpu / events * 1e6, "s a million events", note=f"{events:,} events")
        yield Row("single daemon: memory", memory, "MB")
        for size in (1, 2, 3):
            with _cluster(inputs, options.folder, size) as replicas:
                _check_counts(replicas.await_report(events)[1], alone)
                cpu, memory = sum(each.cpu_seconds() for each in replicas.live), max(map(_resident, replicas.live))
                state = max(_metric(each, "state_bytes") for each in replicas.live) / 1e6
                time.sleep(20)
                idle = (sum(each.cpu_seconds() for each in replicas.live) - cpu) / 20 / size
            note = f"{cpu / events * 1e6:.2f} s a million events"
            yield Row(f"cluster of {size}: CPU", cpu / single_cpu, "times the single daemon's", at_most=2, note=note)
            yield Row(f"cluster of {size}: memory of the largest", memory, "MB", note=f"{state:.0f} MB of it is state")
            yield Row(f"cluster of {size}: CPU of each with no input", idle * 100, "% of a core")


def _failover(topics: Topics, options: Options) -> Iterator[Row]:
    """Two shards on two replicas, and the decider is killed.

    Each shard's partition also has nearly as many small records as it can gather before it is rewritten.
    """
    held, state = options.scaled(10_000_000), options.folder / "seed"
    events = _checkpoint(state, 2 * held)
    with fresh_inputs(topics) as inputs, _cluster(inputs, options.folder, 0, shards=2) as replicas:
        started = time.monotonic()
        replicas.add(state_dir=str(state))
        replicas.live[0].await_answer("/readyz")
        yield Row("seeding from a checkpoint", time.monotonic() - started, "s", note=f"{2 * held:,} predictions")
        records = int(0.9 * most_records(ClusterConfig(name=replicas.name, shards=2), held))
        _trickle(topics, inputs, f"{replicas.name}-rows", records)
        events += 2 * records
        replicas.add()
        replicas.await_even(2)
        decider, before = replicas.await_report(events)

        os.kill(decider.pid, signal.SIGKILL)
        started = time.monotonic()
        replicas.live.remove(decider)
        survivor, after = replicas.await_report(events)
        seconds, rows = time.monotonic() - started, _metric(survivor, "rows_held") / 2
    if before["input"]["predictions"] != after["input"]["predictions"]:
        raise BenchmarkError(f"the input counts changed from {before['input']} to {after['input']}")
    _check_counts(after, before)
    note = f"{rows:,.0f} rows and {records:,} small records a shard"
    yield Row("from killing the decider to a report that is not behind", seconds, "s", at_most=60, note=note)


def _checkpoint(path: Path, held: int) -> int:
    """Returns how many events it has counted."""
    config = Config(models={"fraud": MODEL})
    engine = Engine(config, Counter())
    for batch, _ in stream(config, held):
        engine.ingest(batch)
    with closing(Directory(path)) as directory:
        engine.advance(engine.models["fraud"].ledger.newest_prediction)
        while not engine.slide():
            pass
        store = Store(directory)
        store.write(store.take(engine, Bookmarks()))
    return engine.accepted["predictions"] + engine.accepted["labels"]


def _trickle(topics: Topics, inputs: Inputs, rows_topic: str, count: int) -> None:
    """What a reader writes to each shard on a slow stream: a prediction, a label and a progress. They are repeats."""
    config = Config(models={"fraud": MODEL})
    *_, (predictions, now), (labels, _) = stream(config, 1000)
    partitions = [Partition(topic, number) for topic in (inputs.predictions, inputs.labels) for number in range(2)]
    ending = ShardRecord(
        progress=ReaderProgress(0, [PartitionProgress(at, Mark(now, now), idle=False) for at in partitions], {})
    )
    batch = Batch(predictions.predictions[:1], labels.labels[:1])
    ((_, record),) = address([batch], [ending])
    for shard in range(2):
        topics.produce(rows_topic, [record] * count, partition=shard)


def _await_report(daemons: list[Daemon], wanted: Callable[[Report], bool]) -> tuple[Daemon, Report]:
    """The first that is wanted and not behind, with its daemon."""

    def attempt() -> tuple[Daemon, Report] | None:
        for daemon in daemons:
            daemon.check_alive()
            try:
                report = json.loads(daemon.get("/api/report"))
            except OSError:  # not listening yet, or not the decider
                continue
            if wanted(report) and report["series"][0]["recommendation"]["hold"] != "behind":
                return daemon, report
        time.sleep(0.3)
        return None

    return eventually(attempt, 3600)


def _events(report: Report) -> int:
    return sum(report["input"][count] for count in ("predictions", "labels", "duplicates"))


def _check_counts(ours: Report, theirs: Report) -> None:
    if reported_counts(ours) != reported_counts(theirs):
        hours = {datetime.fromisoformat(report["now"]).hour for report in (ours, theirs)}
        raise BenchmarkError("the counts differ" if len(hours) == 1 else "now crossed a bucket's edge; run it again")


def _best(report: Report) -> dict[str, tuple[float, float]]:
    advice = {series["version"]: series["recommendation"] for series in report["series"] if not series["segment"]}
    return {version: (each["best"], each["threshold"]) for version, each in advice.items()}


def _metric(daemon: Daemon, name: str) -> float:
    lines = daemon.get("/metrics").splitlines()
    return sum(float(line.split()[-1]) for line in lines if line.startswith(f"threshold_monitor_{name}"))


def _resident(daemon: Daemon) -> float:
    """In MB."""
    return int(Path(f"/proc/{daemon.pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6
