"""What the state topic holds: all that the rows cannot tell. Add fields with defaults, and rename none."""

import zlib
from collections.abc import Mapping
from copy import copy
from typing import Any

import msgspec
from msgspec import Struct

from monitor.alerts.alert import Alert
from monitor.cluster.topics import InternalTopics, cut
from monitor.cluster.transactions import Write
from monitor.config.changes import Retention
from monitor.engine.announcements import Announcements
from monitor.engine.engine import Engine
from monitor.engine.gap import Gap
from monitor.kafka.bookmarks import Bookmark, Bookmarks
from monitor.kafka.reader import Partition
from monitor.window.ledger import JoinCounts, Ledger


class Origin(Struct, frozen=True):
    """How the cluster began: empty, or from a checkpoint."""

    seed: Bookmarks | None = None
    complete: bool = True  # False while the checkpoint's rows are being written


class Account(Struct, frozen=True):
    """What a shard's ledger knows of one model, besides its rows."""

    retention: Retention
    counts: JoinCounts
    floor: int
    oldest_prediction: int | None
    newest_prediction: int
    unheard: list[tuple[int, int]]

    @classmethod
    def of(cls, ledger: Ledger) -> "Account":
        return cls(
            Retention.of(ledger.model),
            copy(ledger.counts),
            ledger.floor,
            ledger.oldest_prediction,
            ledger.newest_prediction,
            ledger.unheard,
        )


class Base(Struct, frozen=True):
    """A shard's rows, written again. Those parcels lie between `start` and `end`, and replace all before `start`."""

    id: str
    start: int
    end: int


class ShardCheckpoint(Struct, frozen=True):
    """One shard, once it had taken in its records before `offset`."""

    offset: int = 0
    kept_from: int = 0  # it needs no record before this offset
    now: int | None = None
    accepted: dict[str, int] = {}
    rejected: dict[str, int] = {}
    gaps: list[Gap] = []
    models: dict[str, Account] = {}
    base: Base | None = None

    @classmethod
    def of(cls, engine: Engine, offset: int, kept_from: int) -> "ShardCheckpoint":
        models = {name: Account.of(watch.ledger) for name, watch in engine.watches.items()}
        return cls(offset, kept_from, engine.now, dict(engine.accepted), dict(engine.rejected), [*engine.gaps], models)


class AlertCheckpoint(Struct, frozen=True):
    """What the decider's alerts remember."""

    models: dict[str, dict[str, Any]] = {}
    announced: list[Alert] = []

    @classmethod
    def of(cls, engine: Engine) -> "AlertCheckpoint":
        models = {name: watch.memory() for name, watch in engine.watches.items()}
        return cls(models, list(engine.announcements.told.values()))

    def restore(self, engine: Engine) -> None:
        for name in self.models.keys() & engine.watches.keys():
            engine.watches[name].remember(self.models[name])
        engine.announcements = Announcements(self.announced)


class State:
    """The topic as it was when this was made."""

    def __init__(self, backbone: InternalTopics) -> None:
        self._saved: Mapping[bytes, bytes] = backbone.saved()

    @property
    def origin(self) -> Origin | None:
        saved = self._saved.get(b"origin")
        return None if saved is None else msgspec.json.decode(saved, type=Origin)

    @property
    def vigil(self) -> AlertCheckpoint:
        if (count := self._saved.get(b"alerts")) is None:
            return AlertCheckpoint()
        data = b"".join(self._saved[b"alerts %d" % number] for number in range(int(count)))
        return msgspec.json.decode(zlib.decompress(data), type=AlertCheckpoint)

    @property
    def bookmarks(self) -> list[Bookmark]:
        """Recent copies of the readers' commits, which Kafka drops when their topic is deleted."""
        copies = [value for key, value in self._saved.items() if key.startswith(b"input ")]
        return [msgspec.json.decode(value, type=Bookmark) for value in copies]

    def tab(self, shard: int) -> ShardCheckpoint:
        return msgspec.json.decode(self._saved.get(b"shard %d" % shard, b"{}"), type=ShardCheckpoint)


def origin_write(backbone: InternalTopics, origin: Origin) -> Write:
    return Write(backbone.state, 0, b"origin", msgspec.json.encode(origin))


def tab_write(backbone: InternalTopics, shard: int, tab: ShardCheckpoint) -> Write:
    return Write(backbone.state, 0, b"shard %d" % shard, msgspec.json.encode(tab))


def bookmark_write(backbone: InternalTopics, partition: Partition, bookmark: Bookmark | None) -> Write:
    """With None, the copy is deleted."""
    return Write(backbone.state, 0, f"input {partition}".encode(), msgspec.json.encode(bookmark) if bookmark else None)


def vigil_writes(backbone: InternalTopics, vigil: AlertCheckpoint) -> list[Write]:
    """They must go in one transaction."""
    pieces = cut(zlib.compress(msgspec.json.encode(vigil), 1))
    writes = [Write(backbone.state, 0, b"alerts %d" % number, piece) for number, piece in enumerate(pieces)]
    return [*writes, Write(backbone.state, 0, b"alerts", b"%d" % len(pieces))]
