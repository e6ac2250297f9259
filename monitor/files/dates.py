"""Dates as people write them, respelled as RFC 3339. The order of day and month is never guessed."""

import re
from contextlib import suppress
from datetime import datetime

from monitor.errors import UsageError

TIME_FIELDS = frozenset({"ts", "label_ts"})

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, None)}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})", r"(?P<year>\d{4})"
_CLOCK = (
    r"(?:(?:t|,? +(?:at )?)(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:[.,]\d+)?)?) *(?P<half>[ap]m)?"
    r" *(?:z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?(?: utc)?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _CLOCK)
    for date in (
        rf"{_YEAR}[-/.](?P<month>\d\d?|[a-z]{{3}})[-/.]{_DAY}",
        rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}",
        rf"{_MONTH}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
    )
]
_PLAIN = re.compile(r"[\d.]{11,}|\d{4}-\d\d-\d\d[T ]\d\d:[\d:.]+(?:Z|[-+][\d:]+)?")  # needs no respelling
_EITHER_ORDER = re.compile(r"(?:label_)?ts is '\d\d?[-/.]\d\d?[-/.]\d\d[^;]*")


def respell(time: object, time_format: str | None) -> object:
    """RFC 3339, if the time fits the format or has only one meaning. Otherwise it is left as it is."""
    if time_format and isinstance(time, str | int):
        with suppress(ValueError):
            return datetime.strptime(str(time), time_format).isoformat()
    if isinstance(time, str) and not _PLAIN.fullmatch(time):
        for spelling in _SPELLINGS:
            if parts := spelling.fullmatch(time.lower()):
                with suppress(ValueError):
                    return datetime.fromisoformat(_rfc3339(parts)).isoformat()
    return time


def _rfc3339(parts: re.Match[str]) -> str:
    month, hour = int(_MONTHS.get(parts["month"], parts["month"])), int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    clock = f"{hour:02}{parts['minutes'] or ':00'}{parts['offset'] or ''}"
    return f"{parts['year']}-{month:02}-{int(parts['day']):02}T{clock}"


def check_format(time_format: str) -> None:
    """Refuse a format that cannot read back a date that it wrote."""
    day = datetime.fromisoformat("2026-03-25T00:00:00Z")
    with suppress(ValueError, re.error):
        if datetime.strptime(day.strftime(time_format), time_format).date() == day.date():
            return
    raise UsageError(
        f"--time-format {time_format}: give the day, month and year as strptime codes, like '%d-%m-%Y %H:%M'"
    )


def with_advice(detail: str, time_format: str | None) -> str:
    """Name the option that would read a date like 03-04-2026."""
    if not (shown := _EITHER_ORDER.match(detail)):
        return detail
    advice = (
        f"it does not fit --time-format {time_format}"
        if time_format
        else "the order of day and month is ambiguous, so give --time-format, like '%d-%m-%Y %H:%M'"
    )
    return f"{shown[0]}; {advice}"
