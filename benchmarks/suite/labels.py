"""Precision and recall against the truth, in simulated worlds of late and missing labels."""

from collections.abc import Iterator

import numpy as np

from benchmarks.options import Options
from benchmarks.table import Row
from simulations.holdouts import blocked_weeks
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
    yield from _blocked(range(FIRST_SEED, FIRST_SEED + options.scaled(4)))


def _blocked(seeds: range) -> Iterator[Row]:
    """The fraud guide's stream in mode `auto`, for 150 days after its first window has settled."""
    for name, holdout, threshold in (
        ("5% holdout, blocking at 0.8", 0.05, 0.8),
        ("no holdout, flagging at 0.1", 0, 0.1),
    ):
        runs = [blocked_weeks(seed, 217, holdout, threshold) for seed in seeds]
        note = f"in {150 * len(seeds)} days"
        yield Row(
            f"30 frauds a day, {name}: moves on a handful of rows",
            sum(run.rash_moves for run in runs),
            "moves",
            at_most=0,
            note=note,
        )
        weeks = [right for run in runs for right in run.precision_is_right_or_null]
        yield Row(
            f"30 frauds a day, {name}: precision is null, or its interval has the truth",
            100 * np.mean(weeks),
            "% of weeks",
            at_least=90,
        )
