"""What the decider has learned about one model, beside that model's counts."""

from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec import Struct, convert, to_builtins

from monitor.alerts.evaluator import AlertEvaluator
from monitor.alerts.state import AlertState
from monitor.config.model import ModelConfig
from monitor.engine.history import ModelHistory
from monitor.engine.model_counts import ModelCounts
from monitor.labels.estimator import ModelLabels
from monitor.labels.history import LabelHistory
from monitor.labels.statistics import LabelStatistics
from monitor.window.histograms import Windows
from monitor.window.ledger import Ledger

Part = TypeVar("Part", bound=Struct)


class ModelState:
    """To store one more thing, add a line to the constructor. Checkpoints and a cluster's state topic then have it.

    Each stored part is a Struct with defaults. They share one JSON object, so no two may have a field of one name.
    """

    def __init__(self, name: str, counts: ModelCounts, saved: Mapping[str, Any]) -> None:
        """`saved` is an earlier `snapshot`, or empty."""
        self.counts = counts
        self._stored: list[Struct] = []
        self.alerts = self._restored(AlertState, saved)
        self.label_history = self._restored(LabelHistory, saved)
        self.history = self._restored(ModelHistory, saved)
        self.evaluator = AlertEvaluator(name, self.alerts)

    @property
    def model(self) -> ModelConfig:
        return self.counts.model

    @property
    def ledger(self) -> Ledger:
        return self.counts.ledger

    @property
    def windows(self) -> Windows:
        return self.counts.windows

    def labels(self, decision: str, now: int) -> ModelLabels:
        """Alerts, recommendations and the report share it. The windows must have finished sliding."""
        cache = self.counts.cached_labels
        if decision not in cache or cache[decision].statistics.now != now:
            cache[decision] = ModelLabels(LabelStatistics(self.windows, decision, now), self.label_history)
        return cache[decision]

    def snapshot(self) -> dict[str, Any]:
        return {name: value for part in self._stored for name, value in to_builtins(part).items()}

    def _restored(self, kind: type[Part], saved: Mapping[str, Any]) -> Part:
        self._stored.append(part := convert(saved, kind, str_keys=True))
        return part
