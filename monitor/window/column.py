"""Where a column's values lie. Here they lie in memory; a daemon hands its ledgers columns that lie in files."""

from collections.abc import Callable
from typing import Any

import numpy as np

from monitor.counts.arrays import Array, Ints


class Column:
    """It grows in place, so keep no view of `values`."""

    def __init__(self, dtype: np.dtype[Any]) -> None:
        self.values: Array = np.zeros(0, dtype)

    @property
    def in_memory(self) -> bool:
        return True

    def grow(self, length: int) -> None:
        """The new values are zero. It never fails for lack of disk."""
        self.values.resize(length, refcheck=False)  # large blocks are remapped, without a copy

    def at_hand(self, addresses: Ints) -> bool:
        """Whether these values can probably be read without waiting."""
        return True

    def prefetch(self, addresses: Ints) -> None:
        """A hint that these values, at least one, are about to be read."""


Allocator = Callable[[np.dtype[Any]], Column]
"""Makes an empty column."""
