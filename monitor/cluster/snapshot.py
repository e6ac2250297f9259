"""What the decider asks at each sweep, and what each shard answers."""

import zlib
from collections.abc import Iterator

import msgspec
import xxhash
from msgspec import Struct

from monitor.cluster.packing import Packed
from monitor.cluster.state import ShardCheckpoint
from monitor.cluster.topics import cut
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.engine import Engine
from monitor.engine.model_state import ModelState
from monitor.engine.thresholds import Owner
from monitor.window.series import Series
from monitor.window.spans import spans


class Call(Struct, frozen=True):
    id: str
    standings: list[tuple[Owner, ThresholdState]]
    now: int | None  # the latest that any shard has answered with


class Counts(Struct, frozen=True):
    """One model in one shard."""

    series: list[tuple[Series, list[dict[str, Packed]]]]  # each with the occupied cells of each tally
    waiting_labels: int
    cluster_sizes: list[tuple[str, int, int, float]]  # with recurring ids: by version, start and end
    overdue_labels: int = 0


class Snapshot(Struct, frozen=True):
    tag: str
    caught_up: bool
    tab: ShardCheckpoint
    models: dict[str, Counts]

    @classmethod
    def of(cls, engine: Engine, tab: ShardCheckpoint, caught_up: bool) -> "Snapshot":
        """The engine must have finished sliding."""
        models = {name: _counts(watch, engine.now) for name, watch in engine.watches.items()}
        return cls(tag(engine), caught_up, tab, models)


class Part(Struct, frozen=True):
    """A record of the tallies topic: some of the bytes of one snapshot."""

    call: str
    shard: int
    checksum: int  # of all the bytes
    number: int
    count: int
    data: bytes


def layout(watch: ModelState) -> str:
    """A hash of all that decides which cell a row is counted in, but for now."""
    moved = [(decision, sides.in_force.moved) for decision, sides in watch.windows.sides.items()]
    return xxhash.xxh3_64_hexdigest(
        watch.model.model_dump_json().encode() + repr(moved).encode() + watch.windows.grid.edges.tobytes()
    )


def tag(engine: Engine) -> str:
    """Tallies can be added only if their engines have one tag."""
    models = [
        (name, layout(watch), [span.end for span in spans(watch.model, engine.now or 0)])
        for name, watch in sorted(engine.watches.items())
    ]
    return xxhash.xxh3_64_hexdigest(repr(models).encode())


def parts(call: str, shard: int, snapshot: Snapshot) -> Iterator[bytes]:
    data = zlib.compress(msgspec.msgpack.encode(snapshot), 1)
    pieces, checksum = cut(data), zlib.crc32(data)
    for number, piece in enumerate(pieces):
        yield msgspec.msgpack.encode(Part(call, shard, checksum, number, len(pieces), piece))


class Answers:
    """Each shard's latest whole answer to one call."""

    def __init__(self, call: Call) -> None:
        self.call = call
        self.snapshots: dict[int, Snapshot] = {}
        self._pieces: dict[tuple[int, int], dict[int, bytes]] = {}

    def add(self, record: bytes) -> bool:
        """True if it completes a snapshot."""
        part = msgspec.msgpack.decode(record, type=Part)
        if part.call != self.call.id:
            return False
        pieces = self._pieces.setdefault((part.shard, part.checksum), {})
        pieces[part.number] = part.data
        if len(pieces) < part.count:
            return False
        del self._pieces[part.shard, part.checksum]
        data = zlib.decompress(b"".join(pieces[number] for number in range(part.count)))
        self.snapshots[part.shard] = msgspec.msgpack.decode(data, type=Snapshot)
        return True


def _counts(watch: ModelState, now: int | None) -> Counts:
    ledger, tallies = watch.ledger, watch.windows.tallies
    series = [
        (series, [{name: Packed.of(plane) for name, plane in tally.occupied(number).items()} for tally in tallies])
        for series, number in ledger.catalogue.numbers.items()
    ]
    sizes = [
        (version, span.start, span.end, float(ledger.cluster_size(number, span.start, span.end)))
        for version, number in ledger.catalogue.versions.items()
        for span in (spans(watch.model, now) if now is not None and watch.model.recurring_ids else ())
    ]
    return Counts(series, ledger.waiting.count, sizes, ledger.waiting.overdue)
