"""Short names for the array types that pass between stages, and a sum that numpy lacks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
Keys = NDArray[np.uint64]
Mask = NDArray[np.bool_]


def tail_sums(values: Array, axis: int) -> Array:
    """Totals from each place to the last."""
    return np.flip(np.flip(values, axis).cumsum(axis), axis)
