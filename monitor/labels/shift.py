"""What a shift in the scores may mean, before its labels can tell. Scores alone cannot say which reading is right."""

from dataclasses import dataclass
from statistics import median
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from monitor.config.times import format_time
from monitor.counts.arrays import Array, Floats, Mask, tail_sums
from monitor.counts.confusion import defined, ratio
from monitor.counts.histogram import POSITIVES, UNLABELLED
from monitor.labels.latest import LatestStretch

Explanation = Literal["scale", "traffic"]

_LEAST_POSITIVES = 30  # before the shift, to tell what its scores meant
_TELLING_ODDS = np.log(100)
_NEARBY = np.exp(np.linspace(-2, 2, 9))  # factors in the odds of a flag
_Z_RANK = 2.5
_POSITIVES_A_STEP = 10  # of the curve of chances


class Expected(Struct, frozen=True):
    precision: float | None
    recall: float | None


class Outlook(Struct, frozen=True):
    """Under one reading."""

    in_force: Expected
    restoring: Expected


class Shift(Struct, frozen=True, kw_only=True):
    since: str
    flag_rate_before: float  # as it was served
    flag_rate: float  # at the threshold in force
    restoring: float  # the threshold that gives the earlier flag rate again
    scale: Outlook | None = None  # if only the scale moved, so that each rank means what it did
    traffic: Outlook | None = None  # if the traffic is different, and each score means what it did
    favoured: Explanation | None = None  # by the labels since, at odds of 100 to 1


def shift_before(stretch: LatestStretch) -> Shift | None:
    """Against the latest earlier segment whose labels are known. None if the scores have not changed, or have now
    lasted longer than that did: it may be a fault that ended, whose own past has expired.
    """
    *earlier, last = stretch.extent.segments
    if not earlier:
        return None
    slots, estimator = stretch.slots, stretch.estimator
    places, positives = np.arange(len(slots.starts)), slots.sums.rows[:, POSITIVES].sum(axis=1)
    lasting = [each for each in earlier if len(each) * slots.width >= estimator.statistics.cadence.period] or earlier
    known = [each for each in lasting if positives[each.start : each.stop].sum() >= _LEAST_POSITIVES]
    if len(segment := (known or lasting)[-1]) < len(last):
        return None
    before, since = stretch.over((places >= segment.start) & (places < segment.stop)), places >= last.start
    after = stretch.since_the_shift.histogram
    old, new = (_Scores.of(each.edges, each.rows.sum(axis=0)) for each in (before.histogram, after))

    served = float(estimator.in_force_at(slots.starts[[segment.stop - 1]])[0])
    rate = old.flag_rate(served)
    restoring = _restoring(old, new, served, estimator.model.score_range)
    shift = Shift(
        since=format_time(int(slots.starts[last.start])),
        flag_rate_before=rate,
        flag_rate=new.flag_rate(estimator.threshold),
        restoring=restoring,
    )
    if not (known and before.usable):
        return shift

    # Each reading gives the share of all predictions that are positive and score at least so much.
    weights = before.histogram.weights[:UNLABELLED]
    caught = tail_sums(weights[POSITIVES], axis=0) / weights.sum()
    step = ((caught[0] - caught) * before.histogram.rows[POSITIVES].sum() / caught[0] // _POSITIVES_A_STEP).astype(int)
    step = np.minimum(step, max(step.max() - 1, 0))
    chance = (np.bincount(step, weights[POSITIVES]) / np.maximum(np.bincount(step, weights.sum(axis=0)), 1e-9))[step]
    bins = before.histogram.edges.searchsorted(new.edges).clip(max=len(chance) - 1)
    readings: dict[Explanation, Floats] = {
        "scale": np.interp(new.rates, old.rates[::-1], caught[::-1]),
        "traffic": tail_sums(-np.diff(new.rates, append=0) * chance[bins], axis=0),
    }

    def outlook(caught: Floats) -> Outlook:
        edges = (after.edge(estimator.threshold), after.edge(restoring))
        caught = np.minimum(caught, new.rates)  # a few weighted positives can stand for more rows than there are
        return Outlook(
            *(
                Expected(
                    defined(ratio(float(caught[at]), float(new.rates[at]))),
                    defined(ratio(float(caught[at]), float(caught[0]))),
                )
                for at in edges
            )
        )

    favoured = _favoured(stretch, since, new, readings) if estimator.correction else None
    return replace(shift, scale=outlook(readings["scale"]), traffic=outlook(readings["traffic"]), favoured=favoured)


@dataclass(frozen=True)
class _Scores:
    edges: Floats
    rates: Floats  # the flag rate at each
    size: int

    @classmethod
    def of(cls, edges: Floats, rows: Array) -> "_Scores":
        return cls(edges, tail_sums(rows, axis=0) / max(rows.sum(), 1), max(int(rows.sum()), 1))

    def flag_rate(self, threshold: float) -> float:
        return float(self.rates.take(self.edges.searchsorted(threshold), mode="clip"))

    def threshold(self, flag_rate: float) -> float:
        """The highest of those that come nearest."""
        rising = self.rates[::-1]
        above = min(int(rising.searchsorted(flag_rate)), len(rising) - 1)
        nearest = min(rising[max(above - 1, 0)], rising[above], key=lambda rate: abs(rate - flag_rate))
        return float(self.edges[-1 - rising.searchsorted(nearest)])


def _restoring(old: _Scores, new: _Scores, served: float, score_range: tuple[float, float]) -> float:
    """Scores are often sparse at a threshold, so its own rank is noisy. Within that noise, the ranks around it decide.

    The threshold is carried as far, in log odds, as they were.
    """
    rate, (low, high) = old.flag_rate(served), score_range

    def log_odds(scores: Floats | list[float]) -> Floats:
        share = ((np.array(scores) - low) / (high - low)).clip(1e-9, 1 - 1e-9)
        return np.asarray(np.log(share / (1 - share)))

    ranks = rate * _NEARBY / (rate * _NEARBY + 1 - rate)
    before, after = (log_odds([scores.threshold(rank) for rank in ranks]) for scores in (old, new))
    carried = new.edges[np.abs(log_odds(new.edges) - log_odds([served]) - median((after - before).tolist())).argmin()]
    noise = _Z_RANK * np.sqrt(rate * (1 - rate) * (1 / old.size + 1 / new.size))
    return float(np.clip(carried, new.threshold(rate + noise), new.threshold(rate - noise)))


def _favoured(
    stretch: LatestStretch, since: Mask, new: _Scores, readings: dict[Explanation, Floats]
) -> Explanation | None:
    """By the Poisson likelihood of the positives that have come, band by band."""
    positives, exposure, variance = stretch.exposure(since)
    bands = new.edges.searchsorted(stretch.slots.edges).clip(max=len(new.edges) - 1)
    likelihood: dict[Explanation, float] = {}
    for name, caught in readings.items():
        chance = np.diff(caught[bands], append=0) / np.minimum(np.diff(new.rates[bands], append=0), -1e-12)
        expected = exposure.sum(axis=0) * np.maximum(chance, caught[0] / 100) + 1e-12
        likelihood[name] = float(
            ((positives.sum(axis=0) * np.log(expected) - expected) / np.maximum(variance, 1e-9)).sum()
        )
    lead = likelihood["scale"] - likelihood["traffic"]
    return None if abs(lead) <= _TELLING_ODDS else "scale" if lead > 0 else "traffic"
