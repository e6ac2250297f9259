"""Files are read by the mapping that topics are."""

import json

import pyarrow as pa
import pyarrow.parquet
import pytest

from monitor.errors import MonitorError

PLAIN = "id,ts,score,label\na,10,0.7,1\nb,20,0.2,0\n"
LAYOUT = {
    "topic": "events",
    "where": {"kind": "scored"},
    "fields": {"id": ["key", "out.id"], "score": "out.p"},
    "score_class": 1,
    "labels": {"positive": "fraud", "negative": "ok"},
}
ROWS = [
    {"kind": "scored", "key": "a", "ts": 10, "out": {"id": None, "p": [0.3, 0.7]}, "label": "Fraud"},
    {"kind": "other", "key": "x", "ts": 15, "out": None, "label": "?"},
    {"kind": "scored", "key": None, "ts": 20, "out": {"id": "b", "p": [0.8, 0.2]}, "label": "ok"},
]
CSV = """Kind,key,ts,out,label
scored,a,10,"{""p"": [0.3, 0.7]}",Fraud
other,x,15,,?
scored,,20,"{""id"": ""b"", ""p"": [0.8, 0.2]}",ok
"""


def as_lines(rows):
    return "\n".join(map(json.dumps, rows))


def as_parquet(rows):
    pyarrow.parquet.write_table(pa.Table.from_pylist(rows), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


@pytest.mark.parametrize("encode", [as_lines, json.dumps, as_parquet, lambda rows: CSV])
def test_every_format_takes_the_whole_mapping(read, write, timeline, encode):
    path = write(encode(ROWS), "events")
    assert read(path, inputs=[LAYOUT]) == read(write(PLAIN, "plain.csv"))
    with timeline(path, inputs=[LAYOUT]) as events:
        assert sum(batch.filtered for before in (15 * 10**6, 2**62) for batch in events.take(before)) == 1


@pytest.mark.parametrize("encode", [as_lines, json.dumps, as_parquet])
def test_a_row_of_a_file_may_hold_many(read, write, caplog, encode):
    many = {"id": ["a", "b"], "ts": [10, 20], "score": [0.7, 0.2], "label": [1, 0]}
    result, plain = read(write(encode([many, many | {"score": [0.7]}]), "many")), read(write(PLAIN))
    assert (result.predictions, result.labels) == (plain.predictions, plain.labels)
    assert "rejected as unequal_lengths" in caplog.text


def test_a_file_is_read_by_all_the_inputs_of_its_topic(read, write):
    inputs = [{"topic": "events", "where": {"kind": kind}, "fields": {kind: "value"}} for kind in ("score", "label")]
    rows = "id,ts,kind,value\na,10,score,0.7\nb,20,label,0\nb,20,score,0.2\na,10,label,1\n"
    assert read(write(rows), inputs=inputs) == read(write(PLAIN))


def test_a_constant_label_is_not_given_to_a_file_of_predictions(read, write):
    inputs = [{"topic": "disputes", "fields": {"label": {"value": 1}}}, {"topic": "scores"}]
    files = write("id,ts,score\na,10,0.7\nb,10,0.2\n", "scores.csv"), write("id,ts\na,20\n", "disputes.csv")
    result = read(*files, inputs=inputs)
    assert result.labels == [(result.predictions[0][0], 20_000_000, True)]


def test_a_file_that_is_all_filtered_says_so(read, write):
    with pytest.raises(MonitorError, match="all 2 are filtered out"):
        read(write(PLAIN), inputs=[{"topic": "events", "where": {"kind": "scored"}}])


@pytest.mark.parametrize(
    ("content", "score"),
    [
        (as_parquet([{"id": 1, "ts": 0, "p": {"a": 0.9, "b": 0.2}, "label": ["b"]}]), "p"),
        (as_parquet([{"id": 1, "ts": 0, "p": [0.9, 0.2], "label": "b"}]), "p"),
        ("id,ts,a,b,label\n1,0,0.9,0.2,['b']", "$value"),
        ("id,ts,p.a,p.b,label\n1,0,0.9,0.2,b", "p"),
    ],
    ids=["struct", "list", "columns", "flattened"],
)
def test_classes_may_be_in_a_files_columns(read, write, content, score):
    result = read(
        write(content), models="ab", inputs=[{"topic": "t", "classes": ["a", "b"], "fields": {"score": score}}]
    )
    assert ([own[2] for own in result.predictions], [own[2] for own in result.labels]) == ([0.9, 0.2], [False, True])
