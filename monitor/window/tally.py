"""Running counts for each series, to which rows are added and from which they are removed."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints
from monitor.counts.sums import Sums


class Tally:
    """Each series has an array of cells of one shape, made when the series is first counted.

    A cell counts its rows, and sums whatever else they bring: `weights`, `squares` and `amounts`. The first two
    are kept as their excess over 1 a row, so that they take no memory until some row has a weight.
    """

    def __init__(self, *shape: int) -> None:
        self._shape, self._size = shape, math.prod(shape)
        self._slots = np.full(1, -1, np.intp)  # by series; the last entry is -1, and stands for all later ones
        self._rows = np.zeros((0, *shape), np.int32)
        self._sums: dict[str, Floats] = {}

    @property
    def nbytes(self) -> int:
        return self._rows.nbytes + sum(plane.nbytes for plane in self._sums.values())

    def add(self, series: Ints, cells: Ints, signs: Ints, sums: Mapping[str, Floats]) -> None:
        """`cells` are flat indexes into the shape. A sign of 1 adds a row, -1 removes it, and 0 passes it over."""
        slots = self._slot(series)
        if len(slots) and slots.min() < 0:
            self._make_room(np.unique(series[slots < 0]))
            slots = self._slot(series)
        places = slots * np.intp(self._size) + cells
        np.add.at(self._rows.reshape(-1), places, signs.astype(np.int32, copy=False))
        for name, values in sums.items():
            if name not in self._sums:
                self._sums[name] = np.zeros(self._rows.shape)
            np.add.at(self._sums[name].reshape(-1), places, signs * values)

    def read(self, series: int, index: Any, *, total: bool = False) -> Sums:
        """A copy of a series' cells at an index of their first axis; with `total`, summed over that axis."""
        slot = self._slot(series)

        def part(plane: Array) -> Array:
            cells: Array = plane[slot, index] if slot >= 0 else np.zeros(self._shape, plane.dtype)[index]
            return cells.sum(axis=0, dtype=plane.dtype) if total else cells

        return self._gather(part)

    def stack(self, series: Ints, index: Ints, cuts: Ints | None = None) -> Sums:
        """Like `read`, for many series along a new first axis. `cuts` start runs of the index, each to be summed."""
        slots = self._slot(series)
        known = np.flatnonzero(slots >= 0)

        def part(plane: Array) -> Array:
            cells = plane[slots[known, None], index]
            stacked = np.zeros((len(series), len(index if cuts is None else cuts), *self._shape[1:]), plane.dtype)
            stacked[known] = cells if cuts is None else np.add.reduceat(cells, cuts, axis=1, dtype=plane.dtype)
            return stacked

        return self._gather(part)

    def _gather(self, part: Callable[[Array], Array]) -> Sums:
        def summed(name: str, each_row: int) -> Array:
            """Adding and removing floats leaves dust, which must not pass for a row."""
            return np.where(rows > 0, np.round(each_row * rows + part(self._sums[name]), 9), 0)

        rows = part(self._rows).astype(np.int64)
        weights, squares = (summed("weights", 1), summed("squares", 1)) if "weights" in self._sums else (rows, rows)
        return Sums(rows, weights, squares, summed("amounts", 0) if "amounts" in self._sums else None)

    def occupied(self, series: int) -> dict[str, Array]:
        """A series' cells that hold a row: their flat indexes as `cells`, their `rows`, and each of their sums."""
        if (slot := self._slot(series)) < 0:
            return {}
        cells = np.flatnonzero(self._rows[slot])
        planes: dict[str, Array] = {"rows": self._rows, **self._sums}
        return {"cells": cells.astype(np.int32)} | {name: plane[slot].take(cells) for name, plane in planes.items()}

    def absorb(self, series: int, occupied: Mapping[str, Array]) -> None:
        """Add to a series what `occupied` gave for another tally of this shape."""
        if self._slot(series) < 0:
            self._make_room(np.array([series]))
        for name in occupied.keys() - {"cells", "rows", *self._sums}:
            self._sums[name] = np.zeros(self._rows.shape)
        planes: dict[str, Array] = {"rows": self._rows, **self._sums}
        for name in occupied.keys() - {"cells"}:
            planes[name][self._slot(series)].reshape(-1)[occupied["cells"]] += occupied[name]

    def _slot(self, series: Ints | int) -> Any:
        return self._slots.take(series, mode="clip")

    def _make_room(self, series: Ints) -> None:
        count = len(self._rows)
        self._slots = np.pad(self._slots, (0, max(series.max() + 2 - len(self._slots), 0)), constant_values=-1)
        self._slots[series] = count + np.arange(len(series))
        planes: list[Array] = [self._rows, *self._sums.values()]
        for plane in planes:
            plane.resize((count + len(series), *self._shape), refcheck=False)
