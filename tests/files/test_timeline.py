import json
import random

import numpy as np
import pytest

from monitor.errors import UsageError
from monitor.files import delimited, sorter
from monitor.files import timeline as timeline_module

SECOND = 1_000_000


@pytest.fixture(params=["in memory", "spilled"])
def spills(request, monkeypatch):
    """The temporary files that were opened."""
    opened, temporary_file = [], sorter.TemporaryFile
    monkeypatch.setattr(sorter, "TemporaryFile", lambda: opened.append(temporary_file()) or opened[-1])
    monkeypatch.setattr(timeline_module, "HALF_BATCH", 25)
    if request.param == "spilled":
        monkeypatch.setattr(delimited, "BLOCK", 500)
        monkeypatch.setattr(sorter, "RUN", 150)
        monkeypatch.setattr(sorter, "BLOCK", 16)
    yield
    assert bool(opened) == (request.param == "spilled")
    assert all(file.closed for file in opened)


@pytest.mark.usefixtures("spills")
@pytest.mark.parametrize("span", [3, 5000])
def test_events_come_in_time_order_and_equal_times_in_file_order(timeline, write, span):
    rng = random.Random(span)
    rows = [(n, rng.randrange(span), rng.randrange(span), f"r{rng.randrange(40)}") for n in range(1500)]

    def file(name, part, weighted):
        lines = [f"{n},{ts},{n},1,{late},{region},{n}" for n, ts, late, region in part]
        header = "id,ts,score,label,label_ts,region," + ("weight" if weighted else "unread")
        return write("\n".join([header, *lines]), name)

    until = (span - 2) * SECOND
    predictions, label_times, shares = [], [], []
    paths = file("a.csv", rows[:700], weighted=False), file("b.csv", rows[700:], weighted=True)
    with timeline(*paths, until=until, progress=shares.append) as events:
        latest = 0
        while events.next_time is not None:
            start, before = events.next_time, events.next_time + rng.choice([1, SECOND, 900 * SECOND])
            assert not list(events.take(start))
            for batch in events.take(before):
                scored = batch.predictions
                times = [*scored.ts, *batch.labels.ts]
                assert max(start, latest) <= min(times) <= max(times) < before
                assert len(times) <= 50
                latest = max(times)
                weights = np.full(len(scored), np.nan) if scored.weight is None else scored.weight
                regions = map(scored.segments["region"].at, range(len(scored)))
                predictions += zip(scored.score, scored.ts, regions, np.nan_to_num(weights), strict=True)
                label_times += batch.labels.ts.tolist()
            assert events.next_time is None or events.next_time >= before

    expected = [(n, ts * SECOND, region, n * (n >= 700)) for n, ts, _, region in rows if ts * SECOND <= until]
    assert predictions == sorted(expected, key=lambda row: row[1])
    assert label_times == sorted(late * SECOND for _, _, late, _ in rows if late * SECOND <= until)
    assert events.newest == latest
    assert shares == sorted(shares)
    assert shares[-1] == 1


def test_until_may_leave_nothing(timeline, write):
    with timeline(write("id,ts,score\na,10,1\n"), until=SECOND) as events:
        assert (events.newest, events.next_time) == (None, None)
        assert not list(events.take(2**62))


def test_a_bad_row_is_not_rejected_if_it_is_later_than_until(read, write, caplog):
    early = "id,ts,score,label,label_ts\na,10,1,,\nb,20,bad,,\nc,never,1,,\n"
    late = "d,21,bad,,\ne,2099-01-01,1,,\nf,,,maybe,21\n"
    assert read(write(early + late), until=20 * SECOND).rejected == {"bad_score": 1, "bad_timestamp": 1}
    assert len(caplog.messages) == 2
    assert read(write("id,ts,score\nd,21,bad\n"), until=20 * SECOND).rejected == {}


def test_a_file_takes_the_layout_of_its_topic(read, write):
    inputs = [{"topic": "scores"}, {"topic": "disputes", "fields": {"id": "after.key", "label": "after.fraud"}}]
    scores = write("id,ts,p\n7,0,0.5\n", "scores.csv")
    labels = write(json.dumps({"ts": 5, "after": {"key": 7, "fraud": True}}), "disputes.jsonl")
    result = read(scores, labels, inputs=inputs, fields={"score": "p"})
    assert result.labels == [(result.predictions[0][0], 5 * SECOND, True)]


def test_a_topic_in_the_files_name_decides_between_models(timeline, write):
    inputs = [{"topic": "scores", "model": "fraud"}, {"topic": "churn-scores", "model": "churn"}]

    def models(name):
        with timeline(write("id,ts,score\n7,0,0.5\n", name), models=["fraud", "churn"], inputs=inputs) as events:
            return next(events.take(1)).predictions.models.at(0)

    assert models("scores.csv") == ("fraud",)
    assert models("churn-scores-2026.csv") == ("churn",)
    with pytest.raises(UsageError, match="say which input"):
        models("export.csv")


def test_a_label_with_no_time_has_its_predictions(read, write):
    labels, scores = write("id,label\nb,0\nx,1\na,1\n", "l.csv"), write("id,ts,score\na,10,1\nb,20,1\na,30,1\n")
    assert sorted(label[1:] for label in read(labels, scores).labels) == [
        (10 * SECOND, True),
        (20 * SECOND, False),
        (30 * SECOND, True),
    ]


def test_a_row_long_after_the_rest_is_named(timeline, write):
    rows = "id,ts,score\n" + "a,2026-01-01,1\n" * 9
    with timeline(write(rows + "z,2026-11-01,1\na,2026-01-02,1")) as events:
        assert "line 11: 2026-11-01" in events.warnings["stray_times"]
        assert "--until 2026-01-02" in events.warnings["stray_times"]
    with timeline(write(rows + "z,2026-01-05,1")) as events:
        assert not events.warnings
