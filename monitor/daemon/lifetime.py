"""The daemon from restore to last checkpoint, through reloads and reconnections."""

import logging
import os
import socket
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from secrets import token_hex
from threading import Event

from monitor.config.changes import Retention, refuse_losses
from monitor.config.logs import configure_logging
from monitor.config.root import Config
from monitor.config.schedule import scheduled
from monitor.config.times import MILLISECOND, wall_clock
from monitor.daemon.checkpointer import Checkpointer
from monitor.daemon.loop import Loop
from monitor.daemon.memory import collect_garbage_rarely
from monitor.daemon.vitals import Vitals
from monitor.engine.messages import Writer
from monitor.engine.wanted import configured, refuse_changes_out_of_bounds
from monitor.errors import MonitorError, UsageError
from monitor.export.latest import LatestReport
from monitor.intake.rejects import RejectLog
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.assigner import Assigner
from monitor.kafka.connect import open_reader
from monitor.kafka.control import CommandServer
from monitor.kafka.outputs import Outputs
from monitor.kafka.publisher import AlertPublisher, Publisher
from monitor.kafka.reader import OffsetLostError
from monitor.kafka.source import KafkaSource
from monitor.store.store import Store

log = logging.getLogger(__name__)

_FIXED_AT_START = ("kafka", "cluster", "http", "state_dir")


@dataclass(frozen=True)
class Controls:
    stop: Event
    load_config: Callable[[], Config]
    reload: Event = field(default_factory=Event)
    accept_loss: bool = False  # of what is found at the start, and never of what a reload or a later gap would cost


def require_inputs(config: Config) -> Config:
    if not config.inputs:
        raise UsageError("inputs: none are listed; add the topics to read, like [{topic: predictions}]")
    return config


class Daemon:
    """Making one restores the state."""

    def __init__(self, config: Config, store: Store, latest: LatestReport, controls: Controls) -> None:
        self._config, self._store, self._latest, self._controls = config, store, latest, controls
        self._vitals = latest.status = Vitals()
        self._engine, self._bookmarks = store.open(config, accept_loss=controls.accept_loss)
        self._accept_gaps = controls.accept_loss  # until the first assignment, which may outlast a connection
        self._rejects = RejectLog()
        self._rejects.counts = self._engine.rejected
        refuse_changes_out_of_bounds(self._engine.thresholds.states, config.models)
        self._engine.thresholds.expect(config.models)
        name = f"{socket.gethostname()}:{os.getpid()}:{token_hex(4)}"
        writer = Writer(id=name, started=wall_clock() // MILLISECOND, group=config.kafka.group)
        self._outputs = Outputs(config.kafka)  # these outlast a reload, and with them a send that is in doubt
        self._publisher = Publisher(config.kafka, self._outputs, self._engine, writer, self._vitals.publishing)
        self._alert_publisher = AlertPublisher(config.kafka, self._outputs, self._engine, self._vitals.publishing)
        self._commands = CommandServer(config.kafka, self._outputs, self._engine, self._publisher)

    def run(self) -> None:
        """Until told to stop, or until an error that waiting cannot cure. Either way the state is saved."""
        while not self._engine.slide():
            if self._controls.stop.is_set():
                return
        if self._engine.now is not None:
            self._engine.decide(caught_up=False)
            self._latest.post(self._engine)
        self._latest.post_thresholds(self._engine)
        collect_garbage_rarely()
        self._vitals.start()
        with (
            closing(self._outputs),
            closing(self._publisher),
            closing(self._commands),
            closing(Checkpointer(self._store, self._engine)) as checkpointer,
        ):
            while not self._controls.stop.is_set():
                self._connect_and_read(checkpointer)
        log.info("Stopped")

    def _connect_and_read(self, checkpointer: Checkpointer) -> None:
        config, controls = self._config, self._controls
        with ExitStack() as cleanup:
            admin = cleanup.enter_context(closing(KafkaAdmin(config.kafka)))
            reader = cleanup.enter_context(closing(open_reader(config.kafka)))
            topics = {source.topic for source in config.inputs}
            assigner = Assigner(admin, topics, self._bookmarks, self._accept_gaps)
            source = KafkaSource(config, admin, reader, assigner, self._rejects)
            publishers = self._publisher, self._alert_publisher, self._commands
            loop = Loop(config, self._engine, admin, source, checkpointer, self._latest, self._vitals, *publishers)

            jobs = [(config.sweep_every, loop.sweep_due.set), (config.checkpoint_every, loop.checkpoint_due.set)]
            cleanup.enter_context(scheduled(jobs))

            try:
                loop.run(until=lambda: controls.stop.is_set() or self._reloaded())
            except OffsetLostError as error:  # the next connection checks the bookmarks, and names the gap
                log.warning("Reconnecting: %s", error)
                controls.stop.wait(1)
            except MonitorError:
                if source.clock.partitions:
                    checkpointer.save(source.bookmarks())
                raise
            self._bookmarks, self._accept_gaps = source.bookmarks(), assigner.accept_loss
            with suppress(*() if controls.stop.is_set() else (MonitorError,)):  # a full disk must not end a reload
                checkpointer.save(self._bookmarks)
                loop.commit(self._bookmarks.positions)

    def _reloaded(self) -> bool:
        if new := reloaded(self._config, self._controls, self._vitals):
            self._engine.thresholds.expect(self._config.models, named_in=new.models)
            self._config = new
            self._engine.configure(new)
        return new is not None


def reloaded(old: Config, controls: Controls, vitals: Vitals) -> Config | None:
    """The configuration file again, if that was asked for and if it is sound."""
    if not controls.reload.is_set():
        return None
    controls.reload.clear()
    try:
        new = controls.load_config()
        refuse_losses({name: Retention.of(model) for name, model in old.models.items()}, new)
        refuse_changes_out_of_bounds(configured(old.models, new.models), new.models)
        for key in _FIXED_AT_START:
            if getattr(new, key) != getattr(old, key):
                raise UsageError(f"{key}: a change here needs a restart")
    except UsageError as error:
        log.error("Keeping the old configuration: %s", error)
        vitals.reloaded = False
        return None
    configure_logging(new.log)
    vitals.reloaded = True
    log.info("Reloaded the configuration")
    return new
