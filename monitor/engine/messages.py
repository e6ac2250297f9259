"""The messages that are published. Each is complete in itself."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from monitor.config.model import DEFAULT_DECISION
from monitor.config.policy import Mode
from monitor.config.times import format_time, parse_time

Time = Annotated[str, AfterValidator(lambda text: format_time(parse_time(text)))]
_Name = Annotated[str, Field(min_length=1)]
Segment = Annotated[dict[_Name, _Name], Field(min_length=1, max_length=1)]
CommandName = Literal["approve", "pin", "rollback", "resume"]


class Message(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    schema_: Literal[1] = Field(default=1, alias="schema")
    type: str
    model: str
    version: str | None
    decision: str = DEFAULT_DECISION
    at: str
    """Now, in event time."""

    def encode(self) -> bytes:
        return self.model_dump_json(by_alias=True).encode()


class Writer(BaseModel):
    """A daemon's process, or a whole cluster."""

    model_config = ConfigDict(frozen=True)

    id: str
    started: int
    """When it started or took over, in epoch milliseconds; 0 for a cluster. Of two writers, the later stands by."""
    group: str
    """The consumer group in which it shows that it is alive, once it has met another."""

    def precedes(self, other: "Writer") -> bool:
        return (self.started, self.id) < (other.started, other.id)


class Change(BaseModel):
    """Who changed the threshold in force, or whether it is pinned, and why."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, populate_by_name=True)

    before: float | None = Field(alias="from")
    """Null for a first threshold."""
    by: str
    """A person's user name, `configuration` or `auto`."""
    command: CommandName | None = None
    reason: str
    request: str | None = None
    """The command's id."""


class ThresholdMessage(Message):
    type: Literal["threshold"] = "threshold"
    sequence: int
    threshold: float
    """The value in force, which serving processes use."""
    previous: float | None = None
    """The value that was in force before the last change."""
    change_number: int = 0
    """Orders the last changes of a version and its segments. Changes that were made together have the same."""
    pinned_at: Time | None = None
    """When a person pinned it, on the wall clock; null unless it is pinned."""
    approved: bool = False
    """In `advise`: it is a recommendation that a person has approved."""
    change: Change | None = None
    """Null unless this message makes one."""
    recommended: float
    configured: float
    mode: Mode
    provisional: bool = False
    """False. Where an older message has true, its recommendation was never meant to come into force."""
    moved_at: Time | None
    """When `recommended` last changed."""
    reason: str
    evidence: dict[str, Any]
    writer: Writer | None = None
    """Null in a replay."""

    @property
    def summary(self) -> str:
        return f"threshold {self.threshold:g}, recommended {self.recommended:g}: {self.reason}"

    @property
    def key(self) -> bytes:
        return json.dumps([self.model, self.version, self.decision], separators=(",", ":")).encode()


class SegmentThresholdMessage(ThresholdMessage):
    """For the rows that have one value of `thresholds_by`."""

    type: Literal["segment_threshold"] = "segment_threshold"  # type: ignore[assignment]
    segment: Segment
    inherited: bool = False
    """The segment has no threshold of its own in force, so `threshold` repeats its version's."""

    @property
    def key(self) -> bytes:
        return json.dumps([self.model, self.version, self.decision, self.segment], separators=(",", ":")).encode()


class AlertMessage(Message):
    type: Literal["alert"] = "alert"
    name: str
    state: Literal["firing", "resolved"]
    segment: dict[str, str] | None
    summary: str
    since: str
    """When the change began, as well as can be told."""
    fired_at: str
    before: float | None = Field(alias="from")
    after: float | None = Field(alias="to")
    segments: list[dict[str, str]]
    """Those that account for a change in the whole."""

    @property
    def key(self) -> bytes:
        fields = [self.model, self.version, self.decision, self.name, self.segment]
        return json.dumps(fields, separators=(",", ":")).encode()
