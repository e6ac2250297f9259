"""The sequential tests for a drop in a share and for its return, and the constants of the whole drop detector.

Arrays are by [measure, series, block]. Counts have good or bad as one more axis in front.
"""

from dataclasses import dataclass

import numpy as np

from monitor.config.times import DAY
from monitor.counts.arrays import Array, Floats
from monitor.labels.trials import BAD, GOOD


@dataclass(frozen=True)
class DropTuning:
    sizes: tuple[float, ...] = (0.3, 0.55, 1.0, 2.0)  # in log-odds: from 0.80 to 0.75, 0.70, 0.60 and 0.35
    weights: tuple[float, ...] = (0.8, 0.12, 0.05, 0.03)  # small drops take longest to show, so gain most from weight
    calm: int = 240 * DAY  # the least mean time between false alarms; longer delays every alert
    short_record: int = 12  # periods; what a longer record adds in sharpness is spent on fewer false alarms
    least_falls: tuple[float, ...] = (0.02, 0.02, 0)  # by measure, relative; less would page for trifles on big streams
    return_evidence: float = 5.0  # a log-likelihood ratio; less resolves sooner, and sometimes wrongly
    least_trials: int = 20  # to be quoted, show a return or stand for a version; fewer is sooner, and noisier
    scant_baseline: int = 400  # trials; fading one so small would hide drops, and not fading it is slow to follow gains
    longest_slump: float = 2  # times the baseline's trials; with more, a lucky start makes all that follows a slump
    prior_variance: float = 0.3**2  # between periods, halved by each one seen; more is safer and slower on a new stream
    within_errors: float = 2.0  # by which variation with the time of day must pass chance; fewer slows a steady stream
    segment_alarms: float = 0.5  # the false alarms of all segments together, for each of the whole series'
    least_amounts: int = 30  # positives, for a typical amount; fewer starts sooner with a rougher one
    blame_errors: float = 2.5  # by which a segment must lose more than its share to be named; fewer names bystanders
    most_blamed: int = 3


TUNING = DropTuning()


def drop_evidence(before: Floats, after: Floats, inflation: Floats) -> Floats:
    """Log-likelihood ratios for a drop of each size, along a new first axis, at the start of each block.

    They are profiled over the unknown baseline, so the baseline's own error is allowed for.
    """
    (good, bad), early, late = before + after, before.sum(axis=0), after.sum(axis=0)
    steady = good * np.log(good / (good + bad)) + bad * np.log(bad / (good + bad))

    # The baseline's odds that best fit a given drop are the root of a quadratic.
    drops = np.reshape(TUNING.sizes, (-1, 1, 1, 1))
    factor = np.exp(-drops)
    linear = early + factor * late - good * (1 + factor)
    odds = (np.sqrt(linear**2 + 4 * factor * bad * good) - linear) / (2 * factor * bad)
    dropped = good * np.log(odds) - drops * after[GOOD] - early * np.log1p(odds) - late * np.log1p(factor * odds)
    return np.asarray((dropped - steady) / inflation)


def shiryaev_roberts(evidence: Floats, lengths: Floats, record: Floats) -> Floats:
    """By [measure, series]: the likelihood ratio, mixed over sizes and integrated over the drop's time. It fires at 1.

    `record` is the number of periods known before each block.
    """
    calm = TUNING.calm * np.maximum(record / TUNING.short_record, 1) ** 2
    return np.asarray(np.einsum("d,dmsb,msb->ms", TUNING.weights, np.exp(np.minimum(evidence, 500)), lengths / calm))


def return_evidence(after: Floats, baseline: Floats, drop: Floats, inflation: Floats) -> Floats:
    """A CUSUM's log-likelihood ratio that from each block on the share is at its baseline, and not this far under."""
    lower = lowered(baseline, drop)
    evidence = after[GOOD] * np.log(baseline / lower) + after[BAD] * np.log((1 - baseline) / (1 - lower))
    return np.asarray(evidence / inflation)


def lowered(level: Floats, drop: Floats | float) -> Floats:
    return level / (level + (1 - level) * np.exp(drop))


def log_odds(counts: Array) -> Floats:
    return np.asarray(np.log((counts[GOOD] + 0.5) / (counts[BAD] + 0.5)))
