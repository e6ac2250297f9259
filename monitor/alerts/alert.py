"""An alert that is firing."""

from typing import NamedTuple

from msgspec import Struct, field

from monitor.config.model import DEFAULT_DECISION


class AlertKey(NamedTuple):
    """What tells one of a model's alerts from another."""

    name: str
    version: str = ""
    decision: str = DEFAULT_DECISION
    field: str = ""
    value: str = ""


class Finding(Struct, frozen=True, kw_only=True):
    """What a rule saw."""

    summary: str
    since: str  # when the change began, as well as can be told
    before: float | None = field(default=None, name="from")
    after: float | None = field(default=None, name="to")
    segments: list[dict[str, str]] = []  # those that account for it


class Alert(Finding, frozen=True, kw_only=True):
    name: str
    model: str
    version: str | None
    decision: str
    segment: dict[str, str] | None
    fired_at: str

    @property
    def key(self) -> AlertKey:
        segment = next(iter((self.segment or {}).items()), ())
        return AlertKey(self.name, self.version or "", self.decision, *segment)
