"""Named reasons not to move a threshold."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from monitor.config.times import format_duration, format_time
from monitor.counts.cohorts import Triangle
from monitor.counts.histogram import NEGATIVES, POSITIVES, Histogram
from monitor.counts.intervals import wilson
from monitor.labels.estimate import priced_by_amount
from monitor.labels.latest import LatestStretch
from monitor.labels.outages import Outage
from monitor.window.ledger import Repeats
from monitor.window.spans import Span

_LEAST_TELLING = 20
_LEAST_LATE, _Z_LATE = 5, 3.0
_NOTABLE_SHARE = 0.05
_NOTABLE_LATE_SHARE = 0.03  # those seen so far; about as many again are still to come


@dataclass(frozen=True)
class Hold:
    name: str
    reason: str  # what was seen, and what to do about it


BEHIND = Hold("behind", "the input has not been read to its end; this clears once the monitor catches up")


def first_hold(stretch: LatestStretch) -> Hold | None:
    """The first reason, beyond the number of labels and what they favour, not to move a version's threshold."""
    estimator, evidence = stretch.estimator, stretch.evidence
    model, shifted_at = estimator.model, stretch.shifted_at or 0
    outages = [
        outage
        for outage in estimator.outages
        if outage.until is None or (outage.until > shifted_at and not model.excludes(outage.since, outage.until))
    ]
    delays = estimator.statistics.triangle(estimator.reference.version)
    return (
        conflicting_ids(estimator.windows.ledger.counts.lately)
        or labels_stopped(outages, estimator.tuned_span)
        or scores_out_of_range(evidence.histogram, model.score_range)
        or (Hold(evidence.doubt.name, evidence.doubt.message) if evidence.doubt else None)
        or amounts_stopped(stretch)
        or horizon_too_short(delays, estimator.tuned_span, model.horizon or model.step)
    )


def labels_stopped(outages: Iterable[Outage], tuned: Span) -> Hold | None:
    """Missing labels would pass for negatives, or leave a window that stands for nothing."""
    for outage in outages:
        since = format_time(outage.since)
        if outage.until is None:
            return Hold("labels_stopped", f"labels have stopped or thinned since {since}; restore their feed")
        if outage.touches(tuned.start, tuned.end):
            return Hold(
                "labels_stopped",
                f"the tuned window lacks labels that were due from {since} to {format_time(outage.until)}; "
                "send them, exclude that time, or wait until it has moved past them",
            )
    return None


def amounts_stopped(stretch: LatestStretch) -> Hold | None:
    """Rows with no amount would pass for free ones. Many in a row are a field that was lost."""
    slots, alike = stretch.slots, stretch.extent.alike
    if slots.sums.amounts is None:
        return None
    for kind in priced_by_amount(stretch.estimator.policy):
        rows, priced = slots.sums.rows[alike, kind].sum(axis=1), slots.sums.amounts[alike, kind].sum(axis=1) > 1e-6
        runs = np.bincount(priced.cumsum(), rows * ~priced)
        if priced.any() and runs.max() >= _LEAST_TELLING:
            since = slots.starts[alike][np.argmax((priced.cumsum() == runs.argmax()) & ~priced)]
            return Hold(
                "no_amounts",
                f"costs are per_amount, but {runs.max():,.0f} labelled rows from {format_time(int(since))} on have no "
                "amount; restore that field, and exclude that time",
            )
    return None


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


def horizon_too_short(delays: Triangle, tuned: Span, horizon: int) -> Hold | None:
    """If labels keep coming after the horizon, the settled window still lacks some."""
    periods = int(delays.ends.searchsorted(tuned.end)) + 1  # those that reach into it
    for kind, name in ((POSITIVES, "positive"), (NEGATIVES, "negative")):
        rows = delays.sums.rows[:periods, kind::2].sum(axis=(0, 1))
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
