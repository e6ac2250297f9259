"""What the state topic holds: all that the rows cannot tell. Add fields with defaults, and rename none."""

import zlib
from collections.abc import Mapping

import msgspec
from msgspec import Struct

from monitor.cluster.topics import InternalTopics, cut
from monitor.cluster.transactions import Write
from monitor.engine.counter import CounterState
from monitor.engine.decider import DeciderState
from monitor.kafka.bookmarks import Bookmark, Bookmarks
from monitor.kafka.reader import Partition


class Origin(Struct, frozen=True):
    """How the cluster began: empty, or from a checkpoint."""

    seed: Bookmarks | None = None
    complete: bool = True  # False while the checkpoint's rows are being written


class Base(Struct, frozen=True):
    """A shard's rows, written again. Those records lie between `start` and `end`, and replace all before `start`."""

    id: str
    start: int
    end: int


class ShardCheckpoint(CounterState, frozen=True, kw_only=True):
    """One shard's counter, once it had taken in its records before `offset`."""

    offset: int = 0
    kept_from: int = 0  # it needs no record before this offset
    base: Base | None = None


class State:
    """The topic as it was when this was made."""

    def __init__(self, internal: InternalTopics) -> None:
        self._saved: Mapping[bytes, bytes] = internal.saved()

    @property
    def origin(self) -> Origin | None:
        saved = self._saved.get(b"origin")
        return None if saved is None else msgspec.json.decode(saved, type=Origin)

    @property
    def decider(self) -> DeciderState:
        """Its thresholds outlive the thresholds topic, so that any decider can fill that again."""
        if (count := self._saved.get(b"alerts")) is None:
            return DeciderState()
        data = b"".join(self._saved[b"alerts %d" % number] for number in range(int(count)))
        return msgspec.json.decode(zlib.decompress(data), type=DeciderState)

    @property
    def bookmarks(self) -> list[Bookmark]:
        """Recent copies of the readers' commits, which Kafka drops when their topic is deleted."""
        copies = [value for key, value in self._saved.items() if key.startswith(b"input ")]
        return [msgspec.json.decode(value, type=Bookmark) for value in copies]

    def checkpoint(self, shard: int) -> ShardCheckpoint:
        return msgspec.json.decode(self._saved.get(b"shard %d" % shard, b"{}"), type=ShardCheckpoint)


def origin_write(internal: InternalTopics, origin: Origin) -> Write:
    return Write(internal.state, 0, b"origin", msgspec.json.encode(origin))


def checkpoint_write(internal: InternalTopics, shard: int, checkpoint: ShardCheckpoint) -> Write:
    return Write(internal.state, 0, b"shard %d" % shard, msgspec.json.encode(checkpoint))


def bookmark_write(internal: InternalTopics, partition: Partition, bookmark: Bookmark | None) -> Write:
    """With None, the copy is deleted."""
    return Write(internal.state, 0, f"input {partition}".encode(), msgspec.json.encode(bookmark) if bookmark else None)


def decider_writes(internal: InternalTopics, state: DeciderState) -> list[Write]:
    """They must go in one transaction. A threshold that was never published is left to each replica's configuration."""
    published = [(owner, each) for owner, each in state.thresholds if each.sequence]
    pieces = cut(zlib.compress(msgspec.json.encode(msgspec.structs.replace(state, thresholds=published)), 1))
    writes = [Write(internal.state, 0, b"alerts %d" % number, piece) for number, piece in enumerate(pieces)]
    return [*writes, Write(internal.state, 0, b"alerts", b"%d" % len(pieces))]
