"""From bytes to column batches, for each shape of message. No broker and no ledger take part."""

import json
import logging
import time
from collections.abc import Iterator
from typing import Any

from benchmarks.errors import BenchmarkError
from benchmarks.options import Options
from benchmarks.table import Row
from benchmarks.traffic import NESTED_AT, Traffic
from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.config.times import wall_clock
from monitor.intake.messages import MessageReader
from monitor.intake.rejects import RejectLog

START = 1_767_225_600_000
FIELDS = ["id", "score", "ts", "model", "version", "region"]
ROWS_A_POLL = 10_000
ROUNDS = 7
UNIT = "CPU s per million rows"


def measure(options: Options) -> Iterator[Row]:
    count = options.scaled(1000) * 100
    flat, nested = _predictions(count, nested=False), _predictions(count, nested=True)
    rows = list(map(json.loads, flat))
    hundreds = [_as_lists(rows[start : start + 100]) for start in range(0, count, 100)]
    in_strings = [json.dumps(row | {"score": json.dumps({"p": [0, row["score"]]})}).encode() for row in rows]
    untimed = [row | {"ts": -row["ts"]} for row in rows]
    bad_flat = [json.dumps(row).encode() for row in untimed]
    bad_hundreds = [_as_lists(untimed[start : start + 100]) for start in range(0, count, 100)]
    logging.getLogger(RejectLog.__module__).setLevel(logging.ERROR)

    shapes = {
        "flat JSON": (flat, {}),
        "nested, 1 KB": (nested, {field: f"{NESTED_AT}.{field}" for field in FIELDS}),
        "100 rows a message": (hundreds, {}),
        "a score in JSON in a string": (in_strings, {"score": "score.p[1]"}),
        "flat JSON, each rejected for its ts": (bad_flat, {}),
        "100 rows a message, each rejected for its ts": (bad_hundreds, {}),
    }
    rounds = [{name: _cost(*shape, count, "rejected" in name) for name, shape in shapes.items()} for _ in range(ROUNDS)]
    best = {name: min(costs[name] for costs in rounds) for name in shapes}
    for name, cost in best.items():
        yield Row(name, cost, UNIT)
    yield Row("nested against flat", best["nested, 1 KB"] / best["flat JSON"], "times", at_most=3)


def _predictions(count: int, *, nested: bool) -> list[bytes]:
    traffic = Traffic(count, START, START + 10**8, mean_delay=1000, longest_delay=1000, nested=nested)
    return [event.message for event in traffic if not event.is_label]


def _as_lists(rows: list[dict[str, Any]]) -> bytes:
    return json.dumps(rows[0] | {field: [row[field] for row in rows] for field in ("id", "score")}).encode()


def _cost(messages: list[bytes], fields: dict[str, str], rows: int, bad: bool) -> float:
    config = Config.model_validate({"models": {"fraud": {"threshold": 0.5, "horizon": "1d", "segments": ["region"]}}})
    reader = MessageReader(config, Layout.model_validate({"fields": fields}))
    poll = ROWS_A_POLL * len(messages) // rows
    started, accepted, rejects = time.process_time(), 0, RejectLog()
    for start in range(0, len(messages), poll):
        reading = reader.read(messages[start : start + poll], wall_clock())
        rejects.add(reading.rejections, str)
        accepted += len(reading.batch.predictions)
    if (accepted, rejects.counts.total()) != ((0, rows) if bad else (rows, 0)):
        raise BenchmarkError(f"of {rows} rows, {accepted} were accepted and {rejects.counts.total()} rejected")
    return (time.process_time() - started) / rows * 1e6
