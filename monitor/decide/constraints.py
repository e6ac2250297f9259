"""Constraints, judged with confidence: one is met when the whole 95% Wilson interval of its ratio is within it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from monitor.counts.arrays import Floats, Mask
from monitor.counts.curve import Curve, at_or_above, confusion
from monitor.counts.histogram import UNLABELLED
from monitor.counts.intervals import Z_TWO_SIDED, effective_size, wilson

Verdict = Literal["met", "undecided", "broken", "infeasible"]

_SCAN_MARGIN = 1.0
"""Precision is not monotone, so each edge is another chance to pass by luck. Its interval is this much wider."""


@dataclass(frozen=True)
class Share:
    """A ratio at every edge, and the effective number of rows behind it."""

    value: Floats
    size: Floats
    margin: float = 0  # standard errors beyond the usual

    def least(self, z: float = Z_TWO_SIDED) -> Floats:
        return wilson(self.value, self.size, z + self.margin)[0]


class Feasibility:
    """Where a window's edges stand with the constraints."""

    def __init__(self, curve: Curve) -> None:
        self._curve = curve
        self._floors = list(_floors(curve))
        self._within = curve.shortfall == 0
        self.plausible: Mask = self._within & ~np.isnan(curve.merit)  # by the window's own rows, without confidence
        self._doubt = self._shortfall(Z_TWO_SIDED)

    @property
    def constrained(self) -> bool:
        return bool(self._floors)

    def breaks(self, edge: int) -> bool:
        return not self._within[edge]

    def flags_too_many(self, edge: int) -> bool:
        """That needs no labels."""
        most, used = self._curve.goal.constraints.max_flag_rate, self._curve.budget_used
        return bool((most is not None and self._curve.flag_rate[edge] > most) or (used is not None and used[edge] > 1))

    def verdict(self, edge: int) -> Verdict:
        if self.breaks(edge):
            return "broken" if self.plausible.any() else "infeasible"
        return "undecided" if self._doubt[edge] else "met"

    def safest(self, z: float | None = None) -> Mask:
        """The edges that meet the constraints, or would at `z`. Failing that, the plausible ones that come closest."""
        if not self.constrained:
            return self.plausible
        doubt = np.where(self.plausible, self._doubt if z is None else self._shortfall(z), np.inf)
        safest: Mask = self.plausible & (doubt <= doubt.min())
        return safest

    def _shortfall(self, z: float) -> Floats:
        total = np.zeros(len(self.plausible))
        for share, floor in self._floors:
            total += np.maximum(floor - share.least(z), 0)
        return total


def precision(curve: Curve) -> Share:
    outcomes, squares = curve.outcomes, confusion(curve.histogram.squares)
    return Share(outcomes.precision, effective_size(outcomes.tp, outcomes.fp, squares.tp, squares.fp), _SCAN_MARGIN)


def recall(curve: Curve) -> Share:
    outcomes, squares = curve.outcomes, confusion(curve.histogram.squares)
    return Share(outcomes.recall, effective_size(outcomes.tp, outcomes.fn, squares.tp, squares.fn))


def pass_rate(curve: Curve) -> Share:
    """One minus the flag rate, over the same rows."""
    histogram = curve.histogram
    plain = histogram.rows[UNLABELLED].any()
    weights, squares = (
        at_or_above((histogram.rows if plain else sums).sum(axis=0)) for sums in (histogram.weights, histogram.squares)
    )
    size = effective_size(weights[0] - weights, weights, squares[0] - squares, squares)
    return Share(1 - curve.flag_rate, size)


def daily_floor(curve: Curve) -> tuple[Share, float] | None:
    """`max_flags_per_day`, as the share of the newest traffic that must pass."""
    limit, traffic = curve.goal.constraints.max_flags_per_day, curve.traffic
    if limit is None or traffic is None:
        return None
    passed = 1 - traffic.flagged(curve.histogram.edges) / traffic.total
    size = traffic.total / max(traffic.days, 1)  # a single day must keep to it, however long the record
    return Share(passed, np.full(len(passed), size)), 1 - limit * traffic.days / traffic.total


def _floors(curve: Curve) -> Iterator[tuple[Share, float]]:
    """Each constraint, as a share and the least that it may be."""
    limits = curve.goal.constraints
    if limits.min_recall is not None:
        yield recall(curve), limits.min_recall
    if limits.min_precision is not None:
        yield precision(curve), limits.min_precision
    if limits.max_flag_rate is not None:
        yield pass_rate(curve), 1 - limits.max_flag_rate
    if daily := daily_floor(curve):
        yield daily
