"""Input that does not mean what it is taken to: each command names the cause, and prints no figure that rests on it."""

import json
import subprocess

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest
import yaml

from tests.oracle import DAY, HOUR, T0
from tests.servers.daemon import COMMAND
from tests.streams import MODEL, calibrated

pytestmark = pytest.mark.slow

PREDICTIONS, LABELS = calibrated(1500, days=5)
SCORES = {each["id"]: each["score"] for each in PREDICTIONS}
NEGATIVE = MODEL | {"missing_labels": "negative"}


def run(folder, *arguments):
    return subprocess.check_output([*COMMAND, *arguments], cwd=folder, encoding="utf-8")


def replay(folder, model, messages, *arguments):
    (folder / "c.yaml").write_text(yaml.safe_dump({"models": {"m": model}}))
    (folder / "e.jsonl").write_text("\n".join(map(json.dumps, messages)))
    return run(folder, "replay", "-c", "c.yaml", "e.jsonl", *arguments)


def last_cells(text, start, count):
    return next(line for line in text.splitlines() if line.strip().startswith(start)).split()[-count:]


def test_with_only_flagged_rows_labelled_no_table_counts_the_missed(tmp_path):
    text = replay(tmp_path, NEGATIVE, PREDICTIONS + [each for each in LABELS if SCORES[each["id"]] >= 0.5])
    assert last_cells(text, "3d settled (selective labels)", 7) == list("???----")
    assert last_cells(text, "fixed, 0.5", 6) == list("???---")
    assert "Warning m" in text


def test_a_window_that_is_too_early_is_marked(tmp_path):
    text = replay(tmp_path, MODEL, PREDICTIONS + LABELS, "--until", str(T0 + 2 * HOUR))
    assert last_cells(text, "3d recent (too early)", 7) == list("???----")


def test_costs_per_amount_are_withheld_until_the_amount_is_mapped(tmp_path):
    model = MODEL | {"mode": "auto", "objective": "cost", "costs": {"fp": 5, "per_amount": {"fn": 1}}}
    messages = [each | {"txn_amount": 40} for each in PREDICTIONS] + LABELS
    text = replay(tmp_path, model, messages)
    assert "at threshold 0.5\nHold: costs are per_amount" in text
    assert "No costs: " in text
    assert last_cells(text, "3d settled", 1) == last_cells(text, "fixed, 0.5", 1) == ["-"]
    mapped = json.loads(replay(tmp_path, model, messages, "--json", "--field", "amount=txn_amount"))
    assert "no_amounts" not in [each["name"] for each in mapped["warnings"]]
    assert mapped["series"][0]["threshold"] < 0.3


def test_ids_in_another_letter_case_give_no_ratios(tmp_path):
    messages = [each | {"id": f"a{each['id']}"} for each in PREDICTIONS]
    messages += [each | {"id": f"A{each['id']}"} for each in LABELS if each["label"]]
    text = replay(tmp_path, NEGATIVE, messages, "--until", str(T0 + 6 * DAY))
    assert "letter case" in " ".join(text.split())
    assert last_cells(text, "3d settled", 7) == list("???----")


def test_a_label_that_is_the_models_own_decision_is_named(tmp_path):
    messages = [each | {"label": int(each["score"] >= 0.5)} for each in PREDICTIONS]
    warnings = json.loads(replay(tmp_path, MODEL, messages, "--json"))["warnings"]
    assert "labels_match_decisions" in [each["name"] for each in warnings]


@pytest.mark.parametrize("file", ["s.csv", "s.parquet"])
def test_sweep_names_the_weights_column_as_the_file_spells_it(tmp_path, file):
    (tmp_path / "s.csv").write_text("score,label,WEIGHT\n0.9,1,50\n0.6,0,70\n0.4,1,60\n0.1,0,80\n")
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(tmp_path / "s.csv"), tmp_path / "s.parquet")
    text = run(tmp_path, "sweep", file)
    assert "Warning: the column 'WEIGHT' is taken as" in text
    assert "--field weight=WEIGHT" in text
    assert json.loads(run(tmp_path, "sweep", file, "--json", "--field", "weight=WEIGHT"))["warnings"] == []


def test_sweep_says_that_a_score_looks_reversed(tmp_path):
    rows = "".join(f"{-SCORES[each['id']]},{each['label']:d}\n" for each in LABELS)
    (tmp_path / "s.csv").write_text(f"score,label\n{rows}")
    assert "the score may be reversed" in run(tmp_path, "sweep", "s.csv")


def test_sweep_counts_no_misses_where_only_flagged_rows_have_labels(tmp_path):
    random = np.random.default_rng(0)
    rows = "".join(f"{score},{int(random.random() < score) if score >= 0.5 else ''}\n" for score in random.random(2000))
    (tmp_path / "s.csv").write_text(f"score,label\n{rows}")
    text = run(tmp_path, "sweep", "s.csv", "--current", "0.5")
    assert (last_cells(text, "false negatives", 1), last_cells(text, "recall", 1)) == (["?"], ["undefined"])
    assert "No pick: " in text
