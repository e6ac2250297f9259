"""One model's ledger and the windows over it, kept in step."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from msgspec import convert, structs, to_builtins

from monitor.alerts.state import AlertState
from monitor.config.model import ModelConfig
from monitor.config.root import Limits
from monitor.decide.threshold_state import ThresholdStates
from monitor.intake.batch import Coded, Labels, Predictions
from monitor.labels.estimator import ModelLabels
from monitor.labels.history import LabelHistory
from monitor.labels.statistics import LabelStatistics
from monitor.window.crowding import Crowding
from monitor.window.histograms import Windows
from monitor.window.ledger import Admission, Ledger
from monitor.window.sides import InForce

SLICE = 50_000
"""The rows visited in one step of sliding. It bounds the pause between two reads."""


class ModelState:
    def __init__(self, model: ModelConfig, limits: Limits) -> None:
        self.ledger = Ledger(model, limits)
        self.alerts = AlertState()
        self.label_history = LabelHistory()
        self._labels: dict[str, ModelLabels] = {}  # by decision, until the counts change
        self._crowding = Crowding()
        self.recount({}, now=None)

    @property
    def model(self) -> ModelConfig:
        return self.ledger.model

    @property
    def nbytes(self) -> int:
        return self.windows.nbytes + sum(table.nbytes for table in self.ledger.tables.values())

    def labels(self, decision: str, now: int) -> ModelLabels:
        """Alerts, recommendations and the report share it. The windows must have finished sliding."""
        known = self._labels.get(decision)
        if known is None or known.statistics.now != now:
            known = self._labels[decision] = ModelLabels(
                LabelStatistics(self.windows, decision, now), self.label_history
            )
        return known

    def memory(self) -> dict[str, Any]:
        """What is remembered beyond the rows, as it is stored."""
        return {**to_builtins(self.alerts), **to_builtins(self.label_history)}

    def remember(self, memory: Mapping[str, Any]) -> None:
        for name, value in structs.asdict(convert(memory, AlertState, str_keys=True)).items():
            setattr(self.alerts, name, value)
        self.label_history = convert(memory, LabelHistory, str_keys=True)

    def counts_for(self, standings: ThresholdStates) -> bool:
        """Whether the counts hold for these thresholds."""
        return all(
            self.windows.sides[decision].in_force.of(version) == standing.threshold
            and standing.recommended in self.windows.grid.edges
            for (version, decision), standing in standings.items()
        )

    def recount(self, standings: ThresholdStates, now: int | None) -> None:
        """Start the windows afresh, for these thresholds. Sliding fills them from the ledger."""
        model, in_force, self._labels = self.model, {}, {}
        for name in model.decision_names:
            configured = {version: model.policy(version, name).threshold for version in model.versions}
            own = {version: standing for (version, of), standing in standings.items() if of == name}
            current = {version: standing.threshold for version, standing in own.items()}
            earlier = {version: standing.earlier for version, standing in own.items()}
            in_force[name] = InForce(model.decisions.get(name, model).threshold, configured, current, earlier)
        thresholds = {value for of in in_force.values() for value in of.every}
        thresholds |= {standing.recommended for standing in standings.values()}
        self.windows = Windows(self.ledger, thresholds, in_force)
        if now is not None:
            self.windows.advance(now)

    def served_versions(self) -> list[str]:
        """Those that get a threshold. At the limit of versions, one with a single prediction is taken for junk."""
        catalogue = self.ledger.catalogue
        if self.model.pool_versions or len(catalogue.versions) < max(catalogue.limits.versions, 2):
            return list(catalogue.versions)
        return [version for version, rows in self.windows.held_by_version().items() if rows > 1]

    def make_room(self, predictions: Predictions) -> list[str]:
        """If these predictions bring too many versions, choose among them. Return those that lost their places."""
        catalogue, versions = self.ledger.catalogue, predictions.version
        if self.model.pool_versions or len({*catalogue.versions, *versions.values}) <= catalogue.limits.versions:
            return []
        arriving: Counter[str] = Counter()
        for code, rows in enumerate(np.bincount(versions.codes[predictions.ts >= self.ledger.floor]).tolist()):
            arriving[versions.values[code]] += rows
        if (+arriving).keys() <= catalogue.versions.keys():
            return []
        while not self.windows.slide(SLICE):
            pass
        held, places = self.windows.held_by_version(), catalogue.limits.versions
        admitted, displaced = self._crowding.contest(+arriving, held, self.model.versions, places)
        if displaced:
            self.windows.drop_versions(displaced)
        catalogue.of_versions(Coded(np.arange(len(admitted)), admitted))
        return displaced

    def add_predictions(self, predictions: Predictions) -> Admission:
        self._labels = {}
        admission = self.ledger.add_predictions(predictions)
        self.windows.add(admission.addresses)
        return admission

    def add_labels(self, labels: Labels) -> None:
        self._labels = {}
        change = self.ledger.match_labels(labels)
        with self.windows.relabelling(change.addresses):
            self.ledger.relabel(change)

    def slide(self) -> bool:
        """Do one slice of the work that time has made due. True when the counts are up to date."""
        return self.windows.slide(SLICE) & self.ledger.give_up_labels(SLICE)
