"""What is remembered of a model's labels for longer than its predictions are held."""

from msgspec import Struct, field

from monitor.counts.cohorts import SIDES
from monitor.labels.outages import LabelRecord, Outage, OutageDetector
from monitor.labels.selection import Doubt
from monitor.labels.statistics import LabelStatistics
from monitor.window.ledger import Ledger

_LEAST_UNMATCHED = 3


class Fading(Struct, frozen=True):
    """Recent growth of two counters: of faults, and of all messages."""

    faults: float = 0
    messages: float = 0
    fault_count: int = 0
    message_count: int = 0

    def updated(self, fault_count: int, message_count: int, kept: float = 1) -> "Fading":
        faults = max(self.faults * kept + fault_count - self.fault_count, 0)
        return Fading(faults, self.messages * kept + message_count - self.message_count, fault_count, message_count)

    @property
    def share(self) -> float:
        return self.faults / max(self.messages, self.faults, 1e-300)


class LabelHistory(Struct):
    """It goes into checkpoints, so add fields with defaults and rename none."""

    observed_at: int | None = None
    outages: list[Outage] = []  # the one that goes on, and those that still leave a hole
    label_record: LabelRecord = {}
    unmatched: Fading = field(default_factory=Fading)

    def observe(self, statistics: LabelStatistics, *, lull: bool = False) -> None:
        """Call it at each bucket edge, before any estimate is made. In a `lull` it reads no counts."""
        now, cadence, ledger = statistics.edge, statistics.cadence, statistics.windows.ledger
        last, self.observed_at = self.observed_at, now
        accepted = statistics.model.alerts.baseline_time or 0
        accepted = accepted if accepted <= now else 0
        self.outages = [each for each in self.outages if accepted < each.since and (each.until or each.since) <= now]

        kept = 0.25 ** (max(now - (last or now), 0) / max(cadence.period, statistics.model.label_wait))
        self.unmatched = self._unmatched(ledger, kept)
        if lull:
            return

        detector = OutageDetector(statistics, self.outages, accepted)
        new_tick = last is None or now // cadence.tick != last // cadence.tick
        if new_tick:
            self.label_record = detector.recorded(self.label_record)
        if new_tick or detector.overdue or self.ongoing_outage:
            self.outages = detector.outages(self.label_record)

    @property
    def ongoing_outage(self) -> Outage | None:
        return self.outages[-1] if self.outages and self.outages[-1].until is None else None

    def unmatched_doubt(self, ledger: Ledger) -> Doubt | None:
        """If over half of the labels that should have a prediction have none."""
        share, expected = self._unmatched(ledger).share, ledger.model.expected_orphans
        if ledger.unmatched_labels < _LEAST_UNMATCHED or share <= (1 + expected) / 2:
            return None
        return Doubt(
            "unmatched_labels",
            f"{share:.0%} of recent labels match no prediction; check that both carry the same ids, in the same letter "
            "case. If only a sample of predictions is logged, set expected_orphans",
            tuple(SIDES),
        )

    def _unmatched(self, ledger: Ledger, kept: float = 1) -> Fading:
        """Among the labels that have joined or are overdue."""
        undecided = ledger.waiting.count - ledger.waiting.overdue
        return self.unmatched.updated(ledger.unmatched_labels, ledger.counts.labels - undecided, kept)
