"""The starts and ends of all windows cut time into zones, so that a window is the sum of a few."""

import numpy as np

from monitor.config.model import ModelConfig
from monitor.config.times import SECOND
from monitor.counts.arrays import Array, Ints
from monitor.counts.histogram import NEGATIVES, UNLABELLED
from monitor.counts.sums import Sums
from monitor.window.counted import merge_unobservable
from monitor.window.spans import Span, spans
from monitor.window.tally import Tally


class Zones:
    """Zone 0 has expired. Zone `z` starts at `cuts[z - 1]`, and the last is later than every window."""

    def __init__(self, model: ModelConfig) -> None:
        self._model = model
        self.cuts = [1] * (2 * len(model.windows) + 2)  # in seconds; discarded rows are earlier
        self._floor = self._settled_end = 0

    def __len__(self) -> int:
        """The zones that are counted."""
        return len(self.cuts)

    def advance(self, now: int, floor: int) -> None:
        every = spans(self._model, now)
        self._floor, self._settled_end = floor, every[0].end
        self.cuts = sorted(map(self._cut, [span.start for span in every] + [span.end for span in every[:2]]))

    def of(self, seconds: Array) -> Array:
        zones = np.zeros(len(seconds), np.uint8)
        for cut in self.cuts:
            zones += seconds >= cut
        return zones

    def in_a_window(self, zones: Array) -> Ints:
        """1 or 0. Those between two windows count too."""
        return np.array((zones != 0) & (zones < len(self)), np.int32)

    def total(self, tally: Tally, series: int, start: int, end: int) -> Sums:
        """From one cut to another, of a tally whose first axis is the zone less 1."""
        return tally.read(series, slice(self.cuts.index(self._cut(start)), self.cuts.index(self._cut(end))), total=True)

    def by_class(self, tally: Tally, series: int, span: Span, as_settled: bool) -> Sums:
        """Of a tally whose second axis is the class. Silence is negative where the model says so, once settled."""
        sums = self.total(tally, series, span.start, span.end)
        if self._model.missing_labels == "negative":
            whole = as_settled or span.end <= self._settled_end
            sums = sums.map(
                silence_as_negatives, sums if whole else self.total(tally, series, span.start, self._settled_end)
            )
        return sums.map(merge_unobservable)

    def _cut(self, moment: int) -> int:
        return max(moment, self._floor) // SECOND


def silence_as_negatives(by_class: Array, settled: Array) -> Array:
    moved = by_class.copy()
    moved[NEGATIVES] += settled[UNLABELLED]
    moved[UNLABELLED] -= settled[UNLABELLED]
    return moved
