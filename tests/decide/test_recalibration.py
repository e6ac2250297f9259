"""Short tellings of the stories that `make bench ARGS=recalibration` plays in full."""

from dataclasses import replace

import msgspec
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from monitor.config.root import Config
from monitor.decide import reasons
from monitor.engine.reporting import build_report
from monitor.export.metrics import report_samples
from simulations.incidents import day_of
from simulations.stories import FEED_FAULTS, PLOTS, WORLDS, Plot, Telling, avoided

pytestmark = pytest.mark.slow

DAYS_LATE, CHARGEBACKS = WORLDS["3 days"], WORLDS["5 to 59 days, positives only"]
POSITIVES_ONLY = DAYS_LATE.but(missing_labels="negative")


def series_of(telling, day):
    return build_report(telling.play(day).player.engine).series[0]


def true_ratios(telling, threshold, until):
    rows = (telling.day >= 0) & (telling.day < until)
    chance, flagged = telling.chance[rows], telling.score[rows] >= threshold
    return [chance[flagged].mean(), chance[flagged].sum() / chance.sum()]


@pytest.mark.parametrize("plot", ["sag", "jump", "attack"])
def test_a_change_is_followed_in_days_and_in_few_steps(plot):
    telling = Telling(PLOTS[plot], DAYS_LATE, seed=11, days=15)
    outcome = telling.outcome()
    assert avoided([outcome]) > 80
    assert 1 <= outcome.changes <= 3
    assert telling.moves()[0][0] <= 2.5


def test_chargebacks_move_the_threshold_long_before_the_horizon_and_give_a_latest_recall():
    telling = Telling(PLOTS["sag"], CHARGEBACKS, seed=11, days=16)
    series = series_of(telling, 16)
    assert series.threshold == pytest.approx(0.024, abs=0.008)
    assert day_of(series.latest.start) - telling.warm_up == pytest.approx(0, abs=0.5)
    low, high = series.latest.intervals.recall
    assert low < true_ratios(telling, series.threshold, 16)[1] < high < low + 0.3


@pytest.mark.parametrize("plot", ["steady", "riskier traffic"])
def test_a_calm_story_costs_next_to_nothing(plot):
    outcome = Telling(PLOTS[plot], DAYS_LATE, seed=11, days=15).outcome()
    assert outcome.followed <= 1.003 * outcome.fixed


def test_the_threshold_comes_back_with_the_scores_and_an_ended_fault_moves_nothing_later():
    telling = Telling(PLOTS["4-day fault"], DAYS_LATE, seed=11, days=28)
    outcome, moves = telling.outcome(), telling.moves()
    assert moves[0][1] < telling.threshold / 3
    assert [value for day, value in moves if 4 < day <= 4.5] == [telling.threshold]
    assert all(value == pytest.approx(telling.threshold, rel=0.15) for day, value in moves if day > 4)
    assert outcome.followed < outcome.fixed


@pytest.mark.parametrize("missing", ["unknown", "negative"])
@pytest.mark.parametrize("fault", FEED_FAULTS)
def test_a_fault_of_the_feed_costs_under_a_third_of_a_day(fault, missing):
    world = DAYS_LATE.but(feed=FEED_FAULTS[fault], missing_labels=missing, horizon=10)
    outcome = Telling(PLOTS["steady"], world, seed=11, days=18).outcome()
    assert outcome.followed - outcome.fixed <= outcome.fixed / 18 / 3


@pytest.mark.parametrize(("plot", "reading"), [("sag", "scale"), ("riskier traffic", "traffic")])
def test_within_hours_both_readings_are_given_and_later_the_labels_choose(plot, reading):
    telling = Telling(PLOTS[plot], WORLDS["8 days"], seed=11, days=4)
    series = series_of(telling, 0.25)
    shift, alert = series.recommendation.shift, telling.player.firing["flag_rate_shift"]
    assert series.threshold == telling.threshold
    assert f"{shift.restoring} would restore the flag rate" in alert.summary
    assert alert.summary.count(shift.since) == 1
    for favoured, told in ((None, ["scale", "traffic"]), (reading, [reading])):
        advice = reasons.readings(msgspec.structs.replace(shift, favoured=favoured), said="")
        assert [word for word in ("scale", "traffic") if word in advice] == told
        assert f"{getattr(shift, reading).in_force.recall:.2f} now" in advice
        assert shift.since in advice
    before, after = (telling.score[rows] for rows in (telling.day < 0, telling.day >= 0))
    assert (after >= shift.restoring).mean() == pytest.approx((before >= telling.threshold).mean(), rel=0.15)
    expected = msgspec.structs.astuple(getattr(shift, reading).in_force)
    assert expected == pytest.approx(true_ratios(telling, telling.threshold, 4), abs=0.06)
    assert series_of(telling, 4).recommendation.shift.favoured == reading


def test_people_are_told_that_the_threshold_recovered_and_not_the_model():
    telling = Telling(PLOTS["sag"], WORLDS["5 hours"], seed=11, days=4).play()
    assert "score_drift" in telling.player.firing
    resolved = [each.summary for each in telling.player.messages if each.state == "resolved"]
    assert any("that is what recovered, not the model" in summary for summary in resolved)


def test_metrics_have_the_latest_stretch():
    telling = Telling(PLOTS["sag"], DAYS_LATE, seed=11, days=3).play()
    report = build_report(telling.player.engine)
    families = {each.name: each for each in text_string_to_metric_families(report_samples(report).render().decode())}
    samples = families["threshold_monitor_recall"].samples
    (value,) = (each.value for each in samples if {"latest", "current"} <= {*each.labels.values()})
    assert value == report.series[0].latest.recall
    assert np.isclose(value, true_ratios(telling, report.series[0].threshold, 3)[1], atol=0.1)


@pytest.mark.parametrize("plot", ["sag", "4-day fault"])
def test_a_move_raises_no_alert_of_its_own(plot):
    """History is counted again at the new threshold, where the time before the shift looks quite different."""
    telling = Telling(PLOTS[plot], WORLDS["5 hours"], seed=11, days=10).play()
    fired = [day_of(each.at) - telling.warm_up for each in telling.player.messages if each.state == "firing"]
    assert fired
    assert all(0 < day <= 1 or (plot == "4-day fault" and 4 < day <= 4.5) for day in fired)
    assert set(telling.player.firing) <= {"score_drift"}


def test_a_fault_that_has_ended_raises_and_moves_nothing_when_it_settles_and_its_past_expires():
    telling = Telling(Plot(shift=lambda day: -1.5 * ((day >= 0) & (day < 7))), POSITIVES_ONLY, seed=11, days=26).play()
    assert [day for day, _ in telling.moves() if day > 9] == []
    assert [each.name for each in telling.player.messages if day_of(each.at) - telling.warm_up > 10] == []


def test_late_positives_are_no_change_in_meaning_and_no_drop_in_precision():
    def weekends_come_monday_noon(random, day):
        return np.where((day > 0) & (day % 7 > 5), np.ceil(day / 7) * 7 + 0.5, day)

    telling = Telling(PLOTS["steady"], POSITIVES_ONLY.but(feed=weekends_come_monday_noon), seed=11, days=15)
    series = series_of(telling, 14.25)
    assert series.latest.precision == pytest.approx(true_ratios(telling, telling.threshold, 7)[0], abs=0.04)
    assert telling.play().moves() == []
    assert "precision_drop" not in telling.player.pages


def test_amounts_that_stop_hold_the_threshold():
    telling = Telling(PLOTS["steady"], WORLDS["5 hours"], seed=11, days=6)
    predictions, labels = telling.player.events
    telling.player.events = replace(predictions, amount=np.where(telling.day < 0, 10.0, np.nan)), labels
    costs = {"fp": 1, "tp": 1, "per_amount": {"fn": 1}}
    telling.player.engine.configure(Config(models={"m": telling.model | {"costs": costs}}))
    assert series_of(telling, 6).recommendation.hold == "no_amounts"
    assert telling.moves() == []


def test_a_short_fault_stays_out_of_the_evidence_when_it_is_far_from_both_ends():
    telling = Telling(PLOTS["4-day fault"], CHARGEBACKS, seed=11, days=25)
    assert day_of(series_of(telling, 25).latest.start) - telling.warm_up == pytest.approx(4, abs=0.5)
    assert telling.moves() == []
