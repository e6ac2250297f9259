"""The series of one model, each with a small number that rows can carry."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from monitor.config.root import Limits
from monitor.counts.arrays import Ints
from monitor.intake.batch import Coded

NO_SERIES = 0
OTHER = "other"


class Series(NamedTuple):
    """A version, whole or for one value of one segment field."""

    version: str  # "" for predictions that name none
    field: str = ""
    value: str = ""


class Catalogue:
    """A number is used again once its series is gone."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.numbers: dict[Series, int] = {}
        self.versions: dict[str, int] = {}  # the numbers of whole series
        self._series: dict[int, Series] = {}
        self._siblings: Counter[tuple[str, str]] = Counter()
        self._free: list[int] = []  # a heap of the unused numbers below the highest

    @property
    def bound(self) -> int:
        """Above every number in use."""
        return len(self._series) + len(self._free) + 1

    def of_versions(self, versions: Coded[str]) -> Ints:
        """Each row's whole series; NO_SERIES for a version past the limit."""
        numbers = np.zeros(len(versions.values), np.uint16)
        for code in _used(versions.codes):
            series = Series(versions.values[code])
            if series in self.numbers or self._siblings[_family(series)] < self.limits.versions:
                numbers[code] = self._number(series)
        return numbers[versions.codes]

    def of_segments(self, wholes: Ints, field: str, values: Coded[str]) -> Ints:
        """Each row's series for one field, given its whole series; NO_SERIES where it has no value."""
        result = np.zeros(len(wholes), np.uint16)
        for whole in _used(wholes):
            version, rows = self._series[whole].version, np.flatnonzero(wholes == whole)
            codes = values.codes[rows]
            numbers = np.zeros(len(values.values), np.uint16)
            for code in _used(codes):
                if value := values.values[code]:
                    numbers[code] = self._number(self._folded(Series(version, field, value)))
            result[rows] = numbers[codes]
        return result

    def keep(self, held: Sequence[int] | Ints) -> None:
        """Forget each series whose count of held rows, by number, is zero."""
        for number in [number for number in self._series if not held[number]]:
            series = self._series.pop(number)
            del self.numbers[series]
            if not series.field:
                del self.versions[series.version]
            self._siblings[_family(series)] -= 1
            heapq.heappush(self._free, number)
        self._siblings = +self._siblings

    def restore(self, entries: Iterable[tuple[int, Series]]) -> None:
        for number, series in entries:
            self._add(number, series)
        self._free = [number for number in range(1, max(self._series, default=0)) if number not in self._series]

    def _folded(self, series: Series) -> Series:
        room = self._siblings[_family(series)] < self.limits.segment_values and len(self.numbers) < self.limits.series
        return series if room or series in self.numbers else series._replace(value=OTHER)

    def _number(self, series: Series) -> int:
        if series not in self.numbers:
            self._add(heapq.heappop(self._free) if self._free else len(self._series) + 1, series)
        return self.numbers[series]

    def _add(self, number: int, series: Series) -> None:
        self.numbers[series], self._series[number] = number, series
        if not series.field:
            self.versions[series.version] = number
        self._siblings[_family(series)] += 1


def _family(series: Series) -> tuple[str, str]:
    """What a limit counts together: all whole series, or one field's in one version."""
    return (series.version, series.field) if series.field else ("", "")


def _used(codes: Ints) -> list[int]:
    return np.bincount(codes).nonzero()[0].tolist()
