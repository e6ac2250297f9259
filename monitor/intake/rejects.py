"""Counting what was rejected, and logging a little of it."""

import logging
import time
from collections import Counter
from collections.abc import Callable

from monitor.intake.rejections import Rejections

log = logging.getLogger(__name__)

_LINES = 5  # for each reason in each period
_PERIOD = 60.0
_LONGEST_LINE = 500


class RejectLog:
    """Counts every rejection by reason, and logs the first few of each reason in each minute."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self.counts: Counter[str] = Counter()
        self._clock = clock
        self._period_start = clock()
        self._logged: Counter[str] = Counter()

    def add(self, rejections: Rejections, where: Callable[[int], str]) -> None:
        """`where` names the place of a rejection's index. It is called only for those that are logged."""
        if (now := self._clock()) - self._period_start >= _PERIOD:
            self._period_start = now
            self._logged.clear()
        for reason, count in rejections.counts.items():
            self.counts[reason] += count
            for rejection in rejections.first(_LINES - self._logged[reason], reason):
                self._logged[reason] += 1
                more = " (more like it this minute are only counted)" * (self._logged[reason] == _LINES)
                place, detail = (printable(text[:_LONGEST_LINE]) for text in (where(rejection.index), rejection.detail))
                log.warning("%s: rejected as %s: %s%s", place, reason, detail, more)


def printable(text: str) -> str:
    """Line breaks and terminal codes are escaped, so that input cannot pass for a log line."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
