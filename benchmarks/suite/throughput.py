"""The daemon and its peers, each reading the same backlog from a real broker."""

import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.daemon import Daemon
from benchmarks.errors import BenchmarkError
from benchmarks.frameworks import kafka_streams, quix_streams
from benchmarks.inputs import PARTITIONS, Inputs, fresh_inputs, kafka
from benchmarks.options import Options
from benchmarks.peers.job import HOUR_MS, Counts, Job, read_counts
from benchmarks.process import Finished, python, run
from benchmarks.table import Row, figure
from benchmarks.traffic import Traffic, in_lists
from tests.servers.topics import Topics

OURS, OURS_PURE = "the daemon", "the daemon on kafka-python"
FLOOR, EXPERT, USUAL = "consuming alone", "the expert's loop", "the usual loop"
QUIX, STREAMS = "Quix Streams", "Kafka Streams"

CLIENTS = {OURS: "confluent-kafka", OURS_PURE: "kafka-python"}
_ROUNDS = 3  # in each, every contender runs in turn
CELLS = {"tp": (1, 1), "fp": (1, 0), "fn": (0, 1), "tn": (0, 0)}  # flagged, label


@dataclass(frozen=True)
class Workload:
    predictions: int
    nested: bool
    batch: int

    def __str__(self) -> str:
        return f"{'1 KB' if self.nested else '120 B'}, batches of {self.batch}"

    def traffic(self, options: Options) -> Traffic:
        """Ten days up to now, so that windows slide and the first two days expire."""
        now = int(time.time() * 1000)
        count = options.scaled(self.predictions)
        return Traffic(count, now - 240 * HOUR_MS, now, 4 * HOUR_MS, 23 * HOUR_MS, self.nested)


WORKLOADS = [
    Workload(2_000_000, nested=False, batch=500),
    Workload(2_000_000, nested=False, batch=5),
    Workload(1_000_000, nested=True, batch=500),
    Workload(1_000_000, nested=True, batch=5),
]


def measure(options: Options) -> Iterator[Row]:
    peers = {
        FLOOR: python("benchmarks.peers.floor"),
        EXPERT: python("benchmarks.peers.expert"),
        USUAL: python("benchmarks.peers.usual"),
        QUIX: quix_streams(),
        STREAMS: kafka_streams(options.folder),
    }
    with kafka() as topics:
        for workload in WORKLOADS:
            with fresh_inputs(topics) as inputs:
                events = inputs.produce(workload.traffic(options), workload.batch, linger_ms=1000)
                runs = defaultdict(list)
                for turn in range(_ROUNDS):  # Quix Streams runs once, as it takes longer than all the others together
                    chosen = {name: command for name, command in peers.items() if name != QUIX or not turn}
                    for name, finished in _race(chosen, inputs, events, workload.nested, options.folder):
                        runs[name].append(finished.cpu_seconds)
            cpu = {name: np.array(seconds) for name, seconds in runs.items()}
            for name, seconds in cpu.items():
                yield _median(f"{workload}: {name}", events / seconds, "events/CPU s")
            yield from _ratios(workload, cpu)
            if workload is WORKLOADS[0]:
                yield from _lists(topics, workload.traffic(options), events, np.median(cpu[USUAL]), options.folder)


def _median(measure: str, values: np.ndarray, unit: str, **target: float | None) -> Row:
    note = f"{figure(values.min())} to {figure(values.max())}" if len(values) > 1 else "one run"
    return Row(measure, float(np.median(values)), unit, note=note, **target)


def _lists(topics: Topics, traffic: Traffic, rows: int, usual_on_flat: float, folder: Path) -> Iterator[Row]:
    """The same rows, 100 to a message."""
    with fresh_inputs(topics) as inputs:
        messages = inputs.produce(in_lists(traffic, 100), batch=500, linger_ms=1000)
        with Daemon(inputs, folder) as daemon:
            report, ours = daemon.await_report(rows), daemon.stop().cpu_seconds
        job = Job(inputs.broker, inputs.predictions, inputs.labels, PARTITIONS, messages, False, str(folder))
        usual = run(*python("benchmarks.peers.usual"), *job)
    _check(read_counts(usual.output), report, f"{USUAL} and {OURS}")
    yield Row(f"100 rows a message: {OURS}", rows / ours, "rows/CPU s", note=f"{rows:,} rows; {figure(ours)} s CPU")
    for case, theirs in (("the same messages", usual.cpu_seconds), ("a message a row", usual_on_flat)):
        yield Row(f"100 rows a message: {OURS} against {USUAL} on {case}", theirs / ours, "times as fast", at_least=20)


def _race(
    peers: Mapping[str, list[object]], inputs: Inputs, events: int, nested: bool, folder: Path
) -> Iterator[tuple[str, Finished]]:
    """Run each contender in turn, and check its counts against the daemon's."""
    reports = {}
    for name, client in CLIENTS.items():
        with Daemon(inputs, folder, client, nested) as daemon:
            reports[name] = daemon.await_report(events)
            yield name, daemon.stop()
    for name, command in peers.items():
        with tempfile.TemporaryDirectory(dir=folder) as state:
            job = Job(inputs.broker, inputs.predictions, inputs.labels, PARTITIONS, events, nested, state)
            finished = run(*command, *job)
        if name != FLOOR:
            for ours, report in reports.items():
                _check(read_counts(finished.output), report, f"{name} and {ours}")
        yield name, finished


def _check(counts: Counts, report: dict[str, Any], who: str) -> None:
    (whole,) = (series for series in report["series"] if series["segment"] is None)
    for window in whole["windows"]:
        start, end = (int(datetime.fromisoformat(window[edge]).timestamp()) // 3600 for edge in ("start", "end"))
        theirs = {name: sum(counts.get((hour, *cell), 0) for hour in range(start, end)) for name, cell in CELLS.items()}
        ours = {name: window[name] for name in CELLS}
        if theirs != ours:
            raise BenchmarkError(f"{who} disagree on {window['window']} {window['view']}: {theirs} and {ours}")


def _ratios(workload: Workload, cpu: Mapping[str, np.ndarray]) -> Iterator[Row]:
    """Each round gives one ratio."""
    for ours, peer, target in [
        (OURS, USUAL, None if workload.nested else 7),
        (OURS, EXPERT, 1),
        (OURS, QUIX, 10),
        (OURS, STREAMS, None if workload.nested else 3),
        (OURS_PURE, USUAL, 1.8),
    ]:
        yield _median(f"{workload}: {ours} against {peer}", cpu[peer] / cpu[ours], "times as fast", at_least=target)
    yield _median(f"{workload}: {OURS} against {FLOOR}", cpu[OURS] / cpu[FLOOR], "times the CPU", at_most=2.5)
