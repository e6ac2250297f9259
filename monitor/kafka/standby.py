"""Two daemons that publish for one model: the one that started later stands by while the other lives."""

import logging
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from secrets import token_hex

from monitor.config.logs import Throttle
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
    def __init__(self, outputs: Outputs, topic: str, writer: Writer) -> None:
        self.leaders: dict[str, _Leader] = {}  # by the models that this daemon does not publish for
        self.sends_heartbeats = False  # once another daemon may be waiting for this one to stop
        self._outputs, self._topic, self._writer = outputs, topic, writer
        self._takeovers: Counter[Writer] = Counter()
        self._warnings = Throttle(log)

    def yield_to(self, writer: Writer, model: str) -> None:
        self.leaders[model] = _Leader(writer)

    def lose_touch(self) -> None:
        """While Kafka is away, silence says nothing."""
        for leader in self.leaders.values():
            leader.heard_at = time.monotonic()

    def turn(self, position: TopicPosition) -> set[str]:
        """Send a heartbeat and listen for the others'. Return the models that this daemon takes over."""
        if self.sends_heartbeats:
            with suppress(UnavailableError, RefusedError):
                self._outputs.beat(self._writer.group, position.ends, f"{self._writer.id} {token_hex(4)}")
        stopped = {model: leader.writer for model, leader in self.leaders.items() if not self._lives(model, leader)}
        self._takeovers.update(set(stopped.values()))
        for model, writer in stopped.items():
            log.warning("Daemon %r has stopped; taking over the thresholds of %s", writer.id, model)
            del self.leaders[model]
        if self.leaders:
            self.sends_heartbeats = False  # its heartbeats would overwrite the leader's, if they share a group
        return set(stopped)

    def _lives(self, model: str, leader: _Leader) -> bool:
        writer = leader.writer
        self._warnings.warn(
            model, "Standing by: another daemon, %r, publishes the thresholds of %s; stop one of them", writer.id, model
        )
        with suppress(UnavailableError, RefusedError):
            beat = self._outputs.last_beat(writer.group, self._topic)
            if beat != leader.beat and beat.startswith(writer.id):
                leader.beat, leader.heard_at = beat, time.monotonic()
        return bool(time.monotonic() - leader.heard_at < _PATIENCE * _MORE_PATIENCE ** self._takeovers[writer])
