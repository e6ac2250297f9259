"""One version's outcomes over time, further back than the ledger reaches."""

from dataclasses import dataclass

import numpy as np

from monitor.config.times import DAY, HOUR, MINUTE
from monitor.counts.arrays import Ints
from monitor.counts.cohorts import SIDES
from monitor.counts.sums import Sums

_ROUND_WIDTHS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 7 * DAY, 28 * DAY)
_MOST_EXPIRED = 512


def wider(width: int) -> int:
    """The next width that is a multiple of this one, and round if it can be."""
    return next((length for length in _ROUND_WIDTHS if length > width and length % width == 0), 2 * width)


@dataclass(frozen=True)
class OutcomeHistory:
    """Stretches of time, oldest first. Each lies within one multiple of `grain`."""

    starts: Ints
    sums: Sums  # [stretch, side, class]; silence counts as it will once settled
    grain: int

    @classmethod
    def empty(cls) -> "OutcomeHistory":
        rows = np.zeros((0, len(SIDES), 3), np.int64)
        return cls(np.zeros(0, np.int64), Sums(rows, rows, rows, None), 0)

    def part(self, stretches: slice) -> "OutcomeHistory":
        return OutcomeHistory(self.starts[stretches], self.sums.map(lambda cells: cells[stretches]), self.grain)

    def then(self, later: "OutcomeHistory") -> "OutcomeHistory":
        """Where the two overlap, the later one stands."""
        if not len(later.starts):
            return self
        kept = self.part(slice(self.starts.searchsorted(later.starts[0])))
        rows, weights, squares = (
            np.concatenate([getattr(part.sums, name) for part in (kept, later)])
            for name in ("rows", "weights", "squares")
        )
        weighted = weights.dtype != rows.dtype
        sums = Sums(rows, weights, squares, None) if weighted else Sums(rows, rows, rows, None)
        return OutcomeHistory(np.append(kept.starts, later.starts), sums, max(self.grain, later.grain))

    def bounded(self, expired_before: int) -> "OutcomeHistory":
        """With expired stretches merged, once there are too many."""
        expired = int(self.starts.searchsorted(expired_before))
        if expired <= _MOST_EXPIRED:
            return self
        grain, old = self.grain, self.part(slice(expired))
        while len(firsts := np.unique(old.starts // grain, return_index=True)[1]) > _MOST_EXPIRED * 3 // 4:
            grain = wider(grain)
        merged = OutcomeHistory(old.starts[firsts], old.sums.map(lambda cells: np.add.reduceat(cells, firsts)), grain)
        return merged.then(self.part(slice(expired, None)))
