"""Whether the labelled rows can stand for all rows, and making them do so where the user says how.

No correction is right for every way in which labels go missing, so none is applied unless it was declared:
by weights, or by `missing_labels: at_random`.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from monitor.counts.arrays import Floats, Ints, tail_sums
from monitor.counts.cohorts import FLAGGED, UNFLAGGED, Cohorts
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram, by_side
from monitor.counts.sums import Sums

LABELLED = slice(0, UNLABELLED)
UNSAMPLED = "a range of scores never gets labels; audit a sample of it"

_AMPLE_COVERAGE = 0.75
_GROUPS_A_SIDE = 4
_LABELS_A_GROUP = 20
_SIGNIFICANT_DEVIANCE = 16  # four standard deviations
_NOTABLE_GAP = 0.1  # between a group's coverage and the whole's, as a share of the latter
_TELLING_COUNT = 15  # so many labels are never all missing by chance


def coverage(histogram: Histogram, edge: int) -> tuple[float | None, ...]:
    """The share of predictions that have labels, by side."""
    sides = by_side(histogram.rows, edge)
    return tuple(1 - counts[UNLABELLED] / sum(counts) if sum(counts) else None for counts in sides)


def amply_labelled(histogram: Histogram, edge: int) -> bool:
    if not histogram.rows[UNLABELLED].any():
        return True
    return all(share is None or share >= _AMPLE_COVERAGE for share in coverage(histogram, edge))


def selective_labelling(histogram: Histogram, edge: int) -> str | None:
    """What shows that labelling is selective, if anything does.

    Labelling that depends on the decision or on the class makes coverage vary with the score. So groups of
    scores are each compared with one common coverage, by a binomial likelihood ratio test. Weights count here:
    if they are right, every group's add up to its size.
    """
    labels = histogram.rows[LABELLED].sum(axis=1)
    if labels.sum() >= _TELLING_COUNT and not labels[NEGATIVES]:
        return "only positives get labels; if silence means negative, set missing_labels: negative"
    common = histogram.weights[LABELLED].sum() / max(histogram.rows.sum(), 1)
    if common == 0 or _even(histogram, edge, common) or (histogram.weighted and _even(histogram, edge, 1)):
        return None
    unflagged, flagged = (f"{share or 0:.0%}" for share in coverage(histogram, edge))
    return (
        f"labelling depends on the score ({flagged} of flagged and {unflagged} of unflagged predictions have labels); "
        "log a weight for audit samples and holdouts, or declare missing_labels: at_random"
    )


def _even(histogram: Histogram, edge: int, expected: float) -> bool:
    for side in (slice(0, edge), slice(edge, None)):
        rows, weights = histogram.rows[:, side].sum(axis=0), histogram.weights[LABELLED, side].sum(axis=0)
        if not rows.any():
            continue
        unit = histogram.squares[LABELLED, side].sum() / weights.sum() if weights.any() else 1  # a typical weight
        chance = min(expected / unit, 1 - 1e-9)
        groups = int(np.clip(rows.sum() * chance / _LABELS_A_GROUP, 1, _GROUPS_A_SIDE))
        group = (rows.cumsum() - rows) * groups // rows.sum()
        size, total = np.bincount(group, rows), np.bincount(group, weights)
        size, total = size[size > 0], total[size > 0]
        share = np.clip(total / unit / size, 1e-12, 1 - 1e-12)
        deviance = 2 * size * (share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance)))
        if ((deviance > _SIGNIFICANT_DEVIANCE) & (np.abs(total / size / expected - 1) > _NOTABLE_GAP)).any():
            return False
    return True


def false_silence(histogram: Histogram, edge: int, cohorts: Cohorts) -> str | None:
    """Under `missing_labels: negative`: what shows that one side's positives are never reported, if anything does."""
    rows, positives = histogram.rows[LABELLED].sum(axis=0), histogram.rows[POSITIVES]
    flagged, unflagged = rows[edge:].sum(), rows[:edge].sum()
    if flagged and unflagged:
        # Flagged rows should be positive at least as often as the same number of rows just below them.
        near = slice(int(rows[:edge].cumsum().searchsorted(unflagged - flagged, "right")), edge)
        rate = positives[near].sum() / max(rows[near].sum(), 1)
        expected = rate * flagged
        scores_rank = rate >= positives[:edge].sum() / unflagged
        if scores_rank and expected >= _TELLING_COUNT and positives[edge:].sum() < expected / 4:
            return (
                "flagged predictions are hardly ever labelled positive, as when they are blocked; "
                "mark those observable: false, and log a weight for a holdout"
            )
    counts = cohorts.sums.rows.sum(axis=0)
    reviewed = counts[FLAGGED, LABELLED].min() >= _TELLING_COUNT or _positives_end_at(rows, positives, edge)
    if reviewed and counts[UNFLAGGED].any() and not counts[UNFLAGGED, LABELLED].any():
        return "only flagged predictions get labels, so misses are never heard of; audit a weighted sample of the rest"
    return None


def _positives_end_at(rows: Ints, positives: Ints, edge: int) -> bool:
    """Whether positives are common right down to the edge, among negatives, and as many rows lie below it."""
    seen, passed = positives[edge:].cumsum(), rows[edge:].cumsum()
    if seen[-1] < 2 * _TELLING_COUNT:
        return False
    first, band = seen.searchsorted([1, 2 * _TELLING_COUNT])
    before_first = passed[first] - rows[edge + first]
    mixed = passed[band] - seen[band] >= _TELLING_COUNT
    return bool(mixed and before_first <= passed[band] / 8 and rows[:edge].sum() >= passed[band])


def by_remainder(histogram: Histogram, edge: int) -> Histogram:
    """Under `missing_labels: negative`, where weights come only on labels.

    The weighted positives stand for those that were never reported, which are among the silent rows. So in each
    stratum of scores, the negatives are what the positives leave of all rows.
    """
    rows, weights, squares = histogram.rows.sum(axis=0), histogram.weights.copy(), histogram.squares.copy()
    others, amounts = rows - histogram.rows[POSITIVES], None if histogram.amounts is None else histogram.amounts.copy()
    for side in (slice(0, edge), slice(edge, None)):
        if rows[side].any():
            stratum = _strata(histogram.rows[POSITIVES, side])
            left = np.maximum(np.bincount(stratum, rows[side] - weights[POSITIVES, side]), 0)
            factor = (left / np.maximum(np.bincount(stratum, others[side]), 1))[stratum]
            weights[NEGATIVES, side], squares[NEGATIVES, side] = others[side] * factor, others[side] * factor**2
    if amounts is not None:
        amounts[NEGATIVES] *= weights[NEGATIVES] / np.maximum(histogram.weights[NEGATIVES], 1e-300)
    return replace(histogram, weights=weights, squares=squares, amounts=amounts)


def reweighted(histogram: Histogram, edge: int) -> Histogram | None:
    factor = stand_ins(histogram, edge)
    return None if factor is None else Sums.of(histogram).weighed(factor).over(histogram.edges)


def stand_ins(histogram: Histogram, edge: int) -> Floats | None:
    """By bin, for labels missing at random given the score: how many rows with scores near its own each stands for.

    This is post-stratification. None if a stretch of scores has rows and no labels to stand for them.
    """
    rows, labels = histogram.rows.sum(axis=0), histogram.rows[LABELLED].sum(axis=0)
    weights, factor = histogram.weights[LABELLED].sum(axis=0), np.ones(len(rows))
    for start, end in pairwise([0, edge, len(rows)]):
        if rows[start:end].any():
            if (side := _stratum_factors(rows[start:end], labels[start:end], weights[start:end])) is None:
                return None
            factor[start:end] = side
    return factor


def _stratum_factors(rows: Ints, labels: Ints, weights: Floats) -> Floats | None:
    stratum = _strata(labels)
    size, total = np.bincount(stratum, rows), np.bincount(stratum, weights)
    longest_gap = np.bincount(labels.cumsum(), rows * (labels == 0)).max() / rows.sum()
    unsampled = longest_gap > _NOTABLE_GAP and longest_gap * labels.sum() > _LABELS_A_GROUP
    if unsampled or (total[size > 0] <= 0).any():
        return None
    factors: Floats = size[stratum] / np.maximum(total[stratum], 1e-300)
    return factors


def _strata(labels: Ints) -> Ints:
    """For each bin, its run of bins. Each run has at least a few labels."""
    least = 8
    passed = (labels.cumsum() - labels) // least
    strata: Ints = np.minimum(passed, passed[tail_sums(labels, axis=0) >= min(least, labels.sum())].max())
    return strata
