"""The rules of the join, one scenario each."""

import json

import pytest

from tests.oracle import DAY, HOUR, T0, reported_counts, reported_windows
from tests.streams import MODEL, Rig


def prediction(name, score=0.9, ts=T0, **more):
    return {"id": name, "score": score, "ts": ts, **more}


def label(name, value=1, ts=T0 + HOUR, **more):
    return {"id": name, "label": value, "ts": ts, **more}


def cells(report, version=None, model=None):
    """The cells of the longest settled window that are not zero."""
    counts = reported_counts(report, model)[version, None, "3d", "settled"]
    return {cell: count for cell, count in counts.items() if count and cell != "predictions"}


@pytest.mark.parametrize(
    ("messages", "expected"),
    [
        ([prediction(42), label("42")], {"tp": 1}),
        ([prediction(42.0), label(42)], {"tp": 1}),
        ([prediction("042"), label(42)], {"unlabelled": 1}),
        ([prediction(2**53), prediction(2**53 + 1), label(2**53 + 1)], {"tp": 1, "unlabelled": 1}),
        ([label("a"), prediction("a")], {"tp": 1}),  # in either order
        ([prediction("a", label=0)], {"fp": 1}),  # both in one message
        ([prediction("a"), prediction("a", 0.1), label("a")], {"tp": 1}),  # the first stands
        ([prediction("a"), label("a", 0, T0 + 2 * HOUR), label("a", 1)], {"fp": 1}),  # the newest wins
        ([prediction("a"), label("a", 1), label("a", 0)], {"tp": 1}),  # on equal times, the positive
        ([label("a", 1), label("a", 0, T0 + HOUR + 1), prediction("a")], {"fp": 1}),  # corrected while waiting
        ([prediction("a", 0.5), prediction("b", 0.49999999999999994), label("a"), label("b")], {"tp": 1, "fn": 1}),
    ],
)
@pytest.mark.parametrize("together", [True, False])
def test_joining(messages, expected, together):
    rig = Rig()
    for batch in [messages] if together else [[message] for message in messages]:
        rig.feed(*batch)
    assert cells(rig.report(T0 + 2 * DAY)) == expected


def test_a_label_reaches_a_version_read_later():
    rig = Rig().feed(prediction("a", version="v1"), label("a"))
    rig.sweep(T0 + 2 * DAY)
    report = rig.feed(prediction("a", 0.1, version="v2")).report(T0 + 2 * DAY)
    assert (cells(report, "v1"), cells(report, "v2")) == ({"tp": 1}, {"fn": 1})


def test_with_several_models_a_label_names_one_or_a_list():
    rig = Rig(models={"a": MODEL, "b": MODEL})
    rig.feed(*(prediction(name, model=model) for name in "xyz" for model in "ab"))
    report = rig.feed(label("x", model="a"), label("y", model=["a", "b"]), label("z")).report(T0 + 2 * DAY)
    assert cells(report, model="a") == {"tp": 2, "unlabelled": 1}
    assert cells(report, model="b") == {"tp": 1, "unlabelled": 2}
    assert (report["input"]["labels"], report["input"]["rejected"]) == (2, {"unknown_model": 1})


def test_repeats_are_counted():
    counts = Rig().feed(prediction("a"), prediction("a")).feed(prediction("a", 0.2)).report(T0)["input"]
    assert (counts["predictions"], counts["duplicates"], counts["conflicts"]) == (1, 2, 1)


def test_a_late_prediction_counts_in_its_own_bucket_or_as_expired():
    rig = Rig()
    rig.sweep(T0 + 4 * DAY)
    report = rig.feed(prediction("held", ts=T0), prediction("old", ts=T0 - 1)).report(T0 + 4 * DAY)
    assert cells(report) == {"unlabelled": 1}
    assert (report["input"]["predictions"], report["input"]["expired"]) == (2, 1)


def test_a_label_is_an_orphan_once_predictions_are_read_past_its_wait():
    rig = Rig().feed(label("lost", ts=T0), prediction("a", ts=T0 + DAY - 1))
    counts = rig.report(T0 + 3 * DAY)["input"]  # now has passed it, but the predictions have not
    assert (counts["waiting_labels"], counts["orphans"]) == (1, 0)
    counts = rig.feed(prediction("b", ts=T0 + DAY)).report(T0 + 3 * DAY)["input"]
    assert (counts["waiting_labels"], counts["orphans"]) == (0, 1)


@pytest.mark.parametrize(
    ("times", "orphans"), [([T0], 60_000), ([T0 - HOUR, T0 + HOUR], 30_000)], ids=["a dump", "out of order"]
)
def test_more_waiting_labels_than_one_slice_are_given_up_in_a_few(times, orphans):
    labels = [label(number, ts=times[number % len(times)]) for number in range(60_000)]
    kept = [label(f"kept {number}", ts=T0 + 1) for number in range(60_000)]
    engine = Rig().feed(*kept, *labels, prediction("a", ts=T0 + DAY)).engine
    engine.advance((T0 + DAY) * 1000)
    assert any(engine.slide() for _ in range(20))
    ledger = engine.models["m"].ledger
    assert (ledger.counts.orphans, ledger.waiting.count) == (orphans, 120_000 - orphans)


def test_a_series_goes_with_its_last_prediction_and_its_threshold_stays():
    rig = Rig().feed(prediction("a", version="old", region="eu"))
    assert len(rig.report(T0 + 4 * DAY + HOUR - 1)["series"]) == 2
    rig.sweep(T0 + 4 * DAY + HOUR)
    report = rig.feed(prediction("b", ts=T0 + 2 * DAY, version="new")).report(T0 + 4 * DAY + HOUR)
    assert [series["version"] for series in report["series"]] == ["new"]
    assert cells(report, "new") == {"unlabelled": 1}
    assert [threshold["version"] for threshold in report["thresholds"]] == ["new", "old"]


def test_empty_and_one_class_windows_have_nulls_and_hold():
    report = Rig().feed(prediction("a", 0.1), label("a", 0)).report(T0 + 3 * DAY)
    windows = reported_windows(report)
    for window in (windows[None, None, "1d", "settled"], windows[None, None, "3d", "settled"]):
        assert [window[name] for name in ("precision", "recall", "f1", "cost", "roc_auc")] == [None] * 5
    recommendation = report["series"][0]["recommendation"]
    assert (recommendation["status"], recommendation["best"], recommendation["threshold"]) == ("hold", None, 0.5)


def test_segment_values_past_the_limit_fold_and_totals_stay_exact():
    rig = Rig(limits={"segment_values": 5}).feed(*(prediction(n, region=f"r{n}") for n in range(20_000)))
    sizes = {
        key[1]: c["predictions"] for key, c in reported_counts(rig.report(T0)).items() if key[2:] == ("1d", "recent")
    }
    assert sizes == {None: 20_000, ("region", "other"): 19_995, **{("region", f"r{n}"): 1 for n in range(5)}}


def test_versions_past_the_limit_are_rejected():
    report = Rig(limits={"versions": 2}).feed(*(prediction(n, version=n) for n in range(5))).report(T0)
    assert (report["input"]["predictions"], report["input"]["rejected"]) == (2, {"over_limit": 3})


@pytest.mark.slow
@pytest.mark.parametrize("junk_goes_on", [False, True])
def test_junk_versions_do_not_lock_out_a_real_one(junk_goes_on):
    rig = Rig().feed(*(prediction(n, version="old", region="eu") for n in range(50)))
    for number in range(250):
        rig.feed(prediction(f"junk{number}", version=f"junk{number}", region="eu"))
    for start in range(0, 30, 3):
        rig.feed(*(prediction(n, version="new") for n in range(start, start + 3)), label(start))
        if junk_goes_on:
            rig.feed(*(prediction(f"more{start}", version=f"more{start}-{n}") for n in range(300)))
    report = rig.report(T0 + 2 * DAY)
    assert cells(report, "new") == {"tp": 10, "unlabelled": 20}
    assert cells(report, "old") == {"tp": 10, "unlabelled": 40}
    whole = {
        key[0]: c["predictions"] for key, c in reported_counts(report).items() if key[1:] == (None, "3d", "settled")
    }
    assert len(whole) == 200
    assert {message["version"] for message in rig.published} == {"old", "new"}
    assert sum(whole.values()) == report["input"]["predictions"] - report["input"]["expired"]


def test_a_large_or_configured_version_never_loses_its_place():
    rig = Rig(MODEL | {"versions": {"named": {"threshold": 0.4}}}, limits={"versions": 2})
    rig.feed(prediction(0, version="named"), *(prediction(n, version="large") for n in range(1000)))
    batch = rig.reader.read([json.dumps(prediction(n, version="v9")).encode() for n in range(5000)], T0 * 1000).batch
    assert "limits.versions (2), so the predictions of 'v9' are rejected" in rig.engine.ingest(batch)["m"]
    assert {series["version"] for series in rig.report(T0)["series"]} == {"named", "large"}


@pytest.mark.parametrize("stray", [1, T0 - 2 * DAY])
def test_a_stray_time_does_not_count_as_coverage(stray):
    predictions = [prediction(n, ts=T0 + n * HOUR // 100) for n in range(300)]
    reports = [Rig().feed(*predictions, *more).report(T0 + 3 * HOUR) for more in ([], [prediction("x", ts=stray)])]
    assert [reported_windows(report)[None, None, "3d", "recent"]["covered"] for report in reports] == [4 / 72] * 2
