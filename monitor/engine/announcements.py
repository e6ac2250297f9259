"""Keeping the published alerts in step with those that fire."""

from collections.abc import Iterable
from typing import Literal

from msgspec import convert, to_builtins

from monitor.alerts.alert import Alert, AlertKey
from monitor.config.times import format_time
from monitor.engine.messages import AlertMessage


class Announcements:
    """What consumers of the alerts topic have been told is firing."""

    def __init__(self, told: Iterable[Alert] = ()) -> None:
        self.told = _by_key(told)

    def due(self, firing: Iterable[Alert], now: int) -> list[AlertMessage]:
        """The difference. An alert that came and went since the last confirmation is in neither."""
        current = _by_key(firing)
        resolved = [_message(alert, "resolved", now) for key, alert in self.told.items() if key not in current]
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
    fields = to_builtins(alert) | {"state": state, "at": format_time(now)}
    if state == "resolved":
        fields["summary"] = f"no longer firing. It fired because {alert.summary.partition('; ')[0]}"
    return AlertMessage.model_validate(fields)
