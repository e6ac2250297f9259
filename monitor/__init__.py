"""Watch a classifier's threshold against late labels, and recalibrate it safely."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from monitor.version import __version__

if TYPE_CHECKING:
    from monitor.api.replay import replay
    from monitor.api.sweep import sweep

__all__ = ["__version__", "replay", "sweep"]


def __getattr__(name: str) -> Any:
    """The functions are loaded on first use, so that importing the package does not import numpy."""
    if name in __all__:
        return getattr(import_module(f"monitor.api.{name}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
