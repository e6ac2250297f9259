"""How much less predictions tell when the same ids are scored again and again."""

from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Array, Floats
from monitor.labels.feed import Feed
from monitor.window.ledger import Ledger
from monitor.window.spans import Span


@dataclass(frozen=True)
class Recurrence:
    rate: float  # an id's further predictions, for each unit of time
    reach: int  # the time over which they are taken to share an outcome

    @classmethod
    def learn(cls, ledger: Ledger, feed: Feed, window: Span) -> "Recurrence":
        """From a recent window, by the version whose ids recur most. One label covers a horizon, if that is longer."""
        rates = [0.0]
        for series, sizes in zip(ledger.catalogue.versions.values(), feed.sizes, strict=True):
            if len(busy := feed.starts[(sizes > 0) & (feed.starts >= window.start)]):
                repeats = ledger.cluster_size(series, window.start, window.end) - 1
                rates.append(repeats / (busy[-1] + feed.width - busy[0]))
        return cls(max(rates), max(feed.horizon, window.window))

    def repeats(self, lengths: Array) -> Floats:
        """In stretches of time so long. At worst, each adds the binomial's variance again (Kish's design effect)."""
        return np.asarray(self.rate * np.minimum(lengths, self.reach))
