"""From the tuned window to a recommendation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct

from monitor.config.policy import Policy
from monitor.config.times import format_duration
from monitor.counts.curve import Curve
from monitor.counts.point import Point
from monitor.counts.traffic import Traffic
from monitor.decide import guardrails
from monitor.decide.constraints import Feasibility, Verdict, daily_floor
from monitor.decide.evidence import Evidence, gather_evidence
from monitor.decide.gain import ObjectiveGain
from monitor.decide.holds import Hold
from monitor.decide.optimum import Optimum
from monitor.decide.threshold_state import ThresholdState
from monitor.labels.estimate import Estimate
from monitor.labels.warnings import NO_AMOUNTS
from monitor.window.spans import Span

_OF_LABELS = {
    "too_few_labels",
    "selective_labels",
    "unmatched_labels",
    "no_amounts",
    "labels_stopped",
    "horizon_too_short",
    "no_better_than_random",
}
_WELL_USED = 0.8  # of a daily budget


class Recommendation(Struct, frozen=True, kw_only=True):
    status: Literal["update", "keep", "hold"]
    reason: str
    hold: str | None = None  # the name of the rule that holds
    best: float | None  # the estimated optimum, before guardrails
    threshold: float  # what is recommended after them
    provisional: bool = False  # from the recent view, for a young version; `auto` never applies it
    constraints: Verdict | None = None  # at that threshold; None if there are none
    nearest_miss: Point | None = None  # when no threshold meets the constraints
    evidence: Evidence


def recommend(
    estimate: Estimate,
    span: Span,
    policy: Policy,
    standing: ThresholdState,
    now: int,
    hold: Hold | None,
    traffic: Traffic | None = None,
) -> Recommendation:
    """`hold` is any reason not to move that the histogram alone cannot show.

    Steps go from the last recommendation, whether or not it is in force, so `advise` is a dry run of `auto`.
    """
    case = _Case(estimate, policy, standing, traffic)
    hold = hold or case.hold(now, span.window)
    if hold is None:
        step = case.step(now, span.window)
    elif hold.name in _OF_LABELS and (by_budget := case.step_without_labels(now, span.window)):
        step, hold = by_budget, None
    else:
        step = _Step(case.start, hold.reason)
    threshold = standing.recommended if step.edge == case.start else case.threshold(step.edge)
    status: Literal["update", "keep", "hold"] = (
        "hold" if hold else "keep" if threshold == standing.threshold else "update"
    )
    by_hand = status == "update" and policy.mode == "advise"
    return Recommendation(
        status=status,
        reason=f"{step.reason}; set the serving threshold to {threshold}" if by_hand else step.reason,
        hold=hold.name if hold else None,
        best=None if case.optimum is None else case.threshold(case.optimum.edge),
        threshold=threshold,
        constraints=case.verdict(step.edge),
        nearest_miss=case.nearest_miss(),
        evidence=gather_evidence(case.estimate, case.stakes, span, case.in_force, step.edge),
    )


@dataclass(frozen=True)
class _Step:
    edge: int
    reason: str


class _Case:
    """One window, and where the threshold stands in it. Edges are those of the occupied bins."""

    def __init__(self, estimate: Estimate, policy: Policy, standing: ThresholdState, traffic: Traffic | None) -> None:
        self._policy, self._guardrails, self._moved_at = policy, policy.guardrails, standing.moved_at
        histogram = estimate.histogram
        bounded = guardrails.bounded_edges(histogram.edges, self._guardrails)
        marks = [histogram.edge(standing.threshold), histogram.edge(standing.recommended), *bounded[:1], *bounded[-1:]]
        if traffic is not None:
            marks += np.minimum(traffic.rows.nonzero()[0], len(histogram.edges) - 1).tolist()
        self.estimate = estimate.occupied(marks)
        histogram = self.estimate.histogram
        self.in_force, self.start = histogram.edge(standing.threshold), histogram.edge(standing.recommended)
        self._curve = Curve(histogram, policy, traffic)
        self.stakes, self._feasibility = ObjectiveGain(self._curve), Feasibility(self._curve)
        self._both_classes = all(self.stakes.labels)
        self._unpriced = policy.objective == "cost" and estimate.lacks_amounts(policy)
        self._misleading = estimate.basis == "selective" or self._unpriced
        solvable = self._both_classes and not self._misleading and self._feasibility.plausible.any()
        self.optimum = Optimum(self.stakes, self._feasibility) if solvable else None

    def threshold(self, edge: int) -> float:
        return float(self._curve.histogram.edges[edge])

    def hold(self, now: int, window: int) -> Hold | None:
        return (
            (Hold("no_amounts", NO_AMOUNTS) if self._unpriced else None)
            or guardrails.too_few_labels(self.stakes.labels, self._guardrails)
            or guardrails.no_better_than_random(self._curve, self.stakes.labels)
            or guardrails.too_little_traffic(self._curve)
            or guardrails.constraints_infeasible(self._feasibility)
            or self._too_few_between(now, window)
        )

    def _too_few_between(self, now: int, window: int) -> Hold | None:
        if self.optimum is None or not (hold := guardrails.too_few_between(self._curve, self.start, self.optimum.edge)):
            return None
        most = self._policy.constraints.max_flag_rate
        needs_no_labels = self.start not in self._bounded or (
            most is not None and self._curve.flag_rate[self.start] > most
        )
        moves = self.step(now, window).edge != self.start
        return hold if moves and not needs_no_labels else None

    def verdict(self, edge: int) -> Verdict | None:
        if not self._feasibility.constrained:
            return None
        limits = self._policy.constraints
        unknown = not self.estimate.usable and (limits.min_recall, limits.min_precision) != (None, None)
        return self._feasibility.verdict(edge) if self._both_classes and not unknown else "undecided"

    def nearest_miss(self) -> Point | None:
        choice = self._curve.choose() if self._both_classes and not self._misleading and self.optimum is None else None
        return None if choice is None else self.estimate.point(self._policy, choice.edge)

    def step(self, now: int, window: int) -> _Step:
        """Move only for a cause, and then only as far and as soon as the guardrails allow. Nothing may hold."""
        assert self.optimum is not None
        reason = self._cause(self.optimum, guardrails.evidence_needed(self._moved_at, now, window))
        if reason is None:
            return _Step(self.start, f"no threshold is clearly better than {self.threshold(self.start)}")
        return self._towards(self.optimum.edge, reason, now, window)

    def step_without_labels(self, now: int, window: int) -> _Step | None:
        """A daily budget is kept even while labels cannot be trusted. If recall is all that counts, it is used too."""
        daily, used, policy = daily_floor(self._curve), self._curve.budget_used, self._policy
        if daily is None or used is None:
            return None
        target = int(np.append(daily[0].least()[:-1] >= daily[1], True).argmax())
        only_budget = policy.constraints.min_precision is policy.constraints.max_flag_rate is None
        wasted = policy.objective == "recall" and only_budget and used[self.start] < _WELL_USED * used[target]
        if used[self.start] <= 1 and not wasted:
            return None
        reason = f"{self.threshold(self.start)} flags {used[self.start]:.0%} of max_flags_per_day in the newest traffic"
        return self._towards(target, reason, now, window)

    @property
    def _bounded(self) -> range:
        edges = self._curve.histogram.edges
        return guardrails.bounded_edges(edges, self._guardrails) or range(self.start, self.start + 1)

    def _towards(self, wanted: int, reason: str, now: int, window: int) -> _Step:
        start, target = self.start, min(max(wanted, self._bounded[0]), self._bounded[-1])
        if target != wanted:
            reason += f"; the bounds stop at {self.threshold(target)}, so widen them if that is safe"
        if target == start:
            return _Step(start, reason)
        if wait := guardrails.cooldown_left(self._moved_at, now, self._guardrails.cooldown_for(window)):
            return _Step(start, f"{reason}; the cooldown allows the next step in {format_duration(wait)}")
        edge = guardrails.limited_step(self._curve, start, target, self._guardrails.max_step)
        if edge != target:
            reason += f"; this step stops at {self.threshold(edge)} to limit the change in the flag rate"
        return _Step(edge, reason)

    def _cause(self, optimum: Optimum, z: float) -> str | None:
        """Why the last recommendation should not stand, if there is a reason."""
        here, best = self.threshold(self.start), self.threshold(optimum.edge)
        if self.start not in self._bounded:
            return f"{here} is out of bounds"
        if self._feasibility.breaks(self.start):
            return f"{here} breaks a constraint, and {best} does not"
        if optimum.beats(self.start, z):
            return f"{self._policy.objective} is better at {best} than at {here}, by more than noise"
        return None
