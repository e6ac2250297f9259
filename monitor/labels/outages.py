"""`labels_stopped`: the labels that came, against those that the predictions and the usual delays promise."""

import math
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from monitor.alerts.alert import Finding
from monitor.alerts.inputs import normal_silence
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.state import LabelRecord, Outage
from monitor.config.times import format_time
from monitor.counts.arrays import Floats
from monitor.labels.usual import Usual

_LEAST_MISSING = 20
_THIN, _RESTORED = 0.5, 0.7  # shares of the usual
_Z_THIN = 5.0
_REMEMBERED_WINDOWS = 8
_NOTABLE_HOLE = 0.05  # as a share of a tuned window's labels
_REACH = 0.95


class LabelFeed:
    def __init__(self, scene: RuleInputs) -> None:
        """Neither a known outage nor the time before an accepted baseline says what is usual."""
        self._scene, self._flow, state = scene, scene.flow, scene.watch.alerts
        self._labels, self._accepted = scene.flow.all_labels, state.accepted or 0
        busy = self._labels > 0
        for outage in state.outages:
            busy[slice(*self._flow.starts.searchsorted([outage.since, outage.until or scene.now]))] = True
        self._heard_to = self._flow.last_end(self._labels)
        self._normal = normal_silence(scene, busy, scene.model.alerts.label_silence)
        self._length = math.ceil(self._normal / scene.pace.period) * scene.pace.period  # over which labels are counted

    @property
    def overdue(self) -> bool:
        return self._scene.now - self._heard_to > self._normal

    def recorded(self, record: LabelRecord) -> LabelRecord:
        """With the periods that have ended, up to any outage that goes on.

        The last window's are counted anew, as the delays become better known.
        """
        scene, period, window = self._scene, self._scene.pace.period, max(self._scene.model.windows)
        held = range(-(-int(self._flow.starts[0]) // period) * period, scene.now - period + 1, period)
        first = scene.now - window if record else 0
        record = record | {start: self._totals(start, start + period) for start in held if start >= first}
        oldest = scene.now - _REMEMBERED_WINDOWS * window
        lost_from = min((each.since for each in scene.watch.alerts.outages if each.until is None), default=scene.now)
        return {start: totals for start, totals in record.items() if oldest <= start <= lost_from - period}

    def outages(self, known: list[Outage]) -> list[Outage]:
        """Those that go on, and those that have left a hole. At most the last goes on."""
        made_up = list(filter(self._made_up, known))
        known = [outage for outage in known if outage not in made_up]
        if known and known[-1].until is None:
            if self._restored(known[-1]):
                known = [*known[:-1], replace(known[-1], until=self._scene.now)]
        elif not made_up and (outage := self._stopped() or self._thinned()):
            known = [*known, outage]
        return [outage for outage in known if outage.until is None or self._leaves_hole(outage, outage.until)]

    def describe(self, outage: Outage) -> Finding:
        since = format_time(outage.since)
        seen, due = self._totals(max(outage.since, self._scene.now - self._length), self._scene.now)
        share = seen / (due * outage.usual) if seen and due else 0.0
        what = f"labels have come at {share:.0%} of their usual rate" if seen else "labels have stopped"
        key = "baseline_since" if seen else "label_silence"
        return Finding(
            summary=f"{what} since {since}; thresholds are on hold. If that is normal, set alerts.{key}",
            since=since,
            before=1.0,
            after=share,
        )

    @cached_property
    def _due(self) -> Floats:
        """By cohort: the labels that would come during it, if every prediction got one."""
        flow, curves = self._flow, self._scene.habits.curves
        come = np.interp((np.arange(len(flow.starts)) + 0.5) * flow.width, curves.ends, curves.overall)
        return np.convolve(flow.predictions, np.diff(come, prepend=0))[: len(flow.starts)]

    def _totals(self, start: int, end: int) -> tuple[float, float]:
        """The labels seen and due."""
        part = slice(*self._flow.starts.searchsorted([start, end]))
        return float(self._labels[part].sum()), float(self._due[part].sum())

    def _outage(self, since: int, usual: float) -> Outage:
        return Outage(since, self._scene.habits.curves.quantile(_REACH), usual)

    def _stopped(self) -> Outage | None:
        if not self.overdue:
            return None
        seen, due = self._totals(self._accepted, self._heard_to)
        usual = seen / max(due, 1)
        missing = usual * self._totals(self._heard_to, self._scene.now)[1]
        return self._outage(self._heard_to, usual) if missing >= _LEAST_MISSING else None

    def _thinned(self) -> Outage | None:
        """Under half the usual, and far outside its spread. With few labels, it takes several stretches to tell."""
        scene, length = self._scene, self._length
        if scene.now - self._heard_to >= _THIN * length:  # a silence, which may yet be normal, would explain it
            return None
        ended = [outage.until or 0 for outage in scene.watch.alerts.outages]
        earliest = min(max(scene.now - max(scene.model.windows), self._accepted, *ended), scene.now - length)
        for since in range(scene.now - length, earliest - 1, -length):
            seen, due = self._totals(since, scene.now)
            usual = self._usual(before=since - length)  # the stretch before may be thin in part
            if usual is None or seen >= _THIN * usual.rate * due:
                break
            if usual.rate * due >= _LEAST_MISSING and usual.deviations(seen, due) > _Z_THIN:
                return self._outage(since, usual.rate)
        return None

    def _usual(self, before: int) -> Usual | None:
        period, record = self._scene.pace.period, self._scene.watch.alerts.label_record
        earlier = [totals for start, totals in sorted(record.items()) if self._accepted <= start <= before - period]
        count = self._length // period
        stretches = np.reshape(earlier[len(earlier) % count :], (-1, count, 2)).sum(axis=1)
        return Usual.of(*stretches[stretches[:, 1] >= _LEAST_MISSING].T)

    def _made_up(self, outage: Outage) -> bool:
        """Whether a silence ended with the labels that it owed, as it does when they come in dumps.

        Just after a dump, the labels seen are half a gap ahead of those due. So what is usual is worked out anew.
        """
        later = self._flow.starts[(self._flow.starts >= outage.since) & (self._labels > 0)]
        if not len(later) or later[0] - outage.since < self._flow.width:
            return False
        earlier = self._totals(self._accepted, outage.since)[0]
        usual = earlier / max(self._totals(self._accepted, (outage.since + int(later[0])) // 2)[1], 1)
        seen, due = self._totals(outage.since, self._heard_to)
        return earlier >= _LEAST_MISSING and seen >= _RESTORED * usual * due and self._in_a_burst(int(later[0]), seen)

    def _in_a_burst(self, start: int, labels: float) -> bool:
        return self._totals(start, start + self._scene.pace.period)[0] >= _RESTORED * labels

    def _restored(self, outage: Outage) -> bool:
        now = self._scene.now
        seen, due = self._totals(now - self._length, now)
        return self._heard_to > outage.since and not self.overdue and seen >= _RESTORED * outage.usual * due

    def _leaves_hole(self, outage: Outage, until: int) -> bool:
        """Labels that were only late fill it, and so does the expiry of the predictions that lack them."""
        seen, due = self._totals(outage.since, until + self._length)
        window = max(self._scene.model.windows)
        in_a_window = self._totals(self._scene.now - window, self._scene.now)[1]
        return until > self._scene.tuned_span.start and outage.usual * (due - _NOTABLE_HOLE * in_a_window) > seen
