"""The sequential tests: for a drop in a share, and for its return. Arrays are by [measure, series, block]."""

import numpy as np

from monitor.alerts.trials import Counts
from monitor.config.times import DAY
from monitor.counts.arrays import Floats, tail_sums

DROPS = np.array([0.3, 0.55, 1.0, 2.0])
"""In log-odds. From 0.80 they lead to 0.75, 0.70, 0.60 and 0.35."""
_WEIGHTS = np.array([0.8, 0.12, 0.05, 0.03])  # small drops take longest to show, so they gain most from weight

_CALM = 240 * DAY
"""A lower bound on the mean time between false alarms, were the wobble known, while the record is short."""
_SHORT_RECORD = 12  # periods


def from_each(counts: Counts) -> Counts:
    """Totals from each block to the last."""
    return Counts(*(np.maximum(tail_sums(each, axis=-1), 0) for each in counts))


def before_each(counts: Counts, earlier: Counts) -> Counts:
    """Totals up to each block, with those of an earlier time and Jeffreys' half."""
    pairs = zip(counts, earlier, strict=True)
    return Counts(*(np.maximum(each.cumsum(axis=-1) - each + old[..., None], 0) + 0.5 for each, old in pairs))


def share(counts: Counts) -> Floats:
    return counts.good / np.maximum(counts.good + counts.bad, 1e-12)


def drop_evidence(before: Counts, after: Counts, inflation: Floats) -> Floats:
    """Log-likelihood ratios for a drop of each size, along a new first axis, at the start of each block.

    They are profiled over the unknown baseline, so the baseline's own error is allowed for.
    """
    good, bad = before.good + after.good, before.bad + after.bad
    early, late = before.good + before.bad, after.good + after.bad
    steady = good * np.log(good / (good + bad)) + bad * np.log(bad / (good + bad))

    # The baseline's odds that best fit a given drop are the root of a quadratic.
    drops = DROPS[:, None, None, None]
    factor = np.exp(-drops)
    linear = early + factor * late - good * (1 + factor)
    odds = (np.sqrt(linear**2 + 4 * factor * bad * good) - linear) / (2 * factor * bad)
    dropped = good * np.log(odds) - drops * after.good - early * np.log1p(odds) - late * np.log1p(factor * odds)
    evidence: Floats = (dropped - steady) / inflation
    return evidence


def shiryaev_roberts(evidence: Floats, lengths: Floats, record: Floats) -> Floats:
    """By [measure, series]: the likelihood ratio, mixed over sizes and integrated over the drop's time. It fires at 1.

    A longer `record` of periods before a drop makes the test sharper. That gain is spent on fewer false alarms.
    """
    calm = _CALM * np.maximum(record / _SHORT_RECORD, 1) ** 2
    return np.asarray(np.einsum("d,dmsb,msb->ms", _WEIGHTS, np.exp(np.minimum(evidence, 500)), lengths / calm))


def return_evidence(after: Counts, baseline: Floats, drop: Floats, inflation: Floats) -> Floats:
    """A CUSUM's log-likelihood ratio that from each block on the share is at its baseline, and not this far under."""
    lower = lowered(baseline, drop)
    return (after.good * np.log(baseline / lower) + after.bad * np.log((1 - baseline) / (1 - lower))) / inflation


def lowered(level: Floats, drop: Floats | float) -> Floats:
    return level / (level + (1 - level) * np.exp(drop))


def log_odds(counts: Counts) -> Floats:
    return np.log((counts.good + 0.5) / (counts.bad + 0.5))
