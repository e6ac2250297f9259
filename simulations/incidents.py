"""Seeded streams in which something may go wrong, played through a real engine."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from monitor.config.root import Config
from monitor.config.times import DAY, HOUR, parse_time
from monitor.engine.engine import Engine
from monitor.engine.messages import AlertMessage
from monitor.intake.batch import NEGATIVE, POSITIVE, Batch, Coded, Labels, Predictions

START = 20_000 * DAY
MODEL = {"threshold": 0.5, "horizon": "1d", "windows": ["7d"], "bucket": "1h"}
REGIONS = ["eu", "us", "asia", "africa"]


def step(day, before, after, until=np.inf):
    return lambda cases: np.where((cases.day >= day) & (cases.day < until), after, before)


@dataclass
class Story:
    """A part is a number, or a function of the cases that may look at the parts before it. Times are in days."""

    days: float
    a_day: int = 1000
    traffic: Callable | float = 1  # the share of `a_day` that comes
    version: Callable | float = 0
    base_rate: Callable | float = 0.5
    recall: Callable | float = 0.8  # at a threshold of 0.5
    false_alarms: Callable | float = 0.1
    delay: Callable | float = 0  # infinite where no label comes
    weight: Callable | None = None
    regions: list = field(default_factory=lambda: REGIONS)


class Cases:
    def __init__(self, story, seed):
        self.story, self.random = story, np.random.default_rng(seed)
        self.day = np.sort(self.random.uniform(0, story.days, self.random.poisson(story.days * story.a_day)))
        self.day = self.day[self.chance(self._of(story.traffic))]
        count = len(self.day)
        self.key = self.random.integers(1, 2**64, count, dtype=np.uint64)
        self.region = self.random.integers(len(story.regions), size=count)
        self.version = np.broadcast_to(self._of(story.version), count).astype(np.intp)
        self.positive = self.chance(self._of(story.base_rate))
        self.flagged = self.chance(np.where(self.positive, self._of(story.recall), self._of(story.false_alarms)))
        self.score = (self.flagged + self.random.beta(1 + self.positive, 2 - self.positive)) / 2
        self.label_day = self.day + self._of(story.delay)
        self.weight = story.weight and story.weight(self)

    def _of(self, part):
        return part(self) if callable(part) else part

    def chance(self, share):
        return self.random.random(len(self.day)) < share

    def exponential(self, mean):
        return self.random.exponential(size=len(self.day)) * mean

    def daily(self, deviation):
        """A normal effect that all the cases of a day share."""
        return self.random.normal(0, deviation, int(self.story.days) + 1)[self.day.astype(int)]

    def events(self):
        """Predictions and labels, each in time order."""
        one = Coded(np.zeros(len(self.day), np.intp), [("m",)])
        versions = Coded(self.version, [f"v{number}" for number in range(self.version.max() + 1)])
        segments = {"region": Coded(self.region, self.story.regions)}
        predictions = Predictions(one, self.key, at(self.day), None, None, self.score, versions, segments, None, None)
        order = np.argsort(self.label_day)[: np.isfinite(self.label_day).sum()]
        truth = np.where(self.positive, POSITIVE, NEGATIVE)
        labels = Labels(one, self.key, at(np.nan_to_num(self.label_day, posinf=0)), self.weight, None, truth)
        return predictions, labels[order]


def at(day):
    return START + (np.asarray(day) * DAY).astype(np.int64)


def day_of(time):
    return (parse_time(time) - START) / DAY


class Player:
    """Predictions and labels, each in time order, played through an engine as far as it is asked."""

    def __init__(self, events, days, model):
        self.engine = Engine(Config(models={"m": model}), Counter())
        self.messages, self.thresholds = [], []  # those about alerts, and the others
        self.events, self.days, self._read_to = events, days, START

    def read(self, day):
        """Ingest the events up to a time."""
        start, self._read_to = self._read_to, int(at(day))
        self.engine.ingest(Batch(*(each[slice(*each.ts.searchsorted([start, self._read_to]))] for each in self.events)))

    def play(self, until=None, *, every=HOUR, stop_at=None):
        """With a sweep at each step. `stop_at` names an alert that ends it."""
        for now in range(self._read_to + every, int(at(until or self.days)) + 1, every):
            self.read((now - START + 0.5) / DAY)
            for message in self.engine.sweep_at(now, sparing=now + every <= at(until or self.days)):
                (self.messages if isinstance(message, AlertMessage) else self.thresholds).append(message)
            if stop_at in self.firing:
                break
        return self

    def drain(self, until=None):
        """As the daemon does with a backlog."""
        self.read(until or self.days)
        self.engine.advance(self._read_to)
        while not self.engine.slide():
            pass
        return self

    @property
    def firing(self):
        """By name, leaving out those of segments."""
        return {alert.name: alert for alert in self.engine.alerts if not alert.segment}

    @property
    def pages(self):
        """The name of each alert that has fired, as often as it has."""
        return [message.name for message in self.messages if message.state == "firing"]

    def history(self, name):
        """The states that an alert of whole series went through, each with its day."""
        return [(each.state, day_of(each.at)) for each in self.messages if each.name == name and not each.segment]


class Run(Player):
    """A story, with the cases that a seed gives it."""

    def __init__(self, story, seed=0, **model):
        self.cases = Cases(story, seed)
        super().__init__(self.cases.events(), story.days, MODEL | model)


def shifted(run, day, by):
    """From that day the scores' log-odds move, so they rank as they did."""
    predictions = run.events[0]
    later = predictions.ts > at(day)
    predictions.score[later] = 1 / (1 + (1 / predictions.score[later] - 1) * np.exp(-by))
    return run


def only_positives(cases):
    return np.where(cases.positive, 0.1, np.inf)


def played(story, every, seeds=3, **model):
    """A story to its end, once for each seed."""
    return [Run(story, seed, **model).play(every=every) for seed in range(seeds)]
