"""`monitor.sweep`, against scikit-learn and the command."""

import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import precision_recall_curve

import monitor
from monitor.errors import MonitorError, UsageError
from tests.servers.daemon import COMMAND

SCORES = [0.9, 0.8, 0.7, 0.65, 0.4, 0.3]
LABELS = [True, False, True, True, False, None]
NUMBERS = [1, 0, 1, 1, 0, None]
WORDS = ["fraud", "ok", "fraud", "fraud", "refund", None]
SHUFFLED = [3, 0, 5, 1, 4, 2]


def assert_right(result):
    """0.7 is also flagged where it was a float32, which is a little less."""
    best = result.best
    assert (best.threshold, best.tp, best.fp, best.fn, best.tn, result.unlabelled) == (0.65, 3, 1, 0, 1, 1)
    assert result.current.tp == 2


def sample(count=400):
    random = np.random.default_rng(0)
    scores = random.random(count).round(2)
    return scores, (random.random(count) < scores).astype(float), random.integers(1, 5, count)


@pytest.mark.parametrize(
    ("scores", "labels"),
    [
        (SCORES, LABELS),
        (tuple(SCORES), [1, False, True, 1.0, 0, pd.NA]),
        (np.array(SCORES, np.float32)[:, None], np.array(NUMBERS, float)),
        (np.array(SCORES), np.ma.masked_equal([1, 0, 1, 1, 0, 9], 9)),
        (pd.Series(SCORES, dtype="Float32"), pd.Series(LABELS, dtype="boolean")),
        (pd.Series(SCORES, dtype="Float64"), pd.Series(NUMBERS, dtype="Int8", index=SHUFFLED)),
        (pd.Series(SCORES, dtype="category"), pd.Series(LABELS, dtype="category")),
        (pd.Series(SCORES, dtype="float[pyarrow]"), pd.Series(LABELS, dtype="bool[pyarrow]")),
        (pl.Series(SCORES, dtype=pl.Float32), pl.Series(LABELS)),
        (pa.chunked_array([SCORES[:2], SCORES[2:]]), pa.chunked_array([pa.array(NUMBERS).dictionary_encode()])),
        (pa.array(SCORES, pa.float32()), pa.array(LABELS)),
    ],
)
def test_columns_of_any_library_are_read_by_position(scores, labels):
    assert_right(monitor.sweep(y_true=labels, y_score=scores, current=0.7))
    assert_right(monitor.sweep(scores, labels, current=0.7))


@pytest.mark.parametrize(
    ("labels", "positive"),
    [
        (WORDS, "fraud"),
        (pd.Series(WORDS, dtype="string"), "fraud"),
        (pd.Categorical(WORDS), "fraud"),
        (pl.Series(WORDS, dtype=pl.Categorical), "fraud"),
        (pa.array(WORDS).dictionary_encode(), "fraud"),
        ([1, -1, 1, 1, -1, np.nan], 1),
        ([0, 1, 0, 0, 1, None], 0),
    ],
)
def test_pos_label_is_set_against_the_rest(labels, positive):
    assert_right(monitor.sweep(y_score=SCORES, y_true=labels, pos_label=positive, current=0.7))


@pytest.mark.parametrize(
    "make",
    [
        dict,
        lambda columns: pd.DataFrame(columns, index=SHUFFLED).assign(mixed=[1, "a", {}, None, 2.5, object()]),
        lambda columns: pd.DataFrame(columns).astype({"p": "Float32", "y": "boolean"}).set_index("p"),
        pl.DataFrame,
        pa.table,
        pa.record_batch,
        lambda columns: pa.table(columns).to_reader(),
        lambda columns: pa.table(columns).to_pylist(),
        lambda columns: [pa.table(columns)[:2], pl.DataFrame(columns)[2:]],
    ],
)
def test_a_tables_columns_are_named(make):
    assert_right(monitor.sweep(make({"p": SCORES, "y": LABELS}), y_score="p", y_true="y", current=0.7))


def test_a_path_and_a_frame_give_what_the_command_prints(tmp_path):
    frame = pd.DataFrame({"p": [*SCORES, None, 0.99], "label": [*WORDS, "ok", "ok"], "region": [*"eeeeeee", "u"]})
    frame.to_csv(path := tmp_path / "scores.csv")
    options = "--field score=p --positive fraud --negative ok --negative refund --where region=e --current 0.7 --json"
    printed = json.loads(subprocess.check_output([*COMMAND, "sweep", path, *options.split()]))
    assert printed["rejected"] == {"bad_score": 1}
    for data in (path, str(path), [path], frame, frame.astype("category")):
        labels = {"positive": "fraud", "negative": ["ok", "refund"]}
        result = monitor.sweep(data, y_score="p", where={"region": "e"}, current=0.7, **labels)
        assert_right(result)
        assert result.to_dict() == printed


@pytest.mark.parametrize("weighted", [False, True])
def test_the_curve_is_scikit_learns(weighted):
    scores, labels, weights = sample()
    arguments = {"y_true": labels, "y_score": scores, "sample_weight": weights if weighted else None}
    precision, recall, thresholds = precision_recall_curve(**arguments)
    result = monitor.sweep(**arguments, costs={"fn": 10, "fp": 1})
    flagged = scores >= np.append(thresholds, 2)[:, None]
    scores[:] = 0  # the result has its own copy
    curve = pickle.loads(pickle.dumps(result)).curve.to_pydict()
    assert " ".join(curve) == "threshold precision recall f1 cost flag_rate tp fp fn tn"
    assert curve["threshold"][:-1] == thresholds.tolist()
    assert curve["precision"] == pytest.approx([*precision[:-1], None])
    assert curve["recall"] == pytest.approx(recall)
    assert curve["tp"] == (flagged @ labels).tolist()
    factor = weights if weighted else 1
    assert curve["cost"] == pytest.approx(10 * ~flagged @ (labels * factor) + flagged @ ((1 - labels) * factor))


@pytest.mark.parametrize("step", [None, 0.05])
@pytest.mark.parametrize("missing_labels", ["unknown", "negative", "at_random"])
def test_the_curve_has_the_picks_own_figures(missing_labels, step):
    scores, labels, amounts = sample()
    labels[::7] = np.nan
    settings = {"costs": {"fp": 1, "per_amount": {"fn": 2}}, "missing_labels": missing_labels, "step": step}
    result = monitor.sweep(scores, labels, amounts=amounts, current=0.5, **settings)
    (row,) = (row for row in result.curve.to_pylist() if row["threshold"] == result.best.threshold)
    assert row == pytest.approx({name: result.to_dict()[name] for name in row})


def test_the_curve_withholds_ratios_that_cannot_be_known():
    scores, labels, _ = sample(2000)
    result = monitor.sweep(scores, np.where(scores >= 0.5, labels, np.nan), current=0.5, costs={"fn": 1})
    assert result.basis == "selective"
    assert {result.curve[name].null_count for name in ("precision", "recall", "f1", "cost")} == {len(result.curve)}
    assert result.curve["flag_rate"][0].as_py() == 1


@pytest.mark.parametrize(
    ("arguments", "keywords", "message"),
    [
        ([], {"y_score": SCORES}, "give y_score and y_true"),
        ([SCORES, LABELS], {"y_true": LABELS}, "labels and y_true are the same"),
        ([[0, 1], [0.2, 0.7]], {}, "scores come first"),
        ([SCORES, WORDS], {}, "pos_label"),
        ([SCORES, WORDS], {"pos_label": "Fraud"}, "no label is 'Fraud'"),
        ([SCORES, WORDS], {"positive": ["fraud"]}, "arrays take pos_label"),
        ([[[1], [1, 2]], [0, 1]], {}, "y_score: expected one value a row"),
        ([pd.Series([0.1, None], dtype="Float64"), [0, 1]], {}, r"scores\[1\] is nan"),
        ([pd.DataFrame({"a": SCORES, "b": SCORES}), LABELS], {}, "pick a column"),
        ([pl.LazyFrame({"score": SCORES})], {}, r"collect\(\)"),
    ],
)
def test_a_mistaken_call_says_what_to_do(arguments, keywords, message):
    with pytest.raises(UsageError, match=message):
        monitor.sweep(*arguments, **keywords)


def test_an_error_in_a_table_names_the_keyword():
    with pytest.raises(MonitorError, match=r"table 1: no column 'score'; it has 'p', 'label'.* with y_score=COLUMN"):
        monitor.sweep({"p": SCORES, "label": LABELS})


def test_pandas_is_optional():
    code = """
import sys
class Absent:
    def find_spec(self, name, *_):
        if name in ("pandas", "polars"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import monitor
columns = {"id": [1, "b"], "ts": ["2026-01-01"] * 2, "score": [0.2, 0.7], "label": [0, 1]}
replayed = monitor.replay({"models": {"m": {"threshold": 0.5, "horizon": "1d"}}}, columns)
print(len(monitor.sweep([0.2, 0.7], [0, 1]).curve), monitor.sweep(columns).best.tp, replayed.report.input.labels)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "3 1 2\n"
