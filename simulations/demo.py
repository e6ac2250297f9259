"""The demo's stream, followed by `auto`, and judged by the truth of each day's payments."""

import json
from itertools import islice

import numpy as np

from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.config.times import DAY, HOUR
from monitor.demo.stream import CALM, CYCLE, MODEL, SEED, hours
from monitor.engine.engine import Engine
from monitor.intake.messages import MessageReader

_NEAR = 0.03
_JUDGED_ON = 10 * DAY  # so many payments that the noise is well under that


def demo_recoveries(seed=SEED):
    """By shift: the days until the threshold in force gives about the old recall and precision, and keeps to it."""
    config = Config.model_validate({"models": {"fraud": MODEL}})
    engine, reader, start = Engine(config), MessageReader(config, Layout()), 330 * CYCLE
    thresholds, payments, truth = [], [], {}
    for hour in islice(hours(start, seed), (CYCLE + CALM) // HOUR):
        engine.ingest(reader.read([*hour.predictions, *hour.labels], hour.end).batch)
        engine.sweep_at(hour.end, sparing=True)
        thresholds.append(next(iter(engine.thresholds.states.values())).threshold)
        payments.append(json.loads(b"[" + b",".join(hour.predictions) + b"]"))
        truth |= {each["id"]: each["label"] for each in map(json.loads, hour.labels)}

    def ratios(since, thresholds):
        rows = [each for hour in payments[since // HOUR : (since + _JUDGED_ON) // HOUR] for each in hour]
        score, fraud = np.array([(each["score"], truth[each["id"]]) for each in rows]).T
        flagged = score >= np.array(thresholds)[:, None]
        return np.column_stack([flagged @ fraud / fraud.sum(), flagged @ fraud / flagged.sum(axis=1)])

    old, days = ratios(CALM - _JUDGED_ON, [thresholds[CALM // HOUR - 1]]), {}
    for name, shift in (("the scores sag", CALM), ("they come back", CYCLE)):
        since = thresholds[shift // HOUR : (shift + _JUDGED_ON) // HOUR]
        far = np.flatnonzero((np.abs(ratios(shift, since) - old) > _NEAR).any(axis=1))
        days[name] = (far.max(initial=-1) + 2) * HOUR / DAY
    return days
