"""The lengths of time by which a model's alerts work."""

from dataclasses import dataclass

import numpy as np

from monitor.config.model import ModelConfig
from monitor.config.times import DAY
from monitor.counts.arrays import Ints
from monitor.window.cohorts import cohort_width, retention

_PERIODS_IN_TICKS = 7


@dataclass(frozen=True)
class Cadence:
    """Each of the first three is a multiple of the one before."""

    cohort: int
    tick: int  # between two runs of the slow rules; a quarter of a period, or as near as cohorts allow
    period: int  # over which ratios wobble: a day, or less with windows under four days
    stride: int  # the longest step that now takes through a backlog
    notice: int  # how long before they expire cohorts are summed up
    memory: int  # over which a baseline fades

    @classmethod
    def of(cls, model: ModelConfig) -> "Cadence":
        cohort, window = cohort_width(model), max(model.windows)
        wanted = min(DAY, window // 4)
        tick = max(wanted // 4 // cohort, 1) * cohort
        stride = max(window // 14, retention(model) // 200, model.step)
        return cls(cohort, tick, max(wanted // tick, 1) * tick, stride, min(2 * stride, window // 2), 4 * window)

    def block_cuts(self, starts: Ints) -> Ints:
        """Among consecutive cohorts, those that start a block. Blocks are finer the younger they are."""
        newest = int(starts[-1])
        cuts = starts % self.period == 0
        cuts |= (starts % self.tick == 0) & (starts >= (newest // self.period - _PERIODS_IN_TICKS) * self.period)
        cuts |= starts >= (newest // self.tick - 2) * self.tick
        cuts[0] = True
        return np.flatnonzero(cuts)
