"""From counts to ratios. The report, recommendations, alerts, backtest, page and `sweep` all ask here."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from monitor.config.model import MissingLabels
from monitor.config.policy import Goal
from monitor.counts.arrays import Ints
from monitor.counts.curve import Curve
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram, by_side
from monitor.counts.occupied import occupied
from monitor.counts.point import Point, bounds, figures
from monitor.counts.sums import Sums
from monitor.labels import selection
from monitor.labels.correction import Pending, within_rows
from monitor.labels.outages import Outage
from monitor.labels.selection import Doubt

Basis = Literal["labelled", "corrected", "selective", "too_early"]


@dataclass(frozen=True)
class Labelling:
    """What is known of how some predictions get their labels, beyond what their own counts show."""

    missing: MissingLabels = "unknown"
    weights_on_labels: bool = False  # so a prediction with no label has no weight either
    doubt: Doubt | None = None  # found in a larger or an older sample, or in the feed of labels


def during(labelling: Labelling, outages: tuple[Outage, ...], start: int, end: int) -> Labelling:
    """For the predictions of a period. Where silence is negative, an outage makes it mean nothing."""
    if labelling.missing == "negative" and any(outage.touches(start, end) for outage in outages):
        return replace(labelling, doubt=selection.STOPPED)
    return labelling


@dataclass(frozen=True)
class Estimate:
    """Plain rows, with the weights that their ratios should use."""

    histogram: Histogram
    basis: Basis
    doubt: Doubt | None = None  # why it is selective
    sampled: bool = False  # whether the input gave weights, so that a row may stand for others
    uncorrected: Histogram | None = None  # with silence counted as it will be, if that differs from `histogram`

    @property
    def usable(self) -> bool:
        return self.basis in ("labelled", "corrected")

    def occupied(self, also: list[int]) -> "Estimate":
        uncorrected = self.uncorrected and occupied(self.uncorrected, also)
        return replace(self, histogram=occupied(self.histogram, also), uncorrected=uncorrected)

    @property
    def as_counted(self) -> Histogram:
        return self.uncorrected or self.histogram

    @property
    def labels(self) -> list[float]:
        """By class: Kish's effective number of the labels that it rests on."""
        sums = (each[:UNLABELLED].sum(axis=1).tolist() for each in (self.as_counted.weights, self.as_counted.squares))
        return [weight * weight / squares if squares else 0 for weight, squares in zip(*sums, strict=True)]

    def regrouped(self, counts: Histogram, by_side: Sums) -> "Estimate":
        """The `counts` that it was made from, with other sides: [class, side, bin]. The threshold is at edge 1."""
        by_side = by_side.map(lambda cells: cells[..., : len(counts.edges)])
        if self.basis == "corrected":
            by_side = by_side.weighed((self.histogram.weights / np.maximum(counts.weights, 1e-300))[:, None])
        return replace(self, histogram=by_side.map(lambda cells: cells.sum(axis=2)).by_sides(), uncorrected=None)

    def ranking(self) -> tuple[float | None, float | None]:
        """ROC AUC and average precision."""
        curve = Curve(self.histogram, Goal())
        return (curve.roc_auc, curve.average_precision) if self.usable else (None, None)

    def lacks_amounts(self, goal: Goal) -> bool:
        """Whether a class is priced by amount, and none of its rows has one."""
        weights, amounts = self.histogram.weights, self.histogram.amounts
        return any(
            weights[kind].any() and (amounts is None or not amounts[kind].any()) for kind in priced_by_amount(goal)
        )

    def point(self, goal: Goal, edge: int) -> Point:
        """The figures at one edge. Each ratio lies within its interval and its bounds, or is None."""
        histogram = self.histogram
        rows = by_side(histogram.rows, edge)
        weights = by_side(histogram.weights, edge) if histogram.weighted else rows
        if self.basis == "corrected" and not self.sampled:
            weights = [
                [*within_rows(side[NEGATIVES], side[POSITIVES], seen), 0]
                for side, seen in zip(weights, rows, strict=True)
            ]
        point = figures(histogram, goal, edge, rows, weights)
        if not self.usable:
            hidden = self.doubt.false_silence if self.doubt else ()
            trusted = [
                [0, pos, neg + none] if side in hidden else [neg, pos, none]
                for side, (neg, pos, none) in enumerate(rows)
            ]
            return point.without_ratios(bounds(trusted))
        if self.sampled:
            point = point.with_bounds_around_ratios(complete=not histogram.rows[UNLABELLED].any())
        return point.without_cost() if self.lacks_amounts(goal) else point


def priced_by_amount(goal: Goal) -> list[int]:
    """The classes whose cost depends on their amounts."""
    prices = goal.costs and goal.costs.per_amount
    by_class = {POSITIVES: prices.tp or prices.fn, NEGATIVES: prices.fp or prices.tn} if prices else {}
    return [kind for kind, price in by_class.items() if price]


def estimate(counts: Histogram, edge: int, labelling: Labelling, pending: Pending | None = None) -> Estimate:
    """Labelling may differ on the two sides of `edge`. Under `negative`, settled silence is among the negatives."""
    sampled = counts.weighted and bool((counts.weights != counts.rows).any())
    negative, complete = labelling.missing == "negative", not counts.rows[UNLABELLED].any()
    doubt = labelling.doubt if negative or not complete else None
    if doubt is None and pending is None and labelling.missing != "at_random":
        doubt = selection.selective_labelling(counts, edge)
    if doubt:
        return Estimate(counts, "selective", doubt, sampled)

    as_counted = pending.as_settled if pending else counts
    weighed: Histogram | None = as_counted
    if weighed and negative and sampled and labelling.weights_on_labels:
        weighed = selection.by_remainder(weighed, edge)
    if weighed and pending:
        plain, correction, pending = (
            None if sampled else counts,
            pending.correction,
            replace(pending, as_settled=weighed),
        )
        weighed = correction.apply(pending, plain, edge, silence_is_negative=negative) if correction else None
        if weighed is None:
            return Estimate(counts, "labelled" if complete else "too_early", None, sampled, as_counted)
    if weighed and labelling.missing == "at_random" and not complete and counts.rows[:UNLABELLED].any():
        weighed = selection.reweighted(weighed, edge)
    if weighed is None:
        return Estimate(counts, "too_early") if pending else Estimate(counts, "selective", selection.UNSAMPLED, sampled)
    if weighed is counts:
        return Estimate(counts, "labelled", None, sampled)
    return Estimate(replace(weighed, rows=counts.rows), "corrected", None, sampled, as_counted)


def estimate_whole(counts: Histogram, edge: int, labelling: Labelling, negatives_heard: Ints) -> Estimate:
    """For the largest settled sample there is, which alone can show that silence is no negative.

    `negatives_heard` is by side: those of the negatives that had a label.
    """
    if labelling.missing == "negative" and not labelling.doubt:
        labelling = replace(labelling, doubt=selection.false_silence(counts, edge, negatives_heard))
    return estimate(counts, edge, labelling)
