"""A histogram in little memory, for the page to sweep."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.counts.arrays import Array, Floats
from monitor.counts.histogram import Histogram


@dataclass(frozen=True, slots=True)
class Bins:
    """The occupied bins alone."""

    grid: Floats  # every edge; shared by all of a model's series
    places: Array  # in the grid
    rows: Array  # [class, bin]
    weights: Floats | None
    amounts: Floats | None

    @classmethod
    def of(cls, histogram: Histogram, grid: Floats) -> "Bins":
        """The histogram's edges are among the grid's."""
        places = np.flatnonzero(histogram.rows.any(axis=0))
        return cls(
            grid[: grid.searchsorted(histogram.edges[-1]) + 1],
            grid.searchsorted(histogram.edges[places]).astype(np.min_scalar_type(len(grid))),
            _narrow(histogram.rows.take(places, axis=1)),
            histogram.weights.take(places, axis=1) if histogram.weighted else None,
            None if histogram.amounts is None else histogram.amounts.take(places, axis=1),
        )

    def document(self) -> dict[str, Any]:
        """With each bin's upper edge too, which shows the thresholds that split no bin."""
        places = self.places.astype(np.intp)
        kept = np.unique([*places, *places + 1, len(self.grid) - 1])

        def spread(cells: Array | None) -> Any:
            if cells is None:
                return None
            wide = np.zeros((len(cells), len(kept)), cells.dtype)
            wide[:, kept.searchsorted(places)] = cells
            return wide.tolist()

        sums = {"rows": self.rows, "weights": self.weights, "amounts": self.amounts}
        return {"edges": self.grid[kept].tolist(), **{name: spread(cells) for name, cells in sums.items()}}


def _narrow(counts: Array) -> Array:
    return counts.astype(np.min_scalar_type(counts.max(initial=0)))
