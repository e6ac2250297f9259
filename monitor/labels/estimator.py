"""The estimates of one version and decision, for any window of its whole series or of a segment."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from monitor.counts.arrays import Floats, Ints
from monitor.counts.cohorts import FLAGGED, UNFLAGGED, Cohorts
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram
from monitor.counts.occupied import occupied
from monitor.labels import selection
from monitor.labels.correction import Correction, Pending
from monitor.labels.estimate import Estimate, Labelling, during, estimate, estimate_whole
from monitor.labels.history import LabelHistory
from monitor.labels.latest import LatestStretch
from monitor.labels.outages import Outage
from monitor.labels.selection import Doubt
from monitor.labels.statistics import LabelStatistics
from monitor.window.series import OTHER, Series
from monitor.window.spans import Span, span

_LOPSIDED = 0.1  # the coverage of unflagged predictions over that of flagged ones


@dataclass(frozen=True)
class PeriodEstimator:
    """For the predictions of any period, counted by side. It holds no counts, so any thread may use it."""

    labelling: Labelling
    outages: tuple[Outage, ...]
    correction: Correction | None

    def estimate(self, cohorts: Cohorts, start: int, end: int, *, settled: bool) -> Estimate:
        """In `cohorts`, silence counts as it will once settled. The threshold is at edge 1."""
        counts = as_settled = cohorts.sums.map(lambda cells: cells.sum(axis=0).T).by_sides()
        if not settled and self.labelling.missing == "negative":
            counts = selection.silence_as_unlabelled(counts)
        pending = None if settled else Pending(as_settled, cohorts, self.correction)
        return estimate(counts, FLAGGED, during(self.labelling, self.outages, start, end), pending)


class Estimator:
    """For the rows of one threshold: a version's, or those with one `value` of `thresholds_by`.

    Each part is worked out when first needed. It is good only until the counts change.
    """

    def __init__(self, labels: "ModelLabels", version: str, value: str = "") -> None:
        self.labels, self.statistics, self.version, self.value = labels, labels.statistics, version, value
        statistics = self.statistics
        self.model, self.windows, self.sides = statistics.model, statistics.windows, statistics.sides
        self.decision, self.now, self.tuned_span = statistics.decision, statistics.now, statistics.tuned_span
        self.series = self.windows.ledger.catalogue.numbers[self._series_in(version)]
        self.policy, self.threshold = self.model.policy(version, self.decision), self.sides.in_force.of(version, value)
        self.policy = self.policy.without_flag_budget() if value else self.policy  # that is shared
        self.mixed = not value and bool(self.sides.in_force.of_segments(version))  # whether some rows have another
        self._last: tuple[int, Span, Estimate] | None = None  # a settled view is asked for again by the recent one
        self._cluster_sizes: dict[Span, float] = {}

    @cached_property
    def tuned(self) -> Estimate:
        """The longest settled window of the whole series. Smaller samples inherit what it shows of selection."""
        labelling = self.labels.of(self.version).labelling if self.value else self.labels.labelling
        labelling = during(labelling, self.outages, self.tuned_span.start, self.tuned_span.end)
        heard = self.cohorts.sums.rows[self.cohorts.starts < self.tuned_span.end, :, NEGATIVES].sum(axis=0)
        if self.mixed:  # selection shows at the thresholds that rows were judged by
            judged = self._histogram(self.series, self.tuned_span, judged=True)
            doubt = estimate_whole(judged, judged.edge(self.threshold), labelling, heard).doubt
            labelling = replace(labelling, doubt=doubt)
        counts = self._histogram(self.series, self.tuned_span)
        return estimate_whole(counts, counts.edge(self.threshold), labelling, heard)

    @cached_property
    def baseline(self) -> Estimate:
        """`tuned`, without the predictions that are excluded."""
        if not self.model.excludes(self.tuned_span.start, self.tuned_span.end):
            return self.tuned
        return self.latest.over(self.latest.slots.starts + self.latest.slots.width <= self.tuned_span.end)

    @cached_property
    def segments(self) -> list["Estimator"]:
        """Of a version: the values of `thresholds_by` that have a threshold, or the positives for one."""
        if self.value or not (field := self.model.thresholds_by):
            return []
        numbers, own = self.windows.ledger.catalogue.numbers, self.sides.in_force.of_segments(self.version)
        held = sorted(each for each in numbers if each[:2] == (self.version, field) and each.value != OTHER)
        counted = self.sides.stacked(np.array([numbers[each] for each in held], np.intp), self.cohorts.starts)
        enough = counted.rows[..., POSITIVES].sum(axis=(1, 2)) >= self.policy.guardrails.min_positives
        chosen = (each.value for each, has in zip(held, enough, strict=True) if has or each.value in own)
        return [self.labels.of(self.version, value) for value in chosen]

    def in_force_at(self, times: Ints) -> Floats:
        return self.sides.in_force.at(self.version, times, self.value)

    @cached_property
    def covered_from(self) -> int:
        """Nothing is known of the time before: it has expired, or precedes the stream."""
        return max(self.windows.ledger.floor, self.windows.began_at(self.now))

    @cached_property
    def cohorts(self) -> Cohorts:
        """All that its series holds."""
        if self.value:
            return self.sides.cohorts(self.series, self.tuned_span.start, self.latest.end)
        return self.statistics.cohorts(self.version)

    @cached_property
    def correction(self) -> Correction | None:
        if not self.value:
            return self.statistics.correction(self.version)
        shared = self.labels.of(self.version).correction
        return shared and replace(shared, served=self.in_force_at(self.cohorts.starts))

    @cached_property
    def latest(self) -> LatestStretch:
        return LatestStretch(self)

    @cached_property
    def labelling(self) -> Labelling:
        """With any selection that its settled labels show, or while it has few, another version's."""
        return self._labelling(self.tuned, self.reference.tuned)

    @cached_property
    def reference(self) -> "Estimator":
        version = self.statistics.reference_version(self.version)
        held = self._series_in(version) in self.windows.ledger.catalogue.numbers
        return self.labels.of(version, self.value) if held else self

    @property
    def periods(self) -> PeriodEstimator:
        return PeriodEstimator(self.labelling, self.outages, self.correction)

    def estimate(self, series: int, window: Span) -> Estimate:
        """For the whole series or one of its segments."""
        if (series, window) == (self.series, self.tuned_span):
            return self.tuned
        if self._last is None or self._last[:2] != (series, window):
            counts = self._histogram(series, window)
            unsettled = window.view == "recent" and self.model.missing_labels == "negative"
            as_settled = self._histogram(series, window, as_settled=True) if unsettled else counts
            self._last = series, window, self._of(series, window, counts, as_settled, by_score=True)
        return self._last[2]

    def judged(self, series: int, window: Span) -> Estimate:
        """Like `estimate`, with each row judged by its own threshold. It is good only at `threshold`."""
        if not self.mixed:
            return self.estimate(series, window)
        counts = self._histogram(series, window, judged=True)
        as_settled = self._histogram(series, window, judged=True, as_settled=True)
        return self._of(series, window, counts, as_settled, by_score=True)

    def served(self, series: int, window: Span) -> Estimate | None:
        """The decisions as they were served, with the threshold at edge 1. None unless some prediction says."""
        sums, as_settled = (self.sides.served(series, window, as_settled=flag) for flag in (False, True))
        if sums is None or as_settled is None:
            return None
        counts, as_settled_counts = (
            each.map(lambda cells: cells.sum(axis=2)).by_sides() for each in (sums, as_settled)
        )
        if not (whole := self.estimate(series, window)).usable:
            return replace(whole, histogram=counts)
        return self._of(series, window, counts, as_settled_counts, by_score=False)

    def _of(self, series: int, window: Span, counts: Histogram, as_settled: Histogram, *, by_score: bool) -> Estimate:
        edge = counts.edge(self.threshold) if by_score else FLAGGED
        if window.view == "settled":
            labelling, pending = self._labelling(self.tuned), None
        else:
            settled = self.estimate(series, span(self.model, window.window, "settled", self.now))
            labelling = self._labelling(self.tuned, settled, self.reference.tuned)
            pending = Pending(
                as_settled, self.sides.cohorts(series, window.start, window.end), self.correction, by_score
            )
        return estimate(counts, edge, during(labelling, self.outages, window.start, window.end), pending)

    def _labelling(self, *samples: Estimate) -> Labelling:
        """With any selection that these show. An outage is no selection: it touches only its own time."""
        doubts = (sample.doubt for sample in samples if sample.doubt not in (None, selection.STOPPED))
        return replace(self.labels.labelling, doubt=next(doubts, self.labels.labelling.doubt))

    @property
    def outages(self) -> tuple[Outage, ...]:
        return tuple(self.labels.history.outages)

    def _series_in(self, version: str) -> Series:
        return Series(version, self.model.thresholds_by or "", self.value) if self.value else Series(version)

    def _histogram(self, series: int, window: Span, *, as_settled: bool = False, judged: bool = False) -> Histogram:
        """One id's predictions share their outcome, so at worst they tell as much as one (Kish's design effect)."""
        read = partial(self.windows.judged, self.version, self.decision) if judged else self.windows.histogram
        histogram = read(series, window, as_settled=as_settled)
        if series != self.series:  # a segment is read at one threshold only
            histogram = occupied(histogram, [histogram.edge(self.threshold)])
        if not self.model.recurring_ids:
            return histogram
        if window not in self._cluster_sizes:
            whole = self.labels.of(self.version).series
            self._cluster_sizes[window] = self.windows.ledger.cluster_size(whole, window.start, window.end)
        squares = histogram.squares * self._cluster_sizes[window]
        return replace(histogram, weights=histogram.weights.astype(np.float64), squares=squares)


class ModelLabels:
    """All that one model's labels say about one decision at one now."""

    def __init__(self, statistics: LabelStatistics, history: LabelHistory) -> None:
        self.statistics, self.history = statistics, history
        self._estimators: dict[tuple[str, str], Estimator] = {}

    def of(self, version: str, value: str = "") -> Estimator:
        if (version, value) not in self._estimators:
            self._estimators[version, value] = Estimator(self, version, value)
        return self._estimators[version, value]

    @cached_property
    def unmatched(self) -> Doubt | None:
        """If most recent labels have found no prediction."""
        return self.history.unmatched_doubt(self.statistics.windows.ledger)

    @cached_property
    def labelling(self) -> Labelling:
        """As it is configured, and as the join has gone."""
        counts, missing = self.statistics.windows.ledger.counts, self.statistics.model.missing_labels
        weights_on_labels = counts.weighted_labels > 0 and not counts.weighted_predictions
        return Labelling(missing, weights_on_labels, self.unmatched if missing == "negative" else None)

    @cached_property
    def trusted(self) -> tuple[bool, bool]:
        """Whether the labels can stand for all predictions, as recall needs; and for the flagged, as precision does.

        Before anything has settled, the oldest period must tell.
        """
        statistics = self.statistics
        feed, settled_to = statistics.feed, statistics.tuned_span.end
        first = int(feed.starts[np.argmax(feed.predictions > 0)])
        oldest = feed.starts < max(settled_to, first + statistics.cadence.period)
        labelled = feed.cohorts.weights[:, oldest, :, :UNLABELLED].sum(axis=(0, 1, 3))
        coverage = labelled / np.maximum(feed.cohorts.rows[:, oldest].sum(axis=(0, 1, 3)), 1)
        if first < settled_to:
            selective = any(self.of(version).tuned.doubt for version in statistics.versions)
        elif statistics.model.missing_labels == "at_random":
            selective = True  # there is no coverage to correct by yet
        else:
            selective = not feed.silence_is_negative and coverage[UNFLAGGED] < _LOPSIDED * coverage[FLAGGED]
        reviewed = not feed.silence_is_negative and bool(coverage[FLAGGED] >= selection.AMPLE_COVERAGE)
        return not selective, not selective or reviewed
