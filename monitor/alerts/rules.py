"""The table of rules. Each is a pure function from its inputs and state to its finding and new state."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from monitor.alerts import drift, drops, feeds, quality
from monitor.alerts.alert import AlertKey, Finding
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.state import AlertState, Profile

S = TypeVar("S", AlertState, Profile)


@dataclass(frozen=True)
class Rule(Generic[S]):
    """One that judges several alerts at once gives its findings by key. Between its runs, what it found stands."""

    names: tuple[str, ...]
    every: Literal["edge", "few labels", "tick"]  # each also runs at the times of those after it
    check: Callable[[RuleInputs, S], tuple[Finding | dict[AlertKey, Finding] | None, S]]


MODEL_RULES: list[Rule[AlertState]] = [
    Rule(("predictions_stopped",), "edge", feeds.predictions_stopped),
    Rule(("labels_stopped",), "edge", feeds.labels_stopped),
    Rule(("many_orphans",), "edge", feeds.many_orphans),
    Rule(("many_rejects",), "edge", feeds.many_rejects),
]
VERSION_RULES: list[Rule[Profile]] = [
    Rule(drops.NAMES, "few labels", drops.drops),
    Rule(("constraint_broken",), "tick", quality.constraint_broken),
    Rule(("objective_decay",), "tick", quality.objective_decay),
    Rule(("no_better_than_random",), "tick", quality.no_better_than_random),
    Rule(("score_drift",), "tick", drift.score_drift),
    Rule(("flag_rate_shift",), "tick", drift.flag_rate_shift),
]
OF_A_MODEL = tuple(name for rule in MODEL_RULES for name in rule.names)
OF_A_VERSION = tuple(name for rule in VERSION_RULES for name in rule.names)
CURED_BY_A_MOVE = (*drops.NAMES, "constraint_broken", "flag_rate_shift")
WITH_ADVICE = (*CURED_BY_A_MOVE, "score_drift")
"""These quote the recommendation."""
