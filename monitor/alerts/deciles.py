"""A window's scores, in a form small enough to remember."""

import numpy as np
from msgspec import Struct

from monitor.counts.arrays import Floats, Ints, running_sums
from monitor.counts.histogram import Histogram

_GROUPS = 10


class Deciles(Struct, frozen=True):
    end: int  # of the window
    cuts: list[float]  # the score at which each group but the first begins; ties leave fewer groups
    rows: list[int]  # by group
    median: float

    @classmethod
    def of(cls, histogram: Histogram, end: int) -> "Deciles":
        bins = np.unique(_quantile_bins(histogram, np.arange(1, _GROUPS) / _GROUPS) + 1)
        cuts = histogram.edges[bins].tolist()
        return cls(end, cuts, _grouped(histogram, cuts).tolist(), median(histogram))

    def stability_index(self, histogram: Histogram) -> float:
        """The population stability index of other scores against these."""
        groups = np.array([self.rows, _grouped(histogram, self.cuts)]) + 0.5
        expected, seen = groups / groups.sum(axis=1, keepdims=True)
        return float((seen - expected) @ np.log(seen / expected))


def median(histogram: Histogram) -> float:
    return float(histogram.edges[_quantile_bins(histogram, 0.5)])


def _quantile_bins(histogram: Histogram, shares: Floats | float) -> Ints:
    running = histogram.rows.sum(axis=0).cumsum()
    return np.asarray(running.searchsorted(shares * running[-1]))


def _grouped(histogram: Histogram, cuts: list[float]) -> Ints:
    below = running_sums(histogram.rows.sum(axis=0), axis=0)
    return np.diff(below[[0, *histogram.edges.searchsorted(cuts).tolist(), -1]])
