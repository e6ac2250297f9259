"""What labels say about a prediction, and how several of them combine."""

from collections.abc import Mapping

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints
from monitor.intake.batch import Labels

LabelColumns = Mapping[str, Array]
"""Columns named as in VERDICT_COLUMNS. `label` is always there, the others only once some label gave them."""

LABEL_COLUMNS: dict[str, np.generic] = {
    "label": np.int64(0),  # a stamp: the label's time, then its value, so that the greatest stamp wins
    "label_weight": np.float64("nan"),
    "label_amount": np.float64("nan"),
}


def verdicts_of(labels: Labels) -> LabelColumns:
    columns = {
        "label": (labels.ts << 2) | labels.label,
        "label_weight": labels.weight,
        "label_amount": labels.amount,
    }
    return {name: column for name, column in columns.items() if column is not None}


def stamp_time(stamps: Ints) -> Ints:
    return stamps >> 2


def stamp_label(stamps: Ints) -> Ints:
    return stamps & 3


def select(verdicts: LabelColumns, rows: Array) -> LabelColumns:
    return {name: column[rows] for name, column in verdicts.items()}


def combine(standing: LabelColumns, rows: Ints, later: LabelColumns) -> LabelColumns:
    """Apply each later verdict, in order, to its row of the standing ones. A row may get several.

    The newest label wins, and on equal times the positive. The first weight or amount other than zero stays.
    """
    combined = {name: column.copy() for name, column in standing.items()}
    np.maximum.at(combined["label"], rows, later["label"])
    for name in later.keys() - {"label"}:
        column = combined.setdefault(name, np.full(len(combined["label"]), np.nan))
        offered = later[name]
        for chosen in (np.flatnonzero(np.abs(offered) > 0), np.flatnonzero(offered == 0)):
            targets, first = np.unique(rows[chosen], return_index=True)
            column[targets] = first_telling(column[targets], offered[chosen[first]])
    return combined


def first_telling(first: Floats, second: Floats) -> Floats:
    """Row by row, the first value other than zero; else zero if either is given; else NaN."""
    return np.where((np.abs(first) > 0) | np.isnan(second), first, second)


def blank(count: int) -> LabelColumns:
    return {"label": np.zeros(count, np.int64)}
