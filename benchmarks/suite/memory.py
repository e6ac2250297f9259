"""Anonymous memory for each prediction held, and the cost of rows that lie on disk. Each case has its own process."""

import re
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.daemon import MODEL
from benchmarks.errors import BenchmarkError
from benchmarks.options import Options
from benchmarks.table import Row
from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.config.times import DAY, HOUR, parse_time, wall_clock
from monitor.engine.commands import Command, plan
from monitor.engine.engine import Engine
from monitor.engine.reporting import build_report
from monitor.intake.batch import NEGATIVE, POSITIVE, Batch
from monitor.intake.raw import RawRows
from monitor.intake.rows import RowReader
from monitor.store.row_files import RowFiles
from tests.row_files import drop_cached_pages, nameless_files

HELD_FOR = 8 * DAY  # the model's horizon and its longest window
STREAM = 12 * DAY  # so a third of all rows expire
BATCH = 10_000
MOVED_TO = 0.12345


def measure(options: Options) -> Iterator[Row]:
    for case, segments in [("no optional columns", []), ("one segment field", ["region"])]:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            yield from process.submit(_case, case, options.scaled(10_000_000), segments, options.folder).result()


def stream(config: Config, held: int) -> Iterator[tuple[Batch, int]]:
    """Predictions and their labels in turn, each batch with its now. So many are held at the end."""
    reader, random = RowReader(config, Layout()), np.random.default_rng(0)
    end, total = wall_clock() // HOUR * HOUR, held * STREAM // HELD_FOR
    for first in range(0, total, BATCH):
        ids = np.arange(first, min(first + BATCH, total))
        ts, count = end - STREAM + (ids * (STREAM / total)).astype(np.int64), len(ids)
        score = random.random(count)
        predictions = {"score": score} | {field: random.integers(8, size=count) for field in config.segments}
        for columns in (predictions, {"label": random.random(count) < score}):
            yield reader.read(RawRows(count, {"id": ids, "ts": ts, **columns}), end).batch, int(ts[-1])


class Oracle:
    """Outcomes by hour, counted from the batches alone."""

    def __init__(self) -> None:
        self._first_hour = (wall_clock() - STREAM - DAY) // HOUR
        self._counts = np.zeros((STREAM // HOUR + 48, 2, 2), np.int64)  # [hour, flagged at MOVED_TO, positive]

    def add(self, pairs: Batch, sign: int = 1) -> None:
        """Each prediction has its label at the same place."""
        hours, flagged = pairs.predictions.ts // HOUR - self._first_hour, pairs.predictions.score >= MOVED_TO
        np.add.at(self._counts, (hours, flagged * 1, (pairs.labels.label == POSITIVE) * 1), sign)

    def check(self, engine: Engine) -> None:
        for window in build_report(engine).series[0].windows:
            start, end = (parse_time(edge) // HOUR - self._first_hour for edge in (window.start, window.end))
            expected = self._counts[start:end].sum(axis=0).ravel().tolist()
            if (counted := [window.tn, window.fn, window.fp, window.tp]) != expected:
                raise BenchmarkError(f"the {window.view} {window.window} window has {counted}, not {expected}")


def _case(case: str, size: int, segments: list[str], folder: Path) -> list[Row]:
    config = Config(models={"fraud": MODEL | {"segments": segments}})
    before, peak, oracle, sample = resident("RssAnon"), 0, Oracle(), []
    engine, batches = Engine(config, allocate=RowFiles(folder).allocate), stream(config, size)
    for (scored, _), (labelled, now) in zip(batches, batches, strict=True):
        for batch in (scored, labelled):
            engine.ingest(batch)
            engine.advance(now)
            _finish_sliding(engine)
            peak = max(peak, resident("RssAnon") - before)
        oracle.add(Batch(scored.predictions, labelled.labels))
        if now > wall_clock() - HELD_FOR + 2 * HOUR:
            rows = np.arange(0, len(scored), max(size // (2 * BATCH), 1))
            sample.append(Batch(scored.predictions[rows], labelled.labels[rows]))
            sample = [Batch.joined(sample)]
    engine.sweep_at(now)
    held, final = engine.models["fraud"].windows.held, resident("RssAnon") - before
    disk = sum(link.stat().st_size for link in nameless_files(folder))
    rows = [
        Row(
            f"{case}: {moment}", size / held, "bytes a prediction", at_most=12, note=f"{held:,} in {size / 1e6:,.0f} MB"
        )
        for moment, size in [("final", final), ("peak", max(peak, final))]
    ]
    rows.append(Row(f"{case}: the rows' files", disk / held, "bytes a prediction"))
    return [*rows, *_from_disk(engine, folder, sample[0], oracle)] if segments else rows


def _from_disk(engine: Engine, folder: Path, sample: Batch, oracle: Oracle) -> Iterator[Row]:
    """Some predictions from all over the windows get the other label, and then the threshold moves."""
    order = np.random.default_rng(0).permutation(len(sample.labels))
    for state, rows in zip(("in the page cache", "on disk"), np.array_split(order, 2), strict=True):
        predictions, old = sample.predictions[rows], sample.labels[rows]
        new = replace(old, ts=old.ts + 1, label=POSITIVE + NEGATIVE - old.label)
        oracle.add(Batch(predictions, old), -1)
        oracle.add(Batch(predictions, new))
        if state == "on disk":
            drop_cached_pages(engine, folder)
        started = time.perf_counter()
        engine.ingest(Batch(predictions[:0], new))
        _finish_sliding(engine)
        yield Row(f"labels for scattered rows {state}", len(new) / (time.perf_counter() - started), "a second")

    for state, threshold in (("in the page cache", 0.54321), ("on disk", MOVED_TO)):
        if state == "on disk":
            drop_cached_pages(engine, folder)
        started, cpu = time.perf_counter(), time.process_time()
        pin = Command(id=state, name="pin", model="fraud", value=threshold, user="benchmark")
        engine.confirm(plan(pin, engine, wall_clock())[0])
        _finish_sliding(engine)
        note = f"{time.process_time() - cpu:.1f} CPU s"
        yield Row(f"a threshold's move, with the rows {state}", time.perf_counter() - started, "s", note=note)
    engine.decide(caught_up=True)
    oracle.check(engine)


def _finish_sliding(engine: Engine) -> None:
    while not engine.slide():
        pass


def resident(name: str, process: int | str = "self") -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+) kB", Path(f"/proc/{process}/status").read_text())[0])
