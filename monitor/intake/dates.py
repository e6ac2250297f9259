"""Dates as people write them, and numbers that are dates. The order of day and month is never guessed."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from monitor.config.times import DAY_ZERO, MILLISECOND, SECOND

TIME_FIELDS = frozenset({"ts", "label_ts"})

NO_EPOCHS = {
    range(10_000 * SECOND, 60_000 * SECOND): ("day numbers", "days (since 1970, as from Debezium) or spreadsheet"),
    range(19_700_101 * SECOND, 21_000_000 * SECOND): ("dates in digits", "'%Y%m%d'"),
    range(197_001_010_000 * MILLISECOND, 210_000_000_000 * MILLISECOND): ("dates in digits", "'%Y%m%d%H%M'"),
}
"""The times in the 1970s that other numbers give as epochs, with what they are and the format that reads them."""
AFTER_THE_1970S = max(span.stop for span in NO_EPOCHS)

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:length]: number for number, name in enumerate(_MONTH_NAMES.split(), 1) for length in (3, 4, None)}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<month>[a-z]{3,9})", r"(?P<year>\d{4})"
_CLOCK = (
    r"(?:(?:t|:|,? +(?:at )?)(?P<hour>\d\d?)(?P<minutes>:\d\d(?::\d\d(?:[.,]\d+)?)?) *(?P<half>[ap]m)?"
    r" *(?P<utc>z|utc|gmt)?(?P<offset>[+-]\d\d(?::?\d\d)?)?(?: utc)?)?"
)
_SPELLINGS = [
    re.compile(_WEEKDAY + date + _CLOCK)
    for date in (
        rf"{_YEAR}[-/.](?P<month>\d\d?|[a-z]{{3}})[-/.]{_DAY}",
        rf"{_DAY}[-/. ]*{_MONTH}[-/., ]*{_YEAR}",
        rf"{_MONTH}[-/. ]+{_DAY}[-/, ]+{_YEAR}",
    )
]
_COMPACT = re.compile(r"\d{8}T\d{4,6}(?:\.\d+)?(?:Z|[-+][\d:]+)?")
_ZONE_NAME = re.compile(r"(.{8,60}?) ?\[?((?:[A-Z][A-Za-z_-]+/)+[A-Z][A-Za-z_-]+|(?<=\[)UTC)\]?")
_DAY_NUMBER = re.compile(r"\d{1,5}(?:\.\d*)?")


def by_format(time: object, time_format: str) -> object:
    """RFC 3339, if the time fits the format. Otherwise it is left as it is."""
    if not isinstance(time, str | int | float):
        return time
    text = str(time).removesuffix(".0") if isinstance(time, float) else str(time).strip()
    if time_format in DAY_ZERO and _DAY_NUMBER.fullmatch(text):
        return (DAY_ZERO[time_format] + timedelta(seconds=round(float(text) * 86_400, 3))).isoformat()
    with suppress(ValueError):
        return datetime.strptime(text, time_format).isoformat()
    return time


def written_date(text: str) -> datetime | None:
    """None unless the text has exactly one meaning."""
    text, zone = text.strip(), None
    with suppress(ValueError, KeyError, OSError):
        if named := _ZONE_NAME.fullmatch(text):
            text, zone = named[1], ZoneInfo(named[2])
        if _COMPACT.fullmatch(text):
            return datetime.fromisoformat(text)
        for spelling in _SPELLINGS:
            if parts := spelling.fullmatch(text.lower()):
                moment = datetime.fromisoformat(_rfc3339(parts))
                return moment if moment.tzinfo else moment.replace(tzinfo=zone)
    return None


def _rfc3339(parts: re.Match[str]) -> str:
    month, hour = int(_MONTHS.get(parts["month"], parts["month"])), int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    clock = f"{hour:02}{parts['minutes'] or ':00'}{parts['offset'] or ('Z' if parts['utc'] else '')}"
    return f"{parts['year']}-{month:02}-{int(parts['day']):02}T{clock}"
