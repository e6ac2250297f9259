import json
import subprocess
from collections import Counter

import pytest
import yaml

from tests.engine.test_segment_thresholds import BY_LANG, ROWS
from tests.oracle import DAY, HOUR, millis
from tests.servers.daemon import COMMAND
from tests.streams import calibrated

pytestmark = pytest.mark.slow

COSTS = {"fn": 10, "fp": 1, "tp": 1}
MODEL = {"threshold": 0.8, "horizon": "1d", "bucket": "6h", "windows": ["2d"], "objective": "cost", "costs": COSTS}
CELLS = {(True, 1): "tp", (True, 0): "fp", (False, 1): "fn", (False, 0): "tn"}

PREDICTIONS, LABELS = calibrated(8000, days=10, delay=20 * HOUR)
LABELS = [
    label | {"ts": label["ts"] + DAY * (n % 200 == 1)} for n, label in enumerate(LABELS) if n % 10
]  # late, or lost


@pytest.fixture
def replay(tmp_path):
    def replay(model, *arguments, messages=PREDICTIONS + LABELS):
        (tmp_path / "in.jsonl").write_text("".join(json.dumps(message) + "\n" for message in messages))
        (tmp_path / "monitor.yaml").write_text(yaml.safe_dump({"models": {"m": model}}, sort_keys=False))
        command = [*COMMAND, "replay", "-c", "monitor.yaml", "in.jsonl", "--events", "out.jsonl", *arguments]
        output = subprocess.check_output(command, cwd=tmp_path, text=True)
        events = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
        return output, [event for event in events if event["type"] != "alert"]

    return replay


def count(predictions, labels, threshold_at, silence=None):
    """A plain loop over rows."""
    label_of, cells = {label["id"]: label["label"] for label in labels}, Counter(dict.fromkeys(CELLS.values(), 0))
    for prediction in predictions:
        if (label := label_of.get(prediction["id"], silence)) is not None:
            cells[CELLS[prediction["score"] >= threshold_at(prediction["ts"]), label]] += 1
    return dict(cells)


def recommended(events, start):
    changes = [(millis(event["at"]), event["recommended"]) for event in events]
    return lambda ts: next((threshold for at, threshold in reversed(changes) if at <= ts), start)


def cells(outcome):
    return {name: outcome[name] for name in CELLS.values()}


def cost(counts):
    return sum(COSTS.get(name, 0) * number for name, number in counts.items())


@pytest.mark.parametrize("mode", ["advise", "auto"])
def test_each_prediction_is_judged_by_the_threshold_recommended_at_its_time(replay, mode):
    output, events = replay(MODEL | {"mode": mode}, "--json")
    [backtest] = json.loads(output)["backtest"]
    followed, fixed = count(PREDICTIONS, LABELS, recommended(events, 0.8)), count(PREDICTIONS, LABELS, lambda _: 0.8)
    assert (cells(backtest["followed"]), backtest["followed"]["value"]) == (followed, cost(followed))
    assert (cells(backtest["fixed"]), backtest["fixed"]["value"]) == (fixed, cost(fixed))
    assert (backtest["predictions"], backtest["unlabelled"]) == (8000, 8000 - len(LABELS))
    assert backtest["changes"] == len(events) - 1 > 1
    others = [cost(count(PREDICTIONS, LABELS, lambda _, step=step: step / 100)) for step in range(2, 30)]
    assert 0.99 * min(others) < backtest["hindsight"]["value"] <= min(others) < cost(followed) < cost(fixed)


def test_each_version_and_decision_has_its_own_and_without_costs_the_objective_judges(replay):
    predictions, labels = calibrated(4000, days=6)
    versions = {"old": predictions[:1000], "new": predictions[500:]}  # the old one expires before the end
    thresholds = {"review": 0.1, "block": 0.9}
    decisions = {name: {"threshold": threshold} for name, threshold in thresholds.items()}
    messages = [row | {"version": version} for version, rows in versions.items() for row in rows] + labels
    output, events = replay({"horizon": "1d", "windows": ["2d"], "decisions": decisions}, "--json", messages=messages)
    backtests = {(each["version"], each["decision"]): each for each in json.loads(output)["backtest"]}
    assert len(backtests) == 4
    for (version, decision), backtest in backtests.items():
        own = [event for event in events if (event["version"], event["decision"]) == (version, decision)]
        followed = count(versions[version], labels, recommended(own, thresholds[decision]))
        assert (backtest["objective"], cells(backtest["followed"])) == ("f1", followed)
        tp, fp, fn, _ = followed.values()
        assert backtest["followed"]["value"] == pytest.approx(2 * tp / (2 * tp + fp + fn))


def test_silence_is_a_negative_only_once_settled(replay):
    predictions, labels = calibrated(4000, days=6)
    positives = [label for label in labels if label["label"]]
    output, _ = replay(MODEL | {"missing_labels": "negative"}, "--json", messages=predictions + positives)
    report = json.loads(output)
    end = (millis(report["now"]) - DAY) // (6 * HOUR) * (6 * HOUR)
    settled = [prediction for prediction in predictions if prediction["ts"] < end]
    assert cells(report["backtest"][0]["fixed"]) == count(settled, positives, lambda _: 0.8, silence=0)


def test_the_table_shows_all_three(replay):
    [backtest] = json.loads(replay(MODEL, "--json")[0])["backtest"]
    lines = replay(MODEL)[0].splitlines()[-3:]
    for line, (key, name) in zip(
        lines, {"followed": "as recommended", "fixed": "fixed, 0.8", "hindsight": "best in"}.items(), strict=True
    ):
        assert line.startswith(name)
        assert line.split()[-1] == f"{backtest[key]['value']:,.0f}"


def test_selective_labels_are_corrected_where_declared_and_else_give_no_ratios(replay):
    predictions, labels = calibrated(20_000, days=4)
    audited = {each["id"] for number, each in enumerate(predictions) if each["score"] >= 0.8 or number % 5 == 0}
    messages = predictions + [label for label in labels if label["id"] in audited]

    def backtest(missing_labels):
        output, _ = replay(MODEL | {"missing_labels": missing_labels}, "--json", messages=messages)
        return json.loads(output)["backtest"][0]

    truth = count(predictions, labels, lambda ts: 0.8)
    cost = sum(truth[cell] * price for cell, price in COSTS.items())
    assert backtest("at_random")["fixed"]["value"] == pytest.approx(cost, rel=0.06)
    doubtful = backtest("unknown")
    assert (doubtful["fixed"]["recall"], doubtful["followed"]["value"], doubtful["hindsight"]) == (None, None, None)
    assert "labelling depends on the score" in doubtful["doubt"]


def test_with_thresholds_by_each_prediction_is_judged_by_its_segments(replay):
    rows = ROWS[::3]
    output, events = replay(BY_LANG | {"mode": "advise"}, "--json", messages=rows)
    of_version, expected = recommended([each for each in events if "segment" not in each], 0.5), Counter()
    for lang in {row["lang"] for row in rows}:
        own = recommended([each for each in events if each.get("segment") == {"lang": lang}], None)
        chosen = [row for row in rows if row["lang"] == lang]
        expected.update(count(chosen, chosen, lambda ts, own=own: own(ts) or of_version(ts)))
    [backtest] = json.loads(output)["backtest"]
    assert cells(backtest["followed"]) == expected
    assert backtest["followed"]["value"] < backtest["hindsight"]["value"]


def test_hindsight_keeps_a_daily_budget_on_average(replay):
    model = {"threshold": 0.8, "horizon": "1d", "objective": "recall", "constraints": {"max_flags_per_day": 100}}
    [backtest] = json.loads(replay(model, "--json")[0])["backtest"]
    flags = sum(prediction["score"] >= backtest["hindsight"]["threshold"] for prediction in PREDICTIONS)
    assert 950 < flags <= 1000  # in ten days
