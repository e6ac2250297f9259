"""Running counts by the time of the prediction, and by the delay of its label."""

import math
from collections.abc import Callable

import numpy as np

from monitor.config.model import ModelConfig
from monitor.config.times import HOUR, SECOND
from monitor.counts.arrays import Array, Ints
from monitor.counts.cohorts import SIDES, Cohorts, Triangle
from monitor.window.counted import CLASSES, Counted
from monitor.window.delays import delay_edges
from monitor.window.tally import Tally

_MOST_COHORTS = 2400  # 100 days of hours
_STRETCHES = 32  # of a triangle


def retention(model: ModelConfig) -> int:
    """From the start of the oldest window to the end of the newest, at most."""
    return model.horizon + max(model.windows) + 2 * model.step


def cohort_width(model: ModelConfig) -> int:
    """An hour or less where that is not too many, else whole buckets."""
    fine = math.gcd(model.step, HOUR)
    if retention(model) <= _MOST_COHORTS * fine:
        return fine
    return model.step * math.ceil(retention(model) / model.step / _MOST_COHORTS)


class Ring:
    """Consecutive stretches of time, each with a place that is used again once the stretch has expired."""

    def __init__(self, length: int, width: int) -> None:
        self.width, self.size = width, length // width + 2

    def places(self, seconds: Ints) -> Ints:
        stretches = seconds // (self.width // SECOND)
        return stretches - stretches // self.size * self.size  # numpy divides by a constant much faster than it takes %

    def starts(self, start: int, end: int) -> Ints:
        """Of the stretches that overlap these times."""
        return np.arange(start // self.width, -(-end // self.width)) * self.width


class CohortCounts:
    def __init__(self, model: ModelConfig) -> None:
        self.ring = Ring(retention(model), cohort_width(model))
        self.tally = Tally(self.ring.size, len(SIDES), CLASSES)

    def add(self, rows: Counted, sides: Ints, signs: Ints) -> None:
        cells = (self.ring.places(rows.second) * len(SIDES) + sides) * CLASSES + rows.kind
        for series in rows.series:
            self.tally.add(series, cells, signs, rows.weight_sums)

    def read(self, series: int, start: int, end: int, by_class: Callable[[Array], Array]) -> Cohorts:
        """`by_class` folds the classes that are counted, along the first axis, into those of a histogram."""
        starts = self.ring.starts(start, end)
        sums = self.tally.read(series, self.ring.places(starts // SECOND))
        return Cohorts(starts, self.ring.width, sums.map(lambda cells: by_class(cells.T).T))


class ArrivalCounts:
    """Labelled rows of whole series: by the label's own time, and as a run-off triangle."""

    def __init__(self, model: ModelConfig) -> None:
        length, width, self._excludes = retention(model), cohort_width(model), model.excludes
        self._by_label = Ring(length + model.horizon + model.step, width)  # in a backlog, labels are ahead of now
        self._by_prediction = Ring(length, math.ceil(length / _STRETCHES / width) * width)
        self._labels = Tally(self._by_label.size, len(SIDES) * 2)
        self._ages = delay_edges(model)
        self._delays = Tally(self._by_prediction.size, len(SIDES) * 2, len(self._ages) - 1)

    @property
    def tallies(self) -> list[Tally]:
        return [self._labels, self._delays]

    def add(self, rows: Counted, sides: Ints, signs: Ints) -> None:
        """A row with no label must have the sign 0."""
        places = self._by_label.places(np.maximum(rows.label_second, rows.second))
        outcomes = sides * 2 + (rows.kind & 1)
        self._labels.add(rows.series[0], places * (len(SIDES) * 2) + outcomes, signs, {})
        cells = (self._by_prediction.places(rows.second) * (len(SIDES) * 2) + outcomes) * (len(self._ages) - 1)
        self._delays.add(rows.series[0], cells + rows.delay, signs, rows.weight_sums)

    def by_time(self, series: Ints, start: int, end: int) -> Ints:
        """[stretch, side by class], over all these series. The stretches are those of cohorts."""
        places = self._by_label.places(self._by_label.starts(start, end) // SECOND)
        return self._labels.stack(series, places).rows.sum(axis=0)  # type: ignore[no-any-return]

    def triangle(self, series: Ints, start: int, end: int) -> Triangle:
        """Without the periods that are excluded."""
        ring = self._by_prediction
        starts = ring.starts(start, end)
        sums = self._delays.stack(series, ring.places(starts // SECOND)).map(lambda cells: cells.sum(axis=0))
        return Triangle(starts + ring.width, self._ages, sums.without(self._excludes(starts, starts + ring.width)))
