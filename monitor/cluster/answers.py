"""What the decider asks at each sweep, and what each shard answers."""

import zlib
from collections.abc import Iterator, Mapping
from dataclasses import replace
from secrets import token_hex

import msgspec
from msgspec import Struct, field

from monitor.cluster.state import ShardCheckpoint
from monitor.cluster.topics import cut
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.counter import Counter
from monitor.engine.owner import Owner
from monitor.engine.summing import PackedCounts, layout_tag


class Call(Struct, frozen=True):
    id: str
    thresholds: list[tuple[Owner, ThresholdState]] = field(name="standings")
    now: int | None  # the latest that any shard has answered with

    @classmethod
    def of(cls, states: Mapping[Owner, ThresholdState], now: int | None) -> "Call":
        """Another writer's sequence may not fit the encoding, and shards need only know whether there is one."""
        thresholds = [(owner, replace(state, sequence=min(state.sequence, 1))) for owner, state in states.items()]
        return cls(token_hex(8), thresholds, now)


class ShardAnswer(Struct, frozen=True):
    tag: str
    caught_up: bool
    checkpoint: ShardCheckpoint = field(name="tab")
    models: dict[str, PackedCounts]

    @classmethod
    def of(cls, counter: Counter, checkpoint: ShardCheckpoint, caught_up: bool) -> "ShardAnswer":
        """The counter must have finished sliding."""
        models = {name: PackedCounts.of(counts, counter.now) for name, counts in counter.models.items()}
        return cls(layout_tag(counter, counter.now), caught_up, checkpoint, models)


class AnswerPart(Struct, frozen=True):
    """A record of the tallies topic: some of the bytes of one answer."""

    call: str
    shard: int
    checksum: int  # of all the bytes
    number: int
    count: int
    data: bytes


def parts(call: str, shard: int, answer: ShardAnswer) -> Iterator[bytes]:
    data = zlib.compress(msgspec.msgpack.encode(answer), 1)
    pieces, checksum = cut(data), zlib.crc32(data)
    for number, piece in enumerate(pieces):
        yield msgspec.msgpack.encode(AnswerPart(call, shard, checksum, number, len(pieces), piece))


class Answers:
    """Each shard's latest whole answer to one call."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.by_shard: dict[int, ShardAnswer] = {}
        self._pieces: dict[tuple[int, int], dict[int, bytes]] = {}

    def add(self, record: bytes) -> bool:
        """True if it completes an answer."""
        part = msgspec.msgpack.decode(record, type=AnswerPart)
        if part.call != self.call.id:
            return False
        pieces = self._pieces.setdefault((part.shard, part.checksum), {})
        pieces[part.number] = part.data
        if len(pieces) < part.count:
            return False
        del self._pieces[part.shard, part.checksum]
        data = zlib.decompress(b"".join(pieces[number] for number in range(part.count)))
        self.by_shard[part.shard] = msgspec.msgpack.decode(data, type=ShardAnswer)
        return True
