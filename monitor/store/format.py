"""What a checkpoint holds. Later releases must open it, so add fields with defaults and rename none."""

from collections.abc import Mapping
from typing import Any

from msgspec import Raw, Struct, field

from monitor.alerts.alert import Alert
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.counter import CounterState
from monitor.engine.decider import DeciderState
from monitor.engine.owner import Owner
from monitor.kafka.bookmarks import Bookmarks
from monitor.window.ledger import LedgerState
from monitor.window.series import Series

FORMAT = 1


class Extent(Struct, frozen=True):
    """The first `count` records of a data file. Later checkpoints may append more."""

    file: str
    columns: list[tuple[str, str]]  # each name, with its numpy type
    count: int
    crc32: int
    upto: int  # all its records are about rows numbered below this


class SavedTable(Struct, frozen=True):
    tail: int = 0
    head: int = 0
    rows: list[Extent] = []  # consecutive rows, as they were when first saved
    patches: list[Extent] = []  # a row's number and its new values, in order

    @property
    def files(self) -> dict[str, Extent]:
        return {extent.file: extent for extent in (*self.rows, *self.patches)}


class SavedModel(LedgerState, frozen=True, kw_only=True):
    tables: dict[str, SavedTable]
    series: list[tuple[int, Series]]
    learned: dict[str, Any] = field(default={}, name="alerts")  # its `ModelState`'s snapshot


class Manifest(CounterState, frozen=True, kw_only=True):
    """A counter's state, with where its rows are, and a decider's."""

    models: Mapping[str, SavedModel] = {}
    bookmarks: Bookmarks
    thresholds: list[tuple[Owner, ThresholdState]] = field(name="standings")
    announced_alerts: list[Alert] = []

    @property
    def decider(self) -> DeciderState:
        learned = {name: model.learned for name, model in self.models.items()}
        return DeciderState(learned, self.announced_alerts, self.thresholds)

    @property
    def files(self) -> set[str]:
        return {file for model in self.models.values() for table in model.tables.values() for file in table.files}


class Envelope(Struct, frozen=True):
    """A checkpoint's JSON file."""

    format: int
    crc32: int  # of the manifest's bytes
    manifest: Raw
