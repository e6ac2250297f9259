"""One exact sweep of scores and labels held in arrays."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from monitor.config.load import explain
from monitor.config.model import MissingLabels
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
from monitor.counts.point import Point
from monitor.errors import UsageError
from monitor.labels.estimate import Basis, Estimate, Labelling, estimate, estimate_whole
from monitor.labels.warnings import NO_AMOUNTS, InputWarning, warnings

_LOWEST_LABELS = 50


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
    basis: Basis
    """What the ratios rest on. They are None if it is "selective"."""
    warnings: list[InputWarning]
    """Signs that the rows do not mean what they are taken to. Empty when all is well."""
    labelling: Labelling = field(repr=False)
    goal: Goal = field(repr=False)
    rows: "Rows" = field(repr=False, compare=False)
    step: float | None = field(repr=False)

    def at_every_threshold(self) -> Estimate:
        """Over all that were tried. The pick may have been found among fewer."""
        edges = exact_histogram(self.rows.score, self.rows.classes, self.step).edges
        return estimate_over(edges, self.rows, self.labelling, self.current.threshold if self.current else None)


class Rows(NamedTuple):
    score: Floats
    classes: Ints
    weight: Floats | None
    amount: Floats | None

    def under(self, missing_labels: MissingLabels) -> "Rows":
        if missing_labels != "negative":
            return self
        return self._replace(classes=np.where(self.classes == UNLABELLED, np.int8(NEGATIVES), self.classes))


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
    missing_labels: MissingLabels = "unknown",
) -> Sweep:
    """The arguments are those of `monitor.sweep`, where they are described."""
    limits = {"min_recall": min_recall, "min_precision": min_precision, "max_flag_rate": max_flag_rate}
    try:
        goal = Goal.model_validate({"objective": objective, "beta": beta, "costs": costs, "constraints": limits})
    except ValidationError as error:
        raise UsageError(explain(error)) from None
    if step is not None and not 0 < step <= 1e15:
        raise UsageError(f"step: {step} is not a number above 0 and up to 1e15; try 0.01")
    if current is not None and not math.isfinite(current):
        raise UsageError(f"current: {current} is not a finite number")
    if missing_labels not in get_args(MissingLabels):
        raise UsageError(f"missing_labels: {missing_labels!r} is not one of {', '.join(get_args(MissingLabels))}")
    priced_by_amount = goal.costs is not None and goal.costs.per_amount is not None
    if priced_by_amount and amounts is None:
        raise UsageError("amounts: costs per amount need them")
    rows = _columns(scores, labels, weights, amounts if priced_by_amount else None)
    heard, rows = rows.classes == NEGATIVES, rows.under(missing_labels)
    finest = _finest(rows, goal, missing_labels)
    served = _labelled_from(rows, heard) if current is None and missing_labels == "negative" else current
    edge = 0 if served is None else finest.edge(served)
    flagged = np.count_nonzero(heard & (rows.score >= finest.edges[edge])) if missing_labels == "negative" else 0
    exact = estimate_whole(
        finest, edge, Labelling(missing_labels), np.array([np.count_nonzero(heard) - flagged, flagged])
    )
    labelling = Labelling(missing_labels, doubt=exact.doubt)
    tried = exact
    if step is not None:
        tried = estimate_over(exact_histogram(rows.score, rows.classes, step).edges, rows, labelling, current)

    curve, (negatives, positives, unlabelled) = Curve(tried.histogram, goal), finest.rows.sum(axis=1).tolist()
    unknown = (
        exact.doubt.message
        if exact.doubt
        else NO_AMOUNTS
        if goal.objective == "cost" and exact.lacks_amounts(goal)
        else None
    )
    choice = None if unknown else curve.choose()
    feasible = choice.feasible if choice else bool(curve.shortfall.min() == 0)
    feasible &= exact.usable or (min_recall, min_precision) == (None, None)
    chosen = tried.point(goal, choice.edge) if choice else None
    reason = unknown or _lacking_class(finest) or (None if feasible else "no threshold meets the constraints")
    roc_auc, average_precision = exact.ranking()
    threshold = chosen.threshold if chosen and current is None else current
    return Sweep(
        best=None if reason else chosen,
        reason=reason,
        feasible=feasible,
        nearest_miss=None if feasible else chosen,
        current=None if current is None else _point_at(current, rows, goal, labelling),
        roc_auc=roc_auc,
        average_precision=average_precision if negatives else None,
        positives=positives,
        negatives=negatives,
        unlabelled=unlabelled,
        weighted=rows.weight is not None,
        basis=exact.basis,
        warnings=list(warnings(exact, goal, None if threshold is None else finest.edge(threshold))),
        labelling=labelling,
        goal=goal,
        rows=rows,
        step=step,
    )


def estimate_over(edges: Floats, rows: Rows, labelling: Labelling, current: float | None) -> Estimate:
    """The edges must span the scores. Whether labels are selective has been judged on finer ones."""
    counts = histogram_over(edges, *rows)
    if labelling.missing != "at_random":
        sampled = rows.weight is not None
        return Estimate(counts, "selective" if labelling.doubt else "labelled", labelling.doubt, sampled)
    return estimate(counts, 0 if current is None else counts.edge(current), labelling)


def _labelled_from(rows: Rows, heard: Mask) -> float | None:
    """The score at which labels end abruptly, as they do at a threshold. `heard` are the labelled negatives.

    Positives that merely thin out have several times more negatives among the lowest of them than among the next.
    """
    labelled = heard | (rows.classes == POSITIVES)
    if len(scores := np.sort(rows.score[labelled])) <= 2 * _LOWEST_LABELS:
        return None
    below, first, second = np.bincount(
        scores[: 2 * _LOWEST_LABELS + 1 : _LOWEST_LABELS].searchsorted(rows.score[~labelled], "right"), minlength=4
    )[:3]
    return float(scores[0]) if first <= 2 * second and below >= first + _LOWEST_LABELS else None


def _finest(rows: Rows, goal: Goal, missing_labels: MissingLabels) -> Histogram:
    """As good as a bin for each distinct score, and smaller where it can be."""
    rewards_false_positives = goal.costs is not None and goal.costs.fp < goal.costs.tn
    if rows.weight is None and rows.amount is None and not rewards_false_positives and missing_labels == "unknown":
        return corner_histogram(rows.score, rows.classes)
    return exact_histogram(rows.score, rows.classes, weight=rows.weight, amount=rows.amount)


def _point_at(threshold: float, rows: Rows, goal: Goal, labelling: Labelling) -> Point:
    scores = (
        rows.score if labelling.missing == "at_random" else rows.score[:0]
    )  # each label stands for the scores near it
    edges = np.unique(np.append(scores, [-np.inf, threshold, np.inf]))
    return estimate_over(edges, rows, labelling, threshold).point(goal, int(edges.searchsorted(threshold)))


def _lacking_class(counts: Histogram) -> str | None:
    totals = {"positive": counts.weights[POSITIVES].sum(), "negative": counts.weights[NEGATIVES].sum()}
    if lacking := " or ".join(name for name, total in totals.items() if not total):
        counted = " with a weight above 0" * counts.weighted
        return f"there is no {lacking} label{counted}, and picking a threshold needs both classes"
    return None


def _columns(scores: ArrayLike, labels: ArrayLike, weights: ArrayLike | None, amounts: ArrayLike | None) -> Rows:
    """The arguments of `sweep` as arrays, or a `UsageError`."""
    score = _vector("scores", scores).astype(np.float64, copy=False)
    if not len(score):
        raise UsageError("scores: there are none")
    _expect("scores", score, np.isfinite(score), "a finite number")

    label = _vector("labels", labels, len(score))
    positive, negative = label == 1, label == 0
    if not (usable := positive | negative | np.isnan(label)).all():
        advice = (
            "scores come first, or name y_score and y_true" if np.isin(score, (0, 1)).all() else "or give pos_label"
        )
        _expect("labels", label, usable, f"0, 1, or None for no label; {advice}")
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
        advice = "; name the positive one as pos_label" * (name == "labels")
        raise UsageError(f"{name}: expected numbers; {error}{advice}") from None
    if vector.ndim != 1:
        raise UsageError(f"{name}: expected one value a row, not shape {vector.shape}; pick a column, like [:, 1]")
    if length is not None and len(vector) != length:
        raise UsageError(f"{name}: there are {len(vector)}, for {length} scores")
    return vector


def _expect(name: str, values: Array, usable: Mask, need: str) -> None:
    if not usable.all():
        row = int(usable.argmin())
        raise UsageError(f"{name}[{row}] is {values[row]}; expected {need}")
