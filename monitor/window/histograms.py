"""Sliding windows as running histograms over a ledger."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from monitor.counts.arrays import Array, Ints
from monitor.counts.histogram import Histogram
from monitor.window.cohorts import cohort_width
from monitor.window.counted import CLASSES, Counted
from monitor.window.grid import Grid
from monitor.window.groups import group
from monitor.window.in_force import InForce
from monitor.window.ledger import Ledger, Relabelling
from monitor.window.score_history import ScoreHistory
from monitor.window.sides import Sides
from monitor.window.spans import Span, tuned_span
from monitor.window.strays import MOST_STRAYS, first_busy
from monitor.window.tally import Tally
from monitor.window.uncounted import Uncounted
from monitor.window.zones import Zones

_UNCOUNTED = 0
_END_OF_TIME = 1 << 32
_MOST_UNCOUNTED = 4096  # rows


class Windows:
    """Each series has a histogram for each zone, so an event touches one cell a series.

    A row remembers the zone that it is counted in. When now passes a bucket edge, `slide` finds the rows whose
    zone has changed and moves them, a slice at a time. New windows start with no row counted, and fill in the
    same way. The counts are exact at `thresholds`, which must include all those in force.
    """

    def __init__(self, ledger: Ledger, thresholds: Collection[float], in_force: Mapping[str, InForce]) -> None:
        self.ledger, self._table, self._model = ledger, ledger.table, ledger.model
        self._zones = Zones(self._model)
        self.grid = Grid(self._model.score_range, thresholds)
        self.sides = {decision: Sides(ledger, self.grid, self._zones, of) for decision, of in in_force.items()}
        self.score_history = ScoreHistory(
            self._model, self.grid, {each for of in in_force.values() for each in of.every}
        )
        self.held = 0
        self.uncounted = Uncounted()  # replaced whenever it has been counted
        self._held = np.zeros(ledger.catalogue.bound, np.int64)  # by series
        self._scores = Tally(len(self._zones), CLASSES, len(self.grid.edges))
        self._bounds: tuple[int, int] | None = None
        self._table.blanks |= {"zone": np.uint8(_UNCOUNTED), "bin": np.uint16(0)}
        self._table.columns.pop("zone", None)
        self._table.mark(0, _END_OF_TIME)

    @property
    def tallies(self) -> list[Tally]:
        """All the counts. Those of ledgers with different ids add up to those of one ledger with them all."""
        return [
            self._scores,
            *(tally for sides in self.sides.values() for tally in sides.tallies),
            self.score_history.tally,
        ]

    @property
    def nbytes(self) -> int:
        return sum(tally.nbytes for tally in self.tallies)

    def add(self, addresses: Ints) -> None:
        """Count rows that are new, by the next `slide` at the latest."""
        self.uncounted.add(addresses)
        if self.uncounted.rows >= _MOST_UNCOUNTED:
            self._catch_up()

    def relabel(self, change: Relabelling) -> None:
        """Count a change that the ledger has made, likewise."""
        self.uncounted.relabel(change)
        if self.uncounted.rows >= _MOST_UNCOUNTED:
            self._catch_up()

    def uncounted_outcomes(self, decision: str) -> Ints:
        """[side by class]: the labels that are yet to be counted."""
        parts = [*self.uncounted.new, *(change.addresses for change in self.uncounted.relabellings)]
        addresses = np.concatenate([np.zeros(0, np.intp), *parts])
        rows = Counted(self.ledger, addresses[group(addresses).first])
        return self.sides[decision].outcomes(rows, rows.labelled)

    def absorb(self, series: int, cells_by_tally: Sequence[Mapping[str, Array]]) -> None:
        """Add to a series the occupied cells of each of another ledger's `tallies`."""
        for tally, cells in zip(self.tallies, cells_by_tally, strict=True):
            if cells:
                tally.absorb(series, cells)
        rows = int(cells_by_tally[0]["rows"].sum()) if cells_by_tally[0] else 0
        self._held[series] += rows
        self.held += rows * (series in self.ledger.catalogue.versions.values())

    def held_by_version(self) -> dict[str, int]:
        """It is right once `slide` has finished."""
        return {version: int(self._held[number]) for version, number in self.ledger.catalogue.versions.items()}

    def drop_versions(self, versions: Collection[str]) -> None:
        """Their predictions are lost."""
        addresses = self._table.having("series", np.array([self.ledger.catalogue.versions[v] for v in versions]))
        addresses = addresses[self._table.read("zone", addresses) != _UNCOUNTED]
        self._move(addresses, self._table.read("zone", addresses), np.zeros(len(addresses), np.uint8))
        self.ledger.discard(addresses)
        self.ledger.counts.expired += len(addresses)
        self.ledger.catalogue.keep(self._held)

    def began_at(self, now: int) -> int:
        """The first bucket of the stream. A few predictions with times from long before do not count."""
        ledger, step = self.ledger, self._model.step
        began = ledger.oldest_prediction or now
        if self.held >= (1 - MOST_STRAYS) * ledger.counts.predictions:  # else it began before what is held
            versions = np.array(list(ledger.catalogue.versions.values()), np.intp)
            starts = np.arange(tuned_span(self._model, now).start, now + 1, cohort_width(self._model))
            sizes = next(iter(self.sides.values())).stacked(versions, starts).rows.sum(axis=(0, 2, 3))
            began = max(began, int(starts[first_busy(sizes)])) if sizes.any() else began
        return began - began % step

    def advance(self, now: int) -> None:
        """Move the windows. Their counts are right again once `slide` has finished."""
        settled = tuned_span(self._model, now)
        if (bounds := (settled.end, now // self._model.step)) == self._bounds:
            return
        self._bounds, before = bounds, self._zones.cuts
        self.ledger.floor = max(self.ledger.floor, settled.start)
        self._zones.advance(now, self.ledger.floor)
        for old, new in zip(before, self._zones.cuts, strict=True):
            self._table.mark(old, new)

    def slide(self, most_rows: int) -> bool:
        """Do some of the work that `advance` left. True when there is none."""
        if self._table.marked:
            addresses = self._table.visit(most_rows)
            old, new = self._table.read("zone", addresses), self._zones.of(self._table.read("second", addresses))
            self._catch_up(addresses[(old != new).nonzero()[0]])
            if self._table.marked:
                return False
            self.ledger.catalogue.keep(self._held)
        self._catch_up()
        self._table.reclaim(self.held + self.held // 32, self.ledger.holds)
        return True

    def histogram(self, series: int, span: Span, *, as_settled: bool = False) -> Histogram:
        """With `as_settled`, silence counts as it will once all of the span has settled."""
        return self.grid.histogram(self._zones.by_class(self._scores, series, span, as_settled))

    def judged(self, version: str, decision: str, series: int, span: Span, *, as_settled: bool = False) -> Histogram:
        """Like `histogram`, but good only at the version's threshold, which there stands for each row's own."""
        sums = self._zones.by_class(self._scores, series, span, as_settled)
        return self.grid.histogram(self.sides[decision].as_judged(sums, version, series, span, as_settled=as_settled))

    def _catch_up(self, *misplaced: Ints) -> None:
        """Count all that is owed, and move rows to their zones. Labels go first: a row moves with the one it has."""
        if (uncounted := self.uncounted).new or uncounted.relabellings:
            self.uncounted = Uncounted()
        if uncounted.relabellings:
            addresses, before = uncounted.relabelled()
            rows, zones = Counted(self.ledger, addresses, before), self._table.read("zone", addresses)
            dated = self._zones.in_a_window(zones)
            self._tally_by_zone(rows, zones, -1)
            self._tally_by_sides(rows, -dated)
            rows.forget_labels()
            self._tally_by_zone(rows, zones, 1)
            self._tally_by_sides(rows, dated)
        if parts := [*uncounted.new, *misplaced]:
            addresses = np.concatenate(parts)
            if uncounted.new and misplaced:
                addresses = addresses[group(addresses).first]
            old, seconds = self._table.read("zone", addresses), self._table.read("second", addresses)
            self._move(addresses, old, self._zones.of(seconds))

    def _move(self, addresses: Ints, old: Ints, new: Ints) -> None:
        if (lacking := self.ledger.catalogue.bound - len(self._held)) > 0:
            self._held = np.pad(self._held, (0, lacking))
        if not len(addresses):
            return
        if len(uncounted := addresses[old == _UNCOUNTED]):
            self._table.write(uncounted, {"bin": self.grid.bins(self._table.read("score", uncounted))})
        self._table.write(addresses, {"zone": new})
        rows = Counted(self.ledger, addresses)
        self._tally_by_zone(rows, old, -1)
        self._tally_by_zone(rows, new, 1)
        self._tally_by_sides(rows, self._zones.in_a_window(new) - self._zones.in_a_window(old))
        rows, signs = rows.signed(np.subtract(new != _UNCOUNTED, old != _UNCOUNTED, dtype=np.int64))
        if len(rows):
            self.held += int(signs.sum())
            for series in rows.series:
                np.add.at(self._held, series, signs)

    def _tally_by_zone(self, rows: Counted, zones: Ints, sign: int) -> None:
        if not zones.any():
            return
        places, signs = np.maximum(zones, 1).astype(np.intp) - 1, (zones != _UNCOUNTED) * np.int32(sign)
        cells = (places * CLASSES + rows.kind) * len(self.grid.edges) + rows.bin
        for series in rows.series:  # NO_SERIES is counted too, and never read
            self._scores.add(series, cells, signs, rows.sums)
        for sides in self.sides.values():
            sides.add_by_zone(rows, places, signs)

    def _tally_by_sides(self, rows: Counted, signs: Ints) -> None:
        """`signs` say which rows enter the windows, and which leave them."""
        if signs.any():
            rows, signs = rows.signed(signs)
            self.score_history.add(rows, signs)
            for sides in self.sides.values():
                sides.add_by_time(rows, signs)
