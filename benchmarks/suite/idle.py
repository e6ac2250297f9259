"""The daemon on a slow live stream: its share of a core, and how soon a label shows."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.daemon import SWEEP_SECONDS, Daemon
from benchmarks.errors import BenchmarkError
from benchmarks.inputs import fresh_inputs, kafka
from benchmarks.options import Options
from benchmarks.table import Row
from benchmarks.traffic import Event, Traffic

EVENTS_A_SECOND = 200
SCRAPE_SECONDS = 15
WARM_UP_SECONDS = SWEEP_SECONDS + 1
WATCH_SECONDS = 3 * SWEEP_SECONDS


def measure(options: Options) -> Iterator[Row]:
    scrapes = options.scaled(2)
    seconds = WARM_UP_SECONDS + scrapes * SCRAPE_SECONDS + WATCH_SECONDS
    labels_sent_at: list[float] = []
    with kafka() as topics, fresh_inputs(topics) as inputs, Daemon(inputs, options.folder) as daemon:
        daemon.await_answer("/readyz")
        start = int(time.time() * 1000)
        traffic = Traffic(seconds * EVENTS_A_SECOND // 2, start, start + seconds * 1000, 500, 2000)
        with ThreadPoolExecutor() as pool:
            producing = pool.submit(inputs.produce, _live(traffic, labels_sent_at), batch=500, linger_ms=5)
            time.sleep(WARM_UP_SECONDS)
            share = _share_of_a_core(daemon, scrapes)
            wait = _longest_wait(daemon, labels_sent_at)
            daemon.await_report(producing.result())
    note = f"over {scrapes * SCRAPE_SECONDS} s; a sweep every {SWEEP_SECONDS} s, a scrape every {SCRAPE_SECONDS} s"
    yield Row(f"CPU at {EVENTS_A_SECOND} events a second", 100 * share, "% of a core", at_most=3, note=note)
    note = f"the longest in {WATCH_SECONDS} s"
    yield Row("from sending a label to its count in /metrics", wait, "s", at_most=SWEEP_SECONDS + 1, note=note)


def _live(events: Iterable[Event], labels_sent_at: list[float]) -> Iterator[Event]:
    for event in events:
        time.sleep(max(event.ts / 1000 - time.time(), 0))
        if event.is_label:
            labels_sent_at.append(time.monotonic())
        yield event


def _share_of_a_core(daemon: Daemon, scrapes: int) -> float:
    started, used = time.monotonic(), daemon.cpu_seconds()
    for _ in range(scrapes):
        daemon.get("/metrics")
        time.sleep(SCRAPE_SECONDS)
    return (daemon.cpu_seconds() - used) / (time.monotonic() - started)


def _longest_wait(daemon: Daemon, labels_sent_at: list[float]) -> float:
    """The greatest age that the oldest label not yet counted is seen to reach."""
    ages, deadline = [], time.monotonic() + WATCH_SECONDS
    while time.monotonic() < deadline:
        metrics, seen_at = daemon.get("/metrics"), time.monotonic()
        if (counted := _labels_counted(metrics)) < len(labels_sent_at):
            ages.append(seen_at - labels_sent_at[counted])
        time.sleep(0.05)
    if not ages:
        raise BenchmarkError("no label was sent while /metrics was watched")
    return max(ages)


def _labels_counted(metrics: str) -> int:
    wanted = {"window": "1d", "view": "recent", "point": "current"}
    outcomes = "\n".join(line for line in metrics.splitlines() if line.startswith("threshold_monitor_outcomes{"))
    samples = (sample for family in text_string_to_metric_families(outcomes) for sample in family.samples)
    return int(sum(sample.value for sample in samples if wanted.items() <= sample.labels.items()))
