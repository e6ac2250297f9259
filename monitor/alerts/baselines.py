"""What is remembered of each measure of each series: its baseline, and whether it has dropped from that."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from monitor.alerts.sequential import TUNING, lowered
from monitor.counts.arrays import Array, Floats, Ints, Mask
from monitor.labels.trials import share


@dataclass
class Baselines:
    """Arrays by [measure, series]. The ledger forgets, so what came before `start` is summed up here."""

    start: Floats  # the time from which blocks are tested
    baseline: Floats  # good and bad, along one more axis in front
    slump: Floats  # likewise: the latest expired periods, while together they lie under the baseline
    slump_start: Floats
    between: Floats  # these two are the moments of `Overdispersion`, along one more axis in front
    within: Floats
    drop: Floats  # in log-odds, while firing; the baseline is frozen then. Otherwise 0
    moved: Floats  # 1 if the threshold has moved since it fired

    @classmethod
    def blank(cls, measures: int, series: int) -> "Baselines":
        start, slump_start, drop, moved = np.zeros((4, measures, series))
        baseline, slump = np.zeros((2, 2, measures, series))
        between, within = np.zeros((2, 3, measures, series))
        return cls(start, baseline, slump, slump_start, between, within, drop, moved)

    @classmethod
    def load(cls, saved: dict[str, list[Any]]) -> "Baselines":
        return cls(**{name: np.array(nested) for name, nested in saved.items()})

    def save(self) -> dict[str, list[Any]]:
        return {name: array.tolist() for name, array in vars(self).items()}

    def rearranged(self, own: list[tuple[str, str]], wanted: list[tuple[str, str]]) -> "Baselines":
        """For other segments than its own. New ones are blank."""
        if own == wanted:
            return self
        place_of = {segment: place for place, segment in enumerate(own)}
        places = [place_of.get(segment, -1) for segment in wanted]
        known = np.array(places) >= 0
        return Baselines(**{name: array[..., places] * known for name, array in vars(self).items()})

    def of(self, series: Ints) -> "Baselines":
        return Baselines(**{name: array[..., series] for name, array in vars(self).items()})

    @classmethod
    def joined(cls, parts: list["Baselines"]) -> "Baselines":
        """Each part has the whole series first, and then some of the segments."""
        return cls(**{name: with_one_whole([getattr(part, name) for part in parts]) for name in vars(parts[0])})

    @property
    def firing(self) -> Mask:
        return self.drop > 0

    def forget(self, which: Array) -> None:
        """The baseline is learned again from the blocks that are held. The overdispersion is kept."""
        self.baseline, self.slump, self.drop, self.moved = (
            np.where(which, 0, array) for array in (self.baseline, self.slump, self.drop, self.moved)
        )

    def note_move(self, which: Mask, tuned_since: Floats) -> None:
        """Counts at another threshold are no baseline for this one, nor are those from before the change that it
        follows. A drop must still be made good. Both arguments are by series.
        """
        self.forget(which & ~self.firing)
        self.start = np.where(which & ~self.firing, np.maximum(self.start, tuned_since), self.start)
        self.moved = np.where(which, self.firing, self.moved)

    def accept(self, since: int) -> None:
        self.forget(np.array(True))
        self.start = np.full_like(self.start, since)

    def inherit(self, earlier: "Baselines", which: Mask) -> None:
        for name in ("baseline", "between", "within"):
            setattr(self, name, np.where(which, getattr(earlier, name), getattr(self, name)))

    def for_a_successor(self) -> "Baselines":
        blank = Baselines.blank(*self.start.shape)
        return replace(blank, baseline=self.baseline, between=self.between, within=self.within)

    def remember(self, expired: Floats, which: Mask, period: int, memory: int) -> None:
        """Add the period that begins at `start` to the baseline, which fades as it grows.

        As in Page's CUSUM, a run of low periods is kept apart until it has been made up for. So a drop that takes
        longer to show than predictions are held is still seen, and does not become the baseline meanwhile.
        """
        self.slump_start = np.where(self.slump.any(axis=0), self.slump_start, self.start)
        slump = self.slump + which * expired
        size, low = self.baseline.sum(axis=0), share(slump) < lowered(share(self.baseline), TUNING.sizes[0] / 2)
        over = which & ~(low & (slump.sum(axis=0) < TUNING.longest_slump * size))
        kept = np.exp(-(self.start + period - self.slump_start) / memory * (size > TUNING.scant_baseline))
        self.baseline, self.slump = np.where(over, self.baseline * kept + slump, self.baseline), slump * ~over


def with_one_whole(parts: list[Floats]) -> Floats:
    """Join along the last axis, which is the series. Every part begins with the same whole series."""
    return np.concatenate([parts[0], *(part[..., 1:] for part in parts[1:])], axis=-1)
