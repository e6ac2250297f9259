"""One entry of a model's `exclude`."""

import math
from datetime import datetime
from typing import Any, Self

from pydantic import Field, model_validator

from monitor.config.section import Section
from monitor.config.times import as_time


class Exclusion(Section):
    """A time whose predictions are known to mislead. Without an offset, a time is in UTC."""

    since: datetime = Field(alias="from")
    to: datetime | None = None
    """Left out, it has not ended."""
    reason: str = ""

    @property
    def start(self) -> int:
        return as_time(self.since)

    @property
    def end(self) -> float:
        return math.inf if self.to is None else as_time(self.to)

    def touches(self, start: Any, end: Any) -> Any:
        """Whether it overlaps a period. Arrays give an array."""
        return (self.start < end) & (start < self.end)

    @model_validator(mode="after")
    def _ends_after_it_starts(self) -> Self:
        if self.end <= self.start:
            raise ValueError("to must be later than from; a date alone means the start of that day")
        return self
