"""A version's history as points to draw, each over enough predictions to mean something."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from msgspec import Struct

from monitor.config.model import ModelConfig
from monitor.config.policy import Goal
from monitor.counts.cohorts import FLAGGED, Cohorts
from monitor.counts.histogram import POSITIVES, UNLABELLED
from monitor.counts.point import Point
from monitor.labels.estimate import Basis
from monitor.labels.estimator import PeriodEstimator
from monitor.page.history import Record
from monitor.page.outcome_history import wider
from monitor.window.cohorts import cohort_width

_POSITIVES_A_PERIOD = 100
_FEWEST_PERIODS, _MOST_PERIODS = 6, 120


class Period(Struct, frozen=True):
    start: int
    end: int
    settled: bool
    predictions: int
    unlabelled: int
    basis: Basis
    doubt: str | None  # why there are no ratios
    figures: Point


@dataclass(frozen=True)
class Timeline:
    record: Record
    model: ModelConfig
    estimator: PeriodEstimator

    def periods(self) -> Iterator[Period]:
        course = self.record.course
        busy = np.flatnonzero(course.sums.rows.any(axis=(1, 2)))
        if not len(busy):
            return
        start, end = int(course.starts[busy[0]]), int(course.starts[busy[-1]]) + cohort_width(self.model)
        for since, until in pairwise(self._cuts(start, end)):
            part = course.part(slice(*course.starts.searchsorted([since, until])))
            cohorts, settled = (
                Cohorts(part.starts, cohort_width(self.model), part.sums),
                until <= self.record.settled_to,
            )
            estimate = self.estimator.estimate(cohorts, since, until, settled=settled)
            rows = estimate.histogram.rows
            yield Period(
                since,
                until,
                settled,
                int(rows.sum()),
                int(rows[UNLABELLED].sum()),
                estimate.basis,
                estimate.doubt.message if estimate.doubt else None,
                estimate.point(Goal(), FLAGGED),
            )

    def _cuts(self, start: int, end: int) -> list[int]:
        """Round times, and the end of what has settled. None leaves a sliver."""
        course, length = self.record.course, end - start
        positives = max(int(course.sums.rows[:, :, POSITIVES].sum()), 1)
        width = course.grain
        while length / width > _MOST_PERIODS or (
            positives * width / length < _POSITIVES_A_PERIOD and length / wider(width) >= _FEWEST_PERIODS
        ):
            width = wider(width)
        fixed = {start, min(max(self.record.settled_to, start), end), end}
        regular = range(start - start % width + width, end, width)
        return sorted(fixed | {cut for cut in regular if all(abs(cut - other) >= width / 2 for other in fixed)})
