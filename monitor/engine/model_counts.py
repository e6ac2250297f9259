"""One model's ledger and the windows over it, kept in step."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import xxhash

from monitor.config.model import ModelConfig
from monitor.config.root import Limits
from monitor.decide.threshold_state import ThresholdStates
from monitor.intake.batch import Coded, Labels, Predictions
from monitor.labels.estimator import ModelLabels
from monitor.window.column import Allocator, Column
from monitor.window.crowding import Crowding
from monitor.window.histograms import Windows
from monitor.window.in_force import InForce
from monitor.window.ledger import Admission, Ledger

SLICE = 50_000
"""The rows visited in one step of sliding. It bounds the pause between two reads."""


class ModelCounts:
    def __init__(
        self, model: ModelConfig, limits: Limits, thresholds: ThresholdStates, allocate: Allocator = Column
    ) -> None:
        self.ledger = Ledger(model, limits, allocate)
        self.thresholds = thresholds  # those that the next `recount` is for
        self.cached_labels: dict[str, ModelLabels] = {}  # by decision; emptied whenever the counts change
        self.before_sliding: Callable[[], None] = lambda: None  # the last chance to read the rows that have expired
        self._crowding = Crowding()
        self.recount(now=None)

    @property
    def model(self) -> ModelConfig:
        return self.ledger.model

    @property
    def nbytes(self) -> int:
        return self.windows.nbytes + sum(table.nbytes for table in self.ledger.tables.values())

    @property
    def layout(self) -> str:
        """A hash of all that decides which cell a row is counted in, apart from now."""
        windows = self.windows
        moved = [(decision, sides.in_force.moved) for decision, sides in windows.sides.items()]
        settings = f"{self.model.model_dump_json()}{moved}{len(windows.tallies)}"
        return xxhash.xxh3_64_hexdigest(settings.encode() + windows.grid.edges.tobytes())

    def fits_thresholds(self, *, exactly: bool) -> bool:
        """Whether the windows give right counts at `thresholds`; with `exactly`, in the cells that new ones would."""
        if exactly:
            return self.layout == ModelCounts(self.model, self.ledger.catalogue.limits, self.thresholds).layout
        return all(
            self.windows.sides[decision].in_force.agrees(version, value, None if state.inherited else state.threshold)
            and state.recommended in self.windows.grid.edges
            for (version, decision, value), state in self.thresholds.items()
        )

    def recount(self, now: int | None) -> None:
        """Start the windows afresh, for `thresholds`. Sliding fills them from the ledger."""
        model, in_force, self.cached_labels = self.model, {}, {}
        for name in model.decision_names:
            configured = {version: model.policy(version, name).threshold for version in model.versions}
            own = {(version, value): state for (version, of, value), state in self.thresholds.items() if of == name}
            current = {key: state.threshold for key, state in own.items() if not state.inherited}
            earlier = {key: state.earlier for key, state in own.items() if state.earlier or not state.inherited}
            in_force[name] = InForce(model.decisions.get(name, model).threshold, configured, current, earlier)
        thresholds = {value for of in in_force.values() for value in of.every}
        thresholds |= {state.recommended for state in self.thresholds.values()}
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
        while not self._slide_windows():
            pass
        held, places = self.windows.held_by_version(), catalogue.limits.versions
        admitted, displaced = self._crowding.contest(+arriving, held, self.model.versions, places)
        if displaced:
            self.windows.drop_versions(displaced)
        catalogue.of_versions(Coded(np.arange(len(admitted)), admitted))
        return displaced

    def add_predictions(self, predictions: Predictions) -> Admission:
        self.cached_labels = {}
        admission = self.ledger.add_predictions(predictions)
        self.windows.add(admission.addresses)
        return admission

    def add_labels(self, labels: Labels) -> None:
        self.cached_labels = {}
        self.ledger.relabel(change := self.ledger.match_labels(labels))
        self.windows.relabel(change)

    def slide(self) -> bool:
        """Do one slice of the work that time has made due. True when the counts are up to date."""
        return self._slide_windows() & self.ledger.give_up_labels(SLICE)

    def _slide_windows(self) -> bool:
        self.before_sliding()
        return self.windows.slide(SLICE)
