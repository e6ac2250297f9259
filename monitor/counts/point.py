"""One threshold's figures, as they are reported."""

import math

from msgspec import Struct
from msgspec.structs import replace

from monitor.counts.arrays import Array
from monitor.counts.confusion import Confusion, defined, ratio
from monitor.counts.curve import Curve
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, by_side
from monitor.counts.intervals import Z_TWO_SIDED, effective_size, wilson

Range = tuple[float, float]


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

    def without_ratios(self) -> "Point":
        """For where the labels so far would give a wrong value."""
        unknown = dict.fromkeys(("precision", "recall", "f1", "fbeta", "accuracy", "cost"))
        return replace(self, intervals=Ranges(), **unknown)


def point(curve: Curve, edge: int) -> Point:
    histogram, goal = curve.histogram, curve.goal
    passed, flagged = by_side(histogram.rows, edge)
    rows = Confusion(flagged[POSITIVES], flagged[NEGATIVES], passed[POSITIVES], passed[NEGATIVES])
    outcomes, squares = (
        (_at(histogram.weights, edge), _at(histogram.squares, edge)) if histogram.weighted else (rows, rows)
    )
    amounts = None if histogram.amounts is None else _at(histogram.amounts, edge)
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
        bounds=_bounds(rows, flagged[UNLABELLED], passed[UNLABELLED]),
    )


def _at(by_class: Array, edge: int) -> Confusion[float]:
    passed, flagged = by_side(by_class, edge)
    return Confusion(flagged[POSITIVES], flagged[NEGATIVES], passed[POSITIVES], passed[NEGATIVES])


def _intervals(outcomes: Confusion[float], squares: Confusion[float]) -> Ranges:
    """Wilson's, on the effective sample size. F1 is 2J / (1 + J), where J is the share tp / (tp + fp + fn)."""

    def of_share(misses: float, miss_squares: float) -> Range | None:
        size = effective_size(outcomes.tp, misses, squares.tp, miss_squares)
        return _range(*wilson(ratio(outcomes.tp, outcomes.tp + misses), size, Z_TWO_SIDED))

    jaccard = of_share(outcomes.fp + outcomes.fn, squares.fp + squares.fn)
    f1 = jaccard and (2 * jaccard[0] / (1 + jaccard[0]), 2 * jaccard[1] / (1 + jaccard[1]))
    return Ranges(of_share(outcomes.fp, squares.fp), of_share(outcomes.fn, squares.fn), f1)


def _bounds(rows: Confusion[float], flagged: int, passed: int) -> Ranges:
    """The unlabelled rows on each side are all wrong at worst, and all right at best."""
    worst = Confusion(rows.tp, rows.fp + flagged, rows.fn + passed, rows.tn)
    best = Confusion(rows.tp + flagged, rows.fp, rows.fn, rows.tn + passed)
    return Ranges(_range(worst.precision, best.precision), _range(worst.recall, best.recall), _range(worst.f1, best.f1))


def _range(low: float, high: float) -> Range | None:
    """Where only one end is defined, the other is as far as it can be."""
    if math.isnan(low) and math.isnan(high):
        return None
    return 0.0 if math.isnan(low) else float(low), 1.0 if math.isnan(high) else float(high)
