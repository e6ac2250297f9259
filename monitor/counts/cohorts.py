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
        return np.einsum("csk->cs", self.sums.rows)  # type: ignore[no-any-return]  # `sum` is slow on a short axis

    def between(self, start: int, end: int) -> "Cohorts":
        """Those that overlap a stretch of time."""
        part = slice(*self.starts.searchsorted([start - self.width + 1, end]))
        return Cohorts(self.starts[part], self.width, self.sums.map(lambda cells: cells[part]))


@dataclass(frozen=True)
class Triangle:
    """Labels by when their predictions were made, and by their delay: an actuary's run-off triangle."""

    ends: Ints  # of the stretches of time
    ages: Floats  # as in `Delays`
    counts: Ints  # [stretch, side by class of label, class of delay]


@dataclass(frozen=True)
class Delays:
    """How long labels took. Delays are taken to be spread evenly within each of their classes."""

    ages: Floats  # class i holds the delays over `ages[i]`, up to `ages[i + 1]`; the first also those of 0
    sums: Sums  # [side, class of label, class of delay]

    @cached_property
    def counts(self) -> Ints:
        """[side, class]"""
        return self.sums.rows.sum(axis=2)  # type: ignore[no-any-return]

    def distribution(self, side: int, kind: int, *, least: int = 1) -> Floats | None:
        """The share that had come by each of `ages`. Both sides are pooled if this one has too few labels."""
        for weights, count in (
            (self.sums.weights[side, kind], self.counts[side, kind]),
            (self.sums.weights[:, kind].sum(axis=0), self.counts[:, kind].sum()),
        ):
            if count >= least and (total := weights.sum()) > 0:
                return np.append(0, weights.cumsum() / total)
        return None

    def arrived(self, distribution: Floats, cohorts: Cohorts, now: int) -> Floats:
        """For each cohort, the share of its labels that should have come: the distribution's mean over its ages."""
        area = np.append(0, np.cumsum(np.diff(self.ages) * (distribution[1:] + distribution[:-1]) / 2))

        def area_to(age: Array) -> Array:
            step = np.minimum(self.ages.searchsorted(age, "right") - 1, len(self.ages) - 1)
            height = np.interp(age, self.ages, distribution)
            return area[step] + (age - self.ages[step]) * (distribution[step] + height) / 2  # type: ignore[no-any-return]

        oldest = np.maximum(now - cohorts.starts, 1)
        youngest = np.maximum(oldest - cohorts.width, 0)
        return np.clip((area_to(oldest) - area_to(youngest)) / (oldest - youngest), 0, 1)  # type: ignore[no-any-return]

    def quantile(self, distribution: Floats, share: float) -> float:
        step = int(distribution.searchsorted(share))
        return float(np.interp(share, distribution[step - 1 : step + 1], self.ages[step - 1 : step + 1]))
