"""Signs in the counts that the input does not mean what the configuration takes it to."""

import math
from collections.abc import Iterator
from dataclasses import replace

from msgspec import Struct

from monitor.config.policy import Goal
from monitor.counts.cohorts import FLAGGED
from monitor.counts.curve import Curve
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram, by_side
from monitor.labels.estimate import Estimate
from monitor.labels.estimator import Estimator
from monitor.window.spans import tuned_span

NO_AMOUNTS = "costs are per_amount, but the rows that they price have no amount; map that field to amount"

_TELLING_ROWS = 20
_MIXED = 0.7  # a share of positives at which twenty in a row would be a chance in a thousand
_REVERSED_AUC, _Z_REVERSED = 0.4, 1.64
_HEAVY = 1.5  # a mean weight


class InputWarning(Struct, frozen=True):
    name: str
    message: str


def warnings(estimate: Estimate, goal: Goal, edge: int | None) -> Iterator[InputWarning]:
    """`edge` is the threshold in force, if there is one."""
    if estimate.doubt:
        yield InputWarning(estimate.doubt.name, estimate.doubt.message)
    if estimate.lacks_amounts(goal):
        yield InputWarning("no_amounts", NO_AMOUNTS)
    if (auc := _reversed_auc(estimate.histogram)) is not None:
        message = (
            f"ROC AUC is {auc:.2f}, far below 0.5, so the score may be reversed; a higher one must mean a positive"
        )
        yield InputWarning("reversed_score", message)
    if edge is not None and _labels_step_at(estimate.histogram, edge):
        yield InputWarning(
            "labels_match_decisions",
            "every flagged row is positive, and those just under the threshold are not: the label may be the model's "
            "own decision (score >= threshold), and not the truth",
        )


def version_warnings(model: str, estimator: Estimator, *, weights_mapped: bool) -> Iterator[InputWarning]:
    """From its tuned window, or from its longest recent one if that holds more. Each message says whose it is."""
    recent = estimator.estimate(estimator.series, tuned_span(estimator.model, estimator.now, "recent"))
    fuller = max(estimator.tuned, recent, key=lambda each: each.histogram.rows[:UNLABELLED].sum())
    edge = fuller.histogram.edge(estimator.threshold)
    found = list(warnings(replace(fuller, doubt=estimator.tuned.doubt or recent.doubt), estimator.policy, edge))
    if not weights_mapped and _weights_on_every_row(fuller, edge):
        found.append(weights_warning("`weight`", "an input's `fields`"))
    owner = " ".join(filter(None, (model, estimator.version, estimator.decision if estimator.model.decisions else "")))
    yield from (InputWarning(each.name, f"{owner}: {each.message}") for each in found)

    if doubt := estimator.labels.unmatched if estimator.model.missing_labels != "negative" else None:
        yield InputWarning(doubt.name, f"{model}: {doubt.message}")
    present = {each.field for each in estimator.windows.ledger.catalogue.numbers}
    for field in (field for field in estimator.model.segments if field not in present):
        yield InputWarning(
            "missing_segment", f"{model}: no prediction has the segment field {field}; map it, or remove it"
        )


def weights_warning(column: str, where: str) -> InputWarning:
    return InputWarning(
        "weights",
        f"{column} is taken as each row's sampling weight, so it changes every ratio. If it is a feature, rename it. "
        f"If that is meant, name it as weight in {where}",
    )


def _weights_on_every_row(estimate: Estimate, edge: int) -> bool:
    """Sampling weights leave some outcome unweighted, or stand for unlabelled rows. A feature named so does neither."""
    histogram = estimate.histogram
    rows, weights = by_side(histogram.rows, edge), by_side(histogram.weights, edge)
    cells = [cell for side in zip(rows, weights, strict=True) for cell in list(zip(*side, strict=True))[:UNLABELLED]]
    heavy = all(weight > _HEAVY * count for count, weight in cells if count)
    return estimate.sampled and heavy and bool(histogram.weights[:UNLABELLED].sum() > 2 * histogram.rows.sum())


def _reversed_auc(histogram: Histogram) -> float | None:
    """By the Mann-Whitney test, on plain rows."""
    negatives, positives = histogram.rows[:UNLABELLED].sum(axis=1).tolist()
    auc = Curve(Histogram(histogram.edges, histogram.rows, histogram.rows, histogram.rows), Goal()).roc_auc
    if auc is None:
        return None
    error = math.sqrt((negatives + positives + 1) / (12 * negatives * positives))
    return auc if auc < min(_REVERSED_AUC, 0.5 - _Z_REVERSED * error) else None


def _labels_step_at(histogram: Histogram, edge: int) -> bool:
    flagged = by_side(histogram.rows, edge)[FLAGGED]
    if flagged[NEGATIVES] or flagged[POSITIVES] < _TELLING_ROWS:
        return False
    below = histogram.rows[:UNLABELLED, :edge][:, ::-1].cumsum(axis=1)  # [class, bin], downwards from the edge
    nearest = int(below.sum(axis=0).searchsorted(_TELLING_ROWS))
    return nearest < edge and bool(below[POSITIVES, nearest] < _MIXED * below[:, nearest].sum())
