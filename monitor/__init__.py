"""Watch a classifier's threshold against late labels, and recalibrate it safely."""

from typing import TYPE_CHECKING, Any

from monitor.version import __version__

if TYPE_CHECKING:
    from monitor.decide.exact import sweep

__all__ = ["__version__", "sweep"]


def __getattr__(name: str) -> Any:
    """`sweep` is loaded on first use, so that importing the package does not import numpy."""
    if name == "sweep":
        from monitor.decide.exact import sweep

        return sweep
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
