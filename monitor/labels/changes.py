"""When a version's scores last changed, and when what they mean did. Both are found by binary segmentation."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints, Mask, running_sums, tail_sums
from monitor.counts.intervals import normal_score


@dataclass(frozen=True)
class Sensitivity:
    """Each trades how soon a change is seen against how often a stretch is cut short for nothing."""

    score_z: float = 5.0  # standard errors, of which day-to-day variation is a part
    least_shift: float = 0.15  # of the mean score, in standard deviations of its normal score
    least_flag_change: float = 0.3  # of the flag rate, as a share of it
    label_z: float = 4.0
    least_rate_change: float = 0.2  # of the positives, as a share of those expected
    as_likely: float = 6.0  # in squared standard errors: the earliest time that fits this nearly as well is taken
    least_positives: float = 100  # seen or expected, on each side of a change in the labels
    restless_days: float = 2 / 3  # the quantile of the labels' daily steps that is taken as usual


SENSITIVITY = Sensitivity()
_MEDIAN_OF_A_SQUARE = 0.455  # for a standard normal variable


class ScoreChanges:
    """Two contrasts are watched: the mean normal score, and the share that is flagged. They need no labels.

    Traffic varies from day to day and with the time of day. Both are measured, by medians so that a change itself
    hardly counts, and are added to the sampling error.
    """

    def __init__(self, rows: Ints, flagged_from: int, slots_a_day: int) -> None:
        """`rows` is by [slot, band], and its first slot has some."""
        total = rows.sum(axis=0)
        share, flagged = total / total.sum(), np.arange(len(total)) >= flagged_from
        contrasts = np.array([normal_score((share.cumsum() - share / 2).clip(0, 1)), flagged])  # [contrast, band]
        contrasts -= (contrasts @ share)[:, None]
        spread = np.sqrt(contrasts**2 @ share) + 1e-12
        rarer = max(min(share @ flagged, share @ ~flagged), 1e-12)
        self._least = np.array([SENSITIVITY.least_shift, SENSITIVITY.least_flag_change * rarer / spread[1]])
        self._skew = np.array([0, (0.5 - share @ flagged) * 2 / spread[1]])
        sizes, sums = rows.sum(axis=1), rows @ (contrasts / spread[:, None]).T
        self._running = running_sums(np.column_stack([sizes, sums]), axis=0)
        self._day = slots_a_day
        self._daily, self._hourly = self._variances(sizes, sums)

    def segments(self) -> list[range]:
        """The runs of slots between changes, oldest first."""
        cuts = [0, *self._changes(0, len(self._running) - 1), len(self._running) - 1]
        return [range(start, end) for start, end in pairwise(cuts)]

    def alike(self, first: range, second: range) -> bool:
        """Whether the scores of one segment are those of another again."""
        totals = [self._running[[each.stop]] - self._running[each.start] for each in (first, second)]
        gap, error = self._compare(*totals, *(np.array([len(each)]) for each in (first, second)))
        return bool((gap < np.maximum(self._least / 2, np.minimum(2 * error, self._least))).all())

    def _changes(self, start: int, end: int, *, look_closer: bool = True) -> list[int]:
        """A short fault in the middle hardly moves either side's mean. So both sides of a cut that is sure, but too
        small, are searched as well.
        """
        cuts, inner = np.arange(start + 1, end), self._running[start + 1 : end]
        before, after = inner - self._running[start], self._running[end] - inner
        gap, error = self._compare(before, after, cuts - start, end - cuts)
        sure = (gap > SENSITIVITY.score_z * error) & (before[:, :1] * after[:, :1] > 0)
        likelihood = (gap**2).sum(axis=1) * before[:, 0] * after[:, 0]
        if (telling := (sure & (gap > self._least)).any(axis=1)).any():
            cut = int(cuts[np.argmax(likelihood * telling)])
            return [*self._changes(start, cut), cut, *self._changes(cut, end)]
        if not (look_closer and sure.any()):
            return []
        cut = int(cuts[np.argmax(likelihood * sure.any(axis=1))])
        earlier, later = self._changes(start, cut, look_closer=False), self._changes(cut, end, look_closer=False)
        between = self._changes([start, *earlier][-1], [*later, end][0]) if earlier or later else []
        return [*earlier, *between, *later]

    def _compare(self, first: Array, second: Array, *lengths: Array) -> tuple[Floats, Floats]:
        """[pair, contrast]: the gap between two means, and its standard error. Each row is a size and its sums."""
        means, variance = [], np.zeros(1)
        for totals, slots in zip((first, second), lengths, strict=True):
            size, days = np.maximum(totals[:, :1], 1), slots[:, None] / self._day
            means.append(mean := totals[:, 1:] / size)
            part_of_a_day = np.abs(days - days.round()) / days  # whole days cancel the time of day
            sampling = np.maximum(1 + self._skew * mean, 1) / size  # a rare flag varies more where it is commoner
            variance = variance + sampling + self._daily / np.maximum(days, 1) + 2 * self._hourly * part_of_a_day**2
        return np.abs(means[0] - means[1]), np.sqrt(variance)

    def _variances(self, sizes: Ints, sums: Floats) -> tuple[Floats, Floats]:
        """By contrast, beyond sampling: between days, and within one. Until two can be compared, nothing is unusual."""
        quarters = _over(self._running, -(-self._day // 4))
        earlier, later = quarters[: -self._day], quarters[self._day :]
        if not len(pairs := np.flatnonzero(earlier[:, 0] * later[:, 0])):
            return np.ones(2), np.ones(2)
        earlier, later = earlier[pairs], later[pairs]
        steps = (later[:, 1:] / later[:, :1] - earlier[:, 1:] / earlier[:, :1]) ** 2
        daily = _quantile(steps / _MEDIAN_OF_A_SQUARE - 1 / earlier[:, :1] - 1 / later[:, :1]) / 2

        squares = sums**2 / np.maximum(sizes, 1)[:, None] - (sizes > 0)[:, None]
        days = _over(np.hstack([self._running, running_sums(squares, axis=0)]), self._day)
        days = days[days[:, 0] > 0]
        size, totals, squares = days[:, :1], days[:, 1:3], days[:, 3:]
        return daily, _quantile((squares + 1) / size - (totals / size) ** 2)


def last_label_change(positives: Floats, exposure: Floats, variance: Floats, slots_a_day: int, late_from: int) -> int:
    """The first slot since the chance of a positive at a given score last changed; 0 if it has not.

    Arrays are by [slot, band]. `exposure` is the rows whose positive label would have come by now, and `variance`
    what one positive adds to its band's. The positives of all bands are watched, and those of the low and the high.
    From the slot `late_from` on, fewer positives are no change, since they may only be late.
    """
    start, daily = 0, None
    while True:
        seen, exposed = positives[start:], exposure[start:]
        rate = (by_band := seen.sum(axis=0)) / np.maximum(exposed.sum(axis=0), 1e-9)
        third = (by_band.cumsum() - by_band / 2) * 3 // max(by_band.sum(), 1e-9)
        groups: Mask = np.array([third >= 0, third == 0, third >= 2]).T  # [band, group]
        expected, noise = exposed @ (rate[:, None] * groups), exposed @ ((rate * variance)[:, None] * groups)
        excess = seen @ groups - expected
        daily = _daily_variance(excess, expected, noise, slots_a_day) if daily is None else daily

        after = [tail_sums(each, axis=0)[1:] for each in (excess, expected, noise)]
        z, change = _standardised(after, expected.sum(axis=0), noise.sum(axis=0), daily, slots_a_day)
        telling = (z > SENSITIVITY.label_z) & (change > SENSITIVITY.least_rate_change)
        telling &= (after[0] > 0) | (np.arange(start + 1, len(positives)) < late_from)[:, None]
        if not telling.any():
            return start
        squares = (z**2).max(axis=1)
        start += 1 + int(np.argmax(squares >= (z**2 * telling).max() - SENSITIVITY.as_likely))


def _standardised(after: list[Array], total: Array, total_noise: Array, daily: Floats, day: int) -> tuple[Array, Array]:
    """For each cut and group: the log ratio of the two sides' rates in standard errors, and as it is."""
    excess, expected, noise = after
    sides = [
        (expected, noise, np.arange(len(excess), 0, -1)),
        (total - expected, total_noise - noise, np.arange(1, len(excess) + 1)),
    ]
    ratios, variance, enough = [], 0.0, True
    for (mean, spread, slots), more in zip(sides, (excess, -excess), strict=True):
        ratios.append(ratio := np.maximum(1 + more / np.maximum(mean, 1e-9), 0))
        sampling = np.maximum(spread, 1e-9) / np.maximum(mean, 1e-9) ** 2
        variance = variance + sampling + daily / np.maximum(slots[:, None] / day, 1)
        enough = enough & (sampling * SENSITIVITY.least_positives <= np.maximum(ratio, 1))
    gap = 1.5 * np.abs(ratios[0] ** (2 / 3) - ratios[1] ** (2 / 3))  # the power takes the skew out of a Poisson count
    return gap / np.sqrt(variance) * enough, gap


def _daily_variance(excess: Floats, expected: Floats, noise: Floats, day: int) -> Floats:
    """By group: of the rate's ratio to the usual, between one day and the next, beyond sampling."""
    firsts = np.arange(len(excess) % day, len(excess), day)
    if len(firsts) < 2:
        return np.zeros(excess.shape[1])
    excess, expected, noise = (np.add.reduceat(each, firsts) for each in (excess, expected, noise))
    if len(days := np.flatnonzero(expected.min(axis=1) >= 1)) < 2:
        return np.zeros(excess.shape[1])
    ratio, sampling = excess[days] / expected[days], noise[days] / expected[days] ** 2
    steps = (np.diff(ratio, axis=0) ** 2 / _MEDIAN_OF_A_SQUARE - sampling[1:] - sampling[:-1]) / 2
    return _quantile(steps, SENSITIVITY.restless_days)


def _over(running: Array, slots: int) -> Array:
    """The totals of every run of so many slots."""
    return np.asarray(running[slots:] - running[:-slots])


def _quantile(values: Floats, share: float = 0.49) -> Floats:
    """Along the first axis, and at least 0. It is never the largest of several, which may be the change itself."""
    return np.asarray(np.maximum(np.sort(values, axis=0)[min(int(len(values) * share), max(len(values) - 2, 0))], 0))
