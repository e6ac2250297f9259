"""Simulated payments, scored by a model whose scores sag when one of its inputs changes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import msgspec
import numpy as np

from monitor.config.times import DAY, HOUR, MILLISECOND

CYCLE = 60 * DAY
CALM = 20 * DAY
"""Each cycle starts calm. Then all scores fall until it ends, most of all in one region.

The model still ranks as well as it did, so a lower threshold brings both recall and precision back.
"""

MODEL = {
    "threshold": 0.14,
    "horizon": "3d",
    "windows": ["1d", "7d"],
    "segments": ["region"],
    "objective": "cost",
    "costs": {"fn": 10, "fp": 1, "tp": 1},
    "mode": "auto",
    "guardrails": {"min_positives": 300},  # about a day's labels, so that there is time to look at the incident
}

SEED = 7
_PAYMENTS_AN_HOUR = 400
_FRAUD_RATE = 0.05
_LONGEST_DELAY = 3 * DAY - HOUR


@dataclass(frozen=True)
class Hour:
    end: int
    predictions: list[bytes]
    labels: list[bytes]


def hours(start: int, seed: int = SEED) -> Iterator[Hour]:
    """The messages of each hour. Their figures depend on its place in the cycle, so every run tells one story."""
    due: dict[int, list[bytes]] = defaultdict(list)
    encode = msgspec.json.encode
    for hour in range(start // HOUR, 1 << 40):
        random = np.random.default_rng([seed, hour * HOUR % CYCLE // HOUR])
        count = int(_PAYMENTS_AN_HOUR * (1 + 0.4 * np.sin(2 * np.pi * hour / 24)))
        ts = hour * HOUR + np.sort(random.integers(0, HOUR, count))
        fraud, in_europe = random.random(count) < _FRAUD_RATE, random.random(count) < 0.6
        sag = np.where(in_europe, 1.9, 1.5) * (hour * HOUR % CYCLE >= CALM)
        log_odds = np.where(fraud, 0.3, -4.3) - sag + 1.15 * random.normal(size=count)
        score = np.round(1 / (1 + np.exp(-log_odds)), 6)
        delay = np.minimum(random.exponential(np.where(fraud, 12 * HOUR, 6 * HOUR)), _LONGEST_DELAY).astype(int)

        predictions = []
        for number, (at, value, europe, label, label_at) in enumerate(
            zip(*(column.tolist() for column in (ts, score, in_europe, fraud, ts + delay)), strict=True)
        ):
            payment = f"pay-{hour}-{number}"
            predictions.append(
                encode(
                    {
                        "id": payment,
                        "ts": at // MILLISECOND,
                        "score": value,
                        "version": "v1",
                        "region": "eu" if europe else "us",
                    }
                )
            )
            due[label_at // HOUR].append(encode({"id": payment, "ts": label_at // MILLISECOND, "label": label}))
        yield Hour((hour + 1) * HOUR, predictions, due.pop(hour, []))
