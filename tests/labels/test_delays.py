"""The model of label delay, against distributions that are known."""

import numpy as np
import pytest

from monitor.counts.cohorts import Triangle
from monitor.counts.sums import Sums
from monitor.labels.delays import DelayModel

AGES = np.append(0, 2 ** (np.arange(-48, 73) / 12))  # up to 64 days
MEANS = np.array([1.0, 6.0, 0.3, 3.0])  # by outcome


def learned(seed, a_day, days=40, traffic=lambda day: 1):
    """From exponential delays, of which only those that have ended by the last day are seen."""
    random, counts = np.random.default_rng(seed), np.zeros((days, 4, len(AGES) - 1), np.int64)
    for day in range(days):
        for outcome, mean in enumerate(MEANS):
            delays = random.exponential(mean, random.poisson(a_day[outcome] * traffic(day)))
            seen = delays[day + random.random(len(delays)) + delays <= days]
            counts[day, outcome] = np.histogram(seen, AGES)[0]
    return DelayModel.learn(
        Triangle(np.arange(1, days + 1), AGES, Sums(counts, counts, counts, None)), np.full(4, days)
    )


@pytest.mark.parametrize("traffic", [lambda day: 1, lambda day: 1.1**day / 10], ids=["steady", "growing"])
def test_delays_are_learned_though_the_longest_of_recent_ones_are_not_yet_seen(traffic):
    model = learned(0, [2000] * 4, traffic=traffic)
    assert [model.quantile(0.5, outcome) for outcome in range(4)] == pytest.approx(MEANS * np.log(2), rel=0.04)
    youngest, oldest = np.full((4, 1), 1.0), np.full((4, 1), 2.0)
    assert model.between(youngest, oldest)[:, 0] == pytest.approx(
        1 - MEANS * (np.exp(-1 / MEANS) - np.exp(-2 / MEANS)), abs=0.012
    )


def test_the_doubt_brackets_the_truth_and_the_estimate():
    ages, inside = np.tile([0.5, 2, 5], (4, 1)), []
    for seed in range(20):
        model = learned(seed, [5] * 4)
        least, estimate, most = model.at_least(ages), model.between(ages - 1e-6, ages.clip(1)), model.at_most(ages)
        assert (least[:, 1:] <= estimate[:, 1:] + 1e-6).all()
        assert (estimate[:, 1:] <= most[:, 1:] + 1e-6).all()
        truth = 1 - np.exp(-ages / MEANS[:, None])
        inside.append((least <= truth + 0.005) & (truth <= most))
    assert 0.68 < np.mean(inside) < 0.97  # one standard error each way


def test_an_outcome_with_few_labels_takes_its_class_from_the_other_side_and_is_wholly_in_doubt():
    model = learned(0, [100, 100, 100, 0.05])
    assert model.known.tolist() == [True, True, True, False]
    assert model.quantile(0.5, 3) == pytest.approx(model.quantile(0.5, 1), rel=0.02)
    assert (model.at_least(np.full((4, 1), 9))[3, 0], model.at_most(np.full((4, 1), 9))[3, 0]) == (0, 1)
    assert not model.alike[0, 1]
