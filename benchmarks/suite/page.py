"""The page with 1,000 series: how soon it is usable, and what it costs the daemon."""

import gzip
import json
import re
import shutil
import threading
import time
import tracemalloc
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from statistics import median
from typing import Any
from urllib.request import ProxyHandler, Request, build_opener

from benchmarks.daemon import MODEL, Daemon
from benchmarks.errors import BenchmarkError
from benchmarks.inputs import Inputs, fresh_inputs, kafka
from benchmarks.options import Options
from benchmarks.table import Row, figure
from benchmarks.traffic import Event, Traffic
from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.engine.engine import Engine
from monitor.engine.reporting import build_report
from monitor.intake.messages import MessageReader
from monitor.page.data import build_page_data
from tests.servers.browser import CHARTS_DRAWN, chromium

SERIES = 1000
OPEN_PAGES = 10
RUNS = 3
HOUR_MS = 3_600_000
VIEWS = {"overview": "dl.stats", "explorer": "input[type=range]", "segments": "tbody tr", "time": "figure"}
"""With an element that shows when each is usable."""

_REGION = re.compile(rb'"region":"\w+"')


def measure(options: Options) -> Iterator[Row]:
    if not (executable := shutil.which("chromium")):
        raise BenchmarkError("chromium not found: install it")
    now = int(time.time() * 1000)
    events = list(
        _in_many_regions(Traffic(options.scaled(1_000_000), now - 192 * HOUR_MS, now, 4 * HOUR_MS, 23 * HOUR_MS))
    )
    yield from _added_to_a_sweep(events, now)
    with kafka() as topics, fresh_inputs(topics) as inputs:
        inputs.produce(events, batch=500, linger_ms=1000)
        runs = [[_cpu_to_read(inputs, len(events), pages, options) for pages in (0, OPEN_PAGES)] for _ in range(RUNS)]
        alone, watched = map(median, zip(*runs, strict=True))
        note = f"{len(events):,} events; {figure(watched)} s against {figure(alone)} s"
        yield Row(
            f"reading Kafka with {OPEN_PAGES} pages open", watched / alone, "times the CPU", at_most=1.1, note=note
        )

        with Daemon(inputs, options.folder) as daemon, chromium(executable) as browser:
            if len(daemon.await_report(len(events))["series"]) != SERIES:
                raise BenchmarkError(f"the report does not have {SERIES} series; raise --scale")
            yield from _opening(browser, daemon.url)


def _in_many_regions(traffic: Traffic) -> Iterator[Event]:
    regions = cycle([b'"region":"r%d"' % number for number in range(SERIES - 1)])
    for event in traffic:
        yield event if event.is_label else event._replace(message=_REGION.sub(next(regions), event.message))


def _cpu_to_read(inputs: Inputs, events: int, pages: int, options: Options) -> float:
    done = threading.Event()
    with Daemon(inputs, options.folder) as daemon, ThreadPoolExecutor(OPEN_PAGES) as pool:
        daemon.await_answer("/healthz")
        readers = [pool.submit(_keep_open, daemon.url, done) for _ in range(pages)]
        try:
            daemon.await_answer("/metrics", lambda metrics: "\nthreshold_monitor_caught_up 1" in metrics)
            seconds = daemon.cpu_seconds()
        finally:
            done.set()
        daemon.await_report(events)
        for reader in readers:
            reader.result()
    return seconds


def _keep_open(url: str, done: threading.Event) -> None:
    """Ask for all that the views do. Real browsers would take the daemon's cores, and so add sweeps to its run."""
    opener, stamp = build_opener(ProxyHandler({})), None

    def get(path: str) -> bytes:
        with opener.open(Request(url + path, headers={"accept-encoding": "gzip"})) as response:
            return response.read()

    get("/")
    get("/page/plotly.js")
    while not done.wait(1):
        before, stamp = stamp, json.loads(get("/page/status"))["stamp"]
        for series in json.loads(gzip.decompress(get("/page/overview")))["series"] if stamp != before else ():
            for name in ("series/{id}", "timeline/{id}", "segments/{id}/4"):
                get(f"/page/{name.format_map(series)}")


def _added_to_a_sweep(events: list[Event], now: int) -> Iterator[Row]:
    config = Config.model_validate({"models": {"fraud": MODEL}})
    engine, reader = Engine(config, Counter()), MessageReader(config, Layout())
    for start in range(0, len(events), 100_000):
        engine.ingest(reader.read([event.message for event in events[start : start + 100_000]], now * 1000).batch)
    engine.sweep_at(now * 1000)

    builders = [lambda: build_report(engine), lambda: build_page_data(engine)]
    plain, shown = (min(_cpu_seconds(build) for _ in range(2 * RUNS)) for build in builders)
    yield Row(
        "what the page adds to a sweep",
        1000 * (shown - plain),
        "ms CPU",
        note=f"the report takes {figure(1000 * plain)} ms",
    )
    plain, shown = map(_bytes_kept, builders)
    yield Row("what the page keeps in memory", (shown - plain) / 1e6, "MB")


def _cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def _bytes_kept(build: Callable[[], object]) -> int:
    tracemalloc.start()
    _kept = build()
    size, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return size


def _opening(browser: Any, url: str) -> Iterator[Row]:
    """From the start of navigation, by the browser's own clock, with nothing in its cache."""
    for view, sign in VIEWS.items():
        usable, drawn = [], []
        for _ in range(RUNS):
            with browser.new_context() as context:
                page = context.new_page()
                page.goto(f"{url}#{view}", wait_until="commit")
                for times, condition in ((usable, f"document.querySelector('{sign}')"), (drawn, CHARTS_DRAWN)):
                    times.append(page.wait_for_function(f"() => {condition} && performance.now()").json_value() / 1000)
        note = f"its charts are drawn by {figure(median(drawn))} s" * (view != "segments")
        yield Row(f"#{view} is usable", median(usable), "s", at_most=1, note=note)
