"""Correcting counts whose labels are still coming, by the share of them that should have come."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.counts.arrays import Array, Floats, tail_sums
from monitor.counts.cohorts import FLAGGED, SIDES, Cohorts
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram, by_side

_LEAST_ARRIVED = 0.02
_LEAST_POSITIVES = 10  # that have come, to stand for more than fifty times as many
_LEAST_SAMPLES = 5
_LEAST_DUE = 3  # labels, before it tells that none has come (the rule of three)
_DUMPS_A_WINDOW = 4


@dataclass(frozen=True)
class Pending:
    """Predictions whose labels are still coming."""

    as_settled: Histogram  # with silence counted as it will be
    cohorts: Cohorts  # the same predictions, by time
    correction: "Correction | None"
    by_score: bool = False  # whether the histogram's edges are scores, and not just the two sides
    patient: bool = True  # whether to give nothing, rather than a wide interval, while little has come


@dataclass(frozen=True)
class Correction:
    """For one version at one now. Its segments share it."""

    start: int  # of the first cohort
    shares: Floats  # [outcome as served, cohort]: of the labels that will come, the share that has
    served: Floats  # [cohort]: the threshold that was in force
    samples: Floats  # [side]: the positives that the shares were learned from; infinite where they cancel
    coverage: Floats  # [side]: labelled weight for each settled prediction
    dump_periods: Floats  # [outcome]: the time between dumps of labels; 0 for a steady feed
    settled: bool = True  # whether they were learned from predictions that have settled
    negatives_tell: bool = True  # whether those that have come are used, and not just what the positives leave

    def with_fewest_positives(self, most: Floats) -> "Correction":
        return replace(self, shares=np.maximum(most, self.shares), negatives_tell=False)

    def arrived(self, cohorts: Cohorts) -> Floats:
        """[side, class]: the share that has come of the labels of all these predictions. 1 where there are none."""
        shares = self.shares.take(self._places(cohorts), axis=1).reshape(len(SIDES), 2, -1)
        sizes = np.ascontiguousarray(cohorts.sizes.T, np.float64)[..., None]  # [side, cohort, 1]
        total = sizes.sum(axis=1)
        return np.where(total > 0, (shares @ sizes)[..., 0] / np.maximum(total, 1), 1)

    def apply(
        self, pending: Pending, plain: Histogram | None, edge: int, *, silence_is_negative: bool
    ) -> Histogram | None:
        """The weights that the counts should have once they settle. None while too little has come to tell.

        `plain` has the rows as they stand, which limit the result unless the input gave weights.
        """
        histogram, cohorts = pending.as_settled, pending.cohorts
        if pending.patient and not self.settled:
            return None
        arrived = self.arrived(cohorts)
        awaited = (arrived < 1 - _LEAST_ARRIVED) & [not silence_is_negative, True]
        if (
            pending.patient
            and (self.dump_periods * awaited.ravel()).max() * _DUMPS_A_WINDOW > len(cohorts) * cohorts.width
        ):
            return None  # dumps make the share uncertain, unless the predictions span several
        least = (
            _LEAST_ARRIVED
            if pending.patient or histogram.rows[POSITIVES].sum() < _LEAST_POSITIVES
            else _LEAST_ARRIVED**2
        )
        shares = self._by_bin(cohorts, histogram.edges, edge) if pending.by_score else None
        shares = arrived.T.repeat([edge, len(histogram.edges) - edge], axis=1) if shares is None else shares
        if (arrived[:, POSITIVES] < least).any():
            return None
        if pending.patient and silence_is_negative and awaited[FLAGGED, POSITIVES]:
            silent, caught, _ = by_side(histogram.rows, edge)[FLAGGED]
            if not caught and 0 < silent * arrived[FLAGGED, POSITIVES] < _LEAST_DUE:
                return None  # none need have come yet, even if all the flagged are positive
        return self._corrected(histogram, plain, edge, np.maximum(shares, 1e-6), arrived, silence_is_negative)

    def _places(self, cohorts: Cohorts) -> Array:
        return np.asarray((cohorts.starts - self.start) // cohorts.width)

    def _by_bin(self, cohorts: Cohorts, edges: Floats, edge: int) -> Floats | None:
        """[class, bin], if the threshold has moved: some scores were then served on the other side."""
        places = self._places(cohorts)
        served = edges.searchsorted(self.served.take(places))
        if (served == edge).all():
            return None
        firsts = np.array(sorted({0, edge, *served.tolist()} - {len(edges)}))  # of the ranges that fared alike
        sizes, flagged = cohorts.sizes.T[(firsts >= edge).astype(int)] + 1e-9, firsts[:, None] >= served
        unflagged_shares, flagged_shares = self.shares.take(places, axis=1).reshape(len(SIDES), 2, 1, -1)
        means = (np.where(flagged, flagged_shares, unflagged_shares) * sizes).sum(axis=2) / sizes.sum(axis=1)
        return np.asarray(means.repeat(np.diff(firsts, append=len(edges)), axis=1))

    def _corrected(
        self, counts: Histogram, plain: Histogram | None, edge: int, shares: Floats, arrived: Floats, negative: bool
    ) -> Histogram:
        """The positives so far are divided by the share that should have come (Horvitz-Thompson).

        So are the negatives, unless they are much slower. Then they are what the positives leave of each bin.
        """
        seen, rows = counts.weights, by_side((plain or counts).rows, edge)
        weights, squares = seen.astype(np.float64), counts.squares.astype(np.float64)
        amounts = None if counts.amounts is None else counts.amounts.copy()
        for side, bins in zip(SIDES, (slice(0, edge), slice(edge, None)), strict=True):
            if not (size := sum(rows[side])):
                continue
            of_negatives, of_positives = arrived[side].tolist()
            direct = self.negatives_tell and not negative and 2 * of_negatives > of_positives
            for plane in (weights, squares, amounts) if not (direct or negative) else ():
                if plane is not None:  # the negatives to come are among the unlabelled
                    plane[NEGATIVES, bins] += plane[UNLABELLED, bins]
            present = weights[:UNLABELLED, bins]
            expected = present / shares[:, bins]
            if not direct:
                everyone = present.sum(axis=0) if negative else self.coverage[side] * counts.rows[:, bins].sum(axis=0)
                expected[NEGATIVES] = _remainder(everyone - expected[POSITIVES], present[NEGATIVES] > 0)
            totals = wanted = expected.sum(axis=1).tolist()
            if plain:
                excess = max(sum(totals) / size, 1) if direct else 1
                wanted = list(within_rows(totals[NEGATIVES] / excess, totals[POSITIVES] / excess, rows[side]))
                for kind in (NEGATIVES, POSITIVES):
                    pattern = expected[kind] if totals[kind] else present[kind]
                    expected[kind] = pattern * (wanted[kind] / (pattern.sum() or 1))
            growth = np.divide(expected, present, out=np.zeros(present.shape), where=present > 0)

            # The squares carry the variance, with that of the learned share, to where intervals are worked out.
            caught, caught_squares = float(present[POSITIVES].sum()), float(squares[POSITIVES, bins].sum())
            labels = caught**2 / (caught_squares or 1)
            doubt = 1 + labels * (1 - of_positives) / (of_positives * max(self.samples[side], _LEAST_SAMPLES))
            squares[:UNLABELLED, bins] *= growth**2 * [[1], [doubt]]
            if wanted[POSITIVES] and not direct:
                left = (sum(wanted) * (sum(wanted) - caught) - wanted[NEGATIVES] ** 2) / wanted[POSITIVES] ** 2
                variance = max(float(squares[POSITIVES, bins].sum()) * left, wanted[NEGATIVES])
                squares[NEGATIVES, bins] *= variance / (squares[NEGATIVES, bins].sum() or 1)
            weights[:UNLABELLED, bins] = expected
            if amounts is not None:
                amounts[:UNLABELLED, bins] *= growth
        return Histogram(counts.edges, counts.rows, weights, squares, amounts)


def within_rows(negatives: float, positives: float, rows: list[int]) -> tuple[float, float]:
    """The nearest that one side's rows allow: no fewer than are labelled so, and no more than there are."""
    positives = min(max(positives, rows[POSITIVES]), rows[POSITIVES] + rows[UNLABELLED])
    return min(max(negatives, rows[NEGATIVES]), sum(rows) - positives), positives


def _remainder(left: Floats, occupied: Array) -> Floats:
    """By bin, with the same total. One positive may stand for more rows than its bin has, and takes those below."""
    from_the_top = np.maximum(tail_sums(left, axis=0), 0)
    from_the_top = np.minimum(np.maximum.accumulate(from_the_top[::-1])[::-1], from_the_top[0])
    kept = -np.diff(from_the_top, append=0) * occupied
    return np.asarray(kept * (from_the_top[0] / (kept.sum() or 1)))
