"""The thresholds at which windows are counted."""

from collections.abc import Collection
from decimal import Decimal
from functools import cache

import numpy as np

from monitor.counts.arrays import Floats, Ints
from monitor.counts.histogram import Histogram
from monitor.counts.sums import Sums

LARGEST = float(np.finfo(np.float64).max)
_CELLS = 16_000


class Grid:
    """Thousandths of the score range, finer towards its ends where scores pile up, and any given thresholds.

    One more edge stands just above the range, to flag nothing. The two outermost edges bound every float, so
    a score outside the range has a bin too.
    """

    def __init__(self, score_range: tuple[float, float], thresholds: Collection[float] = ()) -> None:
        self.low, self.high = score_range
        self.edges: Floats = np.unique([-LARGEST, *_scaled(*score_range), *thresholds, LARGEST])
        self._cell_width = (self.high - self.low) / _CELLS
        self._guesses = self._search(self.low + (np.arange(_CELLS) + 0.5) * self._cell_width)

    def bins(self, scores: Floats) -> Ints:
        """The last edge at or below each score, by comparison."""
        # A table of even cells is right for most scores, and much faster than a search. Comparison has the last word.
        cells = (np.clip(scores, self.low, self.high) - self.low) / self._cell_width
        bins = self._guesses.take(cells.astype(np.intp), mode="clip")
        wrong = np.flatnonzero((scores < self.edges.take(bins)) | (scores >= self.edges.take(bins + 1)))
        bins[wrong] = self._search(scores[wrong])
        return bins

    def histogram(self, sums: Sums) -> Histogram:
        """From sums by class and bin. It has the outermost edge only if a score needs it."""
        bins = len(self.edges) - (not sums.rows[:, -2].any())
        return sums.map(lambda cells: cells[:, :bins]).over(self.edges[:bins])

    def _search(self, scores: Floats) -> Ints:
        return self.edges.searchsorted(scores, "right") - 1


@cache
def _scaled(low: float, high: float) -> list[float]:
    """Worked out in decimal, so that an edge is the very float that its spelling parses to."""
    even = [Decimal(k) / 1000 for k in range(1002)]
    tail = [Decimal(digits).scaleb(exponent) for exponent in range(-13, -3) for digits in range(10, 100)]
    start, width = Decimal(str(low)), Decimal(str(high)) - Decimal(str(low))
    return [float(start + width * share) for share in (*even, *tail, *(1 - small for small in tail))]
