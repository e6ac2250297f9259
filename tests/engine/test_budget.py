"""A number of reviews a day."""

import random

import pytest

from monitor.config.times import parse_time
from tests.oracle import DAY, HOUR, T0
from tests.streams import MODEL, Rig, calibrated, in_time_order

pytestmark = pytest.mark.slow

BUDGET = MODEL | {"objective": "recall", "constraints": {"max_flags_per_day": 200}, "mode": "auto"}


def stream(daily):
    days = [calibrated(count, 1, seed=day, start=T0 + day * DAY, prefix=f"{day}-") for day, count in enumerate(daily)]
    return [message for day in days for message in day[0]], [message for day in days for message in day[1]]


@pytest.mark.parametrize("labelled", ["all", "flagged", "none"])
@pytest.mark.parametrize("later", [8000, 600])
def test_the_budget_follows_the_newest_traffic_whatever_the_labels(labelled, later):
    predictions, labels = stream([2000] * 5 + [later] * 3)
    reviewed = {prediction["id"] for prediction in predictions if labelled == "all" or prediction["score"] > 0.6}
    labels = [label for label in labels if label["id"] in reviewed and labelled != "none"]
    rig = Rig(BUDGET | {"horizon": "3d" if later > 2000 else "1d"})
    threshold = rig.play(in_time_order(predictions, labels), T0 + 8 * DAY)["series"][0]["threshold"]
    assert 120 < sum(prediction["score"] >= threshold for prediction in predictions[-later:]) <= 205


def test_a_few_hours_say_nothing_of_a_day():
    predictions, _ = stream([2000])
    rig = Rig(BUDGET | {"horizon": "0m"}).feed(*(p | {"label": p["score"] > 0.3} for p in predictions[:500]))
    assert rig.report(predictions[500]["ts"])["series"][0]["recommendation"]["hold"] == "too_little_traffic"


def flags_by_day(predictions, days, model=BUDGET):
    """As they would be served, and how often the threshold changed."""
    rig = Rig(model)
    rig.play(predictions, T0 + days * DAY)
    changes, flags = [(parse_time(each["at"]) // 1000, each["threshold"]) for each in rig.published], [0] * days
    for prediction in predictions:
        threshold = next((value for at, value in reversed(changes) if at <= prediction["ts"]), model["threshold"])
        flags[(prediction["ts"] - T0) // DAY] += prediction["score"] >= threshold
    return flags, len(changes) - 1


def with_labels(predictions):
    rng = random.Random(0)
    return [prediction | {"label": rng.random() < prediction["score"]} for prediction in predictions]


@pytest.mark.parametrize("hours", [5, 17, 40, 100])
def test_an_outage_is_not_taken_for_light_traffic(hours):
    start = T0 + 4 * DAY + 7 * HOUR
    predictions = [each for each in stream([2000] * 12)[0] if not start <= each["ts"] < start + hours * HOUR]
    flags, _ = flags_by_day(with_labels(predictions), 12)
    assert 150 < max(flags[3:]) < 230


def test_a_nightly_batch_that_comes_early_or_late_has_a_steady_threshold():
    rng, predictions = random.Random(0), stream([2000] * 12)[0]
    starts = [T0 + day * DAY + rng.randrange(HOUR, 4 * HOUR) for day in range(12)]
    batches = [each | {"ts": starts[number // 2000] + number % 2000 * 1500} for number, each in enumerate(predictions)]
    flags, changes = flags_by_day(with_labels(batches), 12)
    assert 120 < min(flags[3:]) <= max(flags[3:]) < 230
    assert changes <= 3


def test_the_budget_is_kept_when_the_one_window_is_a_single_bucket():
    flags, _ = flags_by_day(stream([2000] * 8)[0], 8, BUDGET | {"windows": ["1d"], "bucket": "1d"})
    assert 120 < min(flags[4:]) <= max(flags[4:]) < 230


def evenly(start, end, count, day):
    return [T0 + day * DAY + int((start + (end - start) * number / count) * HOUR) for number in range(count)]


@pytest.mark.parametrize(
    ("times", "bucket"),
    [
        (lambda day: evenly(9, 17, 3000 if day < 4 else 1000, day) + evenly(20, 21, day == 2, day), "1h"),
        (lambda day: evenly(0, 24, 3000, day) if day < 4 else evenly(1, 24, 1000, day), "1h"),
        (lambda day: evenly(2, 3, 2000 * (day % 2), day), "1d"),
        (lambda day: evenly(1 + day * 7 % 4, 1.5 + day * 7 % 4, 2000, day) + evenly(0, 24, 100, day), "1h"),
    ],
    ids=["a fall after one long day", "a fall with quiet nights", "every other day", "a batch over a trickle"],
)
def test_the_budget_is_used_and_kept_whatever_the_shape_of_a_day(times, bucket):
    rng, moments = random.Random(0), sorted(moment for day in range(12) for moment in times(day))
    predictions = [{"id": number, "ts": ts, "score": rng.random()} for number, ts in enumerate(moments)]
    flags, _ = flags_by_day(predictions, 12, BUDGET | {"horizon": "20d", "bucket": bucket})
    assert 110 < min(filter(None, flags[9:])) <= max(flags[9:]) < 230
