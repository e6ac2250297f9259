"""Sums in very many cells, of which few are occupied."""

from collections.abc import Mapping

import numpy as np

from monitor.counts.arrays import Array, Ints

Planes = Mapping[str, Array]
"""Arrays of one length: `rows`, and any other sums, by name."""

_LEAST_MERGED = 1 << 16  # additions


class SparseCells:
    """The occupied cells, in order of place. Additions are gathered and merged in at once, so each costs little."""

    def __init__(self) -> None:
        self._places: Ints = np.zeros(0, np.int64)
        self._planes: Planes = {"rows": np.zeros(0, np.int32)}
        self._added: list[tuple[Ints, Planes]] = []
        self._unmerged = 0

    @property
    def nbytes(self) -> int:
        each = self._places.itemsize + sum(plane.itemsize for plane in self._planes.values())
        return (len(self._places) + self._unmerged) * each

    @property
    def due(self) -> bool:
        """Whether enough has been added to be worth a merge."""
        return self._unmerged > max(len(self._places) // 4, _LEAST_MERGED)

    def add(self, places: Ints, planes: Planes) -> None:
        self._added.append((places, planes))
        self._unmerged += len(places)

    def merged(self) -> tuple[Ints, Planes]:
        """Every occupied cell's place, and its sums."""
        if self._unmerged:
            parts = [(self._places, self._planes), *self._added]
            places = np.concatenate([places for places, _ in parts])
            # The old places are in order already, so a stable sort only has to merge the sorted new ones into them.
            order = np.append(np.arange(len(self._places)), len(self._places) + places[len(self._places) :].argsort())
            order = order.take(places.take(order).argsort(kind="stable"))
            places = places.take(order)
            firsts = np.flatnonzero(np.diff(places, prepend=-1))
            sums = {}
            for name in {name for _, planes in parts for name in planes}:
                values = np.concatenate([planes[name] if name in planes else np.zeros(len(at)) for at, planes in parts])
                sums[name] = np.add.reduceat(values.take(order), firsts, dtype=values.dtype)
            self._places, self._planes, self._added, self._unmerged = places.take(firsts), sums, [], 0
            self.keep(sums["rows"].nonzero()[0])
        return self._places, self._planes

    def between(self, start: int, end: int) -> tuple[Ints, Planes]:
        """Like `merged`, for a stretch of places, which are counted from its start."""
        places, planes = self.merged()
        first, last = places.searchsorted((start, end)).tolist()
        return places[first:last] - start, {name: plane[first:last] for name, plane in planes.items()}

    def keep(self, which: Ints) -> None:
        """Only these of the cells that `merged` gave."""
        self._places = self._places.take(which)
        self._planes = {name: plane.take(which) for name, plane in self._planes.items()}
