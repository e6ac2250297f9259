"""What another threshold would do about an alert."""

from dataclasses import dataclass

import numpy as np

from monitor.alerts.rule_inputs import RuleInputs
from monitor.counts.arrays import Array, Floats
from monitor.counts.curve import Curve
from monitor.counts.histogram import UNLABELLED
from monitor.decide.gain import ObjectiveGain
from monitor.decide.guardrails import too_few_labels
from monitor.decide.traffic import newest_traffic
from monitor.labels.estimator import Estimator
from monitor.window.spans import Span, span


@dataclass(frozen=True)
class _Effects:
    """Of each threshold, on some recent predictions."""

    source: str  # which those are
    edges: Floats
    values: Array  # by edge
    flag_rate: Floats  # by edge

    def edge(self, threshold: float) -> int:
        return min(int(self.edges.searchsorted(threshold)), len(self.edges) - 1)


def remedy(inputs: RuleInputs, measure: str, wanted: float, since: int = 0) -> str:
    """A cure is judged on no prediction from before `since`. `measure` is a ratio, cost, flag_rate or daily_flags."""
    estimator, recommended = inputs.estimator, inputs.recommended
    effects = _on_traffic(estimator) if measure == "daily_flags" else _on_latest(inputs, estimator, measure, since)
    if recommended == estimator.threshold:
        cure = _cure(effects, recommended, measure, wanted) if effects else ", and it is too early to name a cure"
        return f"no other threshold is recommended yet{cure}"
    if effects := effects or (_on_latest(inputs, estimator, measure, since=0) if since else None):
        here, there = (effects.values[effects.edge(each)] for each in (estimator.threshold, recommended))
        if not np.isnan(here + there):
            gives = f"would give {there:.4g} in {effects.source}, against {here:.4g}"
            return f"the recommended threshold, {recommended:g}, {gives}"
    return f"the recommended threshold is {recommended:g}, and it is too early to tell its effect"


def _cure(effects: _Effects, threshold: float, measure: str, wanted: float) -> str:
    """The nearest threshold that gives what is wanted."""
    values, here = effects.values, effects.edge(threshold)
    restoring = np.flatnonzero(values >= wanted if measure in ("recall", "precision") else values <= wanted)
    if np.isnan(values[here]) or here in restoring:
        return ""
    if not len(restoring):
        return f", and none would restore it in {effects.source}"
    nearest = int(restoring[np.abs(restoring - here).argmin()])
    return (
        f"; {effects.edges[nearest]:g} would restore it in {effects.source}, "
        f"and flag {effects.flag_rate[nearest]:.1%} of predictions in place of {effects.flag_rate[here]:.1%}"
    )


def _on_traffic(estimator: Estimator) -> _Effects | None:
    if not (traffic := newest_traffic(estimator)) or not traffic.total:
        return None
    flags = traffic.flagged(traffic.edges)
    return _Effects("the latest traffic", traffic.edges, flags / traffic.days, flags / traffic.total)


def _on_latest(inputs: RuleInputs, estimator: Estimator, measure: str, since: int) -> _Effects | None:
    """The shortest recent window that can tell. One of a single bucket cannot, as it has only just begun."""
    for length in sorted(inputs.model.windows):
        window = span(inputs.model, length, "recent", inputs.now)
        fits = length >= inputs.cadence.period and since <= window.start < inputs.now
        if fits and (effects := _on_window(estimator, window, measure)):
            return effects
    return None


def _on_window(estimator: Estimator, window: Span, measure: str) -> _Effects | None:
    estimate = estimator.estimate(estimator.series, window)
    histogram, curve = estimate.histogram, Curve(estimate.histogram, estimator.policy)
    if not histogram.rows.any():
        return None
    if measure == "flag_rate":
        values = curve.flag_rate
    elif not estimate.usable or too_few_labels(ObjectiveGain(curve).labels, estimator.policy.guardrails):
        return None
    elif measure == "cost":
        assert curve.cost is not None
        values = curve.cost / (float(histogram.weights[:UNLABELLED].sum()) or np.nan)
    else:
        values = getattr(curve.outcomes, measure)
    return _Effects(f"the last {window.window}", histogram.edges, values, curve.flag_rate)
