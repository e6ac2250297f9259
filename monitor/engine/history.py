"""What has happened to one model: its outcomes, thresholds and alerts. It is bounded, and part of the saved state."""

from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from monitor.alerts.alert import Alert
from monitor.config.times import parse_time
from monitor.counts.cohorts import Cohorts
from monitor.engine.messages import SegmentThresholdMessage, ThresholdMessage
from monitor.engine.outcome_history import OutcomeHistory, PackedOutcomes
from monitor.labels.estimator import Estimator, ModelLabels
from monitor.labels.outages import Outage
from monitor.labels.selection import Doubt
from monitor.window.cohorts import cohort_width

_MOST_CHANGES = 200  # of each version and decision
_MOST_ALERTS = 500
_MOST_OUTAGES = 100
_MOST_RETIRED = 20  # versions whose predictions have all expired


class ThresholdChange(Struct, frozen=True):
    """Of the threshold in force, the recommended one, or a pin."""

    at: int
    threshold: float
    recommended: float
    sequence: int = 0  # of its message
    by: str | None = None  # a person, `configuration` or `auto`; None if only the recommendation changed
    command: str | None = None
    reason: str = ""
    before: float | None = None  # what was in force
    segment: dict[str, str] | None = None


class ResolvedAlert(Struct, frozen=True):
    alert: Alert  # as it fired
    at: int
    why: str = ""


class VersionHistory(Struct, frozen=True):
    """One version and decision."""

    version: str
    decision: str
    settled: PackedOutcomes | None = None
    doubt: Doubt | None = None  # why its labels could not be trusted, when it was last held
    changes: tuple[ThresholdChange, ...] = ()
    segment_changes: tuple[ThresholdChange, ...] = ()  # apart, so that many segments cannot crowd those out

    def outcomes(self, estimator: Estimator | None) -> OutcomeHistory:
        """With all that the windows hold, settled or not, if they hold this version."""
        stored = OutcomeHistory.unpacked(self.settled)
        return stored.then(_held(estimator)) if estimator else stored


class ModelHistory(Struct):
    """It goes into checkpoints, so add fields with defaults and rename none. Lists are replaced, never changed."""

    outcomes_noted_at: int | None = None
    version_histories: list[VersionHistory] = []  # the one that was held longest ago comes first
    firing_alerts: list[Alert] = []  # as they fired; the rules keep their own up to date
    resolved_alerts: list[ResolvedAlert] = []
    past_outages: list[Outage] = []  # of labels, which their own history has forgotten

    def of(self, version: str, decision: str) -> VersionHistory:
        own = (each for each in self.version_histories if (each.version, each.decision) == (version, decision))
        return next(own, VersionHistory(version, decision))

    def note_outcomes(self, labels: Sequence[ModelLabels]) -> None:
        """`labels` are by decision. Once a period is often enough, since a window holds several."""
        statistics, last = labels[0].statistics, self.outcomes_noted_at
        if last is not None and last // statistics.cadence.period == statistics.now // statistics.cadence.period:
            return
        self.outcomes_noted_at, tuned = statistics.now, statistics.tuned_span
        for estimator in (each.of(version) for version in statistics.versions for each in labels):
            record, width = self.of(estimator.version, estimator.decision), cohort_width(estimator.model)
            settled = record.outcomes(estimator).before(tuned.end // width * width).bounded(tuned.start, width)
            self._put(replace(record, settled=settled.packed(), doubt=estimator.labelling.doubt))
        self.version_histories = self.version_histories[-(len(statistics.versions) + _MOST_RETIRED) * len(labels) :]

    def note_outages(self, forgotten: Iterable[Outage]) -> None:
        self.past_outages = [*self.past_outages, *forgotten][-_MOST_OUTAGES:]

    def as_fired(self, alerts: Iterable[Alert]) -> list[Alert]:
        noted = {(each.key, each.fired_at): each for each in self.firing_alerts}
        return [noted.get((each.key, each.fired_at), each) for each in alerts]

    def note_resolved(self, resolved: Iterable[ResolvedAlert]) -> None:
        """When there are too many, the segments' alerts go first."""
        alerts = [*self.resolved_alerts, *resolved]
        kept = sorted(alerts, key=lambda each: (not each.alert.segment, each.at))[-_MOST_ALERTS:]
        self.resolved_alerts = sorted(kept, key=lambda each: each.at)

    def note_threshold(self, message: ThresholdMessage) -> None:
        """A message that only repeats what is known leaves no trace. Nor does a segment's recommendation."""
        record, made = self.of(message.version or "", message.decision), message.change
        change = ThresholdChange(parse_time(message.at), message.threshold, message.recommended, message.sequence)
        if made:
            change = replace(change, by=made.by, command=made.command, reason=made.reason, before=made.before)
        if isinstance(message, SegmentThresholdMessage):
            change, known = replace(change, segment=message.segment), record.segment_changes
            if change.before is not None and (change.command or not message.inherited) and change not in known:
                self._put(replace(record, segment_changes=(*known[1 - _MOST_CHANGES :], change)))
            return
        last = record.changes[-1] if record.changes else None
        same = last and (last.threshold, last.recommended) == (change.threshold, change.recommended)
        if not (last and same and (made is None or last.sequence == change.sequence)):
            change = replace(change, before=last.threshold) if last else change
            self._put(replace(record, changes=(*record.changes[1 - _MOST_CHANGES :], change)))

    def _put(self, record: VersionHistory) -> None:
        key = record.version, record.decision
        others = [each for each in self.version_histories if (each.version, each.decision) != key]
        self.version_histories = [*others, record]


def _held(estimator: Estimator) -> Cohorts:
    """The cohorts of which no prediction has expired."""
    width, oldest = cohort_width(estimator.model), max(estimator.tuned_span.start, estimator.windows.ledger.floor)
    return estimator.sides.cohorts_as_served(estimator.series, -(-oldest // width) * width, estimator.latest.end)
