"""A length of time in the configuration."""

from typing import Any

from pydantic import GetCoreSchemaHandler
from pydantic_core import CoreSchema, core_schema

from monitor.config.times import DAY, HOUR, MINUTE, SECOND, parse_duration

_LONGEST = 3660 * DAY


class Duration(int):
    """Microseconds that remember how they were spelled."""

    text: str

    def __new__(cls, text: str) -> "Duration":
        duration = super().__new__(cls, 0 if text == "0" else parse_duration(text))
        if duration > _LONGEST:
            raise ValueError(f"{text} is over ten years")
        duration.text = text
        return duration

    @classmethod
    def of(cls, length: int) -> "Duration":
        """Exactly, in whole seconds, like 2d6h."""
        parts = []
        for unit, size in (("d", DAY), ("h", HOUR), ("m", MINUTE), ("s", SECOND)):
            count, length = divmod(length, size)
            parts += [f"{count}{unit}"] * bool(count)
        return cls("".join(parts) or "0s")

    def __str__(self) -> str:
        return self.text

    def __getnewargs__(self) -> tuple[Any]:
        return (self.text,)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        from_text = core_schema.no_info_after_validator_function(cls, core_schema.str_schema())
        return core_schema.no_info_before_validator_function(
            str, from_text, serialization=core_schema.to_string_ser_schema(when_used="always")
        )
