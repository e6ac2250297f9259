"""The rules of a recommendation, on windows made from rows."""

import json
from dataclasses import replace

import msgspec
import numpy as np
import pytest
from pydantic import ValidationError

from monitor.config.policy import Guardrails, Policy
from monitor.config.times import DAY, HOUR, SECOND
from monitor.counts.histogram import histogram_over
from monitor.decide.holds import BEHIND
from monitor.decide.recommend import recommend
from monitor.decide.sample import Sample
from monitor.decide.threshold_state import ThresholdState
from monitor.labels.estimate import Estimate
from monitor.window.grid import Grid

EDGES = Grid((0, 1)).edges[:-1]
NOW = 100 * DAY
COST = {"objective": "cost", "costs": {"fn": 9, "fp": 1}}  # a calibrated score breaks even at 0.1
AT_ONCE = {"guardrails": {"max_step": 1e9}}


def calibrated(count=20_000, seed=0):
    random = np.random.default_rng(seed)
    score = random.beta(0.6, 3, count)
    return score, (random.random(count) < score).astype(int)


def tied(*groups):
    """From (score, positives, negatives)."""
    score = np.concatenate([np.full(hits + misses, value) for value, hits, misses in groups])
    return score, np.concatenate([np.arange(hits + misses) < hits for _, hits, misses in groups]).astype(int)


def advise(rows, threshold=0.5, *, standing=None, hold=None, weight=None, amount=None, mode="auto", **settings):
    policy = Policy(threshold=threshold, mode=mode, **settings)
    sample = Sample(Estimate(histogram_over(EDGES, *rows, weight, amount), "labelled"), NOW - 8 * DAY, NOW - DAY)
    return recommend(sample, policy, standing or ThresholdState.fresh(policy), NOW, 7 * DAY, hold)


def path(rows, threshold, **settings):
    """The thresholds that one window leads to, step by step."""
    steps = [threshold]
    while (advice := advise(rows, steps[-1], **settings)).status == "update":
        steps.append(advice.threshold)
        assert len(steps) < 20
    return steps


ROWS = calibrated()


@pytest.mark.parametrize(
    ("goal", "optimum"),
    [  # by theory, for calibrated scores
        (COST, lambda after: 0.1),
        ({"objective": "cost", "costs": {"tp": -4, "fp": 1}}, lambda after: 0.2),
        ({}, lambda after: after.f1 / 2),
        ({"objective": "fbeta", "beta": 2}, lambda after: after.fbeta / 5),
        ({"objective": "youden"}, lambda after: ROWS[1].mean()),
    ],
)
def test_best_is_a_grid_edge_at_the_break_even_chance(goal, optimum):
    advice = advise(ROWS, 0.9, **goal, **AT_ONCE)
    assert advice.best == advice.threshold == pytest.approx(optimum(advice.evidence.after), abs=0.015)
    assert advice.best in EDGES


def test_best_does_not_depend_on_the_threshold_in_force():
    rows = calibrated(600)
    assert len({advise(rows, threshold).best for threshold in EDGES[900:1900:7]}) == 1


@pytest.mark.parametrize(
    ("rows", "goal", "best"),
    [
        (tied(*((k / 100, k >= 60 and 5, k < 60 and 5) for k in range(100))), {}, 0.6),  # separable
        (tied((0, 5, 500), (0.5, 60, 60), (1, 100, 5)), {}, 0.5),  # three distinct scores
        (ROWS, {"objective": "cost", "costs": {"fp": 1, "tp": 1}}, 1.001),  # flagging never pays
        (tied((0.2, 60, 600), (0.7, 100, 60)), {"objective": "cost", "costs": {"fn": 1, "tn": 1}}, 0.2),  # always pays
        (tied((0.1, 0, 600), (0.2, 10, 600), (0.7, 100, 60)), {"objective": "recall"}, 0.2),
        (tied((0.2, 10, 600), (0.7, 190, 10), (0.9, 2, 0)), {"objective": "precision"}, 0.7),  # two rows are luck
    ],
)
def test_where_no_curve_can_be_fitted_best_is_the_plain_optimum(rows, goal, best):
    assert advise(rows, **goal).best == best


def test_weights_undo_a_sample_of_the_negatives():
    score, label = calibrated(100_000)
    kept = (label == 1) | (np.arange(len(label)) % 10 == 0)
    advice = advise((score[kept], label[kept]), weight=np.where(label[kept], 1.0, 10), **COST)
    assert advice.best == pytest.approx(0.1, abs=0.015)


def test_the_scale_of_weights_adds_no_evidence():
    rows = calibrated(2000)
    plain, heavy = advise(rows, 0.2, **COST), advise(rows, 0.2, weight=np.full(2000, 64.0), **COST)
    assert (heavy.best, heavy.threshold) == (plain.best, plain.threshold)
    assert heavy.evidence.gain_interval == pytest.approx([64 * end for end in plain.evidence.gain_interval])


def test_costs_that_scale_with_amounts_move_the_optimum_and_widen_the_interval():
    amount = np.random.default_rng(1).lognormal(0, 1, len(ROWS[0]))
    costs = {"fp": 1, "per_amount": {"fn": 9}}
    scaled = advise(ROWS, amount=amount / amount.mean(), objective="cost", costs=costs, **AT_ONCE)
    assert scaled.best == pytest.approx(0.1, abs=0.025)
    assert np.ptp(scaled.evidence.gain_interval) > 1.5 * np.ptp(advise(ROWS, **COST, **AT_ONCE).evidence.gain_interval)


def test_a_threshold_within_noise_of_the_best_is_kept():
    advice = advise(calibrated(2000), 0.11, **COST)
    assert (advice.status, advice.threshold) == ("keep", 0.11)
    assert advice.best != 0.11


def test_a_threshold_that_has_stood_long_takes_more_evidence():
    def moves(age):
        standings = (ThresholdState(0.5, value, value, 1, NOW - age) for value in np.arange(50, 200, 2) / 1000)
        return sum(advise(ROWS, standing=standing, **COST).status == "update" for standing in standings)

    assert 0 < moves(70 * DAY) < moves(DAY)


@pytest.mark.parametrize(
    ("rows", "settings", "name", "has_best"),
    [
        (tied((0.2, 0, 0)), {}, "too_few_labels", False),
        (tied((0.2, 0, 500)), {}, "too_few_labels", False),
        (tied((0.2, 0, 500), (0.8, 49, 0)), {}, "too_few_labels", True),
        (tied((0.2, 0, 49), (0.8, 500, 0)), {}, "too_few_labels", True),
        (tied((0.2, 0, 500), (0.8, 50, 0)), {}, None, True),
        (tied((0.2, 0, 500), (0.8, 10, 0)), {"guardrails": {"min_positives": 10}}, None, True),
        (tied((0.2, 0, 99), (0.8, 99, 0)), {"weight": np.append(np.ones(197), 99)}, "too_few_labels", True),
        ((ROWS[0], ROWS[1][::-1]), {}, "no_better_than_random", True),
        ((1 - ROWS[0], ROWS[1]), {}, "no_better_than_random", True),
        (tied((0.2, 500, 500)), {}, "no_better_than_random", True),
        (ROWS, {"constraints": {"min_recall": 0.9, "min_precision": 0.9}}, "constraints_infeasible", False),
        (ROWS, {"hold": BEHIND}, "behind", True),
        (tied((0.2, 0, 500)), {"hold": BEHIND}, "behind", False),
    ],
)
def test_a_hold_keeps_the_last_recommendation(rows, settings, name, has_best):
    advice = advise(rows, standing=ThresholdState(0.5, 0.5, 0.7), **settings)
    assert (advice.hold, advice.best is not None) == (name, has_best)
    if name:
        assert (advice.status, advice.threshold) == ("hold", 0.7)


def test_infeasible_constraints_come_with_the_nearest_miss():
    advice = advise(tied((0.2, 20, 900), (0.7, 80, 20)), constraints={"min_recall": 0.9, "min_precision": 0.7})
    assert (advice.constraints, advice.nearest_miss.threshold, advice.nearest_miss.recall) == ("infeasible", 0.7, 0.8)


def test_a_constraint_is_met_with_room_for_noise():
    advice = advise(ROWS, constraints={"min_recall": 0.9}, **AT_ONCE)
    assert advice.constraints == "met"
    assert 0.9 <= advice.evidence.after.intervals.recall[0] < 0.905


def test_a_constraint_that_too_few_rows_meet_is_undecided():
    advice = advise(tied((0.2, 0, 900), (0.7, 60, 20)), constraints={"min_recall": 0.99})
    assert (advice.constraints, advice.best) == ("undecided", 0.7)


def test_breaking_a_constraint_is_cause_to_move_though_the_objective_falls():
    optimum = advise(ROWS).best
    advice = advise(ROWS, optimum, constraints={"max_flag_rate": 0.02})
    assert advice.threshold > optimum
    assert advice.evidence.gain < 0
    assert advice.constraints == "broken"  # until the steps get there
    assert advise(ROWS, path(ROWS, optimum, constraints={"max_flag_rate": 0.02})[-1]).evidence.before.flag_rate <= 0.02


@pytest.mark.parametrize(("start", "goal"), [(0.6, COST), (0, {})])
def test_steps_change_the_flag_rate_by_at_most_the_factor_and_arrive(start, goal):
    steps = path(ROWS, start, **goal)
    rates = np.array([max((ROWS[0] >= step).mean(), ROWS[1].mean() / 2) for step in steps])
    assert 2 < len(steps) <= 5
    assert np.abs(np.diff(np.log2(rates))).max() <= 1 + 1e-9
    assert steps[-1] == pytest.approx(advise(ROWS, **goal).best, abs=0.03)


def test_the_first_step_from_flagging_nothing_flags_as_many_as_are_positive():
    assert advise(ROWS, 1.001, **COST).evidence.after.flag_rate == pytest.approx(ROWS[1].mean(), abs=0.003)


def test_a_step_takes_all_the_tied_scores_that_block_it():
    rows = tied((0.1, 0, 5000), (0.3, 300, 1000), (0.6, 1, 0), (0.9, 60, 10))
    assert path(rows, 0.9, **COST) == [0.9, 0.3]


@pytest.mark.parametrize(
    ("since", "guardrails", "moves"),
    [(19 * HOUR, {}, False), (20 * HOUR, {}, True), (DAY, {"cooldown": "2d"}, False), (0, {"cooldown": "0"}, True)],
)
def test_the_cooldown_delays_the_next_step(since, guardrails, moves):
    advice = advise(ROWS, standing=ThresholdState(0.5, 0.8, 0.8, 1, NOW - since), guardrails=guardrails)
    assert (advice.threshold != 0.8, "cooldown" in advice.reason) == (moves, not moves)


def test_the_default_cooldown_suits_the_window():
    assert [Guardrails().cooldown_for(window) for window in (80 * SECOND, DAY, 90 * DAY)] == [
        10 * SECOND,
        3 * HOUR,
        20 * HOUR,
    ]


@pytest.mark.parametrize(
    ("start", "bounds", "end"),
    [
        (0.5, {"min_threshold": 0.3}, 0.3),
        (0.5, {"min_threshold": 0.3004}, 0.301),  # the nearest edge inside
        (0.01, {"max_threshold": 0.05}, 0.05),
        (0.1, {"min_threshold": 0.15}, 0.15),  # being outside is cause enough
    ],
)
def test_bounds_limit_the_threshold_but_not_best(start, bounds, end):
    assert path(ROWS, start, guardrails=bounds, **COST)[-1] == end
    assert advise(ROWS, start, guardrails=bounds, **COST).best == advise(ROWS, **COST).best


@pytest.mark.parametrize("guardrails", [{"min_threshold": 0.6, "max_threshold": 0.4}, {"max_step": 1}])
def test_guardrails_that_allow_no_move_are_refused(guardrails):
    with pytest.raises(ValidationError, match=next(iter(guardrails))):
        Guardrails(**guardrails)


def test_advise_is_a_dry_run_of_auto():
    steps, standing = path(ROWS, 0.6, **COST), ThresholdState(0.6, 0.6, 0.6)
    for step in [*steps[1:], steps[-1]]:
        advice = advise(ROWS, 0.6, standing=standing, mode="advise", **COST)
        assert (advice.status, advice.threshold, advice.evidence.before.threshold) == ("update", step, 0.6)
        assert advice.reason.endswith(f"set the serving threshold to {step}")
        standing = replace(standing, recommended=step)


def test_evidence_agrees_with_a_count_of_the_rows():
    advice = advise(ROWS, **COST)
    evidence, (score, label) = msgspec.to_builtins(advice.evidence), ROWS
    before, after = (9 * label[score < at].sum() + (1 - label)[score >= at].sum() for at in (0.5, advice.threshold))
    assert (evidence["before"]["cost"], evidence["after"]["cost"], evidence["gain"]) == (before, after, before - after)
    assert (evidence["positives"], evidence["negatives"]) == (label.sum(), (1 - label).sum())
    assert (evidence["window"], evidence["end"]) == ("7d", "1970-04-10T00:00:00Z")


@pytest.mark.parametrize(
    "goal", [COST, {}, {"objective": "youden"}, {"objective": "precision"}, {"objective": "recall"}]
)
def test_the_interval_of_the_gain_is_as_wide_as_its_noise(goal):
    standing = ThresholdState(0.4, 0.4, 0.15)
    evidence = [advise(calibrated(3000, seed), standing=standing, hold=BEHIND, **goal).evidence for seed in range(150)]
    noise = np.std([each.gain for each in evidence])
    assert 0.85 < np.mean([np.ptp(each.gain_interval) for each in evidence]) / (2 * 1.96 * noise) < 1.25


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_any_small_window_gives_finite_figures_on_the_grid():
    random = np.random.default_rng(0)
    for _ in range(1500):
        count = random.choice([0, 1, 2, 5, 30, 300])
        score = random.random(count).round(random.integers(4)) * random.choice([1, 1e-6, 3]) - random.choice([0, 0, 1])
        score = np.minimum(score, 1)
        label = np.where(random.random(count) < 0.1, 2, random.random(count) < score + random.choice([0, 0.2]))
        prices = [dict(zip(("tp", "fp", "fn"), random.integers(-2, 9, 3).tolist(), strict=True)) for _ in range(2)]
        limits = {name: random.choice([0, 0.3, 0.8, 1]) for name in ("min_recall", "min_precision", "max_flag_rate")}
        advice = advise(
            (score, label),
            random.choice([0, 0.5, 1.001]),
            weight=random.choice([0, 0.3, 1, 50], count) if random.random() < 0.5 else None,
            amount=random.normal(1, 1, count) if random.random() < 0.5 else None,
            objective=random.choice(["f1", "cost", "precision", "recall", "youden"]),
            costs=prices[0] | {"per_amount": prices[1]},
            constraints={name: limit for name, limit in limits.items() if random.random() < 0.3},
            guardrails={"min_positives": 1},
        )
        json.dumps(msgspec.to_builtins(advice), allow_nan=False)
        assert advice.threshold in EDGES
        assert advice.best is None or advice.best in EDGES
