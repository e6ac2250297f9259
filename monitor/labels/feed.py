"""When a model's predictions and labels came, over all its versions."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints, Mask, tail_sums
from monitor.counts.cohorts import SIDES
from monitor.counts.histogram import UNLABELLED
from monitor.counts.sums import Sums

_TELLING_LABELS = 8
NEWS = 16  # labels that are positive or flagged
_A_DUMP = 3  # labels in one cohort's time


@dataclass(frozen=True)
class Feed:
    """From the oldest cohort held to the last that started before now."""

    now: int
    horizon: int
    silence_is_negative: bool
    starts: Ints  # [cohort]
    width: int
    cohorts: Sums  # [version, cohort, side, class]
    labels: Ints  # [stretch, outcome]: by the label's own time, in the cohorts' stretches and on past now

    @cached_property
    def sizes(self) -> Ints:
        """[version, cohort]"""
        return self.cohorts.rows.sum(axis=(2, 3))  # type: ignore[no-any-return]

    @cached_property
    def predictions(self) -> Ints:
        """[cohort]"""
        return self.sizes.sum(axis=0)  # type: ignore[no-any-return]

    @cached_property
    def all_labels(self) -> Ints:
        """[cohort]: the labels that came during it."""
        return self.labels[: len(self.starts)].sum(axis=1)  # type: ignore[no-any-return]

    def news(self, start: int, end: int | None = None) -> int:
        """The labels that are positive or flagged between two times. With no end, also those ahead of now."""
        first, last = self.starts.searchsorted([start, end or start])
        return int(self.labels[first : None if end is None else last, 1:].sum())

    def has_news(self, since: int, origin: int) -> bool:
        """Whether their count from `origin` has passed another few since then."""
        return self.news(origin, self.now) // NEWS > self.news(origin, since) // NEWS

    def last_end(self, counts: Array) -> int:
        """The end of the last stretch that has any; the start of the first if none has."""
        busy = counts.nonzero()[0]
        return int(self.starts[0]) + (int(busy[-1]) + 1 if len(busy) else 0) * self.width

    def extent(self, counts: Array) -> int:
        """From the start of the first stretch that has any to the end of the last."""
        return self.last_end(counts) - int(self.starts[(counts > 0).argmax()])

    def longest_gap(self, counts: Array) -> int:
        """Between two stretches that have any."""
        busy = counts.nonzero()[0]
        return int((busy[1:] - busy[:-1]).max(initial=1) - 1) * self.width

    def normal_silence(self, counts: Array, period: int, expected: int = 0) -> int:
        """Twice the longest gap, held or `expected`. Until the counts span two periods, a nightly batch is assumed."""
        return 2 * (max(self.longest_gap(counts), expected, period * (self.extent(counts) < 2 * period)) + self.width)

    @cached_property
    def lumpiness(self) -> Floats:
        """[outcome]: the mean silence before a label. It is a day for nightly dumps, and none for a steady feed."""
        labels, first = self.labels[: len(self.starts)], np.argmax(self.predictions > 0)
        return np.asarray(
            (_silences(labels, first) * labels).sum(axis=0) / np.maximum(labels.sum(axis=0), 1) * self.width
        )

    @cached_property
    def dump_periods(self) -> Floats:
        """[outcome]: the time between dumps, or 0. Dumped labels mostly follow a silence, several at once."""
        labels = self.labels[: len(self.starts) + 1]
        silences, periods = _silences(labels, len(labels)), np.zeros(labels.shape[1])
        for outcome in np.flatnonzero(2 * (labels * (silences > 0)).sum(axis=0) > labels.sum(axis=0)):
            busy = labels[:, outcome] > 0
            if median((sizes := labels[busy, outcome]).tolist()) >= _A_DUMP:
                usual = np.quantile(silences[busy, outcome], 0.5, weights=sizes, method="inverted_cdf")
                periods[outcome] = (usual + 1) * self.width
        return periods

    def as_if_steady(self, now: int) -> Floats:
        """[outcome]: when a steady feed would have brought as many labels as have come.

        Delays include the wait for a dump, which is half a period on average. So just after one the labels are that
        much ahead, and then they fall behind.
        """
        last_dump = self._ends[: len(self.starts) + 1].max(axis=0) - self.width / 2
        return np.where(self.dump_periods > 0, last_dump + self.dump_periods / 2, now)

    @cached_property
    def heard_to(self) -> Ints:
        """[outcome]: the time to which its feed has reported.

        While labels of its side keep coming, an outcome that is silent for longer than usual is not happening.
        If they stop though predictions wait for them, the side's feed has stalled, and its cohorts stop ageing.
        """
        last = self._ends[: len(self.starts)].max(axis=0)
        of_side, unlabelled = last.reshape(len(SIDES), -1).max(axis=1), self.cohorts.rows[..., UNLABELLED].sum(axis=0)
        waiting = (unlabelled * (self.starts[:, None] >= of_side)).sum(axis=0) >= _TELLING_LABELS
        alive_to = np.where(waiting & (not self.silence_is_negative), of_side, last.max()).repeat(2)
        return np.asarray(np.maximum(last, alive_to - (2 * self.lumpiness).astype(np.int64)))

    @cached_property
    def newest_label(self) -> Ints:
        """[outcome]: like `heard_to`, but with the labels that are ahead of now."""
        return np.asarray(np.maximum(self._ends.max(axis=0), self.heard_to))

    @property
    def keeping_pace(self) -> Mask:
        """[outcome, outcome]: whether neither has had a telling number of labels since the other's last."""
        since = tail_sums(self.labels, axis=0)
        missed = np.vstack([since, np.zeros_like(since[:1])])[(self.newest_label - self.starts[0]) // self.width]
        due = missed * since[0][:, None] / np.maximum(since[0], 1)  # [silent outcome, other outcome]
        return np.asarray(np.maximum(due, due.T) < _TELLING_LABELS)

    @cached_property
    def _ends(self) -> Ints:
        """Like `labels`: the end of that time if any came in it, else the start of the first."""
        return np.asarray(self.starts[0] + (self.labels > 0) * (np.arange(len(self.labels))[:, None] + 1) * self.width)


def _silences(labels: Ints, first: int | np.integer[Any]) -> Ints:
    """For counts by [time, outcome]: how many times in a row had none before each, since the earlier of `first` and
    the first that had any."""
    times = np.arange(len(labels))[:, None]
    start = np.minimum(first, np.argmax(labels > 0, axis=0)) - 1
    last_busy = np.maximum.accumulate(np.vstack([start, np.where(labels > 0, times, start)]), axis=0)[:-1]
    return np.asarray(np.maximum(times - last_busy - 1, 0))
