"""A version's history as points to draw, each over enough predictions to mean something."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from msgspec import Struct

from monitor.config.model import ModelConfig
from monitor.config.policy import Goal
from monitor.counts.cohorts import FLAGGED, Cohorts
from monitor.counts.curve import Curve
from monitor.counts.histogram import POSITIVES, UNLABELLED, Histogram
from monitor.counts.point import Point, point
from monitor.labels.correction import Arrivals, corrected
from monitor.labels.selection import reweighted
from monitor.page.history import Record
from monitor.page.outcome_history import OutcomeHistory, wider
from monitor.window.cohorts import cohort_width

_POSITIVES_A_PERIOD = 100
_FEWEST_PERIODS, _MOST_PERIODS = 6, 120


class Period(Struct, frozen=True):
    start: int
    end: int
    settled: bool
    predictions: int
    unlabelled: int
    figures: Point


@dataclass(frozen=True)
class Timeline:
    record: Record
    model: ModelConfig
    arrivals: Arrivals | None
    selective: bool

    def periods(self) -> Iterator[Period]:
        course = self.record.course
        busy = np.flatnonzero(course.sums.rows.any(axis=(1, 2)))
        if not len(busy):
            return
        start, end = int(course.starts[busy[0]]), int(course.starts[busy[-1]]) + cohort_width(self.model)
        for since, until in pairwise(self._cuts(start, end)):
            part = course.part(slice(*course.starts.searchsorted([since, until])))
            raw = part.sums.map(lambda cells: np.pad(cells.sum(axis=0).T, ((0, 0), (0, 1)))).over(np.arange(3.0))
            settled = until <= self.record.settled_to
            known = self._estimate(raw, part, settled)
            figures = point(Curve(known or raw, Goal()), FLAGGED)
            counts = int(raw.rows.sum()), int(raw.rows[UNLABELLED].sum())
            yield Period(since, until, settled, *counts, figures if known else figures.without_ratios())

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

    def _estimate(self, raw: Histogram, part: OutcomeHistory, settled: bool) -> Histogram | None:
        """By the corrections that windows get, with a bin for each side. None if the ratios cannot be told."""
        if self.selective or not raw.rows.any():
            return None
        negative = self.model.missing_labels == "negative"
        estimate: Histogram | None = raw
        if not settled and self.arrivals:
            cohorts = Cohorts(part.starts, cohort_width(self.model), part.sums)
            estimate = corrected(raw, FLAGGED, cohorts, self.arrivals, silence_is_negative=negative)
        elif not settled and (negative or raw.rows[UNLABELLED].any()):
            return None
        if estimate and self.model.missing_labels == "at_random":
            return reweighted(estimate, FLAGGED)
        return estimate
