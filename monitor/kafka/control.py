"""People's commands, on their way to the daemon and back over the control topic.

A command is sent twice. The daemon answers the first with a token, and carries out only a second that returns the
token within `_TOKEN_SECONDS`. So a command that was left on the topic is never carried out, whatever the clocks say.
"""

import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from secrets import token_hex

import msgspec
from msgspec import Struct

from monitor.config.kafka import KafkaConfig
from monitor.config.times import wall_clock
from monitor.engine.commands import Command, Outcome, plan
from monitor.engine.decider import Decider
from monitor.errors import MonitorError, UsageError
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.history import recent_changes
from monitor.kafka.optional_topic import OptionalTopic
from monitor.kafka.outputs import Outputs
from monitor.kafka.publisher import Publisher
from monitor.kafka.pure import PureReader
from monitor.kafka.reader import Partition, Reader, Records, RefusedError, UnavailableError
from monitor.kafka.writer import Outgoing

log = logging.getLogger(__name__)

_TOKEN_SECONDS = 10.0
_PUBLISH_SECONDS = 12.0  # longer than a cluster's transaction can stay open
_RESEND_AFTER = 2.0  # a daemon reads only what is sent after it has started


class Request(Struct, frozen=True, tag="request"):
    command: Command
    token: str | None = None


class Answer(Struct, frozen=True, tag="answer"):
    """It has one of the optional fields."""

    id: str  # the command's
    token: str | None = None
    outcome: Outcome | None = None  # once the broker has confirmed the new threshold
    refusal: str | None = None
    failure: str | None = None  # Kafka did not confirm it


_DECODER = msgspec.json.Decoder(Request | Answer)


def _decoded(polled: Iterable[Records]) -> Iterator[Request | Answer]:
    for records in polled:
        for value in records.values:
            with suppress(ValueError, RecursionError):
                yield _DECODER.decode(value or b"")


class CommandServer:
    """The daemon's side. Commands are carried out one at a time, in the topic's order."""

    def __init__(self, config: KafkaConfig, admin: KafkaAdmin, decider: Decider, publisher: Publisher) -> None:
        purpose = "approve, pin, rollback and resume"
        self._topic = OptionalTopic(config, admin, config.control_topic_name, compacted=False, needed_for=purpose)
        self._admin, self._decider, self._publisher = admin, decider, publisher
        self._position: dict[Partition, int] = {}
        self._tokens: dict[str, float] = {}  # with when each runs out
        self.close = self._topic.close

    def turn(self) -> None:
        """Call it just after the publisher's `poll` has returned true."""
        self._topic.attempt(self._skip_to_end, self._answer_all)

    def _skip_to_end(self) -> None:
        self._position = self._admin.ends([self._topic.partition])

    def _answer_all(self) -> None:
        start, at = self._position, self._topic.partition
        self._skip_to_end()
        if self._position[at] <= start[at]:
            return
        self._tokens = {token: end for token, end in self._tokens.items() if end > time.monotonic()}
        for message in list(_decoded(self._admin.read(start))):
            if isinstance(message, Request) and (answer := self._answer(message)):
                self._topic.send({answer.id.encode(): msgspec.json.encode(answer)})

    def _answer(self, request: Request) -> Answer | None:
        """None for what is another daemon's to answer, and for a token that has been used or has run out."""
        command, publisher = request.command, self._publisher
        if not publisher.publishes(command.model):
            return None
        if request.token is None:
            self._tokens[token := token_hex(8)] = time.monotonic() + _TOKEN_SECONDS
            return Answer(command.id, token=token)
        if self._tokens.pop(request.token, 0) < time.monotonic():
            return None
        try:
            messages, outcome = plan(command, self._decider, wall_clock())
            publisher.publish_once(messages)
        except UsageError as error:
            log.info("Refused %s by %r: %r", command.name, command.user, str(error))
            return Answer(command.id, refusal=str(error))
        except UnavailableError as error:
            return Answer(command.id, failure=str(error))
        return Answer(command.id, outcome=outcome)


def send_command(config: KafkaConfig, command: Command, timeout: float) -> Outcome | float:
    """Return once the broker has confirmed the new threshold: with that alone, if the daemon's answer was lost.

    `timeout` is how long to wait for a daemon. Raises `UsageError` if it refuses.
    """
    topic, deadline = config.control_topic_name, time.monotonic() + timeout
    with ExitStack() as cleanup:
        outputs = cleanup.enter_context(closing(Outputs(config)))
        exchange = _Exchange(outputs, cleanup.enter_context(closing(PureReader(config))), topic, command)
        outputs.describe([])  # so that a refused login is not taken for a missing right
        try:
            token = exchange.ask_for_token(deadline)
        except RefusedError as error:
            raise RefusedError(f"{error}. Grant Read and Write on topic {topic}, to you and to the daemon") from None
        answer = exchange.return_token(token)
        if answer.refusal:
            raise UsageError(answer.refusal)
        return answer.outcome or _find_change(config, outputs, command, answer.failure or "the daemon fell silent")


class _Exchange:
    def __init__(self, admin: KafkaAdmin, reader: Reader, topic: str, command: Command) -> None:
        self._admin, self._reader, self._topic, self._command = admin, reader, topic, command

    def ask_for_token(self, deadline: float) -> str:
        topic = self._topic
        while time.monotonic() < deadline:
            resend_at = min(time.monotonic() + _RESEND_AFTER, deadline)
            try:
                if not self._admin.describe([topic]):
                    raise UnavailableError(f"topic {topic} does not exist. A running daemon creates it, if it may")
                self._reader.assign(self._admin.ends([Partition(topic, 0)]))
                self._send(None)
                cause = f"is one running with the model {self._command.model}, and publishing? Its log may say"
            except UnavailableError as error:
                cause = str(error)
            for answer in self._answers(resend_at):
                if answer.token:
                    return answer.token
        raise UnavailableError(
            f"no daemon answered, so nothing has changed, and nothing will: {cause}. "
            f"It needs Read and Write on topic {topic}"
        )

    def return_token(self, token: str) -> Answer:
        """Without a refusal or an outcome, it returns only when the command can no longer be carried out."""
        last, deadline = Answer(self._command.id), time.monotonic() + _TOKEN_SECONDS + _PUBLISH_SECONDS
        with suppress(UnavailableError):  # it may have arrived
            self._send(token)
        for answer in self._answers(deadline):
            if answer.refusal or answer.outcome:
                return answer
            last = answer if answer.failure else last
        return last

    def _send(self, token: str | None) -> None:
        value = msgspec.json.encode(Request(self._command, token))
        self._admin.send(self._topic, [Outgoing(self._command.id.encode(), value, partition=0)])

    def _answers(self, until: float) -> Iterator[Answer]:
        while time.monotonic() < until:
            if not self._reader.positions():
                time.sleep(0.1)
                continue
            for message in _decoded(self._reader.poll(500, 0.1)):
                if isinstance(message, Answer) and message.id == self._command.id:
                    yield message


def _find_change(config: KafkaConfig, outputs: Outputs, command: Command, cause: str) -> float:
    """The thresholds topic tells what became of a command whose end is in doubt."""
    try:
        changes = list(recent_changes(config, outputs).values())
    except MonitorError as error:
        raise MonitorError(f"{cause}, and {error}. See `history` for whether the threshold has changed") from None
    if (own := next((each for each in changes if each.request == command.id), None)) is None:
        raise MonitorError(f"{cause}. The threshold has not changed; try again")
    if (last := [each for each in changes if each.owner == own.owner][-1]) is not own:
        raise MonitorError(f"{cause}. {own.after} came into force, but {last.after} has replaced it; see `history`")
    return own.after
