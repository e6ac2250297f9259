"""How much of the objective the estimate of the best threshold loses, against the plain best edge of a window."""

from collections.abc import Iterator

import numpy as np

from benchmarks.options import Options
from benchmarks.table import Row
from simulations.recommendations import regret_ratios

TARGETS = {50: 1.7, 500: 2.5, 5000: None}


def measure(options: Options) -> Iterator[Row]:
    mixtures, windows = options.scaled(100), 40
    for positives, target in TARGETS.items():
        ratios = regret_ratios(positives, mixtures, windows)
        note = f"{mixtures} mixtures, {windows} windows each; argmax wins in {(ratios < 1).sum()}"
        name = f"regret of argmax over that of `best`, at {positives:,} positives"
        yield Row(name, float(np.exp(np.log(ratios).mean())), "times", at_least=target, note=note)
