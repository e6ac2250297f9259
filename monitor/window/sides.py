"""The running counts that tell flagged from unflagged, by one decision's thresholds in force."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.config.times import SECOND
from monitor.counts.arrays import Array, Floats, Ints
from monitor.counts.cohorts import SIDES, Cohorts
from monitor.counts.sums import Sums
from monitor.intake.batch import FALSE, NOT_GIVEN
from monitor.window.cohorts import ArrivalCounts, CohortCounts
from monitor.window.counted import CLASSES, Counted, merge_unobservable
from monitor.window.grid import Grid
from monitor.window.ledger import Ledger
from monitor.window.spans import Span
from monitor.window.tally import Tally
from monitor.window.zones import Zones


@dataclass(frozen=True)
class InForce:
    """One decision's threshold in each version."""

    default: float
    configured: Mapping[str, float]
    standing: Mapping[str, float]
    earlier: Mapping[str, Sequence[tuple[int, float]]]  # the thresholds before that, each as (its end, its value)

    def of(self, version: str) -> float:
        return self.standing.get(version, self.configured.get(version, self.default))

    def at(self, version: str, times: Ints) -> Floats:
        """What was in force at these times."""
        earlier = self.earlier.get(version, ())
        ends, thresholds = [end for end, _ in earlier], [*(threshold for _, threshold in earlier), self.of(version)]
        return np.take(thresholds, np.searchsorted(ends, times, "right"))

    @property
    def moved(self) -> list[tuple[str, float, list[tuple[int, float]]]]:
        """The versions that have, or once had, other thresholds than are configured; in order, each with those."""
        return [
            (version, value, list(self.earlier.get(version, ())))
            for version, value in sorted(self.standing.items())
            if value != self.configured.get(version, self.default) or self.earlier.get(version)
        ]

    @property
    def every(self) -> set[float]:
        return {self.default, *self.configured.values(), *self.standing.values()}


class Sides:
    """The thresholds are fixed. When one moves, the counts are made again from the ledger."""

    def __init__(self, ledger: Ledger, grid: Grid, zones: Zones, in_force: InForce) -> None:
        self.in_force = in_force
        self._catalogue, self._grid, self._zones = ledger.catalogue, grid, zones
        self._served = Tally(len(zones), CLASSES, len(SIDES), len(SIDES))
        self._cohorts = CohortCounts(ledger.model)
        self._crossed = CohortCounts(ledger.model)  # rows that an earlier threshold put on the other side
        self.arrivals = ArrivalCounts(ledger.model)

    @property
    def tallies(self) -> list[Tally]:
        return [self._served, self._cohorts.tally, *self.arrivals.tallies, self._crossed.tally]

    def add_served(self, rows: Counted, places: Ints, signs: Ints) -> None:
        """`places` are the zones less 1."""
        if rows.served is not None:
            cells = ((places * CLASSES + rows.kind) * 2 + (rows.served != FALSE)) * 2 + self._of(rows)
            for series in rows.series:
                self._served.add(series, cells, signs * (rows.served != NOT_GIVEN), rows.sums)

    def add_by_time(self, rows: Counted, signs: Ints) -> None:
        """No row may be later than every window."""
        self._cohorts.add(rows, sides := self._of(rows), signs)
        as_served = self._as_served(rows, sides)
        if as_served is not sides:
            crossed, crossed_signs = rows.signed(signs * (as_served != sides))
            self._crossed.add(crossed, self._of(crossed), crossed_signs)
        if rows.labelled.any():
            self.arrivals.add(rows, as_served, signs * rows.labelled)

    def served(self, series: int, span: Span, *, as_settled: bool = False) -> Sums | None:
        """[class, side as served, side at the threshold in force] of the rows that say how they were served."""
        sums = self._zones.by_class(self._served, series, span, as_settled) if self._served.nbytes else None
        return sums if sums and sums.rows.any() else None

    def cohorts(
        self, series: int, start: int, end: int, by_class: Callable[[Array], Array] = merge_unobservable
    ) -> Cohorts:
        return self._cohorts.read(series, start, end, by_class)

    def cohorts_as_served(self, series: int, start: int, end: int) -> Cohorts:
        """At the thresholds that were in force then, and with the unobservable as a class of their own."""
        now, crossed = (each.read(series, start, end, lambda cells: cells) for each in (self._cohorts, self._crossed))
        sums = now.sums.map(lambda cells, moved: np.round(cells - moved + moved[:, ::-1], 9), crossed.sums)
        return Cohorts(now.starts, now.width, sums)

    def stacked(self, series: Ints, starts: Ints, cuts: Ints | None = None) -> Sums:
        """[series, cohort or run of cohorts, side, class], with the unobservable as a class of their own."""
        return self._cohorts.tally.stack(series, self._cohorts.ring.places(starts // SECOND), cuts)

    def _as_served(self, rows: Counted, sides: Ints) -> Ints:
        """Each row's side when it was predicted. That, and not today's threshold, decided how soon its label came."""
        for version, earlier in self.in_force.earlier.items():
            if earlier and version in self._catalogue.versions:
                own = (rows.series[0] == self._catalogue.versions[version]) & (rows.second < earlier[-1][0] // SECOND)
                if len(places := np.flatnonzero(own)):
                    sides = sides.copy()
                    sides[places] = rows.score[places] >= self.in_force.at(version, rows.second[places] * SECOND)
        return sides

    def _of(self, rows: Counted) -> Ints:
        """Each row's side."""
        versions, threshold = self._catalogue.versions, self.in_force.of
        edges = np.zeros(max(versions.values(), default=0) + 1, np.intp)
        edges[list(versions.values())] = self._grid.edges.searchsorted(list(map(threshold, versions)))
        return (rows.bin >= edges.take(rows.series[0], mode="clip")).view(np.int8)
