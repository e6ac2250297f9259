"""Finding the repeats within a batch."""

from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Array, Ints, Keys, Mask

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Groups:
    """Rows grouped by equal value."""

    first: Ints  # by group: its first row
    of_row: Ints  # by row: its group


def group(values: Array) -> Groups:
    ordered = np.sort(values)
    if not np.count_nonzero(
        ordered[1:] == ordered[:-1]
    ):  # the usual case, and a plain sort is ten times faster than unique
        rows = np.arange(len(values))
        return Groups(rows, rows)
    _, first, of_row = np.unique(values, return_index=True, return_inverse=True)
    return Groups(first, of_row)


def mix(keys: Keys, part: Ints) -> Keys:
    """Keys that also tell apart the values of one more column."""
    return (keys ^ part.astype(np.uint64)) * _MIXER


def within_limit(keys: Keys, already: Ints, most: int) -> Mask:
    """The rows that fit if each key may have so many. `already` gives, for each row, how many its key has."""
    order = np.argsort(keys, kind="stable")
    ordered, earlier = keys[order], np.empty(len(keys), np.intp)
    earlier[order] = np.arange(len(keys)) - ordered.searchsorted(ordered)
    fits: Mask = already + earlier < most
    return fits
