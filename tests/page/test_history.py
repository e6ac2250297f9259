"""The points over time, against a plain loop over rows."""

from collections import Counter

import msgspec
import pytest

from monitor.config.times import parse_time
from monitor.engine.decider import DeciderState
from monitor.page.data import build_page_data
from tests.oracle import DAY, HOUR, T0
from tests.streams import MODEL, Rig, calibrated, in_time_order


def timeline_of(rig):
    (history,) = build_page_data(rig.engine).histories.values()
    return history.timeline


def played(rig, messages, until, step):
    waiting = messages[::-1]
    for now in range(T0 + step, until + 1, step):
        due = []
        while waiting and waiting[-1]["ts"] <= now:
            due.append(waiting.pop())
        rig.feed(*due).sweep(now)
    return timeline_of(rig)


@pytest.mark.slow
@pytest.mark.parametrize("missing_labels", ["unknown", "negative"])
def test_predictions_count_at_the_threshold_that_was_in_force(missing_labels):
    predictions, labels = calibrated(12_000, days=40)
    sent = [label for label in labels if label["label"] or missing_labels == "unknown"]
    rig = Rig(MODEL | {"mode": "auto", "threshold": 0.8, "missing_labels": missing_labels})
    timeline = played(rig, in_time_order(predictions, sent), T0 + 40 * DAY, 5 * HOUR)

    moves = [
        (parse_time(each["at"]) // 1000, each["threshold"]) for each in rig.published if each["type"] == "threshold"
    ]
    assert len({threshold for _, threshold in moves}) > 2
    truth, settled = {each["id"]: each["label"] for each in labels}, [p for p in timeline.periods if p.settled]
    assert (settled[0].start, settled[-1].end) == (T0 * 1000, (T0 + 39 * DAY) * 1000)
    for period in settled:
        counts = Counter(
            (each["score"] >= [0.8, *(value for at, value in moves if at <= each["ts"])][-1], truth[each["id"]])
            for each in predictions
            if period.start <= each["ts"] * 1000 < period.end
        )
        got = period.figures
        assert [got.tp, got.fp, got.fn, got.tn] == [counts[flagged, label] for flagged in (1, 0) for label in (1, 0)]
    assert len(timeline.outcomes.starts) < 30 * 24  # the oldest hours were merged

    rig.engine.restore(msgspec.json.decode(msgspec.json.encode(rig.engine.snapshot()), type=DeciderState))
    while not rig.engine.slide():
        pass
    assert timeline_of(rig).periods == timeline.periods


@pytest.mark.slow
def test_the_unsettled_stretch_is_corrected_for_delay():
    predictions, labels = calibrated(40_000, days=5, delay=20 * HOUR)
    positives = [label for label in labels if label["label"]]
    rig = Rig(MODEL | {"missing_labels": "negative"})
    periods = played(rig, in_time_order(predictions, positives), T0 + 5 * DAY, DAY).periods
    usual = sum(p.figures.precision for p in periods if p.settled) / sum(p.settled for p in periods)
    young = [p.figures for p in periods if not p.settled][3:-1]
    assert sum(each.bounds.precision[0] for each in young) / len(young) < usual - 0.2
    assert sum(each.precision for each in young) / len(young) == pytest.approx(usual, abs=0.08)


def test_predictions_that_expire_between_two_sweeps_never_pass_for_settled():
    messages = in_time_order(*calibrated(6000, days=10, delay=20 * HOUR))
    periods = played(Rig(), messages, T0 + 10 * DAY, 5 * DAY).periods
    assert sum(period.predictions for period in periods if period.settled) == 6 * 600
    assert sum(period.unlabelled for period in periods if period.settled) == 0


def test_the_newest_point_rests_on_enough_labels():
    rig, messages = Rig(), in_time_order(*calibrated(10_000, days=5, delay=20 * HOUR))
    played(rig, messages, T0 + 4 * DAY, DAY)
    newest = []
    for now in range(T0 + 4 * DAY + HOUR, T0 + 5 * DAY, HOUR):
        rig.feed(*(each for each in messages if now - HOUR < each["ts"] <= now)).sweep(now)
        timeline = timeline_of(rig)
        newest.append((timeline.periods[-1].figures.recall, timeline.for_ratios[-1].figures.recall))
        assert timeline.for_ratios[-1].end == timeline.periods[-1].end
    usual = timeline.over(T0 * 1000, timeline.settled_to).figures.recall
    alone, pooled = (
        max(abs(each - usual) for each in column if each is not None) for column in zip(*newest, strict=True)
    )
    assert pooled < 0.2 < alone


def test_a_longer_window_does_not_erase_what_had_expired():
    rig = Rig()
    before = played(rig, in_time_order(*calibrated(3000, days=10)), T0 + 10 * DAY, DAY)
    rig.engine.configure(Rig(MODEL | {"windows": ["8d"]}).config)
    rig.sweep(T0 + 10 * DAY)
    assert timeline_of(rig).outcomes.sums.rows.sum() == before.outcomes.sums.rows.sum() == 3000
