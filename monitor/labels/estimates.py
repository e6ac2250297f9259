"""What one version's counts say of one decision at one now, allowing for labels that are late or missing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from monitor.counts.cohorts import Cohorts, Delays
from monitor.counts.histogram import POSITIVES, UNLABELLED, Histogram
from monitor.counts.occupied import occupied
from monitor.counts.traffic import Traffic, daily_volume
from monitor.engine.model_state import ModelState
from monitor.labels.correction import LEAST_POSITIVES, Arrivals, corrected
from monitor.labels.selection import (
    UNSAMPLED,
    amply_labelled,
    by_remainder,
    false_silence,
    reweighted,
    selective_labelling,
)
from monitor.window.spans import Span, span, spans, tuned_span

Basis = Literal["labelled", "corrected", "selective", "too_early"]


@dataclass(frozen=True)
class Estimate:
    """A window's raw rows, with the weights that its ratios should use."""

    histogram: Histogram
    basis: Basis
    doubt: str | None = None  # why it is selective

    @property
    def usable(self) -> bool:
        return self.basis in ("labelled", "corrected")


class Assessment:
    """Each part is worked out when first needed. It is good only until the engine changes."""

    def __init__(self, watch: ModelState, version: str, decision: str, now: int) -> None:
        self.watch, self.version, self.now = watch, version, now
        self.model, self.windows = watch.model, watch.windows
        self.series = watch.ledger.catalogue.versions[version]
        self.policy, self.sides = watch.model.policy(version, decision), watch.windows.sides[decision]
        self.threshold = self.sides.in_force.of(version)
        self.decision, self.tuned_span = decision, tuned_span(self.model, now)
        self._last_settled: tuple[int, Span, Estimate] | None = None  # its recent view is asked for next
        self._cluster_sizes: dict[Span, float] = {}

    @cached_property
    def tuned(self) -> Estimate:
        return self._settled(self.series, self.tuned_span, inherited=None)

    @cached_property
    def covered_from(self) -> int:
        """Nothing is known of the time before: it has expired, or precedes the stream."""
        return max(self.watch.ledger.floor, self.windows.began_at(self.now))

    @cached_property
    def cohorts(self) -> Cohorts:
        """All that the whole series holds."""
        return self.all_cohorts(self.series)

    @cached_property
    def settled_cohorts(self) -> Cohorts:
        return self.cohorts.between(self.tuned_span.start, self.tuned_span.end)

    @cached_property
    def delays(self) -> Delays:
        """A version that lived for less than a horizon was served at its configured threshold, whatever came later."""
        return self.sides.delays(self.series, first=self._short_lived)

    @property
    def _short_lived(self) -> bool:
        if self.threshold == self.sides.in_force.first_of(self.version):
            return False
        born = min((each.born for each in self.watch.alerts.profiles if each.version == self.version), default=0)
        return not self.cohorts.sizes[self.cohorts.starts >= born + self.model.horizon].any()

    @cached_property
    def arrivals(self) -> Arrivals | None:
        versions = np.array(list(self.watch.ledger.catalogue.versions.values()))
        came = self.sides.arrivals.by_time(versions, self.tuned_span.start, self.now + 1)
        return Arrivals.learn(self.elder.delays, self.elder.settled_cohorts, self.cohorts, came, self.now)

    @cached_property
    def traffic(self) -> Traffic | None:
        """The scores are those of the newest and shortest window that has about a day's worth, else the fullest's."""
        volume = daily_volume(self.cohorts, self.now, self.model.horizon + max(self.model.windows))
        if volume is None:
            return None
        windows = sorted(spans(self.model, self.now), key=lambda each: (-each.end, each.window))
        edges = self.windows.grid.edges
        by_window = [self.windows.histogram(self.series, window).rows.sum(axis=0) for window in windows]
        by_window = [np.pad(rows, (0, len(edges) - len(rows))) for rows in by_window]
        fullest = max(by_window, key=np.sum)
        rows = next((rows for rows in by_window if rows.sum() >= 0.8 * volume), fullest)
        return Traffic(edges, rows, fullest, int(rows.sum()) / volume) if rows.any() else None

    @property
    def young(self) -> bool:
        """Whether its predictions began after the tuned window did."""
        return not self.cohorts.sizes[0].any()

    @cached_property
    def elder(self) -> "Assessment":
        """Whose settled labels tell how labels come: this version, or while it is young, the best known."""

        def positives(version: str) -> int:
            delays = self.sides.delays(self.watch.ledger.catalogue.versions[version])
            return int(delays.counts[:, POSITIVES].sum())

        if self.delays.counts[:, POSITIVES].sum() >= LEAST_POSITIVES:
            return self
        known = max(self.watch.ledger.catalogue.versions, key=positives)
        return Assessment(self.watch, known, self.decision, self.now) if positives(known) >= LEAST_POSITIVES else self

    def all_cohorts(self, series: int) -> Cohorts:
        return self.sides.cohorts(series, self.tuned_span.start, tuned_span(self.model, self.now, "recent").end)

    def estimate(self, series: int, window: Span) -> Estimate:
        """For the whole series or one of its segments."""
        if (series, window) == (self.series, self.tuned_span):
            return self.tuned
        if window.view == "settled":
            if self._last_settled is None or self._last_settled[:2] != (series, window):
                self._last_settled = series, window, self._settled(series, window, inherited=self.tuned.doubt)
            return self._last_settled[2]
        raw = self._histogram(series, window)
        if not raw.rows[UNLABELLED].any() and not self._correctable(window):
            return Estimate(raw, "labelled")
        settled = self.estimate(series, span(self.model, window.window, "settled", self.now))
        if doubt := self.tuned.doubt or settled.doubt or self.elder.tuned.doubt or self._outage(window):
            return Estimate(raw, "selective", doubt)
        as_settled, edge = raw, raw.edge(self.threshold)
        if self._negative:
            as_settled = self._histogram(series, window, as_settled=True)
            as_settled = by_remainder(as_settled, edge) if self._weights_on_labels(raw) else as_settled
        return self._recent(series, window, raw, as_settled, edge)

    def served(self, series: int, window: Span, basis: Basis) -> Estimate:
        """The decisions as served, in two bins; some row must say. `basis` is that of the window's own estimate."""
        raw, as_settled = (self.sides.served(series, window, as_settled=flag) for flag in (False, True))
        assert raw
        assert as_settled
        histogram, folded = (
            sums.map(lambda cells: np.pad(cells.sum(axis=2), ((0, 0), (0, 1)))).over(np.arange(3.0))
            for sums in (raw, as_settled)
        )
        if basis != "corrected":
            return Estimate(histogram, basis)
        if window.view == "recent":
            return self._recent(series, window, histogram, folded, edge=1)
        return self._at_random(histogram, edge=1)

    @property
    def _negative(self) -> bool:
        return self.model.missing_labels == "negative"

    def _histogram(self, series: int, window: Span, *, as_settled: bool = False) -> Histogram:
        """One id's predictions share their outcome, so at worst they tell as much as one (Kish's design effect)."""
        histogram = self.windows.histogram(series, window, as_settled=as_settled)
        if series != self.series:  # a segment is read at one threshold only
            histogram = occupied(histogram, [histogram.edge(self.threshold)])
        if not self.model.recurring_ids:
            return histogram
        if window not in self._cluster_sizes:
            self._cluster_sizes[window] = self.watch.ledger.cluster_size(self.series, window.start, window.end)
        squares = histogram.squares * self._cluster_sizes[window]
        return replace(histogram, weights=histogram.weights.astype(np.float64), squares=squares)

    def _settled(self, series: int, window: Span, inherited: str | None) -> Estimate:
        """A small window or segment may not show the selection that the tuned window does, so it inherits that."""
        histogram = self._histogram(series, window)
        edge, doubt = histogram.edge(self.threshold), None
        if self.model.missing_labels == "at_random":
            return self._at_random(histogram, edge)
        if self._negative:
            is_tuned = (series, window) == (self.series, self.tuned_span)
            doubt = false_silence(histogram, edge, self.settled_cohorts) if is_tuned else inherited
            doubt = self._outage(window) or doubt
            if not doubt and self._weights_on_labels(histogram):
                return Estimate(by_remainder(histogram, edge), "corrected")
        if not doubt and not amply_labelled(histogram, edge):
            doubt = inherited or selective_labelling(histogram, edge)
        return Estimate(histogram, "selective" if doubt else "labelled", doubt)

    def _outage(self, window: Span) -> str | None:
        for outage in self.watch.alerts.outages if self._negative else ():
            if outage.since < window.end and window.start < (outage.until or self.now):
                return "labels stopped, so silence does not mean negative"
        return None

    def _weights_on_labels(self, histogram: Histogram) -> bool:
        counts = self.watch.ledger.counts
        return histogram.weighted and counts.weighted_labels > 0 and not counts.weighted_predictions

    def _at_random(self, histogram: Histogram, edge: int) -> Estimate:
        if not histogram.rows[UNLABELLED].any() or not histogram.rows[:UNLABELLED].any():
            return Estimate(histogram, "labelled")
        if (weighted := reweighted(histogram, edge)) is not None:
            return Estimate(weighted, "corrected")
        return Estimate(histogram, "selective", UNSAMPLED)

    def _correctable(self, window: Span) -> bool:
        arrivals = self.arrivals
        return arrivals is not None and arrivals.steady_over(window.window, silence_is_negative=self._negative)

    def _recent(self, series: int, window: Span, raw: Histogram, as_settled: Histogram, edge: int) -> Estimate:
        if self.arrivals is None or not self._correctable(window):
            return Estimate(raw, "too_early")
        cohorts = self.sides.cohorts(series, window.start, window.end)
        result = corrected(as_settled, edge, cohorts, self.arrivals, silence_is_negative=self._negative)
        if result is not None and self.model.missing_labels == "at_random":
            result = reweighted(result, edge)
        if result is None:
            return Estimate(raw, "too_early")
        return Estimate(Histogram(raw.edges, raw.rows, result.weights, result.squares, result.amounts), "corrected")
