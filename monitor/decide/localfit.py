"""The chance of a positive around one threshold, by local quadratic logistic regression.

The fit is over the normal scores of the rows' ranks, so it does not depend on the scale or calibration of the scores.
"""

import math
from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Array, Floats
from monitor.counts.histogram import NEGATIVES, POSITIVES
from monitor.counts.intervals import normal_score
from monitor.decide.gain import ObjectiveGain

_BANDWIDTH = 2.0  # times the spread of the scarcer class, times its size to the power -1/5
_REACH = 3.0  # bandwidths, beyond which the Gaussian kernel is cut off
_TRUSTED = 1.0  # bandwidths, within which the fit is used
_BIAS = 0.08  # in log odds: the error of smoothing itself, which outweighs the noise in a large window
_FEWEST_BINS = 8
_RIDGE = np.diag([1e-3, 1e-2, 4.0])
_MOST_STEPS = 12
_TOLERANCE = 0.05


@dataclass(frozen=True)
class LocalFit:
    """It speaks for the edges from `first` to `last`, and the bins between them."""

    first: int
    last: int
    odds: Floats  # [bin - first]: the log odds of a positive
    _terms: Floats  # [term, bin - first]
    _covariance: Floats  # [term, term]

    def errors_above(self, edge: int, chance: float) -> float:
        """By how many standard errors the fit at an edge is above a chance. Zero where it has no say."""
        if not self.first <= edge <= self.last:
            return 0.0
        # Of the two bins at the edge, only one that is nearer the chance counts: an edge can stand in a gap.
        sides = [bin - self.first for bin in (edge - 1, edge) if self.first <= bin < self.last]
        gaps = [float(self.odds[side]) - _logit(chance) for side in sides]
        terms = self._terms[:, sides[0]]
        return (max(min(gaps), 0) + min(max(gaps), 0)) / math.sqrt(terms @ self._covariance @ terms + _BIAS**2)

    @property
    def chances(self) -> Floats:
        return _expit(self.odds)


def fit_around(stakes: ObjectiveGain, edge: int, chance: float) -> LocalFit | None:
    """`chance` is about what to expect at the edge. None where the rows cannot carry a smooth curve."""
    if stakes.weights.min() < 0 or _separable(stakes):
        return None
    mass = stakes.weights[NEGATIVES] + stakes.weights[POSITIVES]
    through = mass.cumsum()
    position = normal_score((through - mass / 2) / through[-1])  # of each bin's mid-rank
    centre = normal_score(float(through[edge - 1] / through[-1]) if edge else 0.0)
    width = _bandwidth(stakes, position)
    if not width > 0:
        return None
    distance = (position - centre) / width
    start, first, last, end = distance.searchsorted([-_REACH, -_TRUSTED, _TRUSTED, _REACH]).tolist()
    if np.count_nonzero(mass[first:last]) < _FEWEST_BINS:
        return None
    last = min(int(through.searchsorted(through[last - 1], "right")), len(mass) - 1)  # and the empty bins after it

    near = slice(start, max(end, last))
    terms = np.ones((3, near.stop - start))
    terms[1], terms[2] = distance[near], distance[near] ** 2
    kernel = np.exp(-terms[2] / 2)
    solution = _newton(terms, kernel * mass[near], kernel * stakes.weights[POSITIVES, near], chance, stakes.unit)
    if solution is None:
        return None
    coefficients, inverse = solution

    odds = coefficients @ terms
    fitted = _expit(odds)
    scatter = stakes.squares[POSITIVES, near] * (1 - fitted) ** 2 + stakes.squares[NEGATIVES, near] * fitted**2
    sandwich = inverse @ ((terms * (kernel**2 * scatter)) @ terms.T) @ inverse  # Huber's, which allows for weights
    trusted = slice(first - start, last - start)
    return LocalFit(first, last, odds[trusted], terms[:, trusted], sandwich)


def _separable(stakes: ObjectiveGain) -> bool:
    negatives, positives = stakes.weights > 0
    return not negatives[positives.argmax() + 1 :].any()


def _bandwidth(stakes: ObjectiveGain, position: Floats) -> float:
    scarcer = min((POSITIVES, NEGATIVES), key=stakes.size)
    share = stakes.weights[scarcer] / stakes.totals[scarcer]
    spread = math.sqrt(share @ (position - share @ position) ** 2)
    return _BANDWIDTH * spread * math.pow(stakes.size(scarcer), -1 / 5)


def _newton(terms: Floats, mass: Floats, hits: Floats, chance: float, unit: float) -> tuple[Array, Array] | None:
    """The coefficients of greatest ridge-penalised likelihood, and the inverse of the Hessian there."""
    coefficients, ridge = np.array([_logit(chance), 0.0, 0.0]), unit * _RIDGE
    centre = coefficients.copy()
    for _ in range(_MOST_STEPS):
        fitted = _expit(coefficients @ terms)
        expected = mass * fitted
        inverse = np.linalg.inv((terms * (expected - expected * fitted)) @ terms.T + ridge)
        step = inverse @ (terms @ (hits - expected) - ridge @ (coefficients - centre))
        length = math.hypot(*step.tolist())
        coefficients += step / max(length / 2, 1)  # damped, since a long step can overshoot
        if length < _TOLERANCE:
            return coefficients, inverse
    return None


def _logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


def _expit(odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(odds / 2)
