"""Logs go to standard error, as plain lines or JSON."""

import json
import logging
import time
from datetime import UTC, datetime

from monitor.config.root import LogConfig

_REPEAT_AFTER = 60.0


class _Formatter(logging.Formatter):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        at = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        level, text = record.levelname.lower(), super().format(record)
        if self._as_json:
            return json.dumps({"time": at, "level": level, "logger": record.name, "message": text})
        return f"{at} {level:7} {text}"


def configure_logging(config: LogConfig) -> None:
    """The level applies to our own logs. Libraries speak only of problems."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(as_json=config.format == "json"))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    logging.getLogger("monitor").setLevel(config.level.upper())


class Throttle:
    """Warns of a lasting condition once a minute."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._quiet_until: dict[str, float] = {}

    def warn(self, condition: str, message: str, *arguments: object) -> None:
        if time.monotonic() >= self._quiet_until.get(condition, 0):
            self._quiet_until[condition] = time.monotonic() + _REPEAT_AFTER
            self._log.warning(message, *arguments)
