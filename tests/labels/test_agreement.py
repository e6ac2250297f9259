"""Over random worlds of labels, every output gives one answer."""

import json

import msgspec
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import monitor
from monitor.engine.backtest import Scorecard
from monitor.export.metrics import report_samples
from monitor.page.data import build_page_data
from monitor.page.documents import documents
from tests.oracle import DAY, HOUR, T0
from tests.streams import Rig

pytestmark = pytest.mark.slow

RATIOS = ("precision", "recall", "f1")
MODEL = {"threshold": 0.3, "horizon": "3d", "windows": ["1d", "6d"], "bucket": "6h", "costs": {"fn": 10, "fp": 1}}
NOW = T0 + 9 * DAY


def world(random):
    """Who gets a label, with what weight and how soon, are each drawn apart. So is what the user declares."""
    count = int(random.choice([600, 6000]))
    ts, score = T0 + random.integers(0, 9 * DAY, count), random.beta(0.6, 1.8, count).round(3)
    positive, flagged = random.random(count) < score, score >= 0.3
    chance = [np.ones(count), np.full(count, 0.5), 1.0 * flagged, np.where(flagged, 1, 0.2), 1.0 * (score < 0.75)]
    chance = chance[random.integers(len(chance))]
    sampled, weighted = random.random(count) < chance, random.random() < 0.4
    missing = random.choice(["unknown", "unknown", "negative", "at_random"]).item()
    delay = np.minimum(random.exponential(random.choice([1, 6, 20], 4)[2 * flagged + positive] * HOUR), 3 * DAY - HOUR)
    heard = sampled & (ts + delay < NOW) & (positive | (missing != "negative"))
    weight = np.where(sampled & weighted, 1 / np.maximum(chance, 1e-9), 1)
    messages = [
        {"id": row, "ts": int(ts[row]), "score": score[row], "weight": weight[row], "region": "ab"[row % 2]}
        for row in range(count)
    ]
    messages += [
        {"id": int(row), "ts": int(ts[row] + delay[row]), "label": int(positive[row])} for row in heard.nonzero()[0]
    ]
    settled = ts < NOW - 3 * DAY
    rows = {"scores": score, "labels": np.where(heard, positive, np.nan), "weights": weight if weighted else None}
    return messages, missing, {name: column if column is None else column[settled] for name, column in rows.items()}


def ratios(point):
    return [point[name] for name in RATIOS]


def assert_within_bounds(point):
    for name in RATIOS:
        for low, high in (point["bounds"][name], point["intervals"][name]) if point[name] is not None else ():
            assert low - 1e-9 <= point[name] <= high + 1e-9


def from_bins(bins, threshold):
    """Precision and recall, as the page's script works them out."""
    negatives, positives, _ = np.array(bins["weights"] or bins["rows"])
    flagged = np.array(bins["edges"]) >= threshold
    return [
        positives[flagged].sum() / (positives + negatives)[flagged].sum(),
        positives[flagged].sum() / positives.sum(),
    ]


@pytest.mark.parametrize("seed", range(40))
def test_every_output_has_the_same_basis_and_ratios(seed):
    messages, missing, settled_rows = world(np.random.default_rng(seed))
    rig = Rig(MODEL | {"missing_labels": missing, "segments": ["region"]}).feed(*messages)
    report, data = rig.report(NOW), build_page_data(rig.engine)
    pages = {name: json.loads(msgspec.json.encode(make())) for name, make in documents(data, "live").items()}
    whole, card = report["series"][0], pages["overview"]["series"][0]
    tuned = next(window for window in whole["windows"] if (window["window"], window["view"]) == ("6d", "settled"))

    for window in (window for series in report["series"] for window in series["windows"]):
        for point in filter(None, (window, window["recommended"])):
            assert_within_bounds(point)
            assert window["basis"] in ("labelled", "corrected") or [*ratios(point), point["cost"]] == [None] * 4

    samples = [
        s
        for family in text_string_to_metric_families(report_samples(data.report).render().decode())
        for s in family.samples
    ]
    for window, shown in zip(
        [*whole["windows"], whole["latest"]], pages[f"series/{card['id']}"]["windows"], strict=True
    ):
        length = "latest" if window["view"] == "latest" else window["window"]
        labels = {"model": "m", "version": "", "window": length, "view": window["view"], "point": "current"}
        exported = {sample.name: sample.value for sample in samples if sample.labels == labels}
        assert [exported.get(f"threshold_monitor_{name}") for name in RATIOS] == ratios(window)
        assert shown["basis"] == window["basis"]
        if None not in ratios(window):
            assert from_bins(shown["bins"], 0.3) == pytest.approx(ratios(window)[:2])

    selective = tuned["basis"] == "selective"
    assert_within_bounds(whole["latest"])
    assert not selective or whole["latest"]["basis"] == "selective"
    if whole["latest"]["basis"] != "too_early":
        assert ratios(whole["recommendation"]["evidence"]["before"]) == pytest.approx(ratios(whole["latest"]))
    assert (whole["recommendation"]["hold"] == "selective_labels") == selective
    assert not selective or "selective_labels" in [warning["name"] for warning in report["warnings"]]
    for period in pages[f"timeline/{card['id']}"]["periods"]:
        assert_within_bounds(period["figures"])
        assert not (selective and period["unlabelled"]) or ratios(period["figures"]) == [None] * 3

    swept = monitor.sweep(**settled_rows, current=0.3, missing_labels=missing).to_dict()
    assert swept["basis"] == tuned["basis"]
    assert ratios(swept["current"]) == pytest.approx(ratios(tuned), abs=0.01 * (missing == "at_random") + 1e-9)

    only_settled = Rig(rig.config.models["m"].model_dump(exclude_unset=True))
    only_settled.feed(*(each for each in messages if "label" in each or each["ts"] < NOW - 3 * DAY)).sweep(NOW)
    (backtest,) = msgspec.to_builtins(list(Scorecard("m", only_settled.engine.models["m"]).finish(NOW * 1000)))
    assert backtest["basis"] == tuned["basis"]
    assert [ratios(backtest[way]) for way in ("fixed", "followed")] == [pytest.approx(ratios(tuned))] * 2
