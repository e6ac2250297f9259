"""How much a ratio varies when nothing is wrong, beyond the binomial's own noise.

There are two random effects on the log-odds, each estimated by moments: one for each period, and one for the time of
day within it.
"""

from dataclasses import dataclass

import numpy as np

from monitor.alerts.sequential import TUNING
from monitor.counts.arrays import Floats, Ints

EXCESS, LEVERAGE, FREEDOM = range(3)  # the moments
_LEAST_VARIANCE = 0.5  # of a count, for a chi-squared term to mean something


@dataclass(frozen=True)
class Overdispersion:
    """Moments are by [moment, measure, series, period]: chi-squared less its degrees of freedom, the multiple of
    the effect's variance that this should come to, and the degrees of freedom."""

    between: Floats  # of the difference between a period and the next, which a lasting change touches only once
    within: Floats
    typical: Floats  # [measure, series, 1]: the trials in a period
    period_of: Ints  # by block

    @classmethod
    def of(cls, counts: Floats, period_of: Ints) -> "Overdispersion":
        good, size = counts[0], np.maximum(counts.sum(axis=0), 1e-9)
        cuts = np.flatnonzero(np.diff(period_of, prepend=-1))
        goods, sizes = np.add.reduceat(good, cuts, axis=2), np.add.reduceat(size, cuts, axis=2)
        share = goods / sizes

        pooled = (goods[..., 1:] + goods[..., :-1]) / (sizes[..., 1:] + sizes[..., :-1])
        inverse, spread = 1 / sizes[..., 1:] + 1 / sizes[..., :-1], np.maximum(pooled * (1 - pooled), 1e-12)
        between = np.zeros((3, *share.shape))
        between[EXCESS, ..., :-1] = np.diff(share) ** 2 / (spread * inverse) - 1
        between[LEVERAGE, ..., :-1] = 2 * spread / inverse
        between[FREEDOM] = 1
        between *= between[LEVERAGE] >= _LEAST_VARIANCE

        own = share[..., period_of]
        variance, free = size * own * (1 - own), 1 - size / sizes[..., period_of]
        terms = np.array([(good - size * own) ** 2 / np.maximum(variance, 1e-12) - free, variance * free, free])
        within = np.add.reduceat(terms * (variance >= _LEAST_VARIANCE), cuts, axis=3)
        typical = (sizes**2).sum(axis=2, keepdims=True) / sizes.sum(axis=2, keepdims=True)
        return cls(between, within, typical, period_of)

    def variances(self, old_between: Floats, old_within: Floats) -> tuple[Floats, Floats]:
        """Of the two effects, with the moments of expired periods added, by [measure, series, period].

        A change would itself look like variation, so each period is left out of its own estimate.
        """
        between = self.between.sum(axis=3, keepdims=True) + old_between[..., None] - self.between
        between[..., 1:] -= self.between[..., :-1]
        within = self.within.sum(axis=3, keepdims=True) + old_within[..., None] - self.within
        prior = TUNING.prior_variance * 0.5 ** between[FREEDOM]
        return _variance(between, z=0) + prior, _variance(within, TUNING.within_errors)

    def inflation(self, daily: Floats, hourly: Floats, before: Floats, after: Floats) -> Floats:
        """The variance of a difference between two stretches of these sizes, over the binomial's.

        `daily` and `hourly` are the effects' variances times p(1 - p).
        """

        def of_stretch(size: Floats) -> Floats:
            """The time of day cancels over whole periods, so at most half of one counts."""
            shared = daily * np.minimum(size, self.typical) + hourly * np.minimum(size, self.typical / 2) ** 2 / size
            return np.asarray(1 + shared)

        before, after = np.maximum(before, 1e-9), np.maximum(after, 1e-9)
        blend: Floats = (of_stretch(after) * before + of_stretch(before) * after) / (before + after)
        return blend


def _variance(moments: Floats, z: float) -> Floats:
    excess, leverage, freedom = moments
    return np.maximum(excess - z * np.sqrt(2 * np.abs(freedom)), 0) / np.maximum(leverage, _LEAST_VARIANCE)  # type: ignore[no-any-return]
