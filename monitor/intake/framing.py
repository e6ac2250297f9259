"""Schema Registry's framing: a zero byte, a schema's id in four bytes, and then the content."""

from collections.abc import Iterable
from typing import Protocol

from monitor.errors import MonitorError
from monitor.intake.rejections import Rejection

FRAME = 5  # bytes


class RegistryUnavailableError(MonitorError):
    """The registry did not say what a schema is. The messages are not at fault, and asking again may work."""


class Unframer(Protocol):
    def look_up(self, messages: Iterable[bytes | None]) -> None:
        """Get the schemas of these messages. Raises `RegistryUnavailableError`."""

    def text(self, index: int, message: bytes) -> bytes | Rejection:
        """A message that was looked up, as JSON. One with no frame is left as it is."""


def is_framed(message: bytes) -> bool:
    return len(message) >= FRAME and message[0] == 0


def schema_id(message: bytes) -> int:
    return int.from_bytes(message[1:FRAME], signed=True)
