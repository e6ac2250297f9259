"""Running counts by time and coarse score: what shows when the scores, or their meaning, changed."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count

import numpy as np

from monitor.config.model import ModelConfig
from monitor.config.times import DAY, SECOND
from monitor.counts.arrays import Floats, Ints
from monitor.counts.sums import Sums
from monitor.window.cohorts import Ring, cohort_width, retention
from monitor.window.counted import CLASSES, Counted
from monitor.window.grid import Grid
from monitor.window.tally import Tally

_MOST_SLOTS = 288
_LOG_ODDS = np.concatenate([np.arange(-14, -7), np.arange(-7, -1.5, 0.25)])
_LOWER_HALF = np.concatenate([1 / (1 + np.exp(-_LOG_ODDS)), np.arange(0.175, 0.5, 0.025)])
_BANDS = np.concatenate([[0, 0.5, 1.001], _LOWER_HALF, 1 - _LOWER_HALF])
"""Where bands of scores begin, as shares of the range: quarters of a unit of log odds, and fortieths in the middle."""


@dataclass(frozen=True)
class Slots:
    """One version's predictions in consecutive slots of time, oldest first. A slot is a whole number of cohorts."""

    starts: Ints  # [slot]
    width: int
    edges: Floats  # [band]: the least score of each
    sums: Sums  # [slot, class, band], with the unobservable as a class of their own


def slot_width(model: ModelConfig) -> int:
    """The least that is not too many, and that fits into a day if any does."""
    cohort = cohort_width(model)
    widths = (cohort * cohorts for cohorts in count(math.ceil(retention(model) / _MOST_SLOTS / cohort)))
    return next(width for width in widths if DAY % width == 0 or DAY % cohort or width > DAY)


class ScoreHistory:
    """Of each series that may have a threshold. Bands begin at edges of the grid, and one at each of `thresholds`."""

    def __init__(self, model: ModelConfig, grid: Grid, thresholds: Collection[float]) -> None:
        wanted = [grid.edges[0], *(grid.low + (grid.high - grid.low) * _BANDS), *thresholds]
        self.first_bins = np.unique(grid.edges[:-1].searchsorted(wanted).clip(max=len(grid.edges) - 2))
        self._band_of_bin = self.first_bins.searchsorted(np.arange(len(grid.edges)), "right") - 1
        self._edges, self._ring = grid.edges[self.first_bins], Ring(retention(model), slot_width(model))
        self._columns = [0, *([1 + model.segments.index(model.thresholds_by)] if model.thresholds_by else ())]
        self.tally = Tally(self._ring.size, CLASSES, len(self.first_bins))

    def add(self, rows: Counted, signs: Ints) -> None:
        """No row may be later than every window."""
        places = self._ring.places(rows.second) * CLASSES + rows.kind
        cells = places * len(self._edges) + self._band_of_bin.take(rows.bin)
        for column in self._columns:
            self.tally.add(rows.series[column], cells, signs, rows.sums)

    def read(self, series: int, start: int, end: int) -> Slots:
        starts = self._ring.starts(start, end)
        return Slots(
            starts, self._ring.width, self._edges, self.tally.read(series, self._ring.places(starts // SECOND))
        )
