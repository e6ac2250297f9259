"""Times when labels stop or thin: those that came, against those that the predictions and the usual delays promise."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from monitor.counts.arrays import Floats
from monitor.labels.statistics import LabelStatistics
from monitor.labels.usual import Usual

LabelRecord = dict[int, tuple[float, float]]
"""The labels seen and due in each period, by its start."""

_LEAST_MISSING = 20
_THIN, _RESTORED = 0.5, 0.7  # shares of the usual
_Z_THIN = 5.0
_REMEMBERED_WINDOWS = 8
_NOTABLE_HOLE = 0.05  # as a share of a tuned window's labels
_REACH = 0.95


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
        oldest = self._now - _REMEMBERED_WINDOWS * window
        lost_from = min((each.since for each in self._known if each.until is None), default=self._now)
        return {start: totals for start, totals in record.items() if oldest <= start <= lost_from - period}

    def outages(self, record: LabelRecord) -> list[Outage]:
        """Those that go on, and those that have left a hole. At most the last goes on."""
        made_up = list(filter(self._made_up, self._known))
        known = [outage for outage in self._known if outage not in made_up]
        if known and known[-1].until is None:
            if self._restored(known[-1]):
                known = [*known[:-1], replace(known[-1], until=self._now)]
        elif not made_up and (outage := self._stopped() or self._thinned(record)):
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
        return Outage(since, int(self._statistics.model_delays.quantile(_REACH)), usual)

    def _stopped(self) -> Outage | None:
        if not self.overdue:
            return None
        seen, due = self._totals(self._accepted, self._heard_to)
        usual = seen / max(due, 1)
        missing = usual * self._totals(self._heard_to, self._now)[1]
        return self._outage(self._heard_to, usual) if missing >= _LEAST_MISSING else None

    def _thinned(self, record: LabelRecord) -> Outage | None:
        """Under half the usual, and far outside its spread. With few labels, it takes several stretches to tell."""
        length = self._length
        if self._now - self._heard_to >= _THIN * length:  # a silence, which may yet be normal, would explain it
            return None
        ended = [outage.until or 0 for outage in self._known]
        earliest = min(max(self._now - self._window, self._accepted, *ended), self._now - length)
        for since in range(self._now - length, earliest - 1, -length):
            seen, due = self._totals(since, self._now)
            usual = self._usual(record, before=since - length)  # the stretch before may be thin in part
            if usual is None or seen >= _THIN * usual.rate * due:
                break
            if usual.rate * due >= _LEAST_MISSING and usual.deviations(seen, due) > _Z_THIN:
                return self._outage(since, usual.rate)
        return None

    def _usual(self, record: LabelRecord, before: int) -> Usual | None:
        period = self._period
        earlier = [totals for start, totals in sorted(record.items()) if self._accepted <= start <= before - period]
        count = self._length // period
        stretches = np.reshape(earlier[len(earlier) % count :], (-1, count, 2)).sum(axis=1)
        return Usual.of(*stretches[stretches[:, 1] >= _LEAST_MISSING].T)

    def _made_up(self, outage: Outage) -> bool:
        """Whether a silence ended with the labels that it owed, as it does when they come in dumps.

        Just after a dump, the labels seen are half a gap ahead of those due. So what is usual is worked out anew.
        """
        later = self._feed.starts[(self._feed.starts >= outage.since) & (self._labels > 0)]
        if not len(later) or later[0] - outage.since < self._feed.width:
            return False
        earlier = self._totals(self._accepted, outage.since)[0]
        usual = earlier / max(self._totals(self._accepted, (outage.since + int(later[0])) // 2)[1], 1)
        seen, due = self._totals(outage.since, self._heard_to)
        return earlier >= _LEAST_MISSING and seen >= _RESTORED * usual * due and self._in_a_burst(int(later[0]), seen)

    def _in_a_burst(self, start: int, labels: float) -> bool:
        return self._totals(start, start + self._period)[0] >= _RESTORED * labels

    def _restored(self, outage: Outage) -> bool:
        now = self._now
        seen, due = self._totals(now - self._length, now)
        return self._heard_to > outage.since and not self.overdue and seen >= _RESTORED * outage.usual * due

    def _leaves_hole(self, outage: Outage, until: int) -> bool:
        """Labels that were only late fill it, and so does the expiry of the predictions that lack them."""
        seen, due = self._totals(outage.since, until + self._length)
        in_a_window = self._totals(self._now - self._window, self._now)[1]
        return until > self._statistics.tuned_span.start and outage.usual * (due - _NOTABLE_HOLE * in_a_window) > seen
