"""`exclude` keeps a known bad time out of tuning, baselines and learned delays, and in the windows."""

import numpy as np
import pytest
from pydantic import ValidationError

from monitor.config.root import Config
from monitor.config.times import format_time
from monitor.engine.reporting import build_report
from simulations.incidents import at, day_of
from simulations.stories import PLOTS, WORLDS, Telling


def exclude(telling, first, last=None):
    """As a reload does."""
    times = {"from": first} | ({"to": last} if last else {})
    times = {key: format_time(int(at(telling.warm_up + day))) for key, day in times.items()}
    model = telling.model | {"exclude": [times | {"reason": "broken feature"}]}
    telling.player.engine.configure(Config(models={"m": model}))
    return telling


def series_of(telling):
    return build_report(telling.player.engine).series[0]


def test_an_excluded_fault_moves_nothing_and_is_still_counted():
    telling = exclude(Telling(PLOTS["4-day fault"], WORLDS["5 hours"], seed=11, days=8), 0, 4).play()
    series = series_of(telling)
    assert telling.moves() == []
    assert not {"recall_drop", "precision_drop", "cost_rise"} & {*telling.player.pages}
    settled = next(each for each in series.windows if (each.window, each.view) == ("7d", "settled"))
    start, end = (day_of(each) - telling.warm_up for each in (settled.start, settled.end))
    assert settled.predictions == ((telling.day >= start) & (telling.day < end)).sum()
    assert settled.recall < series.latest.recall - 0.1
    assert series.latest.predictions == ((telling.day >= 4) & (telling.day < 8)).sum()


def test_a_threshold_that_followed_a_fault_goes_back_once_the_fault_is_excluded():
    telling = Telling(PLOTS["sag"], WORLDS["5 hours"], seed=11, days=5).play(2)
    assert series_of(telling).threshold < telling.threshold / 3
    assert series_of(exclude(telling, 0).play()).threshold == pytest.approx(telling.threshold, rel=0.25)


def test_delays_are_not_learned_from_it():
    def slow_for_a_time(random, day):
        return day + 0.7 * ((day > -6) & (day < -2))

    medians = []
    for times in ((-30, -29), (-7, -2)):
        world = WORLDS["5 hours"].but(feed=slow_for_a_time, horizon=2)
        delays = series_of(exclude(Telling(PLOTS["steady"], world, seed=11, days=1), *times).play()).labels.delays
        medians.append(delays[0].seconds["0.5"] / 3600)
    assert medians[0] > 6
    assert medians[1] == pytest.approx(5 * np.log(2), rel=0.15)


def test_with_all_of_it_excluded_the_threshold_holds():
    telling = exclude(Telling(PLOTS["sag"], WORLDS["5 hours"], seed=11, days=2), -99).play()
    series = series_of(telling)
    assert (series.recommendation.hold, series.threshold) == ("too_few_labels", telling.threshold)
    assert series.latest.recall is None


def test_an_end_before_the_start_is_refused():
    model = {"threshold": 0.5, "horizon": "1d", "exclude": [{"from": "2026-04-18", "to": "2026-04-11"}]}
    with pytest.raises(ValidationError, match="to must be later than from"):
        Config(models={"m": model})
