"""The hold that follows from `labels_stopped`."""

from collections.abc import Iterable

from monitor.alerts.state import Outage
from monitor.config.times import format_time
from monitor.decide.holds import Hold
from monitor.window.spans import Span


def labels_stopped(outages: Iterable[Outage], tuned: Span) -> Hold | None:
    """Missing labels would pass for negatives, or leave a window that stands for nothing."""
    for outage in outages:
        since = format_time(outage.since)
        if outage.until is None:
            return Hold("labels_stopped", f"labels have stopped or thinned since {since}; restore their feed")
        if outage.since - outage.reach < tuned.end and tuned.start < outage.until:
            return Hold(
                "labels_stopped",
                f"the tuned window lacks labels that were due from {since} to {format_time(outage.until)}; "
                "send them, or wait until it has moved past them",
            )
    return None
