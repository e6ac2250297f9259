"""How soon a drop in recall is seen, and how often one is seen that is not there."""

from collections.abc import Iterator

import numpy as np

from benchmarks.detectors import A_DAY, DETECTORS, REFERENCE, Streams, adwin, alarmed, mean_delay, monitor
from benchmarks.options import Options
from benchmarks.table import Row
from monitor.config.times import HOUR
from tests.incidents import Run, Story, day_of, step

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
    for number, (wobble, target) in enumerate(FALSE_ALARM_TARGETS.items()):
        streams = Streams.draw(SEED + 10 + number, count, 20_000, wobble=wobble)
        for name, detector in DETECTORS.items():
            title = f"false alarm, {f'daily SD {wobble}' if wobble else 'steady'}: {name}"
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


def days_to_fire(seed: int, *, late: bool) -> float:
    """From a drop on day 10; negative for a false alarm. Late labels take 4 hours if flagged, and else 3 days."""
    story = Story(15, 2 * A_DAY, recall=step(10, 0.8, 0.6))
    if late:
        story.delay = lambda cases: cases.exponential(np.where(cases.flagged, 4 / 24, 3))
    run = Run(story, seed, horizon="30d" if late else "1d").play(every=HOUR, stop_at="recall_drop")
    return day_of(run.firing["recall_drop"].fired_at) - 10 if "recall_drop" in run.firing else 5
