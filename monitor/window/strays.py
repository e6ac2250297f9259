"""Where a stream begins, when a few of its records carry times from long before."""

import numpy as np

from monitor.counts.arrays import Ints

MOST_STRAYS = 0.02
"""The share of records that may be passed over. It is twice the share that may be wrong, to leave room for chance."""
_THIN = 0.05
"""Strays come at under this share of the stream's own rate."""


def first_busy(counts: Ints) -> int:
    """Of consecutive periods with these numbers of records, the first that is not just strays. Some must have any."""
    before, total = counts.cumsum() - counts, int(counts.sum())
    last_candidate = int(before.searchsorted(MOST_STRAYS * total, "right")) - 1
    length = int(counts.cumsum().searchsorted((1 - MOST_STRAYS) * total)) + 1 - last_candidate
    # The start is where the periods so far have fallen furthest short of a thin trickle.
    shortfall = _THIN * total / length * np.arange(last_candidate + 1) - before[: last_candidate + 1]
    return int(shortfall.argmax())


def earliest(times: Ints) -> int:
    """The least of some times, but for any that lie far before nearly all the others (Tukey's fence)."""
    low, middle = np.quantile(times, [MOST_STRAYS, 0.5], method="lower")
    return int(times[times >= low - (middle - low)].min())
