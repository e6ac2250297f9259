"""What the rows in some cells add up to."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints, Mask
from monitor.counts.histogram import Histogram


@dataclass(frozen=True)
class Sums:
    """Arrays of one shape, as in a `Histogram`."""

    rows: Ints
    weights: Array
    squares: Array
    amounts: Floats | None

    @classmethod
    def of(cls, histogram: Histogram) -> "Sums":
        return cls(histogram.rows, histogram.weights, histogram.squares, histogram.amounts)

    def map(self, change: Callable[..., Array], *others: "Sums") -> "Sums":
        """Apply one function to each array, along with the like array of any others."""
        rows = weights = squares = change(self.rows, *[each.rows for each in others])
        if self.weights is not self.rows:
            weights = change(self.weights, *[each.weights for each in others])
            squares = change(self.squares, *[each.squares for each in others])
        amounts = None if self.amounts is None else change(self.amounts, *[each.amounts for each in others])
        return Sums(rows, weights, squares, amounts)

    def without(self, which: Mask) -> "Sums":
        """With nothing at these places of the first axis."""
        return self.map(lambda cells: (cells.T * ~which).T) if which.any() else self

    def weighed(self, factor: Floats) -> "Sums":
        """With each row's weight multiplied."""
        amounts = None if self.amounts is None else self.amounts * factor
        return Sums(self.rows, self.weights * factor, self.squares * factor**2, amounts)

    def over(self, edges: Floats) -> Histogram:
        return Histogram(edges, self.rows, self.weights, self.squares, self.amounts)

    def by_sides(self) -> Histogram:
        """From sums by [class, side]: a histogram with one bin for each, so that its edge 1 is the threshold."""
        return self.map(lambda cells: np.concatenate([cells, 0 * cells[:, :1]], axis=1)).over(np.arange(3.0))
