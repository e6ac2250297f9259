"""Confidence intervals for shares."""

import numpy as np

from monitor.counts.confusion import N, ratio

Z_TWO_SIDED = 1.959963984540054
"""For 95% confidence."""


def effective_size(hits: N, misses: N, hit_squares: N, miss_squares: N) -> N:
    """The number of plain rows that would estimate the weighted share `hits / (hits + misses)` as well.

    It is the binomial variance over the ratio estimator's, given each side's sum of squared weights. With one
    side empty it is Kish's effective sample size. Without weights it is the number of rows.
    """
    total = hits + misses
    mixed = ratio(total * total * hits * misses, hit_squares * misses**2 + miss_squares * hits**2)
    kish = ratio(total * total, hit_squares + miss_squares)
    if isinstance(total, np.ndarray):
        return np.where(hits * misses > 0, mixed, kish)
    return mixed if hits * misses > 0 else kish


def wilson(share: N, size: N, z: float) -> tuple[N, N]:
    """Wilson's score bounds. NaN where the share is."""
    centre = (share * size + z * z / 2) / (size + z * z)
    reach = z * abs(size * share * (1 - share) + z * z / 4) ** 0.5 / (size + z * z)
    return (centre - reach) * (share > 0), (centre + reach) * (share < 1) + (share >= 1)


def normal_score(rank: N) -> N:
    """Tukey's lambda approximation of the normal quantile."""
    return 4.91 * (rank**0.14 - (1 - rank) ** 0.14)  # type: ignore[no-any-return]
