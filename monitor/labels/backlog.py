"""Labels that come slower or faster than they used to, as when a review queue backs up.

Whatever the model does, the labels of a side, each divided by the share that should have come, add up to its
predictions times its coverage. Where they do not, it is the share that is wrong.
"""

import numpy as np

from monitor.counts.arrays import Mask, tail_sums
from monitor.counts.cohorts import SIDES
from monitor.counts.histogram import UNLABELLED
from monitor.counts.sums import Sums
from monitor.labels.feed import Arrived

_Z_UNUSUAL = 2.0  # low, since bounds that are widened by chance hardly delay an alert
_LEAST_SHARE = 0.02  # of each class, for a block to tell anything
_LEAST_COVERAGE = 0.5  # with less, a change in the mix of classes can move the coverage as far


def allowing_for_backlogs(arrived: Arrived, blocks: Sums, settled: Mask) -> Arrived:
    """Widen the bounds of a side whose latest labels are too few or too many, to take in the pace seen.

    `blocks` is by [block, side, class]. What a settled block lacks is missing and not late, so its bounds stay.
    """
    least, most = (share.T.reshape(-1, len(SIDES), 2) for share in (arrived.least, arrived.most))
    telling = least.min(axis=2) >= _LEAST_SHARE  # [block, side]
    per_least, per_most = (telling[..., None] / np.maximum(share, _LEAST_SHARE) for share in (least, most))
    rows, labels = blocks.rows.sum(axis=2) * telling, blocks.weights[..., :UNLABELLED]
    high, low = (labels * per_least).sum(axis=2), (labels * per_most).sum(axis=2)

    # The older half of the predictions says what is usual.
    older = rows.cumsum(axis=0) - rows < rows.sum(axis=0) / 2
    size = np.maximum((rows * older).sum(axis=0), 1)
    coverage = (low * older).sum(axis=0) / size
    squares = (blocks.squares[..., :UNLABELLED] * per_most * older[..., None]).sum(axis=0) / size[:, None]
    due, variance = rows * coverage, rows * np.maximum((squares * per_least).sum(axis=2) - coverage**2, 0)

    awaited = ~settled[:, None]
    lacking, surplus, noise = tail_sums(np.array([due - high, low - due, variance]) * awaited, axis=1)
    unusual = (np.maximum(lacking, surplus) > _Z_UNUSUAL * np.sqrt(noise + 1)).any(axis=0)
    unusual &= coverage >= _LEAST_COVERAGE
    if not unusual.any():
        return arrived
    slower = np.where(unusual & awaited, np.minimum((high + 1) / (due + 1), 1), 1).T.repeat(2, axis=0)
    faster = np.where(unusual & awaited, np.maximum((low + 1) / (due + 1), 1), 1).T.repeat(2, axis=0)
    usual = ~unusual.repeat(2)
    return Arrived(
        least=np.minimum(arrived.least * slower * faster.min(axis=0), 1),  # what both sides show moves both bounds
        most=np.minimum(arrived.most * faster * slower.max(axis=0), 1),
        in_step=arrived.in_step & usual & usual[:, None],
    )
