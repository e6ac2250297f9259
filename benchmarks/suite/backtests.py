"""The CPU time of whole replays, taking turns with the first release's; and how it grows with rows and buckets."""

import compileall
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from benchmarks.errors import BenchmarkError
from benchmarks.options import Options
from benchmarks.process import ROOT, first_release, python, run
from benchmarks.suite import following
from benchmarks.table import Row

MODEL = following.MODEL | {"bucket": "1h", "windows": ["1d", "7d"], "threshold": 0.5}
_RUNS = 3
_START, _DAY = 1_767_225_600, 86_400


def measure(options: Options) -> Iterator[Row]:
    earlier = first_release(options.folder)
    compileall.compile_dir(earlier, quiet=1)
    cases = {"60 models, 14 days": _simulated(options.folder, 60, days=14, rows=options.scaled(168_000))}
    if options.data is None:
        yield Row("real data", 0, "sets", note="left out; name its folder with --data")
    for name, (files, threshold) in following.DATA.items() if options.data else ():
        config = _config(options.folder / f"{name}.yaml", {"m": MODEL | {"threshold": threshold}})
        cases[name] = ["-c", config, *(options.data / file for file in files)]
    for name, arguments in cases.items():
        pairs = [[_replay(arguments, source) for source in (ROOT, earlier)] for _ in range(options.scaled(_RUNS))]
        if any(ours[1] != theirs[1] for ours, theirs in pairs):
            raise BenchmarkError(f"{name}: the two releases count other predictions or labels")
        ratios = [theirs[0] / ours[0] for ours, theirs in pairs]
        ours, theirs = (median(seconds for seconds, _ in side) for side in zip(*pairs, strict=True))
        note = f"{ours:.1f} CPU s against {theirs:.1f}; {min(ratios):.2f} to {max(ratios):.2f} in {len(ratios)} runs"
        yield Row(f"{name}, against the first release", median(ratios), "times as fast", at_least=3, note=note)

    rows = options.scaled(500_000)
    small, _ = _replay(_simulated(options.folder, 1, days=20, rows=rows), ROOT)
    for name, days, more_rows in (("rows", 20, 10 * rows), ("buckets", 200, rows)):
        large, _ = _replay(_simulated(options.folder, 1, days, more_rows), ROOT)
        note = f"{large:.1f} CPU s, against {small:.1f} for {rows:,} predictions in 480 buckets"
        yield Row(f"ten times the {name}", large / small, "times the CPU", at_most=10, note=note)


def _replay(arguments: list[object], source: Path) -> tuple[float, tuple[int, int]]:
    """The CPU seconds, and the predictions and labels that it accepted."""
    finished = run(*python("monitor", "replay", *arguments, "--json"), folder=source)
    counts = json.loads(finished.output)["input"]
    return finished.cpu_seconds, (counts["predictions"], counts["labels"])


def _config(path: Path, models: dict[str, object]) -> Path:
    path.write_text(json.dumps({"models": models}))
    return path


def _simulated(folder: Path, models: int, days: int, rows: int) -> list[object]:
    """The arguments that replay calibrated scores, whose labels take 4 hours on average."""
    random, names = np.random.default_rng(0), np.array([f"m{number}" for number in range(models)])
    ts, score = _START + np.sort(random.integers(days * _DAY, size=rows)), random.beta(0.6, 3, rows)
    shared = {"id": np.arange(rows), "model": random.choice(names, rows)}
    label_ts = ts + np.minimum(random.exponential(_DAY / 6, rows), _DAY - 1).astype(np.int64)
    stem = f"{models}-{days}-{rows}"
    files = folder / f"{stem}-predictions.parquet", folder / f"{stem}-labels.parquet"
    parquet.write_table(pa.table(shared | {"ts": ts, "score": score}), files[0])
    parquet.write_table(pa.table(shared | {"ts": label_ts, "label": random.random(rows) < score}), files[1])
    return ["-c", _config(folder / f"{stem}.yaml", dict.fromkeys(names.tolist(), MODEL)), *files]
