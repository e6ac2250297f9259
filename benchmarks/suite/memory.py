"""Resident memory for each prediction held. Each case fills an engine in a process of its own."""

import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from benchmarks.daemon import MODEL
from benchmarks.errors import BenchmarkError
from benchmarks.options import Options
from benchmarks.table import Row
from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.config.times import DAY, HOUR, wall_clock
from monitor.engine.engine import Engine
from monitor.engine.reporting import build_report
from monitor.intake.batch import Batch
from monitor.intake.raw import RawRows
from monitor.intake.rows import RowReader

HELD_FOR = 8 * DAY  # the model's horizon and its longest window
STREAM = 12 * DAY  # so a third of all rows expire
BATCH = 10_000


@dataclass(frozen=True)
class Footprint:
    """Bytes are those beyond what the process had before it made the engine."""

    held: int
    final: int
    peak: int


def measure(options: Options) -> Iterator[Row]:
    for case, segments, target in [("no optional columns", [], 48), ("one segment field", ["region"], 64)]:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            footprint = process.submit(_fill, options.scaled(10_000_000), segments).result()
        for moment, size in [("final", footprint.final), ("peak", footprint.peak)]:
            note = f"{footprint.held:,} held in {size / 1e6:,.0f} MB"
            yield Row(f"{case}: {moment}", size / footprint.held, "bytes a prediction", at_most=target, note=note)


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


def _fill(held: int, segments: list[str]) -> Footprint:
    config = Config(models={"fraud": MODEL | {"segments": segments}})
    before = resident("VmRSS")
    engine = Engine(config, Counter())
    for batch, now in stream(config, held):
        engine.ingest(batch)
        engine.advance(now)
        while not engine.slide():
            pass
    engine.sweep_at(now)

    if (accepted := build_report(engine).input.predictions) != (total := held * STREAM // HELD_FOR):
        raise BenchmarkError(f"the engine accepted {accepted} of {total} predictions")
    return Footprint(engine.models["fraud"].windows.held, resident("VmRSS") - before, resident("VmHWM") - before)


def resident(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+) kB", Path("/proc/self/status").read_text())[0])
