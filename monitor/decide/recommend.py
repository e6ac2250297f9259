"""From a sample to a recommendation."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct

from monitor.config.policy import Policy
from monitor.config.times import format_duration
from monitor.counts.point import Point
from monitor.counts.traffic import Traffic
from monitor.decide import guardrails, reasons
from monitor.decide.constraints import Verdict, daily_floor
from monitor.decide.evidence import Evidence, gather_evidence
from monitor.decide.holds import Hold
from monitor.decide.options import Options
from monitor.decide.sample import Sample
from monitor.decide.threshold_state import ThresholdState
from monitor.labels.shift import Shift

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
_Z_EARLIER = 2.5  # by which the optimum must beat what the threshold did before a shift, to be taken in its place
_Z_SECOND_OPINION = 2.0
_FAR_MORE = 4  # times the scores
_ROUGH = 0.025  # of the flag rate


class Recommendation(Struct, frozen=True, kw_only=True):
    status: Literal["update", "keep", "hold"]
    reason: str
    hold: str | None = None  # the name of the rule that holds
    best: float | None  # the estimated optimum, before guardrails
    threshold: float  # what is recommended after them
    provisional: bool = False  # always; the key is part of the report's format
    constraints: Verdict | None = None  # at that threshold; None if there are none
    nearest_miss: Point | None = None  # when no threshold meets the constraints
    shift: Shift | None = None  # the last in the scores, unless they have come back
    evidence: Evidence


@dataclass(frozen=True)
class BudgetFloor:
    """The lowest threshold that a segment's share of its version's flag budget allows."""

    threshold: float
    daily: bool = False  # whether it is kept without labels


def recommend(
    sample: Sample,
    policy: Policy,
    state: ThresholdState,
    now: int,
    window: int,
    hold: Hold | None,
    traffic: Traffic | None = None,
    budget: BudgetFloor | None = None,
) -> Recommendation:
    """`hold` is any reason not to move that the sample alone cannot show. `window` is the model's longest.

    Steps go from the last recommendation, whether or not it is in force, so `advise` is a dry run of `auto`.
    """
    mover = _Mover(sample, policy, state, now, window, traffic, budget)
    options, step = mover.options, mover.step(hold)
    threshold = state.recommended if step.edge == mover.start else options.threshold(step.edge)
    evidence = gather_evidence(options, sample, options.edge(state.threshold), step.edge)
    moving = threshold != state.threshold
    if moving:
        gain = reasons.gain(evidence, sample.when)
        parts = [step.reason, gain] if step.hold else [gain, step.reason]
    else:
        said = step.reason or sample.when
        advice = reasons.readings(sample.shift, said) if sample.shift and mover.new_scores else ""
        parts = [step.reason or reasons.no_cause(evidence, sample.when, yet=bool(advice)), advice]
    if moving and not step.hold and policy.mode == "advise":
        parts.append(f"set the serving threshold to {threshold}")
    return Recommendation(
        status="hold" if step.hold else "update" if moving else "keep",
        reason="; ".join(filter(None, parts)),
        hold=step.hold,
        best=None if options.optimum is None else options.threshold(max(options.optimum.edge, mover.floor)),
        threshold=threshold,
        constraints=options.verdict(step.edge),
        nearest_miss=options.nearest_miss(),
        shift=sample.shift,
        evidence=evidence,
    )


@dataclass(frozen=True)
class _Step:
    edge: int
    reason: str = ""
    hold: str | None = None


class _Mover:
    """It moves only for a cause, and then only as far and as soon as the guardrails allow."""

    def __init__(
        self,
        sample: Sample,
        policy: Policy,
        state: ThresholdState,
        now: int,
        window: int,
        traffic: Traffic | None,
        budget: BudgetFloor | None,
    ) -> None:
        self._sample, self._policy, self._state, self._now, self._window = sample, policy, state, now, window
        marked = [state.threshold, state.recommended, *filter(None, [sample.earlier_threshold])]
        marked += [budget.threshold] if budget else []
        priced = policy.costs is not None and policy.costs.per_amount is not None
        self.options = Options(
            sample.estimate, policy, marked, traffic, sample.detail() if sample.detail and priced else None
        )
        self.start, edges = self.options.edge(state.recommended), self.options.curve.histogram.edges
        self._bounded = guardrails.bounded_edges(edges, policy.guardrails) or range(self.start, self.start + 1)
        self.floor, self._daily = (self.options.edge(budget.threshold), budget.daily) if budget else (0, False)
        self.new_scores = (sample.shifted_at or 0) > (state.moved_at or 0)  # since the last move

    def step(self, hold: Hold | None) -> _Step:
        outcome = hold or self.options.hold(self._sample.when) or self._by_labels()
        held = isinstance(outcome, Hold) and not (
            self._daily and outcome.name in {*_OF_LABELS, "constraints_infeasible"}
        )
        if self.start < self.floor and not held and not (isinstance(outcome, _Step) and outcome.edge >= self.floor):
            return self._towards(self.floor, "the segment must leave more of the flag budget to the others")
        if isinstance(outcome, _Step):
            return outcome
        by_budget = self._by_budget() if outcome.name in _OF_LABELS else None
        return by_budget or _Step(self.start, outcome.reason, outcome.name)

    def _by_labels(self) -> _Step | Hold:
        options, start, sample = self.options, self.start, self._sample
        assert options.optimum is not None
        here, target = options.threshold(start), options.optimum.edge
        if start not in self._bounded:
            return self._towards(target, f"{here} is out of bounds")
        z = guardrails.evidence_needed(self._state.moved_at, sample.changed_at, self._now, self._window)
        if (earlier := self._earlier(target)) is not None:
            refined = "more scores now show that this restores the earlier flag rate, and labels cannot yet beat it"
            return self._towards(earlier, "" if self.new_scores else refined)
        if not options.favours_leaving(start, z):
            return _Step(start)
        broken = options.feasibility.breaks(start)
        reason = f"{here} breaks a constraint, and {options.threshold(target)} does not" if broken else ""
        if options.feasibility.flags_too_many(start):
            return self._towards(target, reason)
        if hold := guardrails.too_few_between(options.estimate, start, target):
            return hold
        return self._borne_out(target, reason)

    def _borne_out(self, target: int, reason: str) -> _Step | Hold:
        """A second opinion must agree with the direction, and sets how far a threshold may rise."""
        options, start, sample = self.options, self.start, self._sample
        opinion = sample.before_raising() if target > start else sample.before_lowering()
        if opinion:
            other = Options(opinion.estimate, self._policy, [options.threshold(start)], options.curve.traffic)
            rates = options.curve.flag_rate
            there = other.flagging(rates[start]) if opinion.by_flag_rate else other.edge(options.threshold(start))
            if other.optimum is None or other.hold("") or not other.favours_leaving(there, _Z_SECOND_OPINION):
                return _Step(start, opinion.lacking)
            if (other.optimum.edge - there) * (target - start) <= 0:
                return _Step(start, opinion.lacking)
            if hold := guardrails.too_few_between(other.estimate, there, other.optimum.edge):
                return hold
            if target > start and opinion.by_flag_rate:
                target = max(min(target, options.flagging(other.curve.flag_rate[other.optimum.edge])), start)
            elif target > start:
                target = min(target, options.edge(other.threshold(other.optimum.edge)))
        return self._towards(target, reason)

    def _earlier(self, target: int) -> int | None:
        """What does as the threshold did before the scores changed, if labels say that each rank means what it did.

        Many labels stood behind it then, so the few since must clearly beat it.
        """
        sample, options = self._sample, self.options
        if not sample.trust_earlier or sample.earlier_threshold is None:
            return None
        edge = options.edge(sample.earlier_threshold)
        due = (edge - self.start) * (target - self.start) > 0 if self.new_scores else self._was_rough(edge)
        sound = due and options.feasibility.safest()[edge] and not options.favours_leaving(edge, _Z_EARLIER)
        return edge if sound else None

    def _was_rough(self, restoring: int) -> bool:
        """Whether the last move came so soon after the shift that far more scores now tell a different flag rate."""
        shifted_at, moved_at = self._sample.shifted_at or 0, self._state.moved_at or self._now
        here, there = self.options.curve.flag_rate[[self.start, restoring]]
        better_known = _FAR_MORE * (moved_at - shifted_at) <= self._now - shifted_at <= self._window
        return better_known and bool(abs(here - there) > _ROUGH * there)

    def _by_budget(self) -> _Step | None:
        """A daily budget is kept even while labels cannot be trusted. If recall is all that counts, it is used too."""
        curve, policy = self.options.curve, self._policy
        daily, used = daily_floor(curve), curve.budget_used
        if daily is None or used is None:
            return None
        target = int(np.append(daily[0].least()[:-1] >= daily[1], True).argmax())
        only_budget = policy.constraints.min_precision is policy.constraints.max_flag_rate is None
        wasted = policy.objective == "recall" and only_budget and used[self.start] < _WELL_USED * used[target]
        if used[self.start] <= 1 and not wasted:
            return None
        here = self.options.threshold(self.start)
        return self._towards(target, f"{here} flags {used[self.start]:.0%} of max_flags_per_day in the newest traffic")

    def _towards(self, wanted: int, reason: str) -> _Step:
        """The default cooldown and step count from a shift in the scores: to follow one is no second or large move."""
        options, rails, start, parts = self.options, self._policy.guardrails, self.start, [reason]
        if wanted < min(self.floor, start):
            wanted = min(self.floor, start)
            parts.append(f"its share of the flag budget stops at {options.threshold(wanted)}")
        edge = target = min(max(wanted, self._bounded[0]), self._bounded[-1])
        if target != wanted:
            parts.append(f"the bounds stop at {options.threshold(target)}, so widen them if that is safe")
        cooldown = 0 if self.new_scores and rails.cooldown is None else rails.cooldown_for(self._window)
        if target != start and (wait := guardrails.cooldown_left(self._state.moved_at, self._now, cooldown)):
            edge = start
            parts.append(
                f"the cooldown allows the next step, towards {options.threshold(target)}, in {format_duration(wait)}"
            )
        elif target != start:
            if self.new_scores and rails.max_step is None and self._sample.earlier_threshold is not None:
                start = sorted((start, options.edge(self._sample.earlier_threshold), target))[1]
            if (edge := guardrails.limited_step(options.curve, start, target, rails.step_factor)) != target:
                parts.append(
                    f"this step stops short of {options.threshold(target)} to limit the change in the flag rate"
                )
        return _Step(edge, "; ".join(filter(None, parts)))
