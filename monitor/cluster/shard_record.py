"""What readers write to the rows topic. It is kept as long as the windows, so add fields with defaults."""

from collections.abc import Iterator, Sequence

import msgspec
import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from monitor.cluster.packing import Columns, pack, unpack
from monitor.cluster.topics import LARGEST_RECORD
from monitor.config.root import Config
from monitor.counts.arrays import Ints, Keys
from monitor.engine.gap import Gap
from monitor.intake.batch import Batch, Coded, Events, Labels, Predictions, joined
from monitor.kafka.reader import Partition
from monitor.window.clock import Mark

_USUAL_ROW = 40  # bytes


class PartitionProgress(Struct, frozen=True, array_like=True, gc=False):
    """How far one input partition has been read."""

    partition: Partition
    vouched: Mark | None  # the time reached among the records that were there at the broker's answer
    idle: bool  # whether those have all been read
    read_through: int = 0  # on the wall clock: every record written before then has been read


class ReaderProgress(Struct, frozen=True, array_like=True, gc=False):
    """One reader's progress, which every shard gets after the rows that it covers."""

    answered_at: int
    partitions: list[PartitionProgress]
    inputs: dict[str, int]  # the number of partitions in each input topic, whoever reads them


class ShardRecord(Struct, frozen=True, omit_defaults=True, gc=False):
    predictions: Columns = {}
    labels: Columns = {}
    newest: int = 0  # of their times
    progress: ReaderProgress | None = field(default=None, name="bulletin")
    gaps: list[Gap] = []
    rejected: dict[str, int] = {}
    filtered: int = 0
    base: str = ""  # the id of the rewrite that made it, if no reader did


encode = msgspec.msgpack.Encoder().encode
decode = msgspec.msgpack.Decoder(ShardRecord).decode


def shard_of(keys: Keys, shards: int) -> Ints:
    """By the high bits, since a ledger's index uses the low ones."""
    return (keys >> np.uint64(40)).astype(np.uint32) % np.uint32(shards)


def address(batches: Sequence[Batch], endings: Sequence[ShardRecord]) -> Iterator[tuple[int, bytes]]:
    """Each shard's records, in order. There is an ending for each shard, and its last record says that too."""
    batch = Batch.joined(batches or [Batch(NO_PREDICTIONS, NO_LABELS)])
    halves: list[Events] = [batch.predictions, batch.labels]
    homes = [shard_of(half.key, len(endings)) for half in halves]
    for shard, ending in enumerate(endings):
        predictions, labels = (half.where(home == shard) for half, home in zip(halves, homes, strict=True))
        for record in _records(predictions, labels, ending):
            yield shard, record


def contents(records: Sequence[ShardRecord], config: Config) -> Batch:
    predictions = [unpack(Predictions, each.predictions, config) for each in records if each.predictions]
    labels = [unpack(Labels, each.labels, config) for each in records if each.labels]
    return Batch(
        joined(predictions) if predictions else NO_PREDICTIONS,
        joined(labels) if labels else NO_LABELS,
        filtered=sum(each.filtered for each in records),
    )


def _records(predictions: Events, labels: Events, ending: ShardRecord) -> Iterator[bytes]:
    """Halved until they fit. Both kinds are cut alike, so that labels stay about as far behind as they were read."""
    rows = len(predictions) + len(labels)
    if rows * _USUAL_ROW <= LARGEST_RECORD:
        newest = max(int(half.ts.max(initial=0)) for half in (predictions, labels))
        record = encode(replace(ending, predictions=pack(predictions), labels=pack(labels), newest=newest))
        if len(record) <= LARGEST_RECORD or rows <= 2:
            yield record
            return
    first, second = len(predictions) // 2, len(labels) // 2
    yield from _records(predictions[:first], labels[:second], ShardRecord(base=ending.base))
    yield from _records(predictions[first:], labels[second:], ending)


_INTS, _KEYS = np.zeros(0, np.int64), np.zeros(0, np.uint64)
NO_LABELS = Labels(Coded(_INTS, []), _KEYS, _INTS, None, None, _INTS)
NO_PREDICTIONS = Predictions(Coded(_INTS, []), _KEYS, _INTS, None, None, np.zeros(0), Coded(_INTS, []), {}, None, None)
