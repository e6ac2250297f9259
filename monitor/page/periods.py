"""A version's history as points to draw, each over enough predictions to mean something."""

from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from monitor.config.model import ModelConfig
from monitor.config.policy import Goal
from monitor.counts.cohorts import FLAGGED, Cohorts
from monitor.counts.histogram import POSITIVES, UNLABELLED
from monitor.counts.point import Point
from monitor.labels.estimate import Basis
from monitor.labels.estimator import PeriodEstimator
from monitor.page.history import VersionHistory
from monitor.page.outcome_history import wider
from monitor.window.cohorts import cohort_width

_POSITIVES_A_PERIOD = 100
_FEWEST_PERIODS, _MOST_PERIODS = 6, 120


class Period(Struct, frozen=True):
    start: int
    end: int
    settled: bool
    predictions: int
    unlabelled: int
    basis: Basis
    doubt: str | None  # why there are no ratios
    figures: Point


def periods(history: VersionHistory, model: ModelConfig, estimator: PeriodEstimator) -> Iterator[Period]:
    outcomes, width = history.outcomes, cohort_width(model)
    busy = outcomes.starts[outcomes.sums.rows.any(axis=(1, 2))].tolist()
    for start, end in pairwise(_cuts(history, busy[0], busy[-1] + width) if busy else ()):
        part, settled = outcomes.part(slice(*outcomes.starts.searchsorted([start, end]))), end <= history.settled_to
        estimate = estimator.estimate(Cohorts(part.starts, width, part.sums), start, end, settled=settled)
        rows = estimate.histogram.rows
        yield Period(
            start,
            end,
            settled,
            int(rows.sum()),
            int(rows[UNLABELLED].sum()),
            estimate.basis,
            estimate.doubt.message if estimate.doubt else None,
            estimate.point(Goal(), FLAGGED),
        )


def _cuts(history: VersionHistory, start: int, end: int) -> list[int]:
    """The periods' edges: round times, and the end of what has settled. A round time too near another is left out."""
    width, length = history.outcomes.grain, end - start
    positives = max(int(history.outcomes.sums.rows[:, :, POSITIVES].sum()), 1)
    while length / width > _MOST_PERIODS or (
        positives * width / length < _POSITIVES_A_PERIOD and length / wider(width) >= _FEWEST_PERIODS
    ):
        width = wider(width)
    fixed = {start, min(max(history.settled_to, start), end), end}
    regular = range(start - start % width + width, end, width)
    return sorted(fixed | {cut for cut in regular if all(abs(cut - other) >= width / 2 for other in fixed)})
