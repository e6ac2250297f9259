"""Detectors of a drop in recall, each run on many streams of labelled positives at once.

A stream is a boolean array: whether each positive was caught. A detector gives the positions at which it fires.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from monitor.alerts.baselines import Baselines
from monitor.alerts.drop_test import DropTest
from monitor.config.model import ModelConfig
from monitor.config.times import HOUR
from monitor.counts.arrays import Ints, Mask
from monitor.labels.trials import Trials
from monitor.window.cadence import Cadence
from monitor.window.spans import tuned_span
from simulations.incidents import Run, Story, day_of, step

A_DAY = 500
REFERENCE = 10 * A_DAY
MODEL = ModelConfig.model_validate({"threshold": 0.5, "horizon": "1d", "windows": ["7d"], "bucket": "1h"})

Alarms = list[list[int]]
"""By stream: how many positives had been seen at each alarm."""


@dataclass(frozen=True)
class Streams:
    caught: Mask  # [stream, positive]

    @classmethod
    def draw(cls, seed: int, count: int, length: int, *, after: float = 0.8, daily_sd: float = 0) -> "Streams":
        """Recall is 0.80 for ten days, and then `after`. `daily_sd` is the standard deviation of a day's recall."""
        random, positions = np.random.default_rng(seed), np.arange(length)
        daily = random.normal(0, daily_sd, (count, length // A_DAY + 1))[:, positions // A_DAY]
        return cls(random.random((count, length)) < np.where(positions < REFERENCE, 0.8, after) + daily)


def monitor(streams: Streams) -> Alarms:
    """The engine's own detector, on the blocks that it would hold at each hour if labels came at once."""
    count, length = streams.caught.shape
    seen = np.arange(length * 24 // A_DAY + 1) * A_DAY // 24  # by hour
    caught = np.pad(streams.caught.cumsum(axis=1), ((0, 0), (1, 0)))[None, :, seen]
    cadence, baselines = Cadence.of(MODEL), Baselines.blank(1, count)
    alarms: Alarms = [[] for _ in range(count)]
    for hour in range(1, len(seen)):
        oldest = tuned_span(MODEL, hour * HOUR).start
        starts = np.arange(max(oldest, 0), hour * HOUR, HOUR)
        edges = np.append(starts[cadence.block_cuts(starts)], hour * HOUR)
        good = np.diff(caught[..., edges // HOUR]).astype(np.float64)
        counts, quiet = np.array([good, np.diff(seen[edges // HOUR]) - good]), ~baselines.firing[0]
        test = DropTest(baselines, Trials(edges, counts, counts), cadence.period)
        test.test(least_evidence=np.ones(count))
        test.fold(oldest + cadence.notice, cadence.memory)
        for stream in np.flatnonzero(quiet & baselines.firing[0]):
            alarms[stream].append(int(seen[hour]))
    return alarms


def adwin(streams: Streams) -> Alarms:
    return [list(adwin_drops(stream)) for stream in streams.caught]


def adwin_drops(caught: Mask | Ints) -> Iterator[int]:
    """River's ADWIN with its defaults. It also reports rises, which are not counted against it."""
    from river.drift import ADWIN

    detector = ADWIN()
    for position, value in enumerate(caught.tolist(), 1):
        before = detector.estimation if detector.width else 0
        detector.update(value)
        if detector.drift_detected and detector.estimation < before:
            yield position


def chunks(streams: Streams) -> Alarms:
    """As in NannyML: daily chunks, against the mean of the first ten less three of their standard deviations."""
    count, length = streams.caught.shape
    recall = streams.caught[:, : length // A_DAY * A_DAY].reshape(count, -1, A_DAY).mean(axis=2)
    reference, later = np.split(recall, [REFERENCE // A_DAY], axis=1)
    low = later < (reference.mean(axis=1) - 3 * reference.std(axis=1))[:, None]
    return [(REFERENCE + (np.flatnonzero(days) + 1) * A_DAY).tolist() for days in low]


DETECTORS: dict[str, Callable[[Streams], Alarms]] = {
    "threshold-monitor": monitor,
    "River's ADWIN": adwin,
    "three-sigma chunks": chunks,
}


def mean_delay(alarms: Alarms, length: int) -> float:
    """In positives after the drop. A stream with no alarm counts in full, and one that fired before it not at all."""
    return float(
        np.mean([(each[0] if each else length) - REFERENCE for each in alarms if not each or each[0] > REFERENCE])
    )


def alarmed(alarms: Alarms) -> float:
    """The percentage of streams with any alarm."""
    return 100 * float(np.mean([bool(each) for each in alarms]))


def days_to_fire(seed: int, *, late: bool) -> float:
    """From a drop on day 10; negative for a false alarm. Late labels take 4 hours if flagged, and else 3 days."""
    story = Story(15, 2 * A_DAY, recall=step(10, 0.8, 0.6))
    if late:
        story.delay = lambda cases: cases.exponential(np.where(cases.flagged, 4 / 24, 3))
    run = Run(story, seed, horizon="30d" if late else "1d").play(every=HOUR, stop_at="recall_drop")
    return day_of(run.firing["recall_drop"].fired_at) - 10 if "recall_drop" in run.firing else 5
