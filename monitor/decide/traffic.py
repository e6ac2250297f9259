"""The newest predictions, on which a daily budget of flags is judged. It needs no labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np

from monitor.config.times import DAY
from monitor.counts.arrays import Ints
from monitor.counts.cohorts import Cohorts
from monitor.counts.histogram import Histogram
from monitor.counts.traffic import Traffic
from monitor.labels.estimator import Estimator
from monitor.window.spans import Span, spans


@dataclass(frozen=True)
class TrafficTuning:
    longest_silence: float = 1.5  # days, after which traffic is learned afresh; less would hold for a late batch
    whole: float = 0.97  # of the usual traffic, at whose times a day must have some; less takes an outage for a fall
    most_days: int = 3  # searched for a whole one; an outage can spoil two, and more is slower to follow a fall
    rush: float = 0.75  # of the usual traffic, within half a day; less is slower to follow a daily cycle's growth
    day_of_scores: float = 0.6  # of a day's volume, for a window to stand for it; less is quicker and noisier


TUNING = TrafficTuning()


def newest_traffic(estimator: Estimator) -> Traffic | None:
    parts = traffic_of_parts(estimator, [partial(estimator.windows.histogram, estimator.series)])
    return parts[0] if parts else None


def judged_traffic(estimator: Estimator) -> Traffic | None:
    """It is good only at the version's threshold, which there stands for each row's own."""
    judged = partial(estimator.windows.judged, estimator.version, estimator.decision, estimator.series)
    parts = traffic_of_parts(estimator, [judged])
    return parts[0] if parts else None


def traffic_of_parts(estimator: Estimator, parts: Sequence[Callable[[Span], Histogram]]) -> list[Traffic] | None:
    """The scores are those of the newest and shortest window that has about a day's worth, else the fullest's.

    Each part gives its counts in a window. The first has all the version's rows, and chooses the windows for all.
    """
    model, edges = estimator.model, estimator.windows.grid.edges
    volume = daily_volume(estimator.cohorts, estimator.now, model.horizon + max(model.windows))
    if volume is None:
        return None

    @cache
    def rows(part: int, window: Span) -> Ints:
        by_bin = parts[part](window).rows.sum(axis=0)
        return np.pad(by_bin, (0, len(edges) - len(by_bin)))

    windows = sorted(spans(model, estimator.now), key=lambda each: (-each.end, each.window))
    sizes = {window: int(rows(0, window).sum()) for window in windows}
    fullest = max(windows, key=sizes.__getitem__)
    newest = next((window for window in windows if sizes[window] >= TUNING.day_of_scores * volume), fullest)
    if not sizes[newest]:
        return None
    return [
        Traffic(edges, rows(part, newest), rows(part, fullest), sizes[newest] / volume) for part in range(len(parts))
    ]


def daily_volume(cohorts: Cohorts, now: int, held: int) -> float | None:
    """The predictions of the newest whole day, or of a later one that had more. So an outage does not lower it.

    None until a day has passed since the last break, and once the last day of predictions starts to expire.
    If less than a day is `held`, that stands for one.
    """
    sizes = cohorts.between(0, now + 1).sizes.sum(axis=1)
    day, busy, present = max(round(min(DAY, held) / cohorts.width), 1), np.flatnonzero(sizes), len(sizes) - 1
    resumptions = busy[np.diff(busy, prepend=-np.inf) > TUNING.longest_silence * max(DAY / cohorts.width, 1)]
    if not len(busy) or resumptions[-1] + 0.95 * day > present or busy[-1] + 1 < day:
        return None
    usual = np.bincount(busy % day, sizes[busy], day) / sizes.sum()  # by time of day
    # A day does not end in a rush, where it could take in a late batch and the next early one, or neither.
    nearby = np.convolve(np.tile(usual, 3), np.ones(day // 2 + 1), "same")[day : 2 * day]
    ends = min(busy[-1] + 1 + day // 2, present) - np.arange(day)
    today = ends[np.argmax(nearby[ends % day] <= TUNING.rush)]
    ages = (today - 1 - busy) // day + 1  # in days; day 0 is still filling
    totals, covered = np.bincount(ages, sizes[busy]), np.bincount(ages, usual[busy % day])
    days = np.flatnonzero(totals[1:])[: TUNING.most_days] + 1
    oldest = min(days[covered[days] >= TUNING.whole], default=days.max(initial=0))
    return float(totals[: oldest + 1].max()) * DAY / (day * cohorts.width)
