"""What the rules of one decision share at one bucket edge."""

from functools import cached_property

import numpy as np

from monitor.config.duration import Duration
from monitor.config.times import DAY, SECOND
from monitor.counts.arrays import Ints
from monitor.labels.estimator import Estimator, ModelLabels
from monitor.window.spans import Span, spans, tuned_span


class RuleInputs:
    """It is good only until the counts change."""

    def __init__(self, labels: ModelLabels, accepted: int | None) -> None:
        self.labels, self.statistics, self.accepted = labels, labels.statistics, accepted or 0
        statistics = self.statistics
        self.model, self.decision, self.pace = statistics.model, statistics.decision, statistics.cadence
        self.sides, self.versions, self.tuned_span = statistics.sides, statistics.versions, statistics.tuned_span
        self.flow, self.ledger, self.outages = statistics.feed, statistics.windows.ledger, labels.history.outages
        self.now = self.flow.now

    def estimator(self, version: str) -> Estimator:
        return self.labels.of(version)

    @property
    def trusted(self) -> list[bool]:
        """By measure: whether the labels can stand for all of its predictions."""
        for_all, for_flagged = self.labels.trusted
        return [for_all, for_flagged, for_all]

    @cached_property
    def latest_span(self) -> Span:
        """The shortest stretch up to now that the windows' ends mark off, and that takes in every time of day.

        A recent window of one bucket will not do, as it has only just begun.
        """
        every, end = spans(self.model, self.statistics.now), tuned_span(self.model, self.now, "recent").end
        starts = [each.start for each in every if each.view == "recent" and each.window >= self.pace.period]
        starts += [cut for each in every for cut in (each.start, each.end) if cut <= self.now - DAY]
        start = max((each for each in starts if each < self.now), default=self.tuned_span.start)
        return Span(Duration(f"{(end - start) // SECOND}s"), "recent", end)

    @cached_property
    def edges(self) -> Ints:
        """Of the blocks."""
        return np.append(self.flow.starts[self.statistics.block_cuts], self.now)
