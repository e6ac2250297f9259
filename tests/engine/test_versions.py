"""Weekly versions under a long horizon, and several decisions on one score."""

import random

import pytest
from pydantic import ValidationError

from tests.oracle import DAY, T0, expected_counts, reported_counts
from tests.streams import MODEL, Rig, calibrated, in_time_order

pytestmark = pytest.mark.slow

COSTS = {"objective": "cost", "costs": {"fn": 10, "fp": 1, "tp": 1}}
WEEKLY = COSTS | {"threshold": 0.5, "horizon": "20d", "windows": ["7d"], "bucket": "1d", "mode": "auto"}


def weekly(days):
    predictions, labels = calibrated(1000 * days, days, delay=10 * DAY)
    return in_time_order([p | {"version": f"w{(p['ts'] - T0) // (7 * DAY)}"} for p in predictions], labels)


def test_a_version_that_lives_for_less_than_the_horizon_is_recalibrated_while_it_serves():
    predictions, labels = calibrated(35_000, 35, delay=0)
    rng = random.Random(0)
    for prediction, label in zip(predictions, labels, strict=True):
        prediction["version"] = f"w{(prediction['ts'] - T0) // (7 * DAY)}"
        label["ts"] += int(min(rng.expovariate(1 / 3), 19) * DAY)
    rig = Rig(WEEKLY)
    *_, live = rig.play(in_time_order(predictions, labels), T0 + 35 * DAY, step=DAY)["series"]
    assert (live["version"], live["threshold"]) == ("w4", pytest.approx(0.1, abs=0.04))
    messages = [message for message in rig.published if message["type"] == "threshold"]
    first_step = next(m for m in messages if m["version"] == "w4" and m["threshold"] != 0.5)
    assert first_step["threshold"] > 0.15, "the first real step must be limited, like any other"


def test_moving_a_retired_versions_threshold_does_not_bias_the_live_ones_recall():
    predictions, labels = calibrated(70_000, 35, delay=0)
    rng, lowest = random.Random(0), WEEKLY | {"threshold": 0.15, "costs": {"fn": 1, "fp": 2}}
    for prediction, label in zip(predictions, labels, strict=True):
        prediction["version"] = f"w{(prediction['ts'] - T0) // (7 * DAY)}"
        label["ts"] += rng.randrange(DAY if prediction["score"] >= 0.15 else 10 * DAY)
    *retired, live = Rig(lowest).play(in_time_order(predictions, labels), T0 + 35 * DAY, step=DAY)["series"]
    assert retired[0]["threshold"] > 0.3
    caught = [
        each["score"] >= live["threshold"] for each, label in zip(predictions, labels, strict=True) if label["label"]
    ]
    assert live["windows"][1]["recall"] == pytest.approx(sum(caught) / len(caught), abs=0.03)


def test_pooled_versions_are_one_series_and_still_distinct_predictions():
    messages = weekly(35)
    shadow = [message | {"version": "shadow"} for message in messages[:30_000] if "score" in message]
    report = Rig(WEEKLY | {"pool_versions": True}).play(in_time_order(messages, shadow), T0 + 35 * DAY, step=DAY)
    (series,) = report["series"]
    assert series["version"] is None
    assert series["threshold"] == pytest.approx(0.1, abs=0.04)
    assert (report["input"]["predictions"], report["input"]["duplicates"]) == (35_000 + len(shadow), 0)


def two(review, block, **model):
    return (
        {key: value for key, value in MODEL.items() if key != "threshold"}
        | model
        | {"decisions": {"block": block, "review": review}}
    )


def test_each_decision_has_its_own_counts_goal_and_mode_over_one_ledger():
    model = two({"threshold": 0.3, "mode": "auto"}, {"threshold": 0.6, "costs": {"fn": 1, "fp": 4}}, **COSTS)
    messages, rig = in_time_order(*calibrated(20_000, days=8)), Rig(model)
    report = rig.play(messages, T0 + 9 * DAY)
    assert rig.engine.models["m"].windows.held <= 20_000
    for decision, in_force, best in (("review", 0.1, 0.1), ("block", 0.6, 0.8)):
        listed = [series for series in report["series"] if series["decision"] == decision]
        assert listed[0]["threshold"] == pytest.approx(in_force, abs=0.04)
        assert listed[0]["recommendation"]["best"] == pytest.approx(best, abs=0.06)
        expected = expected_counts(messages, MODEL | {"threshold": listed[0]["threshold"]}, T0 + 9 * DAY)
        assert reported_counts({"series": listed}) == expected
    assert {message["decision"] for message in rig.published} == {"review", "block"}


def test_decisions_stay_in_order_when_their_optima_cross():
    review, block = {"threshold": 0.3, "costs": {"fn": 1, "fp": 4}}, {"threshold": 0.6, "costs": {"fn": 10, "fp": 1}}
    rig = Rig(two(review, block, objective="cost", mode="auto"))
    rig.play(in_time_order(*calibrated(20_000, days=8)), T0 + 9 * DAY)
    in_force = {"review": 0.3, "block": 0.6}
    for message in rig.published:
        if message["type"] == "threshold":
            in_force[message["decision"]] = message["threshold"]
            assert in_force["review"] < in_force["block"]
    assert in_force["block"] - in_force["review"] < 0.02


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"threshold": 0.5}, "each has its own"),
        ({"versions": {"v2": {"threshold": 0.4}}}, "put it under decisions"),
        ({"versions": {"v2": {"decisions": {"review": {"threshold": 0.7}}}}}, "keep the order review, block"),
        ({"versions": {"v2": {"decisions": {"deny": {"threshold": 0.7}}}}}, "no such decision"),
    ],
)
def test_decisions_that_do_not_fit_are_refused(more, named):
    with pytest.raises(ValidationError, match=named):
        Rig(two({"threshold": 0.3}, {"threshold": 0.6}, **more))
