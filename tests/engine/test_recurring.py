"""Customers who are scored every night."""

import random

import numpy as np
import pytest

from tests.oracle import DAY, HOUR, T0, expected_counts, reported_counts, reported_windows
from tests.streams import Rig, in_time_order

CHURN = {"threshold": 0.4, "horizon": "10d", "bucket": "1d", "windows": ["3d", "10d"], "recurring_ids": True}


def nightly(seed, customers, nights):
    """Each customer is scored until they cancel, and only a cancellation is a label."""
    rng, messages = random.Random(seed), []
    for customer in range(customers):
        risk = rng.betavariate(1, 3)
        for night in range(nights):
            ts = T0 + night * DAY + 2 * HOUR + rng.choice([0, 0, 1, 999])
            messages.append({"id": customer, "ts": ts, "score": min(round(risk + rng.random() / 20, 3), 1)})
            if rng.random() < risk / 12:
                messages.append({"id": customer, "ts": ts + rng.choice([0, 5 * HOUR, DAY]), "label": 1})
                break
    return in_time_order(messages)


@pytest.mark.parametrize("seed", range(4))
def test_a_nightly_stream_matches_a_plain_loop(seed):
    rng, model = random.Random(seed), CHURN | {"missing_labels": ["negative", "unknown"][seed % 2]}
    messages = nightly(seed, customers=300, nights=30)
    messages += [{"id": rng.randrange(300), "ts": T0 + rng.randrange(30 * 24) * HOUR, "label": 0} for _ in range(300)]
    shadow = [message | {"version": "late"} for message in messages if "score" in message and message["id"] < 50]
    arrivals = sorted(messages + messages[::7], key=lambda message: message["ts"] + rng.randrange(20 * HOUR))
    rig, taken, end = Rig(model), 0, T0 + 31 * DAY
    while taken < len(arrivals):
        batch = arrivals[taken : taken + rng.choice([3, 200, 2000])]
        taken += len(batch)
        rig.feed(*batch).sweep(batch[-1]["ts"])
    report = rig.feed(*shadow).report(end)
    counts, expected = reported_counts(report), expected_counts(messages + shadow, model, end)
    assert counts[None, None, "10d", "settled"]["tp"] > 0
    assert {key: counts[key] for key in counts if not key[0]} == {key: expected[key] for key in expected if not key[0]}
    assert counts["late", None, "10d", "settled"] == expected["late", None, "10d", "settled"]
    assert report["input"]["conflicts"] == 0


@pytest.mark.slow
def test_intervals_allow_for_one_customers_predictions_sharing_their_outcome():
    windows = [
        reported_windows(
            Rig(CHURN | {"missing_labels": "negative"}).feed(*nightly(seed, 500, 21)).report(T0 + 20 * DAY)
        )
        for seed in range(30)
    ]
    settled = [window[None, None, "10d", "settled"] for window in windows]
    truth = np.mean([window["recall"] for window in settled])
    low, high = np.transpose([window["intervals"]["recall"] for window in settled])
    assert np.mean((low <= truth) & (truth <= high)) >= 0.9
    assert np.mean(high - low) < 8 * np.std([window["recall"] for window in settled])


def test_an_id_that_recurs_past_the_limit_is_rejected():
    rig = Rig(CHURN, limits={"recurrences": 5})
    for first in (0, 3):
        rig.feed(*({"id": "hot", "ts": T0 + first + n, "score": 0.5} for n in range(4)))
    counts = rig.report(T0)["input"]
    assert (counts["predictions"], counts["duplicates"], counts["rejected"]) == (5, 1, {"over_limit": 2})


def test_predictions_held_from_before_it_was_turned_on_are_still_known_when_read_again():
    predictions = [{"id": number, "score": 0.7, "ts": T0 + 1234 * number} for number in range(3)]
    rig = Rig(CHURN | {"recurring_ids": False}).feed(*predictions)
    rig.engine.configure(Rig(CHURN).config)
    counts = rig.feed(*predictions, predictions[0] | {"ts": T0 + 5000}).report(T0 + 9000)["input"]
    assert (counts["predictions"], counts["duplicates"]) == (4, 3)
