"""Scores, labels and what they are weighted by: the part of a row that a sweep needs too."""

from functools import cache
from typing import Annotated, Any

import msgspec
import numpy as np

from monitor.config.inputs import LabelValues, Layout
from monitor.config.words import NOTHING, word, words
from monitor.counts.arrays import Floats, Ints
from monitor.intake import values
from monitor.intake.batch import NEGATIVE, NO_LABEL, POSITIVE, RETRACTED
from monitor.intake.raw import CLASS_NAMES, Faults, RawRows
from monitor.intake.values import BAD, all_are
from monitor.intake.walk import element, opened, walk

IGNORED = -1
"""A label that the layout says to pass over."""

_NAME_LABELS = "name other values under an input's labels, or with sweep's --positive and --negative"
_RANGES = {"weight": (0, 1e6), "amount": (-1e15, 1e15)}  # in running sums, larger ones would swallow the ordinary


def read_scores(rows: RawRows, faults: Faults, layout: Layout) -> Floats:
    """NaN for a row that has none."""
    column, wanted = rows.column("score"), layout.score_class
    if wanted is None:
        score = values.numbers(column)
        if (unusable := np.isinf(score)).any():
            vector = np.zeros(rows.count, np.bool_)
            vector[unusable] = list(map(_is_vector, values.listed(values.take(column, np.flatnonzero(unusable)))))
            faults.reject(vector, "bad_score", "score", "name the class to watch, by score_class or a path like p[1]")
            faults.reject(unusable, "bad_score", "score", "expected a finite number")
        return score

    score = class_scores(rows, layout.class_names, wanted)
    if not (usable := np.isfinite(score)).all():
        hint = " (a list needs class_names)" * (isinstance(wanted, str) and layout.class_names is None)
        need = f"expected a vector with a finite number for class {wanted}{hint}"
        faults.reject(~usable & values.present(column), "bad_score", "score", need)
    return score


def class_scores(rows: RawRows, class_names: list[str] | str | None, wanted: int | str) -> Floats:
    """One member of each row's vector."""
    vectors, fixed = values.listed(rows.column("score")), isinstance(class_names, list)
    if isinstance(wanted, int) and all_are(vectors, list | None):
        return values.numbers(walk(vectors, [wanted]))
    if isinstance(class_names, list) and wanted in class_names and all_are(vectors, _list_of(len(class_names))):
        return values.numbers(walk(vectors, [class_names.index(str(wanted))]))
    names = values.constant(class_names, rows.count) if fixed else rows.column(CLASS_NAMES)
    pairs = zip(vectors, values.listed(names), strict=True)
    return values.numbers([_of_class(opened(vector), opened(own), wanted) for vector, own in pairs])


def read_labels(rows: RawRows, faults: Faults, named: LabelValues) -> Ints:
    """A label as batches have it, or IGNORED. A value of unknown meaning is a fault, and never a negative."""
    usual = not named.are_named
    meanings: dict[str | None, int] = {NOTHING: NO_LABEL}
    positive, negative = ([True], [False]) if usual else (named.positive, named.negative)
    listed = ((POSITIVE, positive), (NEGATIVE, negative), (IGNORED, named.ignored))
    meanings |= {spelling: meaning for meaning, given in listed for spelling in words(given)}
    meanings |= {word(value): meaning for meaning, given in listed for value in given}  # a named f is not false
    label = values.choices(rows.column("label"), lambda value: meanings.get(word(value), BAD))
    if rows.deleted is not None:
        label[rows.deleted] = RETRACTED
    need = "expected 0, 1, true or false" if usual else "expected a value named as positive, negative or ignored"
    faults.reject(label == BAD, "bad_label", "label", f"{need}; {_NAME_LABELS}")
    return label


def read_factor(rows: RawRows, faults: Faults, field: str) -> Floats | None:
    """`weight` or `amount`: NaN for a row that has none, and None if none has."""
    if field not in rows.columns:
        return None
    factor = values.numbers(rows.columns[field])
    least, most = _RANGES[field]
    unusable = (factor < least) | (factor > most)
    faults.reject(unusable, f"bad_{field}", field, f"expected a number from {least:g} to {most:g}")
    return factor


@cache
def _list_of(length: int) -> Any:
    return Annotated[list[Any], msgspec.Meta(min_length=length, max_length=length)]


def _is_vector(value: object) -> bool:
    return value[:1] in ("[", "{") if isinstance(value, str) else isinstance(value, (list, dict))


def _of_class(vector: Any, names: Any, wanted: int | str) -> Any:
    if isinstance(vector, dict):
        return vector.get(str(wanted))
    if isinstance(wanted, int) or (names is None and wanted.isdecimal()):  # as a variable gives an index
        return element(vector, int(wanted))
    if isinstance(vector, list) and isinstance(names, list) and len(names) == len(vector):
        return dict(zip(map(values.text, names), vector, strict=True)).get(wanted)
    return None
