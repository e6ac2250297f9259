"""How soon a drop in recall is seen, and how often one is seen that is not there."""

from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.options import Options
from benchmarks.table import Row
from monitor.config.times import DAY, HOUR
from simulations.detectors import (
    A_DAY,
    DETECTORS,
    REFERENCE,
    Streams,
    adwin,
    alarmed,
    days_to_fire,
    mean_delay,
    monitor,
)
from simulations.fraud import payments
from simulations.incidents import Run, Story, only_positives, shifted

SEED = 61_000
DELAY_TARGETS = {0.75: 1300, 0.70: 420, 0.60: 180}
FALSE_ALARM_TARGETS = {0: 5, 0.02: 15}


def measure(options: Options) -> Iterator[Row]:
    count = options.scaled(3000)
    for number, (after, target) in enumerate(DELAY_TARGETS.items()):
        length = REFERENCE + 6 * target
        streams = Streams.draw(SEED + number, count, length, after=after)
        for name, detector in DETECTORS.items():
            delay, ours = mean_delay(detector(_share(streams, detector)), length), detector is monitor
            yield Row(f"0.80 to {after:.2f}: {name}", delay, "positives", at_most=target if ours else None)
    for number, (daily_sd, target) in enumerate(FALSE_ALARM_TARGETS.items()):
        streams = Streams.draw(SEED + 10 + number, count, 20_000, daily_sd=daily_sd)
        for name, detector in DETECTORS.items():
            title = f"false alarm, {f'daily SD {daily_sd}' if daily_sd else 'steady'}: {name}"
            yield Row(
                title,
                alarmed(detector(_share(streams, detector))),
                "% of streams",
                at_most=target if detector is monitor else None,
            )

    runs = options.scaled(40)
    days = [days_to_fire(SEED + seed, late=False) for seed in range(runs)]
    yield Row(
        "0.80 to 0.60: the whole engine", float(np.mean(days)) * A_DAY, "positives", at_most=180, note=f"{runs} runs"
    )
    days = [days_to_fire(SEED + seed, late=True) for seed in range(runs)]
    in_time = 100 * float(np.mean([0 < each <= 3 for each in days]))
    note = f"{runs} runs; median {np.median(days):.1f} days"
    yield Row("0.80 to 0.60 under late labels: fired within 3 days", in_time, "% of runs", at_least=90, note=note)
    yield from _fraud(range(SEED, SEED + options.scaled(3)))
    yield from _harmless(range(SEED, SEED + options.scaled(5)))


def _fraud(seeds: range) -> Iterator[Row]:
    """The fraud guide's `block` decision."""
    for title, holdout, threshold, runs in (
        ("a 5% holdout", 0.05, 0.8, seeds),
        ("no holdout, at 0.1", 0, 0.1, seeds[:1]),
    ):
        players = (payments(seed, 600, holdout=holdout).player(threshold=threshold) for seed in runs)
        pages = float(np.mean([len(player.play(every=DAY).pages) for player in players]))
        most, note = 1 if holdout else 0, f"{600 * len(runs):,} days"
        yield Row(f"steady fraud, {title}: false pages", pages, "in 600 days", at_most=most, note=note)
    histories = [payments(seed, 420, drop_from=180).player().play(every=DAY).history("recall_drop") for seed in seeds]
    days = [history[0][1] - 180 for history in histories if len(history) == 1]
    note = f"{len(seeds)} runs; after {', '.join(f'{each:.0f}' for each in sorted(days))} days"
    yield Row(
        "fraud, 0.26 to 0.05 for good: fired once and stayed", 100 * len(days) / len(seeds), "% of runs", note=note
    )


def _harmless(seeds: range) -> Iterator[Row]:
    """Streams that would raise an alert but for one part of its detector."""
    swinging = Story(40, base_rate=lambda cases: 0.1 * np.exp(cases.daily(0.6)), delay=only_positives)
    nights = Story(16, 3000, recall=lambda cases: 0.75 + 0.15 * np.sin(2 * np.pi * cases.day))
    weekly = Story(24, 300, delay=lambda cases: 7.1 - cases.day % 7)
    runs: dict[tuple[str, str], Callable[[int], Run]] = {
        ("scores shift", "objective_decay"): lambda seed: shifted(Run(Story(20, 2000, base_rate=0.2), seed), 10, -4),
        ("the base rate swings", "labels_stopped"): lambda seed: Run(swinging, seed, missing_labels="negative"),
        ("a weekly dump of labels", "labels_stopped"): lambda seed: Run(weekly, seed, horizon="10d"),
        ("recall is lower at night", "recall_drop"): lambda seed: Run(nights, seed),
    }
    for (title, alert), run in runs.items():
        fired = sum(alert in run(seed).play(every=11 * HOUR).pages for seed in seeds)
        yield Row(f"{title}: `{alert}`", 100 * fired / len(seeds), "% of runs", at_most=0, note=f"{len(seeds)} runs")


def _share(streams: Streams, detector: object) -> Streams:
    """ADWIN takes one value at a time, so it gets the first third."""
    return Streams(streams.caught[: len(streams.caught) // 3 + 1]) if detector is adwin else streams
