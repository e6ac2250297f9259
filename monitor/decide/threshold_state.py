"""Where one threshold stands. It outlives the series that it was tuned on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from monitor.config.policy import Mode, Policy

_MOST_EARLIER = 64


@dataclass(frozen=True)
class ThresholdState:
    configured: float
    threshold: float  # in force
    recommended: float
    sequence: int = 0  # of the last message published
    moved_at: int | None = None  # when the recommendation last changed
    provisional: bool = False  # format 1 may hold a recommendation that was never meant to come into force
    mode: Mode | None = None  # None if a checkpoint does not say
    earlier: tuple[tuple[int, float], ...] = ()  # the latest thresholds before this one, each as (its end, its value)
    previous: float | None = None  # what was in force before the last change
    change_number: int = 0  # of that change, among those of the version and its segments
    pinned_at: int | None = None  # on the wall clock; while it is set, only a person moves the threshold
    approved: bool = False  # in `advise`: a person has put a recommendation in force
    inherited: bool = False  # for a segment: the threshold in force is its version's

    @classmethod
    def fresh(cls, policy: Policy) -> "ThresholdState":
        return cls(policy.threshold, policy.threshold, policy.threshold, mode=policy.mode)

    def for_a_segment(self) -> "ThresholdState":
        """Where a segment of this version starts."""
        return ThresholdState(self.configured, self.threshold, self.threshold, mode=self.mode, inherited=True)

    def under(self, policy: Policy, fallback: float, *, inherits: bool = False) -> "ThresholdState":
        """`fallback` is in force unless `auto` or a person has set another. A segment `inherits` its version's."""
        approved = self.approved and policy.mode == "advise"
        state = replace(self, mode=self.mode and policy.mode, approved=approved)
        if approved or self.pinned_at is not None or (policy.mode == "auto" and not self.inherited):
            return state
        recommended = fallback if inherits and self.moved_at is None else self.recommended
        return replace(state, threshold=fallback, recommended=recommended, inherited=inherits)

    def firm(self) -> "ThresholdState":
        return replace(self, recommended=self.threshold, moved_at=None, provisional=False) if self.provisional else self

    def earlier_than(self, threshold: float, at: int) -> tuple[tuple[int, float], ...]:
        """What `earlier` is once a threshold has come into force at this time."""
        if threshold == self.threshold:
            return self.earlier
        return (*(each for each in self.earlier[1 - _MOST_EARLIER :] if each[0] < at), (at, self.threshold))


ThresholdStates = Mapping[tuple[str, str, str], ThresholdState]
"""One model's, by version, decision, and value of `thresholds_by` or ""."""
