"""How soon a drop in recall is seen, and how often one is seen that is not there."""

from collections.abc import Iterator

import numpy as np

from benchmarks.options import Options
from benchmarks.table import Row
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


def _share(streams: Streams, detector: object) -> Streams:
    """ADWIN takes one value at a time, so it gets the first third."""
    return Streams(streams.caught[: len(streams.caught) // 3 + 1]) if detector is adwin else streams
