"""The shards' role: rebuilding those that this replica is given, keeping them up, and answering the decider."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec
import numpy as np

from monitor.cluster.accepted_loss import AcceptedLoss
from monitor.cluster.answers import Call, ShardAnswer, parts
from monitor.cluster.membership import Assignment
from monitor.cluster.rewrite import Rewrite, most_records
from monitor.cluster.shard import Entry, Shard
from monitor.cluster.shard_record import decode
from monitor.cluster.state import ShardCheckpoint, State, checkpoint_write
from monitor.cluster.topics import InternalTopics
from monitor.cluster.transactions import Commit, Transactor
from monitor.config.changes import refuse_losses
from monitor.config.root import Config
from monitor.config.times import wall_clock
from monitor.errors import MonitorError
from monitor.kafka.connect import open_reader
from monitor.kafka.reader import OffsetLostError, Partition, Reader, Records, UnavailableError
from monitor.kafka.writer import Outgoing
from monitor.store.row_files import RowFiles

log = logging.getLogger(__name__)

_MOST_RECORDS = 2000
_MOST_BYTES = 2 << 20  # of records in one batch, so that its columns stay in the processor's cache


@dataclass
class OpenCall:
    """The decider's latest call, and what it has had from here."""

    call: Call
    ends: dict[Partition, int]  # when it was heard; a shard answers once it has read this far
    answered: dict[Partition, bool] = field(default_factory=dict)  # whether as caught up; if not, it answers again


class ShardsRole:
    """Errors cost no shard that is held: after one, just turn again."""

    def __init__(self, config: Config, internal: InternalTopics, member: str, accepted_loss: AcceptedLoss) -> None:
        self.shards: dict[Partition, Shard] = {}
        self.row_files = RowFiles(config.state_dir)
        self._config, self._internal, self._accepted_loss = config, internal, accepted_loss
        self._transactional_id = f"{internal.shards_group}-{member}"
        self._calls = Partition(internal.calls, 0)
        self._reader: Reader | None = None
        self._transactor: Transactor | None = None
        self._open_call: OpenCall | None = None
        self._rewrite: Rewrite | None = None
        self._trimmed: dict[Partition, int] = {}

    def lags(self) -> dict[Partition, int]:
        """As of the last call."""
        ends = self._open_call.ends if self._open_call else {}
        return {at: max(ends[at] - shard.position, 0) for at, shard in self.shards.items() if at in ends}

    def hold(self, partitions: Collection[Partition]) -> None:
        """Have exactly these shards."""
        for partition in self.shards.keys() - partitions:
            log.info("Giving up shard %d", partition.number)
            del self.shards[partition]
            self._rewrite = None
            self._disconnect()
        if new := sorted(set(partitions) - self.shards.keys()):
            state, starts, ends = State(self._internal), self._internal.starts(new), self._internal.ends(new)
            for partition in new:
                checkpoint = self._checked(
                    state.checkpoint(partition.number), partition, starts[partition], ends[partition]
                )
                log.info(
                    "Taking up shard %d, from offset %d to %d", partition.number, starts[partition], ends[partition]
                )
                start = max(starts[partition], checkpoint.kept_from)
                self.shards[partition] = Shard(self._config, checkpoint, start, self.row_files.allocate)
            self._disconnect()

    def turn(self, timeout: float, *, has_room: bool) -> bool:
        """Read for up to so many seconds, slide a little, and answer if that is due. True if there was work."""
        reader = self._connect()
        reader.pause(() if has_room else self.shards)
        try:
            polled = {records.topic: records for records in reader.poll(_MOST_RECORDS, timeout)}
        except OffsetLostError as error:  # the shard's last holder trimmed it, after saving a checkpoint
            log.warning("Rebuilding: %s", error)
            self.hold(())
            return True
        self._take(polled.get(self._internal.rows), reader.positions())
        if calls := polled.get(self._internal.calls):
            self._hear(msgspec.msgpack.decode(calls.values[-1] or b"", type=Call))
        slid = [self._slide_and_answer(partition, shard) for partition, shard in self.shards.items()]
        return self._rewrite_a_little() or bool(polled) or not all(slid)

    def save(self, assignment: Assignment) -> None:
        """Write the checkpoints, unless the assignment is lost. Then delete the records that they no longer need."""
        checkpoints = {
            at: shard.checkpoint() for at, shard in self.shards.items() if shard.rebuilt and at in assignment.partitions
        }
        if not checkpoints:
            return
        writes = [checkpoint_write(self._internal, at.number, checkpoint) for at, checkpoint in checkpoints.items()]
        with self._transacting() as transactor:
            transactor.write(
                writes, assignment, {at: Commit(checkpoint.offset) for at, checkpoint in checkpoints.items()}
            )
        if unneeded := {
            at: checkpoint.kept_from
            for at, checkpoint in checkpoints.items()
            if checkpoint.kept_from > self._trimmed.get(at, 0)
        }:
            self._internal.trim(unneeded)
            self._trimmed |= unneeded

    def close(self) -> None:
        self._disconnect()
        if self._transactor:
            self._transactor.close()

    def _checked(self, checkpoint: ShardCheckpoint, partition: Partition, start: int, end: int) -> ShardCheckpoint:
        if not self._accepted_loss.for_changes:
            refuse_losses({name: account.retention for name, account in checkpoint.models.items()}, self._config)
        if start <= checkpoint.kept_from and checkpoint.offset <= end:
            return checkpoint
        if State(self._internal).checkpoint(partition.number) != checkpoint:
            raise UnavailableError(f"{partition} is changing hands")
        needed = f"{checkpoint.kept_from} to {checkpoint.offset}"
        loss = f"{partition} holds offsets {start} to {end}, and its shard needs {needed}"
        if not self._accepted_loss.for_gaps:
            raise MonitorError(f"rows have been lost: {loss}. To go on without them, run once with --accept-loss.")
        log.warning("Accepting a loss: %s", loss)
        return msgspec.structs.replace(checkpoint, offset=min(checkpoint.offset, end), kept_from=start, base=None)

    def _connect(self) -> Reader:
        """The last call is read again, for the shards that are new."""
        if self._reader is None:
            first, end = (ask([self._calls])[self._calls] for ask in (self._internal.starts, self._internal.ends))
            self._reader = open_reader(self._config.kafka)
            positions = {partition: shard.position for partition, shard in self.shards.items()}
            self._reader.assign(positions | {self._calls: max(end - 1, first)})
        return self._reader

    def _disconnect(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader = self._open_call = None

    def _take(self, records: Records | None, positions: dict[Partition, int]) -> None:
        for partition, shard in self.shards.items():
            entries: list[Entry] = []
            size = 0
            for offset, value in _of_partition(records, partition) if records else ():
                if size > _MOST_BYTES:
                    shard.take(entries, offset)
                    entries, size = [], 0
                entries.append(Entry(offset, decode(value)))
                size += len(value)
            shard.take(entries, positions[partition])

    def _rewrite_a_little(self) -> bool:
        """One shard at a time. True if there was work."""
        assert self._config.cluster
        rewrite, self._rewrite = self._rewrite, None  # an error ends it
        if rewrite is None:
            for partition, shard in self.shards.items():
                current = self._open_call and partition in self._open_call.answered
                if current and shard.records > most_records(self._config.cluster, shard.rows):
                    log.info("Rewriting shard %d, which has %d records", partition.number, shard.records)
                    self._rewrite = Rewrite(partition, shard)
                    return True
            return False
        with self._transacting() as transactor:
            self._rewrite = None if rewrite.step(transactor) else rewrite
        return True

    @contextmanager
    def _transacting(self) -> Iterator[Transactor]:
        transactor = self._transactor or Transactor(self._config.kafka, self._transactional_id, compressed=True)
        self._transactor = None  # an error spends it
        yield transactor
        self._transactor = transactor

    def _hear(self, call: Call) -> None:
        for shard in self.shards.values():
            shard.follow(call)
        self._open_call = OpenCall(call, self._internal.ends(self.shards))

    def _slide_and_answer(self, partition: Partition, shard: Shard) -> bool:
        open_call, caught_up = self._open_call, shard.clock.caught_up(wall_clock())
        if not open_call or shard.position < open_call.ends[partition] or not shard.rebuilt:
            return shard.counter.slide()
        if caught_up and open_call.call.now is not None:
            shard.follow_now(open_call.call.now)
        if not shard.counter.slide():
            return False
        if open_call.answered.get(partition) not in (True, caught_up):
            answer = ShardAnswer.of(shard.counter, shard.checkpoint(), caught_up)
            records = [Outgoing(None, part) for part in parts(open_call.call.id, partition.number, answer)]
            self._internal.send(self._internal.tallies, records)
            open_call.answered[partition] = caught_up
        return True


def _of_partition(records: Records, partition: Partition) -> Iterator[tuple[int, bytes]]:
    for index in np.flatnonzero(records.partitions == partition.number).tolist():
        yield records.offset(index), records.values[index] or b""
