"""One version's recommendations, for all its decisions."""

import math
from collections.abc import Mapping

from monitor.config.policy import Policy
from monitor.decide.holds import BEHIND, first_hold
from monitor.decide.recommend import Recommendation, recommend
from monitor.decide.sample import sample_of
from monitor.decide.threshold_state import ThresholdState
from monitor.decide.traffic import newest_traffic
from monitor.labels.estimator import Estimator
from monitor.labels.latest import LatestStretch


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
        advice[decision] = _recommend(estimator.latest, policy, standing, caught_up)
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


def _recommend(stretch: LatestStretch, policy: Policy, state: ThresholdState, caught_up: bool) -> Recommendation:
    estimator, hold = stretch.estimator, first_hold(stretch) if caught_up else BEHIND
    traffic = newest_traffic(estimator) if policy.constraints.max_flags_per_day else None
    return recommend(sample_of(stretch), policy, state, estimator.now, estimator.tuned_span.window, hold, traffic)
