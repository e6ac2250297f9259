"""How much of the objective the estimate of the best threshold loses, against the plain best edge of a window."""

from collections.abc import Iterator

import numpy as np

from benchmarks.mixtures import Mixture, advise, histogram
from benchmarks.options import Options
from benchmarks.table import Row
from monitor.counts.curve import Curve

SEED = 2026
TARGETS = {50: 1.7, 500: 2.5, 5000: None}


def measure(options: Options) -> Iterator[Row]:
    mixtures, windows = options.scaled(100), 40
    for positives, target in TARGETS.items():
        ratios = regret_ratios(positives, mixtures, windows)
        note = f"{mixtures} mixtures, {windows} windows each; argmax wins in {(ratios < 1).sum()}"
        name = f"regret of argmax over that of `best`, at {positives:,} positives"
        yield Row(name, float(np.exp(np.log(ratios).mean())), "times", at_least=target, note=note)


def regret_ratios(positives: int, mixtures: int, windows: int) -> np.ndarray:
    """For each mixture: the mean regret of plain argmax over that of `best`."""
    ratios = []
    for number in range(mixtures):
        random = np.random.default_rng([SEED, number])
        mixture = Mixture.draw(random)
        merit = mixture.truth.merit
        regret = np.nanmax(merit) - merit
        drawn = [histogram(mixture.rows(random, positives)) for _ in range(windows)]
        plain = [Curve(window, mixture.policy).choose().edge for window in drawn]
        smooth = [window.edge(advise(window, mixture.policy).best) for window in drawn]
        ratios.append(regret[plain].mean() / regret[smooth].mean())
    return np.array(ratios)
