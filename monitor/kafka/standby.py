"""Two daemons that publish for one model: the one that began to publish later stands by while the other lives."""

import logging
import time
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex

from monitor.config.logs import Throttle
from monitor.config.times import MILLISECOND, wall_clock
from monitor.engine.messages import Writer
from monitor.kafka.outputs import Outputs, TopicPosition
from monitor.kafka.reader import RefusedError, UnavailableError

log = logging.getLogger(__name__)

_PATIENCE = 15.0  # seconds without a heartbeat, after which the other has stopped
_MORE_PATIENCE = 8  # the factor for each time that it turned out to be alive, as when its heartbeats cannot be read


@dataclass
class _Leader:
    writer: Writer
    beat: str = ""
    heard_at: float = field(default_factory=time.monotonic)


class Standby:
    """A daemon that stands by follows whichever other publishes, so a leader that restarts in time stays the leader."""

    def __init__(self, outputs: Outputs, topic: str, writer: Writer) -> None:
        self.writer = writer  # this daemon
        self.leaders: dict[str, _Leader] = {}  # by the models that this daemon does not publish for
        self._outputs, self._topic = outputs, topic
        self._met_another = False  # which may be waiting for this one to stop
        self._first_turn = True
        self._takeovers: Counter[str] = Counter()  # by the other's id
        self._warnings = Throttle(log)

    def yields_to(self, other: Writer, model: str) -> bool:
        """Another has published for one of this daemon's models. True if that is now left to it."""
        self._met_another = True
        if model in self.leaders or other.precedes(self.writer):
            self.leaders[model] = _Leader(other)
        return model in self.leaders

    def lose_touch(self) -> None:
        """While Kafka is away, silence says nothing."""
        for leader in self.leaders.values():
            leader.heard_at = time.monotonic()

    def turn(self, position: TopicPosition, models: Collection[str]) -> set[str]:
        """Send a heartbeat and listen for the others'. Return the models that this daemon must claim, by publishing."""
        claimed = {model for model, leader in self.leaders.items() if not self._lives(model, leader)}
        if claimed:
            self._take_over(claimed)
        with suppress(UnavailableError, RefusedError):
            if self._first_turn:
                self._first_turn = False
                if self._outputs.last_beat(self.writer.group, self._topic):  # whoever waited for that one still may
                    self._met_another, claimed = True, set(models)
            # In a group that it shares with a leader, its heartbeats would overwrite the leader's.
            if self._met_another and all(each.writer.group != self.writer.group for each in self.leaders.values()):
                self._outputs.beat(self.writer.group, position.ends, f"{self.writer.id} {token_hex(4)}")
        return claimed

    def _take_over(self, models: Collection[str]) -> None:
        """From here on it ranks behind any daemon that is running already, such as a leader that was only slow."""
        self._takeovers.update({self.leaders[model].writer.id for model in models})
        for model in models:
            stopped = self.leaders.pop(model).writer
            log.warning("Daemon %r has stopped; taking over the thresholds of %s", stopped.id, model)
        if self.writer.started:
            self.writer = self.writer.model_copy(update={"started": wall_clock() // MILLISECOND})

    def _lives(self, model: str, leader: _Leader) -> bool:
        writer = leader.writer
        self._warnings.warn(
            model, "Standing by: another daemon, %r, publishes the thresholds of %s; stop one of them", writer.id, model
        )
        with suppress(UnavailableError, RefusedError):
            beat = self._outputs.last_beat(writer.group, self._topic)
            if beat != leader.beat and beat.startswith(writer.id):
                leader.beat, leader.heard_at = beat, time.monotonic()
        return bool(time.monotonic() - leader.heard_at < _PATIENCE * _MORE_PATIENCE ** self._takeovers[writer.id])
