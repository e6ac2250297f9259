"""`monitor.sweep`"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from monitor.api.data import Readables, is_tabular, vector
from monitor.api.keywords import errors_naming_keywords
from monitor.config.model import MissingLabels
from monitor.config.policy import Objective
from monitor.counts.arrays import Array
from monitor.decide import exact
from monitor.errors import UsageError
from monitor.offline.sweep import SweepResult, check_settings, sweep_files, sweep_layout

_FIELD_KEYWORDS = {"score": "y_score", "label": "y_true", "weight": "sample_weight", "amount": "amounts"}
_SPELLINGS = {f"--field {field}=": f"{keyword}=" for field, keyword in _FIELD_KEYWORDS.items()}


def sweep(
    scores: Any = None,
    labels: Any = None,
    *,
    y_score: Any = None,
    y_true: Any = None,
    sample_weight: Any = None,
    weights: Any = None,
    amounts: Any = None,
    pos_label: object = None,
    objective: Objective = "f1",
    beta: float | None = None,
    costs: Mapping[str, float | Mapping[str, float]] | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    max_flag_rate: float | None = None,
    step: float | None = None,
    current: float | None = None,
    missing_labels: MissingLabels = "unknown",
    where: Mapping[str, object] | None = None,
    positive: Sequence[object] = (),
    negative: Sequence[object] = (),
    ignored: Sequence[object] = (),
    encoding: str = "UTF-8",
) -> SweepResult:
    """Find the best threshold. A score at or above it is flagged, and ties go to the highest threshold.

        sweep(y_score=model.predict_proba(X)[:, 1], y_true=y, min_recall=0.8)
        sweep(frame_or_path, y_score="p", y_true="is_fraud")

    Args:
        scores: The same as `y_score`. Or a table, a path or a list of those, and then `y_score`, `y_true`,
            `sample_weight` and `amounts` name its columns, which are score, label, weight and amount by default.
        labels: The same as `y_true`.
        y_score: Finite numbers, in any range.
        y_true: 0 or 1, or booleans. None, NaN or NA is an unlabelled row.
        sample_weight: Each row's inverse probability of being labelled. They weight ratios and costs, not counts.
        weights: The same as `sample_weight`.
        amounts: Each row's amount, for "per_amount" costs. A missing one counts as 0.
        pos_label: For arrays: the label that is positive. Any other is then negative.
        objective: f1, fbeta, cost, precision, recall or youden.
        beta: For fbeta, how many times more recall matters than precision.
        costs: The cost of one outcome of each kind, like {"fn": 10, "fp": 1}. Omitted ones are 0.
            Under "per_amount", the costs added for each unit of a row's amount.
        min_recall: The least recall to accept.
        min_precision: The least precision to accept.
        max_flag_rate: The greatest share of all rows, labelled or not, to flag.
        step: Try only multiples of this. By default every distinct score is tried.
        current: A threshold to compare the pick with.
        missing_labels: What a row with no label is: "unknown", "negative", or "at_random" given its score.
        where: For tables and files: read only the rows that have these values, by column.
        positive: For tables and files: the labels that are positive. Name the `negative` and `ignored` ones too.
        encoding: Of text files.

    Raises:
        MonitorError: An argument or a file is unusable. Constraints that cannot be met are not an error.
    """
    settings: dict[str, Any] = {
        "objective": objective,
        "beta": beta,
        "costs": costs,
        "min_recall": min_recall,
        "min_precision": min_precision,
        "max_flag_rate": max_flag_rate,
        "step": step,
        "current": current,
        "missing_labels": missing_labels,
    }
    tabular = is_tabular(scores)
    given = {
        "score": y_score if tabular else _either(scores=scores, y_score=y_score),
        "label": _either(labels=labels, y_true=y_true),
        "weight": _either(weights=weights, sample_weight=sample_weight),
        "amount": amounts,
    }
    given = {field: value for field, value in given.items() if value is not None}
    if not tabular:
        if where or positive or negative or ignored:
            raise UsageError("where, positive, negative and ignored are for tables and files; arrays take pos_label")
        return _sweep_arrays(given, pos_label, settings)

    if pos_label is not None:
        raise UsageError("pos_label is for arrays; name a table's labels like positive=['fraud'], negative=['genuine']")
    for field, column in given.items():
        if not isinstance(column, str | int):
            raise UsageError(
                f"{_FIELD_KEYWORDS[field]}: the first argument is a table or a path, so give a column's name; "
                "or pick a column of scores from it"
            )
    check_settings(settings)
    with errors_naming_keywords(_SPELLINGS):
        layout = sweep_layout(where or {}, {"positive": positive, "negative": negative, "ignored": ignored})
        fields = {field: str(column) for field, column in given.items()}
        return sweep_files(list(Readables().of(scores)), layout, settings, fields=fields, encoding=encoding)


def _either(**synonyms: Any) -> Any:
    given = [value for value in synonyms.values() if value is not None]
    if len(given) > 1:
        raise UsageError(f"{' and '.join(synonyms)} are the same argument; give one")
    return given[0] if given else None


def _sweep_arrays(given: Mapping[str, Any], pos_label: object, settings: Mapping[str, Any]) -> SweepResult:
    if not {"score", "label"} <= given.keys():
        raise UsageError("give y_score and y_true, or a table or path that has them")
    columns = {}
    for field, values in given.items():
        try:
            columns[field] = vector(values)
        except (TypeError, ValueError) as error:
            raise UsageError(f"{_FIELD_KEYWORDS[field]}: expected one value a row; {error}") from None
    label = columns["label"] if pos_label is None else _against_the_rest(columns["label"], pos_label)
    found = exact.sweep(
        columns["score"], label, weights=columns.get("weight"), amounts=columns.get("amount"), **settings
    )
    return SweepResult(**vars(found))


def _against_the_rest(labels: Array, pos_label: object) -> Array:
    missing = np.equal(labels.astype(object), np.array(None)) | (labels != labels)  # NaN alone differs from itself
    positive = labels == pos_label
    if not np.any(positive):
        raise UsageError(f"pos_label: no label is {pos_label!r}")
    return np.where(missing, np.nan, positive)
