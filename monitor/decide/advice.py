"""One version's recommendations, for all its decisions and for the segments that have their own."""

import math
from collections.abc import Callable, Mapping

from monitor.config.policy import Policy
from monitor.decide.budget import Claim, budget_floors
from monitor.decide.holds import BEHIND, first_hold
from monitor.decide.recommend import BudgetFloor, Recommendation, recommend
from monitor.decide.sample import sample_of
from monitor.decide.threshold_state import ThresholdState
from monitor.decide.traffic import newest_traffic
from monitor.labels.estimator import Estimator, ModelLabels

Advice = dict[tuple[str, str], Recommendation]
"""By decision, and value of `thresholds_by` or ""."""
StateOf = Callable[[str, str], ThresholdState]
"""By the same."""


def advise(labels: Mapping[str, ModelLabels], version: str, state_of: StateOf, caught_up: bool) -> Advice:
    """`labels` come from the lowest decision to the highest.

    Each decision stays clear of its neighbours' values, old and new, so that they are in order whichever of the
    messages a serving process has read.
    """
    advice: Advice = {}
    decisions = list(labels)

    def advised(estimator: Estimator, budget: BudgetFloor | None = None) -> Recommendation:
        value, place = estimator.value, decisions.index(estimator.decision)
        state = state_of(estimator.decision, value)
        below, above = (
            [each for name in names for each in (state_of(name, value).threshold, state_of(name, value).recommended)]
            for names in (decisions[:place], decisions[place + 1 :])
        )
        below += [advice[name, value].threshold for name in decisions[:place] if (name, value) in advice]
        floor, ceiling = max(below, default=-math.inf), min(above, default=math.inf)
        policy = _between(estimator.policy, estimator.model.threshold_range, floor, ceiling, state.recommended)
        return _recommend(estimator, policy, state, caught_up, budget)

    for decision in decisions:
        whole, of_version = labels[decision].of(version), state_of(decision, "")
        advice[decision, ""], claims = advised(whole), []
        suspended = of_version.pinned_at is not None and whole.policy.mode == "auto"
        for segment in whole.segments:
            state = state_of(decision, segment.value)
            own = advice[decision, segment.value] = advised(segment)
            if not (own.hold and state.inherited and state.moved_at is None):
                pinned = state.pinned_at is not None or suspended
                claims.append(Claim(segment, state.threshold if pinned else state.recommended, own, pinned))
        meant = advice[decision, ""].threshold if of_version.pinned_at is None else of_version.threshold
        floors = budget_floors(whole, meant, claims)
        for claim, budget in zip(claims, floors, strict=True):
            if budget:
                advice[decision, claim.estimator.value] = advised(claim.estimator, budget)
    return advice


def _between(policy: Policy, limits: tuple[float, float], floor: float, ceiling: float, standing: float) -> Policy:
    """With bounds within the limits that exclude the floor and the ceiling, unless the threshold stands on one."""
    rails = policy.guardrails
    least = max(min(math.nextafter(floor, math.inf), standing), limits[0])
    most = min(max(math.nextafter(ceiling, -math.inf), standing), limits[1])
    bounds = {
        "min_threshold": least if rails.min_threshold is None else max(least, rails.min_threshold),
        "max_threshold": most if rails.max_threshold is None else min(most, rails.max_threshold),
    }
    return policy.model_copy(update={"guardrails": rails.model_copy(update=bounds)})


def _recommend(
    estimator: Estimator, policy: Policy, state: ThresholdState, caught_up: bool, budget: BudgetFloor | None
) -> Recommendation:
    sample, hold = sample_of(estimator.latest), first_hold(estimator.latest) if caught_up else BEHIND
    traffic = newest_traffic(estimator) if policy.constraints.max_flags_per_day else None
    return recommend(sample, policy, state, estimator.now, estimator.tuned_span.window, hold, traffic, budget)
