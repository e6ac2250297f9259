"""The decider's role: calling for the shards' counts, adding them up, deciding, publishing and reporting."""

import logging
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from threading import Event

import msgspec

from monitor.cluster.answers import Answers, Call, ShardAnswer
from monitor.cluster.fenced import FencedOutputs
from monitor.cluster.state import State, decider_writes
from monitor.cluster.topics import InternalTopics
from monitor.config.logs import Throttle
from monitor.config.root import Config
from monitor.daemon.sweeper import Sweeper
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.counter import Counter
from monitor.engine.decider import Decider
from monitor.engine.messages import Writer
from monitor.engine.owner import Models, Owner
from monitor.engine.summing import add_up, empty_counter, layout_tag
from monitor.engine.thresholds import by_model
from monitor.export.latest import LatestReport
from monitor.kafka.connect import open_reader
from monitor.kafka.control import CommandServer
from monitor.kafka.publisher import AlertPublisher, Publisher, PublishingTotals
from monitor.kafka.reader import Partition, UnavailableError
from monitor.kafka.writer import Outgoing
from monitor.window.histograms import Windows

log = logging.getLogger(__name__)

_PATIENCE = 5.0  # seconds that a call may go unanswered before the report says `behind`
_RECALL_AFTER = 1.0  # seconds, when the answers could not be added
_NOTABLE_DISAGREEMENTS = 5  # in a row


class DeciderRole:
    """Lasts until its assignment is lost or an error is raised. The next one carries on from the topics."""

    def __init__(
        self,
        config: Config,
        internal: InternalTopics,
        latest: LatestReport,
        sweep_due: Event,
        first: Models,
        totals: PublishingTotals,
        other_roles: Callable[[], bool],
    ) -> None:
        """`first` are the models that the process started with. `other_roles` get turns during a long sweep."""
        self._aside = partial(Sweeper().run, meanwhile=other_roles)
        self.decider = Decider(Counter(config))
        self.caught_up = False
        self.owes_sweep = True
        self.sweep_seconds: float | None = None
        self._config, self._internal, self._latest, self._sweep_due = config, internal, latest, sweep_due
        self._answers: Answers | None = None  # while a sweep is open
        self._answered = False  # whether every shard has answered the last call
        self._last_answers: list[ShardAnswer] | None = None  # once all have come, or time has run out
        self._called: dict[Owner, ThresholdState] = {}  # the thresholds that those answers count at
        self._called_at = 0.0
        self._recall_at: float | None = 0.0
        self._latest_now: int | None = None
        self._disagreements, self._warnings = 0, Throttle(log)
        self._summed: list[Windows] = []
        with ExitStack() as cleanup:
            self._outputs = cleanup.enter_context(closing(FencedOutputs(config.kafka, internal.decider_group)))
            writer = Writer(id=internal.name, started=0, group=f"{internal.name}-publisher")
            self.publisher = Publisher(config.kafka, self._outputs, self.decider, writer, totals)
            self._commands = CommandServer(config.kafka, self._outputs, self.decider, self.publisher)
            cleanup.callback(self.publisher.close)
            cleanup.callback(self._commands.close)
            self._alert_publisher = AlertPublisher(config.kafka, self._outputs, self.decider, totals)
            self.decider.restore(State(internal).decider)
            self._saved = self._published()
            self.decider.thresholds.expect(first, named_in=config.models)
            self.decider.configure(config)
            self._reader = cleanup.enter_context(closing(open_reader(config.kafka)))
            self._reader.assign(internal.ends([Partition(internal.tallies, 0)]))
            cleanup.callback(latest.clear)
            self.close = cleanup.pop_all().close
        log.info("Deciding for the cluster")

    def turn(self) -> None:
        if self._outputs.spent:
            raise UnavailableError("this decider may have been replaced")
        if self.publisher.due:
            self._serve()
        answers, now = self._answers, time.monotonic()
        records = [value for share in self._reader.poll(100, 0) for value in share.values if value]
        if answers and sum(map(answers.add, records)) and len(answers.by_shard) == len(self._internal.shards):
            self._answered = True
            self._note_answers(answers)
            self._sweep(list(answers.by_shard.values()))
            return
        overdue = not self._answered and now - self._called_at > _PATIENCE
        if overdue and answers:
            self._note_answers(answers)
        if overdue and self.caught_up:
            self._hold()
        if (self._sweep_due.is_set() and (self._answered or overdue)) or (
            self._recall_at is not None and now >= self._recall_at
        ):
            self._call()

    def _note_answers(self, answers: Answers) -> None:
        self._last_answers, self._called = list(answers.by_shard.values()), dict(answers.call.thresholds)

    def _serve(self) -> None:
        """Publish people's changes and mend the thresholds topic, whatever state the inputs and the shards are in.

        Only a shard that has other `models` holds that up, or deciders would undo each other during a rollout.
        """
        revision, sound = self.publisher.revision, self.publisher.poll()
        if (messages := self.publisher.urgent()) and sound and self._last_answers is not None:
            expected = self._empty_counter(self._called)
            if all(answer.tag == layout_tag(expected, answer.checkpoint.now) for answer in self._last_answers):
                self.publisher.publish(messages)
            elif self._answered and self._recall_at is None:
                self._call_again()
        if sound:
            self._commands.turn()
        if self.publisher.revision != revision:
            self._latest.post_thresholds(self.decider)
            self._recall_at = 0.0
        self._save()

    def _published(self) -> dict[Owner, ThresholdState]:
        return {owner: each for owner, each in self.decider.thresholds.states.items() if each.sequence}

    def _save(self, *, alerts_changed: bool = False) -> None:
        if (alerts_changed or self._published() != self._saved) and not self._outputs.spent:
            self._outputs.write(decider_writes(self._internal, self.decider.snapshot()))
            self._saved = self._published()

    def _call(self) -> None:
        self._sweep_due.clear()
        self.owes_sweep = True
        call = Call.of(self.decider.thresholds.states, self._latest_now)
        self._internal.send(self._internal.calls, [Outgoing(None, msgspec.msgpack.encode(call))])
        self._answers, self._answered = Answers(call), False
        self._called_at, self._recall_at = time.monotonic(), None

    def _sweep(self, shard_answers: list[ShardAnswer]) -> None:
        """Until all have answered as caught up, the sweep stays open for their next answers."""
        started, decider = time.monotonic(), self.decider
        caught_up = all(answer.caught_up for answer in shard_answers)
        nows = [answer.checkpoint.now for answer in shard_answers if answer.checkpoint.now is not None]
        if not nows or (not caught_up and max(nows) > (self._latest_now or 0)):
            self.owes_sweep = False  # there is no input yet, or the shards are working through a backlog
        self._latest_now = max([*nows, self._latest_now or 0]) or None
        if len(nows) < len(shard_answers) or not self._add_up(shard_answers, max(min(nows), decider.now or 0)):
            self._hold()
            if caught_up and nows:
                self._call_again()
            return
        self._disagreements = 0
        if caught_up:
            self._answers = None
            self._alert()
        current = True
        if messages := self.publisher.own(self._aside(lambda: decider.decide(caught_up))):
            current = self.publisher.offer(messages)
            self._latest.post_thresholds(decider)  # the report may have to wait for the shards
            self._save()
        if self._has_counts() and current:
            self._aside(lambda: self._latest.post(decider))
            self.owes_sweep = False
            self.caught_up, self.sweep_seconds = caught_up, time.monotonic() - started
        else:  # a threshold moved, and the shards must count again
            self._recall_at = 0.0

    def _call_again(self) -> None:
        """Shards disagree for a moment at each bucket's edge, and for good if their replicas' models differ."""
        self._recall_at, self._disagreements = time.monotonic() + _RECALL_AFTER, self._disagreements + 1
        if self._disagreements >= _NOTABLE_DISAGREEMENTS:
            self._warnings.warn("tags", "Holding: the shards disagree; give every replica the same `models`")

    def _alert(self) -> None:
        evaluated = self._aside(self.decider.evaluate_alerts)
        self._alert_publisher.poll()
        self._save(alerts_changed=self._alert_publisher.publish() or evaluated)

    def _add_up(self, shard_answers: list[ShardAnswer], now: int) -> bool:
        """False if they do not all have the tag that is expected, in which case nothing changes."""
        total = self._empty_counter(self.decider.thresholds.states)
        if {answer.tag for answer in shard_answers} != {layout_tag(total, now)}:
            return False
        checkpoints, models = [each.checkpoint for each in shard_answers], [each.models for each in shard_answers]
        self._aside(lambda: add_up(total, checkpoints, models, now))
        self.decider.use_counts(total)
        self._summed = [model_state.windows for model_state in self.decider.models.values()]
        return True

    def _empty_counter(self, states: dict[Owner, ThresholdState]) -> Counter:
        """It is laid out like a shard that has this decider's models and these thresholds."""
        return empty_counter(self._config, by_model(states, self._config.models))

    def _has_counts(self) -> bool:
        """The counter starts its windows afresh when a threshold moves, and here has no rows to fill them from."""
        return self._summed == [model_state.windows for model_state in self.decider.models.values()]

    def _hold(self) -> None:
        """Report the last counts as `behind`."""
        if self.caught_up and self._has_counts():
            self._aside(lambda: self.decider.decide(caught_up=False))
            self._aside(lambda: self._latest.post(self.decider))
        self.caught_up = False
