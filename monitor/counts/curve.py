"""The sweep: every threshold of a histogram at once, and the best of them. It serves daemon and files alike."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.config.policy import Goal
from monitor.counts.arrays import Array, Floats
from monitor.counts.confusion import Confusion, defined, ratio
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram
from monitor.counts.traffic import Traffic


def at_or_above(by_bin: Array) -> Array:
    return np.cumsum(by_bin[..., ::-1], axis=-1)[..., ::-1]


def confusion(by_class: Array) -> Confusion[Array]:
    """At every edge, from sums by class and bin."""
    tp, fp = at_or_above(by_class[POSITIVES]), at_or_above(by_class[NEGATIVES])
    return Confusion(tp, fp, tp[0] - tp, fp[0] - fp)


def last_best(merit: Floats) -> int | None:
    """The index of the greatest defined value. Ties, up to rounding, go to the highest."""
    top = np.fmax.reduce(merit)
    return None if np.isnan(top) else int(np.flatnonzero(merit >= top - 1e-13 * abs(top))[-1])


@dataclass(frozen=True)
class Choice:
    edge: int
    feasible: bool  # if not, the edge is the nearest miss


class Curve:
    """A histogram's outcomes at each of its edges. Every array is worked out when first needed."""

    def __init__(self, histogram: Histogram, goal: Goal, traffic: Traffic | None = None) -> None:
        self.histogram = histogram
        self.goal = goal
        self.traffic = traffic

    @cached_property
    def budget_used(self) -> Floats | None:
        """Flags a day, as a share of `max_flags_per_day`. None without that limit, or without traffic."""
        limit = self.goal.constraints.max_flags_per_day
        if limit is None or self.traffic is None:
            return None
        return self.traffic.flagged(self.histogram.edges) / (limit * self.traffic.days)

    @cached_property
    def outcomes(self) -> Confusion[Array]:
        return confusion(self.histogram.weights)

    @cached_property
    def flag_rate(self) -> Floats:
        """Over all predictions. Weights stand in for unlabelled ones, so they apply only when none are there."""
        histogram = self.histogram
        present = histogram.rows if histogram.rows[UNLABELLED].any() else histogram.weights
        flagged = at_or_above(present.sum(axis=0))
        return ratio(flagged, flagged[:1])

    @cached_property
    def cost(self) -> Floats | None:
        costs, amounts = self.goal.costs, self.histogram.amounts
        if costs is None:
            return None
        return self.outcomes.cost(costs, confusion(amounts) if costs.per_amount and amounts is not None else None)

    @cached_property
    def merit(self) -> Floats:
        """The objective, signed so that more is better."""
        if self.goal.objective == "cost":
            assert self.cost is not None
            return -self.cost
        return self.outcomes.objective(self.goal)

    @cached_property
    def shortfall(self) -> Floats:
        """By how much the constraints are missed, in sum. An undefined ratio misses by more than any other."""
        limits = self.goal.constraints
        total = np.zeros(len(self.histogram.edges))
        if limits.min_recall is not None:
            total += _miss(limits.min_recall - self.outcomes.recall)
        if limits.min_precision is not None:
            total += _miss(limits.min_precision - self.outcomes.precision)
        if limits.max_flag_rate is not None:
            total += _miss(self.flag_rate - limits.max_flag_rate)
        if self.budget_used is not None:
            total += _miss(1 - 1 / np.maximum(self.budget_used, 1))
        return total

    def choose(self) -> Choice | None:
        """The best edge that meets the constraints, else the nearest miss. None if the objective is undefined."""
        shortfall = np.where(np.isnan(self.merit), np.inf, self.shortfall)
        least = shortfall.min()
        edge = last_best(np.where(shortfall == least, self.merit, np.nan))
        return None if edge is None else Choice(edge, feasible=bool(least == 0))

    @cached_property
    def _at_positives(self) -> tuple[Floats, Floats, Floats]:
        """For each bin that has positives, from the top: they, the negatives above it, and those in it."""
        negatives, positives = self.histogram.weights[:UNLABELLED, ::-1]
        steps = (positives > 0).nonzero()[0]
        within = negatives[steps].astype(np.float64)
        return positives[steps].astype(np.float64), negatives.cumsum()[steps] - within, within

    @property
    def roc_auc(self) -> float | None:
        """Scores that share a bin count as tied."""
        positives, above, within = self._at_positives
        pairs = float(positives.sum()) * float(self.histogram.weights[NEGATIVES].sum())
        return defined(1 - ratio(float(positives @ (above + within / 2)), pairs))

    @property
    def average_precision(self) -> float | None:
        positives, above, within = self._at_positives
        caught = positives.cumsum()
        return defined(ratio(float(positives @ (caught / (caught + above + within))), float(positives.sum())))


def _miss(gap: Floats) -> Floats:
    return np.where(np.isnan(gap), 2, np.where(gap > 1e-13, gap, 0))
