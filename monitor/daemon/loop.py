"""The one thread that owns the state: it reads, slides, sweeps, publishes and takes checkpoints."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from threading import Event
from typing import TypeVar

from monitor.config.logs import Throttle
from monitor.config.root import Config
from monitor.daemon.checkpointer import Checkpointer
from monitor.daemon.memory import Budget
from monitor.daemon.sweeper import Sweeper
from monitor.daemon.vitals import Vitals
from monitor.engine.engine import Engine
from monitor.engine.wanted import refuse_changes_out_of_bounds
from monitor.export.latest import LatestReport
from monitor.intake.batch import Batch
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.control import CommandServer
from monitor.kafka.publisher import AlertPublisher, Publisher
from monitor.kafka.reader import Partition, RefusedError, UnavailableError
from monitor.kafka.source import KafkaSource, MemoryPressure

log = logging.getLogger(__name__)

T = TypeVar("T")

_POLL_SECONDS = 0.25
_REFILL_SECONDS = 0.02
_BATCH = 80_000  # events
_MOST_FETCHED = 2 * _BATCH  # during a sweep; joining them is the pause after it
_SLIDE_SECONDS = 0.1  # in one turn
_CATCH_UP_SECONDS = 1.0  # input that takes longer to read is a backlog


@dataclass
class Loop:
    """Lasts as long as one configuration and one connection."""

    config: Config
    engine: Engine
    admin: KafkaAdmin
    source: KafkaSource
    checkpointer: Checkpointer
    latest: LatestReport
    vitals: Vitals
    publisher: Publisher
    alert_publisher: AlertPublisher
    commands: CommandServer
    sweep_due: Event = field(default_factory=Event)
    checkpoint_due: Event = field(default_factory=Event)

    def __post_init__(self) -> None:
        self._budget = Budget(self.config.limits)
        self._sweeper = Sweeper()
        self._fetched: list[Batch] = []  # the source's positions have passed them, so `_ingest` must follow
        self._slid = True
        self._until: Callable[[], bool] = lambda: True
        self._ended = self._sweeping = False
        self._uncommitted: dict[Partition, int] = {}
        self._warnings = Throttle(log)
        self.vitals.caught_up = False

    def run(self, until: Callable[[], bool]) -> None:
        self._until = until
        self._serve()  # before the inputs can fail
        self.source.ask()
        self.checkpoint_due.set()
        self.sweep_due.set()  # so that there is a report as soon as there is a now
        while not self._has_ended():
            self._checkpoint()
            self._turn()
            just_caught_up = self.source.caught_up and not self.vitals.caught_up
            if self.engine.now is not None and (self.sweep_due.is_set() or just_caught_up):
                try:
                    self._sweep()
                finally:
                    self._ingest()

    def commit(self, positions: dict[Partition, int]) -> None:
        """Only lag tools read the group, so a failure is no cause to stop."""
        if positions and self.source.connected:
            try:
                self.admin.commit(positions)
            except (UnavailableError, RefusedError) as error:
                self._warnings.warn("commit", "Lag tools will be out of date: %s", error)

    def _has_ended(self) -> bool:
        self._ended = self._ended or self._until()
        return self._ended

    def _serve(self) -> None:
        """Publish people's changes and mend the thresholds topic, whatever state the inputs are in."""
        publisher = self.publisher
        opened, revision = publisher.opened, publisher.revision
        sound = publisher.poll()
        if publisher.opened and not opened:
            refuse_changes_out_of_bounds(self.engine.thresholds.states, self.config.models)
        if (messages := publisher.urgent()) and sound:
            publisher.publish(messages)
        if sound:
            self.commands.turn()
        if publisher.revision != revision:
            self.latest.post_thresholds(self.engine)
            self.checkpoint_due.set()
            self.sweep_due.set()

    def _turn(self, *, advance: bool = True) -> None:
        if self.publisher.due:
            self._serve()
        progressed = self._read(pressure := self._pressure())
        if advance:
            self._advance()
        self._slide()
        self._note_vitals(pressure, progressed)

    def _pressure(self) -> MemoryPressure:
        return MemoryPressure.NONE if self.checkpointer.lack_of_disk() else self._budget.pressure(self.engine.counter)

    def _read(self, pressure: MemoryPressure) -> bool:
        """Small polls stay in the processor's cache, and the engine gains from large batches. So several are joined."""
        deadline = time.monotonic() + _POLL_SECONDS
        try:
            progressed = more = self._fetch(_POLL_SECONDS if self._slid else 0, pressure)
            while more and self._has_room(pressure, _BATCH) and time.monotonic() < deadline:
                more = self._fetch(_REFILL_SECONDS, pressure)
        finally:
            self._ingest()
        return progressed

    def _while_reading(self, work: Callable[[], T]) -> T:
        """The work has the engine to itself, while messages go on being fetched and decoded."""
        pressure = self._pressure()
        return self._sweeper.run(work, lambda: self._has_room(pressure, _MOST_FETCHED) and self._fetch(0, pressure))

    def _has_room(self, pressure: MemoryPressure, most_events: int) -> bool:
        return pressure is MemoryPressure.AMPLE and sum(map(len, self._fetched)) < most_events

    def _fetch(self, timeout: float, pressure: MemoryPressure) -> bool:
        self._fetched += (batches := self.source.poll(timeout, pressure))
        return bool(batches)

    def _ingest(self) -> bool:
        """True if that gave the engine anything."""
        batches, self._fetched = self._fetched, []
        for gap in (gaps := self.source.gaps.take()):
            self.engine.counter.note_gap(gap)
        if batches:
            for model, loss in self.engine.ingest(Batch.joined(batches)).items():
                self._warnings.warn(f"limit {model}", "Model %s: %s", model, loss)
        return bool(batches or gaps)

    def _advance(self) -> None:
        if (read_to := self.source.clock.read_to()) is not None:
            self.engine.advance(read_to, self.source.clock.read_through)

    def _slide(self) -> None:
        deadline = time.monotonic() + _SLIDE_SECONDS

        def slide() -> bool:
            while not (slid := self.engine.slide()) and time.monotonic() < deadline:
                pass
            return slid

        try:
            self._slid = self._while_reading(slide)
        finally:
            if self._ingest():
                self._slid = self._slid and self.engine.slide()

    def _catch_up(self) -> bool:
        """Read all that the broker holds at this moment. False if that is a backlog."""
        self.source.ask()
        if self.source.caught_up or not self.source.connected:
            return self.source.caught_up
        deadline = time.monotonic() + _CATCH_UP_SECONDS
        while not self.source.caught_up:
            if time.monotonic() > deadline:
                return False
            self._checkpoint()
            self._turn()
        self.source.ask()  # so that now takes in all that was just read
        return True

    def _sweep(self) -> None:
        """One that is overtaken by a change of the thresholds is given up, and another is due."""
        self.sweep_due.clear()
        self._sweeping, publisher = True, self.publisher
        caught_up = self._catch_up()
        if not self._finish_sliding(caught_up):
            return
        started, revision = time.monotonic(), publisher.revision
        messages = self._while_reading(lambda: self.engine.decide(caught_up))
        if messages := publisher.own(messages):
            if publisher.opened and publisher.offer(messages):
                revision = publisher.revision
            self.checkpoint_due.set()
            if not self._finish_sliding(caught_up) or publisher.revision != revision:
                self.sweep_due.set()
                return
        if caught_up and self.source.connected:
            self.alert_publisher.poll()
            if self.alert_publisher.publish():
                self.checkpoint_due.set()
        self._budget.release_unused()
        self._while_reading(lambda: self.latest.post(self.engine))
        self._sweeping, self.vitals.caught_up = False, caught_up
        self.vitals.sweep_seconds = time.monotonic() - started
        self.vitals.note_sweep(owed=False)

    def _finish_sliding(self, caught_up: bool) -> bool:
        """Reading goes on meanwhile, but in a backlog now waits, so that this ends. False if the loop ends first."""
        self._ingest()
        self._advance()
        self._slide()
        while not (self._slid or self._has_ended()):
            self._checkpoint()
            self._turn(advance=caught_up)
        return self._slid

    def _checkpoint(self) -> None:
        if not self.checkpointer.idle():
            return
        self.commit(self._uncommitted)
        self._uncommitted = {}
        if self.checkpoint_due.is_set() or self.checkpointer.overdue:
            self.checkpoint_due.clear()
            bookmarks = self.source.bookmarks()
            self.checkpointer.start(bookmarks)
            self._uncommitted = bookmarks.positions

    def _note_vitals(self, pressure: MemoryPressure, progressed: bool) -> None:
        vitals, engine = self.vitals, self.engine
        vitals.note_turn(self.source, progressed=progressed or self.source.awaits_nothing)
        vitals.note_sweep(owed=engine.now is not None and (self._sweeping or self.sweep_due.is_set()))
        vitals.lags = self.source.lags()
        vitals.obstacle = self.checkpointer.lack_of_disk() or self.source.obstacle
        if pressure is MemoryPressure.NONE and self._budget.pressure(engine.counter) is MemoryPressure.NONE:
            vitals.obstacle = self._budget.shortage(engine.counter)
            self._warnings.warn("memory", "Not reading: %s", vitals.obstacle)
        vitals.now, vitals.checkpointed_at = engine.now, self.checkpointer.written_at
        vitals.rows_held = engine.counter.rows_held
        vitals.figures = {
            "kafka_up": self.source.connected,
            "state_bytes": engine.counter.nbytes,
            "state_limit_bytes": self._budget.memory,
            "checkpoint_duration_seconds": self.checkpointer.seconds,
            **self.publisher.figures,
        }
