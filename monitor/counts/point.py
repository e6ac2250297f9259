"""One threshold's figures, as they are reported."""

import math
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from monitor.config.policy import Goal
from monitor.counts.confusion import Confusion, defined, ratio
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram, by_side
from monitor.counts.intervals import Z_TWO_SIDED, effective_size, wilson

Range = tuple[float, float]
BySide = list[list[Any]]
"""Totals by [side, class]."""


class Ranges(Struct, frozen=True):
    precision: Range | None = None
    recall: Range | None = None
    f1: Range | None = None


class Point(Struct, frozen=True, kw_only=True):
    """Counts are plain rows. Ratios and cost use weights, and are None where undefined."""

    threshold: float | None  # None for the decisions as they were served
    tp: int
    fp: int
    fn: int
    tn: int
    precision: float | None
    recall: float | None
    f1: float | None
    fbeta: float | None
    accuracy: float | None
    flag_rate: float | None
    cost: float | None
    intervals: Ranges  # 95% confidence
    bounds: Ranges  # whatever the missing labels are

    def without_ratios(self, bounds: Ranges) -> "Point":
        """For where the labels so far would give a wrong value."""
        unknown = dict.fromkeys(("precision", "recall", "f1", "fbeta", "accuracy", "cost"))
        return replace(self, intervals=Ranges(), bounds=bounds, **unknown)

    def without_cost(self) -> "Point":
        return replace(self, cost=None)

    def with_bounds_around_ratios(self, *, complete: bool) -> "Point":
        """Bounds count plain rows, and a weight may stand for rows that were never logged."""

        def widened(value: float | None, ends: Range | None) -> Range | None:
            if value is None:
                return ends
            return (value, value) if complete or ends is None else (min(ends[0], value), max(ends[1], value))

        ranges = {name: widened(getattr(self, name), ends) for name, ends in asdict(self.bounds).items()}
        return replace(self, bounds=Ranges(**ranges))


def figures(histogram: Histogram, goal: Goal, edge: int, by_rows: BySide, by_weight: BySide) -> Point:
    """Just the arithmetic. Whether the labels bear it out is for `labels` to say."""
    (passed, flagged), rows, outcomes = by_rows, _confusion(by_rows), _confusion(by_weight)
    squares = _confusion(by_side(histogram.squares, edge)) if histogram.weighted else rows
    amounts = None if histogram.amounts is None else _confusion(by_side(histogram.amounts, edge))
    if flagged[UNLABELLED] or passed[UNLABELLED]:  # as in Curve.flag_rate
        flag_rate = ratio(sum(flagged), sum(flagged) + sum(passed))
    else:
        flag_rate = ratio(outcomes.tp + outcomes.fp, outcomes.tp + outcomes.fp + outcomes.fn + outcomes.tn)
    return Point(
        threshold=float(histogram.edges[edge]),
        tp=flagged[POSITIVES],
        fp=flagged[NEGATIVES],
        fn=passed[POSITIVES],
        tn=passed[NEGATIVES],
        precision=defined(outcomes.precision),
        recall=defined(outcomes.recall),
        f1=defined(outcomes.f1),
        fbeta=None if goal.beta is None else defined(outcomes.fbeta(goal.beta)),
        accuracy=defined(outcomes.accuracy),
        flag_rate=defined(flag_rate),
        cost=None if goal.costs is None else float(outcomes.cost(goal.costs, amounts)),
        intervals=_intervals(outcomes, squares),
        bounds=bounds(by_rows),
    )


def _confusion(sides: BySide) -> Confusion[float]:
    passed, flagged = sides
    return Confusion(flagged[POSITIVES], flagged[NEGATIVES], passed[POSITIVES], passed[NEGATIVES])


def _intervals(outcomes: Confusion[float], squares: Confusion[float]) -> Ranges:
    """Wilson's, on the effective sample size. F1 is 2J / (1 + J), where J is the share tp / (tp + fp + fn)."""

    def of_share(misses: float, miss_squares: float) -> Range | None:
        size = effective_size(outcomes.tp, misses, squares.tp, miss_squares)
        return _range(*wilson(ratio(outcomes.tp, outcomes.tp + misses), size, Z_TWO_SIDED))

    jaccard = of_share(outcomes.fp + outcomes.fn, squares.fp + squares.fn)
    f1 = jaccard and (2 * jaccard[0] / (1 + jaccard[0]), 2 * jaccard[1] / (1 + jaccard[1]))
    return Ranges(of_share(outcomes.fp, squares.fp), of_share(outcomes.fn, squares.fn), f1)


def bounds(by_rows: BySide) -> Ranges:
    """The unlabelled rows on each side are all wrong at worst, and all right at best."""
    rows, (passed, flagged) = _confusion(by_rows), (side[UNLABELLED] for side in by_rows)
    worst = Confusion(rows.tp, rows.fp + flagged, rows.fn + passed, rows.tn)
    best = Confusion(rows.tp + flagged, rows.fp, rows.fn, rows.tn + passed)
    return Ranges(_range(worst.precision, best.precision), _range(worst.recall, best.recall), _range(worst.f1, best.f1))


def _range(low: float, high: float) -> Range | None:
    """Where only one end is defined, the other is as far as it can be."""
    if math.isnan(low) and math.isnan(high):
        return None
    return 0.0 if math.isnan(low) else float(low), 1.0 if math.isnan(high) else float(high)
