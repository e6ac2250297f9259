"""Small runs of the benchmarks of recommendations."""

import numpy as np
import pytest

from monitor.config.policy import Policy
from monitor.counts.histogram import histogram_over
from simulations.mixtures import EDGES, follow
from simulations.recommendations import KINDS, regret_ratios, single_windows, steady_changes


@pytest.mark.parametrize(("positives", "times"), [(50, 1.7), (500, 2.5)])
def test_best_has_less_regret_than_argmax(positives, times):
    assert np.exp(np.log(regret_ratios(positives, mixtures=30, windows=20)).mean()) >= times


@pytest.mark.slow
def test_a_steady_stream_is_seldom_moved():
    assert np.mean(steady_changes(500, sweeps=7, streams=6)) <= 5


@pytest.mark.parametrize("names", KINDS)
def test_constraints_reported_met_are_seldom_broken(names):
    broken = single_windows(names, 300, runs=400)
    assert len(broken) > 50
    assert np.mean(broken) <= 0.05


@pytest.mark.parametrize(("before", "after"), [(1, 0.1), (0.1, 1)])
def test_a_strong_drift_is_followed_within_days_of_filling_the_window(before, after):
    random = np.random.default_rng(0)

    def day(scale):
        chance = random.beta(0.5, 8, 3000)
        return histogram_over(EDGES, chance * scale, (random.random(3000) < chance).astype(int)).rows

    policy = Policy(threshold=0.1 * before, objective="cost", costs={"fn": 9, "fp": 1})
    sweeps = list(follow(map(day, [before] * 70 + [after] * 10), 7, policy))
    assert sweeps[-1][0].threshold == pytest.approx(0.1 * after, rel=0.25)
