"""One exact sweep of scores and labels held in arrays. Notebooks call it, and so does the `sweep` command."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from monitor.config.load import explain
from monitor.config.policy import Goal, Objective
from monitor.counts.arrays import Array, Floats, Ints, Mask
from monitor.counts.curve import Curve
from monitor.counts.histogram import (
    NEGATIVES,
    POSITIVES,
    UNLABELLED,
    Histogram,
    corner_histogram,
    exact_histogram,
    histogram_over,
)
from monitor.counts.point import Point, point
from monitor.errors import UsageError


@dataclass(frozen=True)
class Sweep:
    """What a sweep found. Undefined figures are None."""

    best: Point | None
    """The pick. None if there is none, and then `reason` says why."""
    reason: str | None
    feasible: bool
    """False if no threshold meets the constraints."""
    nearest_miss: Point | None
    """Then, the threshold that misses them by the least."""
    current: Point | None
    """The figures at exactly the threshold given as `current`."""
    roc_auc: float | None
    average_precision: float | None
    positives: int
    negatives: int
    unlabelled: int
    weighted: bool
    goal: Goal = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with the pick's figures at the top level."""
        figures = {name: value for name, value in vars(self).items() if name not in ("best", "goal")}
        pick = msgspec.to_builtins(self.best) if self.best else dict.fromkeys(Point.__struct_fields__)
        return {**pick, **msgspec.to_builtins(figures), **self.goal.model_dump()}


class Rows(NamedTuple):
    score: Floats
    classes: Ints
    weight: Floats | None
    amount: Floats | None


def sweep(
    scores: ArrayLike,
    labels: ArrayLike,
    *,
    objective: Objective = "f1",
    beta: float | None = None,
    costs: Mapping[str, float | Mapping[str, float]] | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    max_flag_rate: float | None = None,
    step: float | None = None,
    current: float | None = None,
    weights: ArrayLike | None = None,
    amounts: ArrayLike | None = None,
) -> Sweep:
    """Find the best threshold. A score at or above it is flagged, and ties go to the highest threshold.

    Args:
        scores: Finite numbers, in any range.
        labels: 0 or 1, or booleans. None or NaN is an unlabelled row.
        objective: f1, fbeta, cost, precision, recall or youden.
        beta: For fbeta, how many times more recall matters than precision.
        costs: The cost of one outcome of each kind, like {"fn": 10, "fp": 1}. Omitted ones are 0.
            Under "per_amount", the costs added for each unit of a row's amount.
        min_recall: The least recall to accept.
        min_precision: The least precision to accept.
        max_flag_rate: The greatest share of all rows, labelled or not, to flag.
        step: Try only multiples of this. By default every distinct score is tried.
        current: A threshold to compare the pick with.
        weights: Each row's inverse probability of being labelled. They weight ratios and costs, not counts.
        amounts: Each row's amount, for "per_amount" costs. None or NaN counts as 0.

    Raises:
        UsageError: An argument is unusable. Constraints that cannot be met are not an error.
    """
    limits = {"min_recall": min_recall, "min_precision": min_precision, "max_flag_rate": max_flag_rate}
    try:
        goal = Goal.model_validate({"objective": objective, "beta": beta, "costs": costs, "constraints": limits})
    except ValidationError as error:
        raise UsageError(explain(error)) from None
    if step is not None and not 0 < step <= 1e15:
        raise UsageError(f"step: {step} is not a number above 0 and up to 1e15; try 0.01")
    if current is not None and not math.isfinite(current):
        raise UsageError(f"current: {current} is not a finite number")
    priced_by_amount = goal.costs is not None and goal.costs.per_amount is not None
    if priced_by_amount and amounts is None:
        raise UsageError("amounts: costs per amount need them")
    score, classes, weight, amount = rows = columns(scores, labels, weights, amounts if priced_by_amount else None)

    exact = Curve(_finest(rows, goal), goal)
    tried = exact if step is None else Curve(exact_histogram(score, classes, step, weight, amount), goal)
    negatives, positives, unlabelled = exact.histogram.rows.sum(axis=1).tolist()
    choice = tried.choose()
    feasible = choice.feasible if choice else bool(tried.shortfall.min() == 0)
    chosen = point(tried, choice.edge) if choice else None
    reason = _lacking_class(exact) or (None if feasible else "no threshold meets the constraints")
    return Sweep(
        best=None if reason else chosen,
        reason=reason,
        feasible=feasible,
        nearest_miss=None if feasible else chosen,
        current=None if current is None else _point_at(current, rows, goal),
        roc_auc=exact.roc_auc,
        average_precision=exact.average_precision if negatives else None,
        positives=positives,
        negatives=negatives,
        unlabelled=unlabelled,
        weighted=weight is not None,
        goal=goal,
    )


def _finest(rows: Rows, goal: Goal) -> Histogram:
    """As good as a bin for each distinct score, and smaller where it can be."""
    rewards_false_positives = goal.costs is not None and goal.costs.fp < goal.costs.tn
    if rows.weight is None and rows.amount is None and not rewards_false_positives:
        return corner_histogram(rows.score, rows.classes)
    return exact_histogram(rows.score, rows.classes, weight=rows.weight, amount=rows.amount)


def _point_at(threshold: float, rows: Rows, goal: Goal) -> Point:
    edges = np.array([-np.inf, threshold, np.inf])
    return point(Curve(histogram_over(edges, *rows), goal), edge=1)


def _lacking_class(curve: Curve) -> str | None:
    totals = {"positive": curve.outcomes.tp[0], "negative": curve.outcomes.fp[0]}
    if lacking := " or ".join(name for name, total in totals.items() if not total):
        counted = " with a weight above 0" * curve.histogram.weighted
        return f"there is no {lacking} label{counted}, and picking a threshold needs both classes"
    return None


def columns(scores: ArrayLike, labels: ArrayLike, weights: ArrayLike | None, amounts: ArrayLike | None) -> Rows:
    """The arguments of `sweep` as arrays, or a `UsageError`."""
    score = _vector("scores", scores).astype(np.float64, copy=False)
    if not len(score):
        raise UsageError("scores: there are none")
    _expect("scores", score, np.isfinite(score), "a finite number")

    label = _vector("labels", labels, len(score))
    positive, negative = label == 1, label == 0
    _expect("labels", label, positive | negative | np.isnan(label), "0, 1, or None for no label")
    classes = np.where(positive, np.int8(POSITIVES), np.where(negative, np.int8(NEGATIVES), np.int8(UNLABELLED)))

    weight = amount = None
    if weights is not None:
        weight = _vector("weights", weights, len(score)).astype(np.float64, copy=False)
        _expect("weights", weight, ~((weight < 0) | np.isinf(weight)), "a finite number from 0 up")
    if amounts is not None:
        amount = _vector("amounts", amounts, len(score)).astype(np.float64, copy=False)
        _expect("amounts", amount, ~np.isinf(amount), "a finite number")
    return Rows(score, classes, weight, amount)


def _vector(name: str, values: ArrayLike, length: int | None = None) -> Array:
    try:
        vector = np.asarray(values)
        vector = vector if vector.dtype.kind in "biuf" else vector.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name}: expected numbers; {error}") from None
    if vector.ndim != 1:
        raise UsageError(f"{name}: expected one value a row, not shape {vector.shape}; pick a column, like [:, 1]")
    if length is not None and len(vector) != length:
        raise UsageError(f"{name}: there are {len(vector)}, for {length} scores")
    return vector


def _expect(name: str, values: Array, usable: Mask, need: str) -> None:
    if not usable.all():
        row = int(usable.argmin())
        raise UsageError(f"{name}[{row}] is {values[row]}; expected {need}")
