"""`monitor.replay`, against a plain loop and the command."""

import json
import subprocess
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import yaml

import monitor
from monitor.errors import MonitorError
from tests.daemon.test_run import assert_exact
from tests.servers.daemon import COMMAND
from tests.store.test_store import Stored
from tests.streams import MODEL, calibrated, in_time_order

COARSE = MODEL | {"bucket": "12h"}
CONFIG = {"models": {"m": COARSE}}
PREDICTIONS, LABELS = calibrated(600, days=4)
MESSAGES = in_time_order(PREDICTIONS, LABELS)


def frame(rows):
    return pd.DataFrame(rows).assign(ts=lambda own: pd.to_datetime(own.ts, unit="ms"))


def unusual_pandas(rows):
    """Shuffled, indexed by id, in another time zone, with nullable and categorical columns."""
    own = frame(rows).sample(frac=1, random_state=0).convert_dtypes()
    own["ts"] = own.ts.dt.tz_localize("UTC").dt.tz_convert("America/St_Johns").dt.as_unit("ns")
    types = {"label": "boolean"} if "label" in own else {"region": "category", "score": "Float32"}
    return (
        own.astype(types)
        .assign(month=pd.Period("2026-01"), sparse=pd.arrays.SparseArray([0] * len(own)))
        .set_index("id")
    )


def polars(rows):
    own = pl.DataFrame(rows).with_columns(pl.from_epoch("ts", "ms").dt.convert_time_zone("Asia/Kolkata"))
    return own.with_columns(pl.col("region").cast(pl.Categorical)) if "region" in own else own


@pytest.mark.parametrize("make", [list, frame, unusual_pandas, polars, pa.Table.from_pylist])
def test_tables_of_any_library_give_the_counts_of_a_plain_loop(make):
    report = monitor.replay(CONFIG, make(LABELS), make(PREDICTIONS)).to_dict()
    assert_exact(report, MESSAGES, COARSE)
    assert report["input"]["rejected"] == {}


def test_one_frame_may_hold_scores_and_the_labels_that_have_come():
    known = frame(LABELS[:500]).rename(columns={"ts": "label_ts"}).astype({"label": "boolean"})
    joined = frame(PREDICTIONS).merge(known, on="id", how="left").rename(columns={"score": "p"})
    assert_exact(monitor.replay(CONFIG, joined, fields={"score": "p"}).to_dict(), PREDICTIONS + LABELS[:500], COARSE)


def test_a_printed_result_shows_its_warnings():
    result = monitor.replay(CONFIG, PREDICTIONS, [label | {"id": f"x{label['id']}"} for label in LABELS])
    [warning] = [each for each in result.report.warnings if each.name == "unmatched_labels"]
    assert warning.message in repr(result)


def test_the_ranges_of_pandas_cut_are_segments():
    rows = frame(PREDICTIONS).assign(region=lambda own: pd.cut(own.score, [-1, 0.5, 1]))
    segments = [series.segment["region"] for series in monitor.replay(CONFIG, rows).report.series if series.segment]
    assert sorted(segments) == ["(-1.0, 0.5]", "(0.5, 1.0]"]


def test_it_gives_what_the_command_prints_publishes_and_saves(tmp_path):
    config, file, events = tmp_path / "monitor.yaml", tmp_path / "rows.jsonl", tmp_path / "events.jsonl"
    config.write_text(yaml.safe_dump(CONFIG))
    file.write_text("\n".join(map(json.dumps, MESSAGES)))
    arguments = ["replay", "-c", config, file, "--json", "--events", events]
    printed = json.loads(subprocess.check_output([*COMMAND, *arguments]))
    assert monitor.replay(config, file).to_dict() == printed
    result = monitor.replay(CONFIG, [pd.DataFrame(MESSAGES)], save_state=tmp_path / "state")
    assert result.to_dict() == printed
    assert result.events == list(map(json.loads, events.read_text().splitlines())) != []
    assert_exact(Stored(tmp_path / "state", models={"m": COARSE}).report(MESSAGES[-1]["ts"]), MESSAGES, COARSE)


@pytest.mark.parametrize(
    "until",
    [
        "2026-01-03T00:00:00Z",
        date(2026, 1, 3),
        datetime(2026, 1, 3, tzinfo=UTC),
        pd.Timestamp("2026-01-03 09:00", tz="Asia/Tokyo"),
        np.datetime64("2026-01-03", "ns"),
        1767398400,
    ],
)
def test_until_is_any_kind_of_time(until):
    assert monitor.replay(CONFIG, MESSAGES, until=until).report.now == "2026-01-03T00:00:00Z"


def test_inputs_say_which_topic_a_table_is_of():
    inputs = [{"topic": "table"}, {"topic": "disputes", "fields": {"label": {"value": 1}}}]
    positives = [label for label in LABELS if label["label"]]
    tables = {"table": PREDICTIONS, "disputes": frame(positives).drop(columns="label")}
    assert_exact(monitor.replay(CONFIG | {"inputs": inputs}, inputs=tables).to_dict(), PREDICTIONS + positives, COARSE)
    with pytest.raises(MonitorError, match=r"table 1: say which input reads it, with inputs=\{TOPIC: table 1\}"):
        monitor.replay(CONFIG | {"inputs": inputs}, *tables.values())


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ([frame(PREDICTIONS), CONFIG], {}, "the first argument is the configuration"),
        ([{"model": {}}, MESSAGES], {}, "config: model: unknown key; did you mean models"),
        ([{"threshold": 0.5}, MESSAGES], {}, "config: threshold: unknown key; .* move it to its section"),
        ([CONFIG, {"id": [1], "score": [0.1], "ts": [datetime(2200, 1, 2, tzinfo=UTC)]}], {}, "ts is 2200-01-02T00:00"),
        ([CONFIG, np.zeros(3)], {}, "table 1: expected a path, or .* not ndarray"),
        ([CONFIG, {"id": [1], "score": [0.1, 0.2]}], {}, "table 1: .*length"),
        ([CONFIG, frame(PREDICTIONS)[:0]], {}, "table 1: no usable row"),
        ([CONFIG, frame(PREDICTIONS).drop(columns="id")], {}, r"with fields=\{'id': 'COLUMN'\}"),
        ([CONFIG, MESSAGES], {"until": "soon"}, "^until soon: expected"),
        ([CONFIG], {"inputs": {"labels": LABELS}}, "inputs: labels is not among"),
    ],
)
def test_a_mistaken_call_says_what_to_do(arguments, keywords, message):
    with pytest.raises(MonitorError, match=message):
        monitor.replay(*arguments, **keywords)
