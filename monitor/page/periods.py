"""A version's history as points to draw, each over enough predictions to mean something."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from msgspec import Struct

from monitor.config.policy import Goal
from monitor.counts.arrays import Array
from monitor.counts.cohorts import FLAGGED, Cohorts
from monitor.counts.histogram import POSITIVES, UNLABELLED
from monitor.counts.point import Point
from monitor.engine.outcome_history import OutcomeHistory, wider
from monitor.labels.estimate import Basis
from monitor.labels.estimator import PeriodEstimator
from monitor.window.counted import merge_unobservable
from monitor.window.zones import silence_as_negatives

_POSITIVES_A_PERIOD = 100
_FEWEST_PERIODS, _MOST_PERIODS = 6, 100
_ENOUGH_IN = 0.5  # of the positives of a usual period, for an unsettled one to get ratios of its own


class Period(Struct, frozen=True):
    start: int
    end: int
    settled: bool
    predictions: int
    unlabelled: int  # even where silence counts as a negative
    basis: Basis
    doubt: str | None  # why there are no ratios
    figures: Point


@dataclass(frozen=True)
class Timeline:
    """Each prediction counts at the threshold that was in force when it was made."""

    outcomes: OutcomeHistory
    width: int  # of a cohort
    settled_to: int
    estimator: PeriodEstimator

    @cached_property
    def periods(self) -> list[Period]:
        """At round times. Those in which nothing was predicted are left out."""
        starts, merged_to = self.outcomes.starts, self.outcomes.merged_to
        if not len(starts):
            return []
        start, end = int(starts[0]), int(starts[-1]) + self.width
        middle = min(max(merged_to, start), end)
        cuts = {*self._cuts(start, middle, self.outcomes.grain), *self._cuts(middle, end, self.width)}
        return [self.over(*ends) for ends in pairwise(sorted(cuts)) if len(self.outcomes.between(*ends).starts)]

    @property
    def for_ratios(self) -> list[Period]:
        """A few early labels would swing the newest point, so unsettled periods are joined until enough have come."""
        settled = [period for period in self.periods if period.settled]
        unsettled = self.periods[len(settled) :]
        usual = [_positives(period) for period in settled[-_FEWEST_PERIODS:]] or [_POSITIVES_A_PERIOD]
        enough = max(_ENOUGH_IN * sum(usual) / len(usual), 1)
        cuts, seen = [period.end for period in unsettled[-1:]], 0
        for period in reversed(unsettled):
            if (seen := seen + _positives(period)) >= enough or period is unsettled[0]:
                cuts, seen = [period.start, *cuts], 0
        return settled + [self.over(*ends) for ends in pairwise(cuts)]

    def over(self, start: int, end: int) -> Period:
        part, settled = self.outcomes.between(start, end), end <= self.settled_to
        cohorts = Cohorts(part.starts, self.width, part.sums.map(lambda cells: self._as_settled(cells.T).T))
        estimate = self.estimator.estimate(cohorts, start, end, settled=settled)
        return Period(
            start,
            end,
            settled,
            int(part.sums.rows.sum()),
            int(part.sums.rows[..., UNLABELLED:].sum()),
            estimate.basis,
            estimate.doubt.message if estimate.doubt else None,
            estimate.point(Goal(), FLAGGED),
        )

    def labelled_share(self, start: int, end: int) -> float | None:
        rows = self.outcomes.between(start, end).sums.rows
        return float(rows[..., :UNLABELLED].sum() / rows.sum()) if rows.any() else None

    def _as_settled(self, by_class: Array) -> Array:
        negative = self.estimator.labelling.missing == "negative"
        return merge_unobservable(silence_as_negatives(by_class, by_class) if negative else by_class)

    def _cuts(self, start: int, end: int, width: int) -> set[int]:
        """Round times, and the end of what has settled. A round time too near another is left out."""
        if start == end:
            return set()
        part = self.outcomes.between(start, end)
        positives = int(part.sums.rows[:, :, POSITIVES].sum())

        def busy(width: int) -> list[int]:
            return [int(each) for each in np.unique(part.starts - part.starts % width)]

        while (count := len(busy(width))) > _MOST_PERIODS or (
            positives < _POSITIVES_A_PERIOD * count and len(busy(wider(width))) >= _FEWEST_PERIODS
        ):
            width = wider(width)
        fixed = {start, min(max(self.settled_to, start), end), end}
        regular = {cut for first in busy(width) for cut in (first, first + width) if start < cut < end}
        return fixed | {cut for cut in regular if all(abs(cut - other) >= width / 2 for other in fixed)}


def _positives(period: Period) -> int:
    return period.figures.tp + period.figures.fn
