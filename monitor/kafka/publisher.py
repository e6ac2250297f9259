"""Publishing thresholds, so that sequence numbers never go back or repeat with other content; and alerts."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from monitor.config.kafka import KafkaConfig
from monitor.config.logs import Throttle
from monitor.config.times import wall_clock
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.announcements import Announcements
from monitor.engine.decider import Decider
from monitor.engine.messages import AlertMessage, ThresholdMessage, Writer
from monitor.engine.owner import Owner
from monitor.engine.wanted import state_among
from monitor.intake.rejects import printable
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.history import HistoryWriter
from monitor.kafka.outputs import LastPublished, Outputs, TopicPosition, TopicUpdate
from monitor.kafka.reader import RefusedError, UnavailableError
from monitor.kafka.standby import Standby
from monitor.kafka.writer import Outgoing

log = logging.getLogger(__name__)

_POLL_EVERY = 1.0  # seconds; up to `_POLL_AT_LEAST_EVERY` if the broker is slow, so that reading keeps its pace
_POLL_AT_LEAST_EVERY = 5.0
_ENSURE_EVERY = 30.0  # between attempts to create a missing topic, each of which may warn


@dataclass
class PublishingTotals:
    """Of one process, over all the publishers that it has had."""

    failures: int = 0
    disturbances: int = 0


class Publisher:
    """Keeps the thresholds topic and the decider in step.

    What the topic holds at the start is adopted. After that, whatever disturbs it is put right, with a sequence
    above any seen, unless it comes from a daemon that began to publish earlier: see `Standby`.

    A send that fails may yet have arrived. So the same messages are sent again, and no others made, until the
    broker confirms them. Only then do they come into force.
    """

    def __init__(
        self, config: KafkaConfig, outputs: Outputs, decider: Decider, writer: Writer, totals: PublishingTotals
    ) -> None:
        self._totals = totals
        self.revision = 0  # it grows whenever the thresholds in force may have changed
        self.opened = False  # whether the topic has been read
        self._topic, self._outputs, self._decider = config.thresholds_topic, outputs, decider
        self._standby = Standby(outputs, self._topic, writer)
        self._history = HistoryWriter(config, outputs)
        self.close = self._history.close
        self._failure = ""  # the last
        self._position: TopicPosition | None = None
        self._highest: dict[Owner, int] = {}  # the sequences seen on the topic
        self._lost: set[Owner] = set()
        self._unconfirmed: list[ThresholdMessage] = []
        self._unpublished = 0
        self._poll_at = self._ensure_at = 0.0
        self._warnings = Throttle(log)

    @property
    def due(self) -> bool:
        """Whether it is time to `poll`."""
        return time.monotonic() >= self._poll_at

    @property
    def figures(self) -> dict[str, int]:
        return {"thresholds_unpublished": self._unpublished, "standing_by": len(self._standby.leaders)}

    def publishes(self, model: str) -> bool:
        return model in self._decider.config.models and model not in self._standby.leaders

    def own(self, messages: Sequence[ThresholdMessage]) -> list[ThresholdMessage]:
        """Less those that are another daemon's to publish."""
        return [message for message in messages if message.model not in self._standby.leaders]

    def urgent(self) -> list[ThresholdMessage]:
        """People's changes and repairs, which wait for nothing but the broker."""
        messages = self._decider.thresholds.urgent(
            self._decider.config.models, self._decider.now or wall_clock(), self._lost
        )
        self._unpublished = len(set(map(Owner.of, [*messages, *self._unconfirmed])))
        return messages

    def poll(self) -> bool:
        """Read what is new on the topic, and settle any send that is in doubt. True if messages may be made."""
        started = time.monotonic()
        try:
            update = self._outputs.read_since(self._topic, self._position)
            self._take(update)
            self._position = update.position
            self._history.note(update, self._decider.config.models)
            if update.whole and started >= self._ensure_at:
                self._outputs.ensure_topic(self._topic, compacted=True)
                self._ensure_at = started + _ENSURE_EVERY
            if update.position:
                self._ensure_at = 0.0
                claimed = self._standby.turn(update.position, self._decider.config.models)
                states = self._decider.thresholds.states
                self._lost |= {owner for owner in states if owner.model in claimed and states[owner].sequence}
        except (UnavailableError, RefusedError) as error:
            self._standby.lose_touch()
            return self._fail(error)
        finally:
            took = time.monotonic() - started
            self._poll_at = time.monotonic() + min(max(_POLL_EVERY, 5 * took), _POLL_AT_LEAST_EVERY)
        return self._send()

    def publish(self, messages: Sequence[ThresholdMessage]) -> None:
        """Call it just after `poll` has returned true, with messages made at this `revision`."""
        for message in self.own(messages):
            sequence = max(message.sequence, self._highest.get(Owner.of(message), 0) + 1)
            self._unconfirmed.append(message.model_copy(update={"sequence": sequence, "writer": self._standby.writer}))
        self._send()

    def publish_once(self, messages: Sequence[ThresholdMessage]) -> None:
        """Like `publish`, for messages that must not come into force late. Raises `UnavailableError` if unconfirmed.

        They may yet arrive, so the thresholds in force are then published again behind them.
        """
        if self._unconfirmed:
            raise UnavailableError(self._failure)
        self.publish(messages)
        if self._unconfirmed:
            self._highest |= {Owner.of(message): message.sequence for message in self._unconfirmed}
            self._lost |= set(map(Owner.of, self._unconfirmed))
            self._unconfirmed = []
            raise UnavailableError(self._failure)
        self.poll()  # so that the history has it

    def offer(self, messages: Sequence[ThresholdMessage]) -> bool:
        """Publish a sweep's messages, if the topic can be read. False if it shows that they are out of date."""
        revision = self.revision
        sound = self.poll()
        current = self.revision == revision
        if sound and current:
            self.publish(messages)
        return current

    def _send(self) -> bool:
        if not self._unconfirmed:
            return True
        try:
            self._outputs.send(self._topic, [Outgoing(m.key, m.encode()) for m in self._unconfirmed])
        except (UnavailableError, RefusedError) as error:
            return self._fail(error)
        self._decider.confirm(self._unconfirmed)
        for message in self._unconfirmed:
            self._lost.discard(Owner.of(message))
            log.info("Published %s: %s", message.key.decode(), printable(message.summary))
        self._unconfirmed = []
        self.revision += 1
        self.urgent()  # to count what is left
        return True

    def _fail(self, error: Exception) -> bool:
        self._totals.failures += 1
        self._failure = str(error)
        self._warnings.warn("publish", "Cannot publish, and will try again: %s", error)
        return False

    def _take(self, update: TopicUpdate) -> None:
        models, states = self._decider.config.models, self._decider.thresholds.states
        adopted, disturbed = [], []
        for owner in sorted(update.found.keys() | states.keys() if update.whole else update.found):
            if not owner.is_in(models):
                continue
            found, known = update.found.get(owner, LastPublished()), states.get(owner)
            published = known.sequence if known else 0
            self._highest[owner] = max(found.sequence, self._highest.get(owner, 0))
            message, writer = found.message, found.message.writer if found.message else None
            if self.opened and self._is_own(writer):
                if not update.whole or found.sequence >= published:
                    continue
            elif message and message.sequence >= published and not self.opened:
                adopted.append(message)
                continue
            if found.sequence == published and (not published or _agree(found, known)) and update.whole:
                continue
            self._unconfirmed = [m for m in self._unconfirmed if Owner.of(m) != owner or m.sequence > found.sequence]
            if message and writer and self.opened and self._standby.yields_to(writer, owner.model):
                adopted.append(message)
            elif published or found.sequence:
                states[owner] = state_among(states, owner, models[owner.model])
                disturbed += [] if owner in self._lost else [(owner, found)]
                self._lost.add(owner)
        self._lost -= set(map(Owner.of, adopted))
        self._unconfirmed = self.own(self._unconfirmed)
        self._decider.adopt(adopted)
        self.revision += bool(adopted)
        self.opened = True
        if disturbed:
            self._report(*disturbed[0], len(disturbed))

    def _is_own(self, writer: Writer | None) -> bool:
        return writer is not None and writer.id == self._standby.writer.id

    def _report(self, owner: Owner, found: LastPublished, count: int) -> None:
        self._totals.disturbances += 1
        writer = found.message.writer if found.message else None
        cause = "has been deleted, or has lost messages"
        if found.sequence and not self._is_own(writer):
            cause = f"ends with a message from another writer ({repr(writer.id) if writer else 'it gives no name'})"
        log.warning("Topic %s %s. Thresholds to publish again: %d, such as %s", self._topic, cause, count, owner)


def _agree(found: LastPublished, known: ThresholdState | None) -> bool:
    return found.message is not None and known is not None and found.message.threshold == known.threshold


class AlertPublisher:
    """Each change is sent at least once. A send that fails may yet have arrived, so it is repeated before any other."""

    def __init__(self, config: KafkaConfig, admin: KafkaAdmin, decider: Decider, totals: PublishingTotals) -> None:
        self._totals = totals
        self._topic_id: str | None = None
        self._topic, self._admin, self._decider = config.alerts_topic_name, admin, decider
        self._unconfirmed: list[AlertMessage] = []
        self._opened = False
        self._warnings = Throttle(log)

    def poll(self) -> None:
        """If the topic has been deleted or made again, tell it the alerts that are firing."""
        try:
            if not self._opened:
                self._admin.ensure_topic(self._topic, compacted=False)
                self._opened = True
            topic = self._admin.describe([self._topic]).get(self._topic)
        except (UnavailableError, RefusedError):
            return  # sending will fail too, and say why
        known, self._topic_id = self._topic_id, topic.id if topic else None
        if known not in (None, self._topic_id):
            log.warning("Topic %s has been deleted; publishing the alerts that are firing again", self._topic)
            assert self._decider.now is not None
            firing = Announcements().due(self._decider.announcements.told.values(), self._decider.now)
            self._opened, self._unconfirmed = topic is not None, firing + self._unconfirmed
            self._totals.disturbances += 1
            self.poll()  # to create it, and learn its id

    def publish(self) -> bool:
        """Call it only when caught up. True if something was confirmed."""
        messages = self._unconfirmed = self._unconfirmed or self._decider.alerts_due()
        try:
            if not self._opened:
                self._admin.ensure_topic(self._topic, compacted=False)
            self._admin.send(self._topic, [Outgoing(message.key, message.encode()) for message in messages])
        except (UnavailableError, RefusedError) as error:
            self._totals.failures += 1
            self._opened = False  # the topic may be gone
            self._warnings.warn("publish", "Cannot publish alerts, and will try again: %s", error)
            return False
        self._decider.announcements.confirm(messages)
        for message in messages:
            log.info("Alert %s %s: %r", message.key.decode(), message.state, message.summary)
        self._opened, self._unconfirmed = True, []
        return bool(messages)
