"""Schema Registry's framing: a zero byte, a schema's id in four bytes, and then the content."""

from monitor.errors import MonitorError

FRAME = 5  # bytes


class RegistryUnavailableError(MonitorError):
    """The registry did not say what a schema is. The messages are not at fault, and asking again may work."""


def is_framed(message: bytes) -> bool:
    return len(message) >= FRAME and message[0] == 0


def schema_id(message: bytes) -> int:
    return int.from_bytes(message[1:FRAME], signed=True)
