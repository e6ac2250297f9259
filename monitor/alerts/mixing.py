"""Whether a window mixes scores from before and after a shift. No threshold suits both, however well each ranks."""

import math

import numpy as np

from monitor.counts.arrays import Ints
from monitor.counts.cohorts import FLAGGED, UNFLAGGED

_MOST_BLOCKS = 56
_NOTABLE_FACTOR = 2.0
_Z = 3.0


def mixes_scores(rows: Ints) -> bool:
    """`rows` is by [cohort, side, class], for negatives and positives.

    Take the run of cohorts that differs most from the rest, by chi-squared. A shift moves the flagged share of both
    classes the same way there. A worse ranking moves one alone, or brings the two together.
    """
    running = np.cumsum(np.pad(rows, ((1, 0), (0, 0), (0, 0))), axis=0, dtype=np.float64)
    marks = np.unique(np.linspace(0, len(rows), _MOST_BLOCKS + 1).astype(np.intp))
    starts, ends = (marks[each] for each in np.triu_indices(len(marks), 1))
    inside = running[ends] - running[starts]  # [run, side, class]
    halves = np.array([inside, running[-1] - inside]) + 0.5

    flagged, sizes = halves[:, :, FLAGGED], halves.sum(axis=2)  # [half, run, class]
    pooled = flagged.sum(axis=0) / sizes.sum(axis=0)
    z = np.subtract(*(flagged / sizes)) / np.sqrt(pooled * (1 - pooled) * (1 / sizes).sum(axis=0))
    run = (z**2 * (sizes > 1).all(axis=0)).sum(axis=1).argmax()
    moves = np.subtract(*np.log(flagged[:, run] / halves[:, run, UNFLAGGED]))
    return bool(moves.prod() > 0 and np.abs(moves).min() > math.log(_NOTABLE_FACTOR) and np.abs(z[run]).min() > _Z)
