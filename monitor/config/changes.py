"""Which changes of configuration would lose state."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from monitor.config.model import ModelConfig
from monitor.config.root import Config
from monitor.config.times import format_duration
from monitor.errors import UsageError


@dataclass(frozen=True)
class Retention:
    """What a model's configuration keeps."""

    horizon: int
    window: int  # the longest
    label_wait: int
    segments: list[str]

    @classmethod
    def of(cls, model: ModelConfig) -> "Retention":
        return cls(int(model.horizon), int(max(model.windows)), int(model.label_wait), model.segments)


def refuse_losses(held: Mapping[str, Retention], config: Config) -> None:
    """The state may be the only copy of the predictions, so a typo must not delete any of it."""
    losses = [
        f"models.{name}{loss}"
        for name, retention in held.items()
        for loss in _losses(retention, config.models.get(name))
    ]
    if losses:
        raise UsageError(f"this would lose state: {'; '.join(losses)}. Undo it, or run once with --accept-loss.")


def _losses(old: Retention, model: ModelConfig | None) -> Iterator[str]:
    if model is None:
        yield " is removed"
        return
    new = Retention.of(model)
    lengths = [("label_wait", old.label_wait, new.label_wait)]
    if new.horizon + new.window < old.horizon + old.window:
        lengths += [("horizon", old.horizon, new.horizon), ("windows", old.window, new.window)]
    for key, before, after in lengths:
        if after < before:
            yield f".{key} is shorter ({format_duration(after)}, was {format_duration(before)})"
    for field in old.segments:
        if field not in new.segments:
            yield f".segments no longer has {field}"
