"""Whom a threshold belongs to."""

import json
from collections.abc import Mapping
from typing import NamedTuple

from monitor.alerts.alert import Alert
from monitor.config.model import DEFAULT_DECISION, ModelConfig
from monitor.engine.messages import SegmentThresholdMessage, ThresholdMessage

Models = Mapping[str, ModelConfig]


class Owner(NamedTuple):
    """A version at one decision, or one of its segments. It is stored, so add fields with defaults."""

    model: str
    version: str
    decision: str = DEFAULT_DECISION
    field: str = ""
    value: str = ""

    @classmethod
    def of(cls, message: ThresholdMessage | Alert) -> "Owner":
        """An alert's is its version."""
        whole = cls(message.model, message.version or "", message.decision)
        return whole.within(message.segment) if isinstance(message, SegmentThresholdMessage) else whole

    def within(self, segment: Mapping[str, str] | None) -> "Owner":
        return Owner(self.model, self.version, self.decision, *next(iter((segment or {}).items()), ()))

    @property
    def whole(self) -> "Owner":
        return self.within(None)

    @property
    def segment(self) -> dict[str, str] | None:
        return {self.field: self.value} if self.field else None

    def is_in(self, models: Models) -> bool:
        return self.model in models and self.decision in models[self.model].decision_names

    def __str__(self) -> str:
        fields = [self.model, self.version or None, self.decision, *filter(None, [self.segment])]
        return json.dumps(fields, separators=(",", ":"))
