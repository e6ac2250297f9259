"""Every way of saving the same rows gives the same events."""

import gzip
import io
import json
import lzma
import random
import sys
import time
import zlib
from datetime import UTC, datetime
from decimal import Decimal
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.orc
import pyarrow.parquet
import pytest
from xxhash import xxh3_64_intdigest

from monitor.files import columnar, delimited, jsontext

TEN = 1_767_952_800_000_000  # 2026-01-09T10:00:00Z
HOUR = 3_600_000_000

CLEAN = """\
id,ts,score,label,region
42,2026-01-09T10:00:00Z,0.25,1,Zürich
042,2026-01-09T11:00:00Z,0.125,,NA
9007199254740993,2026-01-09T12:00:00Z,1.0,0,
"""
OBJECTS = [
    {"id": 42, "ts": "2026-01-09T10:00:00Z", "score": 0.25, "label": 1, "region": "Zürich"},
    {"id": "042", "ts": TEN + HOUR, "score": 0.125, "region": "NA", "note": {"a": ['"],', {}]}},
    {"id": 9007199254740993, "ts": "2026-01-09T12:00:00Z", "score": 1, "label": False},
]
HEADER, *ROWS = CLEAN.splitlines()


def key(text):
    return xxh3_64_intdigest(text.encode())


def assert_clean(result):
    assert result.predictions == [
        (key("42"), TEN, 0.25, "Zürich"),
        (key("042"), TEN + HOUR, 0.125, "NA"),
        (key("9007199254740993"), TEN + 2 * HOUR, 1.0, ""),
    ]
    assert result.labels == [(key("42"), TEN, True), (key("9007199254740993"), TEN + 2 * HOUR, False)]
    assert not result.rejected


def saved(table, write):
    write(table, file := io.BytesIO())
    return file.getvalue()


def as_parquet(**columns):
    return saved(pa.table(columns), pyarrow.parquet.write_table)


def each_line(change):
    return "".join(f"{change(line)}\n" for line in CLEAN.splitlines())


PARQUET = as_parquet(
    id=["42", "042", "9007199254740993"],
    ts=pa.array([TEN, TEN + HOUR, TEN + 2 * HOUR], pa.timestamp("us", "Asia/Tokyo")),
    Score=[0.25, 0.125, 1.0],
    label=[True, None, False],
    region=pa.array(["Zürich", "NA", None]).dictionary_encode(),
)
TABLE = pyarrow.parquet.read_table(io.BytesIO(PARQUET))
SAVED = {
    "clean": CLEAN,
    "no last newline": CLEAN.rstrip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "byte order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "title": '[Draft] "Scores", by label\nscore\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,,,\n"),
    "only commas in a row": CLEAN + ",,,,\n",
    "quoted": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "spaces": each_line(lambda line: line.replace(",", " , ")),
    "spaces before quotes": each_line(lambda line: '"' + line.replace(",", '", "') + '"'),
    "other case": CLEAN.replace(HEADER, " ID,Ts ,SCORE,Label,Region"),
    "a cell of several lines": each_line(lambda line: line + (",note" if line == HEADER else ',"a\n\nb,""c"')),
    "pandas": "\n".join([f",{HEADER}", *(f"{number},{row}" for number, row in enumerate(ROWS))])
    .replace(",42,", ",42.0,")
    .replace(",1,", ",1.0,")
    .replace("T", " ")
    .replace(":00Z", ":00"),
    "R": CLEAN.replace(",,NA", ",NA,NA"),
    "JSON Lines": "\n\n".join(map(json.dumps, OBJECTS)),
    "JSON": json.dumps(OBJECTS),
    "indented JSON": "\ufeff" + json.dumps(OBJECTS, indent=2),
    "Parquet": PARQUET,
    "Feather": saved(TABLE, pyarrow.feather.write_feather),
    "ORC": saved(TABLE.set_column(4, "region", TABLE["region"].cast(pa.string())), pyarrow.orc.write_table),
    "PostgreSQL": CLEAN.replace(",1,", ",t,").replace(",0,", ",f,"),
    "NumPy": CLEAN.replace(",,NA", ",nan,NA"),
    "Spark": each_line(lambda line: ("note," if line == HEADER else r'"a \"b, c\" \\",') + line),
    "Spark, with several lines": each_line(lambda line: ("note," if line == HEADER else '"\\"a,\nb\\"",') + line),
    "a backslash that ends a cell": each_line(lambda line: ("note," if line == HEADER else r'"C:\",') + line),
    "R's row names": "\n".join([HEADER, *(f'"{number}",{row}' for number, row in enumerate(ROWS))]),
    "R's table": "\n".join([HEADER, *(f'"{number}",{row}' for number, row in enumerate(ROWS))])
    .replace(",,", ",NA,")
    .replace(",", " "),
    "a comma after each row": "\n".join([HEADER, *(f"{row}," for row in ROWS)]),
}


@pytest.mark.parametrize("block", [1, 50, 1 << 20])
@pytest.mark.parametrize("form", SAVED)
def test_the_form_does_not_matter_nor_where_blocks_end(read, write, monkeypatch, form, block):
    monkeypatch.setattr(delimited, "BLOCK", block)
    monkeypatch.setattr(jsontext, "BLOCK", block)
    monkeypatch.setattr(columnar, "ROWS", block)
    assert_clean(read(write(SAVED[form], "events")))


@pytest.mark.parametrize("form", ["clean", "JSON Lines", "JSON", "Parquet"])
def test_compression_and_standard_input(read, write, monkeypatch, form):
    content = write(SAVED[form]).read_bytes()
    for codec in ("gzip", "zstd", "bz2", "lz4"):
        with pa.CompressedOutputStream(str(path := write(b"", "events")), codec) as stream:
            stream.write(content)
        assert_clean(read(path))
    assert_clean(read(write(lzma.compress(content), "events")))
    for piped in (content, gzip.compress(content)):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
        assert_clean(read("-"))


def test_a_glob_reads_each_file_once(read, write, tmp_path):
    paths = [write(f"{HEADER}\n{row}\n", f"part-{number}.csv") for number, row in enumerate(ROWS)]
    assert_clean(read(tmp_path / "part-*.csv", paths[0]))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_quoted_cell_may_run_past_the_end_of_a_block(read, write, monkeypatch, ending):
    monkeypatch.setattr(delimited, "BLOCK", 37)
    notes = ['"a\nb\nc"', "plain", "plain", '"quoted"'] * 75
    content = "id,ts,score,note\n" + "".join(f"{n},{n},0.5,{note}\n" for n, note in enumerate(notes))
    result = read(write(content.replace("\n", ending)))
    assert [prediction[0] for prediction in result.predictions] == [key(str(n)) for n in range(300)]
    assert not result.rejected


def test_scores_are_the_floats_that_python_parses(read, write):
    rng = random.Random(1)
    texts = [f"{rng.random() * 10 ** rng.randint(-20, 3):.{rng.randint(1, 25)}g}" for _ in range(3000)]
    texts += ["0.1", "5e-324", "2.2250738585072011e-308", "9007199254740993", "+.5"]
    result = read(write("id,ts,score\n" + "".join(f"a,0,{text}\n" for text in texts)))
    assert [prediction[2] for prediction in result.predictions] == list(map(float, texts))


@pytest.mark.parametrize(
    ("delimiter", "cell", "number"),
    [
        (";", "1,234", 1.234),
        (";", "1.234,5", 1234.5),
        (",", '"0,234"', 0.234),
        (",", '"1,234.5"', 1234.5),
        (",", '"1,234"', None),  # a thousand, or one?
    ],
)
def test_commas_in_numbers(read, write, delimiter, cell, number):
    rows = [["id", "ts", "score"], ["a", "0", "1"], ["b", "1", cell]]
    result = read(write("\n".join(map(delimiter.join, rows))))
    assert [prediction[2] for prediction in result.predictions[1:]] == ([number] if number else [])


def test_ids_and_epochs_may_have_decimal_commas(read, write):
    rows = "id;ts;score;label;label_ts\n1.0;1767225600.5;0.9;1.0;1767225605.0\n2.0;1767225600.0;0.1;;\n1.2e+17;0;0;;\n"
    with_commas = read(write(rows.replace(".", ",")))
    assert with_commas == read(write(rows))
    assert [prediction[0] for prediction in with_commas.predictions] == [key("2"), key("1")]


def test_a_comma_in_any_other_id_is_text(read, write):
    assert read(write("id;ts;score\n1,5;0;1\n")).predictions[0][0] == key("1,5")
    assert read(write('id,ts,score\n"1,0",0,1\n')).predictions[0][0] == key("1,0")


def test_an_id_that_lost_digits_as_a_float_is_rejected(read, write):
    result = read(write("id,ts,score\n12e45,0,1\n1.23457E+17,0,1\n9007199254740992.0,0,1\n"))
    assert [prediction[0] for prediction in result.predictions] == [key("12e45")]
    assert result.rejected == {"bad_id": 2}


@pytest.fixture
def in_tokyo():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "JST-9")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.usefixtures("in_tokyo")
@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("2026-01-09 10:00:00", 0),
        ("2026-01-09 11:00:00+01:00", 0),
        ("2026-01-09 10:00:00 UTC", 0),
        ("2026-01-09T10:00:00.000000001Z", 0),
        ("2026-01-09", -10),
        ("2026/01/09", -10),
        ("2026/1/9 9:00", -1),
        ("9 Jan 2026 10:00", 0),
        ("09-JAN-2026", -10),
        ("January 9, 2026 12:00 AM", -10),
        ("Jan 9th, 2026 at 1:00 pm", 3),
        ("Fri, 09 Jan 2026 05:00:00 -0500", 0),
        ("2026-01-09 02:00:00.000 -0800", 0),
        ("2026-01-09T11:00:00+01:00[Europe/Paris]", 0),
        ("2026-01-09 05:00:00.000 America/New_York", 0),
        ("09JAN2026:10:00:00", 0),
        ("20260109T100000Z", 0),
        ("1767952800", 0),
        ("1767952800000.0", 0),
    ],
)
def test_times_with_one_meaning(read, write, text, hours):
    assert read(write(f'id,ts,score\na,"{text}",1')).predictions[0][1] == TEN + hours * HOUR
    assert read(write(json.dumps({"id": "a", "ts": text, "score": 1}))).predictions[0][1] == TEN + hours * HOUR


@pytest.mark.parametrize(
    ("content", "time_format"),
    [
        ("id,ts,score\na,03-04-2026,1", "%d-%m-%Y"),
        ("id,ts,score\na,04/03/26,1", "%m/%d/%y"),
        ('{"id": "a", "ts": "03-04-2026", "score": 1}', "%d-%m-%Y"),
        (as_parquet(id=["a"], ts=[20260403], score=[1]), "%Y%m%d"),
    ],
    ids=["day first", "month first", "JSON Lines", "Parquet"],
)
def test_a_format_settles_the_order_of_day_and_month(read, write, content, time_format):
    ts = read(write(content), time_format=time_format).predictions[0][1]
    assert ts == datetime(2026, 4, 3, tzinfo=UTC).timestamp() * 1e6


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_parquet_timestamps_of_any_unit_and_with_nulls(read, write, unit):
    def moments(*micros):
        return pa.array(micros, pa.timestamp("us")).cast(pa.timestamp(unit))

    file = as_parquet(id=[1, 2], ts=moments(HOUR, TEN), score=[1, 1], label=[1, 0], label_ts=moments(TEN, None))
    result = read(write(file))
    assert [prediction[1] for prediction in result.predictions] == [HOUR, TEN]
    assert [label[1] for label in result.labels] == [TEN, TEN]


@pytest.mark.parametrize(
    ("ids", "text"),
    [
        (pa.array([2**63 + 1, None], pa.uint64()), str(2**63 + 1)),
        (pa.array([42.0, None]), "42"),
        (pa.array([Decimal(2**70), None], pa.decimal128(38, 0)), str(2**70)),
        (pa.array([b"a1", None]), "a1"),
        (pa.array(["a1", None], pa.large_string()), "a1"),
        (pa.array([UUID(int=7).bytes, None], pa.uuid()), str(UUID(int=7))),
    ],
)
def test_parquet_ids(read, write, ids, text):
    result = read(write(as_parquet(id=ids, ts=[0, 0], score=[1, 1], label=[None, None])))
    assert [prediction[0] for prediction in result.predictions] == [key(text)]
    assert result.rejected == {"bad_id": 1}


@pytest.mark.parametrize(
    ("scores", "score"),
    [
        (pa.array([Decimal("0.07"), None]), 0.07),
        (pa.array([0.1, None], pa.float32()), 0.1),
        (pa.array(np.float16([0.7, 0]), mask=np.array([False, True])), 0.7),
        (pa.array(["0.07", None]).dictionary_encode(), 0.07),
    ],
)
def test_parquet_scores(read, write, scores, score):
    result = read(write(as_parquet(id=[1, 2], ts=[0, 0], score=scores, label=[None, 1])))
    assert result.predictions == [(key("1"), 0, score, "")]
    assert result.labels == [(key("2"), 0, True)]


@pytest.mark.parametrize("kind", [pa.list_, pa.large_list, lambda element: pa.list_(element, 2)])
def test_a_float32_in_a_vector_is_the_number_that_was_saved(read, write, kind):
    file = as_parquet(id=[1], ts=[0], out=pa.array([{"p": [0.3, 0.7]}], pa.struct({"p": kind(pa.float32())})))
    assert read(write(file), fields={"score": "out.p[1]"}).predictions[0][2] == 0.7


def test_a_parquet_map_is_an_object(read, write):
    scores = pa.array([[("hate", 0.7), ("spam", 0.1)]], pa.map_(pa.string(), pa.float32()))
    path, classes = write(as_parquet(id=[1], ts=[0], score=scores)), ["hate", "spam"]
    result = read(path, models=classes, inputs=[{"topic": "t", "classes": classes}])
    assert [score for _, _, score, _ in result.predictions] == [0.7, 0.1]


def test_a_databases_null_is_no_id_and_no_name(read, write):
    result = read(write("id,ts,score,region\n\\N,0,1,eu\na,0,1,\\N\n"))
    assert (result.predictions, result.rejected) == ([(key("a"), 0, 1, "")], {"bad_id": 1})


def test_hadoops_deflate_and_parallel_zstd(read, write):
    plain = b"id,ts,score\na,0,1\n"
    skippable = b"\x50\x2a\x4d\x18\4\0\0\0size"
    for packed in (zlib.compress(plain), skippable + pa.compress(plain, "zstd", asbytes=True)):
        assert read(write(packed)).predictions == [(key("a"), 0, 1, "")]


def test_one_date_in_digits_among_real_times_is_warned_of(timeline, write):
    with timeline(write("id,ts,score\na,2026-01-01,1\nb,202601011030,1\n")) as events:
        assert "times_in_1970" in events.warnings


def test_a_vector_as_numpy_prints_it(read, write):
    assert read(write("id,ts,p\na,0,[0.   0.75]"), fields={"score": "p[1]"}).predictions[0][2] == 0.75


def test_a_nan_label_in_parquet_is_no_label(read, write):
    result = read(write(as_parquet(id=[1, 2], ts=[0, 0], score=[1, 1], label=[np.nan, 1])))
    assert (len(result.predictions), len(result.labels), result.rejected) == (2, 1, {})


def test_a_whole_float_is_one_name_in_every_format(read, write):
    row = {"id": 1, "ts": 0, "score": 1, "region": 3.0}
    forms = "id,ts,score,region\n1,0,1,3.0", json.dumps(row), as_parquet(**{name: [row[name]] for name in row})
    assert {read(write(form)).predictions[0][3] for form in forms} == {"3"}


def test_paths_reach_into_parquet_structs_and_json_objects(read, write):
    nested = [{"model": {"p": 0.25, "name": "x"}, "id": 7}, None]
    lines = "\n".join(json.dumps({"ts": 0, "after": after}) for after in nested)
    for content in (as_parquet(ts=[0, 0], after=nested), lines):
        result = read(write(content), fields={"score": "after.model.p", "id": "after.id"})
        assert result.predictions == [(key("7"), 0, 0.25, "")]
        assert result.rejected == {"no_score_or_label": 1}
