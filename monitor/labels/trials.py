"""Recall, precision and cost over time, as successes and failures: as if labels came at once and had no weights."""

from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints, Mask
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED
from monitor.counts.sums import Sums
from monitor.labels.arrivals import Arrivals
from monitor.labels.estimator import Estimator, ModelLabels
from monitor.labels.statistics import LabelStatistics

OUTCOMES = ("tn", "fn", "fp", "tp")  # side by class, flattened
RECALL, PRECISION, COST = range(3)  # the measures
GOOD, BAD = range(2)

_MEMBERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]], np.float64)  # [measure, outcome]
_POSITIVE = np.array([False, True, False, True])
_WIDEST_BRACKET = 1.5
"""A block is left out while the doubt about its labels' arrival spans a greater factor in the odds."""


@dataclass(frozen=True)
class Trials:
    """Counts are by [good or bad, measure, series, block]. A block is a run of predictions, from its edge to the next.

    It is unclear how many labels are still to come. `lenient` assumes the number that is best for the model, and
    `harsh` the worst.
    """

    edges: Ints
    lenient: Floats
    harsh: Floats

    def where(self, mask: Mask) -> "Trials":
        return Trials(self.edges, self.lenient * mask, self.harsh * mask)


def share(counts: Floats) -> Floats:
    """Of successes. The first axis is good or bad."""
    return np.asarray(counts[GOOD] / np.maximum(counts[GOOD] + counts[BAD], 1e-12))


def figure(level: float, measure: int, prices: Floats) -> float:
    """The ratio, or the cost for each prediction, that a share of successes stands for."""
    return float(prices.max() - level * np.ptp(prices) if measure == COST else level)


def trusted_measures(labels: ModelLabels) -> Mask:
    """By measure: whether the labels can stand for all of its predictions."""
    for_all, for_flagged = labels.trusted
    return np.array([for_all, for_flagged, for_all])


def held_trials(labels: ModelLabels, version: str, series: Ints, prices: Floats) -> Trials:
    """Of a version's series, the whole first. `prices` are by outcome. A block whose labels mislead has no trials."""
    statistics, feed = labels.statistics, labels.statistics.feed
    edges = np.append(feed.starts[statistics.block_cuts], feed.now)
    blocks = statistics.sides.stacked(series, feed.starts, statistics.block_cuts)
    if statistics.model.missing_labels == "at_random":
        blocks = blocks.weighed(_rows_for_each_label(feed.cohorts, feed.starts < statistics.tuned_span.end))
    # A measure is the mean merit of its outcomes, from 0 to 1. For cost, the cheapest has 1.
    merit = np.array([[0, 0, 0, 1], [0, 0, 0, 1], (prices.max() - prices) / (np.ptp(prices) or 1)])
    counts = _effective_counts(blocks, _arrivals_by_block(statistics, version), merit, feed.silence_is_negative)
    wanted = (trusted_measures(labels) & [True, True, bool(np.ptp(prices))])[:, None, None]
    wanted = wanted & ~statistics.model.excludes(edges[:-1], edges[1:])
    if feed.silence_is_negative and (labels.of(version).latest.shifted_at or 0) < statistics.tuned_span.end:
        # With the scores as they were, a fall in precision alone is a lack of positives, which may only be late.
        wanted[PRECISION] &= edges[:-1] < statistics.tuned_span.end
    for outage in labels.history.outages:
        wanted = wanted & ~outage.touches(edges[:-1], edges[1:])
    return Trials(edges, *counts).where(wanted)


def effective_positives(estimator: Estimator) -> float:
    """Kish's effective number in the tuned window, with one more of the heaviest side's, which it may lack by luck."""
    cohorts, tuned = estimator.statistics.feed.cohorts, estimator.tuned.histogram
    weights, squares = (sums[..., : UNLABELLED + 1].sum(axis=(0, 1, 3)) for sums in (cohorts.weights, cohorts.squares))
    heaviest = (squares / np.maximum(weights, 1e-9)).max()
    return float((tuned.weights[POSITIVES].sum() + heaviest) ** 2 / (tuned.squares[POSITIVES].sum() + heaviest**2))


def _arrivals_by_block(statistics: LabelStatistics, version: str) -> Arrivals:
    """Means over each side's own predictions. A cohort with none has nothing to wait for, and must not count.

    Where silence is negative, only older cohorts' labels show how many more may come. If they are n, a share of
    3 / n may take longer than any has yet (the rule of three). A cohort is complete once labels of any outcome have
    come a horizon after it, however long a rare outcome has been silent.
    """
    arrivals, feed, cuts = statistics.arrivals(version), statistics.feed, statistics.block_cuts
    shares = np.array([arrivals.share, arrivals.least, arrivals.most])[..., : len(feed.starts)]
    if feed.silence_is_negative:
        older = feed.cohorts.rows[..., POSITIVES].sum(axis=0).cumsum(axis=0).T.repeat(2, axis=0)
        shares[1] *= older / (older + 3)
        shares[..., feed.starts + feed.width + feed.horizon < min(feed.heard_to.max(), feed.now)] = 1
    sizes = statistics.cohorts(version).sizes[: len(feed.starts)].T.repeat(2, axis=0) + 1e-9
    expected, least, most = np.add.reduceat(shares * sizes, cuts, axis=2) / np.add.reduceat(sizes, cuts, axis=1)
    return Arrivals(expected, least, most, arrivals.in_step)


def _rows_for_each_label(cohorts: Sums, settled: Mask) -> Floats:
    """[side, 1], for labels missing at random."""
    labelled = cohorts.weights[:, settled, :, :UNLABELLED].sum(axis=(0, 1, 3))
    return np.asarray((cohorts.rows[:, settled].sum(axis=(0, 1, 3)) + 1) / (labelled + 1))[:, None]


def _effective_counts(blocks: Sums, arrived: Arrivals, merit: Floats, silence_is_negative: bool) -> list[Floats]:
    """Lenient and harsh. `blocks` is by [series, block, side, class], and `arrived` by block.

    Each outcome's count is divided by the share that has come (Horvitz-Thompson). A block is then scaled down to the
    number of plain trials that would be as precise, which gives the score of the likelihood at equal age.
    """
    weights, squares = (_by_outcome(sums, silence_is_negative) for sums in (blocks.weights, blocks.squares))
    members, gains = _MEMBERS, _MEMBERS * merit
    if silence_is_negative:  # a positive that comes takes the place of a negative
        members, gains = _less_negatives(members), _less_negatives(gains)
    least, most, usable = _brackets(arrived, members, gains, silence_is_negative)

    # How noisy a block is follows from each outcome's typical weight and its frequency, by [measure, series, outcome].
    middle, traffic, totals = (least + most) / 2, weights[0].sum(axis=1) + 1e-9, weights.sum(axis=1)
    units = _typical_weights(totals, squares.sum(axis=1))
    come = (traffic @ middle / traffic.sum())[:, None]
    frequency = (totals + units / 2) / come
    if silence_is_negative:  # negatives are what the positives leave, which is known only to a standard error
        positives, error = (
            frequency[..., _POSITIVE],
            (np.sqrt((totals + units) * units * np.maximum(1 - come, 0)) / come),
        )
        frequency[..., ~_POSITIVE] = np.maximum(frequency[..., ~_POSITIVE] - positives, error[..., _POSITIVE])
        frequency = np.maximum(frequency, units / 2)
    frequency /= (frequency * _MEMBERS[:, None]).sum(axis=2, keepdims=True)
    mean = np.clip((frequency * (_MEMBERS * merit)[:, None]).sum(axis=2, keepdims=True), 1e-9, 1 - 1e-9)
    swing = gains[:, None] - mean * members[:, None]  # what one more label does to a block's residual
    settled = (frequency * units * _MEMBERS[:, None] * (merit[:, None] - mean) ** 2).sum(axis=2, keepdims=True)
    waiting = (frequency * units * swing**2) @ (1 / middle - 1).transpose(0, 2, 1)
    worth = usable[:, None] * mean * (1 - mean) / (settled + waiting)

    helps, parts = swing[:, :1] > 0, np.array([gains, members - gains])[:, :, None]
    return [
        np.einsum("sbo,gmbo->gmsb", weights, parts / shares) * worth
        for shares in (np.where(helps, least, most), np.where(helps, most, least))
    ]


def _typical_weights(weights: Floats, squares: Floats) -> Floats:
    """[series, outcome]. Few or none of its labels may have come, so one row typical of its side is added."""
    side_weights, side_squares = (each.reshape(-1, 2, 2).sum(axis=2).repeat(2, axis=1) for each in (weights, squares))
    of_side = (side_squares + 1e-9) / (side_weights + 1e-9)
    return np.asarray((squares + of_side**2) / (weights + of_side))


def _by_outcome(sums: Array, silence_is_negative: bool) -> Floats:
    """[series, block, outcome]. Where silence is negative, a negative's place holds all the observable rows."""
    cells = sums[..., :UNLABELLED].astype(np.float64)
    if silence_is_negative:
        cells[..., NEGATIVES] += sums[..., POSITIVES] + sums[..., UNLABELLED]
    return cells.reshape(*sums.shape[:2], len(OUTCOMES))


def _less_negatives(by_outcome: Floats) -> Floats:
    return np.where(_POSITIVE, by_outcome - np.roll(by_outcome, 1, axis=1), by_outcome)


def _brackets(
    arrived: Arrivals, members: Floats, gains: Floats, silence_is_negative: bool
) -> tuple[Floats, Floats, Mask]:
    """The least and most that has come, by [measure, block, outcome], and the blocks where the two are close."""
    counted = (members != 0) | (gains != 0)
    awaited = counted & _POSITIVE if silence_is_negative else counted
    in_step = (arrived.in_step | ~(counted[:, None] & counted[:, :, None])).all(axis=(1, 2))
    awaited = awaited & ~(in_step & (awaited == counted).all(axis=1))[:, None]  # equal shares cancel
    least, most = (np.where(awaited[:, None], np.maximum(share.T, 1e-9), 1) for share in (arrived.least, arrived.most))
    ratios = np.sort(most / least, axis=2)
    return least, most, (ratios[..., -1] * ratios[..., -2] < _WIDEST_BRACKET) & (least.min(axis=2) > 1e-9)
