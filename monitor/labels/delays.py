"""How long labels take: the one model of it, with an estimate and its doubt.

An *outcome* is a side and a class together, in the order tn, fn, fp, tp. Each has its own delays.
"""

from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints, Mask, running_sums
from monitor.counts.cohorts import Triangle

_Z_UNLIKE = 3.5
_LEAST_LABELS = 10  # of an outcome, before its delays are told from those of its class on the other side
_OUTCOMES = np.arange(4)[:, None]
_OTHER_SIDE = [2, 3, 0, 1]


@dataclass(frozen=True)
class DelayModel:
    """The share of each outcome's labels that have come by each age. Within a class of delay, they come evenly.

    It is learned from all the predictions held, settled or not. Shares are of the labels that come within the oldest
    one's age. Until that reaches the horizon, they are off by one factor for each outcome, which a comparison
    between cohorts cancels.
    """

    ages: Floats  # [age], from 0
    shares: Floats  # [outcome, age]
    errors: Floats  # [outcome, age]: standard errors
    labels: Floats  # [outcome]: the effective number that it was learned from
    alike: Mask  # [outcome, outcome]: whether the two show no difference
    overall: Floats  # [age]: the share for all outcomes together

    @classmethod
    def learn(cls, triangle: Triangle, heard_to: Ints) -> "DelayModel":
        """`heard_to` is by outcome: the time up to which its labels have been reported."""
        counts, classes = triangle.effective_counts(), len(triangle.ages) - 1
        visible = triangle.ages[1:].searchsorted(heard_to - triangle.ends[:, None], "right")  # [period, outcome]
        seen_in_time = counts * (np.arange(classes, dtype=np.int16) < visible[..., None].astype(np.int16))
        exactly, by_period = seen_in_time.sum(axis=0), seen_in_time.sum(axis=2)
        # A period's labels stop counting at the first class of delay that it is too young to show.
        leaving = np.zeros((len(exactly), classes + 1), exactly.dtype)
        np.add.at(leaving, (_OUTCOMES.T, visible), by_period)
        at_most = (exactly - leaving[:, :-1]).cumsum(axis=1)
        seen, labels = running_sums(counts.sum(axis=0), axis=1), by_period.sum(axis=0)
        known = labels >= _LEAST_LABELS

        def pooled(by_outcome: Array) -> Array:
            """With both sides together, for an outcome that has too few labels."""
            return by_outcome if known.all() else by_outcome + by_outcome[_OTHER_SIDE] * ~known[:, None]

        shares = _lynden_bell(pooled(exactly), pooled(at_most), pooled(seen[:, 1:]))
        errors = shares * np.sqrt((1 - shares) / np.maximum(seen, 1)) + (seen == 0) / (seen[:, -1:] + 1)
        alike = _alike(shares, seen[:, -1:]) & known & known[:, None]
        for side in np.flatnonzero(alike.diagonal(1)[::2]):  # with one curve for both classes, it cancels in precision
            both = slice(2 * side, 2 * side + 2)
            shares[both] = labels[both] @ shares[both] / labels[both].sum()
        overall = _lynden_bell(exactly.sum(axis=0), at_most.sum(axis=0), seen[:, 1:].sum(axis=0))
        return cls(triangle.ages, shares, errors, labels, alike, overall)

    @property
    def known(self) -> Mask:
        """[outcome]: whether it has enough labels of its own."""
        return self.labels >= _LEAST_LABELS

    def between(self, youngest: Array, oldest: Array) -> Floats:
        """The mean share over a range of ages. All three are by [outcome, cohort]."""
        ends = np.maximum(np.concatenate([youngest, oldest], axis=1), np.repeat([0, 1], youngest.shape[1]))
        areas = running_sums((self.ages[1:] - self.ages[:-1]) * (self.shares[:, 1:] + self.shares[:, :-1]) / 2, axis=1)
        step = self.ages.searchsorted(ends, "right") - 1
        height = np.array([np.interp(row, self.ages, shares) for row, shares in zip(ends, self.shares, strict=True)])
        area_to = _at(areas, step) + (ends - self.ages[step]) * (_at(self.shares, step) + height) / 2
        young, old = np.s_[:, : youngest.shape[1]], np.s_[:, youngest.shape[1] :]
        return np.asarray((area_to[old] - area_to[young]) / (ends[old] - ends[young])).clip(0, 1)

    def at_least(self, ages: Array) -> Floats:
        """A standard error under the share, for ages by [outcome, cohort]. The shortest delays count as none."""
        passed = np.maximum(self.ages.searchsorted(ages, "right") - 1, 1)
        least = _at(np.maximum(self.shares - self.errors, 0), passed)
        return np.where((ages >= 0) & self.known[:, None], least, 0)

    def at_most(self, ages: Array) -> Floats:
        reached = self.ages[1:-1].searchsorted(ages) + 1
        most = _at(np.minimum(self.shares + self.errors, 1), reached)
        return np.where(self.known[:, None], most, 1)

    def quantile(self, share: float, outcome: int | None = None) -> float:
        """The delay within which this share of labels come."""
        shares = self.overall if outcome is None else self.shares[outcome]
        step = int(shares.searchsorted(share))
        return float(np.interp(share, shares[step - 1 : step + 1], self.ages[step - 1 : step + 1]))


def _at(by_age: Floats, steps: Ints) -> Floats:
    """For steps of age by [outcome, cohort]."""
    return np.asarray(by_age.take(steps + _OUTCOMES * by_age.shape[1]))


def _lynden_bell(exactly: Array, at_most: Array, all_at_most: Array) -> Floats:
    """The product-limit estimator for right-truncated data. The last axis is the class of delay, and becomes the age.

    Of the labels that took at most a given delay, the share that took just that long can be read from every period
    that is old enough to show it. If younger periods have quicker labels, one is added, so that they keep some share.
    """
    hazard = exactly / np.maximum(at_most + (all_at_most > at_most + 1e-6), 1e-9)
    shares = np.ones((*hazard.shape[:-1], hazard.shape[-1] + 1))
    shares[..., :-1] = np.maximum(1 - hazard[..., ::-1], 0).cumprod(axis=-1)[..., ::-1]
    shares[..., 0] = 0
    return shares


def _alike(shares: Floats, labels: Floats) -> Mask:
    """Whether each pair of curves is within binomial noise at every age."""
    sizes = np.maximum(labels, 1)
    mean = ((shares * sizes)[:, None] + shares * sizes) / (sizes[:, None] + sizes)
    inverse = 1 / sizes[:, None] + 1 / sizes
    noise = _Z_UNLIKE * np.sqrt(np.maximum(mean * (1 - mean), 0) * inverse) + inverse
    return np.asarray((np.abs(shares[:, None] - shares) <= noise).all(axis=2))
