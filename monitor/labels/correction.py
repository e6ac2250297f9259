"""Correcting counts whose labels are still coming, by the share of them that should have come."""

from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Floats
from monitor.counts.cohorts import SIDES, Cohorts
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram, by_side

_LEAST_ARRIVED = 0.02
_LEAST_SAMPLES = 5
_DUMPS_A_WINDOW = 4
_MOST_NEGATIVES = 0.5  # with fewer of them in, the negatives are better told from what is left over


@dataclass(frozen=True)
class Correction:
    """For one version at one now. Its segments share it."""

    start: int  # of the first cohort
    shares: Floats  # [outcome, cohort]: of the labels that will come, the share that has
    samples: Floats  # [outcome]: the labels that the shares were learned from
    coverage: Floats  # [side]: labelled weight for each settled prediction
    dump_periods: Floats  # [outcome]: the time between dumps of labels; 0 for a steady feed

    def arrived(self, cohorts: Cohorts) -> Floats:
        """[side, class]: the share that has come of the labels of all these predictions. 1 where there are none."""
        shares = self.shares.take((cohorts.starts - self.start) // cohorts.width, axis=1).reshape(len(SIDES), 2, -1)
        sizes = np.ascontiguousarray(cohorts.sizes.T, np.float64)[..., None]  # [side, cohort, 1]
        total = sizes.sum(axis=1)
        return np.where(total > 0, (shares @ sizes)[..., 0] / np.maximum(total, 1), 1)

    def apply(
        self, histogram: Histogram, plain: Histogram | None, edge: int, cohorts: Cohorts, *, silence_is_negative: bool
    ) -> Histogram | None:
        """The weights that the counts should have once they settle. None while too little has come to tell.

        If silence is negative, `histogram` must already count it so. `plain` has the rows as they stand, which limit
        the result unless the input gave weights.
        """
        arrived = self.arrived(cohorts)
        awaited = (arrived < 1 - _LEAST_ARRIVED) & [not silence_is_negative, True]
        if (self.dump_periods * awaited.ravel()).max() * _DUMPS_A_WINDOW > len(cohorts) * cohorts.width:
            return None  # dumps make the share uncertain, unless the predictions span several
        return _corrected(self, histogram, plain, edge, arrived.tolist(), silence_is_negative)


def within_rows(negatives: float, positives: float, rows: list[int]) -> tuple[float, float]:
    """The nearest that one side's rows allow: no fewer than are labelled so, and no more than there are."""
    positives = min(max(positives, rows[POSITIVES]), rows[POSITIVES] + rows[UNLABELLED])
    return min(max(negatives, rows[NEGATIVES]), sum(rows) - positives), positives


def _corrected(
    correction: Correction,
    histogram: Histogram,
    plain: Histogram | None,
    edge: int,
    shares: list[list[float]],
    silence_is_negative: bool,
) -> Histogram | None:
    """On each side, the positives so far are divided by the share that should have come (Horvitz-Thompson).

    So are the negatives, if most are in. Otherwise they are what the positives leave of the total.
    """
    weights, squares = histogram.weights.astype(np.float64), histogram.squares.astype(np.float64)
    amounts = None if histogram.amounts is None else histogram.amounts.copy()
    counts = by_side((plain or histogram).rows, edge)
    sums = by_side(weights, edge), by_side(squares, edge)
    for side, bins, rows, seen, squared in zip(SIDES, (slice(0, edge), slice(edge, None)), counts, *sums, strict=True):
        size, share, negatives_share = sum(rows), shares[side][POSITIVES], shares[side][NEGATIVES]
        if not size:
            continue
        if share < _LEAST_ARRIVED:
            return None
        direct = not silence_is_negative and negatives_share >= _MOST_NEGATIVES
        if direct:
            total = seen[POSITIVES] / share + seen[NEGATIVES] / negatives_share
            total = min(total, size) if plain else total
        else:
            total = seen[POSITIVES] + seen[NEGATIVES] if silence_is_negative else correction.coverage[side] * size
        positives = max(min(seen[POSITIVES] / share, total), seen[POSITIVES])
        negatives = max(total - positives, 0)
        if plain:
            negatives, positives = within_rows(negatives, positives, rows)

        awaited = not (direct or silence_is_negative)  # the negatives to come are among the unlabelled
        growth = _growth(negatives, seen[NEGATIVES] + awaited * seen[UNLABELLED]), _growth(positives, seen[POSITIVES])

        # The squares carry the variance, with that of the learned share, to where intervals are worked out.
        labels = rows[POSITIVES] if plain or not seen[POSITIVES] else seen[POSITIVES] ** 2 / squared[POSITIVES]
        doubt = 1 + labels * (1 - share) / (share * max(correction.samples[2 * side + POSITIVES], _LEAST_SAMPLES))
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


def _growth(wanted: float, present: float) -> float:
    return wanted / present if present else 1
