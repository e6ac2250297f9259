"""Recommendations on random mixtures of scores, against the truth."""

from collections.abc import Iterator

import numpy as np

from monitor.counts.curve import Curve
from simulations.mixtures import Mixture, advise, follow, histogram

WINDOWS = 40
KINDS = [("min_recall",), ("min_precision",), ("max_flag_rate",), ("min_recall", "min_precision")]
_REGRET_SEED, _CONSTRAINTS_SEED, _STEADY_SEED = 2026, 3027, 3028


def regret_ratios(positives: int, mixtures: int, windows: int) -> np.ndarray:
    """For each mixture: the mean regret of plain argmax over that of `best`."""
    ratios = []
    for number in range(mixtures):
        random = np.random.default_rng([_REGRET_SEED, number])
        mixture = Mixture.draw(random)
        merit = mixture.truth.merit
        regret = np.nanmax(merit) - merit
        drawn = [histogram(mixture.rows(random, positives)) for _ in range(windows)]
        plain = [Curve(window, mixture.policy).choose().edge for window in drawn]
        smooth = [window.edge(advise(window, mixture.policy).best) for window in drawn]
        ratios.append(regret[plain].mean() / regret[smooth].mean())
    return np.array(ratios)


def steady_changes(positives: int, sweeps: int, streams: int) -> list[int]:
    """Each stream starts with an empty window at a threshold of 0.5, and the steps away from it count too."""
    changes = []
    for number in range(streams):
        random = np.random.default_rng([_STEADY_SEED, number])
        mixture = Mixture.draw(random)
        buckets = (mixture.rows(random, positives / sweeps) for _ in range(WINDOWS * sweeps))
        changes.append(max(standing.sequence for standing, _ in follow(buckets, sweeps, mixture.policy)))
    return changes


def single_windows(names: tuple[str, ...], positives: int, runs: int) -> list[bool]:
    """For each run that reports the constraints met: whether they are broken. No step limit keeps it from them."""
    broken = []
    for random, mixture in _constrained(names, runs):
        window = histogram(mixture.rows(random, positives))
        advice = advise(window, mixture.under(guardrails={"max_step": 1e9}).policy)
        if advice.constraints == "met":
            broken.append(bool(mixture.truth.shortfall[window.edge(advice.threshold)]))
    return broken


def followed(names: tuple[str, ...], positives: int, streams: int, days: int) -> list[bool]:
    """The same for each sweep of some streams, with default guardrails."""
    broken = []
    for random, mixture in _constrained(names, streams):
        truth = mixture.truth
        sweeps = follow((mixture.rows(random, positives / 7) for _ in range(days)), 7, mixture.policy)
        met = [advice.threshold for _, advice in sweeps if advice.constraints == "met"]
        broken += [bool(truth.shortfall[truth.histogram.edge(threshold)]) for threshold in met]
    return broken


def _constrained(names: tuple[str, ...], count: int) -> Iterator[tuple[np.random.Generator, Mixture]]:
    """The first constraint binds: it rules out the true optimum. A second leaves a narrow band."""
    for number in range(count):
        random = np.random.default_rng([_CONSTRAINTS_SEED, number])
        mixture = Mixture.draw(random)
        truth = mixture.truth
        recall, precision = truth.outcomes.recall, truth.outcomes.precision
        best, shift = int(np.nanargmax(truth.merit)), random.uniform(0.1, 0.5)
        wanted = recall[best] + shift * (1 - recall[best]) if names[0] == "min_recall" else recall[best] * (1 - shift)
        edge = np.flatnonzero(recall >= wanted)[-1]
        limits = {
            "min_recall": recall[edge],
            "min_precision": precision[edge] * (1 if len(names) == 1 else 0.6),
            "max_flag_rate": truth.flag_rate[edge],
        }
        yield random, mixture.under(constraints={name: float(np.nan_to_num(limits[name])) for name in names})
