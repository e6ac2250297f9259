"""The fraud guide's stream: few positives, chargebacks that take weeks, and blocked payments that never show theirs."""

from dataclasses import dataclass

import numpy as np

from monitor.intake.batch import FALSE, POSITIVE, TRUE, Coded, Labels, Predictions
from simulations.incidents import Player, at

BLOCK = {
    "threshold": 0.8,
    "horizon": "60d",
    "missing_labels": "negative",
    "windows": ["1d", "7d"],
    "bucket": "1d",
    "objective": "cost",
    "costs": {"tp": 0, "fp": 25, "fn": 3},
}
"""The guide's `block` decision, with a coarse bucket."""


@dataclass(frozen=True)
class Payments:
    """The truth about each payment, and the events that the monitor is given."""

    day: np.ndarray
    score: np.ndarray
    fraud: np.ndarray
    amount: np.ndarray
    predictions: Predictions
    labels: Labels

    def player(self, **model):
        """An engine for them, with `BLOCK`'s settings but for those given. Try `.play(every=DAY)`."""
        return Player((self.predictions, self.labels), np.ceil(self.day[-1]), BLOCK | model)


def payments(seed, days, *, holdout=0.05, drop_from=np.inf, drop=1.5, a_day=10_000, fraud_rate=0.003):
    """Scores from 0.8 are blocked, but for a weighted `holdout`. There precision is near 0.8, and recall near 0.25.

    From the day `drop_from`, the log-odds of a fraud's score are lower by `drop`.
    """
    random = np.random.default_rng(seed)
    day = np.sort(random.uniform(0, days, days * a_day))
    count = len(day)
    fraud = random.random(count) < fraud_rate
    log_odds = random.normal(np.where(fraud, 0.35 - drop * (day >= drop_from), -4.6), np.where(fraud, 1.5, 1.68))
    score, amount = 1 / (1 + np.exp(-log_odds)), random.lognormal(4, 1, count).round(2)

    let_through = (score >= BLOCK["threshold"]) & (random.random(count) < holdout)
    observable = (score < BLOCK["threshold"]) | let_through
    weight = np.where(let_through, 1 / holdout, 1) if holdout else None
    one, keys = Coded(np.zeros(count, np.intp), [("m",)]), random.integers(1, 2**64, count, dtype=np.uint64)
    version, seen = Coded(one.codes, [""]), np.where(observable, TRUE, FALSE)
    predictions = Predictions(one, keys, at(day), weight, amount, score, version, {}, None, seen)

    charged_back = at(day + random.uniform(5, 60, count))
    reported = np.flatnonzero(fraud & observable)
    labels = Labels(one, keys, charged_back, None, None, np.full(count, POSITIVE))
    return Payments(day, score, fraud, amount, predictions, labels[reported[np.argsort(charged_back[reported])]])
