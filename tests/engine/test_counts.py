"""The engine against a plain loop over rows, and against scikit-learn."""

import math
import random

import pytest
from sklearn import metrics

from tests.oracle import DAY, HOUR, MINUTE, T0, expected_counts, reported_counts, reported_windows, window_rows
from tests.streams import MODEL, Rig, calibrated


def unruly_stream(rng, count, days):
    """In order of arrival: repeats, corrections, early labels, late predictions and scores on edges."""
    arrivals = []
    for number in range(count):
        ts = T0 + rng.choice([rng.randrange(days * DAY), rng.randrange(days * 24) * HOUR])
        name = rng.choice([number, str(number)])
        arrival = ts + rng.choice([0, 0, 0, rng.randrange(20 * HOUR)])
        for version in rng.sample(["v1", "v2", None], rng.choice([1, 1, 2])):
            score = rng.choice([rng.random(), rng.randrange(1001) / 1000, 0.5, 0.3337, math.nextafter(0.5, 0), 1.5, -2])
            prediction = {"id": name, "ts": ts, "score": score, "version": version}
            prediction |= rng.choice([{"region": "eu"}, {"region": "us", "kind": "card"}, {}])
            arrivals.append((arrival + rng.choice([0, HOUR]), prediction))
            if rng.random() < 0.1:
                arrivals.append((arrival + 2 * HOUR, prediction | {"score": rng.choice([score, 0.9])}))
        label_ts = ts
        for _ in range(rng.choice([0, 1, 1, 1, 2, 3])):
            label_ts = rng.choice([label_ts, ts + rng.randrange(30 * HOUR)])
            label = {"id": number, "ts": label_ts, "label": rng.random() < 0.4}
            arrivals.append((label_ts + rng.randrange(-3 * HOUR, 3 * HOUR), label))
    return sorted(arrivals, key=lambda pair: pair[0])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_counts_equal_a_plain_loop_however_events_are_batched(seed):
    rng = random.Random(seed)
    model = {
        "threshold": 0.5,
        "versions": {"v2": {"threshold": 0.3337}},
        "horizon": rng.choice(["0m", "90m", "1d"]),
        "bucket": rng.choice(["20m", "1h", "6h"]),
        "windows": rng.sample(["6h", "12h", "1d"], rng.randrange(3)) + ["2d"],  # noqa: RUF005
        "segments": ["region", "kind"],
        "missing_labels": rng.choice(["unknown", "negative"]),
    }
    arrivals = unruly_stream(rng, 6000, days=12)
    rig, taken = Rig(model), 0
    checks = sorted(rng.sample(range(len(arrivals)), 4))
    while checks:
        batch = arrivals[taken : taken + rng.choice([1, 7, 100, 100, 1500])]
        taken += len(batch)
        now = batch[-1][0]
        rig.feed(*(message for _, message in batch)).engine.advance(now * 1000)
        if rng.random() < 0.7:  # or more is read while windows are part-way through sliding
            rig.engine.slide()
        if taken > checks[0]:
            checks = [check for check in checks if check >= taken]
            read = [message for _, message in arrivals[:taken]]
            assert reported_counts(rig.report(now)) == expected_counts(read, model, now)


def test_metrics_equal_scikit_learn():
    model = MODEL | {"beta": 2, "costs": {"fn": 10, "fp": 1, "tp": 2, "tn": -0.5}}
    predictions, labels = calibrated(4000, days=6)
    messages = [prediction | {"score": round(prediction["score"], 3)} for prediction in predictions] + labels
    now = T0 + 6 * DAY + 10 * MINUTE
    windows = reported_windows(Rig(model).feed(*messages).report(now))
    assert len(windows) == 12
    for key, rows in window_rows(messages, model, now).items():
        scores, truth = zip(*rows, strict=True)
        flagged = [score >= 0.5 for score in scores]
        tn, fp, fn, tp = metrics.confusion_matrix(truth, flagged).ravel()
        expected = {
            "precision": metrics.precision_score(truth, flagged),
            "recall": metrics.recall_score(truth, flagged),
            "f1": metrics.f1_score(truth, flagged),
            "fbeta": metrics.fbeta_score(truth, flagged, beta=2),
            "accuracy": metrics.accuracy_score(truth, flagged),
            "flag_rate": sum(flagged) / len(flagged),
            "cost": 10 * fn + fp + 2 * tp - 0.5 * tn,
            "roc_auc": metrics.roc_auc_score(truth, scores),
            "average_precision": metrics.average_precision_score(truth, scores),
        }
        if key[-1] == "settled":
            assert {name: windows[key][name] for name in expected} == pytest.approx(expected, rel=1e-12)


def test_reading_everything_twice_changes_no_window():
    predictions, labels = calibrated(2000, days=3)
    once = Rig().feed(*predictions, *labels).report(T0 + 4 * DAY)
    twice = Rig().feed(*labels).feed(*predictions, *predictions).feed(*labels).report(T0 + 4 * DAY)
    assert twice["series"] == once["series"]
    assert (twice["input"]["predictions"], twice["input"]["duplicates"], twice["input"]["conflicts"]) == (2000, 2000, 0)


@pytest.mark.slow
def test_calibrated_scores_give_the_break_even_threshold():
    model = MODEL | {"objective": "cost", "costs": {"fn": 10, "fp": 1, "tp": 1, "tn": 0}}
    predictions, labels = calibrated(60_000, days=3)
    whole = Rig(model).feed(*predictions, *labels).report(T0 + 4 * DAY)["series"][0]
    assert whole["recommendation"]["best"] == pytest.approx(0.1, abs=0.015)
