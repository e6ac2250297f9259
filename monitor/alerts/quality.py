"""Rules on the labelled windows of a whole version.

Each takes the alert that it raised last time, if that is still firing. It then takes less to keep it so.
"""

import math
import statistics
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from monitor.alerts.alert import Finding
from monitor.alerts.mixing import mixes_scores
from monitor.alerts.remedy import remedy
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.state import Profile
from monitor.config.policy import Constraints, Goal
from monitor.config.times import format_time
from monitor.counts.curve import Curve
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram
from monitor.counts.intervals import Z_TWO_SIDED, wilson
from monitor.counts.occupied import occupied
from monitor.counts.sums import Sums
from monitor.decide import guardrails
from monitor.decide.gain import ObjectiveGain
from monitor.decide.holds import labels_stopped
from monitor.decide.traffic import newest_traffic
from monitor.labels.estimate import Estimate
from monitor.labels.estimator import Estimator
from monitor.window.spans import tuned_span

_USELESS_AUC = 0.55
_NOTABLE_DECAY = 0.1  # as a share of the usual value
_Z_DECAY = 3.0
_REMEMBERED_WINDOWS = 8


class _Breach(NamedTuple):
    key: str  # of the constraint
    measure: str
    value: float
    limit: float


def constraint_broken(scene: RuleInputs, version: str, recommended: float, firing: Finding | None) -> Finding | None:
    """It fires when a figure's whole 95% interval is past its limit, and resolves when the figure is within it."""
    estimator, window = scene.estimator(version), tuned_span(scene.model, scene.now, "recent")
    if estimator.policy.constraints == Constraints():
        return None
    recent = estimator.estimate(estimator.series, window)
    breaches = [
        *_under_floors(estimator, recent if recent.usable else estimator.tuned, surely=not firing),
        *_over_ceilings(estimator, recent.histogram, z=0 if firing else Z_TWO_SIDED),
    ]
    if not breaches:
        return None
    faults = " and ".join(
        f"{measure.replace('_', ' ')} is {value:.4g}, {'under' if value < limit else 'over'} {key} ({limit:g})"
        for key, measure, value, limit in breaches
    )
    _, measure, value, limit = breaches[0]
    return Finding(
        summary=f"{faults}; {remedy(scene, version, measure, recommended, limit)}",
        since=firing.since if firing else format_time(scene.now),
        before=limit,
        after=value,
    )


def _under_floors(estimator: Estimator, estimate: Estimate, *, surely: bool) -> Iterator[_Breach]:
    limits, histogram = estimator.policy.constraints, estimate.histogram
    figures = estimate.point(estimator.policy, histogram.edge(estimator.threshold))
    trusted = estimate.usable and not estimator.labels.history.outages
    for measure, floor in (("recall", limits.min_recall), ("precision", limits.min_precision)):
        value, interval = getattr(figures, measure), getattr(figures.intervals, measure)
        if trusted and floor is not None and interval and (interval[1] if surely else value) < floor:
            yield _Breach(f"min_{measure}", measure, value, floor)


def _over_ceilings(estimator: Estimator, recent: Histogram, z: float) -> Iterator[_Breach]:
    """These need no labels."""
    limits, rows = estimator.policy.constraints, recent.rows.sum(axis=0)
    if limits.max_flag_rate is not None and (total := float(rows.sum())):
        rate = float(rows[recent.edge(estimator.threshold) :].sum()) / total
        if wilson(rate, total, z)[0] > limits.max_flag_rate:
            yield _Breach("max_flag_rate", "flag_rate", rate, limits.max_flag_rate)
    if limits.max_flags_per_day is not None and (traffic := newest_traffic(estimator)):
        flags = float(traffic.flagged(np.array([estimator.threshold]))[0])
        if (flags - z * math.sqrt(flags)) / traffic.days > limits.max_flags_per_day:
            yield _Breach("max_flags_per_day", "daily_flags", flags / traffic.days, limits.max_flags_per_day)


def no_better_than_random(scene: RuleInputs, version: str, firing: Finding | None) -> Finding | None:
    """The test that holds the recommendation, where the ROC AUC is also too low for a lack of labels to explain it."""
    estimator = scene.estimator(version)
    if (curve := _tuned_curve(estimator)) is None:
        return None
    hold = guardrails.no_better_than_random(curve, ObjectiveGain(curve).labels)
    if hold is None or (not firing and (curve.roc_auc or 0) > _USELESS_AUC):
        return None
    since = firing.since if firing else format_time(estimator.tuned_span.start)
    return Finding(summary=f"{hold.reason}; no threshold can mend that", since=since, after=curve.roc_auc)


def objective_decay(scene: RuleInputs, profile: Profile, firing: Finding | None) -> Finding | None:
    """The best that any threshold attains in the tuned window, against the median of earlier windows.

    It notes one value a window in the profile, except while firing. A fall that a shift in the scores explains is
    neither raised nor noted.
    """
    estimator, window = scene.estimator(profile.version), scene.tuned_span
    goal = estimator.policy.model_dump_json(include=set(Goal.model_fields))
    if profile.goal != goal:
        profile.goal, profile.attained = goal, []
    if (curve := _tuned_curve(estimator)) is None or (best := _attainable(curve)) is None:
        return firing if profile.attained else None
    if profile.attained:
        usual, positives = statistics.median(profile.attained), ObjectiveGain(curve).labels[POSITIVES]
        noise = math.sqrt(0.25 / positives * (1 + 1 / len(profile.attained)))  # no share of the positives has more
        spread = statistics.stdev(profile.attained) if len(profile.attained) > 1 else 0
        if usual - best > max(_NOTABLE_DECAY * usual, _Z_DECAY * max(noise, spread)) / (2 if firing else 1):
            if not firing and _is_mixed(estimator):
                return None
            objective = estimator.policy.objective
            name = "share of avoidable cost saved" if objective == "cost" else objective
            return Finding(
                summary=f"the best {name} that any threshold attains fell from {usual:.3g} to {best:.3g}; "
                "a new threshold cannot restore it, so look at the model and its features",
                since=firing.since if firing else format_time(window.start),
                before=usual,
                after=best,
            )
    if window.start >= max(profile.attained_at, profile.born):
        profile.attained, profile.attained_at = [*profile.attained, best][-_REMEMBERED_WINDOWS:], window.end
    return None


def _is_mixed(estimator: Estimator) -> bool:
    rows = estimator.cohorts.between(estimator.tuned_span.start, estimator.tuned_span.end).sums.rows.copy()
    if estimator.model.missing_labels == "negative":
        rows[..., NEGATIVES] += rows[..., UNLABELLED]
    return mixes_scores(rows[..., :UNLABELLED])


def _tuned_curve(estimator: Estimator) -> Curve | None:
    """None unless it has enough labels to go by."""
    if labels_stopped(estimator.labels.history.outages, estimator.tuned_span):
        return None
    curve = Curve(occupied(estimator.tuned.histogram, [0]), estimator.policy)
    scarce = guardrails.too_few_labels(ObjectiveGain(curve).labels, estimator.policy.guardrails)
    return curve if estimator.tuned.usable and not scarce else None


def _attainable(curve: Curve) -> float | None:
    """Cost is put on a scale from 0, for flagging all or nothing, to 1, for making no mistake."""
    if (choice := curve.choose()) is None:
        return None
    if curve.goal.objective != "cost":
        return float(curve.merit[choice.edge])
    assert curve.cost is not None
    is_positive = np.arange(len(curve.histogram.rows))[:, None] == POSITIVES
    positives = Sums.of(curve.histogram).map(lambda cells: cells * is_positive).over(curve.histogram.edges)
    of_positives = Curve(positives, curve.goal).cost
    assert of_positives is not None
    trivial, flawless = min(curve.cost[0], curve.cost[-1]), of_positives[0] + curve.cost[-1] - of_positives[-1]
    return float((trivial - curve.cost[choice.edge]) / (trivial - flawless)) if trivial > flawless else None
