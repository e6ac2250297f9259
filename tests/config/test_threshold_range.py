"""No threshold lies outside the range of the scores."""

import pytest
from pydantic import ValidationError

from monitor.config.model import ModelConfig
from monitor.window.grid import Grid
from tests.oracle import DAY, T0
from tests.streams import MODEL, Rig, calibrated, in_time_order

DECISIONS = {"decisions": {"review": {"threshold": 0.3}, "block": {"threshold": 0.9}}}


@pytest.mark.parametrize(
    ("settings", "key"),
    [
        ({"threshold": 50}, "threshold"),
        ({"threshold": -0.1}, "threshold"),
        ({"threshold": 1.002}, "threshold"),
        ({"threshold": 0.5, "score_range": [300, 850]}, "threshold"),
        ({"decisions": {"block": {"threshold": 90}}}, "decisions.block.threshold"),
        ({"threshold": 0.5, "versions": {"v2": {"threshold": 50}}}, "versions.v2.threshold"),
        (DECISIONS | {"versions": {"v2": {"decisions": {"block": {"threshold": 9}}}}}, "v2.decisions.block.threshold"),
    ],
)
def test_one_outside_is_refused_by_name(settings, key):
    with pytest.raises(ValidationError, match=rf"{key}: \S+ is outside score_range"):
        ModelConfig(horizon="1d", **settings)


@pytest.mark.parametrize("score_range", [(0, 1), (300, 850), (-7.5, 0.3)])
def test_the_edges_that_flag_all_and_nothing_are_allowed(score_range):
    lowest, *_, highest = Grid(score_range).edges[1:-1].tolist()
    decisions = {"all": {"threshold": lowest}, "nothing": {"threshold": highest}}
    model = ModelConfig(horizon="1d", score_range=score_range, decisions=decisions)
    assert model.threshold_range == (lowest, highest)


def test_a_recommendation_stays_inside_though_some_scores_do_not():
    predictions, labels = calibrated(4000, days=5)
    for prediction in predictions[::30]:
        prediction["score"] = -1
    goal = {"objective": "cost", "costs": {"fn": 1e6, "fp": 1}, "guardrails": {"max_step": 100}}
    rig = Rig(MODEL | goal | {"mode": "auto"})
    rig.play(in_time_order(predictions, labels), T0 + 6 * DAY, step=DAY)
    assert min(message["threshold"] for message in rig.published) == 0
