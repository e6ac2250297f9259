"""Running counts for each series, to which rows are added and from which they are removed."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints
from monitor.counts.sums import Sums
from monitor.window.sparse import Planes, SparseCells

_FIRST_CELLS = 1 << 21  # the first series get arrays at once, up to so many cells in all
_CELLS_A_ROW = 16  # a later one gets its array once it has a row for so many cells


class Tally:
    """Each series has cells of one shape. An array of them is the fastest, but a small series keeps only those in use.

    A cell counts its `rows`, and sums whatever else they bring: `weights`, `squares` and `amounts`. The first two
    are kept as their excess over 1 a row, so that they take no memory until some row has a weight.
    """

    def __init__(self, *shape: int) -> None:
        self._shape, self._size = shape, math.prod(shape)
        self._planes: dict[str, Array] = {"rows": np.zeros(0, np.int32)}  # the arrays, flat and one after another
        self._starts = np.full(1, -1, np.intp)  # in those, by series, or -1; the last stands for all later ones
        self._sparse = SparseCells()  # of the other series, one after another

    @property
    def nbytes(self) -> int:
        return self._sparse.nbytes + sum(plane.nbytes for plane in self._planes.values())

    def add(self, series: Ints, cells: Ints, signs: Ints, sums: Mapping[str, Floats]) -> None:
        """`cells` are flat indexes into the shape. A sign of 1 adds a row, -1 removes it, and 0 passes it over."""
        signed = {name: signs * values for name, values in sums.items()}
        self._add(series, cells, {"rows": signs.astype(np.int32, copy=False), **signed})

    def read(self, series: int, index: Any, *, total: bool = False) -> Sums:
        """A copy of a series' cells at an index of their first axis; with `total`, summed over that axis."""

        def part(name: str) -> Array:
            cells: Array = self._cells(series, name)[index]
            return cells.sum(axis=0, dtype=cells.dtype) if total else cells

        return self._gather(part)

    def stack(self, series: Ints, index: Ints, cuts: Ints | None = None) -> Sums:
        """Like `read`, for many series along a new first axis. `cuts` start runs of the index, each to be summed."""

        def part(name: str) -> Array:
            dtype = self._planes[name].dtype
            stacked = np.empty((len(series), len(index if cuts is None else cuts), *self._shape[1:]), dtype)
            for place, number in enumerate(series.tolist()):
                cells = self._cells(number, name).take(index, axis=0)
                stacked[place] = cells if cuts is None else np.add.reduceat(cells, cuts, dtype=dtype)
            return stacked

        return self._gather(part)

    def occupied(self, series: int) -> dict[str, Array]:
        """A series' cells that hold a row: their flat indexes as `cells`, their `rows`, and each of their sums."""
        if (start := self._start(series)) >= 0:
            cells: Ints = np.flatnonzero(self._planes["rows"][start : start + self._size])
            planes: Planes = {name: plane.take(start + cells) for name, plane in self._planes.items()}
        else:
            cells, planes = self._sparse.between(series * self._size, (series + 1) * self._size)
        return {"cells": cells.astype(np.int32), **planes} if start >= 0 or len(cells) else {}

    def absorb(self, series: int, occupied: Mapping[str, Array]) -> None:
        """Add to a series what `occupied` gave for another tally of this shape."""
        planes = {name: values for name, values in occupied.items() if name != "cells"}
        self._add(np.full(len(occupied["cells"]), series), occupied["cells"], planes)

    def _cells(self, series: int, name: str) -> Array:
        if (start := self._start(series)) >= 0:
            return self._planes[name][start : start + self._size].reshape(self._shape)
        cells = np.zeros(self._size, self._planes[name].dtype)
        places, planes = self._sparse.between(series * self._size, (series + 1) * self._size)
        cells[places] = planes.get(name, 0)
        return cells.reshape(self._shape)

    def _gather(self, part: Callable[[str], Array]) -> Sums:
        def summed(name: str, each_row: int) -> Array:
            """Adding and removing floats leaves dust, which must not pass for a row."""
            return np.where(rows > 0, np.round(each_row * rows + part(name), 9), 0)

        rows, planes = part("rows").astype(np.int64), self._planes
        weights, squares = (summed("weights", 1), summed("squares", 1)) if "weights" in planes else (rows, rows)
        return Sums(rows, weights, squares, summed("amounts", 0) if "amounts" in planes else None)

    def _add(self, series: Ints, cells: Ints, planes: Planes) -> None:
        for name in planes.keys() - self._planes.keys():
            self._planes[name] = np.zeros(self._planes["rows"].shape)
        places = self._start(series)
        if len(places) and places.min() < 0:
            if (room := max(_FIRST_CELLS // self._size, 1) - len(self._planes["rows"]) // self._size) > 0:
                self._make_arrays(np.unique(series[places < 0])[:room])
                places = self._start(series)
            if len(small := np.flatnonzero((places < 0) & (planes["rows"] != 0))):
                apart = series.take(small) * np.int64(self._size) + cells.take(small)
                self._sparse.add(apart, {name: values.take(small) for name, values in planes.items()})
            large = np.flatnonzero(places >= 0)
            places, cells = places.take(large), cells.take(large)
            planes = {name: values.take(large) for name, values in planes.items()}
        places += cells
        for name, values in planes.items():
            np.add.at(self._planes[name], places, values)
        if self._sparse.due:
            self._move_grown_series()

    def _move_grown_series(self) -> None:
        places, planes = self._sparse.merged()
        series = places // self._size
        grown = np.bincount(series, planes["rows"]) * _CELLS_A_ROW >= self._size
        if grown.any():
            moves = grown.take(series)
            self._sparse.keep(np.flatnonzero(~moves))
            self._make_arrays(np.flatnonzero(grown))
            self._add(series[moves], places[moves] % self._size, {name: plane[moves] for name, plane in planes.items()})

    def _start(self, series: Ints | int) -> Any:
        return self._starts.take(series, mode="clip")

    def _make_arrays(self, series: Ints) -> None:
        end = len(self._planes["rows"])
        self._starts = np.pad(self._starts, (0, max(series.max() + 2 - len(self._starts), 0)), constant_values=-1)
        self._starts[series] = end + np.arange(len(series)) * self._size
        for plane in self._planes.values():
            plane.resize(end + len(series) * self._size, refcheck=False)
