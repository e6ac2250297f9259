"""Many series and many buckets: memory beyond the ledger, a whole sweep, and a scrape. Also one series' re-sweep."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from urllib.request import ProxyHandler, build_opener

import numpy as np

from benchmarks.errors import BenchmarkError
from benchmarks.options import Options
from benchmarks.suite.memory import resident
from benchmarks.table import Row
from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.config.times import DAY, wall_clock
from monitor.counts.curve import Curve
from monitor.engine.engine import Engine
from monitor.export.http import serving
from monitor.export.latest import LatestReport
from monitor.intake.raw import RawRows
from monitor.intake.rows import RowReader
from monitor.window.spans import tuned_span

END = 20_000 * DAY


def measure(options: Options) -> Iterator[Row]:
    for series, days, targets in ((100, 3, False), (100, 30, False), (1000, 30, True)):
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            megabytes, sweep, scrape = process.submit(_many, series, days, options.scaled(2000 * series)).result()
        case = f"{series:,} series, {days} days of hourly buckets"
        yield Row(f"{case}: memory beyond the ledger", megabytes, "MB", at_most=500 if targets else None)
        yield Row(f"{case}: a whole sweep", sweep, "CPU s", at_most=1 if targets else None)
        yield Row(f"{case}: a scrape", 1000 * scrape, "ms", at_most=100 if targets else None)
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        peak = process.submit(_sparse).result()
    yield Row("5,000 series of 5 predictions: the whole process at its peak", peak, "MB", at_most=300)
    yield from _resweeps(options.scaled(1_000_000))


def _filled(rows: int, days: int, versions: int, values: int) -> Engine:
    model = {"threshold": 0.5, "horizon": "1h", "windows": ["1d", f"{days}d"], "segments": ["shop"] * bool(values)}
    config = Config(models={"m": model | {"costs": {"fn": 10, "fp": 1}}})
    engine, reader, random = Engine(config, Counter()), RowReader(config, Layout()), np.random.default_rng(0)
    for first in range(0, rows, 20_000):
        ids = np.arange(first, min(first + 20_000, rows))
        score = random.beta(0.6, 3, len(ids))
        columns = {
            "id": ids,
            "ts": END - days * DAY + (ids * (days * DAY / rows)).astype(np.int64),
            "score": score,
            "label": random.random(len(ids)) < score,
            "version": random.integers(versions, size=len(ids)),
            "shop": random.integers(max(values, 1), size=len(ids)),
        }
        engine.ingest(reader.read(RawRows(len(ids), columns), wall_clock()).batch)
    engine.sweep_at(END + DAY // 24)
    return engine


def _many(series: int, days: int, rows: int) -> tuple[float, float, float]:
    """Ten versions share the series. A sweep decides, and makes the report, the metrics and the page's data."""
    before, board = resident("VmRSS"), LatestReport()
    engine = _filled(rows, days, versions=10, values=series // 10 - 1)
    sweep = _least(lambda: (engine.decide(caught_up=True), board.post(engine)), time.process_time, 3)
    if len(board.rendered.report.series) != series:
        raise BenchmarkError(f"there are {len(board.rendered.report.series)} series, not {series}")
    ledger = sum(table.nbytes for table in engine.models["m"].ledger.tables.values())
    beyond = resident("VmRSS") - before - ledger
    with serving(board, "127.0.0.1:0") as address:
        opener = build_opener(ProxyHandler({}))
        scrape = _least(lambda: opener.open(f"{address}/metrics").read(), time.perf_counter, 3)
    return beyond / 1e6, sweep, scrape


def _sparse() -> float:
    engine, latest = _filled(25_000, 30, versions=5, values=999), LatestReport()
    for _ in range(3):
        engine.decide(caught_up=True)
        latest.post(engine)
    return resident("VmHWM") / 1e6


def _resweeps(rows: int) -> Iterator[Row]:
    from sklearn.metrics import precision_recall_curve

    random = np.random.default_rng(0)
    score = random.beta(0.6, 3, rows)
    label = random.random(rows) < score
    theirs = _least(lambda: precision_recall_curve(label, score), time.process_time, 3)
    for size in (rows, 10 * rows):
        watch = _filled(size, 7, versions=1, values=0).models["m"]
        span, (series,) = tuned_span(watch.model, END + DAY // 24), watch.ledger.catalogue.versions.values()

        def resweep(watch=watch, series=series, span=span) -> object:
            curve = Curve(watch.windows.histogram(series, span), watch.model)
            return curve.outcomes.precision, curve.outcomes.recall, curve.choose()

        ours = _least(resweep, time.perf_counter, 200)
        yield Row(f"a re-sweep of {size:,} rows", 1e6 * ours, "µs")
        if size == rows:
            yield Row("the same, against `precision_recall_curve`", theirs / ours, "times as fast", at_least=200)


def _least(work: Callable[[], object], clock: Callable[[], float], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return min(times)
