"""The newest predictions, on which a daily budget of flags is judged. It needs no labels."""

import cmath

import numpy as np

from monitor.config.times import DAY
from monitor.counts.arrays import Floats
from monitor.counts.cohorts import Cohorts
from monitor.counts.traffic import Traffic
from monitor.labels.estimator import Estimator
from monitor.window.spans import spans

_BREAK = 1.5  # days of silence, after which the traffic is learned afresh
_WHOLE = 0.97  # the share of the usual day's traffic that comes at times when a whole day had some
_MOST_DAYS = 3  # one outage can spoil two
_BUNCHED = 0.5  # the mean resultant length of the times of day, from which predictions come in batches or shifts


def newest_traffic(estimator: Estimator) -> Traffic | None:
    """The scores are those of the newest and shortest window that has about a day's worth, else the fullest's."""
    model, edges = estimator.model, estimator.windows.grid.edges
    volume = daily_volume(estimator.cohorts, estimator.now, model.horizon + max(model.windows))
    if volume is None:
        return None
    windows = sorted(spans(model, estimator.now), key=lambda each: (-each.end, each.window))
    by_window = [estimator.windows.histogram(estimator.series, window).rows.sum(axis=0) for window in windows]
    by_window = [np.pad(rows, (0, len(edges) - len(rows))) for rows in by_window]
    fullest = max(by_window, key=np.sum)
    rows = next((rows for rows in by_window if rows.sum() >= 0.8 * volume), fullest)
    return Traffic(edges, rows, fullest, int(rows.sum()) / volume) if rows.any() else None


def daily_volume(cohorts: Cohorts, now: int, held: int) -> float | None:
    """The predictions of the newest whole day, or of a later one that had more. So an outage does not lower it.

    None until a day has passed since the last break, and once the last day of predictions starts to expire.
    If less than a day is `held`, that stands for one.
    """
    sizes = cohorts.between(0, now + 1).sizes.sum(axis=1)
    day, busy, present = max(round(min(DAY, held) / cohorts.width), 1), np.flatnonzero(sizes), len(sizes) - 1
    resumptions = busy[np.diff(busy, prepend=-np.inf) > _BREAK * max(DAY / cohorts.width, 1)]
    if not len(busy) or resumptions[-1] + 0.95 * day > present or busy[-1] + 1 < day:
        return None
    usual = np.bincount(busy % day, sizes[busy], day) / sizes.sum()  # by time of day
    lull = _lull(usual) if present > _MOST_DAYS * day else None
    today = min(busy[-1] + 1, present) if lull is None else present - (present - lull) % day
    ages = (today - 1 - busy) // day + 1  # in days; day 0 is still filling
    totals, covered = np.bincount(ages, sizes[busy]), np.bincount(ages, usual[busy % day])
    days = np.flatnonzero(totals[1:])[:_MOST_DAYS] + 1
    oldest = min(days[covered[days] >= _WHOLE], default=days.max(initial=0))
    return float(totals[: oldest + 1].max()) * DAY / (day * cohorts.width)


def _lull(usual: Floats) -> int | None:
    """The time of day opposite a daily batch. If days end there, an early or late batch is still counted once."""
    mean = usual @ np.exp(2j * np.pi * np.arange(len(usual)) / len(usual))
    return round(cmath.phase(-mean) / cmath.tau * len(usual)) if abs(mean) > _BUNCHED and len(usual) > 1 else None
