"""Precision and recall against the truth, in simulated worlds of late and missing labels."""

from collections.abc import Iterator

import numpy as np

from benchmarks.options import Options
from benchmarks.table import Row
from simulations.worlds import WORLDS, observe

FIRST_SEED = 1000  # the tests use lower ones


def measure(options: Options) -> Iterator[Row]:
    seeds = range(FIRST_SEED, FIRST_SEED + options.scaled(30))
    for name, world in WORLDS.items():
        runs = [observe(world, seed, a_day=50_000) for seed in seeds]
        if not world.identified:
            withheld = [
                series.recommendation.status == "hold"
                and all(window.precision is window.recall is None for window in series.windows)
                for series, _ in runs
            ]
            yield Row(f"{name}: null and held", 100 * np.mean(withheld), "% of runs", at_least=100)
            continue
        for index, (view, target) in enumerate([("settled", 0.01), ("recent", 0.02)]):
            precision, recall = (
                np.mean([getattr(series.windows[index], ratio) - truths[index][ratio] for series, truths in runs])
                for ratio in ("precision", "recall")
            )
            note = f"precision {precision:+.4f}, recall {recall:+.4f}"
            yield Row(
                f"{name}: {view}", round(max(abs(precision), abs(recall)), 4), "mean error", at_most=target, note=note
            )
