"""Confusion counts and the ratios made of them. An undefined ratio is NaN here, and null in every output."""

import math
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from monitor.config.policy import Costs, Goal, Prices
from monitor.counts.arrays import Array

N = TypeVar("N", float, Array)


def ratio(part: N, whole: N) -> N:
    if isinstance(whole, np.ndarray):
        with np.errstate(invalid="ignore", divide="ignore"):
            return np.true_divide(part, whole)
    return part / whole if whole else math.nan


def defined(value: Any) -> float | None:
    return None if value is None or math.isnan(value) else float(value)


@dataclass(frozen=True, slots=True)
class Confusion(Generic[N]):
    """At one threshold, or as arrays over many."""

    tp: N
    fp: N
    fn: N
    tn: N

    @property
    def precision(self) -> N:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> N:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def false_positive_rate(self) -> N:
        return ratio(self.fp, self.fp + self.tn)

    @property
    def accuracy(self) -> N:
        return ratio(self.tp + self.tn, self.tp + self.fp + self.fn + self.tn)

    @property
    def youden(self) -> N:
        return self.recall - self.false_positive_rate

    @property
    def f1(self) -> N:
        return self.fbeta(1)

    def fbeta(self, beta: float) -> N:
        hits = (1 + beta**2) * self.tp
        return ratio(hits, hits + beta**2 * self.fn + self.fp)

    def objective(self, goal: Goal) -> N:
        """For every objective that is a ratio, which is all but cost."""
        if goal.objective == "fbeta":
            assert goal.beta is not None
            return self.fbeta(goal.beta)
        return getattr(self, goal.objective)  # type: ignore[no-any-return]

    def cost(self, costs: Costs, amounts: "Confusion[N] | None" = None) -> N:
        """`amounts` are the sums of `amount` over the same outcomes."""
        fixed = self._priced(costs)
        return fixed if amounts is None or costs.per_amount is None else fixed + amounts._priced(costs.per_amount)

    def _priced(self, costs: Prices) -> N:
        return self.tp * costs.tp + self.fp * costs.fp + self.fn * costs.fn + self.tn * costs.tn
