"""One window's estimate in little memory, from which the explorer gives the report's figures at any threshold."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.config.policy import Goal
from monitor.counts.arrays import Array, Floats
from monitor.counts.histogram import UNLABELLED
from monitor.labels.estimate import Estimate
from monitor.labels.warnings import NO_AMOUNTS


@dataclass(frozen=True, slots=True)
class WindowData:
    """It holds only the occupied bins."""

    grid: Floats | None  # every edge, shared by all of a model's series; None if rows are counted only by side
    places: Array  # of the bins in the grid
    rows: Array  # [class, bin]
    weights: Floats | None
    amounts: Floats | None
    weight: float  # of the predictions that the cost is over
    doubt: str | None  # why there are no ratios
    no_cost: str | None  # why there is no cost, although the ratios may be known
    within_rows: bool  # whether estimated outcomes are kept to what the rows allow

    @classmethod
    def of(cls, estimate: Estimate, grid: Floats | None, goal: Goal) -> "WindowData":
        """The estimate's edges are among the grid's. Without a grid, they are just the two sides."""
        histogram = estimate.histogram
        places = np.flatnonzero(histogram.rows.any(axis=0))
        rows = histogram.rows.take(places, axis=1)
        return cls(
            None if grid is None else grid[: grid.searchsorted(histogram.edges[-1]) + 1],
            places
            if grid is None
            else grid.searchsorted(histogram.edges[places]).astype(np.min_scalar_type(len(grid))),
            rows.astype(np.min_scalar_type(rows.max(initial=0))),
            histogram.weights.take(places, axis=1) if histogram.weighted else None,
            None if histogram.amounts is None else histogram.amounts.take(places, axis=1),
            float(histogram.weights[:UNLABELLED].sum()),
            estimate.doubt.message if estimate.doubt else None,
            NO_AMOUNTS if estimate.lacks_amounts(goal) else None,
            estimate.basis == "corrected" and not estimate.sampled,
        )

    def document(self) -> dict[str, Any]:
        """With each bin's upper edge too, which shows the thresholds that split no bin."""
        if self.grid is None:
            return {"bins": None, "doubt": self.doubt}
        places = self.places.astype(np.intp)
        kept = np.unique([*places, *places + 1, len(self.grid) - 1])

        def spread(cells: Array | None) -> Any:
            if cells is None:
                return None
            wide = np.zeros((len(cells), len(kept)), cells.dtype)
            wide[:, kept.searchsorted(places)] = cells
            return wide.tolist()

        sums = {"rows": self.rows, "weights": self.weights, "amounts": self.amounts}
        bins = {"edges": self.grid[kept].tolist(), **{name: spread(cells) for name, cells in sums.items()}}
        return {"bins": bins, "doubt": self.doubt, "no_cost": self.no_cost, "within_rows": self.within_rows}
