"""One process of a cluster: a loop that runs whichever roles its groups give it."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from secrets import token_hex
from threading import Event

from monitor.cluster.accepted_loss import AcceptedLoss
from monitor.cluster.counting import ShardsRole
from monitor.cluster.deciding import DeciderRole
from monitor.cluster.membership import Membership
from monitor.cluster.published import following_thresholds
from monitor.cluster.reading import ReaderRole
from monitor.cluster.seed import begin
from monitor.cluster.state import State
from monitor.cluster.topics import InternalTopics
from monitor.config.logs import Throttle
from monitor.config.root import Config
from monitor.config.schedule import scheduled
from monitor.config.times import wall_clock
from monitor.daemon.lifetime import Controls, reloaded
from monitor.daemon.memory import Budget, collect_garbage_rarely
from monitor.daemon.vitals import Vitals
from monitor.engine.owner import Models
from monitor.engine.wanted import refuse_changes_out_of_bounds
from monitor.export.latest import LatestReport
from monitor.kafka.bookmarks import Bookmarks
from monitor.kafka.reader import OffsetLostError, UnavailableError

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_RETRY_SECONDS = 0.5


def run_replica(config: Config, latest: LatestReport, controls: Controls) -> None:
    """Until told to stop, or until an error that waiting cannot cure. A reload leaves the groups and joins again."""
    vitals = latest.status = Vitals()
    accepted_loss = AcceptedLoss(controls.accept_loss, since=wall_clock())
    collect_garbage_rarely()
    first = config.models
    while not controls.stop.is_set():
        config = Replica(config, latest, vitals, controls, accepted_loss, first).run()
    log.info("Stopped")


class Replica:
    """Lasts as long as one configuration. A role that Kafka fails is dropped or left for later; the others go on."""

    def __init__(
        self,
        config: Config,
        latest: LatestReport,
        vitals: Vitals,
        controls: Controls,
        accepted_loss: AcceptedLoss,
        first: Models,
    ) -> None:
        assert config.cluster
        self._config, self._latest, self._vitals, self._controls = config, latest, vitals, controls
        self._accepted_loss, self._first_models = accepted_loss, first
        self._internal = InternalTopics(config.kafka, config.cluster)
        self._member = token_hex(8)
        self._reading: ReaderRole | None = None
        self._counting = ShardsRole(config, self._internal, self._member, accepted_loss)
        self._deciding: DeciderRole | None = None
        self._sweep_due, self._save_due = Event(), Event()
        self._retry_at: dict[str, float] = {}  # by role, while it is failing
        self._budget = Budget(config.limits)
        self._warnings = Throttle(log)

    def run(self) -> Config:
        """Return the configuration to go on with."""
        config, internal, stop = self._config, self._internal, self._controls.stop
        with ExitStack() as cleanup:
            cleanup.callback(internal.close)
            if (seed := self._begin()) is None:
                return config
            cleanup.enter_context(following_thresholds(config, self._latest))
            readers, shards, decider = groups = [
                cleanup.enter_context(closing(Membership(config.kafka, group, topics)))
                for group, topics in [
                    (internal.readers_group, {source.topic for source in config.inputs}),
                    (internal.shards_group, [internal.rows]),
                    (internal.decider_group, [internal.tallies]),
                ]
            ]
            for end in (self._stop_reading, self._counting.close, self._stop_deciding, *(g.leave for g in groups)):
                cleanup.callback(end)
            jobs = [(config.sweep_every, self._sweep_due.set), (config.checkpoint_every, self._save_due.set)]
            cleanup.enter_context(scheduled(jobs))
            self._vitals.start()
            busy = False
            while not stop.is_set():
                if new := reloaded(config, self._controls, self._vitals):
                    return new
                started, wait = time.monotonic(), 0 if busy else _POLL_SECONDS
                read = self._read(readers, seed, wait)
                busy = self._count(shards, 0 if self._reading else wait)
                self._accepted_loss.review(self._counting.shards.values())
                self._decide(decider, lambda: self._read(readers, seed, 0) | self._count(shards, 0))
                self._budget.release_unused()
                self._note_vitals(progressed=read or busy, decides=bool(decider.assignment.partitions))
                if not (read or busy):
                    stop.wait(started + wait - time.monotonic())
            with suppress(UnavailableError):  # the next holder can do without it
                self._counting.save(shards.assignment)
        return config

    def _begin(self) -> Bookmarks | None:
        """None if told to stop first."""
        while not self._controls.stop.is_set():
            with self._attempt("start"):
                self._internal.prepare()
                refuse_changes_out_of_bounds(dict(State(self._internal).decider.thresholds), self._config.models)
                return begin(self._config, self._internal, self._accepted_loss.for_changes)
            self._vitals.note_turn(None, progressed=True)
            self._controls.stop.wait(_RETRY_SECONDS)
        return None

    def _read(self, group: Membership, seed: Bookmarks, wait: float) -> bool:
        assignment = group.assignment
        if self._reading and self._reading.assignment != assignment:
            self._stop_reading()
        if assignment.partitions and self._may_try("read"):
            with self._attempt("read", self._stop_reading):
                self._reading = self._reading or ReaderRole(
                    self._config, self._internal, assignment, self._member, seed, self._accepted_loss.for_gaps
                )
                return self._reading.turn(wait)
        return False

    def _count(self, group: Membership, wait: float) -> bool:
        assignment, counting = group.assignment, self._counting
        if self._save_due.is_set():
            self._save_due.clear()
            with self._attempt("save"):
                counting.save(assignment)
                self._vitals.checkpointed_at = time.time()
        if self._may_try("count"):
            with self._attempt("count"):
                counting.hold(assignment.partitions)
                return bool(counting.shards) and counting.turn(wait, has_room=not self._shortage())
        return False

    def _decide(self, group: Membership, other_roles: Callable[[], bool]) -> None:
        if not group.assignment.partitions:
            self._stop_deciding()
        elif self._may_try("decide"):
            with self._attempt("decide", self._stop_deciding):
                self._deciding = self._deciding or DeciderRole(
                    self._config,
                    self._internal,
                    self._latest,
                    self._sweep_due,
                    self._first_models,
                    self._vitals.publishing,
                    other_roles,
                )
                self._deciding.turn()

    def _stop_reading(self) -> None:
        if self._reading:
            self._reading.close()
        self._reading = None

    def _stop_deciding(self) -> None:
        if self._deciding:
            self._deciding.close()
            log.info("No longer deciding")
        self._deciding = None

    def _may_try(self, role: str) -> bool:
        return time.monotonic() >= self._retry_at.get(role, 0)

    @contextmanager
    def _attempt(self, role: str, give_up: Callable[[], None] = lambda: None) -> Iterator[None]:
        self._retry_at.pop(role, None)
        try:
            yield
        except (UnavailableError, OffsetLostError) as error:
            self._warnings.warn(role, "Cannot %s, and will try again: %s", role, error)
            give_up()
            self._retry_at[role] = time.monotonic() + _RETRY_SECONDS

    @property
    def _nbytes(self) -> int:
        return sum(shard.counter.nbytes for shard in self._counting.shards.values())

    def _shortage(self) -> str | None:
        """Why the shards can take no more rows."""
        if (nbytes := self._nbytes) >= self._budget.memory:
            return f"its shards take {nbytes:,} bytes, which is limits.memory; raise it, or add replicas"
        return self._counting.row_files.problem()

    def _note_vitals(self, progressed: bool, decides: bool) -> None:
        vitals, reading, deciding, shards = self._vitals, self._reading, self._deciding, self._counting.shards.values()
        nbytes, source, lags = self._nbytes, reading.source if reading else None, self._counting.lags()
        idle = not any(lags.values()) and (not source or source.awaits_nothing)
        vitals.note_turn(source, progressed=progressed or idle or bool(reading and reading.waits_for_others))
        vitals.lags = (source.lags() if source else {}) | lags
        vitals.obstacle = self._shortage() or (source.obstacle if source else None)
        vitals.caught_up = deciding.caught_up if deciding else all(s.clock.caught_up(wall_clock()) for s in shards)
        vitals.now = deciding.decider.now if deciding else None
        vitals.sweep_seconds = deciding.sweep_seconds if deciding else None
        held = Counter[str]()
        for shard in shards:
            held.update(shard.counter.rows_held)
        vitals.rows_held = held
        kafka_up = source.connected if source else not self._retry_at
        vitals.note_sweep(owed=decides and kafka_up and (deciding is None or deciding.owes_sweep))
        vitals.figures = {
            "kafka_up": kafka_up,
            "state_bytes": nbytes,
            "state_limit_bytes": self._budget.memory,
            **(deciding.publisher.figures if deciding else {}),
            "cluster_deciding": deciding is not None,
            "cluster_shards": len(shards),
        }
