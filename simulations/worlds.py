"""Simulated ways in which labels are late or missing, each with the truth that the monitor cannot see."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from monitor.config.root import Config
from monitor.config.times import DAY
from monitor.engine.engine import Engine
from monitor.engine.reporting import build_report
from monitor.intake.batch import FALSE, NEGATIVE, POSITIVE, TRUE, Batch, Coded, Labels, Predictions

THRESHOLD = 0.5
START = 20_000 * DAY
DAYS = 50
MODEL = {"threshold": THRESHOLD, "horizon": "40d", "windows": ["7d"], "costs": {"fn": 10, "fp": 1}}


@dataclass
class Cases:
    random: np.random.Generator
    ts: np.ndarray
    score: np.ndarray
    positive: np.ndarray

    @property
    def flagged(self):
        return self.score >= THRESHOLD

    def chance(self, share):
        return self.random.random(len(self.ts)) < share


@dataclass
class Labelling:
    """For each case. Delays are exponential."""

    labelled: np.ndarray | bool = True
    mean_days: np.ndarray | float = 1
    label_weight: np.ndarray | None = None
    weight: np.ndarray | None = None
    observable: np.ndarray | None = None
    dumped_at: float | None = None  # labels wait for this time of day, as a share of it


@dataclass
class World:
    labelling: Callable[[Cases], Labelling]
    identified: bool
    settings: dict = field(default_factory=dict)


def audit(cases, *, weighted=False, complaints=0.0):
    audited = ~cases.flagged & cases.chance(0.02)
    complained = ~cases.flagged & cases.positive & cases.chance(complaints)
    weight = np.where(cases.flagged, 1.0, np.where(audited, 50, 0)) if weighted else None
    return Labelling(cases.flagged | audited | complained, label_weight=weight)


def blocked(cases, *, declared=False, holdout=0.0):
    let_through = cases.flagged & cases.chance(holdout)
    seen = ~cases.flagged | let_through
    weight = np.where(let_through, 1 / holdout, 1) if holdout else None
    return Labelling(seen & cases.positive, 3, weight=weight, observable=seen if declared else None)


SILENT, AT_RANDOM = {"missing_labels": "negative"}, {"missing_labels": "at_random"}
WORLDS = {
    "positives in 7 d, negatives in 1 d": World(lambda c: Labelling(mean_days=np.where(c.positive, 7, 1)), True),
    "positives in 1 d, negatives in 7 d": World(lambda c: Labelling(mean_days=np.where(c.positive, 1, 7)), True),
    "flagged in 0.2 d, others in 7 d": World(lambda c: Labelling(mean_days=np.where(c.flagged, 0.2, 7)), True),
    "a dump each night": World(lambda c: Labelling(dumped_at=0.3), True),
    "a dump of positives each night": World(lambda c: Labelling(c.positive, dumped_at=0.9), True, SILENT),
    "30% labelled, at random": World(lambda c: Labelling(c.chance(0.3)), True),
    "negatives never labelled": World(lambda c: Labelling(c.positive, 7), False),
    "negatives never labelled, declared": World(lambda c: Labelling(c.positive, 7), True, SILENT),
    "only flagged reviewed": World(lambda c: Labelling(c.flagged), False),
    "only flagged reviewed, taken for negatives": World(lambda c: Labelling(c.flagged), False, SILENT),
    "only flagged reviewed, taken for random": World(lambda c: Labelling(c.flagged), False, AT_RANDOM),
    "flagged and a 2% audit": World(audit, False),
    "flagged and a 2% audit, declared at random": World(audit, True, AT_RANDOM),
    "flagged and a 2% audit, weighted": World(lambda c: audit(c, weighted=True), True),
    "flagged and a weighted audit, silence negative": World(lambda c: audit(c, weighted=True), True, SILENT),
    "only flagged positives reported": World(lambda c: Labelling(c.flagged & c.positive), False, SILENT),
    "no label above 0.7, taken for random": World(lambda c: Labelling(c.score < 0.7), False, AT_RANDOM),
    "audit and complaints": World(lambda c: audit(c, complaints=0.3), False),
    "audit and complaints, weighted": World(lambda c: audit(c, weighted=True, complaints=0.3), True),
    "blocked": World(blocked, False, SILENT),
    "blocked, declared": World(lambda c: blocked(c, declared=True), False, SILENT),
    "blocked, with a weighted 5% holdout": World(lambda c: blocked(c, declared=True, holdout=0.05), True, SILENT),
}


def draw(seed, a_day):
    """A model with precision near 0.35 and recall near 0.69. Only the days that a window holds have cases."""
    random = np.random.default_rng(seed)
    days = np.concatenate([np.arange(3, 10), np.arange(DAYS - 7, DAYS)])
    ts = np.sort(START + (np.repeat(days, a_day) * DAY) + random.integers(0, DAY, len(days) * a_day))
    positive = random.random(len(ts)) < 0.05
    return Cases(random, ts, 1 / (1 + np.exp(1.5 - 2 * positive - random.normal(size=len(ts)))), positive)


def batch_of(cases, labelling, now):
    count = len(cases.ts)
    one = Coded(np.zeros(count, np.intp), [("m",)])
    keys = cases.random.integers(1, 2**64, count, dtype=np.uint64)
    observable = None if labelling.observable is None else np.where(labelling.observable, TRUE, FALSE)
    version = Coded(one.codes, [""])
    predictions = Predictions(one, keys, cases.ts, labelling.weight, None, cases.score, version, {}, None, observable)
    label_ts = cases.ts + (cases.random.exponential(size=count) * labelling.mean_days * DAY).astype(np.int64)
    if labelling.dumped_at is not None:
        label_ts += (int(labelling.dumped_at * DAY) - label_ts) % DAY
    labels = Labels(one, keys, label_ts, labelling.label_weight, None, np.where(cases.positive, POSITIVE, NEGATIVE))
    return Batch(predictions, labels.where(labelling.labelled & (label_ts <= now)))


def observe(world, seed, a_day):
    """The series' report, and the true precision and recall of each of its windows."""
    cases, now = draw(seed, a_day), START + DAYS * DAY
    engine = Engine(Config(models={"m": MODEL | world.settings}), Counter())
    engine.ingest(batch_of(cases, world.labelling(cases), now))
    engine.sweep_at(now)
    truths = []
    for inside in (cases.ts < START + 10 * DAY, cases.ts >= now - 7 * DAY):
        caught = (inside & cases.flagged & cases.positive).sum()
        truths.append(
            {"precision": caught / (inside & cases.flagged).sum(), "recall": caught / (inside & cases.positive).sum()}
        )
    return build_report(engine).series[0], truths
