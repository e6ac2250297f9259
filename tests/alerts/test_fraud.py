"""The fraud guide's `block` decision, where a handful of holdout rows stand for all that is blocked."""

import pytest

from monitor.config.times import DAY
from monitor.engine.reporting import build_report
from simulations.fraud import payments

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("holdout", "threshold", "seeds", "most"), [(0.05, 0.8, 3, 1), (0, 0.1, 1, 0)])
def test_a_steady_stream_hardly_ever_pages(holdout, threshold, seeds, most):
    players = (payments(seed, 150, holdout=holdout).player(threshold=threshold) for seed in range(seeds))
    assert sum(len(player.play(every=2 * DAY).pages) for player in players) <= most


def test_a_lasting_drop_stays_firing_and_its_summary_shows_a_fall():
    player = payments(3, 330, drop_from=150).player()
    for day in range(230, 331, 10):
        alert = player.play(day, every=2 * DAY).firing["recall_drop"]
        assert alert.after < alert.before
    assert [state for state, _ in player.history("recall_drop")] == ["firing"]


@pytest.mark.parametrize("seed", range(3))
def test_a_few_holdout_rows_whose_chargebacks_are_not_yet_due_give_no_precision(seed):
    engine = payments(seed, 80).player(windows=["14d"]).drain().engine
    recent = next(each for each in build_report(engine).series[0].windows if each.view == "recent")
    assert recent.fn > 0
    assert recent.precision is None or recent.tp > 0
