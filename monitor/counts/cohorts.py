"""Predictions by their time, and labels by their delay.

Both are split by *side*: whether the threshold in force flags the prediction. That is what most often decides
how soon a label comes, and whether it comes at all.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints
from monitor.counts.sums import Sums

UNFLAGGED, FLAGGED = SIDES = range(2)


@dataclass(frozen=True)
class Cohorts:
    """One series' predictions in consecutive stretches of time, oldest first."""

    starts: Ints
    width: int
    sums: Sums  # [cohort, side, class]; silence is never taken for a negative here

    def __len__(self) -> int:
        return len(self.starts)

    @cached_property
    def sizes(self) -> Ints:
        """[cohort, side]"""
        rows = self.sums.rows
        return rows @ np.ones(rows.shape[2], rows.dtype)  # `sum` is slow on a short axis

    def between(self, start: int, end: int) -> "Cohorts":
        """Those that overlap a stretch of time."""
        part = slice(*self.starts.searchsorted([start - self.width + 1, end]))
        return Cohorts(self.starts[part], self.width, self.sums.map(lambda cells: cells[part]))


@dataclass(frozen=True)
class Triangle:
    """Labels by when their predictions were made, and by their delay: an actuary's run-off triangle."""

    ends: Ints  # of the periods in which predictions were made
    ages: Floats  # class i holds the delays over `ages[i]`, up to `ages[i + 1]`; the first also those of 0
    sums: Sums  # [period, side as served by class of label, class of delay]

    def effective_counts(self) -> Array:
        """Weights, scaled so that each outcome's add up to Kish's effective sample size."""
        weights, squares = self.sums.weights, self.sums.squares
        if weights is self.sums.rows:
            return weights
        return np.asarray(weights * (weights.sum(axis=(0, 2)) / np.maximum(squares.sum(axis=(0, 2)), 1e-300))[:, None])
