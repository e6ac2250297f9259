"""One decision's thresholds, now and in the past."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Floats, Ints

Earlier = Sequence[tuple[int, float]]
"""The thresholds before the one in force, each as (its end, its value)."""


@dataclass(frozen=True)
class InForce:
    """Keys are a version and a value of `thresholds_by`, which is "" for the version's own threshold."""

    default: float
    configured: Mapping[str, float]  # by version
    standing: Mapping[tuple[str, str], float]  # a segment that is not here uses its version's
    earlier: Mapping[tuple[str, str], Earlier]

    def of(self, version: str, value: str = "") -> float:
        fallback = self.of(version) if value else self.configured.get(version, self.default)
        return self.standing.get((version, value), fallback)

    def agrees(self, version: str, value: str, threshold: float | None) -> bool:
        """`threshold` is None for a segment that uses its version's."""
        return (self.standing.get((version, value)) if value else self.of(version)) == threshold

    def at(self, version: str, times: Ints, value: str = "") -> Floats:
        """What was in force at these times."""
        earlier = self.earlier.get((version, value), self.earlier.get((version, ""), ()))
        thresholds = [*(threshold for _, threshold in earlier), self.of(version, value)]
        return np.take(thresholds, np.searchsorted([end for end, _ in earlier], times, "right"))

    def of_segments(self, version: str) -> dict[str, float]:
        """By value: the thresholds that a version's segments have of their own."""
        return {value: threshold for (of, value), threshold in self.standing.items() if value and of == version}

    @property
    def moved(self) -> list[tuple[str, str, float, list[tuple[int, float]]]]:
        """All that differs, or once differed, from what is configured; in order."""
        return [
            (version, value, self.of(version, value), list(earlier))
            for (version, value), earlier in sorted(self.earlier.items())
            if value or earlier or self.of(version) != self.configured.get(version, self.default)
        ]

    @property
    def every(self) -> set[float]:
        return {self.default, *self.configured.values(), *self.standing.values()}
