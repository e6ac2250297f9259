"""How many of each cohort's labels have come: by the usual delays, and allowing for dumps, stalls and backlogs."""

from dataclasses import dataclass, replace

import numpy as np

from monitor.counts.arrays import Array, Floats, Ints, Mask, tail_sums
from monitor.counts.cohorts import SIDES, Cohorts
from monitor.counts.histogram import UNLABELLED
from monitor.labels.delays import DelayModel
from monitor.labels.feed import Feed

_Z_BACKLOG = 2.0  # low, since bounds that are widened by chance hardly delay an alert
_LEAST_SHARE = 0.02  # of each class, for a block to show a backlog
_LEAST_COVERAGE = 0.5  # with less, a change in the mix of classes can move the coverage as far


@dataclass(frozen=True)
class Arrivals:
    """Of the labels that will come, the share that has. Arrays are by [outcome, cohort], or by block of cohorts."""

    share: Floats  # the estimate
    least: Floats
    most: Floats
    in_step: Mask  # [outcome, outcome]: the two come together, so their shares are equal, whatever they are
    backlog: bool = False  # whether labels come slower or faster than they used to

    @classmethod
    def expected(cls, delays: DelayModel, feed: Feed, cohorts: Cohorts, now: int) -> "Arrivals":
        """The least is by a cohort's youngest prediction, and labels from before now. The most is by its oldest, and by
        the newest label read, which in a backlog of input is ahead of now. A dump also brings labels not yet due.
        """
        starts, ends = cohorts.starts, cohorts.starts + cohorts.width
        as_of = feed.as_if_steady(now)[:, None]
        share = delays.between(as_of - ends, as_of - starts)

        heard = np.minimum(feed.heard_to, feed.now) - feed.width * feed.silence_is_negative  # it may just have died
        youngest = heard[:, None] - np.minimum(ends, np.maximum(feed.now, starts + 1))
        oldest = (feed.newest_label + feed.lumpiness)[:, None] - starts
        # With too few labels to learn from, a cohort counts once it has settled, or has nothing left to wait for.
        complete = (youngest >= feed.horizon) | (cohorts.sums.rows[..., UNLABELLED].T == 0).repeat(2, axis=0)
        least = np.where(delays.known[:, None], delays.at_least(youngest), complete)
        return cls(share, least, delays.at_most(oldest), delays.alike & feed.keeping_pace)

    def with_backlogs(self, delays: DelayModel, cohorts: Cohorts, cuts: Ints, settled_to: int) -> "Arrivals":
        """Allow for a side whose latest labels are too few or too many, as when a review queue backs up.

        Whatever the model does, a side's labels, each divided by the share that should have come, add up to its
        predictions times its coverage. Where they do not, the share is wrong, and the bounds take in the pace seen.
        So does the estimate if the side's two classes come equally fast; otherwise either could be the cause.
        """
        blocks = cohorts.sums.map(lambda cells: np.add.reduceat(cells, cuts))
        shares = block_means(np.array([self.share, self.least, self.most]), cohorts, cuts)
        shares = shares.swapaxes(1, 2).reshape(3, -1, len(SIDES), 2)
        telling = shares[1].min(axis=2) >= _LEAST_SHARE  # [block, side]
        inverse = telling[..., None] / np.maximum(shares, _LEAST_SHARE)
        implied, high, low = (blocks.weights[..., :UNLABELLED] * inverse).sum(axis=3)
        rows = blocks.rows.sum(axis=2) * telling

        older = rows.cumsum(axis=0) - rows < rows.sum(axis=0) / 2  # the older half says what is usual
        older_rows = np.maximum((rows * older).sum(axis=0), 1)

        def usual(by_block: Array) -> Array:
            return np.asarray((by_block * older).sum(axis=-2) / older_rows)

        coverage = usual(low)
        squares = usual((blocks.squares[..., :UNLABELLED] * inverse[2]).transpose(2, 0, 1))
        due, variance = rows * coverage, rows * np.maximum((squares.T * inverse[1]).sum(axis=2) - coverage**2, 0)
        awaited = (np.append(cohorts.starts[cuts[1:]], np.inf) > settled_to)[:, None]  # else missing, and not late
        lacking, surplus, noise = tail_sums(np.array([due - high, low - due, variance]) * awaited, axis=1)
        unusual = (np.maximum(lacking, surplus) > _Z_BACKLOG * np.sqrt(noise + 1)).any(axis=0)
        unusual &= coverage >= _LEAST_COVERAGE
        if not unusual.any():
            return self

        def by_cohort(factors: Array, sides: Mask) -> Array:
            by_outcome = np.where(sides & awaited, factors, 1).T.repeat(2, axis=0)
            return by_outcome.repeat(np.diff(cuts, append=len(cohorts)), axis=1)

        pace = by_cohort((implied + 1) / (rows * usual(implied) + 1), unusual & delays.alike.diagonal(1)[::2])
        slower = by_cohort(np.minimum((high + 1) / (due + 1), 1), unusual)
        faster = by_cohort(np.maximum((low + 1) / (due + 1), 1), unusual)
        steady = ~unusual.repeat(2)
        return replace(
            self,
            share=np.minimum(self.share * pace, 1),
            least=np.minimum(self.least * slower * faster.min(axis=0), 1),  # what both sides show moves both bounds
            most=np.minimum(self.most * faster * slower.max(axis=0), 1),
            backlog=True,
            in_step=self.in_step & steady & steady[:, None],
        )


def block_means(shares: Floats, cohorts: Cohorts, cuts: Ints) -> Floats:
    """Over the predictions of each run of cohorts, along the last axis. `cuts` start the runs."""
    sizes = cohorts.sizes.sum(axis=1) + 1e-9
    return np.asarray(np.add.reduceat(shares * sizes, cuts, axis=-1) / np.add.reduceat(sizes, cuts))
