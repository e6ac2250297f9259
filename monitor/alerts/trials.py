"""Recall, precision and cost in one form: successes and failures, as if labels came at once and had no weights."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from monitor.counts.arrays import Array, Floats, Mask
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED
from monitor.counts.sums import Sums
from monitor.labels.arrivals import Arrivals

OUTCOMES = ("tn", "fn", "fp", "tp")
"""Side by class, flattened."""

RECALL, PRECISION, COST = range(3)
"""The measures."""

_MEMBERS = np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]], np.float64)  # [measure, outcome]
_POSITIVE = np.array([False, True, False, True])
_WIDEST_BRACKET = 1.5
"""A block is left out while the doubt about its labels' arrival spans a greater factor in the odds."""


class Counts(NamedTuple):
    good: Floats
    bad: Floats


@dataclass(frozen=True)
class Trials:
    """By [measure, series, block]. Doubt about the labels still to come is settled once each way."""

    lenient: Counts
    harsh: Counts

    def where(self, mask: Mask) -> "Trials":
        return Trials(*(Counts(good * mask, bad * mask) for good, bad in (self.lenient, self.harsh)))


def merits(prices: Floats) -> Floats:
    """[measure, outcome], from 0 to 1. A measure is the mean merit of its outcomes; for cost, the cheapest has 1."""
    return np.array([[0, 0, 0, 1], [0, 0, 0, 1], (prices.max() - prices) / (np.ptp(prices) or 1)])


def to_trials(blocks: Sums, arrived: Arrivals, merit: Floats, *, silence_is_negative: bool) -> Trials:
    """`blocks` is by [series, block, side, class], and `arrived` by block.

    Each outcome's count is divided by the share that has come (Horvitz-Thompson). A block is then scaled down to the
    number of plain trials that would be as precise, which gives the score of the likelihood at equal age.
    """
    weights, squares = (_by_outcome(sums, silence_is_negative) for sums in (blocks.weights, blocks.squares))
    members, gains = _MEMBERS, _MEMBERS * merit
    if silence_is_negative:  # a positive that comes takes the place of a negative
        members, gains = _less_negatives(members), _less_negatives(gains)
    least, most, usable = _brackets(arrived, members, gains, silence_is_negative)

    # A first estimate of the outcomes' frequencies, to tell how noisy a block is.
    middle = (least + most) / 2
    traffic = weights[0].sum(axis=1) + 1e-9
    totals = weights.sum(axis=1) + 0.5
    units = (squares.sum(axis=1) + 0.5) / totals  # the typical weight
    frequency = totals / (traffic @ middle / traffic.sum())[:, None]  # [measure, series, outcome]
    if silence_is_negative:
        frequency[..., ~_POSITIVE] = np.maximum(frequency[..., ~_POSITIVE] - frequency[..., _POSITIVE], 0.5)
    frequency /= (frequency * _MEMBERS[:, None]).sum(axis=2, keepdims=True)
    mean = np.clip((frequency * (_MEMBERS * merit)[:, None]).sum(axis=2, keepdims=True), 1e-9, 1 - 1e-9)
    swing = gains[:, None] - mean * members[:, None]  # what one more label does to a block's residual
    settled = (frequency * units * _MEMBERS[:, None] * (merit[:, None] - mean) ** 2).sum(axis=2, keepdims=True)
    waiting = (frequency * units * swing**2) @ (1 / middle - 1).transpose(0, 2, 1)
    worth = usable[:, None] * mean * (1 - mean) / (settled + waiting)

    def counts(favourable: Floats, unfavourable: Floats) -> Counts:
        shares = np.where(swing[:, :1] > 0, favourable, unfavourable)
        good, total = (np.einsum("sbo,mbo->msb", weights, each[:, None] / shares) * worth for each in (gains, members))
        return Counts(good, total - good)

    return Trials(lenient=counts(least, most), harsh=counts(most, least))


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
