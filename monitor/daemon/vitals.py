"""The daemon's own health and metrics. The loop writes them, and any thread reads."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from monitor.config.times import SECOND
from monitor.export.samples import Samples
from monitor.kafka.publisher import PublishingTotals
from monitor.kafka.reader import Partition
from monitor.kafka.source import KafkaSource
from monitor.version import __version__

STUCK_AFTER = 30.0
"""Seconds without a turn of the loop, or with lag and no progress."""
SWEEP_OVERDUE_AFTER = 60.0
"""Seconds from when a sweep was due and had all that it needs."""

_HELP = {
    "build_info": "1, with the release of threshold-monitor as its version.",
    "healthy": "1 while /healthz passes.",
    "kafka_up": "1 if the broker answered the last request.",
    "caught_up": "1 if all input had been read at the last sweep.",
    "config_reload_successful": "0 if the last SIGHUP was refused, so that the old configuration still runs.",
    "lag_records": "Records that a partition holds and that have not been read.",
    "now_timestamp_seconds": "Now, in event time.",
    "event_time_delay_seconds": "How far now is behind the wall clock.",
    "rows_held": "Predictions held, by model.",
    "state_bytes": "Memory that the state takes.",
    "state_limit_bytes": "Memory that the state may take.",
    "sweep_duration_seconds": "How long the last sweep took.",
    "checkpoint_age_seconds": "Time since a checkpoint was last written.",
    "checkpoint_duration_seconds": "How long the last checkpoint took to write.",
    "cluster_deciding": "1 on the replica that decides for its cluster, and exports the models' metrics.",
    "cluster_shards": "The shards that this replica holds.",
    "publish_failures_total": "Attempts to publish that Kafka did not confirm.",
    "output_disturbances_total": "Times that an output topic was found deleted, emptied, or written to by another.",
    "thresholds_unpublished": "Thresholds whose change or repair is not yet on the thresholds topic.",
    "standing_by": "Models whose thresholds another daemon publishes, so that this one does not.",
    "dead_letters_skipped_total": "Rejected messages that were not copied, because their topic could not be written.",
}


@dataclass
class Vitals:
    """Each mapping is replaced whole, never changed in place."""

    restored: bool = False
    caught_up: bool = False
    reloaded: bool = True
    obstacle: str | None = None  # why it has stopped reading
    now: int | None = None
    checkpointed_at: float | None = None  # on the wall clock
    lags: Mapping[Partition, int] = field(default_factory=dict)
    rows_held: Mapping[str, int] = field(default_factory=dict)
    sweep_seconds: float | None = None
    figures: Mapping[str, float | None] = field(default_factory=dict)  # further metrics, by name
    publishing: PublishingTotals = field(default_factory=PublishingTotals)
    dead_letters_skipped: int | None = None
    turned_at: float = field(default_factory=time.monotonic)
    progressed_at: float = field(default_factory=time.monotonic)  # when it last read, or had nothing to read
    sweep_owed_since: float | None = None

    def start(self) -> None:
        self.turned_at = self.progressed_at = time.monotonic()
        self.restored = True

    def note_turn(self, source: KafkaSource | None, *, progressed: bool) -> None:
        """The loop has come round. `source` is what it reads the inputs from, if it does."""
        self.turned_at = time.monotonic()
        if progressed:
            self.progressed_at = self.turned_at
        self.dead_letters_skipped = source.dead_letters.skipped if source and source.dead_letters else None

    def note_sweep(self, *, owed: bool) -> None:
        self.sweep_owed_since = (self.sweep_owed_since or time.monotonic()) if owed else None

    def ready(self) -> bool:
        return self.restored

    def problem(self) -> str | None:
        if not self.restored:
            return None
        if self.obstacle:
            return f"not reading: {self.obstacle}"
        if (silence := time.monotonic() - self.turned_at) > STUCK_AFTER:
            return f"the loop has been stuck for {silence:.0f} s"
        if (silence := time.monotonic() - self.progressed_at) > STUCK_AFTER:
            return f"{sum(self.lags.values())} records are unread, and none has been read for {silence:.0f} s"
        if (since := self.sweep_owed_since) and (delay := time.monotonic() - since) > SWEEP_OVERDUE_AFTER:
            return f"a sweep has been due for {delay:.0f} s, and has not finished"
        return None

    def staleness(self) -> str | None:
        if not self.figures.get("kafka_up", True):
            return "Kafka is not answering"
        behind = self.now is not None and not self.caught_up
        return self.problem() or ("the monitor has not caught up with its input" if behind else None)

    def decides(self) -> bool:
        return bool(self.figures.get("cluster_deciding", True))

    def metrics(self) -> bytes:
        samples = Samples(_HELP)
        samples.add("build_info", {"version": __version__}, 1)
        figures = {
            "healthy": self.problem() is None,
            "caught_up": self.caught_up,
            "config_reload_successful": self.reloaded,
            "sweep_duration_seconds": self.sweep_seconds,
            "publish_failures_total": self.publishing.failures,
            "output_disturbances_total": self.publishing.disturbances,
            "dead_letters_skipped_total": self.dead_letters_skipped,
            **self.figures,
        }
        if self.now is not None:
            figures["now_timestamp_seconds"] = self.now / SECOND
            figures["event_time_delay_seconds"] = time.time() - self.now / SECOND
        if self.checkpointed_at is not None:
            figures["checkpoint_age_seconds"] = time.time() - self.checkpointed_at
        for name, value in figures.items():
            samples.add(name, {}, value)
        for partition, records in self.lags.items():
            samples.add("lag_records", {"topic": partition.topic, "partition": str(partition.number)}, records)
        for model, rows in self.rows_held.items():
            samples.add("rows_held", {"model": model}, rows)
        return samples.render()
