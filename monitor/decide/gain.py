"""What the rows between two thresholds are worth to the objective, and how sure that is."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.config.policy import Costs
from monitor.counts.arrays import Array, Floats
from monitor.counts.confusion import Confusion, ratio
from monitor.counts.curve import Curve
from monitor.counts.histogram import NEGATIVES, POSITIVES, Histogram

_PADDING = 0.5  # rows in each cell, as in Jeffreys' prior, so that every ratio has a slope


@dataclass(frozen=True)
class Gain:
    """A change in the objective, signed so that more is better. NaN if the objective is undefined at either end."""

    value: float
    error: float  # the standard error

    def exceeds(self, errors: float) -> bool:
        return self.value > errors * self.error


class ObjectiveGain:
    """A window as the objective sees it: nearly linear in the weight of each class that is flagged.

    Where costs scale with amounts, a row weighs what it has at stake, relative to the mean of its class.
    """

    def __init__(self, curve: Curve, detail: Histogram | None = None) -> None:
        """How much amounts vary is measured on `detail`, if the curve's own bins have been smoothed."""
        self.curve, self._detail = curve, detail or curve.histogram
        self.weights: Floats = curve.histogram.weights[:2].astype(float)  # [class, bin]
        self.squares: Floats = curve.histogram.squares[:2].astype(float)  # [class, bin]
        # By class: the effective number of labels, before any amounts come in.
        self.labels = list(map(_kish, self.weights.sum(axis=1).tolist(), self.squares.sum(axis=1).tolist()))
        self._cost_slopes = self._weigh_costs() if curve.goal.objective == "cost" else None
        self.totals: list[float] = self.weights.sum(axis=1).tolist()  # by class
        self._total_squares: list[float] = self.squares.sum(axis=1).tolist()
        self.unit = ratio(sum(self._total_squares), sum(self.totals))  # the weight of one effective row

    def size(self, kind: int) -> float:
        """The effective number of rows in a class, as they are weighed here."""
        return _kish(self.totals[kind], self._total_squares[kind])

    def break_even(self, edge: int) -> float | None:
        """The chance of a positive above which a row is worth flagging, if flagging is a trade-off at all."""
        slopes = self._slopes(edge)
        win, loss = slopes.tp - slopes.fn, slopes.tn - slopes.fp
        return loss / (win + loss) if win > 0 and loss > 0 else None

    def gain(self, before: int, after: int) -> Gain:
        """A paired comparison of two edges, by the delta method.

        A short run of one class would look certain. So the rows between the edges are given at least the variance
        that they would have if they broke even, as in a score test.
        """
        if before == after:
            return Gain(0.0, 0.0)
        low, high = sorted((before, after))
        lower, upper = self._slopes(low), self._slopes(high)
        win, loss = lower.tp - upper.fn, upper.tn - lower.fp
        negatives, positives = self.weights[:, low:high].sum(axis=1).tolist()
        below, between = self.squares[:, :low].sum(axis=1).tolist(), self.squares[:, low:high].sum(axis=1).tolist()
        above = self.squares[:, high:].sum(axis=1).tolist()
        observed = win**2 * between[POSITIVES] + loss**2 * between[NEGATIVES]
        even = abs(win * loss) * (
            positives * self._typical_weight(NEGATIVES, negatives, between[NEGATIVES])
            + negatives * self._typical_weight(POSITIVES, positives, between[POSITIVES])
        )
        outside = (
            (lower.tp - upper.tp) ** 2 * above[POSITIVES]
            + (lower.fp - upper.fp) ** 2 * above[NEGATIVES]
            + (lower.fn - upper.fn) ** 2 * below[POSITIVES]
            + (lower.tn - upper.tn) ** 2 * below[NEGATIVES]
        )
        merit = self.curve.merit
        return Gain(float(merit[after] - merit[before]), math.sqrt(max(observed, even) + outside))

    def _typical_weight(self, kind: int, weight: float, squares: float) -> float:
        """The size-biased mean weight of some rows of a class; of the whole class if they are none."""
        return squares / weight if weight > 0 else self._total_squares[kind] / (self.totals[kind] or math.inf)

    def _slopes(self, edge: int) -> Confusion[float]:
        """The objective's gradient in the four cells, by finite differences."""
        if self._cost_slopes:
            return self._cost_slopes
        goal, every = self.curve.goal, self.curve.outcomes
        padding, step = _PADDING * self.unit, self.unit / 64
        tp, fp, fn, tn = (float(cell[edge]) + padding for cell in (every.tp, every.fp, every.fn, every.tn))
        nudged = [(tp + step, fp, fn, tn), (tp, fp + step, fn, tn), (tp, fp, fn + step, tn), (tp, fp, fn, tn + step)]
        here = Confusion(tp, fp, fn, tn).objective(goal)
        return Confusion(*((Confusion(*cells).objective(goal) - here) / step for cells in nudged))

    def _weigh_costs(self) -> Confusion[float]:
        """What flagging one unit of each class saves. With amounts, this rescales the weights to make that so."""
        costs, amounts = self.curve.goal.costs, self.curve.histogram.amounts
        assert costs is not None
        if amounts is None or costs.per_amount is None:
            return Confusion(-costs.tp, -costs.fp, -costs.fn, -costs.tn)
        means = []
        for kind in (NEGATIVES, POSITIVES):
            saved = _saved(kind, self.curve.histogram, costs)
            means.append(mean := float(saved.sum() / (self.weights[kind].sum() or math.inf)))
            if mean:
                self.squares[kind] *= 1 + _dispersion(kind, self._detail, costs)
                self.weights[kind] = saved / mean
        return Confusion(means[POSITIVES], means[NEGATIVES], 0.0, 0.0)


def _kish(weight: float, squares: float) -> float:
    """Kish's effective sample size."""
    return weight * weight / squares if squares else 0


def _saved(kind: int, histogram: Histogram, costs: Costs) -> Floats:
    """By bin: what flagging its rows of one class saves."""

    def flagging(sums: Array) -> Confusion[Array]:
        same = np.zeros_like(sums)
        return Confusion(sums, same, -sums, same) if kind == POSITIVES else Confusion(same, sums, same, -sums)

    assert histogram.amounts is not None
    return np.asarray(-flagging(histogram.weights[kind]).cost(costs, flagging(histogram.amounts[kind])))


def _dispersion(kind: int, histogram: Histogram, costs: Costs) -> float:
    """The variance of what a row saves, over its squared mean: from the spread between bins, as in one-way ANOVA."""
    saved, weights, squares = _saved(kind, histogram, costs), histogram.weights[kind], histogram.squares[kind]
    filled, mean = weights > 0, float(saved.sum()) / (float(weights.sum()) or math.inf)
    gaps = saved / mean - weights if mean else 0 * weights
    return float((gaps[filled] ** 2 / squares[filled]).sum()) / max(int(filled.sum()) - 1, 1)
