"""How much of a fixed threshold's loss `auto` avoids in simulated stories, and what faults of the label feed cost."""

from collections.abc import Iterator

import numpy as np

from benchmarks.options import Options
from benchmarks.table import Row
from simulations.demo import demo_recoveries
from simulations.stories import CALM, DAYS, FEED_FAULTS, PLOTS, WORLDS, Telling, avoided, bumps, flagged_sooner

_TARGETS = (96, 93, 90, 70)
_FIRST_SEED = 100  # lower ones were used in tuning
_OTHER_WORLDS = {
    "scores that are not logistic": {"draw": bumps},
    "the F1 objective": {"objective": "f1"},
    "30 positives a day": {"a_day": 600},
    "flagged cases labelled in 5 hours": {"delay": flagged_sooner},
}


def measure(options: Options) -> Iterator[Row]:
    seeds = range(_FIRST_SEED, _FIRST_SEED + options.scaled(3))

    def tell(world, plots=PLOTS):
        return {name: [Telling(PLOTS[name], world, seed).outcome() for seed in seeds] for name in plots}

    for (name, world), target in zip(WORLDS.items(), _TARGETS, strict=True):
        told = tell(world)
        yield from _avoided(name, told, target)
        calm = [outcome for plot in CALM for outcome in told[plot]]
        lost = 100 * sum(each.followed - each.fixed for each in calm) / sum(each.fixed for each in calm)
        note = f"{np.mean([each.changes for each in calm]):.2f} changes a story"
        yield Row(f"{name}: cost added in the calm stories", lost, "%", at_most=0.3, note=note)
        fault = told["4-day fault"]
        share = 100 * sum(each.followed for each in fault) / sum(each.fixed for each in fault)
        yield Row(f"{name}: cost with the 4-day fault, of standing still", share, "%", at_most=100)
    for name, changes in _OTHER_WORLDS.items():
        yield from _avoided(f"3 days, {name}", tell(WORLDS["3 days"].but(**changes)), None)
    for name, feed in FEED_FAULTS.items():
        worlds = [WORLDS["3 days"].but(feed=feed, missing_labels=missing) for missing in ("unknown", "negative")]
        outcomes = [outcome for world in worlds for outcome in tell(world, ["steady"])["steady"]]
        worst = max(DAYS * (each.followed - each.fixed) / each.fixed for each in outcomes)
        note = f"the worst of {len(outcomes)} runs, with {sum(each.changes for each in outcomes)} changes in all"
        yield Row(f"the feed {name}", worst, "days of cost", at_most=0.33, note=note)
    others = [demo_recoveries(seed) for seed in range(_FIRST_SEED, _FIRST_SEED + options.scaled(7))]
    for name, days in demo_recoveries().items():
        least, middle, most = np.quantile([each[name] for each in others], [0, 0.5, 1])
        note = f"on {len(others)} other seeds {least:.1f} to {most:.1f}, with a median of {middle:.1f}"
        yield Row(f"the demo: back within 0.03 after {name}", days, "days", at_most=2, note=note)


def _avoided(name: str, told: dict, target: float | None) -> Iterator[Row]:
    outcomes = [outcome for each in told.values() for outcome in each]
    note = f"{np.mean([each.changes for each in outcomes]):.1f} changes a story, over {len(outcomes)} stories"
    yield Row(f"{name}: loss avoided", avoided(outcomes), "%", at_least=target, note=note)
