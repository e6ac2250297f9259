"""One look at the tracks, with the blocks that are held now."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from monitor.alerts import sequential
from monitor.alerts.baselines import Baselines
from monitor.alerts.overdispersion import FREEDOM, Overdispersion
from monitor.alerts.sequential import DROPS, before_each, from_each, log_odds, lowered, share
from monitor.alerts.trials import Counts, Trials
from monitor.counts.arrays import Array, Floats, Ints, Mask
from monitor.labels.recurrence import Recurrence

_RETURN_EVIDENCE = 5.0
_LEAST_TRIALS = 20


class DropTest:
    """Its steps change the tracks: first `test`, then `fold`.

    A change may have begun at the start of the slump or of any block. Those are the candidates, in that order.
    """

    def __init__(
        self, tracks: Baselines, trials: Trials, edges: Ints, period: int, recurrence: Recurrence | None = None
    ) -> None:
        """Block `i` runs from `edges[i]` to the next."""
        self._tracks, self._trials, self._edges, self._period = tracks, trials, edges, period
        self._starts, self._recurrence = edges[:-1], recurrence
        tested = self._starts >= tracks.start[..., None]
        held = trials.where(tested)
        self._wobble = Overdispersion.of(held, self._starts // period - self._starts[0] // period)

        # By candidate.
        self._period_of = np.append(0, self._wobble.period_of)
        self._lengths = _prepend(np.where(tracks.slump.any(axis=0), period, 0), np.diff(edges) * tested)
        self._harsh = Counts(*map(_prepend, tracks.slump, held.harsh))
        self._before = before_each(self._harsh, Counts(*tracks.baseline))
        self._after = from_each(Counts(*map(_prepend, tracks.slump, held.lenient)))

    def test(self, least_fall: Floats, least_evidence: Floats) -> None:
        """Resolve the drops that have been made good, and fire for new ones.

        The least fall is by measure, as a share of the baseline. The least evidence is by series.
        """
        was_firing = self._tracks.firing
        if was_firing.any():
            self._resolve()
        self._fire(~was_firing, least_fall, least_evidence)

    def fold(self, before: int, memory: int) -> None:
        """Sum up the whole periods that start before a time, as they are about to expire. Older sums fade."""
        tracks, period = self._tracks, self._period
        end = min(-(-before // period), int(self._edges[-1]) // period) * period
        which = ~tracks.firing & (tracks.start < end)
        if not which.any():
            return
        expired = self._held_until(end)
        periods = max(end // period - int(self._starts[0]) // period, 0)
        fading = np.where(which & expired.any(axis=0), 1 - period / memory, 1)
        tracks.between = tracks.between * fading + which * self._wobble.between[..., :periods].sum(axis=3)
        tracks.within = tracks.within * fading
        tracks.remember(expired, which & expired.any(axis=0), period, memory)
        tracks.start = np.where(which, end, tracks.start)

    def bequest(self) -> Baselines:
        """What a later version starts with: the frozen baseline, or else mostly this version's own record."""
        tracks = self._tracks
        own, old = self._held_until(np.inf) * ~tracks.firing, tracks.baseline + tracks.slump
        size = own.sum(axis=0)
        kept = np.where(size > _LEAST_TRIALS, size / np.maximum(old.sum(axis=0), size + 1e-9), 1)
        return replace(
            tracks,
            baseline=own + kept * old,
            between=tracks.between * kept + self._wobble.between.sum(axis=3) * ~tracks.firing,
            within=tracks.within * kept + self._wobble.within.sum(axis=3) * ~tracks.firing,
        )

    def around(self, time: float) -> tuple[Counts, Counts]:
        """Every track's totals before a time, and of the blocks held after it, as best estimated."""
        later, tracks = self._starts >= time, self._tracks
        after = np.maximum(np.add(self._trials.lenient, self._trials.harsh) @ later / 2, 0)
        slump = tracks.slump * (tracks.slump_start < time)
        return Counts(*(tracks.baseline + slump + self._held_until(time))), Counts(*after)

    def _held_until(self, end: float) -> Floats:
        """Good and bad, from each track's start."""
        inside = (self._starts >= self._tracks.start[..., None]) & (self._starts < end)
        return np.array([np.maximum((each * inside).sum(axis=2), 0) for each in self._trials.harsh])

    @cached_property
    def _inflation(self) -> Floats:
        before, after = self._before, self._after
        pooled, late = share(Counts(before.good + after.good, before.bad + after.bad)), share(after)
        spread = np.maximum(pooled * (1 - pooled), late * (1 - late))
        daily, hourly = self._wobble.variances(self._tracks.between, self._tracks.within)
        sizes = before.good + before.bad, after.good + after.bad
        inflation = self._wobble.inflation(
            spread * daily[..., self._period_of], spread * hourly[..., self._period_of], *sizes
        )
        if self._recurrence:  # adjacent periods share their ids, so the wobble does not show this
            starts = _prepend(self._tracks.slump_start, np.broadcast_to(self._starts, inflation[..., 1:].shape))
            inflation += self._recurrence.repeats(self._edges[-1] - starts)
        return inflation

    def _fire(self, quiet: Mask, least_fall: Floats, least_evidence: Floats) -> None:
        tracks = self._tracks
        lengths = self._lengths * (self._before.good >= _LEAST_TRIALS / 2)  # there must be a baseline to drop from
        record = tracks.between[FREEDOM, ..., None] + self._wobble.between[FREEDOM].cumsum(axis=2)
        evidence = sequential.drop_evidence(self._before, self._after, self._inflation)
        statistic = sequential.shiryaev_roberts(evidence, lengths, record[..., self._period_of])
        fires = quiet & (statistic >= least_evidence)
        if not fires.any():
            return
        likeliest = np.where(lengths > 0, evidence.max(axis=0), -np.inf).argmax(axis=2)
        before, after = _at(self._before, likeliest), _at(self._after, likeliest)
        drop = log_odds(before) - log_odds(after)
        fires &= (drop > 0) & (share(after) <= share(before) * (1 - least_fall[:, None]))
        tracks.start = np.where(
            fires, np.where(likeliest, self._starts[likeliest - 1], tracks.slump_start), tracks.start
        )
        tracks.baseline, tracks.slump = np.where(fires, before, tracks.baseline), tracks.slump * ~fires
        tracks.drop = np.where(fires, drop, tracks.drop)

    def _resolve(self) -> None:
        """When the latest blocks are clearly nearer the baseline than halfway down.

        With few labels that may never be clear. Then it is enough that the drop's start has expired, and that all
        that is held is at the baseline.
        """
        tracks, after = self._tracks, from_each(self._harsh)
        baseline = np.clip(share(Counts(*tracks.baseline)), 1e-9, 1 - 1e-9)[..., None]
        halfway = np.maximum(tracks.drop / 2, DROPS[0])[..., None]
        evidence = sequential.return_evidence(after, baseline, halfway, self._inflation)[..., 1:]
        near = (share(after) >= lowered(baseline, halfway / 2)) & (after.good + after.bad >= _LEAST_TRIALS)
        clear = evidence.max(axis=2) >= _RETURN_EVIDENCE
        back = tracks.firing & (clear | (near[..., 0] & (tracks.start < self._starts[0])))
        tracks.start = np.where(back, np.maximum(self._starts[evidence.argmax(axis=2)], tracks.start), tracks.start)
        tracks.drop = np.where(back, 0, tracks.drop)
        tracks.forget(back & (tracks.moved > 0))


def _prepend(first: Array, by_block: Array) -> Floats:
    return np.concatenate([first[..., None], by_block], axis=2)


def _at(counts: Counts, candidate: Ints) -> Counts:
    return Counts(*(np.take_along_axis(each, candidate[..., None], axis=2)[..., 0] for each in counts))
