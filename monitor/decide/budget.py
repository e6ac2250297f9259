"""Sharing a version's `max_flag_rate` and `max_flags_per_day` among the segments that have thresholds of their own.

The version's threshold keeps the budget by itself. What its remaining rows leave goes to the segments, so that the
last flag gains as much in each (water-filling). Every "use" here is a share of the whole budget.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from monitor.config.policy import Costs, Goal
from monitor.counts.arrays import Array, Floats, tail_sums
from monitor.counts.curve import Curve
from monitor.counts.histogram import POSITIVES, UNLABELLED, Histogram
from monitor.counts.intervals import Z_TWO_SIDED
from monitor.decide.gain import ObjectiveGain
from monitor.decide.recommend import BudgetFloor, Recommendation
from monitor.decide.traffic import traffic_of_parts
from monitor.labels.estimator import Estimator

_Z_ROOM = 4.5
"""The standard errors of the flags by which a budget must be underused before thresholds go down to use it."""
_Z_SWAP = 3.0
"""The standard errors by which another sharing must gain, before flags go from one segment to another."""


@dataclass(frozen=True)
class Claim:
    """One segment's."""

    estimator: Estimator
    threshold: float  # where it stands
    advice: Recommendation  # without regard to the budget
    pinned: bool


def budget_floors(whole: Estimator, threshold: float, claims: Sequence[Claim]) -> list[BudgetFloor | None]:
    """The lowest threshold that each may take. `threshold` is the version's, which all other rows use.

    A segment is given only flags that are free already, so the budget holds while each moves at its own pace.
    """
    limits, edges = whole.policy.constraints, whole.windows.grid.edges
    if not claims or (limits.max_flag_rate is None and limits.max_flags_per_day is None):
        return [None] * len(claims)
    if (measured := _uses(whole, [claim.estimator for claim in claims])) is None:
        return [BudgetFloor(claim.threshold) for claim in claims]
    (*uses, of_the_rest), noise = measured
    shares = [_Share(claim, use, edges) for claim, use in zip(claims, uses, strict=True)]
    used, movable = np.array([each.used for each in shares]), np.array([not claim.pinned for claim in claims])
    wanted = np.array([each.use[each.best] for each in shares])
    free = 1 - of_the_rest[edges.searchsorted(threshold)] - used.sum()
    spare = free - min(Z_TWO_SIDED * noise, 0.5)
    if np.maximum(wanted - used, 0).sum() <= spare:
        return [None] * len(claims)

    if free < 0:  # all give way alike, which needs no labels
        allowed = np.where(movable, used * max(1 + spare / (used @ movable or 1), 0), used)
    else:
        allowed, traders = used.copy(), np.flatnonzero([each.trades for each in shares])
        if len(traders):
            room = max(spare, 0) if free > min(_Z_ROOM * noise, 0.75) else 0
            allowed[traders] = _traded([shares[place] for place in traders], max(spare, 0), room)
    daily = limits.max_flags_per_day is not None
    return [BudgetFloor(each.threshold_for(most), daily) for each, most in zip(shares, allowed.tolist(), strict=True)]


class _Share:
    """What a segment uses and gains at each edge of the grid."""

    def __init__(self, claim: Claim, use: Floats, edges: Floats) -> None:
        self.use, self._claim, self._edges = use, claim, edges
        advice = claim.advice
        self.here = int(edges.searchsorted(claim.threshold))
        self.best = self.here if advice.best is None else int(edges.searchsorted(advice.best))
        self.used, self.trades = float(use[self.here]), not (claim.pinned or advice.hold)

    def edge_for(self, most: float) -> int:
        return self.here if most == self.used else int(np.argmax(self.use <= most))

    def threshold_for(self, most: float) -> float:
        return float(self._edges[min(self.edge_for(most), len(self._edges) - 2)])

    def curve_at(self, chance: float) -> Curve:
        """Its merit is the costs saved, or else the positives caught beyond this chance for each flag."""
        estimator, catching = self._claim.estimator, Goal(objective="cost", costs=Costs(fn=1 - chance, fp=chance))
        goal = estimator.policy if estimator.policy.objective == "cost" else catching
        return Curve(estimator.latest.evidence.histogram, goal)

    @cached_property
    def curve(self) -> Curve:
        return self.curve_at(0)

    @cached_property
    def scale(self) -> float:
        """From the labels that its evidence has, to its share of the traffic."""
        return float(self.use[0] / self.curve.histogram.weights[:UNLABELLED].sum())

    @cached_property
    def highest(self) -> int:
        """The highest edge that keeps `min_recall`."""
        least = self._claim.estimator.policy.constraints.min_recall or 0
        return max(int(np.flatnonzero(self.curve.outcomes.recall >= least)[-1]), self.best)

    def use_at(self, price: float) -> float:
        """Where the gain, less a price for each flag, is greatest."""
        options = slice(self.best, self.highest + 1)
        return float(self.use[options][np.argmax(self.curve.merit[options] * self.scale - price * self.use[options])])


def _traded(shares: list[_Share], spare: float, room: float) -> Floats:
    """What each may use. `spare` is free to take, and `room` is that or 0, by whether it alone is worth a move."""
    used = np.array([each.used for each in shares])
    needed = np.array([each.use[each.highest] for each in shares])
    plan = _water_filled(shares, used.sum() + spare)
    short = (used < needed).any() and needed.sum() <= used.sum() + spare
    if not short and not _gains(shares, _water_filled(shares, used.sum())):
        plan, spare = np.maximum(plan, used), room
    more = np.maximum(plan - used, 0)
    return np.asarray(np.minimum(plan, used) + more * min(spare / (more.sum() or 1), 1))


def _water_filled(shares: list[_Share], total: float) -> Floats:
    """By bisection on the logarithm of a flag's price. The two sharings that bracket the total are then mixed."""
    low, high = -50.0, 50.0
    for _ in range(20):
        middle = (low + high) / 2
        low, high = (middle, high) if sum(each.use_at(math.exp(middle)) for each in shares) > total else (low, middle)
    more, fewer = (np.array([each.use_at(math.exp(end)) for each in shares]) for end in (low, high))
    if fewer.sum() > total:
        return np.asarray(fewer * total / fewer.sum())
    return np.asarray(fewer + (more - fewer) * min((total - fewer.sum()) / ((more - fewer).sum() or 1), 1))


def _gains(shares: list[_Share], plan: Floats) -> bool:
    """The flags are as many as before, so positives count only beyond their share among the rows that change sides."""
    moves = [(each, each.here, each.edge_for(most)) for each, most in zip(shares, plan.tolist(), strict=True)]
    moved = np.sum([each.curve.histogram.weights[:, min(a, b) : max(a, b)].sum(axis=1) for each, a, b in moves], axis=0)
    chance, value, variance = float((moved[POSITIVES] + 1) / (moved[:UNLABELLED].sum() + 2)), 0.0, 0.0
    for each, before, after in moves:
        last = len(each.curve.merit) - 1
        gain = ObjectiveGain(each.curve_at(chance)).gain(min(before, last), min(after, last))
        value, variance = value + gain.value * each.scale, variance + (gain.error * each.scale) ** 2
    return value > _Z_SWAP * math.sqrt(variance)


def _uses(whole: Estimator, segments: list[Estimator]) -> tuple[Floats, float] | None:
    """[each segment and then the rest, edge], by the tighter limit; and the standard error of their sum.

    None while a daily budget cannot be judged.
    """
    limits, edges, by_limit = whole.policy.constraints, whole.windows.grid.edges, []
    if limits.max_flag_rate is not None:
        counts = [each.latest.detail(whole.latest.start) for each in (whole, *segments)]
        everyone, *own = (_flags(each, len(edges), like=counts[0]) for each in counts)
        newest = [_flags(each.latest.estimate.histogram, len(edges), like=counts[0]) for each in segments]
        flags = [rates * size[0] / (rates[0] or 1) for rates, size in zip(newest, own, strict=True)]
        allowed = max(limits.max_flag_rate * everyone[0], 1e-9)
        expected = max(limits.max_flag_rate * whole.latest.estimate.histogram.rows.sum(), 1)
        by_limit.append((np.array([*flags, everyone - sum(own)]) / allowed, expected**-0.5))
    if limits.max_flags_per_day is not None:
        parts = traffic_of_parts(whole, [partial(whole.windows.histogram, each.series) for each in (whole, *segments)])
        if parts is None:
            return None
        flags, days = [part.flagged(edges) for part in (*parts[1:], parts[0].without(parts[1:]))], parts[0].days
        expected = limits.max_flags_per_day * min(days, 1)
        by_limit.append((np.array(flags) / (limits.max_flags_per_day * days), expected**-0.5))
    return np.max([use for use, _ in by_limit], axis=0), max(noise for _, noise in by_limit)


def _flags(histogram: Histogram, length: int, *, like: Histogram) -> Array:
    """At each edge. As in a flag rate, weights count only where no prediction lacks a label."""
    present = (histogram.rows if like.rows[UNLABELLED].any() else histogram.weights).sum(axis=0)
    return tail_sums(np.pad(present, (0, length - len(present))), axis=0)
