"""The newest predictions by score, on which a daily budget of flags is judged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Floats, Ints

_Z_LUCK = 3.0


@dataclass(frozen=True)
class Traffic:
    edges: Floats
    rows: Ints  # by bin
    usual: Ints  # likewise, over a longer time
    days: float  # the worth of `rows`, at the newest daily volume

    @property
    def total(self) -> int:
        return int(self.rows.sum())

    def without(self, parts: "Sequence[Traffic]") -> "Traffic":
        rows, usual = sum(part.rows for part in parts), sum(part.usual for part in parts)
        return Traffic(self.edges, self.rows - rows, self.usual - usual, self.days)

    def flagged(self, thresholds: Floats) -> Floats:
        """A day may flag few by luck. So the usual share counts instead, as far as noise can explain the gap."""
        edges = self.edges.searchsorted(thresholds)
        newest, usual = (rows.sum() - np.append(0, rows.cumsum())[edges] for rows in (self.rows, self.usual))
        counts: Floats = np.clip(
            usual * (self.total / max(self.usual.sum(), 1)), newest, newest + _Z_LUCK * np.sqrt(newest)
        )
        return counts
