import json
import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

ROWS = "score,label\n0.9,1\n0.8,0\n0.7,1\n0.65,1\n0.4,0\n0.3,\n0.1,0\n"
KEYS = ["threshold", "precision", "recall", "f1", "cost", "tp", "fp", "fn", "tn"]


def sweep(options="", rows=ROWS, file="-"):
    command = [sys.executable, "-m", "monitor", "sweep", file, *options.split()]
    return subprocess.run(command, input=rows, capture_output=True, encoding="utf-8")


def figures(run):
    document = json.loads(run.stdout)
    return [document[key] for key in KEYS]


def table_row(run, name):
    return next(line.split()[1:] for line in run.stdout.splitlines() if line.split()[:1] == [name])


def test_json_is_one_document_and_a_bad_row_is_only_logged():
    run = sweep("--json", ROWS + "high,1\n0.5,maybe\n")
    assert (run.returncode, figures(run)) == (0, [0.65, 0.75, 1, 6 / 7, None, 3, 1, 0, 2])
    assert json.loads(run.stdout)["rejected"] == {"bad_score": 1, "bad_label": 1}
    assert "standard input, line 9: rejected as bad_score" in run.stderr


@pytest.mark.parametrize(
    ("options", "threshold", "cost"),
    [
        ("--cost fn=1,fp=10", 0.65, 10),
        ("--cost fn=1 --cost fp=10 --objective cost", 0.9, 2),
        ("--objective fbeta --beta 0.1", 0.9, None),
        ("--objective recall --min-precision 0.8", 0.9, None),
        ("--objective precision --min-recall 0.5 --step 0.1", 0.6, None),
        ("--max-flag-rate 0.5", 0.7, None),
    ],
)
def test_options_reach_the_sweep(options, threshold, cost):
    document = json.loads(sweep(f"--json {options}").stdout)
    assert (document["threshold"], document["cost"]) == (threshold, cost)


def test_the_table_shows_before_and_after_with_current_off_the_step():
    run = sweep("--current 0.68 --step 0.5")
    assert table_row(run, "threshold") == ["0.68", "0.5"]
    assert table_row(run, "recall") == ["0.6667", "[0.208,", "0.939]", "1.0000", "[0.439,", "1.000]"]
    assert "ROC AUC 0.7778, average precision 0.8056" in run.stdout


def test_named_columns_and_weights_in_json_lines():
    rows = [{"p": 0.9, "y": True, "w": 2}, {"p": 0.8, "y": False, "w": 3}, {"p": 0.7, "y": True, "w": 8}]
    options = "--json --field score=p --field label=y --field weight=w --cost fp=1"
    run = sweep(options, "\n".join(map(json.dumps, rows)))
    assert figures(run) == [0.7, 10 / 13, 1, 20 / 23, 3, 2, 1, 0, 0]


def test_constraints_that_cannot_be_met_exit_3_with_the_nearest_miss():
    table, document = (sweep(f"--min-recall 1 --min-precision 0.9 {form}") for form in ("", "--json"))
    assert table.returncode == document.returncode == 3
    assert "no threshold meets the constraints" in table.stdout
    assert table_row(table, "threshold") == ["0.65"]
    assert figures(document) == [None] * len(KEYS)
    assert json.loads(document.stdout)["nearest_miss"]["precision"] == 0.75


def test_one_class_gives_nulls_and_says_so():
    run = sweep("--json", "score,label\n0.1,0\n0.2,0\n")
    assert (run.returncode, figures(run)) == (0, [None] * len(KEYS))
    assert "no positive label" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ({"rows": "score,label\n"}, 1, "no usable row"),
        ({"rows": "y_prob,label\n0.5,1\n"}, 1, "it has 'y_prob', 'label'"),
        ({"file": "nowhere.csv"}, 2, "nowhere.csv: no such file"),
        ({"options": "--objective cost"}, 2, "--cost: "),
        ({"options": "--min-recall 75"}, 2, "--min-recall: "),
        ({"options": "--field score"}, 2, "like score=y_prob"),
    ],
)
def test_a_failure_is_one_line(arguments, status, message):
    run = sweep(**arguments)
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (status, "", 1)
    assert message in run.stderr


def test_a_missed_positive_may_cost_its_amount():
    rows = "score,label,amount\n0.9,1,10\n0.8,0,99\n0.7,1,2\n0.6,0,99\n0.5,1,500\n0.4,0,\n0.3,1,1\n"
    run = sweep("--json --objective cost --cost fp=5 --cost-per-amount fn=1 --current 0.85", rows)
    document = json.loads(run.stdout)
    assert (document["threshold"], document["cost"], document["current"]["cost"]) == (0.5, 11, 503)
    assert "no column 'amount'" in sweep("--cost-per-amount fn=1").stderr


def test_rows_may_be_filtered_and_labels_named():
    rows = 'p,label,set\n"[0.1, 0.9]",cat,test\n"[0.6, 0.4]",dog,test\n"[0, 1]",dog,train\n"[1, 0]",fox,test\n'
    run = sweep("--json --field score=p[1] --where set=test --positive cat --negative dog", rows)
    assert (figures(run), json.loads(run.stdout)["rejected"]) == ([0.9, 1, 1, 1, None, 1, 0, 0, 1], {"bad_label": 1})
