"""Where one threshold stands. It outlives the series that it was tuned on."""

from dataclasses import dataclass, replace

from monitor.config.policy import Mode, Policy


@dataclass(frozen=True)
class ThresholdState:
    configured: float
    threshold: float  # in force
    recommended: float
    sequence: int = 0  # of the last message published
    moved_at: int | None = None  # when the recommendation last changed
    provisional: bool = False  # if so, the recommendation rests on unsettled labels, and does not come into force
    mode: Mode | None = None  # None if a checkpoint does not say

    @classmethod
    def fresh(cls, policy: Policy) -> "ThresholdState":
        return cls(policy.threshold, policy.threshold, policy.threshold, mode=policy.mode)

    def under(self, policy: Policy) -> "ThresholdState":
        """A newly configured value starts afresh, and `advise` pins the configured one."""
        if policy.threshold != self.configured:
            return replace(ThresholdState.fresh(policy), sequence=self.sequence)
        threshold = policy.threshold if policy.mode == "advise" else self.threshold
        return replace(self, threshold=threshold, mode=self.mode and policy.mode)
