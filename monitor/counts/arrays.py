"""Short names for the array types that pass between stages, and sums that numpy lacks."""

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
    backwards = (slice(None),) * (axis % values.ndim) + (slice(None, None, -1),)
    return values[backwards].cumsum(axis)[backwards]


def running_sums(values: Array, axis: int) -> Array:
    """Totals before each place, and then of all; so the first is 0."""
    shape = list(values.shape)
    shape[axis] = 1
    return np.concatenate([np.zeros(shape, values.dtype), values.cumsum(axis)], axis)
