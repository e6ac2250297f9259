"""Drops where the same customers are scored every night."""

from dataclasses import replace

import numpy as np
import pytest

from monitor.config.times import DAY
from monitor.intake.batch import POSITIVE, Coded, Labels
from simulations.incidents import Run, Story, at, day_of

pytestmark = pytest.mark.slow

HORIZON = 30


def churn(seed, days, *, windows=("7d", "28d"), blind_from=np.inf, customers=1500):
    """Each keeps much the same score, which rises in the month before cancelling. A newcomer then takes the place."""
    random = np.random.default_rng(seed)
    ends = random.exponential(300, (customers, 8)).cumsum(axis=1)  # [place, customer]
    day, place = (each.ravel() for each in np.meshgrid(np.arange(days) + 0.08, np.arange(customers), indexing="ij"))
    customer = place, (ends[place] < day[:, None]).sum(axis=1)
    keys = random.integers(1, 2**64, ends.shape, dtype=np.uint64)
    leaving = (ends[customer] - day <= HORIZON) * np.where(day < blind_from, 2, 0.9)
    logit = random.normal(0, 0.95, ends.shape)[customer] + random.normal(0, 0.3, len(day)) + leaving - 1.16

    model = {"horizon": f"{HORIZON}d", "bucket": "1d", "windows": list(windows), "missing_labels": "negative"}
    run = Run(Story(days, 10), recurring_ids=True, **model)
    predictions = run.events[0][np.zeros(len(day), np.intp)]
    order = np.argsort(ends, axis=None)[: (ends < days).sum()]
    one = Coded(np.zeros(len(order), np.intp), [("m",)])
    run.events = (
        replace(predictions, key=keys[customer], ts=at(day), score=1 / (1 + np.exp(-logit))),
        Labels(one, keys.take(order), at(ends.take(order)), None, None, np.full(len(order), POSITIVE)),
    )
    return run.play(every=DAY)


@pytest.mark.parametrize(("seed", "windows"), [(0, ["7d", "28d"]), (1, ["7d", "28d"]), (2, ["7d"])])
def test_one_customers_predictions_are_not_so_many_cases(seed, windows):
    assert [message.summary for message in churn(seed, 100, windows=windows).messages] == []


def test_a_large_drop_still_fires():
    assert 60 < day_of(churn(0, 80, blind_from=60).firing["recall_drop"].fired_at) < 80
