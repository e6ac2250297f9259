"""What a checkpoint holds. Later releases must open it, so add fields with defaults and rename none."""

from typing import Any

from msgspec import Raw, Struct

from monitor.alerts.alert import Alert
from monitor.config.changes import Retention
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.gap import Gap
from monitor.engine.thresholds import Owner
from monitor.kafka.bookmarks import Bookmarks
from monitor.window.ledger import JoinCounts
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


class SavedModel(Struct, frozen=True):
    retention: Retention
    tables: dict[str, SavedTable]
    series: list[tuple[int, Series]]
    counts: JoinCounts
    floor: int
    oldest_prediction: int | None
    newest_prediction: int
    unheard: list[tuple[int, int]]
    alerts: dict[str, Any] = {}  # with the history of its labels


class Manifest(Struct, frozen=True):
    now: int | None
    bookmarks: Bookmarks
    accepted: dict[str, int]
    rejected: dict[str, int]
    models: dict[str, SavedModel]
    standings: list[tuple[Owner, ThresholdState]]
    gaps: list[Gap]
    announced_alerts: list[Alert] = []

    @property
    def files(self) -> set[str]:
        return {file for model in self.models.values() for table in model.tables.values() for file in table.files}


class Envelope(Struct, frozen=True):
    """A checkpoint's JSON file."""

    format: int
    crc32: int  # of the manifest's bytes
    manifest: Raw
