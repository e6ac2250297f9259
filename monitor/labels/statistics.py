"""How one model's labels come, learned once for everything that shows or judges a ratio."""

from functools import cached_property

import numpy as np

from monitor.counts.arrays import Ints
from monitor.counts.cohorts import FLAGGED, UNFLAGGED, Cohorts, Triangle
from monitor.counts.histogram import POSITIVES, UNLABELLED
from monitor.labels.arrivals import Arrivals
from monitor.labels.correction import Correction
from monitor.labels.delays import DelayModel
from monitor.labels.feed import Feed
from monitor.labels.recurrence import Recurrence
from monitor.window.cadence import Cadence
from monitor.window.histograms import Windows
from monitor.window.spans import tuned_span

LEAST_POSITIVES = 30
"""Settled positives from which a version's own labels speak for it. With fewer, all the model's do."""
_NEARLY_ALL = 0.25


class LabelStatistics:
    """For one decision at one now. Each part is worked out when first needed, and is good until the counts change."""

    def __init__(self, windows: Windows, decision: str, now: int) -> None:
        self.windows, self.model, self.decision, self.now = windows, windows.ledger.model, decision, now
        self.sides, self.cadence = windows.sides[decision], Cadence.of(self.model)
        self.versions = list(windows.ledger.catalogue.versions)
        self.edge = now - now % min(self.model.step, self.cadence.cohort)  # of a cohort
        self.tuned_span = tuned_span(self.model, now)
        self._series = np.array(list(windows.ledger.catalogue.versions.values()), np.intp)
        self._delays: dict[str, DelayModel] = {}
        self._triangles: dict[tuple[int, ...], Triangle] = {}
        self._cohorts: dict[str, Cohorts] = {}
        self._arrivals: dict[str, Arrivals] = {}

    @cached_property
    def feed(self) -> Feed:
        model, width, start = self.model, self.cadence.cohort, self.tuned_span.start
        now = self.edge
        starts = np.arange(start // width, max(-(-now // width), start // width + 1)) * width
        labels = self.sides.arrivals.by_time(self._series, start, now + model.horizon + model.step)
        cohorts = self.sides.stacked(self._series, starts)
        return Feed(now, model.horizon, model.missing_labels == "negative", starts, width, cohorts, labels)

    @cached_property
    def block_cuts(self) -> Ints:
        """Among the feed's cohorts, those that start a block."""
        return self.cadence.block_cuts(self.feed.starts)

    @cached_property
    def recurrence(self) -> Recurrence | None:
        """None without recurring ids."""
        recent = tuned_span(self.model, self.now, "recent")
        return Recurrence.learn(self.windows.ledger, self.feed, recent) if self.model.recurring_ids else None

    @cached_property
    def settled(self) -> Ints:
        """[version, side, class]: the predictions of the tuned window."""
        return np.asarray(self.feed.cohorts.rows[:, self.feed.starts < self.tuned_span.end].sum(axis=1))

    @cached_property
    def model_delays(self) -> DelayModel:
        """Of all versions together."""
        return DelayModel.learn(self._triangle(*self._series.tolist()), np.minimum(self.feed.heard_to, self.now))

    def reference_version(self, version: str) -> str:
        """Whose settled labels show which predictions get one: its own or, while it has few, the best known's."""
        positives = self._settled_positives
        best_known = max(self.versions, key=positives.__getitem__)
        return best_known if positives[version] < LEAST_POSITIVES <= positives[best_known] else version

    def cohorts(self, version: str) -> Cohorts:
        """All that it holds in any window."""
        if version in self._cohorts:
            return self._cohorts[version]
        series, end = self._series[self.versions.index(version)], tuned_span(self.model, self.now, "recent").end
        return self._cohorts.setdefault(version, self.sides.cohorts(series, self.tuned_span.start, end))

    def triangle(self, version: str) -> Triangle:
        return self._triangle(int(self._series[self.versions.index(version)]))

    def delays(self, version: str) -> DelayModel:
        if len(self.versions) == 1 or self._settled_positives[version] < LEAST_POSITIVES:
            return self.model_delays
        if version not in self._delays:
            self._delays[version] = DelayModel.learn(self.triangle(version), np.minimum(self.feed.heard_to, self.now))
        return self._delays[version]

    def arrivals(self, version: str) -> Arrivals:
        """For its `cohorts`. Its segments share them."""
        if version not in self._arrivals:
            delays, cohorts = self.delays(version), self.cohorts(version)
            arrivals = Arrivals.expected(delays, self.feed, cohorts, self.now)
            if not self.feed.silence_is_negative:  # where it is, a late positive cannot be told from none
                arrivals = arrivals.with_backlogs(delays, cohorts, self._cuts_of(cohorts), self.tuned_span.end)
            self._arrivals[version] = arrivals
        return self._arrivals[version]

    def correction(self, version: str) -> Correction | None:
        """None until some predictions are old enough to show what share of all labels each age has."""
        feed, reference = self.feed, self.reference_version(version)
        settled = self._settled_positives[reference] >= LEAST_POSITIVES
        place, first = self.versions.index(reference), feed.starts[np.argmax(feed.predictions > 0)]
        oldest = feed.starts < (self.tuned_span.end if settled else first + self.cadence.period)
        oldest &= ~self.model.excludes(feed.starts, feed.starts + feed.width)
        rows, weights = (
            each[slice(place, place + 1) if settled else slice(None), oldest].sum(axis=(0, 1))
            for each in (feed.cohorts.rows, feed.cohorts.weights)
        )
        if not settled and not self._nearly_all_labelled(rows):
            return None
        sizes, delays, cohorts = rows.sum(axis=1), self.delays(version), self.cohorts(version)
        cancel = delays.alike.diagonal(1)[::2] & (not feed.silence_is_negative)
        return Correction(
            feed.starts[0],
            self.arrivals(version).share,
            self.sides.in_force.at(version, cohorts.starts),
            np.where(cancel, np.inf, delays.labels[POSITIVES::2]),
            np.where(sizes > 0, weights[:, :UNLABELLED].sum(axis=1) / np.maximum(sizes, 1), 1),
            feed.dump_periods,
            settled,
        )

    def _nearly_all_labelled(self, rows: Ints) -> bool:
        """So nearly that all the rest of the flagged could be positive, to little effect. By [side, class]."""
        enough = self.feed.cohorts.rows[..., POSITIVES].sum() >= LEAST_POSITIVES and not self.feed.silence_is_negative
        lacking = rows[:, UNLABELLED] / np.maximum([rows[UNFLAGGED].sum(), rows[FLAGGED, POSITIVES]], 1)
        return bool(enough and (lacking <= _NEARLY_ALL).all())

    @cached_property
    def _settled_positives(self) -> dict[str, int]:
        return dict(zip(self.versions, self.settled[..., POSITIVES].sum(axis=1).tolist(), strict=True))

    def _cuts_of(self, cohorts: Cohorts) -> Ints:
        """The feed's blocks, and one more for the cohorts that have not ended."""
        ended = len(self.feed.starts)
        return np.append(self.block_cuts, ended) if len(cohorts) > ended else self.block_cuts

    def _triangle(self, *series: int) -> Triangle:
        if series not in self._triangles:
            numbers = np.array(series, np.intp)
            self._triangles[series] = self.sides.arrivals.triangle(numbers, self.tuned_span.start, self.now)
        return self._triangles[series]
