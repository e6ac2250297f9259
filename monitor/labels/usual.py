"""The usual rate of a model's labels, from a record that is longer than predictions are held."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Floats

_LEAST_STRETCHES = 3
_SHORT_RECORD = 6  # stretches; from so few, the spread is taken to be twice what it seems
_STEPS = 0.85  # this quantile of the steps sees a weekly lull, and overlooks a past outage
_STEP_DEVIATIONS, _QUARTILE_DEVIATIONS = 2.036, 0.6745  # where a normal distribution has that, and its upper quartile


@dataclass(frozen=True)
class Usual:
    rate: float  # labels seen for each one due
    variance: float  # of the rate's logarithm, beyond what chance gives. Base rates can make it wide

    @classmethod
    def of(cls, seen: Floats, due: Floats) -> "Usual | None":
        """From consecutive stretches.

        A decline must not pass for spread. So that is measured in two ways that a decline hardly touches: by the steps
        from each stretch to the next, and upwards from the median.
        """
        if len(seen) < _LEAST_STRETCHES:
            return None
        logs = np.log((seen + 0.5) / due)
        median, upper = np.quantile(logs, [0.5, 0.75])
        step = np.quantile(np.abs(np.diff(logs)), _STEPS)
        spread = max(step / _STEP_DEVIATIONS, (upper - median) / _QUARTILE_DEVIATIONS)
        spread *= 1 + (_SHORT_RECORD / len(logs)) ** 2
        rate = math.exp(median)
        return cls(rate, max(spread**2 - float(np.mean(1 / (rate * due))), 0))

    def deviations(self, seen: float, due: float) -> float:
        """How far under it a count is. Chance evens out over a longer stretch; a swing in the base rate may not."""
        expected, seen = self.rate * due, seen + 0.5
        return math.log(expected / seen) / math.sqrt(self.variance + 1 / math.sqrt(expected * seen))
