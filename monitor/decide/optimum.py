"""The estimate of the best threshold, and whether there is evidence for leaving another one."""

import math

import numpy as np

from monitor.counts.arrays import Floats, Mask
from monitor.counts.curve import at_or_above, last_best
from monitor.decide.constraints import Feasibility, precision
from monitor.decide.gain import ObjectiveGain
from monitor.decide.localfit import LocalFit, fit_around

_Z_OVERRULE = 2.0
"""The plain best edge overrules the smoothed one when it is this many standard errors better."""
_Z_ROOM = 4.5
"""The margin that a constraint must show before a threshold moves towards it."""


class Optimum:
    """The plain best edge follows the noise of single rows. This one follows a curve fitted around it.

    The window must have both classes and a plausible edge.
    """

    def __init__(self, stakes: ObjectiveGain, feasibility: Feasibility) -> None:
        self._stakes, self._feasibility = stakes, feasibility
        curve = stakes.curve
        # The precision of a few top rows is mostly luck, so that objective goes by its lower bound.
        self._merit = precision(curve).least() if curve.goal.objective == "precision" else curve.merit
        allowed = feasibility.safest()
        plain = _best(self._merit, allowed)
        self._chance = None if curve.goal.objective == "precision" else stakes.break_even(plain)
        self._fit = None if self._chance is None else fit_around(stakes, plain, self._chance)
        self.edge = self._pick(allowed, plain)

    def beats(self, edge: int, z: float) -> bool:
        """Whether the objective is better here than at an edge, by `z` standard errors."""
        if math.isnan(self._stakes.curve.merit[edge]):
            return True
        shown = self._slopes_away(edge, z) or self._stakes.gain(edge, self.edge).exceeds(z)
        return shown and self._has_room(edge)

    def _slopes_away(self, edge: int, z: float) -> bool:
        """Rows at the edge are too often positive to break even, and the optimum is lower; or the reverse."""
        if self._fit is None or self._chance is None:
            return False
        errors = self._fit.errors_above(edge, self._chance)
        return abs(errors) > z and errors * (edge - self.edge) > 0

    def _has_room(self, edge: int) -> bool:
        """At a constraint any step closer gains, so without a margin the threshold would follow its noise."""
        if not self._feasibility.constrained:
            return True
        allowed = self._feasibility.safest(_Z_ROOM)
        return (self._pick(allowed, _best(self._merit, allowed)) - edge) * (self.edge - edge) > 0

    def _pick(self, allowed: Mask, plain: int) -> int:
        fit, chance = self._fit, self._chance
        if fit is None or chance is None or not fit.first <= plain <= fit.last:
            return plain
        smooth = fit.first + _best(self._surplus(fit, chance), allowed[fit.first : fit.last + 1])
        return plain if self._stakes.gain(smooth, plain).exceeds(_Z_OVERRULE) else smooth

    def _surplus(self, fit: LocalFit, chance: float) -> Floats:
        """At each edge of the fit: the positives expected among the rows flagged, beyond breaking even."""
        mass = self._stakes.weights[:, fit.first : fit.last].sum(axis=0)
        return at_or_above(np.append(mass * (fit.chances - chance), 0))


def _best(merit: Floats, allowed: Mask) -> int:
    edge = last_best(np.where(allowed, merit, np.nan))
    assert edge is not None
    return edge
