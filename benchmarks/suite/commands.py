"""The commands that read files, and what it costs just to start. Each is timed as a whole process."""

import json
import timeit
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.daemon import MODEL
from benchmarks.errors import BenchmarkError
from benchmarks.options import Options
from benchmarks.process import python, run
from benchmarks.table import Row, figure
from monitor.client import ThresholdFollower
from tests.servers.broker import free_port

_DAY_MS = 86_400_000


def measure(options: Options) -> Iterator[Row]:
    for name, command in (
        ("`--help`", python("monitor", "--help")),
        ("importing the follower", python("monitor.client")),
    ):
        yield Row(name, min(run(*command).wall_seconds for _ in range(5)), "s", at_most=0.3)
    with ThresholdFollower(f"127.0.0.1:{free_port()}", model="m", default=0.5) as follower:
        lookup = min(timeit.repeat("follower.threshold", globals={"follower": follower}, number=10**6, repeat=3))
    yield Row("a follower look-up", lookup, "µs", at_most=1)
    for rows, target in ((options.scaled(10_000), None), (options.scaled(10_000_000), 2)):
        yield from _sweeps(rows, target, options.folder)
    yield _replay_rate(options.scaled(4_000_000), options.folder)
    if options.data:
        yield from _flights(options.data, options.folder)


def _sweeps(rows: int, target: float | None, folder: Path) -> Iterator[Row]:
    random = np.random.default_rng(0)
    score = random.beta(0.5, 3, rows)
    table = pa.table({"score": score, "label": (random.random(rows) < score).astype(np.int8)})
    for suffix, write in (("csv", csv.write_csv), ("parquet", parquet.write_table)):
        write(table, path := folder / f"scores.{suffix}")
        ours, theirs = (
            run(*python("monitor", "sweep", path, "--json")),
            run(*python("benchmarks.peers.dataframe", path)),
        )
        if abs(json.loads(ours.output)["f1"] - float(theirs.output)) > 1e-9:
            raise BenchmarkError(f"the best F1 differs: {ours.output} and {theirs.output}")
        note = (
            f"{figure(ours.cpu_seconds)} s CPU against {figure(theirs.cpu_seconds)}; "
            f"{figure(ours.wall_seconds)} s wall against {figure(theirs.wall_seconds)}"
        )
        name = f"`sweep` of {rows:,} rows of {suffix}, against pandas and scikit-learn"
        yield Row(name, theirs.cpu_seconds / ours.cpu_seconds, "times as fast", at_least=target, note=note)


def _replay_rate(count: int, folder: Path) -> Row:
    """The stream of the throughput benchmark, as two files."""
    random = np.random.default_rng(0)
    ids = pa.array(str(uuid.UUID(bytes=random.bytes(16))) for _ in range(count))
    ts, score = 20_000 * _DAY_MS + np.sort(random.integers(10 * _DAY_MS, size=count)), random.beta(0.3, 5, count)
    label_ts = ts + np.minimum(random.exponential(_DAY_MS / 6, count), 0.95 * _DAY_MS).astype(np.int64)
    region = pa.array(list("abcdefgh")).take(random.integers(8, size=count))
    labels = pa.table({"id": ids, "ts": label_ts, "label": random.random(count) < score}).sort_by("ts")
    parquet.write_table(
        pa.table({"id": ids, "ts": ts, "score": score, "region": region}), folder / "predictions.parquet"
    )
    parquet.write_table(labels, folder / "labels.parquet")
    finished = _replay(MODEL, [folder / "predictions.parquet", folder / "labels.parquet"], folder)
    if json.loads(finished.output)["input"]["labels"] != count:
        raise BenchmarkError("the replay did not read every label")
    note = f"{2 * count:,} events"
    return Row("`replay` from Parquet", 2 * count / finished.cpu_seconds, "events/CPU s", note=note)


def _flights(data: Path, folder: Path) -> Iterator[Row]:
    files = [data / "flights-predictions.csv.gz", data / "flights-labels.csv.gz"]
    for case, segments, target in (("no segments", [], 10), ("both segment fields", ["carrier", "origin"], 30)):
        finished = _replay(MODEL | {"threshold": 0.12, "segments": segments}, files, folder)
        yield Row(f"`replay` of the flights data in hourly buckets, {case}", finished.wall_seconds, "s", at_most=target)


def _replay(model: dict, files: list[Path], folder: Path):
    (folder / "replay.yaml").write_text(json.dumps({"models": {"m": model}}))
    return run(*python("monitor", "replay", "-c", folder / "replay.yaml", *files, "--json"))
