"""Late, missing and weighted labels."""

import numpy as np
import pytest
from sklearn import metrics

from monitor.engine.reporting import build_report
from simulations.holdouts import blocked_weeks
from simulations.incidents import Run, Story, step
from simulations.worlds import WORLDS, observe
from tests.oracle import DAY, HOUR, T0, reported_windows
from tests.streams import MODEL, Rig, calibrated, in_time_order

TUNED = (None, None, "3d", "settled")
END = T0 + 4 * DAY


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name, world in WORLDS.items() if world.identified])
def test_a_world_that_can_be_identified_gets_the_truth(name):
    runs = [observe(WORLDS[name], seed, a_day=6000) for seed in range(6)]
    assert all(series.recommendation.hold is None for series, _ in runs)
    for view in range(2):
        for ratio in ("precision", "recall"):
            errors = [getattr(series.windows[view], ratio) - truth[view][ratio] for series, truth in runs]
            low, high = np.mean([getattr(series.windows[view].intervals, ratio) for series, _ in runs], axis=0)
            assert abs(np.mean(errors)) < (high - low) / 3 < 0.11


@pytest.mark.parametrize("name", [name for name, world in WORLDS.items() if not world.identified])
def test_a_world_that_cannot_gets_no_ratio_and_holds(name):
    series, truths = observe(WORLDS[name], seed=0, a_day=1000)
    assert (series.recommendation.hold, series.recommendation.threshold) == ("selective_labels", 0.5)
    for window, truth in zip(series.windows, truths, strict=True):
        assert (window.basis, window.precision, window.recall, window.f1, window.cost) == ("selective", *[None] * 4)
        if "missing_labels" not in WORLDS[name].settings:
            assert window.bounds.precision[0] <= truth["precision"] <= window.bounds.precision[1]
            assert window.bounds.recall[0] <= truth["recall"] <= window.bounds.recall[1]


def test_delays_are_learned_by_class():
    series, _ = observe(WORLDS["positives in 7 d, negatives in 1 d"], seed=0, a_day=10_000)
    medians = {
        (delay.label, delay.flagged): delay.seconds["0.5"] / 86_400 / np.log(2) for delay in series.labels.delays
    }
    expected = {(label, side): days for label, days in (("positive", 7), ("negative", 1)) for side in (True, False)}
    assert medians == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize(("flagged", "others"), [(3, 1), (0.2, 0.2), (0.2, 4)])
def test_recent_ratios_stay_right_when_one_side_changes_its_delays(flagged, others):
    def delay(cases):
        return cases.exponential(np.where(cases.flagged, step(14, 0.2, flagged)(cases), step(14, 1, others)(cases)))

    run = Run(Story(17, 10_000, delay=delay), horizon="10d", windows=["2d", "4d"]).drain()
    recent = [window for window in build_report(run.engine).series[0].windows if window.view == "recent"]
    assert [(window.precision, window.recall) for window in recent] == [pytest.approx((8 / 9, 0.8), abs=0.02)] * 2


def test_recent_ratios_are_null_until_delays_are_known():
    predictions, labels = calibrated(2000, days=1)
    window = reported_windows(Rig().feed(*predictions, *labels[:1500]).report(T0 + DAY))[None, None, "1d", "recent"]
    assert window["tp"] > 0
    assert (window["basis"], window["precision"], window["recall"]) == ("too_early", None, None)


def test_weights_apply_to_ratios_and_not_to_counts():
    predictions, labels = calibrated(3000, days=3)
    weights = {prediction["id"]: 0.1 + number % 7 for number, prediction in enumerate(predictions)}
    on_predictions = [p | {"weight": weights[p["id"]]} if n % 2 else p for n, p in enumerate(predictions)]
    on_labels = [label | {"weight": weights[label["id"]]} for label in labels]
    zero_first, relabelled = ([label | {"weight": weight} for label in labels] for weight in (0, 99))
    report = Rig().feed(*zero_first).feed(*on_predictions, *on_labels, *relabelled).feed(*relabelled).report(END)
    window, plain = (
        reported_windows(report)[TUNED],
        reported_windows(Rig().feed(*predictions, *labels).report(END))[TUNED],
    )

    truth = {label["id"]: label["label"] for label in labels}
    columns = [truth[p["id"]] for p in predictions], [p["score"] >= 0.5 for p in predictions]
    for name, score in (
        ("precision", metrics.precision_score),
        ("recall", metrics.recall_score),
        ("f1", metrics.f1_score),
    ):
        assert window[name] == pytest.approx(score(*columns, sample_weight=list(weights.values())))
        assert np.diff(window["intervals"][name]) > np.diff(plain["intervals"][name])
    assert [window[cell] for cell in ("tp", "fp", "fn", "tn")] == [plain[cell] for cell in ("tp", "fp", "fn", "tn")]


def test_the_served_point_and_disagreements_follow_the_logged_decision():
    predictions, labels = calibrated(3000, days=3)
    logged = [prediction | {"flagged": prediction["score"] >= 0.3} for prediction in predictions]
    window = reported_windows(Rig().feed(*logged, *labels).report(END))[TUNED]
    expected = reported_windows(Rig(MODEL | {"threshold": 0.3}).feed(*predictions, *labels).report(END))[TUNED]
    assert window["served"] == {name: expected[name] for name in window["served"]} | {"threshold": None}
    assert window["disagreements"] == sum(0.3 <= prediction["score"] < 0.5 for prediction in predictions)
    assert expected["served"] is None


def test_a_miss_may_cost_its_amount():
    predictions, labels = calibrated(3000, days=3)
    priced = [prediction | {"amount": number % 100 + 0.5} for number, prediction in enumerate(predictions)]
    model = MODEL | {"objective": "cost", "costs": {"fp": 5, "per_amount": {"fn": 1}}}
    report = Rig(model).feed(*priced, *labels).report(END)
    truth = {label["id"]: label["label"] for label in labels}

    def cost(threshold):
        return sum(
            p["amount"] * (p["score"] < threshold) if truth[p["id"]] else 5 * (p["score"] >= threshold) for p in priced
        )

    assert reported_windows(report)[TUNED]["cost"] == pytest.approx(cost(0.5))
    assert cost(report["series"][0]["recommendation"]["best"]) < 1.05 * min(cost(k / 100) for k in range(100))


def nightly(predictions):
    return [prediction | {"id": f"p{number % 1000}"} for number, prediction in enumerate(predictions)]


@pytest.mark.parametrize(
    ("hold", "delay", "change"),
    [
        (None, 20 * HOUR, list),
        ("horizon_too_short", 36 * HOUR, list),
        ("conflicting_ids", HOUR, nightly),
        ("scores_out_of_range", HOUR, lambda predictions: [p | {"score": p["score"] * 1000} for p in predictions]),
    ],
)
def test_named_holds(hold, delay, change):
    predictions, labels = calibrated(3000, days=3, delay=delay)
    recommendation = Rig().feed(*in_time_order(change(predictions), labels)).report(END)["series"][0]["recommendation"]
    assert recommendation["hold"] == hold
    assert hold is None or recommendation["threshold"] == 0.5


def test_a_few_late_labels_hold_when_they_are_a_large_share():
    predictions, labels = calibrated(40, days=3, delay=48 * HOUR)
    report = Rig().feed(*in_time_order(predictions, labels)).report(END)
    assert report["series"][0]["recommendation"]["hold"] == "horizon_too_short"


@pytest.mark.slow
@pytest.mark.parametrize(("period", "horizon", "window"), [(7 * DAY, "14d", "7d"), (DAY, "2d", "1d")])
def test_labels_that_come_in_dumps_are_no_cause_to_hold(period, horizon, window):
    predictions, labels = calibrated(12_000, days=8 * period // DAY, delay=0)
    dumped = [label | {"ts": label["ts"] // period * period + period} for label in labels]
    rig = Rig({"threshold": 0.5, "horizon": horizon, "windows": [window]})
    series = rig.play(in_time_order(predictions, dumped), T0 + 7 * period + period // 2, step=period // 8)["series"][0]
    assert series["recommendation"]["hold"] is None
    assert (series["windows"][1]["basis"], series["windows"][1]["precision"]) == ("too_early", None)


@pytest.mark.slow
def test_a_stopped_feed_does_not_pass_for_negatives():
    predictions, labels = calibrated(12_000, days=12)
    heard = [label for label in labels if label["label"] and label["ts"] < T0 + 8 * DAY]
    report = Rig(MODEL | {"missing_labels": "negative"}).play(in_time_order(predictions, heard), T0 + 11 * DAY)
    assert report["series"][0]["recommendation"]["hold"] == "labels_stopped"
    assert [window["precision"] for window in report["series"][0]["windows"]] == [None] * 4


@pytest.mark.slow
def test_a_small_weighted_holdout_gives_the_precision_of_blocked_payments():
    def precision(seed):
        random, messages = np.random.default_rng(seed), []
        for number in range(1000):
            let_through = bool(random.random() < 0.01)
            payment = {"id": number, "ts": T0 + number, "score": 0.9, "observable": let_through}
            messages.append(payment | {"weight": 100} if let_through else payment)
            if let_through and random.random() < 0.9:
                messages.append({"id": number, "ts": T0 + HOUR, "label": 1})
        return reported_windows(Rig(MODEL | {"missing_labels": "negative"}).feed(*messages).report(END))[TUNED][
            "precision"
        ]

    precisions = [precision(seed) for seed in range(60)]
    assert None not in precisions
    assert np.mean(precisions) == pytest.approx(0.9, abs=0.04)


@pytest.mark.slow
@pytest.mark.parametrize(("holdout", "threshold"), [(0.05, 0.8), (0, 0.1)])
def test_blocked_payments_move_nothing_on_a_handful_of_rows_and_bend_no_precision(holdout, threshold):
    runs = [blocked_weeks(seed, 81, holdout, threshold) for seed in range(2)]
    assert [run.rash_moves for run in runs] == [0, 0]
    assert all(right for run in runs for right in run.precision_is_right_or_null)
