"""What `--accept-loss` covers in a replica, whose partitions and shards come to it over several rebalances."""

import logging
from collections.abc import Collection

from monitor.cluster.shard import Shard

log = logging.getLogger(__name__)


class AcceptedLoss:
    def __init__(self, granted: bool, since: int) -> None:
        self.for_changes = granted
        """It lasts, since a shard may come late from a replica with the old configuration. No reload drops more."""
        self.for_gaps = granted
        """It ends once every reader has passed the gaps that were there at the start."""
        self._since = since

    def review(self, shards: Collection[Shard]) -> None:
        if self.for_gaps and shards and all(shard.clock.read_through_since(self._since) for shard in shards):
            log.info("Every input has been read to its end; no further loss is accepted")
            self.for_gaps = False
