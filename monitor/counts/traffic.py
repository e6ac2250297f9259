"""The newest predictions, on which a daily budget of flags is judged. It needs no labels."""

import cmath
from dataclasses import dataclass

import numpy as np

from monitor.config.times import DAY
from monitor.counts.arrays import Floats, Ints
from monitor.counts.cohorts import Cohorts

_Z_LUCK = 3.0
_BREAK = 1.5  # days of silence, after which the traffic is learned afresh
_WHOLE = 0.97  # the share of the usual day's traffic that comes at times when a whole day had some
_MOST_DAYS = 3  # one outage can spoil two
_BUNCHED = 0.5  # the mean resultant length of the times of day, from which predictions come in batches or shifts


@dataclass(frozen=True)
class Traffic:
    edges: Floats
    rows: Ints  # by bin
    usual: Ints  # likewise, over a longer time
    days: float  # the worth of `rows`, at the newest daily volume

    @property
    def total(self) -> int:
        return int(self.rows.sum())

    def flagged(self, thresholds: Floats) -> Floats:
        """A day may flag few by luck. So the usual share counts instead, as far as noise can explain the gap."""
        edges = self.edges.searchsorted(thresholds)
        newest, usual = (rows.sum() - np.append(0, rows.cumsum())[edges] for rows in (self.rows, self.usual))
        counts: Floats = np.clip(usual * (self.total / self.usual.sum()), newest, newest + _Z_LUCK * np.sqrt(newest))
        return counts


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
