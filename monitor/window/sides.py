"""The running counts that tell flagged from unflagged, by one decision's thresholds in force."""

from collections.abc import Callable

import numpy as np

from monitor.config.times import SECOND
from monitor.counts.arrays import Array, Ints, Mask
from monitor.counts.cohorts import SIDES, Cohorts
from monitor.counts.sums import Sums
from monitor.intake.batch import FALSE, NOT_GIVEN
from monitor.window.cohorts import ArrivalCounts, CohortCounts
from monitor.window.counted import CLASSES, Counted, merge_unobservable
from monitor.window.grid import Grid
from monitor.window.in_force import InForce
from monitor.window.ledger import Ledger
from monitor.window.series import Series
from monitor.window.spans import Span
from monitor.window.tally import Tally
from monitor.window.zones import Zones


class Sides:
    """The thresholds are fixed. When one moves, the counts are made again from the ledger."""

    def __init__(self, ledger: Ledger, grid: Grid, zones: Zones, in_force: InForce) -> None:
        self.in_force = in_force
        self._catalogue, self._grid, self._zones = ledger.catalogue, grid, zones
        self._served = Tally(len(zones), CLASSES, len(SIDES), len(SIDES))
        self._field = ledger.model.thresholds_by or ""
        self._column = 1 + ledger.model.segments.index(self._field) if self._field else 0  # among a row's series
        self._segments = [key for key in in_force.standing if key[1]]
        self._overruled = Tally(len(zones), CLASSES, len(grid.edges))  # put on the other side by their segment
        self._cohorts = CohortCounts(ledger.model)
        self._crossed = CohortCounts(ledger.model)  # rows that an earlier threshold put on the other side
        self.arrivals = ArrivalCounts(ledger.model)

    @property
    def tallies(self) -> list[Tally]:
        return [self._served, self._cohorts.tally, *self.arrivals.tallies, self._crossed.tally, self._overruled]

    def add_by_zone(self, rows: Counted, places: Ints, signs: Ints) -> None:
        """`places` are the zones less 1."""
        if self._segments:
            chosen = np.flatnonzero(self._of(rows) != self._of(rows, by_version=True))
            cells = ((places * CLASSES + rows.kind) * len(self._grid.edges) + rows.bin)[chosen]
            sums = {name: values[chosen] for name, values in rows.sums.items()}
            for series in rows.series[: self._column] + rows.series[self._column + 1 :]:
                self._overruled.add(series[chosen], cells, signs[chosen], sums)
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

    def outcomes(self, rows: Counted, which: Mask) -> Ints:
        """[side as served by class] of some labelled rows. They need not have been counted."""
        sides = np.zeros(len(rows), np.intp)
        for version, number in self._catalogue.versions.items():
            sides[(rows.series[0] == number) & (rows.score >= self.in_force.of(version))] = 1
        return np.bincount((self._as_served(rows, sides) * 2 + rows.kind)[which], minlength=2 * len(SIDES))

    def served(self, series: int, span: Span, *, as_settled: bool = False) -> Sums | None:
        """[class, side as served, side at the threshold in force] of the rows that say how they were served."""
        sums = self._zones.by_class(self._served, series, span, as_settled) if self._served.nbytes else None
        return sums if sums and sums.rows.any() else None

    def as_judged(self, sums: Sums, version: str, series: int, span: Span, *, as_settled: bool) -> Sums:
        """A window's sums by [class, bin], such that the version's threshold flags what each row's own does.

        A row that its segment's threshold puts on the other side is moved to the nearest bin on that side.
        This is not for the segments of `thresholds_by` themselves, each of which has one threshold.
        """
        edge = int(self._grid.edges.searchsorted(self.in_force.of(version)))
        overruled = self._zones.by_class(self._overruled, series, span, as_settled)

        def moved(cells: Array, crossing: Array | None) -> Array:
            if crossing is not None:
                cells = cells - crossing
                cells[:, edge] += crossing[:, :edge].sum(axis=1)
                cells[:, edge - 1] += crossing[:, edge:].sum(axis=1)
            return np.round(cells, 9)

        return sums.map(moved, overruled)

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
        as_served = sides
        for (version, value), earlier in sorted(self.in_force.earlier.items()):  # a version before its segments
            if (earlier or value) and (number := self._number(version, value)):
                own = rows.series[self._column if value else 0] == number
                if not value:
                    own &= rows.second < earlier[-1][0] // SECOND
                if len(places := np.flatnonzero(own)):
                    as_served = sides.copy() if as_served is sides else as_served
                    served = self.in_force.at(version, rows.second[places] * SECOND, value)
                    as_served[places] = rows.score[places] >= served
        return as_served

    def _of(self, rows: Counted, *, by_version: bool = False) -> Ints:
        """Each row's side."""
        versions, threshold = self._catalogue.versions, self.in_force.of
        edges = np.zeros(max(versions.values(), default=0) + 1, np.intp)
        edges[list(versions.values())] = self._grid.edges.searchsorted(list(map(threshold, versions)))
        edges = edges.take(rows.series[0], mode="clip")
        if self._segments and not by_version:
            own = np.zeros(self._catalogue.bound, np.intp)  # by series; no threshold is at edge 0
            for key in self._segments:
                if number := self._number(*key):
                    own[number] = self._grid.edges.searchsorted(threshold(*key))
            own = own.take(rows.series[self._column], mode="clip")
            edges = np.where(own, own, edges)
        return (rows.bin >= edges).view(np.int8)

    def _number(self, version: str, value: str) -> int | None:
        return self._catalogue.numbers.get(Series(version, self._field if value else "", value))
