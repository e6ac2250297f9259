"""`recall_drop`, `precision_drop` and `cost_rise`, through the engine."""

import re

import numpy as np
import pytest

from monitor.alerts import drops
from monitor.config.root import Config
from monitor.config.times import DAY, HOUR, format_time
from simulations.incidents import MODEL, Run, Story, at, day_of, played, step

pytestmark = pytest.mark.slow

DROPS = {"recall_drop", "precision_drop", "cost_rise"}
COSTS = {"costs": {"fn": 10, "fp": 1}}
LATE = {"horizon": "30d"}
NEGATIVE = {"missing_labels": "negative"}


def misses_come_later(cases):
    return cases.exponential(np.where(cases.flagged, 0.15, 3))


def until_next(cases, days):
    return days - cases.day % days + 0.1


def changing(before, after):
    """The mean delays of flagged cases and of the others, which change on day 10."""
    return lambda c: c.exponential(step(10, np.where(c.flagged, *before), np.where(c.flagged, *after))(c))


def reviewed_on_weekdays(cases):
    """At weekends, four in five flagged cases wait for Monday."""
    delay = misses_come_later(cases)
    weekday = (cases.day + delay) % 7
    return delay + (cases.flagged & (weekday > 5) & cases.chance(0.8)) * (7 - weekday + cases.exponential(0.2))


def swinging(cases):
    return np.where(cases.day % 7 < 4.5, 1, 0.15) * (0.6 + 0.4 * np.sin(2 * np.pi * cases.day))


def test_a_drop_fires_says_what_moved_and_resolves_when_recall_returns():
    run = Run(Story(17, recall=step(10, 0.8, 0.6, until=14))).play(13.9, every=4 * HOUR)
    alert = run.firing["recall_drop"]
    assert (alert.before, alert.after) == (pytest.approx(0.8, abs=0.02), pytest.approx(0.6, abs=0.04))
    assert day_of(alert.since) == pytest.approx(10, abs=0.3)
    assert f"recall fell from {alert.before:.3g} to {alert.after:.3g} since {alert.since}" in alert.summary
    assert "threshold" in alert.summary
    (fired, fired_on), (resolved, resolved_on) = run.play(every=4 * HOUR).history("recall_drop")
    assert (fired, resolved) == ("firing", "resolved")
    assert 10 < fired_on < 10.6
    assert 14 < resolved_on < 15.5


def test_it_stays_firing_after_every_good_day_has_expired_and_through_a_partial_recovery():
    story = Story(32, recall=lambda cases: np.select([cases.day < 10, cases.day < 22], [0.8, 0.55], 0.63))
    for run in played(story, DAY):
        assert [state for state, _ in run.history("recall_drop")] == ["firing"]
        assert run.firing["recall_drop"].before == pytest.approx(0.8, abs=0.02)


@pytest.mark.parametrize("model", [{}, NEGATIVE], ids=["all labelled", "only positives"])
@pytest.mark.parametrize("false_alarms", [0.1, 0], ids=["others are flagged", "nothing is flagged"])
def test_catching_nothing_at_all_is_a_drop_and_not_a_stalled_feed(false_alarms, model):
    def delay(cases):
        return np.where(cases.positive | (not model), misses_come_later(cases) / 10, np.inf)

    story = Story(7, recall=step(6, 0.8, 0), false_alarms=step(6, 0.1, false_alarms), delay=delay)
    assert Run(story, horizon="3d", **model).play(every=6 * HOUR).firing["recall_drop"].after < 0.2


def test_a_drop_that_takes_longer_to_show_than_predictions_are_held_still_fires():
    runs = played(Story(130, 12, recall=step(60, 0.8, 0.55)), DAY, bucket="1d", windows=["4d"])
    alerts = [run.firing["recall_drop"] for run in runs]
    assert min(day_of(alert.fired_at) for alert in alerts) > 60
    assert np.median([day_of(alert.fired_at) for alert in alerts]) > 60 + 5
    assert np.mean([alert.before for alert in alerts]) == pytest.approx(0.8, abs=0.06)


def test_a_second_drop_fires_as_soon_as_the_first():
    story = Story(21, recall=lambda cases: np.where((cases.day >= 10) & (cases.day % 10 < 3), 0.6, 0.8))
    for history in (run.history("recall_drop") for run in played(story, 12 * HOUR)):
        assert [state for state, _ in history] == ["firing", "resolved", "firing"]
        assert history[2][1] == history[0][1] + 10 == 20.5


def test_an_accepted_baseline_resolves_it_at_once_and_is_watched_in_turn():
    story = Story(19, recall=lambda cases: np.select([cases.day < 8, cases.day < 17], [0.8, 0.6], 0.35))
    run = Run(story).play(12, every=6 * HOUR)
    assert "recall_drop" in run.firing
    run.engine.configure(Config(models={"m": MODEL | {"alerts": {"baseline_since": format_time(int(at(9)))}}}))
    assert "recall_drop" not in run.drain(12).firing
    assert "recall_drop" not in run.play(17, every=6 * HOUR).firing
    assert run.play(every=6 * HOUR).firing["recall_drop"].before == pytest.approx(0.6, abs=0.03)


def test_a_threshold_that_restores_recall_resolves_it():
    run = Run(Story(16, recall=step(8, 0.8, 0.6))).play(12, every=6 * HOUR)
    assert "recall_drop" in run.firing
    run.engine.configure(Config(models={"m": MODEL | {"threshold": 0.3}}))
    assert [state for state, _ in run.play(every=6 * HOUR).history("recall_drop")] == ["firing", "resolved"]


def test_an_alert_quotes_the_recommendation_whose_cure_rests_on_predictions_since_the_drop():
    story = Story(14, 3000, recall=step(10, 0.8, 0.5))
    run = Run(story, windows=["2d", "7d"], guardrails={"min_threshold": 0.5}).play(13, every=6 * HOUR)
    summary, (advice,) = run.firing["recall_drop"].summary, run.engine.thresholds.recommendations.values()
    assert summary.partition("; ")[2] == advice.reason
    cure = float(re.search(r"([\d.]+) would restore", summary)[1])
    earlier, later = (run.cases.score[rows] for rows in (run.cases.day < 10, run.cases.day > 10))
    assert (later >= cure).mean() == pytest.approx((earlier >= MODEL["threshold"]).mean(), rel=0.1)


def test_raising_the_threshold_is_no_drop():
    run = Run(Story(20), **COSTS).play(13, every=6 * HOUR)
    run.engine.configure(Config(models={"m": MODEL | COSTS | {"threshold": 0.8}}))
    assert run.play(every=6 * HOUR).messages == []


HARMLESS = {
    "misses come days later": (Story(16, delay=misses_come_later), LATE),
    "and traffic swings": (Story(16, 3000, traffic=swinging, delay=misses_come_later), LATE),
    "catches come days later": (Story(16, delay=lambda c: c.exponential(np.where(c.flagged, 3, 0.1))), LATE),
    "fixed delays": (Story(16, delay=lambda c: np.where(c.flagged, 4, 1)), LATE),
    "one nightly dump": (Story(16, delay=lambda c: until_next(c, 1)), LATE),
    "misses in a nightly dump": (Story(16, delay=lambda c: np.where(c.flagged, 0.05, until_next(c, 1))), LATE),
    "catches in a nightly dump": (Story(16, delay=lambda c: np.where(c.flagged, until_next(c, 1), 0.05)), LATE),
    "misses in a weekly dump": (Story(30, delay=lambda c: np.where(c.flagged, 0.05, until_next(c, 7))), LATE),
    "the review queue stalls": (Story(16, delay=lambda c: np.where(c.flagged & (c.day > 12), np.inf, 0.05)), {}),
    "the review queue slows": (Story(16, delay=changing((0.15, 1), (2, 1))), LATE),
    "reviewers have weekends off": (Story(22, delay=reviewed_on_weekdays), LATE),
    "misses start to come sooner": (Story(16, delay=changing((0.15, 3), (0.15, 0.5))), LATE),
    "only positives, late": (
        Story(16, delay=lambda c: np.where(c.positive, c.exponential(4), np.inf)),
        LATE | NEGATIVE,
    ),
    "recall is lower at night": (Story(16, recall=lambda c: 0.75 + 0.15 * np.sin(2 * np.pi * c.day)), {}),
    "a weighted audit": (
        Story(
            16,
            5000,
            delay=lambda c: np.where(c.flagged | c.chance(0.05), 0.1, np.inf),
            weight=lambda c: np.where(c.flagged, 1.0, 20),
        ),
        {},
    ),
}


@pytest.mark.parametrize("name", HARMLESS)
def test_a_steady_model_raises_no_drop_however_its_labels_come(name):
    story, model = HARMLESS[name]
    runs = played(story, 10 * HOUR, **model, **COSTS)  # each day is looked at in other hours than the last
    assert sum(name in DROPS for run in runs for name in run.pages) <= 1  # chance gives one in some hundreds of days
    assert all(run.engine.accepted["labels"] > 4000 for run in runs)


def test_swings_in_the_base_rate_are_no_drop_in_recall():
    story = Story(16, 3000, base_rate=lambda c: np.where(c.day % 6 < 4, 0.4, 0.05), delay=misses_come_later)
    assert not any("recall_drop" in run.pages for run in played(story, 10 * HOUR, **LATE))


@pytest.mark.parametrize(
    "delay",
    [misses_come_later, lambda c: np.where(c.flagged, 0.05, until_next(c, 1)), lambda c: until_next(c, 1)],
    ids=["exponential", "misses nightly", "all nightly"],
)
def test_a_drop_fires_within_three_days_though_nothing_has_settled(delay):
    for run in played(Story(13, recall=step(10, 0.8, 0.6), delay=delay), 12 * HOUR, **LATE):
        alert = run.firing["recall_drop"]
        assert day_of(alert.fired_at) > 10
        assert (alert.before, alert.after) == (pytest.approx(0.8, abs=0.04), pytest.approx(0.6, abs=0.08))


@pytest.mark.parametrize("delay", [changing((1, 1), (2, 2)), reviewed_on_weekdays], ids=["all slow down", "weekends"])
def test_a_drop_fires_though_delays_change_with_it(delay):
    for run in played(Story(15, recall=step(10, 0.8, 0.6), delay=delay), 10 * HOUR, **LATE):
        ((state, day),) = run.history("recall_drop")
        assert state == "firing"
        assert 10 < day < 13


def test_a_costly_day_that_also_loses_labels_counts_once_it_has_settled():
    def cancelled(cases):
        return cases.chance(step(10, 0.02, np.where(cases.flagged, 0.5, 0.1), until=11)(cases))

    story = Story(13, base_rate=step(10, 0.2, 0.6, until=11), delay=lambda c: np.where(cancelled(c), np.inf, 0.05))
    for run in played(story, 10 * HOUR, **COSTS):
        (day,) = (day for state, day in run.history("cost_rise") if state == "firing")
        assert 10 < day <= 12.5


def test_selective_labels_keep_recall_quiet_and_leave_precision_watched():
    story = Story(
        14,
        6000,
        recall=step(10, 0.8, 0.5),
        false_alarms=step(10, 0.1, 0.2),
        delay=lambda c: np.where(c.flagged | c.chance(0.05), 0.1, np.inf),
    )
    assert [DROPS & run.firing.keys() for run in played(story, DAY, **COSTS)] == [{"precision_drop"}] * 3


@pytest.mark.parametrize("model", [{}, NEGATIVE], ids=["all labelled", "only positives"])
def test_more_false_alarms_lower_precision_and_raise_cost(model):
    def delay(cases):
        return np.where(cases.positive | (not model), cases.exponential(0.3), np.inf)

    story = Story(14, 3000, base_rate=0.2, false_alarms=step(10, 0.05, 0.3), delay=delay)
    firing = Run(story, horizon="3d", **model, **COSTS).play(every=6 * HOUR).firing
    assert "recall_drop" not in firing
    precision, cost = firing["precision_drop"], firing["cost_rise"]
    assert (precision.before, precision.after) == pytest.approx((0.16 / 0.2, 0.16 / 0.4), abs=0.04)
    assert (cost.before, cost.after) == pytest.approx((0.4 + 0.04, 0.4 + 0.24), abs=0.06)


def test_the_segment_that_accounts_for_a_drop_is_named_and_has_its_own_alert():
    story = Story(13, 2000, recall=lambda c: np.where((c.day > 10) & (c.region == 1), 0.4, 0.8))
    for run in played(story, DAY, segments=["region"]):
        assert run.firing["recall_drop"].segments == [{"region": "us"}]
        assert "mostly where region is us" in run.firing["recall_drop"].summary
        assert [each.segment for each in run.engine.alerts if each.name == "recall_drop"] == [None, {"region": "us"}]


def test_segments_tested_a_few_at_a_time_give_the_same_alerts(monkeypatch):
    def messages():
        story = Story(
            13,
            4000,
            regions=list("abcde"),
            version=step(9, 0, 1),
            recall=lambda c: np.where((c.day > 10) & (c.region == 3), 0.1, 0.8),
        )
        return Run(story, segments=["region"]).play(every=DAY).engine.alerts

    at_once = messages()
    monkeypatch.setattr(drops, "_TESTED_AT_ONCE", 2)
    assert [(each.segment, each.summary) for each in messages()] == [(each.segment, each.summary) for each in at_once]
    assert [{"region": "d"}] in [each.segments for each in at_once]


def test_many_steady_segments_raise_nothing():
    story = Story(25, 10_000, regions=[f"r{number}" for number in range(50)])
    assert [run.pages for run in played(story, DAY, segments=["region"])] == [[]] * 3


@pytest.mark.parametrize("bad", [1, 4])
def test_a_bad_weekly_release_fires_within_its_week_and_resolves_once_replaced(bad):
    story = Story(
        7 * bad + 12,
        version=lambda c: c.day // 7,
        recall=lambda c: np.where(c.version == bad, 0.55, 0.8),
        delay=lambda c: c.exponential(np.where(c.flagged, 0.2, 10)),
    )
    for run in played(story, DAY, horizon="60d"):
        fired, resolved = (message for message in run.messages if message.name == "recall_drop")
        assert (fired.version, fired.state, resolved.state) == (f"v{bad}", "firing", "resolved")
        assert 7 * bad < day_of(fired.at) < 7 * bad + 7 < day_of(resolved.at)


@pytest.mark.parametrize("version", [0, step(15, 0, 1)], ids=["the same version", "a new one"])
@pytest.mark.parametrize(("recall", "fires"), [(0.6, True), (0.8, False)])
def test_a_baseline_outlasts_a_pause_in_which_every_prediction_expires(version, recall, fires):
    story = Story(23, traffic=step(8, 1, 0, until=20), version=version, recall=step(15, 0.8, recall))
    run = Run(story).play(every=DAY)
    assert [state for state, _ in run.history("recall_drop")] == ["firing"] * fires
    assert len(run.engine.models["m"].alerts.profiles) == 1


def test_each_decision_has_its_own_alert():
    decisions = {"decisions": {"review": {"threshold": 0.01}, "block": {"threshold": 0.5}}}
    run = Run(Story(12, recall=step(10, 0.8, 0.5)))
    run.engine.configure(Config(models={"m": {"horizon": "1d", "windows": ["7d"], **decisions}}))
    assert [each.decision for each in run.play(every=6 * HOUR).messages if each.name == "recall_drop"] == ["block"]


def test_sweeps_between_bucket_edges_change_nothing():
    story = Story(3.5, 3000, recall=step(3, 0.8, 0.2))
    hourly, often = (Run(story).play(every=every).history("recall_drop") for every in (HOUR, HOUR // 2))
    assert hourly == often != []


def test_a_backlog_of_many_windows_is_judged_all_the_way_and_only_its_outcome_is_due():
    story = Story(60, recall=lambda c: np.where((c.day > 30) | (c.day // 4 == 3), 0.6, 0.8), delay=misses_come_later)
    run = Run(story, horizon="10d").drain()
    (message,) = (each for each in run.engine.alerts_due() if each.name == "recall_drop")
    assert (message.state, message.before) == ("firing", pytest.approx(0.8, abs=0.03))
    assert day_of(message.since) == pytest.approx(30, abs=1)


def test_a_gap_of_years_takes_few_strides():
    engine = Run(Story(3)).drain().engine
    engine.advance(engine.now + 3650 * DAY)
    assert sum(1 for _ in iter(engine.slide, True)) < 50
    assert [alert.name for alert in engine.alerts] == ["predictions_stopped"]
