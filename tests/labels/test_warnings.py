"""Input that does not mean what the configuration takes it to."""

import random

import numpy as np
import pytest

from monitor.decide.exact import sweep
from tests.oracle import DAY, T0, reported_windows
from tests.streams import MODEL, Rig, calibrated, in_time_order

PREDICTIONS, LABELS = calibrated(3000, days=4)
POSITIVES = [label for label in LABELS if label["label"]]
NEGATIVE = {"missing_labels": "negative"}
BY_AMOUNT = {"objective": "cost", "costs": {"fp": 5, "per_amount": {"fn": 1}}, "mode": "auto"}
TUNED = (None, None, "3d", "settled")


def report_of(predictions=PREDICTIONS, labels=LABELS, **model):
    return Rig(MODEL | model).play(in_time_order(predictions, labels), T0 + 5 * DAY, step=DAY)


def each(change):
    return [prediction | change(prediction) for prediction in PREDICTIONS]


def names(report):
    return [warning["name"] for warning in report["warnings"]]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, []),
        ({"labels": POSITIVES, **NEGATIVE}, []),
        ({"predictions": each(lambda p: {"weight": 10 if p["score"] < 0.5 else 1})}, []),
        ({"predictions": each(lambda p: {"score": 1 - p["score"]})}, ["reversed_score"]),
        ({"segments": ["region", "channel"]}, ["missing_segment"]),
        ({"predictions": each(lambda p: {"weight": 50 + p["ts"] % 70})}, ["weights"]),
        ({"predictions": each(lambda p: {"label": p["score"] >= 0.5}), "labels": []}, ["labels_match_decisions"]),
        (
            {"predictions": each(lambda p: {"label": p["score"] >= 0.5}), "labels": POSITIVES, **NEGATIVE},
            ["labels_match_decisions"],
        ),
    ],
)
def test_a_cause_is_named_and_a_sound_stream_has_no_warning(given, expected):
    assert names(report_of(**given)) == expected


def test_costs_by_an_amount_that_no_row_has_are_unknown_and_move_nothing():
    report = report_of(**BY_AMOUNT)
    (whole, *_), window = report["series"], reported_windows(report)[TUNED]
    assert (whole["threshold"], whole["recommendation"]["hold"], whole["recommendation"]["best"]) == (
        0.5,
        "no_amounts",
        None,
    )
    assert (window["cost"], names(report)) == (None, ["no_amounts"])
    assert window["precision"] > 0.5


@pytest.mark.parametrize("share", [0.7, 1])
def test_labels_that_match_no_prediction_do_not_turn_the_predictions_negative(share):
    rng = random.Random(0)
    labels = [label | {"id": label["id"].upper()} if rng.random() < share else label for label in POSITIVES]
    report = report_of(labels=labels, mode="auto", **NEGATIVE)
    assert {window["precision"] for window in reported_windows(report).values()} == {None}
    assert (report["series"][0]["recommendation"]["hold"], names(report)) == ("unmatched_labels", ["unmatched_labels"])
    assert "letter case" in report["warnings"][0]["message"]
    assert report["series"][0]["threshold"] == 0.5


def test_labels_of_predictions_that_were_not_sampled_can_be_expected():
    report = report_of(PREDICTIONS[::5], POSITIVES, expected_orphans=0.8, **NEGATIVE)
    assert reported_windows(report)[TUNED]["precision"] == pytest.approx(0.65, abs=0.12)
    assert (report["warnings"], [alert["name"] for alert in report["alerts"]]) == ([], ["predictions_stopped"])


def test_a_cold_start_is_no_cause_for_doubt_once_anything_has_settled():
    predictions, labels = calibrated(20_000, days=20, delay=6 * DAY)
    start = T0 + 8 * DAY
    messages = in_time_order(predictions, [label for label in labels if label["label"]])
    rig = Rig(MODEL | NEGATIVE | {"horizon": "6d"})
    report = rig.play([message for message in messages if message["ts"] >= start], start + 7 * DAY, step=DAY)
    assert report["input"]["orphans"] > 500
    assert report["warnings"] == []


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("separation", [0.5, 2, 5])
def test_a_sweep_sees_where_labels_end_without_being_told_the_threshold(separation, seed):
    draw = np.random.default_rng(seed)
    positive = draw.random(20_000) < 0.05
    score = draw.normal(separation * positive)

    def names(labelled):
        found = sweep(score, np.where(labelled, positive, np.nan), missing_labels="negative")
        return [each.name for each in found.warnings]

    flagged = score >= np.median(score[positive])
    assert names(positive) == names(positive | (draw.random(len(score)) < 0.01)) == []
    assert names(flagged) == ["selective_labels"] or separation == 5  # which leaves no negative to review
    assert names(flagged & positive) == ["selective_labels"] or separation == 5
