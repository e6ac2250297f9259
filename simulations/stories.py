"""Stories in which the best threshold may move, followed by `auto`, with the truth to judge it by."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from monitor.config.times import HOUR
from monitor.intake.batch import NEGATIVE, POSITIVE, Coded, Labels, Predictions
from simulations.incidents import Player, at, day_of

DAYS = 45
COSTS = {"fn": 10, "fp": 1, "tp": 1}
BUCKET = 6 * HOUR


@dataclass(frozen=True)
class Plot:
    """Each part is a function of the days since the story began, which are negative during the warm-up."""

    shift: Callable = lambda day: 0 * day  # in the log odds of the score alone
    attack: Callable = lambda day: 0 * day  # in the true log odds alone
    traffic: Callable = lambda day: 0 * day  # in both


PLOTS = {
    "steady": Plot(),
    "sag": Plot(shift=lambda day: -1.5 * (day >= 0)),
    "jump": Plot(shift=lambda day: 1.5 * (day >= 0)),
    "4-day fault": Plot(shift=lambda day: -1.5 * ((day >= 0) & (day < 4))),
    "drift": Plot(shift=lambda day: -0.04 * np.maximum(day, 0)),
    "attack": Plot(attack=lambda day: np.log(3) * (day >= 0)),
    "riskier traffic": Plot(traffic=lambda day: 1.0 * (day >= 0)),
}
CALM = ("steady", "riskier traffic")


def exponential(mean):
    return lambda random, flagged: random.exponential(mean, len(flagged))


def flagged_sooner(random, flagged):
    return random.exponential(np.where(flagged, 5 / 24, 3))


@dataclass(frozen=True)
class World:
    """A calibrated model: z is N(2 · label, 1), unless `shape` says how the true log odds bend with the score's."""

    delay: Callable  # in days, from a generator and whether the configured threshold flags each case
    horizon: int
    missing_labels: str = "unknown"
    a_day: int = 4000
    base_rate: float = 0.05
    objective: str = "cost"
    draw: Callable | None = None  # the scores' log odds and the true ones, from a generator and a number of cases
    feed: Callable = lambda random, arrival: arrival  # when each label really comes; infinite if never

    def but(self, **changes):
        return replace(self, **changes)


WORLDS = {
    "5 hours": World(exponential(5 / 24), 1),
    "3 days": World(exponential(3), 14),
    "8 days": World(exponential(8), 30),
    "5 to 59 days, positives only": World(lambda random, flagged: random.uniform(5, 59, len(flagged)), 60, "negative"),
}

FEED_FAULTS = {
    "stalls for 3 days": lambda random, day: np.where((day > 5) & (day < 8), 8.0, day),
    "slows by days": lambda random, day: day + (day > 5) * random.exponential(2, len(day)),
    "loses half for 10 days": lambda random, day: np.where(
        (day > 5) & (day < 15) & (random.random(len(day)) < 0.5), np.inf, day
    ),
    "turns to weekly dumps": lambda random, day: np.where(day > 5, np.ceil(day / 7) * 7, day),
    "takes weekends off": lambda random, day: np.where((day > 5) & (day % 7 > 5), np.ceil(day / 7) * 7, day),
}


def bumps(random, count):
    """Not logistic: the negatives are skewed, and the positives are two bumps. The score is the raw value."""
    positive, near = random.random(count) < 0.05, random.random(count) < 0.35
    value = np.where(
        positive, random.normal(np.where(near, -2.6, 0.8), np.where(near, 0.7, 1.2)), random.gumbel(-4.6, 1, count)
    )

    def normal(mean, deviation):
        return np.exp(-(((value - mean) / deviation) ** 2) / 2) / deviation * NormalDist().pdf(0)

    of_positives, of_negatives = (
        0.35 * normal(-2.6, 0.7) + 0.65 * normal(0.8, 1.2),
        np.exp(-(value + 4.6) - np.exp(-(value + 4.6))),
    )
    return value, np.log(0.05 * of_positives + 1e-300) - np.log(0.95 * of_negatives + 1e-300)


@dataclass(frozen=True)
class Outcome:
    """Expected costs over the story, or for F1 what is short of 1 each day, summed."""

    followed: float
    fixed: float
    best: float  # with the best threshold of each day
    changes: int


class Telling:
    """One run of a plot in a world."""

    def __init__(self, plot, world, seed, days=DAYS):
        random, self.world, self.days = np.random.default_rng(seed), world, days
        self.warm_up = world.horizon + 8
        self.day = np.sort(random.uniform(-self.warm_up, days, (self.warm_up + days) * world.a_day))
        count = len(self.day)
        if world.draw:
            scored, true = world.draw(random, count)
        else:
            z = random.normal(2 * (random.random(count) < world.base_rate))
            scored = true = np.log(world.base_rate / (1 - world.base_rate)) + 2 * z - 2
        both = plot.traffic(self.day)
        if world.draw and both.any():  # riskier traffic has more of the cases that score high
            weights = np.exp(0.3 * np.minimum(scored, 2))
            again = random.choice(count, count, p=weights / weights.sum())
            scored, true, both = np.where(both > 0, scored[again], scored), np.where(both > 0, true[again], true), 0
        self.score, self.chance = (
            _expit(scored + both + plot.shift(self.day)),
            _expit(true + both + plot.attack(self.day)),
        )
        self.threshold = round(self._best(self.day < 0), 3)

        positive = random.random(count) < self.chance
        delay = np.minimum(world.delay(random, self.score >= self.threshold), world.horizon - 0.01)
        arrival = world.feed(random, self.day + delay)
        heard = np.flatnonzero(np.isfinite(arrival) & (positive | (world.missing_labels != "negative")))
        heard = heard[np.argsort(arrival[heard])]
        one, keys = Coded(np.zeros(count, np.intp), [("m",)]), random.integers(1, 2**64, count, dtype=np.uint64)
        predictions = Predictions(
            one, keys, at(self.day + self.warm_up), None, None, self.score, Coded(one.codes, [""]), {}, None, None
        )
        labels = Labels(
            one[heard],
            keys[heard],
            at(arrival[heard] + self.warm_up),
            None,
            None,
            np.where(positive, POSITIVE, NEGATIVE)[heard],
        )
        model = {"threshold": self.threshold, "horizon": f"{world.horizon}d", "missing_labels": world.missing_labels}
        self.model = model | {"bucket": "6h", "objective": world.objective, "costs": COSTS, "mode": "auto"}
        self.player = Player((predictions, labels), self.warm_up + days, self.model)

    def play(self, until=None):
        """The warm-up is read as a backlog."""
        if self.player.engine.now is None:
            self.player.drain(self.warm_up - 0.25)
        self.player.play(self.warm_up + (self.days if until is None else until), every=BUCKET)
        return self

    def moves(self):
        """(day, threshold) of each change."""
        values = [(day_of(each.at) - self.warm_up, each.threshold) for each in self.player.thresholds]
        return [new for old, new in zip([(0, self.threshold), *values], values, strict=False) if old[1] != new[1]]

    def outcome(self):
        moves = self.play().moves()
        served = np.take(
            [self.threshold, *(value for _, value in moves)],
            np.searchsorted([day for day, _ in moves], self.day, "right"),
        )
        days = [(self.day >= day) & (self.day < day + 1) for day in range(self.days)]
        ways = (lambda rows: served[rows], lambda rows: self.threshold, self._best)
        return Outcome(*(sum(self._loss(rows, way(rows)) for rows in days) for way in ways), len(moves))

    def _loss(self, rows, threshold):
        chance, flagged = self.chance[rows], self.score[rows] >= threshold
        if self.world.objective == "cost":
            return float(flagged.sum() + COSTS["fn"] * chance[~flagged].sum())
        return float(1 - 2 * chance[flagged].sum() / (flagged.sum() + chance.sum()))

    def _best(self, rows):
        order = np.argsort(-self.score[rows])
        caught, flags = self.chance[rows][order].cumsum(), np.arange(1, len(order) + 1)
        merit = COSTS["fn"] * caught - flags if self.world.objective == "cost" else caught / (flags + caught[-1])
        return float(self.score[rows][order[merit.argmax()]])


def avoided(outcomes):
    """The percentage of a fixed threshold's loss that following avoids, over all these."""
    followed, fixed, best = (sum(getattr(each, name) for each in outcomes) for name in ("followed", "fixed", "best"))
    return 100 * (fixed - followed) / (fixed - best)


def _expit(log_odds):
    return 1 / (1 + np.exp(-np.clip(log_odds, -50, 50)))
