"""The rules that stand between an estimate and a recommendation."""

import math

import numpy as np

from monitor.config.policy import Guardrails
from monitor.counts.arrays import Floats
from monitor.counts.curve import Curve
from monitor.counts.histogram import NEGATIVES, POSITIVES
from monitor.decide.constraints import Feasibility
from monitor.decide.holds import Hold
from monitor.labels.estimate import Estimate

_Z_SKILL = 3.0
"""By how many standard errors the ROC AUC must pass one half."""
_Z_FRESH, _Z_GROWTH, _Z_SEASONED = 2.1, 0.3, 4.5
"""The evidence that replaces a new threshold, what each window of age adds, and the most."""
_Z_CHANGED = 3.0
"""The least after a change, since the stretch was chosen for being unusual."""
_LEAST_BETWEEN = 20
"""The labelled rows, in Kish's effective number, that can speak for more than twice as many."""
_LEAST_PROGRESS = 0.1
"""The share of the allowed step below which a step is not worth a cooldown."""


def too_few_labels(sizes: list[float], guardrails: Guardrails, when: str = "in the window") -> Hold | None:
    """With fewer of either class, the optimum is mostly noise."""
    for kind, name in ((POSITIVES, "positives"), (NEGATIVES, "negatives")):
        if (size := round(sizes[kind])) < guardrails.min_positives:
            return Hold(
                "too_few_labels",
                f"{guardrails.min_positives} {name} are needed {when}, and the effective number is {size}",
            )
    return None


def too_early(estimate: Estimate, when: str) -> Hold | None:
    if estimate.usable:
        return None
    return Hold("too_few_labels", f"too little has settled to tell how many of the labels {when} are still to come")


def too_few_between(estimate: Estimate, start: int, target: int) -> Hold | None:
    """A move is about the predictions between two thresholds. A handful of weighted ones cannot speak for them."""
    histogram, between = estimate.as_counted, slice(*sorted((start, target)))
    weight, squares = (float(sums[:2, between].sum()) for sums in (histogram.weights, histogram.squares))
    labels, rows = weight * weight / squares if squares else 0, max(int(histogram.rows[:, between].sum()), weight)
    if labels >= min(_LEAST_BETWEEN, rows / 2):
        return None
    return Hold(
        "too_few_labels",
        f"the {rows:,.0f} predictions between {histogram.edges[start]:g} and {histogram.edges[target]:g} have labels "
        f"worth {labels:.0f}, and {_LEAST_BETWEEN} are needed; enlarge the holdout or audit, or the longest window",
    )


def no_better_than_random(curve: Curve, sizes: list[float]) -> Hold | None:
    """A one-sided Mann-Whitney test, corrected for ties. No threshold can mend scores that fail it."""
    mass = curve.histogram.weights[:2].sum(axis=0)
    share = mass / mass.sum()
    rank_variance = max(1 - float(share @ (share * share)), 0) / 12
    error = math.sqrt(rank_variance * (1 / sizes[POSITIVES] + 1 / sizes[NEGATIVES]))
    auc = curve.roc_auc or 0
    if auc > 0.5 + max(_Z_SKILL * error, 1e-9):
        return None
    return Hold(
        "no_better_than_random",
        f"the scores rank positives no better than chance (ROC AUC {auc:.2f}); "
        "check the model, and that a higher score means a positive",
    )


def too_little_traffic(curve: Curve) -> Hold | None:
    if curve.goal.constraints.max_flags_per_day is None or curve.traffic is not None:
        return None
    return Hold("too_little_traffic", "max_flags_per_day needs a day of recent predictions to be judged on")


def constraints_infeasible(feasibility: Feasibility) -> Hold | None:
    if feasibility.plausible.any():
        return None
    return Hold("constraints_infeasible", "no threshold meets the constraints; see the nearest miss, and relax one")


def evidence_needed(moved_at: int | None, changed_at: int | None, now: int, window: int) -> float:
    """The standard errors by which another threshold must win.

    Every sweep is one more look, so a fixed bar would be passed by chance sooner or later. As in a sequential test,
    the bar rises with the windows that a threshold has stood for. A configured one counts as one window old.
    A change in the scores or their meaning starts the count again.
    """
    age = 1 if moved_at is None else max(now - moved_at, 0) / window
    if changed_at is not None:
        age = min(age, (now - changed_at) / window)
    return min(max(_Z_FRESH + _Z_GROWTH * age, 0 if changed_at is None else _Z_CHANGED), _Z_SEASONED)


def cooldown_left(moved_at: int | None, now: int, cooldown: int) -> int:
    """A move that is dated far ahead of now was made by a wrong clock."""
    return 0 if moved_at is None or moved_at > now + cooldown else max(moved_at + cooldown - now, 0)


def bounded_edges(edges: Floats, guardrails: Guardrails) -> range:
    """The edges within the bounds."""
    low, high = guardrails.min_threshold, guardrails.max_threshold
    return range(
        0 if low is None else int(edges.searchsorted(low)),
        len(edges) if high is None else int(edges.searchsorted(high, "right")),
    )


def limited_step(curve: Curve, start: int, target: int, factor: float) -> int:
    """The furthest edge towards the target whose flag rate is within a factor of the rate at the start.

    A factor alone would never leave zero, so any rate below half the share of positives counts as that much.
    Under a daily budget, the rate is that of the newest traffic, and a quarter of the budget is that least rate.
    Tied scores cannot be split, so when they block the way, the step takes them all.
    """
    if curve.budget_used is None:
        outcomes = curve.outcomes
        positives = float(outcomes.tp[0] / (outcomes.tp[0] + outcomes.fp[0])) if outcomes.tp[0] else 1e-6
        rate, floor = curve.flag_rate, positives / 2
    else:
        rate, floor = curve.budget_used, min(float(curve.budget_used[0]), 1) / 4
    direction = 1 if target > start else -1
    path = np.arange(start, target + direction, direction)
    level = np.log(np.maximum(rate[path], floor))
    used = np.abs(level - level[0]) / math.log(factor)  # of the allowed step; it only grows along the path
    reached = int(used.searchsorted(1 + 1e-9, "right")) - 1
    blocked = reached + 1 < len(path) and used[reached] < _LEAST_PROGRESS
    return int(path[reached + blocked])
