"""How long labels take, learned from predictions whose labels are still coming."""

from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints, Mask
from monitor.counts.cohorts import Triangle

_Z_UNLIKE = 3.5
_LEAST_LABELS = 10  # of an outcome, before anything is taken to be known of its delays


@dataclass(frozen=True)
class DelayCurves:
    """The share of labels that have come by the end of each class of delay, for each outcome and for all together.

    Shares are of the labels that come within the oldest prediction's age. Until that reaches the horizon, they are
    off by one factor for each outcome, which a comparison between cohorts cancels.
    """

    ends: Floats  # [class]
    least: Floats  # [outcome, class]: a standard error under the estimate
    most: Floats  # [outcome, class]: and one over it
    known: Mask  # [outcome, 1]: whether it has enough labels to tell; if not, the two are 0 and 1
    alike: Mask  # [outcome, outcome]: whether the two show no difference
    overall: Floats  # [class]

    @classmethod
    def learn(cls, triangle: Triangle, heard_to: int) -> "DelayCurves":
        ends, counts = triangle.ages[1:], triangle.counts
        visible = ends <= (heard_to - triangle.ends)[:, None]  # [stretch, class]
        shares, seen = _lynden_bell(counts, visible[:, None]), counts.sum(axis=0).cumsum(axis=1)
        error = shares * np.sqrt((1 - shares) / np.maximum(seen, 1))
        known = (counts * visible[:, None]).sum(axis=(0, 2))[:, None] >= _LEAST_LABELS
        least = np.where(known & (seen > 0), shares - error, 0)

        sizes = np.maximum(seen[:, -1:], 1)
        mean = ((shares * sizes)[:, None] + shares * sizes) / (sizes[:, None] + sizes)
        inverse = 1 / sizes[:, None] + 1 / sizes
        noise = _Z_UNLIKE * np.sqrt(mean * (1 - mean) * inverse) + inverse
        alike = (np.abs(shares[:, None] - shares) <= noise).all(axis=2) & known & known.T
        most = np.where(known, np.minimum(shares + error, 1), 1)
        return cls(ends, least, most, known, alike, _lynden_bell(counts.sum(axis=1), visible))

    def at_least(self, ages: Ints) -> Floats:
        """For ages by [outcome, cohort]. The first class is so short that it counts as no delay."""
        passed = np.maximum(self.ends.searchsorted(ages, "right") - 1, 0)
        return np.where(ages >= 0, np.take_along_axis(self.least, passed, axis=1), 0)

    def at_most(self, ages: Ints) -> Floats:
        return np.take_along_axis(self.most, self.ends[:-1].searchsorted(ages), axis=1)

    def quantile(self, share: float) -> int:
        return int(self.ends[self.overall.searchsorted(share)])


def _lynden_bell(counts: Ints, visible: Mask) -> Floats:
    """The product-limit estimator for right-truncated data. The first axis is the stretch, and the last the class.

    Of the labels that took at most a given delay, the share that took just that long can be read from every stretch
    that is old enough, whatever its traffic. One is added to each such total, so that a few cannot zero the product.
    """
    hazard: Array = (counts * visible).sum(axis=0) / ((counts.cumsum(axis=-1) * visible).sum(axis=0) + 1)
    shares = np.ones(hazard.shape)
    shares[..., :-1] = np.cumprod(1 - hazard[..., :0:-1], axis=-1)[..., ::-1]
    return shares
