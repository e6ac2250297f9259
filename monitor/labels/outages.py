"""Times when labels stop or thin: those that came, against those that the predictions and the usual delays promise."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist, median
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from monitor.counts.arrays import Floats
from monitor.labels.statistics import LabelStatistics

LabelRecord = dict[int, tuple[float, float]]
"""The labels seen and due in each period, by its start."""


@dataclass(frozen=True)
class OutageTuning:
    least_missing: int = 20  # labels; fewer would page for chance on a quiet feed, and more is slower there
    thin: float = 0.5  # of the usual; higher sees a smaller loss, and takes a fall in the base rate for one
    restored: float = 0.7  # of the usual; nearer `thin` would flap
    deviations: float = 5.0  # under the usual; fewer is quicker, and pages for a base rate that swings
    least_stretches: int = 3  # to learn the usual from; more leaves a new feed unwatched for longer
    short_record: int = 6  # stretches; from so few, the spread is taken to be twice what it seems
    step_quantile: float = 0.85  # high enough to see a weekly lull, and low enough to overlook a past outage
    remembered_windows: int = 8  # more sees a slower decline, and is slower to take up a new level
    notable_hole: float = 0.05  # of a tuned window's labels; less holds thresholds after every hiccup
    reach: float = 0.95  # the quantile of delay up to which predictions count as touched; more sets more aside


TUNING = OutageTuning()
_STEP_DEVIATIONS = math.sqrt(2) * NormalDist().inv_cdf((1 + TUNING.step_quantile) / 2)


class Outage(Struct, frozen=True):
    """A time in which labels stopped or thinned."""

    since: int
    reach: int  # how much older than that the predictions that it touches can be
    usual: float  # the labels for each prediction before it
    until: int | None = None

    def touches(self, start: Any, end: Any) -> Any:
        """Whether it may have cost the predictions of a period some of their labels. Arrays give an array."""
        return (self.since - self.reach < end) & (start < (self.until or math.inf))


class OutageDetector:
    def __init__(self, statistics: LabelStatistics, known: list[Outage], accepted: int = 0) -> None:
        """Neither a known outage nor the time before an `accepted` baseline says what is usual."""
        self._statistics, self._feed, self._known, self._accepted = statistics, statistics.feed, known, accepted
        self._now, self._period, self._window = self._feed.now, statistics.cadence.period, max(statistics.model.windows)
        self._labels = self._feed.all_labels
        busy = self._labels > 0
        for outage in known:
            busy[slice(*self._feed.starts.searchsorted([outage.since, outage.until or self._now]))] = True
        self._heard_to = self._feed.last_end(self._labels)
        if self._feed.extent(busy) < 2 * self._period:  # a single dump so far: the wait for it shows their interval
            busy[np.argmax(self._feed.predictions > 0)] |= busy.any()
        configured = statistics.model.alerts.label_silence
        self._normal = self._feed.normal_silence(busy, self._period) if configured is None else configured
        self._length = math.ceil(self._normal / self._period) * self._period  # over which labels are counted

    @property
    def overdue(self) -> bool:
        return self._now - self._heard_to > self._normal

    def recorded(self, record: LabelRecord) -> LabelRecord:
        """With the periods that have ended, up to any outage that goes on.

        The last window's are counted anew, as the delays become better known.
        """
        period, window = self._period, self._window
        held = range(-(-int(self._feed.starts[0]) // period) * period, self._now - period + 1, period)
        first = self._now - window if record else 0
        record = record | {start: self._totals(start, start + period) for start in held if start >= first}
        oldest = self._now - TUNING.remembered_windows * window
        lost_from = min((each.since for each in self._known if each.until is None), default=self._now)
        return {start: totals for start, totals in record.items() if oldest <= start <= lost_from - period}

    def outages(self, record: LabelRecord) -> list[Outage]:
        """Those that go on, and those that have left a hole. At most the last goes on."""
        known = self._known
        if known and known[-1].until is None:
            if self._restored(known[-1]):
                known = [*known[:-1], replace(known[-1], until=self._now)]
        elif outage := self._stopped() or self._thinned(record):
            known = [*known, outage]
        return [outage for outage in known if outage.until is None or self._leaves_hole(outage, outage.until)]

    def share_of_usual(self, outage: Outage) -> float:
        """How many labels come lately, of those that would without it."""
        seen, due = self._totals(max(outage.since, self._now - self._length), self._now)
        return seen / (due * outage.usual) if seen and due else 0.0

    @cached_property
    def _due(self) -> Floats:
        """By cohort: the labels that would come during it, if every prediction got one."""
        feed, delays = self._feed, self._statistics.model_delays
        come = np.interp((np.arange(len(feed.starts)) + 0.5) * feed.width, delays.ages, delays.overall)
        return np.convolve(feed.predictions, np.diff(come, prepend=0))[: len(feed.starts)]

    def _totals(self, start: int, end: int) -> tuple[float, float]:
        """The labels seen and due."""
        part = slice(*self._feed.starts.searchsorted([start, end]))
        return float(self._labels[part].sum()), float(self._due[part].sum())

    def _outage(self, since: int, usual: float) -> Outage:
        return Outage(since, int(self._statistics.model_delays.quantile(TUNING.reach)), usual)

    def _stopped(self) -> Outage | None:
        if not self.overdue:
            return None
        seen, due = self._totals(self._accepted, self._heard_to)
        usual = seen / max(due, 1)
        missing = usual * self._totals(self._heard_to, self._now)[1]
        return self._outage(self._heard_to, usual) if missing >= TUNING.least_missing else None

    def _thinned(self, record: LabelRecord) -> Outage | None:
        """Under half the usual, and far outside its spread. With few labels, it takes several stretches to tell."""
        length = self._length
        if self._now - self._heard_to >= TUNING.thin * length:  # a silence, which may yet be normal, would explain it
            return None
        ended = [outage.until or 0 for outage in self._known]
        earliest = min(max(self._now - self._window, self._accepted, *ended), self._now - length)
        for since in range(self._now - length, earliest - 1, -length):
            seen, due = self._totals(since, self._now)
            earlier = self._stretches(record, before=since - length)  # the stretch before may be thin in part
            usual = math.exp(median(_log_rates(earlier).tolist())) if len(earlier) >= TUNING.least_stretches else 0
            if seen >= TUNING.thin * (expected := usual * due):
                break
            variance = _variance(earlier, usual)
            error = math.sqrt(variance + 1 / math.sqrt(expected * (seen + 0.5)))  # only chance evens out over time
            if expected >= TUNING.least_missing and math.log(expected / (seen + 0.5)) > TUNING.deviations * error:
                return self._outage(since, usual)
        return None

    def _stretches(self, record: LabelRecord, before: int) -> Floats:
        """[stretch, seen or due], of those that can tell what is usual.

        Until a prediction held is a horizon old, the delays seem shorter than they are, and too many labels seem due.
        So after a long pause, what was recorded before it does not compare.
        """
        period, count, feed = self._period, self._length // self._period, self._feed
        oldest = int(feed.starts[np.argmax(feed.predictions > 0)])
        first = max(self._accepted, oldest - oldest % period if self._now - oldest < feed.horizon else 0)
        earlier = [totals for start, totals in sorted(record.items()) if first <= start <= before - period]
        stretches: Floats = np.array(earlier[len(earlier) % count :]).reshape(-1, count, 2).sum(axis=1)
        return stretches[stretches[:, 1] >= TUNING.least_missing]

    def _restored(self, outage: Outage) -> bool:
        """Whether labels come as usual again, or all that were owed have come, as in a dump."""
        starts = [outage.since] if self.overdue else [outage.since, self._now - self._length]
        totals = (self._totals(start, self._now) for start in starts)
        return self._heard_to > outage.since and any(
            seen >= TUNING.restored * outage.usual * due for seen, due in totals
        )

    def _leaves_hole(self, outage: Outage, until: int) -> bool:
        """Labels that were only late fill it, and so does the expiry of the predictions that lack them."""
        seen, due = self._totals(outage.since, min(until + self._length, self._heard_to))
        in_a_window = self._totals(self._now - self._window, self._now)[1]
        return (
            until > self._statistics.tuned_span.start
            and outage.usual * (due - TUNING.notable_hole * in_a_window) > seen
        )


def _log_rates(stretches: Floats) -> Floats:
    """Of the labels seen for each one due."""
    return np.log((stretches[:, 0] + 0.5) / stretches[:, 1])


def _variance(stretches: Floats, usual: float) -> float:
    """Of those, beyond chance. A decline must not pass for spread, so that is measured by the steps between them."""
    step = np.quantile(np.abs(np.diff(_log_rates(stretches))), TUNING.step_quantile)
    spread = step / _STEP_DEVIATIONS * (1 + (TUNING.short_record / len(stretches)) ** 2)
    return max(float(spread**2 - np.mean(1 / (usual * stretches[:, 1]))), 0)
