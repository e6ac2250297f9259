"""The thresholds that one sample offers, and what its labels say of each."""

import numpy as np

from monitor.config.policy import Policy
from monitor.counts.curve import Curve
from monitor.counts.histogram import Histogram
from monitor.counts.point import Point
from monitor.counts.traffic import Traffic
from monitor.decide import guardrails
from monitor.decide.constraints import Feasibility, Verdict
from monitor.decide.gain import ObjectiveGain
from monitor.decide.holds import Hold
from monitor.decide.optimum import Optimum
from monitor.labels.estimate import Estimate
from monitor.labels.warnings import NO_AMOUNTS


class Options:
    """Edges are those of the occupied bins, of the bounds, and of the `marked` thresholds."""

    def __init__(
        self,
        estimate: Estimate,
        policy: Policy,
        marked: list[float],
        traffic: Traffic | None = None,
        detail: Histogram | None = None,
    ) -> None:
        edges, self.policy = estimate.histogram.edges, policy
        bounded = guardrails.bounded_edges(edges, policy.guardrails)
        marks = [*map(estimate.histogram.edge, marked), *bounded[:1], *bounded[-1:]]
        if traffic is not None:
            marks += np.minimum(traffic.rows.nonzero()[0], len(edges) - 1).tolist()
        self.estimate = estimate.occupied(marks)
        self.curve = Curve(self.estimate.histogram, policy, traffic)
        self.gain, self.feasibility = ObjectiveGain(self.curve, detail), Feasibility(self.curve)
        self._unpriced = policy.objective == "cost" and estimate.lacks_amounts(policy)
        self._telling = all(self.gain.labels) and estimate.usable and not self._unpriced
        solvable = self._telling and self.feasibility.plausible.any()
        self.optimum = Optimum(self.gain, self.feasibility) if solvable else None

    def edge(self, threshold: float) -> int:
        return self.curve.histogram.edge(threshold)

    def threshold(self, edge: int) -> float:
        return float(self.curve.histogram.edges[edge])

    def flagging(self, flag_rate: float) -> int:
        """The edge whose flag rate is nearest."""
        return int(np.abs(self.curve.flag_rate - flag_rate).argmin())

    def hold(self, when: str) -> Hold | None:
        """Unless there is none, there is an optimum."""
        labels = self.estimate.labels
        return (
            (Hold("no_amounts", NO_AMOUNTS) if self._unpriced else None)
            or guardrails.too_few_labels(labels, self.policy.guardrails, when)
            or guardrails.too_early(self.estimate, when)
            or guardrails.no_better_than_random(self.curve, labels)
            or guardrails.too_little_traffic(self.curve)
            or guardrails.constraints_infeasible(self.feasibility)
        )

    def favours_leaving(self, edge: int, z: float) -> bool:
        assert self.optimum is not None
        return self.feasibility.breaks(edge) or self.optimum.beats(edge, z)

    def verdict(self, edge: int) -> Verdict | None:
        if not self.feasibility.constrained:
            return None
        limits = self.policy.constraints
        unknown = not self.estimate.usable and (limits.min_recall, limits.min_precision) != (None, None)
        return self.feasibility.verdict(edge) if all(self.gain.labels) and not unknown else "undecided"

    def nearest_miss(self) -> Point | None:
        choice = self.curve.choose() if self._telling and self.optimum is None else None
        return None if choice is None else self.estimate.point(self.policy, choice.edge)
