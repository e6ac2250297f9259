"""The points over time, against a plain loop over rows."""

from collections import Counter

import pytest

from monitor.config.times import parse_time
from monitor.page.data import build_page_data
from monitor.page.history import PageHistory
from monitor.page.periods import periods
from tests.oracle import DAY, HOUR, T0
from tests.streams import MODEL, Rig, calibrated, in_time_order


def periods_of(version):
    return list(periods(version.history, version.model, version.period_estimator))


def version_after(rig, messages, until, step):
    history, waiting = PageHistory(), messages[::-1]
    for now in range(T0 + step, until + 1, step):
        due = []
        while waiting and waiting[-1]["ts"] <= now:
            due.append(waiting.pop())
        rig.feed(*due).sweep(now)
        history.note(rig.engine)
    return build_page_data(rig.engine, history).versions[0]


@pytest.mark.parametrize("missing_labels", ["unknown", "negative"])
def test_settled_predictions_count_at_the_threshold_that_was_in_force(missing_labels):
    predictions, labels = calibrated(12_000, days=40)
    sent = [label for label in labels if label["label"] or missing_labels == "unknown"]
    rig = Rig(MODEL | {"mode": "auto", "threshold": 0.8, "missing_labels": missing_labels})
    version = version_after(rig, in_time_order(predictions, sent), T0 + 40 * DAY, 5 * HOUR)

    moves = [
        (parse_time(each["at"]) // 1000, each["threshold"]) for each in rig.published if each["type"] == "threshold"
    ]
    assert len({threshold for _, threshold in moves}) > 2
    truth, settled = {each["id"]: each["label"] for each in labels}, [p for p in periods_of(version) if p.settled]
    assert (settled[0].start, settled[-1].end) == (T0 * 1000, (T0 + 39 * DAY) * 1000)
    for period in settled:
        counts = Counter(
            (each["score"] >= [0.8, *(value for at, value in moves if at <= each["ts"])][-1], truth[each["id"]])
            for each in predictions
            if period.start <= each["ts"] * 1000 < period.end
        )
        got = period.figures
        assert [got.tp, got.fp, got.fn, got.tn] == [counts[flagged, label] for flagged in (1, 0) for label in (1, 0)]
    assert len(version.history.outcomes.starts) < 39 * 24  # the oldest hours were merged


def test_the_unsettled_stretch_is_corrected_for_delay():
    predictions, labels = calibrated(40_000, days=5, delay=20 * HOUR)
    positives = [label for label in labels if label["label"]]
    rig = Rig(MODEL | {"missing_labels": "negative"})
    version = version_after(rig, in_time_order(predictions, positives), T0 + 5 * DAY, DAY)

    periods = periods_of(version)
    usual = sum(p.figures.precision for p in periods if p.settled) / sum(p.settled for p in periods)
    young = [p.figures for p in periods if not p.settled][3:-1]
    assert sum(each.bounds.precision[0] for each in young) / len(young) < usual - 0.2
    assert sum(each.precision for each in young) / len(young) == pytest.approx(usual, abs=0.08)


def test_predictions_that_expire_between_two_sweeps_never_pass_for_settled():
    messages = in_time_order(*calibrated(6000, days=10, delay=20 * HOUR))
    periods = periods_of(version_after(Rig(), messages, T0 + 10 * DAY, 5 * DAY))
    assert sum(period.predictions for period in periods if period.settled) == 6 * 600
    assert sum(period.unlabelled for period in periods if period.settled) == 0
