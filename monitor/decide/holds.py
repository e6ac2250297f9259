"""Named reasons not to move a threshold."""

from dataclasses import dataclass

from monitor.config.times import format_duration
from monitor.counts.cohorts import Delays
from monitor.counts.histogram import NEGATIVES, POSITIVES, Histogram
from monitor.counts.intervals import wilson

_LEAST_TELLING = 20
_LEAST_LATE, _Z_LATE = 5, 3.0
_NOTABLE_SHARE = 0.05
_NOTABLE_LATE_SHARE = 0.03  # those seen so far; about as many again are still to come


@dataclass(frozen=True)
class Hold:
    name: str
    reason: str  # what was seen, and what to do about it


@dataclass(frozen=True)
class Repeats:
    """Counts that fade with event time, so that they tell of the present."""

    predictions: float = 0  # repeats too
    conflicts: float = 0
    at: int = 0

    def plus(self, predictions: int, conflicts: int, at: int, half_life: int) -> "Repeats":
        kept = 0.5 ** (max(at - self.at, 0) / half_life)
        return Repeats(self.predictions * kept + predictions, self.conflicts * kept + conflicts, max(at, self.at))


BEHIND = Hold("behind", "the input has not been read to its end; this clears once the monitor catches up")


def conflicting_ids(lately: Repeats) -> Hold | None:
    """Ids that come back with new scores are new predictions, and all but the first are being dropped."""
    if lately.conflicts >= _LEAST_TELLING and lately.conflicts > _NOTABLE_SHARE * lately.predictions:
        return Hold(
            "conflicting_ids",
            f"{lately.conflicts / lately.predictions:.0%} of predictions repeat an id with another score; "
            "if the same ids are scored again and again, set recurring_ids: true",
        )
    return None


def scores_out_of_range(histogram: Histogram, score_range: tuple[float, float]) -> Hold | None:
    """The grid has no thresholds to offer among them."""
    rows, (low, high) = histogram.rows.sum(axis=0), score_range
    outside = int(rows[(histogram.edges < low) | (histogram.edges > high)].sum())
    if outside > _NOTABLE_SHARE * rows.sum():
        return Hold(
            "scores_out_of_range",
            f"{outside / rows.sum():.0%} of scores lie outside score_range [{low:g}, {high:g}]; widen it",
        )
    return None


def horizon_too_short(delays: Delays, horizon: int) -> Hold | None:
    """If labels keep coming after the horizon, the settled window still lacks some."""
    for kind, name in ((POSITIVES, "positive"), (NEGATIVES, "negative")):
        rows = delays.sums.rows[:, kind].sum(axis=0)
        late = int(rows[delays.ages[:-1] >= horizon].sum())
        if late >= _LEAST_LATE and _surely_notable(late, int(rows.sum())):
            longest = delays.ages[1 + rows.cumsum().searchsorted(0.99 * rows.sum())]
            return Hold(
                "horizon_too_short",
                f"{late / rows.sum():.0%} of {name} labels came after the horizon; "
                f"raise it to at least {format_duration(longest)}",
            )
    return None


def _surely_notable(late: int, total: int) -> bool:
    """A few late labels tell too, if they are a large share."""
    share = late / total
    return (share if late >= _LEAST_TELLING else wilson(share, total, _Z_LATE)[0]) > _NOTABLE_LATE_SHARE
