"""Predictions counted by score bin and class: the input of every sweep."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints
from monitor.errors import UsageError

NEGATIVES, POSITIVES, UNLABELLED = range(3)
"""The classes, along a histogram's first axis."""

_MOST_STEPS = 5_000_000


@dataclass(frozen=True)
class Histogram:
    """Bin `i` holds the scores from `edges[i]` up to the next edge. The last bin is empty.

    So the threshold `edges[i]` flags bins `i` and up: the first flags everything, and the last nothing.
    """

    edges: Floats
    rows: Ints  # [class, bin]
    weights: Array  # [class, bin]: the sum of weights; `rows` itself when there are none
    squares: Array  # [class, bin]: the sum of squared weights; likewise
    amounts: Floats | None = None  # [class, bin]: the sum of weight times amount

    @property
    def weighted(self) -> bool:
        return self.weights is not self.rows

    def edge(self, threshold: float) -> int:
        """The first edge at or above a threshold. The two flag the same rows if no score lies between them."""
        return min(int(self.edges.searchsorted(threshold)), len(self.edges) - 1)


def by_side(by_class: Array, edge: int) -> list[list[Any]]:
    """[side, class]: the totals of the bins under an edge, and of those from it on."""
    totals: list[list[Any]] = np.add.reduceat(by_class, [0, edge], axis=1).T.tolist()
    return totals if edge else [[0] * len(by_class), totals[1]]


def exact_histogram(
    score: Floats,
    classes: Ints,
    step: float | None = None,
    weight: Floats | None = None,
    amount: Floats | None = None,
) -> Histogram:
    """Over the distinct scores, or the multiples of `step` that span them. There must be a score."""
    edges = _distinct(score) if step is None else _multiples(step, score.min(), score.max())
    return histogram_over(edges, score, classes, weight, amount)


def corner_histogram(score: Floats, classes: Ints) -> Histogram:
    """Over just the scores at which the ROC curve can turn: each positive's, and the next ones above it.

    A sweep of it gives the pick, ROC AUC and average precision that a sweep of every distinct score gives,
    unless the objective rewards a false positive.
    """
    by_class = _sorted_by_class(score, classes)
    positives = by_class[POSITIVES]
    corners = [positives]
    for others in filter(len, (by_class[NEGATIVES], by_class[UNLABELLED])):
        corner = np.zeros(len(others) + 1, np.bool_)
        corner[others.searchsorted(positives, "right")] = True
        corner[[0, len(others) - 1]] = True
        corners.append(others[corner[:-1]])
    return _counted(_distinct(np.concatenate(corners)), by_class)


def histogram_over(
    edges: Floats, score: Floats, classes: Ints, weight: Floats | None = None, amount: Floats | None = None
) -> Histogram:
    """The edges must span the scores. A weight that is NaN counts as 1, and such an amount as 0."""
    if weight is None and amount is None:
        return _counted(edges, _sorted_by_class(score, classes))

    order = np.argsort(score)  # a search for sorted values stays in the processor's cache
    cells = classes.astype(np.intp) * len(edges)
    cells[order] += edges.searchsorted(score[order], "right") - 1

    def total(values: Floats | None) -> Array:
        return np.bincount(cells, values, minlength=3 * len(edges)).reshape(3, -1)

    rows = total(None)
    factor = np.ones(len(score)) if weight is None else np.nan_to_num(weight, nan=1)
    weights, squares = (rows, rows) if weight is None else (total(factor), total(factor**2))
    amounts = None if amount is None else total(factor * np.nan_to_num(amount))
    return Histogram(edges, rows, weights, squares, amounts)


def _sorted_by_class(score: Floats, classes: Ints) -> list[Floats]:
    by_class = [score[classes == kind] for kind in (NEGATIVES, POSITIVES, UNLABELLED)]
    for scores in by_class:
        scores.sort()
    return by_class


def _counted(edges: Floats, by_class: list[Floats]) -> Histogram:
    rows = np.zeros((len(by_class), len(edges)), np.int64)
    for counts, scores in zip(rows, by_class, strict=True):
        if len(scores):
            below = scores.searchsorted(edges)
            np.subtract(below[1:], below[:-1], out=counts[:-1])
    return Histogram(edges, rows, rows, rows)


def _distinct(score: Floats) -> Floats:
    ordered = np.sort(score)
    top = float(ordered[-1])
    above = max(round(top + 0.001, 3), top + abs(top) * 1e-6)  # still above it in float32
    return np.append(ordered[np.append(True, ordered[1:] != ordered[:-1])], min(above, np.finfo(np.float64).max))


def _multiples(step: float, low: float, high: float) -> Floats:
    """Made from the step's decimal spelling, so that 0.07 is the float that `0.07` parses to."""
    exact = Fraction(str(step))
    first, last = Fraction(low) // exact - 1, Fraction(high) // exact + 2
    if last - first > _MOST_STEPS:
        raise UsageError(f"a step of {step} gives over {_MOST_STEPS:,} thresholds; raise it, or leave it out")
    edges = np.array([multiple * exact.numerator / exact.denominator for multiple in range(first, last + 1)])
    return edges[edges.searchsorted(low, "right") - 1 : edges.searchsorted(high, "right") + 1]
