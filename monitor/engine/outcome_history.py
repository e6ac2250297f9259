"""One version's outcomes over time, further back than the ledger reaches."""

from dataclasses import dataclass

import numpy as np
from msgspec import Struct

from monitor.config.times import DAY, HOUR, MINUTE
from monitor.counts.arrays import Ints
from monitor.counts.cohorts import SIDES, Cohorts
from monitor.counts.sums import Sums
from monitor.engine.packed import Packed
from monitor.window.counted import CLASSES

_ROUND_WIDTHS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 7 * DAY, 28 * DAY)
_MOST_EXPIRED = 768  # stretches; past that, a third stay as they are, and the older ones are merged into a third
_SHAPE = (-1, len(SIDES), CLASSES)


def wider(width: int) -> int:
    """The next width that is a multiple of this one, and round if it can be."""
    return next((length for length in _ROUND_WIDTHS if length > width and length % width == 0), 2 * width)


class PackedOutcomes(Struct, frozen=True):
    """An `OutcomeHistory`, as it is stored."""

    starts: Packed
    rows: Packed
    weights_and_squares: list[Packed]  # empty unless rows have weights
    grain: int
    merged_to: int


@dataclass(frozen=True)
class OutcomeHistory:
    """The stretches of time that had predictions, oldest first."""

    starts: Ints
    sums: Sums  # [stretch, side as served, class]; silence is a class of its own
    grain: int = 0  # each stretch before `merged_to` lies within one multiple of it
    merged_to: int = 0  # later stretches are single cohorts

    @classmethod
    def unpacked(cls, packed: PackedOutcomes | None) -> "OutcomeHistory":
        if packed is None:
            rows = np.zeros(0, np.int64).reshape(_SHAPE)
            return cls(np.zeros(0, np.int64), Sums(rows, rows, rows, None))
        rows = packed.rows.array.astype(np.int64).reshape(_SHAPE)
        weights, squares = [each.array.reshape(_SHAPE) for each in packed.weights_and_squares] or (rows, rows)
        return cls(packed.starts.array, Sums(rows, weights, squares, None), packed.grain, packed.merged_to)

    def packed(self) -> PackedOutcomes:
        rows, weights, squares = self.sums.rows, self.sums.weights, self.sums.squares
        narrow = rows.astype(np.min_scalar_type(rows.max(initial=0)))
        weighted = [] if weights is rows else [Packed.of(weights), Packed.of(squares)]
        return PackedOutcomes(Packed.of(self.starts), Packed.of(narrow), weighted, self.grain, self.merged_to)

    def before(self, end: int) -> "OutcomeHistory":
        return self._part(slice(self.starts.searchsorted(end)))

    def between(self, start: int, end: int) -> "OutcomeHistory":
        return self._part(slice(*self.starts.searchsorted([start, end])))

    def then(self, cohorts: Cohorts) -> "OutcomeHistory":
        """Where the two overlap, the cohorts stand."""
        if not len(cohorts):
            return self
        busy = cohorts.sizes.any(axis=1)
        later = OutcomeHistory(cohorts.starts[busy], cohorts.sums.map(lambda cells: cells[busy]))
        return self.before(int(cohorts.starts[0]))._joined(later)

    def bounded(self, expired_before: int, width: int) -> "OutcomeHistory":
        """With the oldest stretches merged, once too many have expired. `width` is a cohort's."""
        expired, third = int(self.starts.searchsorted(expired_before)), _MOST_EXPIRED // 3
        if expired <= _MOST_EXPIRED:
            return self
        grain, old, new = max(self.grain, width), self._part(slice(expired - third)), slice(expired - third, None)
        while len(firsts := np.unique(old.starts // grain, return_index=True)[1]) > third:
            grain = wider(grain)
        sums = old.sums.map(lambda cells: np.add.reduceat(cells, firsts))
        return OutcomeHistory(old.starts[firsts], sums, grain, int(self.starts[new.start]))._joined(self._part(new))

    def _part(self, stretches: slice) -> "OutcomeHistory":
        sums = self.sums.map(lambda cells: cells[stretches])
        return OutcomeHistory(self.starts[stretches], sums, self.grain, self.merged_to)

    def _joined(self, later: "OutcomeHistory") -> "OutcomeHistory":
        rows, weights, squares = (
            np.concatenate([getattr(part.sums, name) for part in (self, later)])
            for name in ("rows", "weights", "squares")
        )
        sums = Sums(rows, weights, squares, None) if weights.dtype != rows.dtype else Sums(rows, rows, rows, None)
        return OutcomeHistory(np.append(self.starts, later.starts), sums, self.grain, self.merged_to)
