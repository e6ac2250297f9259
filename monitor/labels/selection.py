"""Whether the labelled rows can stand for all rows, and making them do so where the user says how.

No correction is right for every way in which labels go missing, so none is applied unless it was declared:
by weights, or by `missing_labels: at_random`.
"""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints, tail_sums
from monitor.counts.cohorts import FLAGGED, SIDES, UNFLAGGED
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED, Histogram, by_side
from monitor.counts.sums import Sums

LABELLED = slice(0, UNLABELLED)
AMPLE_COVERAGE = 0.75
_GROUPS_A_SIDE = 4
_LABELS_A_GROUP = 20
_SIGNIFICANT_DEVIANCE = 16  # four standard deviations
_NOTABLE_GAP = 0.1  # between a group's coverage and the whole's, as a share of the latter
_TELLING_COUNT = 15  # so many labels are never all missing by chance
_NOTABLE_MISSING, _LEAST_MISSING = 0.05, 5  # rows that may all be positive: as a share of those seen, and in number


@dataclass(frozen=True)
class Doubt:
    """Why the labelled rows cannot stand for the rest."""

    name: str
    message: str  # what was seen, and what to do about it
    false_silence: tuple[int, ...] = ()  # the sides on which a row with no label may well be positive


STOPPED = Doubt("labels_stopped", "labels stopped, so silence does not mean negative", tuple(SIDES))


def _selective(message: str, *false_silence: int) -> Doubt:
    return Doubt("selective_labels", message, false_silence)


UNSAMPLED = _selective("a range of scores never gets labels; audit a sample of it")


def coverage(histogram: Histogram, edge: int) -> tuple[float | None, ...]:
    """The share of predictions that have labels, by side."""
    sides = by_side(histogram.rows, edge)
    return tuple(1 - counts[UNLABELLED] / sum(counts) if sum(counts) else None for counts in sides)


def selective_labelling(histogram: Histogram, edge: int) -> Doubt | None:
    """What shows that labelling is selective, if anything does.

    Labelling that depends on the decision or on the class makes coverage vary with the score. So groups of
    scores are each compared with one common coverage, by a binomial likelihood ratio test. Weights count here:
    if they are right, every group's add up to its size.
    """
    if not histogram.rows[UNLABELLED].any() or not histogram.weights[LABELLED].any():
        return None
    shares, labels = coverage(histogram, edge), histogram.rows[LABELLED].sum(axis=1)
    common = float(histogram.weights[LABELLED].sum() / histogram.rows.sum())
    if any(share is not None and share < AMPLE_COVERAGE for share in shares):
        if labels.sum() >= _TELLING_COUNT and not labels[NEGATIVES]:
            return _selective("only positives get labels; if silence means negative, set missing_labels: negative")
        if not (_even(histogram, edge, common) or (histogram.weighted and _even(histogram, edge, 1))):
            unflagged, flagged = (f"{share or 0:.0%}" for share in shares)
            seen = f" ({flagged} of flagged and {unflagged} of unflagged predictions have labels)" if edge else ""
            return _selective(
                f"labelling depends on the score{seen}; "
                "log a weight for audit samples and holdouts, or declare missing_labels: at_random"
            )
    if missing := _missing_at_the_top(histogram, min(common, 1)):
        return _selective(
            f"about {missing:,} of the highest-scored predictions have no label, as when they are blocked, and no "
            "holdout stands for them; let a random share through, each with a weight"
        )
    return None


def _missing_at_the_top(histogram: Histogram, expected: float) -> int:
    """The rows by which the highest scores lack labels, where that is most of them and could change a ratio.

    They are few beside all rows, so a side's coverage does not show them. But positives are commonest among them.
    """
    sums = (histogram.rows, histogram.weights[LABELLED], histogram.squares[LABELLED])
    size, weight, squares = (each.sum(axis=0)[::-1].cumsum() for each in sums)
    missing = size * expected - weight
    notable = max(_NOTABLE_MISSING * histogram.weights[POSITIVES].sum(), _LEAST_MISSING)
    tails = np.flatnonzero((missing > weight) & (missing >= notable))
    if not len(tails):
        return 0
    sampled = np.maximum(tails, np.argmax(weight > 0))  # a tail with no label takes the weight of the next below it
    unit = np.maximum(squares[sampled] / weight[sampled], expected)
    significant = _deviance(size[tails], weight[tails] / unit, expected / unit) > _SIGNIFICANT_DEVIANCE
    return round(float(missing[tails][significant].max(initial=0)))


def _deviance(size: Array, hits: Array, chance: Array | float) -> Floats:
    """Twice the binomial log-likelihood ratio against a chance."""
    share, chance = np.clip(hits / size, 1e-12, 1 - 1e-12), np.minimum(chance, 1 - 1e-9)
    return np.asarray(2 * size * (share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))))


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
        deviance = _deviance(size, total / unit, chance)
        if ((deviance > _SIGNIFICANT_DEVIANCE) & (np.abs(total / size / expected - 1) > _NOTABLE_GAP)).any():
            return False
    return True


def false_silence(histogram: Histogram, edge: int, negatives_heard: Ints) -> Doubt | None:
    """Under `missing_labels: negative`: what shows that one side's positives are never reported, if anything does.

    `negatives_heard` is by side: those of the histogram's negatives that had a label.
    """
    rows, positives = histogram.rows[LABELLED].sum(axis=0), histogram.rows[POSITIVES]
    flagged, unflagged = rows[edge:].sum(), rows[:edge].sum()
    if flagged and unflagged:
        # Flagged rows should be positive at least as often as the same number of rows just below them.
        near = slice(int(rows[:edge].cumsum().searchsorted(unflagged - flagged, "right")), edge)
        rate = positives[near].sum() / max(rows[near].sum(), 1)
        expected = rate * flagged
        scores_rank = rate >= positives[:edge].sum() / unflagged
        if scores_rank and expected >= _TELLING_COUNT and positives[edge:].sum() < expected / 4:
            return _selective(
                "flagged predictions are hardly ever labelled positive, as when they are blocked; "
                "mark those observable: false, and log a weight for a holdout",
                FLAGGED,
            )
    reviewed = min(negatives_heard[FLAGGED], positives[edge:].sum()) >= _TELLING_COUNT
    unheard = unflagged and not (negatives_heard[UNFLAGGED] or positives[:edge].any())
    if unheard and (reviewed or _positives_end_at(rows, positives, edge)):
        return _selective(
            "only flagged predictions get labels, so misses are never heard of; audit a weighted sample of the rest",
            UNFLAGGED,
        )
    return None


def silence_as_unlabelled(histogram: Histogram) -> Histogram:
    """Of counts in which silence was taken for negatives."""
    regrouped = Sums.of(histogram).map(lambda cells: np.array([0 * cells[0], cells[POSITIVES], cells[::2].sum(axis=0)]))
    return regrouped.over(histogram.edges)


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
