"""One version's recommendations: from the settled window or, while it is young, provisionally from the recent one."""

import math
from collections.abc import Mapping
from dataclasses import replace

from msgspec import structs

from monitor.config.policy import Policy
from monitor.decide.holds import BEHIND, first_hold
from monitor.decide.recommend import Recommendation, recommend
from monitor.decide.threshold_state import ThresholdState
from monitor.decide.traffic import newest_traffic
from monitor.labels.estimator import Estimator
from monitor.window.spans import tuned_span


def advise(
    estimators: Mapping[str, Estimator], standings: Mapping[str, ThresholdState], caught_up: bool
) -> dict[str, Recommendation]:
    """By decision. `standings` come from the lowest decision to the highest.

    Each decision stays clear of its neighbours' values, old and new, so that they are in order whichever of the
    messages a serving process has read.
    """
    advice, above, floor = {}, list(standings.values()), -math.inf
    for decision, standing in standings.items():
        above.pop(0)
        ceiling = min((min(other.threshold, other.recommended) for other in above), default=math.inf)
        estimator = estimators[decision]
        policy = _between(estimator.policy, estimator.model.threshold_range, floor, ceiling, standing.recommended)
        advice[decision] = _recommend(estimator, policy, standing, caught_up)
        floor = max(standing.threshold, standing.recommended, advice[decision].threshold)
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


def _recommend(estimator: Estimator, policy: Policy, standing: ThresholdState, caught_up: bool) -> Recommendation:
    now, hold = estimator.now, first_hold(estimator) if caught_up else BEHIND
    firm, traffic = standing, newest_traffic(estimator) if policy.constraints.max_flags_per_day else None
    if standing.provisional:  # it never came into force, so real steps go from the threshold that did
        firm = replace(standing, recommended=standing.threshold, moved_at=None)
    advice = recommend(estimator.tuned, estimator.tuned_span, policy, firm, now, hold, traffic)
    if (
        advice.hold == "too_few_labels"
        and estimator.young
        and (standing.provisional or estimator.reference is not estimator)
    ):
        recent = tuned_span(estimator.model, now, "recent")
        if (estimate := estimator.estimate(estimator.series, recent)).basis == "corrected":
            advice = recommend(estimate, recent, policy, standing, now, first_hold(estimator.reference), traffic)
            return structs.replace(
                advice, provisional=True, reason=f"provisional, until labels settle: {advice.reason}"
            )
    if advice.hold and standing.provisional:
        return structs.replace(advice, provisional=True, threshold=standing.recommended)
    return advice
