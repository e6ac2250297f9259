"""Random score distributions whose true curves are known, and windows drawn from them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from monitor.config.duration import Duration
from monitor.config.policy import Costs, Policy
from monitor.counts.arrays import Floats, Ints
from monitor.counts.curve import Curve
from monitor.counts.histogram import NEGATIVES, POSITIVES, Histogram
from monitor.decide.recommend import Recommendation, recommend
from monitor.decide.sample import Sample
from monitor.decide.threshold_state import ThresholdState
from monitor.labels.estimate import Estimate
from monitor.window.grid import Grid

EDGES = Grid((0, 1)).edges[:-1]
WINDOW = Duration("7d")

_INSIDE = (EDGES > 0) & (EDGES < 1)
_LOG_ODDS = np.log(EDGES[_INSIDE] / (1 - EDGES[_INSIDE]))
_SHAPES = [  # distribution functions with a spread of about 1
    lambda x: 0.5 + 0.5 * np.tanh(0.9 * x),  # logistic
    lambda x: np.exp(-np.exp(-np.clip(1.28 * x + 0.58, -30, 30))),  # Gumbel, skewed up
    lambda x: 1 - np.exp(-np.exp(np.clip(1.28 * x - 0.58, -30, 30))),  # and down
    lambda x: 2 / np.pi * np.arctan(np.exp(np.clip(np.pi / 2 * x, -30, 30))),  # hyperbolic secant
]


def histogram(rows: Ints) -> Histogram:
    return Histogram(EDGES, rows, rows, rows)


def advise(window: Histogram, policy: Policy, standing: ThresholdState | None = None, now: int = 0) -> Recommendation:
    sample, state = Sample(Estimate(window, "labelled"), now - WINDOW, now), standing or ThresholdState.fresh(policy)
    return recommend(sample, policy, state, now, WINDOW, None)


@dataclass(frozen=True)
class Mixture:
    shares: Floats  # [class, bin]; they add up to 1
    policy: Policy

    @classmethod
    def draw(cls, random: np.random.Generator) -> "Mixture":
        """Each class is one to three bumps in log odds. Half are tuned for F1, and half for cost."""
        prevalence = float(np.exp(random.uniform(np.log(0.01), np.log(0.4))))
        offset, separation = random.uniform(-4, -1), random.uniform(1.2, 3.5)
        shares = np.zeros((3, len(EDGES)))
        for kind, share, centre in ((NEGATIVES, 1 - prevalence, offset), (POSITIVES, prevalence, offset + separation)):
            below = (EDGES >= 1).astype(float)
            for part in random.dirichlet(np.full(random.integers(1, 4), 2)):
                shape = _SHAPES[random.integers(len(_SHAPES))]
                below[_INSIDE] += part * shape((_LOG_ODDS - random.normal(centre, 0.6)) / random.uniform(0.7, 1.5))
            shares[kind, :-1] = share * np.maximum(np.diff(below), 0)
        costs = Costs(fn=1 + random.uniform(0.3, 1.2) / prevalence, fp=1)
        goal = {"objective": "cost", "costs": costs} if random.random() < 0.5 else {}
        return cls(shares, Policy(threshold=0.5, mode="auto", **goal))

    @property
    def truth(self) -> Curve:
        return Curve(histogram(self.shares), self.policy)

    def under(self, **settings: object) -> "Mixture":
        return replace(self, policy=Policy(**self.policy.model_dump() | settings))

    def rows(self, random: np.random.Generator, positives: float) -> Ints:
        """With this many positives on average."""
        return random.poisson(self.shares * (positives / self.shares[POSITIVES].sum()))


def follow(buckets: Iterable[Ints], per_window: int, policy: Policy) -> Iterator[tuple[ThresholdState, Recommendation]]:
    """Slide a window over buckets, from empty, and put each recommendation in force."""
    standing, held, rows = ThresholdState.fresh(policy), [], 0
    for number, bucket in enumerate(buckets, 1):
        held.append(bucket)
        rows = rows + bucket - (held.pop(0) if len(held) > per_window else 0)
        now = number * WINDOW // per_window
        advice = advise(histogram(rows), policy, standing, now)
        if advice.threshold != standing.threshold:
            standing = ThresholdState(policy.threshold, advice.threshold, advice.threshold, standing.sequence + 1, now)
        yield standing, advice
