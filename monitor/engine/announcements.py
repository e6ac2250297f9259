"""Keeping the published alerts in step with those that fire."""

from collections.abc import Callable, Iterable
from typing import Literal

from msgspec import convert, to_builtins
from msgspec.structs import replace

from monitor.alerts.alert import Alert, AlertKey
from monitor.config.times import format_time
from monitor.engine.messages import AlertMessage


class Announcements:
    """What consumers of the alerts topic have been told is firing."""

    def __init__(self, told: Iterable[Alert] = ()) -> None:
        self.told = _by_key(told)

    def due(
        self, firing: Iterable[Alert], now: int, why_over: Callable[[Alert], str] = lambda _: ""
    ) -> list[AlertMessage]:
        """The difference. An alert that came and went since the last confirmation is in neither."""
        current = _by_key(firing)
        over = [_as_resolved(alert, why_over(alert)) for key, alert in self.told.items() if key not in current]
        resolved = [_message(alert, "resolved", now) for alert in over]
        return resolved + [_message(alert, "firing", now) for key, alert in current.items() if key not in self.told]

    def confirm(self, messages: Iterable[AlertMessage]) -> None:
        for message in messages:
            alert = convert(message.model_dump(by_alias=True), Alert)
            if message.state == "firing":
                self.told[alert.model, alert.key] = alert
            else:
                self.told.pop((alert.model, alert.key), None)


def _by_key(alerts: Iterable[Alert]) -> dict[tuple[str, AlertKey], Alert]:
    return {(alert.model, alert.key): alert for alert in alerts}


def _message(alert: Alert, state: Literal["firing", "resolved"], now: int) -> AlertMessage:
    return AlertMessage.model_validate(to_builtins(alert) | {"state": state, "at": format_time(now)})


def _as_resolved(alert: Alert, why: str) -> Alert:
    summary = f"no longer firing. It fired because {alert.summary.partition('; ')[0]}"
    return replace(alert, summary=f"{summary}; {why}" if why else summary)
