"""The latest stretch: a version's predictions since its scores, or what they mean, last changed."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

from monitor.config.duration import Duration
from monitor.counts.arrays import Array, Floats, Mask
from monitor.counts.cohorts import FLAGGED, Cohorts
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram
from monitor.counts.refine import refined
from monitor.counts.sums import Sums
from monitor.labels import selection
from monitor.labels.arrivals import block_means
from monitor.labels.changes import ScoreChanges, last_label_change
from monitor.labels.correction import Pending
from monitor.labels.estimate import Estimate, during, estimate
from monitor.window.counted import UNOBSERVABLE, merge_unobservable
from monitor.window.score_history import Slots
from monitor.window.spans import Span, spans, tuned_span
from monitor.window.zones import silence_as_negatives

if TYPE_CHECKING:
    from monitor.labels.estimator import Estimator

Cause = Literal["scores", "labels", "outage"]


@dataclass(frozen=True)
class Extent:
    """Where the stretch lies among the slots that a version holds."""

    first: int
    cause: Cause | None  # what changed there; None if nothing has
    segments: list[range]  # between changes in the scores, oldest first
    alike: Mask  # [slot]: the stretch, and any earlier times that the scores have come back to


class LatestStretch:
    """Each part is worked out when first needed. It is good only until the counts change."""

    def __init__(self, estimator: "Estimator") -> None:
        self.estimator, self._model, self._statistics = estimator, estimator.model, estimator.statistics
        self._negative = self._model.missing_labels == "negative"
        self.end = tuned_span(self._model, estimator.now, "recent").end
        self._details: dict[int, Histogram] = {}

    @cached_property
    def slots(self) -> Slots:
        """From the first that holds a prediction to the last. Those that are excluded hold none."""
        slots = self.estimator.windows.score_history.read(
            self.estimator.series, self.estimator.tuned_span.start, self.end
        )
        slots = replace(slots, sums=slots.sums.without(self._model.excludes(slots.starts, slots.starts + slots.width)))
        busy = np.flatnonzero(slots.sums.rows.any(axis=(1, 2)))
        part = slice(busy[0], busy[-1] + 1) if len(busy) else slice(-1, None)
        return replace(slots, starts=slots.starts[part], sums=slots.sums.map(lambda cells: cells[part]))

    @cached_property
    def extent(self) -> Extent:
        slots, day = self.slots, max(self._statistics.cadence.period // self.slots.width, 1)
        rows, alike = slots.sums.rows.sum(axis=1), np.zeros(len(slots.starts), np.bool_)
        if not rows.any():
            return Extent(0, None, [range(1)], ~alike)
        changes = ScoreChanges(rows, int(slots.edges.searchsorted(self.estimator.threshold)), day)
        *earlier, last = segments = changes.segments()
        for segment in [last, *(each for each in earlier[:-1] if changes.alike(each, last))]:
            alike[segment.start : segment.stop] = True
        starts: dict[Cause | None, int] = {None: 0, "scores": last.start}

        for outage in self.estimator.outages if self._negative else ():
            if outage.until and len(lost := np.flatnonzero(outage.touches(slots.starts, slots.starts + slots.width))):
                starts["outage"] = min(int(lost[-1]) + 1, len(alike) - 1)
                alike[lost[lost < starts["outage"]]] = False
        if self.estimator.correction:
            places = np.flatnonzero(alike)
            late_from = (
                slots.starts[places].searchsorted(self.estimator.tuned_span.end) if self._negative else len(places)
            )
            cut = last_label_change(*self.exposure(alike), day, int(late_from))
            starts["labels"] = int(places[cut]) if cut else 0
            alike[: starts["labels"]] = False
        cause = max(starts, key=starts.__getitem__)
        return Extent(starts[cause], cause, segments, alike)

    @property
    def start(self) -> int:
        return max(int(self.slots.starts[self.extent.first]), self.estimator.tuned_span.start)

    @property
    def shifted_at(self) -> int | None:
        """When the scores last changed."""
        *earlier, last = self.extent.segments
        return int(self.slots.starts[last.start]) if earlier else None

    @property
    def span(self) -> Span:
        return Span(Duration.of(self.end - self.start), "latest", self.end)

    @property
    def returned(self) -> bool:
        """Whether the scores are as they were before an earlier change, so that the labels of that time count too."""
        return bool(self.extent.alike[: self.extent.first].any())

    @cached_property
    def estimate(self) -> Estimate:
        return self.over(np.arange(len(self.slots.starts)) >= self.extent.first)

    @cached_property
    def since_the_shift(self) -> Estimate:
        first = self.extent.segments[-1].start
        return self.estimate if first == self.extent.first else self.over(np.arange(len(self.slots.starts)) >= first)

    @cached_property
    def evidence(self) -> Estimate:
        """What a recommendation rests on. Until delays are known, that is only what has settled."""
        whole = self.over(self.extent.alike) if self.returned else self.estimate
        settled = self.extent.alike & (self.slots.starts + self.slots.width <= self.estimator.tuned_span.end)
        return self.over(settled) if whole.basis == "too_early" and settled.any() else whole

    def fewest_positives(self) -> Estimate:
        """The evidence, if as many labels have come as can have, and all those still missing are negative."""
        return self.over(self.extent.alike, fewest=True)

    @property
    def absence_tells(self) -> bool:
        """Whether few positives among the labels mean few positives, and not a fault in their feed."""
        return not self._negative and not self._statistics.arrivals(self.estimator.version).backlog

    def over(self, which: Mask, *, fewest: bool = False) -> Estimate:
        """For some of the slots, at every edge of the grid."""
        estimator, slots = self.estimator, self.slots
        starts, settled = slots.starts[which], slots.starts + slots.width <= estimator.tuned_span.end
        first, last = int(starts.min(initial=slots.starts[-1])), int(starts.max(initial=slots.starts[0])) + slots.width
        totals = slots.sums.map(lambda cells: cells[which].sum(axis=0))
        detail, first_bins = self.detail(first), estimator.windows.score_history.first_bins

        def histogram(silent: Sums | None) -> Histogram:
            bands = (totals.map(silence_as_negatives, silent) if silent else totals).map(merge_unobservable)
            fine = refined(bands, first_bins, detail, one_shape_for_silence=self._negative)
            return self._with_repeats(fine, len(starts) * slots.width)

        counts = histogram(slots.sums.map(lambda cells: cells[which & settled].sum(axis=0)) if self._negative else None)
        as_settled, edge = histogram(totals) if self._negative else counts, counts.edge(estimator.threshold)
        labelling = during(
            estimator.labelling, tuple(each for each in estimator.outages if not each.until), first, last
        )
        if self._negative and not labelling.doubt:
            labelling = replace(labelling, doubt=selection.selective_labelling(as_settled, edge))
        if settled[which].all():
            return estimate(counts, edge, labelling)
        cohorts, correction = self._not_excluded(estimator.cohorts), estimator.correction
        own = cohorts.starts - cohorts.starts % slots.width
        chosen = starts.searchsorted(own) < starts.searchsorted(own, "right")
        cohorts = Cohorts(cohorts.starts[chosen], cohorts.width, cohorts.sums.map(lambda cells: cells[chosen]))
        if fewest and correction:
            correction = correction.with_fewest_positives(self._statistics.arrivals(estimator.version).most)
        return estimate(counts, edge, labelling, Pending(as_settled, cohorts, correction, by_score=True, patient=False))

    def of_segment(self, series: int) -> Estimate:
        """With the threshold in force at edge 1."""
        estimator = self.estimator
        cohorts = self._not_excluded(estimator.sides.cohorts(series, self.start, self.end, lambda cells: cells))
        totals = cohorts.sums.map(lambda cells: cells.sum(axis=0).T)
        settled = cohorts.sums.map(lambda cells: cells[cohorts.starts < estimator.tuned_span.end].sum(axis=0).T)
        counts, as_settled = (
            (totals.map(silence_as_negatives, silent) if self._negative else totals).map(merge_unobservable).by_sides()
            for silent in (settled, totals)
        )
        counts, as_settled = (self._with_repeats(each, self.end - self.start) for each in (counts, as_settled))
        pending = Pending(as_settled, cohorts, estimator.correction, patient=False)
        return estimate(counts, FLAGGED, replace(estimator.labelling, doubt=self.estimate.doubt), pending)

    def detail(self, start: int) -> Histogram:
        """The fewest predictions counted on the whole grid that include all from a time on."""
        cuts = [cut for span in spans(self._model, self.estimator.now) for cut in (span.start, span.end)]
        cut = max((cut for cut in cuts if cut <= start and cut < self.end), default=min(cuts))
        if cut not in self._details:
            span = Span(Duration.of(self.end - cut), "recent", self.end)
            self._details[cut] = self.estimator.windows.histogram(self.estimator.series, span)
        return self._details[cut]

    def exposure(self, which: Mask) -> tuple[Floats, Floats, Floats]:
        """[slot, band]: the positives that have come, and the rows whose positive would have. Then, by band, the
        variance that one positive adds. Where both classes get labels, no fault of the feed can bend the second.
        """
        slots, estimator = self.slots, self.estimator
        assert estimator.correction
        cohorts, width = estimator.cohorts, slots.width
        cuts = cohorts.starts.searchsorted(np.append(slots.starts, slots.starts[-1] + width))
        shares = block_means(self._statistics.arrivals(estimator.version).share, cohorts, cuts[cuts < len(cohorts)])
        shares = shares[:, : len(slots.starts)][:, which, None]
        served = slots.edges >= estimator.in_force_at(slots.starts[which])[:, None]
        of_negatives, of_positives = (
            np.where(served, shares[2 + kind], shares[kind]) for kind in (NEGATIVES, POSITIVES)
        )

        sums = slots.sums.map(lambda cells: cells[which])
        positives = sums.weights[:, POSITIVES].astype(np.float64)
        if self._negative:
            everyone: Array = (sums.rows if estimator.labelling.weights_on_labels else sums.weights)[:, :UNOBSERVABLE]
            exposure = everyone.sum(axis=1) * of_positives
        else:
            coverage = estimator.correction.coverage.take(slots.edges >= estimator.threshold)
            labelled = positives + sums.weights[:, NEGATIVES] * of_positives / np.maximum(of_negatives, 1e-9)
            exposure = np.where(
                2 * of_negatives > of_positives, labelled, sums.rows.sum(axis=1) * coverage * of_positives
            )
        totals = sums.map(lambda cells: cells[:, :UNLABELLED].sum(axis=0))
        unit = np.maximum(
            totals.squares[POSITIVES] / np.maximum(totals.weights[POSITIVES], 1e-9),
            totals.squares.sum(axis=0) / np.maximum(totals.weights.sum(axis=0), 1e-9),
        )
        return positives, exposure, unit * self._repeats(len(slots.starts) * width)

    def _not_excluded(self, cohorts: Cohorts) -> Cohorts:
        starts = cohorts.starts - cohorts.starts % (width := self.slots.width)
        return replace(cohorts, sums=cohorts.sums.without(self._model.excludes(starts, starts + width)))

    def _repeats(self, length: int) -> float:
        """One id's predictions share their outcome, so at worst they tell as much as one (Kish's design effect)."""
        recurrence = self._statistics.recurrence
        return 1 + float(recurrence.repeats(np.array(length))) if recurrence else 1

    def _with_repeats(self, histogram: Histogram, length: int) -> Histogram:
        if (repeats := self._repeats(length)) == 1:
            return histogram
        return replace(histogram, weights=histogram.weights.astype(np.float64), squares=histogram.squares * repeats)
