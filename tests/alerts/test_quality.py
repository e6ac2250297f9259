"""Quick versions of the benchmark. Their bounds leave room for their fewer streams."""

import pytest

from simulations.detectors import REFERENCE, Streams, alarmed, days_to_fire, mean_delay, monitor

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("after", "most"), [(0.75, 1400), (0.70, 440), (0.60, 180)])
def test_drops_are_seen_soon(after, most):
    length = REFERENCE + 5 * most
    assert mean_delay(monitor(Streams.draw(7, 150, length, after=after)), length) <= most


@pytest.mark.parametrize(("daily_sd", "most"), [(0, 7), (0.02, 20)])
def test_false_alarms_are_rare(daily_sd, most):
    assert alarmed(monitor(Streams.draw(8, 150, 20_000, daily_sd=daily_sd))) <= most


@pytest.mark.parametrize("seed", range(3))
def test_a_drop_fires_within_three_days_under_a_horizon_of_thirty(seed):
    assert 0 < days_to_fire(seed, late=True) <= 3
