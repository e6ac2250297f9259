"""The sweep, through its Python API, against a plain loop and scikit-learn."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import pytest
from sklearn import metrics

from monitor import sweep
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, exact_histogram
from monitor.errors import UsageError

NOTHING = 99  # a threshold above every score

GOALS = [
    {"objective": "f1"},
    {"objective": "fbeta", "beta": 2},
    {"objective": "precision"},
    {"objective": "recall"},
    {"objective": "youden"},
    {"objective": "cost", "costs": {"fn": 10, "fp": 1, "tp": 1}},
    {"objective": "cost", "costs": {"fn": 1, "fp": 1, "tn": 2}},
    {"objective": "cost", "costs": {"tp": 1, "fp": 2, "tn": -1}},
]
LIMITS = [
    {},
    {"min_recall": 0.75},
    {"min_precision": 0.75},
    {"max_flag_rate": 0.25},
    {"min_recall": 0.5, "min_precision": 0.5, "max_flag_rate": 0.5},
]


def sample(seed, rows=40):
    """With tied scores, and some rows unlabelled."""
    rng = np.random.default_rng(seed)
    scores = rng.random(rows).round(1 + seed % 2)
    labels = [None if rng.random() < 0.15 else int(rng.random() < score ** (seed % 3) / 1.2) for score in scores]
    return scores.tolist(), labels, rng.integers(1, 6, rows).tolist()


def plain_pick(scores, labels, weights, objective, beta=1, costs=None, **limits):
    """In exact arithmetic. None if no threshold will do."""

    def share(part, whole):
        return Fraction(part, whole) if whole else None

    candidates = []
    for threshold in {*scores, NOTHING}:
        cells = dict.fromkeys(["tp", "fp", "fn", "tn"], 0)
        for score, label, weight in zip(scores, labels, weights, strict=True):
            if label is not None:
                cells[[["tn", "fp"], ["fn", "tp"]][label][score >= threshold]] += weight
        tp, fp, fn, tn = cells.values()
        precision, recall = share(tp, tp + fp), share(tp, tp + fn)
        merit = {
            "precision": precision,
            "recall": recall,
            "youden": recall - share(fp, fp + tn),
            "cost": -sum(cells[cell] * cost for cell, cost in (costs or {}).items()),
        }.get(objective, share((1 + beta**2) * tp, (1 + beta**2) * tp + beta**2 * fn + fp))
        if (
            merit is not None
            and recall >= limits.get("min_recall", 0)
            and ("min_precision" not in limits or (precision or 0) >= limits["min_precision"])
            and share(sum(score >= threshold for score in scores), len(scores)) <= limits.get("max_flag_rate", 1)
        ):
            candidates.append((merit, threshold))
    return max(candidates)[1] if candidates else None


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("limits", LIMITS, ids=str)
@pytest.mark.parametrize("goal", GOALS, ids=str)
def test_the_pick_is_that_of_a_plain_loop(goal, limits, weighted):
    for seed in range(12):
        scores, labels, weights = sample(seed)
        expected = plain_pick(scores, labels, weights if weighted else [1] * len(scores), **goal, **limits)
        result = sweep(scores, labels, weights=weights if weighted else None, **goal, **limits)
        assert result.feasible == (expected is not None)
        if result.feasible:
            assert (NOTHING if result.best.threshold > max(scores) else result.best.threshold) == expected


@pytest.mark.parametrize("step", [None, 0.25])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_figures_are_those_of_scikit_learn(seed, weighted, step):
    scores, labels, weights = sample(seed, rows=500)
    result = sweep(scores, labels, weights=weights if weighted else None, beta=2, step=step, current=0.3)

    known = [label is not None for label in labels]
    score, truth = np.array(scores)[known], np.array(labels)[known].astype(int)
    weight = {"sample_weight": np.array(weights)[known] if weighted else None}
    assert result.roc_auc == pytest.approx(metrics.roc_auc_score(truth, score, **weight))
    assert result.average_precision == pytest.approx(metrics.average_precision_score(truth, score, **weight))
    assert (result.positives, result.unlabelled) == (truth.sum(), labels.count(None))
    assert result.current.threshold == 0.3
    for point in (result.best, result.current):
        flagged = score >= point.threshold
        assert [point.tn, point.fp, point.fn, point.tp] == list(metrics.confusion_matrix(truth, flagged).flat)
        assert point.precision == pytest.approx(metrics.precision_score(truth, flagged, **weight))
        assert point.recall == pytest.approx(metrics.recall_score(truth, flagged, **weight))
        assert point.f1 == pytest.approx(metrics.f1_score(truth, flagged, **weight))
        assert point.fbeta == pytest.approx(metrics.fbeta_score(truth, flagged, beta=2, **weight))
        assert point.accuracy == pytest.approx(metrics.accuracy_score(truth, flagged, **weight))
        assert point.flag_rate == pytest.approx(np.mean(np.array(scores) >= point.threshold))


def test_calibrated_scores_give_the_break_even_threshold():
    rng = np.random.default_rng(0)
    scores = rng.random(200_000)
    best = sweep(scores, rng.random(len(scores)) < scores, objective="cost", costs={"fn": 10, "fp": 1, "tp": 1}).best
    assert best.threshold == pytest.approx(0.1, abs=0.015)
    assert best.cost == 10 * best.fn + best.fp + best.tp


def test_precision_may_rise_as_the_threshold_falls():
    best = sweep([0.9, 0.8, 0.7, 0.6, 0.5], [0, 1, 1, 1, 0], objective="recall", min_precision=0.75).best
    assert (best.threshold, best.precision) == (0.6, 0.75)


def test_ties_go_to_the_highest_threshold():
    assert sweep([0.9, 0.7, 0.5, 0.3], [1, 0, 0, 1]).best.threshold == 0.9  # F1 is 2/3 at 0.3 too


@pytest.mark.parametrize("step", [None, 0.1])
@pytest.mark.parametrize("top", [1.0, -3.0, 1000.0])
def test_flagging_nothing_and_everything_are_candidates(top, step):
    def best(**costs):
        return sweep([top - 1, top], [1, 0], objective="cost", costs=costs, step=step).best

    nothing, everything = best(fp=5, fn=1), best(fp=1, fn=5)
    assert top < nothing.threshold <= top + 0.1
    assert (nothing.flag_rate, nothing.precision) == (0, None)
    assert (everything.threshold, everything.flag_rate) == (top - 1, 1)


def test_a_step_gives_decimals_that_flag_a_score_on_the_edge():
    best = sweep([0.069, 0.07, 0.5], [0, 1, 1], step=0.01).best
    assert (best.threshold, best.f1) == (0.07, 1)


def test_constraints_that_cannot_be_met_give_the_nearest_miss():
    result = sweep([0.9, 0.8, 0.7, 0.1], [1, 0, 1, 0], min_recall=1, min_precision=0.9)
    assert (result.best, result.feasible, result.nearest_miss.threshold) == (None, False, 0.7)


@pytest.mark.parametrize(
    ("labels", "lacking"), [([0, 0], "positive"), ([1, 1], "negative"), ([None, np.nan], "positive or negative")]
)
def test_one_class_gives_no_pick_and_says_so(labels, lacking):
    result = sweep([0.2, 0.8], labels)
    assert (result.best, result.roc_auc, result.average_precision, result.feasible) == (None, None, None, True)
    assert f"no {lacking} label" in result.reason


def test_a_histogram_sums_weights_and_amounts_and_counts_plain_rows():
    score, classes = np.array([0.5, 0.2, 0.5, 0.5]), np.array([POSITIVES, NEGATIVES, POSITIVES, UNLABELLED])
    histogram = exact_histogram(score, classes, weight=np.array([3, 2, np.nan, 1]), amount=np.array([10, np.nan, 5, 7]))
    assert histogram.rows.tolist() == [[1, 0, 0], [0, 2, 0], [0, 1, 0]]
    assert histogram.weights.tolist() == [[2, 0, 0], [0, 4, 0], [0, 1, 0]]
    assert histogram.squares.tolist() == [[4, 0, 0], [0, 10, 0], [0, 1, 0]]
    assert histogram.amounts.tolist() == [[0, 0, 0], [0, 35, 0], [0, 7, 0]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"scores": [], "labels": []}, "scores: there are none"),
        ({"scores": [0.1, np.nan]}, r"scores\[1\] is nan"),
        ({"scores": [[0.9, 0.1], [0.2, 0.8]]}, "pick a column"),
        ({"labels": [1]}, "labels: there are 1, for 2 scores"),
        ({"labels": [-1, 1]}, r"labels\[0\] is -1"),
        ({"labels": ["spam", "ham"]}, "labels: expected numbers"),
        ({"weights": [1, -1]}, r"weights\[1\] is -1"),
        ({"objective": "cost"}, "costs: "),
        ({"step": 0}, "step: "),
        ({"step": 1e-9}, "raise it"),
        ({"current": np.inf}, "current: "),
    ],
)
def test_unusable_arguments_are_named(arguments, message):
    with pytest.raises(UsageError, match=message):
        sweep(**{"scores": [0.1, 0.9], "labels": [0, 1]} | arguments)


def test_the_package_and_the_command_line_import_without_numpy():
    code = "import sys, monitor.cli; print({'numpy', 'pyarrow', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
