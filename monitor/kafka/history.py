"""Every change of a threshold in force. The thresholds topic is the source; a copy outlives its compaction."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from monitor.config.kafka import KafkaConfig
from monitor.config.times import MILLISECOND, format_time, parse_time, wall_clock
from monitor.engine.messages import Change, Segment, Time, Writer
from monitor.engine.owner import Models, Owner
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.optional_topic import OptionalTopic
from monitor.kafka.outputs import Outputs, TopicUpdate
from monitor.kafka.reader import RefusedError


class HistoryEntry(Change):
    at: Time  # on the wall clock
    model: str
    version: str | None
    decision: str
    segment: Segment | None = None
    sequence: int
    after: float = Field(alias="to")

    @property
    def owner(self) -> Owner:
        return Owner(self.model, self.version or "", self.decision).within(self.segment)


class _Followed(BaseModel):
    """Any message that followers would use, whoever wrote it."""

    model_config = ConfigDict(allow_inf_nan=False)

    schema_: Literal[1] = Field(alias="schema")
    type: Literal["threshold", "segment_threshold"]
    model: str
    version: str | None = None
    decision: str
    segment: Segment | None = None
    inherited: bool = False
    sequence: int
    threshold: float
    at: str = ""
    reason: str = ""
    change: Change | None = None
    writer: Writer | None = None


class ChangeFinder:
    """Follows the thresholds topic as serving does. Whoever reads a change there gives it the same key."""

    def __init__(self) -> None:
        self._last: dict[Owner, _Followed] = {}

    def changes(self, update: TopicUpdate) -> Iterator[tuple[bytes, HistoryEntry]]:
        if update.whole:
            self._last = {}
        for timestamp, value in update.records:
            with suppress(ValidationError, OverflowError):
                message = _Followed.model_validate_json(value)
                if change := self._change(message):
                    fields = message.model_dump(include={"model", "version", "decision", "sequence"})
                    key = json.dumps([*fields.values(), message.at, *filter(None, [message.segment])]).encode()
                    fields["segment"] = message.segment
                    at = format_time(timestamp * MILLISECOND if timestamp > 0 else wall_clock())
                    entry = HistoryEntry(**change.model_dump(), **fields, at=at, after=message.threshold)
                    yield key, entry

    def _change(self, message: _Followed) -> Change | None:
        owner = Owner(message.model, message.version or "", message.decision).within(message.segment)
        if (last := self._last.get(owner)) and message.sequence <= last.sequence:
            return None
        self._last[owner] = message
        if last and message.change:
            return message.change.model_copy(update={"before": last.threshold})
        if last and last.threshold != message.threshold and not (last.inherited and message.inherited):
            return Change(before=last.threshold, by="repair" if message.writer else "unknown", reason=message.reason)
        return message.change


class HistoryWriter:
    """Copies the changes that the history topic lacks, so a crash between the two topics loses and repeats nothing."""

    def __init__(self, config: KafkaConfig, admin: KafkaAdmin) -> None:
        self._topic = OptionalTopic(config, admin, config.history_topic_name, compacted=True, needed_for="history")
        self._admin, self._finder = admin, ChangeFinder()
        self._unwritten: dict[bytes, bytes] = {}
        self.close = self._topic.close

    def note(self, update: TopicUpdate, models: Models) -> None:
        for key, entry in self._finder.changes(update):
            if entry.model in models:
                self._unwritten[key] = entry.model_dump_json(by_alias=True).encode()
        if self._unwritten:
            self._topic.attempt(self._drop_written, self._write)

    def _drop_written(self) -> None:
        for key in self._admin.latest(self._topic.name):
            self._unwritten.pop(key, None)

    def _write(self) -> None:
        if self._unwritten:
            self._topic.send(self._unwritten)
            self._unwritten = {}


def recent_changes(config: KafkaConfig, outputs: Outputs) -> dict[bytes, HistoryEntry]:
    """Those that the thresholds topic still holds, oldest first."""
    return dict(ChangeFinder().changes(outputs.read_since(config.thresholds_topic, None)))


def read_history(config: KafkaConfig, outputs: Outputs) -> tuple[list[HistoryEntry], str | None]:
    """The changes, oldest first; and if they may not be all, why."""
    recent, topic = recent_changes(config, outputs), config.history_topic_name
    try:
        copied = dict(_entries(outputs.latest(topic).items()))
        problem = None if outputs.describe([topic]) else f"topic {topic} does not exist"
    except RefusedError:
        copied, problem = {}, f"topic {topic} may not be read"
    entries = copied | {key: entry for key, entry in recent.items() if key not in copied}
    return sorted(entries.values(), key=lambda entry: parse_time(entry.at)), problem


def _entries(records: Iterable[tuple[bytes, bytes]]) -> Iterator[tuple[bytes, HistoryEntry]]:
    for key, value in records:
        with suppress(ValidationError, OverflowError):
            yield key, HistoryEntry.model_validate_json(value)
