"""Replacing a shard's many small records with a few large ones, so that it is quick to rebuild.

Readers write to every shard each second, however slow the input, and a rebuild pays for each record as for some
hundred rows. So a shard now and then writes all its rows to its own partition again, as a *base*.
"""

from secrets import token_hex

from monitor.cluster.export import export
from monitor.cluster.shard import Shard
from monitor.cluster.shard_record import ShardRecord, address
from monitor.cluster.state import Base
from monitor.cluster.transactions import Transactor, Write
from monitor.config.cluster import ClusterConfig
from monitor.kafka.reader import Partition

_ROWS_A_RECORD = 200


def most_records(config: ClusterConfig, rows: int) -> int:
    """That a shard of so many rows keeps."""
    return config.spare_records + rows // _ROWS_A_RECORD


class Rewrite:
    """A slice at a time, while the shard goes on. One that is never finished leaves records that nobody reads."""

    def __init__(self, partition: Partition, shard: Shard) -> None:
        self._partition, self._shard = partition, shard
        self._id, self._start, self._end = token_hex(8), shard.position, shard.position
        self._batches = export(shard.counter, shard.pooled_versions)

    def step(self, transactor: Transactor) -> bool:
        """True once it is all written, and the shard has been told. After an error, begin another."""
        if (batch := next(self._batches, None)) is None:
            self._shard.rebase(Base(self._id, self._start, self._end))
            return True
        records = [
            Write(*self._partition, None, record) for _, record in address([batch], [ShardRecord(base=self._id)])
        ]
        self._end = transactor.write(records)[-1] + 1
        return False
