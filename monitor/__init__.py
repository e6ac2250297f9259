"""Watch a classifier's threshold against late labels, and recalibrate it safely."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from monitor.api.replay import replay
    from monitor.api.sweep import sweep
    from monitor.version import __version__

__all__ = ["__version__", "replay", "sweep"]
_HOMES = {"__version__": "monitor.version", "replay": "monitor.api.replay", "sweep": "monitor.api.sweep"}


def __getattr__(name: str) -> Any:
    """Each is loaded on first use, so that importing the package imports nothing else."""
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
