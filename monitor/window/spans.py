"""Where each window lies at a given now."""

from dataclasses import dataclass
from typing import Literal

from monitor.config.duration import Duration
from monitor.config.model import ModelConfig

View = Literal["settled", "recent", "latest"]


@dataclass(frozen=True)
class Span:
    """The predictions with `start <= ts < end`."""

    window: Duration
    view: View
    end: int

    @property
    def start(self) -> int:
        return self.end - self.window


def span(model: ModelConfig, window: Duration, view: View, now: int) -> Span:
    """Settled ends at the last bucket edge at least a horizon ago; recent at the first edge after now."""
    moment = now - model.horizon if view == "settled" else now + model.step
    return Span(window, view, moment - moment % model.step)


def spans(model: ModelConfig, now: int) -> list[Span]:
    views: tuple[View, ...] = ("settled", "recent")
    return [span(model, window, view, now) for window in model.windows for view in views]


def tuned_span(model: ModelConfig, now: int, view: View = "settled") -> Span:
    """The longest window. No window holds a prediction from before its settled start."""
    return span(model, max(model.windows), view, now)
