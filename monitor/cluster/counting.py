"""The shards' role: rebuilding those that this replica is given, keeping them up, and answering the decider."""

import logging
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import msgspec
import numpy as np

from monitor.cluster.accepted_loss import AcceptedLoss
from monitor.cluster.membership import Seat
from monitor.cluster.rewrite import Rewrite, most_records
from monitor.cluster.shard import Entry, Shard
from monitor.cluster.shard_record import decode
from monitor.cluster.snapshot import Call, Snapshot, parts
from monitor.cluster.state import ShardCheckpoint, State, tab_write
from monitor.cluster.topics import InternalTopics
from monitor.cluster.transactions import Commit, Transactor
from monitor.config.changes import refuse_losses
from monitor.config.root import Config
from monitor.config.times import wall_clock
from monitor.errors import MonitorError
from monitor.kafka.connect import open_reader
from monitor.kafka.reader import OffsetLostError, Partition, Reader, Records, UnavailableError
from monitor.kafka.writer import Outgoing

log = logging.getLogger(__name__)

_MOST_RECORDS = 2000
_MOST_BYTES = 2 << 20  # of parcels in one batch, so that its columns stay in the processor's cache


@dataclass
class Summons:
    """The decider's latest call, and what it has had from here."""

    call: Call
    ends: dict[Partition, int]  # when it was heard; a shard answers once it has read this far
    answered: dict[Partition, bool] = field(default_factory=dict)  # whether as caught up; if not, it answers again


class Counting:
    """Errors cost no shard that is held: after one, just turn again."""

    def __init__(self, config: Config, backbone: InternalTopics, member: str, amnesty: AcceptedLoss) -> None:
        self.shards: dict[Partition, Shard] = {}
        self._config, self._backbone, self._amnesty = config, backbone, amnesty
        self._transactional_id = f"{backbone.shards_group}-{member}"
        self._calls = Partition(backbone.calls, 0)
        self._reader: Reader | None = None
        self._transactor: Transactor | None = None
        self._summons: Summons | None = None
        self._rewrite: Rewrite | None = None
        self._trimmed: dict[Partition, int] = {}

    def lags(self) -> dict[Partition, int]:
        """As of the last call."""
        ends = self._summons.ends if self._summons else {}
        return {at: max(ends[at] - shard.position, 0) for at, shard in self.shards.items() if at in ends}

    def hold(self, partitions: Collection[Partition]) -> None:
        """Have exactly these shards."""
        for partition in self.shards.keys() - partitions:
            log.info("Giving up shard %d", partition.number)
            del self.shards[partition]
            self._rewrite = None
            self._disconnect()
        if new := sorted(set(partitions) - self.shards.keys()):
            state, starts, ends = State(self._backbone), self._backbone.starts(new), self._backbone.ends(new)
            for partition in new:
                tab = self._checked(state.tab(partition.number), partition, starts[partition], ends[partition])
                log.info(
                    "Taking up shard %d, from offset %d to %d", partition.number, starts[partition], ends[partition]
                )
                self.shards[partition] = Shard(self._config, tab, max(starts[partition], tab.kept_from))
            self._disconnect()

    def turn(self, timeout: float, *, has_room: bool) -> bool:
        """Read for up to so many seconds, slide a little, and answer if that is due. True if there was work."""
        reader = self._connect()
        reader.pause(() if has_room else self.shards)
        try:
            polled = {records.topic: records for records in reader.poll(_MOST_RECORDS, timeout)}
        except OffsetLostError as error:  # a shard's last holder trimmed it, and has saved a tab that allows for that
            log.warning("Rebuilding: %s", error)
            self.hold(())
            return True
        self._take(polled.get(self._backbone.rows), reader.positions())
        if calls := polled.get(self._backbone.calls):
            self._hear(msgspec.msgpack.decode(calls.values[-1] or b"", type=Call))
        slid = [self._slide_and_answer(partition, shard) for partition, shard in self.shards.items()]
        return self._rewrite_a_little() or bool(polled) or not all(slid)

    def save(self, seat: Seat) -> None:
        """Write the tabs, unless the seat has been lost, and then delete the records that they no longer need."""
        tabs = {at: shard.tab() for at, shard in self.shards.items() if shard.rebuilt and at in seat.partitions}
        if not tabs:
            return
        writes = [tab_write(self._backbone, at.number, tab) for at, tab in tabs.items()]
        with self._transacting() as transactor:
            transactor.write(writes, seat, {at: Commit(tab.offset) for at, tab in tabs.items()})
        if unneeded := {at: tab.kept_from for at, tab in tabs.items() if tab.kept_from > self._trimmed.get(at, 0)}:
            self._backbone.trim(unneeded)
            self._trimmed |= unneeded

    def close(self) -> None:
        self._disconnect()
        if self._transactor:
            self._transactor.close()

    def _checked(self, tab: ShardCheckpoint, partition: Partition, start: int, end: int) -> ShardCheckpoint:
        if not self._amnesty.for_changes:
            refuse_losses({name: account.retention for name, account in tab.models.items()}, self._config)
        if start <= tab.kept_from and tab.offset <= end:
            return tab
        if State(self._backbone).tab(partition.number) != tab:
            raise UnavailableError(f"{partition} is changing hands")
        loss = f"{partition} holds offsets {start} to {end}, and its shard needs {tab.kept_from} to {tab.offset}"
        if not self._amnesty.for_gaps:
            raise MonitorError(f"rows have been lost: {loss}. To go on without them, run once with --accept-loss.")
        log.warning("Accepting a loss: %s", loss)
        return msgspec.structs.replace(tab, offset=min(tab.offset, end), kept_from=start, base=None)

    def _connect(self) -> Reader:
        """The last call is read again, for the shards that are new."""
        if self._reader is None:
            first, end = (ask([self._calls])[self._calls] for ask in (self._backbone.starts, self._backbone.ends))
            self._reader = open_reader(self._config.kafka)
            positions = {partition: shard.position for partition, shard in self.shards.items()}
            self._reader.assign(positions | {self._calls: max(end - 1, first)})
        return self._reader

    def _disconnect(self) -> None:
        if self._reader:
            self._reader.close()
        self._reader = self._summons = None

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
                current = self._summons and partition in self._summons.answered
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
        self._summons = Summons(call, self._backbone.ends(self.shards))

    def _slide_and_answer(self, partition: Partition, shard: Shard) -> bool:
        summons, caught_up = self._summons, shard.clock.caught_up(wall_clock())
        if not summons or shard.position < summons.ends[partition] or not shard.rebuilt:
            return shard.counter.slide()
        if caught_up and summons.call.now is not None:
            shard.follow_now(summons.call.now)
        if not shard.counter.slide():
            return False
        if summons.answered.get(partition) not in (True, caught_up):
            snapshot = Snapshot.of(shard.counter, shard.tab(), caught_up)
            records = [Outgoing(None, part) for part in parts(summons.call.id, partition.number, snapshot)]
            self._backbone.send(self._backbone.tallies, records)
            summons.answered[partition] = caught_up
        return True


def _of_partition(records: Records, partition: Partition) -> Iterator[tuple[int, bytes]]:
    for index in np.flatnonzero(records.partitions == partition.number).tolist():
        yield records.offset(index), records.values[index] or b""
