"""Counts by coarse band of score, shared out over the bins of the grid."""

import numpy as np

from monitor.counts.arrays import Array, Ints
from monitor.counts.histogram import NEGATIVES, UNLABELLED, Histogram
from monitor.counts.sums import Sums


def refined(bands: Sums, first_bins: Ints, detail: Histogram, *, one_shape_for_silence: bool) -> Histogram:
    """Within each band, a class is spread as it is in `detail`, which must include all these rows.

    So the result is exact at the edges of bands, and everywhere if `detail` has no other rows. `bands` is by
    [class, band]. With `one_shape_for_silence`, negatives and unlabelled rows are spread alike.
    """
    shape = Sums.of(detail)
    if one_shape_for_silence:
        shape = shape.map(lambda cells: cells + cells[::-1] * [[1], [0], [1]])
        assert (NEGATIVES, UNLABELLED) == (0, 2)
    first_bins = first_bins[first_bins < len(detail.edges)]
    lengths = np.append(first_bins[1:], len(detail.edges)) - first_bins

    def share_out(totals: Array, pattern: Array) -> Array:
        sums = np.add.reduceat(pattern, first_bins, axis=1)
        factor = np.divide(totals[:, : len(first_bins)], sums, out=np.zeros(sums.shape), where=sums != 0)
        return np.asarray(pattern * factor.repeat(lengths, axis=1))

    def whole_rows(totals: Array, pattern: Array) -> Ints:
        running: Ints = np.rint(share_out(totals, pattern).cumsum(axis=1)).astype(np.int64)
        running[:, 1:] -= running[:, :-1]
        return running

    rows = whole_rows(bands.rows, shape.rows)
    if one_shape_for_silence:  # a bin's total must not depend on how much of the silence has settled
        (silent,) = whole_rows(bands.rows[[NEGATIVES]] + bands.rows[[UNLABELLED]], shape.rows[[NEGATIVES]])
        (rows[NEGATIVES],) = whole_rows(bands.rows[[NEGATIVES]], silent[None])
        rows[UNLABELLED] = silent - rows[NEGATIVES]
    if bands.weights is bands.rows and bands.amounts is None:
        return Histogram(detail.edges, rows, rows, rows)
    kept = rows / np.maximum(shape.rows, 1)
    weights = squares = rows
    if bands.weights is not bands.rows:
        weights, squares = (
            share_out(bands.weights, shape.weights * kept),
            share_out(bands.squares, shape.squares * kept),
        )
    amounts = None if bands.amounts is None or shape.amounts is None else share_out(bands.amounts, shape.amounts * kept)
    return Histogram(detail.edges, rows, weights, squares, amounts)
