"""Correcting a window whose labels are still coming, by the delays that settled labels had."""

from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Floats, Ints
from monitor.counts.cohorts import SIDES, Cohorts, Delays
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram, by_side

LEAST_POSITIVES = 30
"""Settled positives from which delays are learned."""

_LEAST_A_SIDE = 5
_LEAST_ARRIVED = 0.02
_A_DUMP = 3  # labels in one stretch
_DUMPS_A_WINDOW = 4
_ALIKE = 0.9  # the lesser of two classes' shares over the greater
_MOST_MISSING = 3  # times the settled share of predictions that get no label
_MOST_NEGATIVES = 0.5  # with fewer of them in, the negatives are better told from what is left over


@dataclass(frozen=True)
class Arrivals:
    """For one version at one now. Its segments share it."""

    shares: Floats  # [cohort, side, class]: of the labels that will come, the share that has
    starts: int  # the time of the first cohort
    samples: Floats  # [side]: the settled positives that the shares were learned from
    coverage: Floats  # [side]: labelled weight for each settled prediction
    periods: Floats  # [side, class]: the time between dumps of labels; 0 for a steady feed

    @classmethod
    def learn(cls, delays: Delays, settled: Cohorts, cohorts: Cohorts, came: Ints, now: int) -> "Arrivals | None":
        """`came` counts labels by their own time, in the cohorts' stretches up to now: [stretch, side by class]."""
        if delays.counts[:, POSITIVES].sum() < LEAST_POSITIVES:
            return None
        shares, periods = np.zeros((len(cohorts), len(SIDES), 2)), np.zeros((len(SIDES), 2))
        for side in SIDES:
            for kind in (NEGATIVES, POSITIVES):
                if (distribution := delays.distribution(side, kind, least=_LEAST_A_SIDE)) is not None:
                    periods[side, kind], as_of = _rhythm(came[:, 2 * side + kind], cohorts, now)
                    shares[:, side, kind] = delays.arrived(distribution, cohorts, as_of)
        sizes, labelled = settled.sizes.sum(axis=0), settled.sums.weights[:, :, :UNLABELLED].sum(axis=(0, 2))
        samples = np.maximum(delays.counts[:, POSITIVES], _LEAST_A_SIDE).astype(np.float64)
        return cls(
            shares, int(cohorts.starts[0]), samples, np.where(sizes > 0, labelled / np.maximum(sizes, 1), 1), periods
        )

    def steady_over(self, window: int, *, silence_is_negative: bool) -> bool:
        """Dumps make the share that has come uncertain, unless the window spans several."""
        periods = self.periods[:, POSITIVES] if silence_is_negative else self.periods.ravel()
        return bool(max(periods.tolist()) * _DUMPS_A_WINDOW <= window)

    def of(self, cohorts: Cohorts) -> Floats:
        """`shares`, for a run of the same cohorts."""
        first = (int(cohorts.starts[0]) - self.starts) // cohorts.width
        return self.shares[first : first + len(cohorts)]

    def mean(self, cohorts: Cohorts) -> Floats:
        """[side, class]: the share that has come of the labels of all these predictions. 1 where there are none."""
        sizes = np.ascontiguousarray(cohorts.sizes.T, np.float64)[:, None]  # [side, 1, cohort]
        total, arrived = sizes.sum(axis=2), (sizes @ self.of(cohorts).swapaxes(0, 1))[:, 0]
        return np.where(total > 0, arrived / np.maximum(total, 1), 1)


def _rhythm(came: Ints, cohorts: Cohorts, now: int) -> tuple[float, int]:
    """The time between dumps, and the time at which a steady feed would have brought as many labels.

    The delays include the wait for a dump, which is half a period on average. So just after one the labels are
    that much ahead, and then they fall behind. Sparse labels have gaps too, but come singly.
    """
    busy = np.flatnonzero(came)
    gaps = np.diff(busy)
    if 2 * came[busy[1:]][gaps > 1].sum() <= came[busy[1:]].sum():  # most labels follow hard on others
        return 0, now
    waits = np.quantile(gaps, 0.5, weights=came[busy[1:]], method="inverted_cdf")  # before the median label
    if np.median(came[busy]) < _A_DUMP:
        return 0, now
    period = float(waits * cohorts.width)
    return period, int(cohorts.starts[0] + (busy[-1] + 0.5) * cohorts.width + period / 2)


def corrected(
    histogram: Histogram, edge: int, cohorts: Cohorts, arrivals: Arrivals, *, silence_is_negative: bool
) -> Histogram | None:
    """The weights that the window should have once it settles. None while too little has come to tell.

    On each side, the positives so far are divided by the share that should have come (a Horvitz-Thompson
    estimate). So are the negatives, if most are in. Otherwise they are what the positives leave of the total.
    If silence is negative, the histogram must already count it so.
    """
    weights, squares = histogram.weights.astype(np.float64), histogram.squares.astype(np.float64)
    amounts = None if histogram.amounts is None else histogram.amounts.copy()
    shares, counts = arrivals.mean(cohorts).tolist(), by_side(histogram.rows, edge)
    sums = (by_side(weights, edge), by_side(squares, edge)) if histogram.weighted else (counts, counts)
    for side, bins, rows, seen, squared in zip(SIDES, (slice(0, edge), slice(edge, None)), counts, *sums, strict=True):
        size, share, negatives_share = sum(rows), shares[side][POSITIVES], shares[side][NEGATIVES]
        if not size:
            continue
        if not (silence_is_negative or histogram.weighted):
            pace = _pace(rows, share, negatives_share, float(arrivals.coverage[side]))
            share, negatives_share = share * pace, negatives_share * pace
        if share < _LEAST_ARRIVED:
            return None
        direct = not silence_is_negative and negatives_share >= _MOST_NEGATIVES
        if direct:
            total = seen[POSITIVES] / share + seen[NEGATIVES] / negatives_share
            total = total if histogram.weighted else min(total, size)
        else:
            total = seen[POSITIVES] + seen[NEGATIVES] if silence_is_negative else arrivals.coverage[side] * size
        positives = max(min(seen[POSITIVES] / share, total), seen[POSITIVES])
        negatives = max(total - positives, 0)

        awaited = not (direct or silence_is_negative)  # the negatives to come are among the unlabelled
        growth = _growth(negatives, seen[NEGATIVES] + awaited * seen[UNLABELLED]), _growth(positives, seen[POSITIVES])

        # The squares carry the variance, with that of the learned share, to where intervals are worked out.
        doubt = 1 + rows[POSITIVES] * (1 - share) / (share * arrivals.samples[side])
        spread = [growth[NEGATIVES] ** 2, growth[POSITIVES] ** 2 * doubt]
        if positives and not direct:
            remainder = (total * (total - seen[POSITIVES]) - negatives**2) / positives**2
            variance = max(squared[POSITIVES] * spread[POSITIVES] * remainder, negatives)
            spread[NEGATIVES] = _growth(variance, squared[NEGATIVES] + awaited * squared[UNLABELLED])

        for plane, factors in ((weights, growth), (squares, spread), (amounts, growth)):
            if plane is not None:
                if awaited:
                    plane[NEGATIVES, bins] += plane[UNLABELLED, bins]
                plane[NEGATIVES, bins] *= factors[NEGATIVES]
                plane[POSITIVES, bins] *= factors[POSITIVES]
    return Histogram(histogram.edges, histogram.rows, weights, squares, amounts)


def _pace(rows: list[int], share: float, negatives_share: float, coverage: float) -> float:
    """A side's labels over those that should have come: under 1 while a review queue backs up.

    It is 1 unless both classes come alike, since either could then be the cause. A shortfall counts only beyond what
    labels that never come can explain.
    """
    if min(share, negatives_share) < max(_ALIKE * max(share, negatives_share), _LEAST_ARRIVED):
        return 1
    implied = (rows[POSITIVES] / share + rows[NEGATIVES] / negatives_share) / sum(rows)
    fewest = 1 - _MOST_MISSING * (1 - coverage)
    return implied / fewest if implied < fewest else max(implied, 1)


def _growth(wanted: float, present: float) -> float:
    return wanted / present if present else 1
