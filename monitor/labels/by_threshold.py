"""What `Estimate.point` gives at one threshold, at all of them at once."""

import numpy as np

from monitor.config.policy import Goal
from monitor.counts.arrays import Array
from monitor.counts.confusion import Confusion
from monitor.counts.curve import Curve, at_or_above, confusion
from monitor.counts.histogram import UNLABELLED
from monitor.labels.estimate import Estimate


def figures_by_threshold(estimate: Estimate, goal: Goal) -> dict[str, Array]:
    """Columns by name. Counts are plain rows, and a figure that is undefined or cannot be known is NaN."""
    histogram, curve = estimate.histogram, Curve(estimate.histogram, goal)
    rows, outcomes = confusion(histogram.rows), curve.outcomes
    if estimate.basis == "corrected" and not estimate.sampled:
        flagged = at_or_above(histogram.rows[UNLABELLED])
        fp, tp = _within_rows(outcomes.fp, outcomes.tp, rows.fp, rows.tp, flagged)
        tn, fn = _within_rows(outcomes.tn, outcomes.fn, rows.tn, rows.fn, flagged[0] - flagged)
        outcomes = Confusion(tp, fp, fn, tn)
    unknown = np.full(len(histogram.edges), np.nan)
    cost = unknown
    if goal.costs and estimate.usable and not estimate.lacks_amounts(goal):
        cost = outcomes.cost(goal.costs, None if histogram.amounts is None else confusion(histogram.amounts))
    return {
        "threshold": histogram.edges,
        **{name: getattr(outcomes, name) if estimate.usable else unknown for name in ("precision", "recall", "f1")},
        "cost": cost.astype(np.float64),
        "flag_rate": curve.flag_rate,
        **{name: getattr(rows, name) for name in ("tp", "fp", "fn", "tn")},
    }


def _within_rows(
    negatives: Array, positives: Array, known_negatives: Array, known_positives: Array, unlabelled: Array
) -> tuple[Array, Array]:
    """As `correction.within_rows`: no fewer than are labelled so, and no more than there are."""
    positives = positives.clip(known_positives, known_positives + unlabelled)
    return negatives.clip(known_negatives, known_negatives + known_positives + unlabelled - positives), positives
