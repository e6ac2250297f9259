"""`estimate`, on counts that are made for it."""

import numpy as np
import pytest

import monitor
from monitor.config.policy import Goal
from monitor.counts.cohorts import Cohorts
from monitor.counts.histogram import UNLABELLED, histogram_over
from monitor.counts.sums import Sums
from monitor.labels.correction import Correction
from monitor.labels.estimate import Labelling, Pending, estimate

EDGES = np.linspace(0, 1.001, 1002)
EDGE = 300


def drawn(seed, rows):
    random = np.random.default_rng(seed)
    score = random.beta(0.4, 4, rows)
    return random, score, random.random(rows) < score


def counted(score, positive, labelled, weight=None):
    return histogram_over(EDGES, score, np.where(labelled, positive, UNLABELLED), weight)


def pending(counts, shares):
    """One cohort, of which these shares of each outcome have come."""
    sides = Sums.of(counts).map(lambda cells: np.add.reduceat(cells, [0, EDGE], axis=1).T[None])
    correction = Correction(0, np.array(shares)[:, None], EDGES[[EDGE]], np.full(2, 1e6), np.ones(2), np.zeros(4))
    return Pending(counts, Cohorts(np.array([0]), 1, sides), correction)


@pytest.mark.parametrize("shares", [(0.9, 0.3, 0.9, 0.6), (0.2, 0.8, 0.1, 0.9)])
def test_labels_that_are_still_coming_are_allowed_for(shares):
    random, score, positive = drawn(0, 200_000)
    flagged = score >= EDGES[EDGE]
    counts = counted(score, positive, random.random(len(score)) < np.take(shares, 2 * flagged + positive))
    point = estimate(counts, EDGE, Labelling(), pending(counts, shares)).point(Goal(), EDGE)
    assert point.precision == pytest.approx(positive[flagged].mean(), abs=0.01)
    assert point.recall == pytest.approx(flagged[positive].mean(), abs=0.01)


@pytest.mark.parametrize("seed", range(30))
def test_a_ratio_keeps_within_its_bounds_at_every_threshold_however_wrong_the_delays(seed):
    random, score, positive = drawn(seed, 300)
    counts = counted(score, positive, random.random(len(score)) < random.uniform(0.3, 1))
    result = estimate(counts, EDGE, Labelling(), pending(counts, random.uniform(0.05, 1, 4)))
    assert result.basis == "corrected"
    for point in (result.point(Goal(), edge) for edge in (50, 150, EDGE, 400)):
        for name in ("precision", "recall", "f1"):
            for low, high in filter(None, (getattr(point.bounds, name), getattr(point.intervals, name))):
                assert low - 1e-9 <= getattr(point, name) <= high + 1e-9


@pytest.mark.parametrize(("holdout", "least", "most"), [(0, 40, 40), (0.05, 0, 2)])
def test_blocked_rows_need_a_holdout_however_few_of_the_flagged_they_are(holdout, least, most):
    doubted = 0
    for seed in range(40):
        random, score, positive = drawn(seed, 10_000)
        blocked, let_through = score >= 0.55, random.random(len(score)) < holdout
        counts = counted(score, positive, ~blocked | let_through, np.where(blocked & let_through, 20.0, 1.0))
        assert blocked.sum() < 0.05 * (score >= 0.1).sum()
        doubted += estimate(counts, 100, Labelling("negative")).basis == "selective"
    assert least <= doubted <= most


@pytest.mark.parametrize("coverage", [0.98, 0.8, 0.3, 0.03])
def test_labels_that_are_missing_at_random_are_not_doubted(coverage):
    for seed in range(30):
        random, score, positive = drawn(seed, 3000)
        assert estimate(counted(score, positive, random.random(3000) < coverage), EDGE, Labelling()).basis == "labelled"


@pytest.mark.parametrize("current", [None, 0.3])
def test_a_sweep_of_flagged_labels_alone_gives_no_recall_and_meets_no_floor(current):
    _, score, positive = drawn(0, 5000)
    result = monitor.sweep(score, np.where(score >= 0.3, positive, np.nan), min_recall=0.9, current=current)
    assert (result.best, result.nearest_miss, result.feasible, result.roc_auc) == (None, None, False, None)
    assert [warning.name for warning in result.warnings] == ["selective_labels"]
    if current:
        assert result.current.recall is None
        assert result.current.bounds.recall[0] < (score >= 0.3)[positive].mean() < result.current.bounds.recall[1]


@pytest.mark.parametrize("missing", ["at_random", "negative"])
def test_a_sweep_can_be_told_what_a_missing_label_is(missing):
    random, score, positive = drawn(0, 100_000)
    labelled = positive if missing == "negative" else (score >= 0.3) | (random.random(len(score)) < 0.2)
    result = monitor.sweep(score, np.where(labelled, positive, np.nan), current=0.3, missing_labels=missing)
    assert result.warnings == []
    assert result.current.recall == pytest.approx((score >= 0.3)[positive].mean(), abs=0.015)
    assert result.best.f1 == pytest.approx(monitor.sweep(score, positive).best.f1, abs=0.015)
