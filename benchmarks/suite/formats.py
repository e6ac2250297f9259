"""Intake of Avro, Protobuf and `classes`, each beside flat JSON; and `send`, on a real broker."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa
from pyarrow import csv

from benchmarks.errors import BenchmarkError
from benchmarks.inputs import PARTITIONS, kafka, require
from benchmarks.options import Options
from benchmarks.process import python, run
from benchmarks.suite.intake import ROWS_A_POLL, START, UNIT
from benchmarks.table import Row, figure
from benchmarks.traffic import Traffic
from monitor.config.root import Config
from monitor.config.times import wall_clock
from monitor.intake.messages import MessageReader
from tests.protos import DESCRIPTOR_SET, Scored
from tests.servers.registry import Gateway, apicurio, needed_programs, record

CLASSES = ["hate", "spam", "violence", "sexual", "self_harm", "scam"]
FEATURES = 36
MODEL = {"threshold": 0.5, "horizon": "1d", "segments": ["region"]}
ROUNDS = 5


def measure(options: Options) -> Iterator[Row]:
    traffic = Traffic(options.scaled(500) * 100, START, START + 10**8, mean_delay=1000, longest_delay=1000)
    events = [json.loads(event.message) for event in traffic if not event.is_label]
    yield from _intake([{key: own[key] for key in ("id", "score", "ts", "region")} for own in events], options)
    yield from _send(options.scaled(300_000), options)


def _intake(rows: list[dict[str, Any]], options: Options) -> Iterator[Row]:
    require(*needed_programs())
    (types := options.folder / "shop.desc").write_bytes(DESCRIPTOR_SET)
    protobuf, avro = {"protobuf": {"descriptor_set": types, "message": "shop.Scored"}}, {"format": "registry"}
    kinds = {"id": "string", "score": "double", "ts": {"type": "long", "logicalType": "timestamp-millis"}}
    kinds["region"] = "string"
    features = {f"feature{number}": number / 7 for number in range(FEATURES)}

    def as_protobuf(row: dict[str, Any], **more: Any) -> bytes:
        return Scored(**row | {"ts": {"seconds": row["ts"] // 1000}}, **more).SerializeToString()

    def as_json(row: dict[str, Any], **more: Any) -> bytes:
        return json.dumps(row | more).encode()

    with apicurio(options.folder) as url, closing(Gateway(url)) as registry:
        wide = registry.avro(record("Scored", **kinds, **{name: ["null", "double"] for name in features}))
        shapes: dict[str, tuple[Callable[[Any], bytes], dict[str, Any]]] = {
            "JSON": (as_json, {}),
            "Avro": (registry.avro(record("Scored", **kinds)), avro),
            f"Avro, with {FEATURES} features": (lambda row: wide(row | features), avro),
            "Protobuf": (as_protobuf, protobuf),
            f"Protobuf, with {FEATURES} features": (lambda row: as_protobuf(row, features=features.values()), protobuf),
            "six `classes`, scores in an object": (
                lambda row: as_json(row, score=dict.fromkeys(CLASSES, row["score"])),
                {"classes": CLASSES},
            ),
            "six `classes`, scores in a list": (
                lambda row: as_json(row, score=[row["score"]] * 6),
                {"classes": CLASSES},
            ),
            "six `classes`, labels as lists": (
                lambda row: as_json(row, score=None, label=CLASSES[: int(row["score"] * 4)]),
                {"classes": CLASSES},
            ),
        }
        cases = {name: (list(map(encode, rows)), layout, url) for name, (encode, layout) in shapes.items()}
        rounds = [{name: _cost(*case) for name, case in cases.items()} for _ in range(ROUNDS)]
    for name in shapes:
        yield Row(name, min(costs[name] for costs in rounds), UNIT.replace("rows", "messages"))


def _cost(messages: list[bytes], layout: dict[str, Any], url: str) -> float:
    models = dict.fromkeys(layout.get("classes", ["fraud"]), MODEL)
    settings = {"models": models, "inputs": [{"topic": "t", **layout}], "schema_registry": {"url": url}}
    config = Config.model_validate(settings)
    reader = MessageReader(config, *config.inputs)
    reader.read(messages[:1], wall_clock())  # fetches the schema
    started, accepted = time.process_time(), 0
    for start in range(0, len(messages), ROWS_A_POLL):
        accepted += len(reader.read(messages[start : start + ROWS_A_POLL], wall_clock()).batch)
    if accepted != len(messages) * len(models):
        raise BenchmarkError(f"{len(messages)} messages gave {accepted} events")
    return (time.process_time() - started) / len(messages) * 1e6


def _send(count: int, options: Options) -> Iterator[Row]:
    export, config = options.folder / "export.csv", options.folder / "send.yaml"
    rows = range(count)
    columns = {"id": [f"{n:036}" for n in rows], "ts": [START + n for n in rows], "label": [n % 2 for n in rows]}
    csv.write_csv(pa.table(columns), export)
    with kafka() as topics:
        topic = topics.create(PARTITIONS)
        settings = {"kafka": {"brokers": [topics.address]}, "inputs": [{"topic": topic}], "models": {"fraud": MODEL}}
        config.write_text(json.dumps(settings))
        finished = run(*python("monitor", "send", "-c", config, "--topic", topic, export))
    if not finished.output.startswith(f"Sent {count:,} "):
        raise BenchmarkError(finished.output)
    note = f"{count:,} rows in {figure(finished.wall_seconds)} s wall, as a whole process"
    yield Row("`send` of labels in CSV", finished.cpu_seconds / count * 1e6, UNIT, note=note)
