"""Reading the newest records of a topic, as no member of any group."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing

from monitor.config.kafka import KafkaConfig
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.connect import open_reader
from monitor.kafka.reader import Partition, Records, UnavailableError

_POLL = 5000  # records
_PATIENCE = 4  # timeouts with no progress, since a first fetch must connect too


class Sample:
    """About `size` records, taken from each partition in proportion so that all reach about as far back."""

    def __init__(self, cluster: KafkaAdmin, partitions: Sequence[Partition], size: int) -> None:
        starts, self._ends = cluster.starts(partitions), cluster.ends(partitions)
        held = {partition: max(self._ends[partition] - starts[partition], 0) for partition in partitions}
        self.held = sum(held.values())
        self.share = min(size / self.held, 1) if self.held else 1
        self._from = {at: self._ends[at] - math.ceil(count * self.share) for at, count in held.items() if count}

    def read(self, config: KafkaConfig) -> Iterator[Records]:
        if not self._from:
            return
        with closing(open_reader(config)) as reader:
            reader.assign(self._from)
            positions, moved_at = reader.positions(), time.monotonic()
            while unread := [partition for partition, at in positions.items() if at < self._ends[partition]]:
                if time.monotonic() - moved_at > _PATIENCE * config.timeout_seconds:
                    raise UnavailableError(f"cannot read {unread[0]}: no answer")
                reader.pause(positions.keys() - unread)
                yield from reader.poll(_POLL, 0.1)
                if reader.positions() != positions:
                    positions, moved_at = reader.positions(), time.monotonic()
