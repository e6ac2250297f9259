"""Rules on the labelled windows of a whole version."""

import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from monitor.alerts.alert import AlertKey, Finding
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.sequential import log_odds
from monitor.alerts.state import Profile
from monitor.config.policy import Constraints, Goal
from monitor.counts.cohorts import FLAGGED, UNFLAGGED
from monitor.counts.confusion import Confusion
from monitor.counts.curve import Curve
from monitor.counts.histogram import NEGATIVES, POSITIVES
from monitor.counts.intervals import Z_TWO_SIDED, wilson
from monitor.counts.occupied import occupied
from monitor.decide import guardrails
from monitor.decide.gain import ObjectiveGain
from monitor.decide.holds import labels_stopped
from monitor.decide.traffic import judged_traffic
from monitor.labels.estimator import Estimator
from monitor.labels.trials import effective_positives
from monitor.window.spans import tuned_span


@dataclass(frozen=True)
class QualityTuning:
    useless_auc: float = 0.55  # higher would page for a weak model that only lacks labels
    notable_decay: float = 0.1  # as a share of the usual value; lower would page for seasonal swings
    deviations: float = 3.0  # by which a decay must pass noise; more sees it later
    remembered_windows: int = 8  # more sees a slower decay, and is slower to take up an improvement
    shift_covariance: float = 0.1  # lower takes more decays for shifts, which delays them by up to a window


TUNING = QualityTuning()


def constraint_broken(inputs: RuleInputs, profile: Profile) -> tuple[dict[AlertKey, Finding], Profile]:
    """For the version, and each segment that has a threshold or the labels for one."""
    whole, found = inputs.estimator, {}
    for estimator in (whole, *whole.segments) if whole.policy.constraints != Constraints() else ():
        key = inputs.key._replace(field=(estimator.value and inputs.model.thresholds_by) or "", value=estimator.value)
        if finding := _constraint_finding(replace(inputs, key=key), estimator):
            found[key] = finding
    return found, profile


def _constraint_finding(inputs: RuleInputs, estimator: Estimator) -> Finding | None:
    """It fires when a figure's whole 95% interval is past its limit, and resolves when the figure is within it."""
    if not (broken := list(_broken(estimator, not inputs.firing))):
        return None
    faults = " and ".join(
        f"{measure.replace('_', ' ')} is {value:.4g}, {'under' if value < limit else 'over'} {key} ({limit:g})"
        for key, measure, value, limit in broken
    )
    *_, value, limit = broken[0]
    where = f" where {inputs.key.field} is {inputs.key.value}" if inputs.key.field else ""
    return Finding(summary=faults + where, since=inputs.since(inputs.now), before=limit, after=value)


def _broken(estimator: Estimator, surely: bool) -> Iterator[tuple[str, str, float, float]]:
    """Each constraint's key, its measure, the value and the limit."""
    limits, z = estimator.policy.constraints, Z_TWO_SIDED * surely
    recent = estimator.judged(estimator.series, tuned_span(estimator.model, estimator.now, "recent"))
    settled = estimator.judged(estimator.series, estimator.tuned_span) if estimator.mixed else estimator.baseline
    estimate = recent if recent.usable else settled
    figures = estimate.point(estimator.policy, estimate.histogram.edge(estimator.threshold))
    for measure, floor in (("recall", limits.min_recall), ("precision", limits.min_precision)):
        value, interval = getattr(figures, measure), getattr(figures.intervals, measure)
        if floor and interval and not estimator.labels.history.outages and (interval[1] if surely else value) < floor:
            yield f"min_{measure}", measure, value, floor
    rate = recent.point(estimator.policy, recent.histogram.edge(estimator.threshold)).flag_rate
    if rate and (most := limits.max_flag_rate) is not None and wilson(rate, recent.histogram.rows.sum(), z)[0] > most:
        yield "max_flag_rate", "flag_rate", rate, most
    if limits.max_flags_per_day is not None and (traffic := judged_traffic(estimator)):
        flags = float(traffic.flagged(np.array([estimator.threshold]))[0])
        if (flags - z * math.sqrt(flags)) / traffic.days > limits.max_flags_per_day:
            yield "max_flags_per_day", "daily_flags", flags / traffic.days, limits.max_flags_per_day


def no_better_than_random(inputs: RuleInputs, profile: Profile) -> tuple[Finding | None, Profile]:
    """The test that holds the recommendation, where the ROC AUC is also too low for a lack of labels to explain it."""
    tuned = _tuned_window(inputs.estimator)
    if tuned is None or (hold := guardrails.no_better_than_random(tuned.curve, tuned.labels)) is None:
        return None, profile
    auc, since = inputs.estimator.baseline.ranking()[0], inputs.since(inputs.estimator.tuned_span.start)
    if (auc or 0) > TUNING.useless_auc and not inputs.firing:
        return None, profile
    return Finding(summary=f"{hold.reason}; no threshold can mend that", since=since, after=auc), profile


def objective_decay(inputs: RuleInputs, profile: Profile) -> tuple[Finding | None, Profile]:
    """The best that any threshold attains in the tuned window, against the median of earlier windows.

    It notes one value a window, except while firing. A fall that a shift in the scores explains is neither raised
    nor noted.
    """
    estimator, window = inputs.estimator, inputs.estimator.tuned_span
    if profile.goal != (goal := estimator.policy.model_dump_json(include=set(Goal.model_fields))):
        profile = replace(profile, goal=goal, attained=[])
    earlier = profile.attained
    if (tuned := _tuned_window(estimator)) is None or (best := _attainable(tuned.curve)) is None:
        return inputs.firing if earlier else None, profile
    if earlier:
        noise = math.sqrt(0.25 / effective_positives(estimator) * (1 + 1 / len(earlier)))  # the most for any share
        usual, spread = (
            statistics.median(earlier),
            max(noise, float(np.std(earlier, ddof=1)) if len(earlier) > 1 else 0),
        )
        if inputs.passes(usual - best, max(TUNING.notable_decay * usual, TUNING.deviations * spread)):
            name = (
                "share of avoidable cost saved" if estimator.policy.objective == "cost" else estimator.policy.objective
            )
            summary = (
                f"the best {name} that any threshold attains fell from {usual:.3g} to {best:.3g}; "
                "a new threshold cannot restore it, so look at the model and its features"
            )
            finding = Finding(summary=summary, since=inputs.since(window.start), before=usual, after=best)
            return finding if inputs.firing or not _spans_a_shift(estimator) else None, profile
    if window.start >= max(profile.attained_at, profile.born):
        profile = replace(profile, attained=[*earlier, best][-TUNING.remembered_windows :], attained_at=window.end)
    return None, profile


def _spans_a_shift(estimator: Estimator) -> bool:
    """Whether both classes' log-odds of a flag move together over the tuned window. No threshold then suits all of it.

    A worse ranking moves one alone, or brings the two together.
    """
    cohorts = estimator.cohorts.between(estimator.tuned_span.start, estimator.tuned_span.end)
    cuts = np.arange(0, len(cohorts), estimator.statistics.cadence.period // cohorts.width)
    negatives, positives, silent = np.add.reduceat(cohorts.sums.rows, cuts).T[:, [FLAGGED, UNFLAGGED]]
    negatives = negatives + silent * (estimator.model.missing_labels == "negative")
    sizes = np.minimum(negatives.sum(axis=0), positives.sum(axis=0)) + 1e-9
    covariance = np.cov(log_odds(negatives), log_odds(positives), aweights=sizes, ddof=0)[0, 1]
    return bool(covariance > TUNING.shift_covariance)


def _tuned_window(estimator: Estimator) -> ObjectiveGain | None:
    """None unless it has enough labels to go by."""
    if not estimator.baseline.usable or labels_stopped(estimator.labels.history.outages, estimator.tuned_span):
        return None
    tuned = ObjectiveGain(Curve(occupied(estimator.baseline.histogram, [0]), estimator.policy))
    return None if guardrails.too_few_labels(tuned.labels, estimator.policy.guardrails) else tuned


def _attainable(curve: Curve) -> float | None:
    """Cost is put on a scale from 0, for flagging all or nothing, to 1, for making no mistake."""
    if (choice := curve.choose()) is None:
        return None
    if curve.goal.objective != "cost":
        return float(curve.merit[choice.edge])
    assert curve.cost is not None
    assert curve.goal.costs is not None
    weights, amounts = (
        None if sums is None else Confusion(float(sums[POSITIVES].sum()), 0.0, 0.0, float(sums[NEGATIVES].sum()))
        for sums in (curve.histogram.weights, curve.histogram.amounts)
    )
    trivial, flawless = min(curve.cost[0], curve.cost[-1]), weights.cost(curve.goal.costs, amounts) if weights else 0
    return float((trivial - curve.cost[choice.edge]) / (trivial - flawless)) if trivial > flawless else None
