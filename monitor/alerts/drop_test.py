"""One look for drops and returns, with the baselines and the blocks that are held now."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from monitor.alerts import sequential
from monitor.alerts.baselines import Baselines
from monitor.alerts.overdispersion import FREEDOM, Overdispersion
from monitor.alerts.sequential import TUNING, log_odds, lowered
from monitor.counts.arrays import Array, Floats, Mask, tail_sums
from monitor.labels.recurrence import Recurrence
from monitor.labels.trials import GOOD, Trials, share


class DropTest:
    """Its steps change the baselines: first `test`, then `fold`.

    A change may have begun at the start of the slump or of any block. Those are the candidates, in that order.
    What came before one is counted harshly, and what came after it leniently, so that late labels raise no alarm.
    """

    def __init__(self, baselines: Baselines, trials: Trials, period: int, recurrence: Recurrence | None = None) -> None:
        self.baselines, self._trials, self._period, self._recurrence = baselines, trials, period, recurrence
        self._starts, self._now = trials.edges[:-1], int(trials.edges[-1])
        tested = self._starts >= baselines.start[..., None]
        held, period_of = trials.where(tested), self._starts // period - self._starts[0] // period
        self._dispersion = Overdispersion.of((held.lenient + held.harsh) / 2, period_of)

        # By candidate.
        self._period_of = np.append(0, period_of)
        self._began = _prepend(baselines.slump_start, np.broadcast_to(self._starts, tested.shape))
        self._lengths = _prepend(np.where(baselines.slump.any(axis=0), period, 0), np.diff(trials.edges) * tested)
        self._harsh = _prepend(baselines.slump, held.harsh)
        earlier = self._harsh.cumsum(axis=-1) - self._harsh + baselines.baseline[..., None]
        self._before = np.maximum(earlier, 0) + 0.5  # Jeffreys' prior
        self._after = np.maximum(tail_sums(_prepend(baselines.slump, held.lenient), axis=-1), 0)

    def test(self, least_evidence: Floats) -> None:
        """Resolve the drops that have been made good, and fire for new ones. The least evidence is by series."""
        was_firing = self.baselines.firing
        if was_firing.any():
            self._resolve()
        self._fire(~was_firing, least_evidence)

    def fold(self, before: int, memory: int) -> None:
        """Sum up the whole periods that start before a time, as they are about to expire. Older sums fade."""
        baselines, period = self.baselines, self._period
        end = min(-(-before // period), self._now // period) * period
        which = ~baselines.firing & (baselines.start < end)
        if not which.any():
            return
        expired, periods = self._held_until(end), max(end // period - int(self._starts[0]) // period, 0)
        fading = np.where(which & expired.any(axis=0), 1 - period / memory, 1)
        baselines.between = baselines.between * fading + which * self._dispersion.between[..., :periods].sum(axis=3)
        baselines.within = baselines.within * fading
        baselines.remember(expired, which & expired.any(axis=0), period, memory)
        baselines.start = np.where(which, end, baselines.start)

    def for_a_successor(self) -> Baselines:
        """The frozen baseline, or else this version's own record and at most as much again of what came before."""
        baselines, quiet = self.baselines, ~self.baselines.firing
        own, old = self._held_until(np.inf) * quiet, baselines.baseline + baselines.slump
        size = own.sum(axis=0)
        kept = np.where(size > TUNING.least_trials, size / np.maximum(old.sum(axis=0), size + 1e-9), 1)
        between = baselines.between * kept + self._dispersion.between.sum(axis=3) * quiet
        within = baselines.within * kept + self._dispersion.within.sum(axis=3) * quiet
        return replace(baselines, baseline=own + kept * old, between=between, within=within)

    def around(self, time: float) -> tuple[Floats, Floats]:
        """The counts before a time, and those held after it, as best estimated."""
        after = np.maximum((self._trials.lenient + self._trials.harsh) @ (self._starts >= time) / 2, 0)
        slump = self.baselines.slump * (self.baselines.slump_start < time)
        return self.baselines.baseline + slump + self._held_until(time), after

    def _held_until(self, end: float) -> Floats:
        inside = (self._starts >= self.baselines.start[..., None]) & (self._starts < end)
        return np.asarray(np.maximum((self._trials.harsh * inside).sum(axis=-1), 0))

    @cached_property
    def _inflation(self) -> Floats:
        """By candidate: the variance of the change, over the binomial's."""
        pooled, late = share(self._before + self._after), share(self._after)
        spread = np.maximum(pooled * (1 - pooled), late * (1 - late))
        variances = self._dispersion.variances(self.baselines.between, self.baselines.within)
        daily, hourly = (spread * each[..., self._period_of] for each in variances)
        inflation = self._dispersion.inflation(daily, hourly, self._before.sum(axis=0), self._after.sum(axis=0))
        # Adjacent periods share their recurring ids, so the differences between them do not show those.
        return inflation + (self._recurrence.repeats(self._now - self._began) if self._recurrence else 0)

    def _fire(self, quiet: Mask, least_evidence: Floats) -> None:
        baselines = self.baselines
        lengths = self._lengths * (self._before[GOOD] >= TUNING.least_trials / 2)
        record = baselines.between[FREEDOM, ..., None] + self._dispersion.between[FREEDOM].cumsum(axis=2)
        evidence = sequential.drop_evidence(self._before, self._after, self._inflation)
        fires = quiet & (sequential.shiryaev_roberts(evidence, lengths, record[..., self._period_of]) >= least_evidence)
        if not fires.any():
            return
        likeliest = (..., *np.indices(fires.shape), np.where(lengths > 0, evidence.max(axis=0), -np.inf).argmax(axis=2))
        before, after = self._before[likeliest], self._after[likeliest]
        drop, least_falls = log_odds(before) - log_odds(after), np.array(TUNING.least_falls)[: len(fires), None]
        fires &= (drop > 0) & (share(after) <= share(before) * (1 - least_falls))
        baselines.start = np.where(fires, self._began[likeliest], baselines.start)
        baselines.baseline, baselines.slump = np.where(fires, before, baselines.baseline), baselines.slump * ~fires
        baselines.drop = np.where(fires, drop, baselines.drop)

    def _resolve(self) -> None:
        """When the latest blocks are clearly nearer the baseline than halfway down.

        With few labels that may never be clear. Then it is enough that the drop's start has expired, and that all
        that is held is nearer.
        """
        baselines, after = self.baselines, np.maximum(tail_sums(self._harsh[..., 1:], axis=-1), 0)
        level = np.clip(share(baselines.baseline), 1e-9, 1 - 1e-9)[..., None]
        halfway = np.maximum(baselines.drop / 2, TUNING.sizes[0])[..., None]
        evidence = sequential.return_evidence(after, level, halfway, self._inflation[..., 1:])
        nearer = ((share(after) >= lowered(level, halfway / 2)) & (after.sum(axis=0) >= TUNING.least_trials))[..., 0]
        clear = evidence.max(axis=2) >= TUNING.return_evidence
        back = baselines.firing & (clear | (nearer & (baselines.start < self._starts[0])))
        baselines.start = np.maximum(back * self._starts[evidence.argmax(axis=2)], baselines.start)
        baselines.drop = np.where(back, 0, baselines.drop)
        baselines.forget(back & (baselines.moved > 0))


def _prepend(first: Array, by_block: Array) -> Floats:
    return np.concatenate([first[..., None], by_block], axis=-1)
