"""Times and durations. Both are whole microseconds; a time counts from the Unix epoch."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import lru_cache

MILLISECOND = 1_000
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
DAY_ZERO = {"days": _EPOCH, "spreadsheet": datetime(1899, 12, 30, tzinfo=UTC)}
"""The time formats that count days."""
_UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "m": MINUTE, "s": SECOND, "ms": MILLISECOND}
_TERM = re.compile(r"(\d+(?:\.\d+)?)\s*(ms|[wdhms])\s*")


def wall_clock() -> int:
    return time.time_ns() // 1000


@lru_cache
def format_time(at: int) -> str:
    """RFC 3339, in UTC."""
    return (_EPOCH + timedelta(microseconds=at)).isoformat().replace("+00:00", "Z")


def parse_time(text: str) -> int:
    """The inverse of `format_time`."""
    return (datetime.fromisoformat(text).astimezone(UTC) - _EPOCH) // timedelta(microseconds=1)


def as_time(when: datetime) -> int:
    """Without an offset it is in UTC."""
    return (when.replace(tzinfo=when.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)


def check_time_format(time_format: str) -> str:
    """Refuse a format that cannot read back a date that it wrote."""
    if time_format in (*DAY_ZERO, "epoch"):
        return time_format
    day = datetime.fromisoformat("2026-03-25T00:00:00Z")
    with suppress(ValueError, re.error):
        if datetime.strptime(day.strftime(time_format), time_format).date() == day.date():
            return time_format
    raise ValueError("give days, spreadsheet, epoch, or the day, month and year as strptime codes, like '%d-%m-%Y'")


def parse_duration(text: str) -> int:
    if not re.fullmatch(f"(?:{_TERM.pattern})+", text):
        raise ValueError(f"{text!r} is not a duration; write a number and a unit, like 30s, 15m, 1h or 7d")
    return sum(round(float(number) * _UNITS[unit]) for number, unit in _TERM.findall(text))


def format_duration(length: float) -> str:
    """Rounded, in the largest unit that reads well."""
    unit = next((unit for unit in "dhm" if length >= 2 * _UNITS[unit] or length == _UNITS[unit]), "s")
    return f"{round(length / _UNITS[unit], 1):g}{unit}"
