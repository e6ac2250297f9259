"""An engine that spares itself the quiet bucket edges says what one that counts at every edge does."""

import json
import random
from collections import defaultdict

import pytest

from monitor.window.histograms import Windows
from tests.oracle import DAY, HOUR, T0, expected_counts, reported_counts
from tests.streams import MODEL, Rig, calibrated, in_time_order

pytestmark = pytest.mark.slow

END = T0 + 9 * DAY
FAULT = T0 + 7 * DAY + 2 * HOUR


def play(messages, *, sparing):
    rig, alerts, by_edge = Rig(), [], defaultdict(list)
    for message in messages:
        by_edge[max(message["ts"] + -message["ts"] % HOUR, T0 + HOUR)].append(message)
    for now in range(T0 + HOUR, END, HOUR):
        rig.feed(*by_edge[now])
        said = [json.loads(each.encode()) for each in rig.engine.sweep_at(now * 1000, sparing=sparing)]
        alerts += [(each["name"], each["state"], each["at"]) for each in said if each["type"] == "alert"]
    return rig, alerts


def faulty(alert):
    predictions, labels = calibrated(12_000, days=9, delay=HOUR)
    if alert == "labels_stopped":
        labels = [each for each in labels if each["ts"] < FAULT]
    elif alert == "predictions_stopped":
        predictions = [each for each in predictions if not FAULT < each["ts"] < FAULT + 5 * HOUR]
    elif alert == "many_orphans":
        labels += [each | {"id": f"other {each['id']}"} for each in labels[::3] if each["ts"] > FAULT]
    else:
        predictions = [each | {"score": each["score"] / 4} if each["ts"] > FAULT else each for each in predictions]
    return in_time_order(predictions, labels)


@pytest.mark.parametrize("alert", ["labels_stopped", "predictions_stopped", "many_orphans", "recall_drop"])
def test_alerts_fire_and_resolve_at_the_same_edges(alert):
    messages = faulty(alert)
    (_, spared), (_, counted) = (play(messages, sparing=sparing) for sparing in (True, False))
    assert spared == counted
    assert alert in [name for name, *_ in spared]


def test_quiet_edges_are_not_counted_and_labels_that_change_meanwhile_count_once(monkeypatch):
    predictions, labels = calibrated(1500, days=9)
    rng, slides, slide = random.Random(0), [], Windows.slide
    corrections = [each | {"ts": each["ts"] + rng.randrange(3 * HOUR), "label": 0} for each in labels[::5]]
    messages = [each for each in in_time_order(predictions, labels, corrections) if each["ts"] <= END - HOUR]
    monkeypatch.setattr(Windows, "slide", lambda *arguments: slides.append(1) or slide(*arguments))
    rig, _ = play(messages, sparing=True)
    assert len(slides) < 9 * 24
    assert reported_counts(rig.report(END)) == expected_counts(messages, MODEL, END)
