"""What the rules of one decision share at one bucket edge."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.config.duration import Duration
from monitor.config.times import DAY, SECOND
from monitor.counts.arrays import Floats, Ints
from monitor.counts.cohorts import FLAGGED, UNFLAGGED
from monitor.counts.histogram import UNLABELLED
from monitor.engine.model_state import ModelState
from monitor.labels.delays import DelayCurves
from monitor.labels.estimates import Assessment
from monitor.labels.feed import Arrived, Feed
from monitor.labels.recurrence import Recurrence
from monitor.window.cadence import Cadence
from monitor.window.sides import Sides
from monitor.window.spans import Span, spans, tuned_span

_AMPLE_COVERAGE = 0.75
_LOPSIDED = 0.1


@dataclass(frozen=True)
class Habits:
    """How a model's labels come. It changes slowly, so it is learned once a tick."""

    sides: Sides  # the counts that it was learned from
    curves: DelayCurves
    lumpiness: Floats
    trusted: list[bool]  # by measure: whether the labels can stand for all of its predictions
    recurrence: Recurrence | None  # with recurring ids


class RuleInputs:
    """It is good only until the engine changes."""

    def __init__(self, watch: ModelState, decision: str, now: int, pace: Cadence, habits: Habits | None) -> None:
        """Without `habits` that fit the counts, they are learned afresh."""
        self._exact_now, now = now, now - now % watch.model.step  # the settled windows may slide between two edges
        self.watch, self.model, self.decision, self.now, self.pace = watch, watch.model, decision, now, pace
        self.sides, self.versions = watch.windows.sides[decision], list(watch.ledger.catalogue.versions)
        self.tuned_span = tuned_span(self.model, self._exact_now)
        self._numbers = np.array(list(watch.ledger.catalogue.versions.values()), np.intp)
        self._assessments: dict[str, Assessment] = {}

        start = self.tuned_span.start
        starts = np.arange(start // pace.cohort, max(-(-now // pace.cohort), start // pace.cohort + 1)) * pace.cohort
        labels = self.sides.arrivals.by_time(self._numbers, start, now + self.model.horizon + self.model.step)
        negative = self.model.missing_labels == "negative"
        cohorts = self.sides.stacked(self._numbers, starts)
        self.flow = Feed(now, self.model.horizon, negative, starts, pace.cohort, cohorts, labels)
        self.habits = habits if habits and habits.sides is self.sides else self._learn()

    def assessment(self, version: str) -> Assessment:
        if version not in self._assessments:
            self._assessments[version] = Assessment(self.watch, version, self.decision, self._exact_now)
        return self._assessments[version]

    @cached_property
    def latest_span(self) -> Span:
        """The shortest stretch up to now that the windows' ends mark off, and that takes in every time of day.

        A recent window of one bucket will not do, as it has only just begun.
        """
        every, end = spans(self.model, self._exact_now), tuned_span(self.model, self.now, "recent").end
        starts = [each.start for each in every if each.view == "recent" and each.window >= self.pace.period]
        starts += [cut for each in every for cut in (each.start, each.end) if cut <= self.now - DAY]
        start = max((each for each in starts if each < self.now), default=self.tuned_span.start)
        return Span(Duration(f"{(end - start) // SECOND}s"), "recent", end)

    @cached_property
    def cuts(self) -> Ints:
        return self.pace.block_cuts(self.flow.starts)

    @cached_property
    def edges(self) -> Ints:
        """Of the blocks."""
        return np.append(self.flow.starts[self.cuts], self.now)

    def arrived(self, version: str) -> Arrived:
        """By block: the mean of its cohorts' shares, by this version's traffic."""
        sizes, by_cohort = self.flow.sizes[self.versions.index(version)] + 1e-9, self._arrived
        least, most = np.add.reduceat(np.array([by_cohort.least, by_cohort.most]) * sizes, self.cuts, axis=2)
        totals = np.add.reduceat(sizes, self.cuts)
        return Arrived(least / totals, most / totals, by_cohort.in_step)

    @cached_property
    def _arrived(self) -> Arrived:
        return self.flow.arrived(self.habits.curves, self.habits.lumpiness)

    def _learn(self) -> Habits:
        triangle = self.sides.arrivals.triangle(self._numbers, self.tuned_span.start, self.now)
        curves = DelayCurves.learn(triangle, min(self.flow.last_end(self.flow.all_labels), self.now))
        recent = tuned_span(self.model, self.now, "recent")
        recurrence = Recurrence.learn(self.watch.ledger, self.flow, recent) if self.model.recurring_ids else None
        return Habits(self.sides, curves, self.flow.lumpiness(), self._trusted(), recurrence)

    def _trusted(self) -> list[bool]:
        """Precision needs labels only for what is flagged. Before anything settles, the oldest period must tell."""
        flow, negative = self.flow, self.flow.silence_is_negative
        first = int(flow.starts[np.argmax(flow.predictions > 0)])
        oldest = flow.starts < max(self.tuned_span.end, first + self.pace.period)
        labelled = flow.cohorts.weights[:, oldest, :, :UNLABELLED].sum(axis=(0, 1, 3))
        coverage = labelled / np.maximum(flow.cohorts.rows[:, oldest].sum(axis=(0, 1, 3)), 1)
        if first < self.tuned_span.end:
            selective = any(self.assessment(version).tuned.doubt for version in self.versions)
        elif self.model.missing_labels == "at_random":
            selective = True  # there is no coverage to correct by yet
        else:
            selective = not negative and coverage[UNFLAGGED] < _LOPSIDED * coverage[FLAGGED]
        reviewed = not negative and bool(coverage[FLAGGED] >= _AMPLE_COVERAGE)
        return [not selective, not selective or reviewed, not selective]
