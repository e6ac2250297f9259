"""A bad row costs only itself, and a bad file says what is wrong with it."""

import gzip

import pytest

from monitor.errors import MonitorError, UsageError
from monitor.files import delimited, jsontext
from monitor.intake.rejections import Rejection, Rejections
from monitor.intake.rejects import RejectLog


@pytest.mark.parametrize("block", [1, 100, 1 << 20])
@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("b,0,0.5", "bad_row"),
        ("b,0,0.5,x,y", "bad_row"),
        ('b,0,"0.5,x', "bad_row"),
        ('b,0,0.5,"x', "bad_row"),
        ("b,0,nan,x", "bad_score"),
        ("b,0,high,x", "bad_score"),
        (",0,0.5,x", "bad_id"),
        ("b,03-04-2026,0.5,x", "bad_timestamp"),
        ("b,31 Feb 2026,0.5,x", "bad_timestamp"),
        ("b,2099-01-01,0.5,x", "future_timestamp"),
    ],
)
def test_a_bad_row_is_counted_and_logged_with_its_line(read, write, caplog, monkeypatch, block, row, reason):
    monkeypatch.setattr(delimited, "BLOCK", block)
    good = "a,0,0.5,x\n"
    path = write(f'A title\nid,ts,score,note\n\na,0,0.5,"two\nlines"\n{good * 300}{row}\n{good * 20}')
    result = read(path)
    assert len(result.predictions) == 321
    assert result.rejected == {reason: 1}
    assert f"{path}, line 306: rejected as {reason}" in caplog.text


@pytest.mark.parametrize("block", [1, 1 << 20])
@pytest.mark.parametrize(("start", "comma", "end"), [("\n", "", ""), ("[\n", ",", "]")], ids=["lines", "array"])
def test_a_bad_object_is_counted_and_logged_with_its_line(read, write, caplog, monkeypatch, block, start, comma, end):
    monkeypatch.setattr(jsontext, "BLOCK", block)
    good = '{"id": 1, "ts": 0, "score": 0.5}'
    objects = [good, '{"id": oops}', "7", good.replace("0.5", "NaN"), good]
    result = read(write(start + f"{comma}\n".join(objects) + end))
    assert len(result.predictions) == 2
    assert result.rejected == {"bad_json": 2, "bad_score": 1}
    assert [message.split(": ")[0][-6:] for message in caplog.messages] == ["line 3", "line 4", "line 5"]


@pytest.mark.parametrize("first", ["[]", '[{"a": 1}]', "[1, 2]\r\n"])
def test_an_array_on_the_first_of_some_json_lines_costs_only_itself(read, write, first):
    result = read(write(first + '\n{"id": 1, "ts": 0, "score": 0.5}' * 2, "events"))
    assert (len(result.predictions), result.rejected) == (2, {"bad_json": 1})


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("row", ["a,0,1,{}", '{{"id": "a", "ts": 0, "score": 1, "region": "{}"}}'])
def test_text_that_is_not_utf_8_needs_its_encoding(read, write, encoding, row):
    lines = ["id,ts,score,region"] * (row[0] == "a") + [row.format("Bern")] * 3000 + [row.format("Zürich")]
    path = write("\n".join(lines).encode(encoding), "events")
    with pytest.raises(MonitorError, match=r"events: .*--encoding"):
        read(path)
    assert read(path, encoding=encoding).predictions[-1][3] == "Zürich"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no usable row; it has no rows"),
        ("[]", "no usable row; it has no rows"),
        ("id,ts,score\n", "no usable row; it has no rows"),
        ("id,ts,score\na,0,high\n", "no usable row; line 2: score is 'high'"),
        ("id,ts,score\na,03-04-2026,1\n", "'03-04-2026'.* ambiguous.* --time-format"),
        ("id;ts;y_prob\na;0;0,5\n", "no column 'score' or 'label'; it has 'id', 'ts', 'y_prob'.* --field"),
        ("A title\nx,y\n1,2\n", "no column 'id'; it has 'x', 'y'"),
        ('{"id": 1, "ts": 0, "out": {"p": 1}}', "no column 'score' or 'label'; it has 'id', 'ts', 'out.p'"),
        ("id,ts,score,score\na,0,1,1\n", "2 columns are named 'score'"),
        (gzip.compress(b"id,ts,score\na,0,1\n", mtime=0)[:-9], "cannot be read"),
        (b"PAR1 and no more", "cannot be read"),
        (b"PK\x03\x04\x14\0[Content_Types].xml\xff", "it is a workbook; save the sheet as CSV$"),
        (b"PK\x03\x04\x14\0events.csv\xff", "it is a zip archive; unpack it$"),
        (b"Obj\x01\x04\x14avro.codec", "it is an Avro container"),
        (b"\x01\0\x02", "it is binary"),
        ("id,label\na,1\n", "no row has a time"),
        ("id,ts,label\na,0,spam\n", "--positive and --negative"),
        ("id,ts,score\na,20260101103000,1\n", "--time-format '%Y%m%d%H%M%S'"),
    ],
)
def test_an_unusable_file_fails_with_the_cause(read, write, content, message):
    with pytest.raises(MonitorError, match=f"events.csv: .*{message}") as failure:
        read(write(content))
    assert failure.value.exit_status == 1


def test_a_named_column_must_be_in_some_file(read, write):
    with pytest.raises(MonitorError, match="--field label=truth: no file has that column"):
        read(write("id,ts,score,y\na,0,1,1\n"), fields={"label": "truth"})


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("nowhere.csv", {}, "no such file"),
        ("*.parquet", {}, "no such file"),
        ("events.csv", {"encoding": "klingon"}, "--encoding klingon: unknown"),
        ("events.csv", {"fields": {"scor": "p"}}, "unknown field; use one of id, score"),
        ("events.csv", {"time_format": "dd-mm-yyyy"}, "strptime codes"),
    ],
)
def test_bad_arguments(read, write, name, options, message):
    with pytest.raises(UsageError, match=message):
        read(write("id,ts,score\na,0,1\n").parent / name, **options)


@pytest.mark.parametrize(
    ("number", "time_format"),
    [(20454, "days"), (46023, "spreadsheet"), (20260101, "%Y%m%d"), (202601010000, "%Y%m%d%H%M")],
)
@pytest.mark.parametrize("content", ["id,ts,score\na,{},1", '{{"id": "a", "ts": {}, "score": 1}}'])
def test_a_number_that_is_a_date_is_not_taken_for_an_epoch(read, write, content, number, time_format):
    path = write(content.format(number))
    with pytest.raises(MonitorError, match=f"--time-format .*{time_format}"):
        read(path)
    assert read(path, time_format=time_format).predictions[0][1] == 1_767_225_600_000_000
    assert read(path, time_format="epoch").predictions[0][1] in (number * 10**6, number * 10**3)


def test_seconds_from_the_start_of_a_data_set_are_all_read(read, write):
    assert len(read(write("id,ts,score\n" + "".join(f"{n},{n * 1000},1\n" for n in range(172)))).predictions) == 172


def test_every_rejection_is_counted_and_a_few_a_minute_are_logged(caplog):
    now = 0.0
    rejects = RejectLog(clock=lambda: now)
    flood = [Rejection(index, "bad_id", "a\nb\x1b[2J") for index in range(100)]
    rejects.add(Rejections.of([*flood, Rejection(0, "bad_score", "")]), str)
    rejects.add(Rejections.of(flood), str)
    assert len(caplog.messages) == 6
    now = 61.0
    rejects.add(Rejections.of(flood), str)
    assert len(caplog.messages) == 11
    assert rejects.counts == {"bad_id": 300, "bad_score": 1}
    assert caplog.messages[0] == r"0: rejected as bad_id: a\nb\x1b[2J"
