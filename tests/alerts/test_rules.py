"""The alerts other than drops, through the engine."""

import re
from dataclasses import replace

import numpy as np
import pytest

from monitor.config.root import Config
from monitor.config.times import DAY, HOUR, format_time
from monitor.engine.reporting import build_report
from monitor.export.metrics import report_samples
from monitor.export.tables import alert_line
from simulations.incidents import MODEL, Run, Story, at, day_of, only_positives, played, shifted, step

pytestmark = pytest.mark.slow

TICK = 6 * HOUR
NEGATIVE = {"missing_labels": "negative"}


def states(run, name):
    return [state for state, _ in run.history(name)]


def hold(run):
    return build_report(run.engine).series[0].recommendation.hold


def nightly(cases):
    return cases.day % 1 < 1 / 24


@pytest.mark.parametrize(
    ("constraints", "story", "words"),
    [
        ({"min_recall": 0.75}, Story(24, recall=step(8, 0.8, 0.5, until=13)), "under min_recall (0.75)"),
        ({"min_precision": 0.8}, Story(24, false_alarms=step(8, 0.1, 0.5, until=13)), "under min_precision (0.8)"),
        ({"max_flag_rate": 0.5}, Story(24, false_alarms=step(8, 0.1, 0.5, until=13)), "over max_flag_rate (0.5)"),
        ({"max_flags_per_day": 500}, Story(24, false_alarms=step(8, 0.1, 0.5, until=13)), "max_flags_per_day (500)"),
    ],
)
def test_a_constraint_is_broken_and_then_met_again(constraints, story, words):
    run = Run(story, constraints=constraints).play(13, every=DAY)
    assert words in run.firing["constraint_broken"].summary
    assert day_of(run.firing["constraint_broken"].fired_at) > 8
    assert states(run.play(every=DAY), "constraint_broken") == ["firing", "resolved"]


@pytest.mark.parametrize("constraints", [{"max_flags_per_day": 300}, {"max_flag_rate": 0.3}], ids=["budget", "rate"])
def test_a_cure_is_named_though_the_shortest_window_is_empty_at_each_edge(constraints):
    run = Run(Story(3), bucket="1d", windows=["1d", "7d"], constraints=constraints, guardrails={"max_threshold": 0.5})
    summary = run.play(every=DAY).firing["constraint_broken"].summary
    assert re.search(r"0.5 breaks a constraint, and 0.[78]\d* does not; the bounds stop at 0.5", summary)
    assert "nan" not in summary


@pytest.mark.parametrize("goal", [{}, {"objective": "cost", "costs": {"fn": 2, "fp": 1}}], ids=["f1", "cost"])
def test_recalibration_cannot_hide_a_decaying_model(goal):
    story = Story(30, 2000, base_rate=0.2, recall=step(18, 0.9, 0.5), false_alarms=step(18, 0.05, 0.2))
    for run in played(story, DAY, mode="auto", **goal):
        alert = run.firing["objective_decay"]
        assert alert.before > alert.after + 0.2
        assert day_of(alert.fired_at) > 18


def test_scores_that_stop_ranking_are_no_better_than_random():
    run = Run(Story(20))
    predictions = run.events[0]
    later = predictions.ts > at(10)
    predictions.score[later] = run.cases.random.permutation(predictions.score[later])
    alert = run.play(every=TICK).firing["no_better_than_random"]
    assert alert.after == pytest.approx(0.5, abs=0.03)
    assert day_of(alert.fired_at) > 15


def test_scores_drift_and_the_flag_rate_shifts_with_no_label_at_all_until_the_settled_window_has_caught_up():
    story = Story(22, 3000, base_rate=0.05, false_alarms=step(10, 0.1, 0.45), delay=np.inf)
    run = Run(story, windows=["1d", "7d"]).play(11.5, every=TICK)
    assert run.firing.keys() == {"score_drift", "flag_rate_shift"}
    shift = run.firing["flag_rate_shift"]
    assert (shift.before, shift.after) == pytest.approx((0.135, 0.468), abs=0.04)
    assert run.firing["score_drift"].after > run.firing["score_drift"].before
    run.play(every=TICK)
    assert states(run, "score_drift") == states(run, "flag_rate_shift") == ["firing", "resolved"]


@pytest.mark.parametrize(
    ("model", "within"),
    [({}, 1), ({"horizon": "1h"}, 2), ({"horizon": "0s", "bucket": "1d", "windows": ["1d", "7d"]}, 1)],
    ids=["one window", "and a short horizon", "a window of one bucket"],
)
def test_scores_drift_whatever_the_windows(model, within):
    run = shifted(Run(Story(26), **model), 10, -4).play(every=TICK)
    assert states(run, "score_drift") == ["firing", "resolved"]
    assert 10 < run.history("score_drift")[0][1] <= 10 + within


@pytest.mark.parametrize(("until", "resolves"), [(np.inf, 16.5), (13, 14)], ids=["it lasts", "it ends"])
def test_a_shift_in_the_flag_rate_fires_until_it_ends_or_no_day_from_before_it_is_held(until, resolves):
    run = Run(Story(20, false_alarms=step(10, 0.1, 0.6, until=until))).play(every=TICK)
    assert states(run, "flag_rate_shift") == ["firing", "resolved"]
    assert run.history("flag_rate_shift")[1][1] == pytest.approx(resolves, abs=0.5)


@pytest.mark.parametrize("by", [-4, 4])
def test_a_shift_that_leaves_the_ranking_alone_is_no_decay(by):
    runs = (shifted(Run(Story(20, 2000, base_rate=0.2), seed), 10, by).play(every=DAY) for seed in range(3))
    assert not any("objective_decay" in run.pages for run in runs)


def test_a_decay_that_comes_with_a_shift_fires_once_the_window_is_past_it():
    story = Story(19, 2000, base_rate=0.2, recall=step(10, 0.9, 0.5), false_alarms=step(10, 0.05, 0.2))
    assert all("objective_decay" in shifted(Run(story, seed), 10, -4).play(every=DAY).firing for seed in range(3))


def test_predictions_stop_and_start_again_and_labels_are_not_blamed():
    run = Run(Story(21, traffic=step(5, 1, 0, until=20))).play(every=HOUR * 4)
    (fired, fired_on), (resolved, resolved_on) = run.history("predictions_stopped")
    assert (fired, resolved) == ("firing", "resolved")
    assert 5 < fired_on < 5.2
    assert 20 < resolved_on < 20.2
    assert {message.name for message in run.messages} == {"predictions_stopped"}


@pytest.mark.parametrize(("alerts", "silence"), [({}, 2), ({"prediction_silence": "26h"}, 26 / 24)])
def test_nightly_batches_are_normal_until_one_is_missed(alerts, silence):
    run = Run(Story(6, 10_000, traffic=nightly), alerts=alerts).play(9)
    assert run.history("predictions_stopped") == [("firing", pytest.approx(5 + 1 / 24 + silence, abs=0.06))]


@pytest.mark.parametrize("window", ["7d", "1d"])
def test_weekends_are_normal_after_the_first_and_a_weekday_stop_is_not(window):
    story = Story(24, traffic=lambda cases: cases.day % 7 < 5)
    history = Run(story, windows=[window], horizon="1h").play(30, every=TICK).history("predictions_stopped")
    assert [state for state, _ in history] == ["firing", "resolved", "firing"]
    assert history[1][1] < 8 < 24 < history[2][1]


@pytest.mark.parametrize("share", [0, 0.25], ids=["stopped", "thinned"])
def test_lost_labels_fire_and_hold_the_threshold_until_the_hole_has_left_the_tuned_window(share):
    def delay(cases):
        return np.where(cases.chance(step(10, 1, share, until=13)(cases)), only_positives(cases), np.inf)

    run = Run(Story(24, delay=delay), **NEGATIVE).play(10, every=TICK)
    assert hold(run) is None
    assert "labels_stopped" in run.play(11.25, every=TICK).firing
    assert hold(run) == "labels_stopped"
    assert states(run.play(15, every=TICK), "labels_stopped") == ["firing", "resolved"]
    assert hold(run) == hold(run.play(20, every=TICK)) == "labels_stopped"
    assert hold(run.play(every=TICK)) is None


THINNING = {
    "gradually": (Story(20, 400), lambda cases: np.interp(cases.day, [10, 22], [1, 0.2])),
    "from 12 labels a day": (Story(24, 100, base_rate=0.12), step(16, 1, 0.2)),
}


@pytest.mark.parametrize("name", THINNING)
def test_a_feed_that_thins_holds_the_threshold(name):
    story, share = THINNING[name]
    story = replace(story, delay=lambda cases: np.where(cases.chance(share(cases)), only_positives(cases), np.inf))
    fired = [run for run in played(story, DAY, seeds=5, **NEGATIVE) if states(run, "labels_stopped") == ["firing"]]
    assert len(fired) >= 4
    assert {hold(run) for run in fired} == {"labels_stopped"}


def test_a_feed_that_stays_dead_never_turns_into_negatives():
    story = Story(30, delay=lambda cases: np.where(cases.day < 10, only_positives(cases), np.inf))
    run = Run(story, **NEGATIVE).play(every=2 * TICK)
    assert [(message.name, message.state) for message in run.messages] == [("labels_stopped", "firing")]
    assert hold(run) == "labels_stopped"
    run.engine.configure(Config(models={"m": MODEL | {"alerts": {"baseline_since": format_time(int(at(29)))}}}))
    assert run.drain().firing == {}


def test_labels_that_were_only_late_leave_no_hole():
    run = Run(Story(14, delay=lambda c: np.where((c.day > 10) & (c.day < 10.9), 10.9 - c.day, 0)), **NEGATIVE)
    assert states(run.play(12, every=2 * HOUR), "labels_stopped") == ["firing", "resolved"]
    assert hold(run) is None


QUIET_FEEDS = {
    "the base rate swings": Story(40, base_rate=lambda c: 0.1 * np.exp(c.daily(0.6)), delay=only_positives),
    "a week's surge ends": Story(36, 300, base_rate=step(24, 0.2, 0.6, until=32), delay=only_positives),
    "bad days cancel a third": Story(20, delay=lambda c: np.where(c.chance(0.3 * (c.day // 1 == 15)), np.inf, 0.1)),
    "traffic falls by nine tenths": Story(20, traffic=step(12, 1, 0.1), delay=lambda c: c.exponential(0.2)),
    "a nightly dump": Story(20, delay=lambda c: 1 - c.day % 1),
}


@pytest.mark.parametrize("name", QUIET_FEEDS)
def test_a_working_feed_raises_no_alert(name):
    assert not any("labels_stopped" in run.pages for run in played(QUIET_FEEDS[name], 23 * HOUR, **NEGATIVE))


@pytest.mark.parametrize(("share", "fired_on"), [(1, []), (0.2, [19])], ids=["whole", "thinned"])
def test_labels_are_not_missed_too_soon_after_a_pause_in_which_every_prediction_expires(share, fired_on):
    def delay(cases):
        return np.where(cases.chance(step(12, 1, share)(cases)), 0.15 + cases.exponential(0.05), np.inf)

    run = Run(Story(20, 600, traffic=step(6, 1, 0, until=18), delay=delay)).play(18, every=DAY).play(every=TICK)
    assert [int(day) for _, day in run.history("labels_stopped")] == fired_on


@pytest.mark.parametrize(("steady_until", "expected"), [(0, []), (7, ["firing", "resolved"])])
def test_weekly_dumps_are_normal_once_one_has_come(steady_until, expected):
    story = Story(30, 300, delay=lambda c: np.where(c.day < steady_until, 0.1, 7.1 - c.day % 7))
    assert states(Run(story, horizon="10d").play(every=2 * TICK), "labels_stopped") == expected


def test_the_normal_silence_of_labels_can_be_configured():
    story = Story(14, delay=step(10, 0, np.inf))
    assert Run(story, alerts={"label_silence": "2d"}).play(every=TICK).history("labels_stopped") == [("firing", 12.25)]


def test_orphans_count_only_once_a_horizon_is_covered():
    run = Run(Story(20), horizon="5d")
    labels = run.events[1]
    strays = ((labels.ts < at(4)) | ((labels.ts > at(10)) & (labels.ts < at(12)))) & run.cases.chance(0.4)
    labels.key[strays] += np.uint64(1)
    (fired, fired_on), (resolved, _) = run.play(every=TICK).history("many_orphans")
    assert (fired, resolved) == ("firing", "resolved")
    assert 11 < fired_on < 12


def test_many_rejects_fire_and_a_few_do_not():
    run = Run(Story(6))
    for day, count in ((1, 5), (2, 5), (3, 400)):
        run.play(day, every=HOUR).engine.rejected["bad_score"] += count
    assert "bad_score" in run.play(3.05).firing["many_rejects"].summary
    assert [(state, int(day)) for state, day in run.play().history("many_rejects")] == [("firing", 3), ("resolved", 3)]


def test_metrics_have_every_alert_and_a_segments_only_while_it_fires():
    name = "[red]\x1b[2J"
    story = Story(12, 2000, recall=lambda c: np.where((c.day > 10) & (c.region == 0), 0.3, 0.8), regions=[name, "us"])
    report = build_report(Run(story, segments=["region"]).play(every=TICK).engine)
    lines = report_samples(report).render().decode().splitlines()
    assert 'threshold_monitor_alert{model="m",name="recall_drop",version="v0"} 1.0' in lines
    assert 'threshold_monitor_alert{model="m",name="score_drift",version="v0"} 0.0' in lines
    assert 'threshold_monitor_alert{model="m",name="labels_stopped",version=""} 0.0' in lines
    assert sum(line.startswith("threshold_monitor_alert{") for line in lines) == 12
    segments = [line for line in lines if line.startswith("threshold_monitor_segment_alert{") and "recall_drop" in line]
    labels = f'model="m",name="recall_drop",segment="region",value="{name}",version="v0"'
    assert segments == [f"threshold_monitor_segment_alert{{{labels}}} 1.0"]
    assert all("\x1b" not in alert_line(alert).plain for alert in report.alerts)
