"""When a model's predictions and labels came, over all its versions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints, Mask, tail_sums
from monitor.counts.cohorts import SIDES
from monitor.counts.histogram import UNLABELLED
from monitor.counts.sums import Sums
from monitor.labels.delays import DelayCurves

_TELLING_LABELS = 8
_NEWS = 16


@dataclass(frozen=True)
class Arrived:
    """Bounds on the share of each cohort's labels that have come."""

    least: Floats  # [outcome, cohort]
    most: Floats
    in_step: Mask  # [outcome, outcome]: the two come together, so their shares are equal, whatever they are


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

    def has_news(self, since: int, origin: int) -> bool:
        """Whether the count from `origin` of labels that are positive or flagged has passed another few since then."""
        first, middle, last = self.starts.searchsorted([origin, since, self.now])
        return bool(self.labels[first:last, 1:].sum() // _NEWS > self.labels[first:middle, 1:].sum() // _NEWS)

    def last_end(self, counts: Array) -> int:
        """The end of the last stretch that has any; the start of the first if none has."""
        busy = np.flatnonzero(counts)
        return int(self.starts[0]) + (int(busy[-1]) + 1 if len(busy) else 0) * self.width

    def extent(self, counts: Array) -> int:
        """From the start of the first stretch that has any to the end of the last."""
        return self.last_end(counts) - int(self.starts[np.argmax(counts > 0)])

    def longest_gap(self, counts: Array) -> int:
        """Between two stretches that have any."""
        return int(np.diff(np.flatnonzero(counts)).max(initial=1) - 1) * self.width

    def lumpiness(self) -> Floats:
        """[outcome]: the mean silence before a label. It is a day for nightly dumps, and none for a steady feed."""
        labels, first = self.labels[: len(self.starts)], np.argmax(self.predictions > 0)
        numbers = np.arange(len(labels))[:, None]
        last_busy = np.maximum.accumulate(np.where(labels > 0, numbers, first - 1), axis=0)
        silences = np.maximum(numbers[1:] - last_busy[:-1] - 1, 0)
        return (silences * labels[1:]).sum(axis=0) / np.maximum(labels.sum(axis=0), 1) * self.width  # type: ignore[no-any-return]

    def arrived(self, curves: DelayCurves, lumpiness: Floats) -> Arrived:
        """The least is by a cohort's youngest prediction, and labels from before now. The most is by its oldest, and by
        the newest label read, which in a backlog is ahead of now. A dump also brings labels that are not yet due.
        """
        busy_ends = self.starts[0] + (self.labels > 0) * (np.arange(len(self.labels))[:, None] + 1) * self.width
        heard = self._heard_to(busy_ends[: len(self.starts)].max(axis=0), lumpiness)
        newest = np.maximum(busy_ends.max(axis=0), heard)
        heard = np.minimum(heard, self.now) - self.width * self.silence_is_negative  # it may have died in that stretch
        youngest = heard[:, None] - np.minimum(self.starts + self.width, self.now)
        oldest = (newest + lumpiness).astype(np.int64)[:, None] - self.starts

        # Two feeds are in step unless one has had a telling number of labels since the other's last.
        since = tail_sums(self.labels, axis=0)
        missed = np.vstack([since, np.zeros_like(since[:1])])[(newest - self.starts[0]) // self.width]
        due = missed * since[0][:, None] / np.maximum(since[0], 1)  # [silent outcome, other outcome]
        in_step = curves.alike & (np.maximum(due, due.T) < _TELLING_LABELS)

        # With too few labels to learn from, a cohort counts once it has settled, or has nothing left to wait for.
        complete = (youngest >= self.horizon) | (self._unlabelled.T == 0).repeat(2, axis=0)
        return Arrived(np.where(curves.known, curves.at_least(youngest), complete), curves.at_most(oldest), in_step)

    @cached_property
    def _unlabelled(self) -> Ints:
        """[cohort, side]"""
        return np.asarray(self.cohorts.rows[..., UNLABELLED].sum(axis=0))

    def _heard_to(self, last: Ints, lumpiness: Floats) -> Ints:
        """[outcome]: the time to which its feed has reported, given the end of the last stretch with such a label.

        While labels of its side keep coming, an outcome that is silent for longer than usual is not happening.
        If they stop though predictions wait for them, the side's feed has stalled, and its cohorts stop ageing.
        """
        of_side = last.reshape(len(SIDES), -1).max(axis=1)
        waiting = (self._unlabelled * (self.starts[:, None] >= of_side)).sum(axis=0) >= _TELLING_LABELS
        alive_to = np.where(waiting & (not self.silence_is_negative), of_side, last.max()).repeat(2)
        heard_to: Ints = np.maximum(last, alive_to - (2 * lumpiness).astype(np.int64))
        return heard_to
