"""A histogram without its empty bins, which are most of a grid's."""

from collections.abc import Iterable

from monitor.counts.histogram import Histogram
from monitor.counts.sums import Sums


def occupied(histogram: Histogram, also: Iterable[int]) -> Histogram:
    """It keeps the last edge and those in `also`. Every edge that is kept flags the rows that it did."""
    wanted = histogram.rows.sum(axis=0) > 0
    wanted[[*also, -1]] = True
    kept = wanted.nonzero()[0]
    return Sums.of(histogram).map(lambda cells: cells.take(kept, axis=1)).over(histogram.edges[kept])
