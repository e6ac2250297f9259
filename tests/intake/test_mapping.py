import itertools
import json
import random
from base64 import encodebytes

import pytest
from pydantic import ValidationError

from monitor.config.inputs import Layout
from tests.oracle import T0
from tests.streams import MODEL, Rig

US = T0 * 1000


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("a.b", {"a": {"b": 0.87}}),
        ("a[1].b[-1]", {"a": [0, {"b": [0.13, 0.87]}]}),
        ('a["b.c"]', {"a": {"b.c": 0.87}}),
        ("P(fraud) [%]", {"P(fraud) [%]": 0.87}),
        ("a", {"a": "0.87\n"}),
        ("a.b[0]", {"a": '{"b": [0.87]}'}),
        ("a[0].b", {"a": '[{"b": "0.87"}]'}),
        ("a[1]", {"a": "0.13,0.87"}),
        (["gone", "blank", "a"], {"blank": "", "a": 0.87}),
        ({"value": 0.87}, {}),
    ],
)
def test_a_field_may_be_anywhere(reader, path, body):
    assert reader({"fields": {"score": path}})({"id": 1, **body}).scores == [0.87]


@pytest.mark.parametrize("wrong", [None, 7, True, "text", "{", [], [[]], {"b": 1}, {"b": {}}, {"b": []}])
def test_a_path_that_leads_nowhere_costs_only_its_message(reader, wrong):
    result = reader({"fields": {"score": "a.b[0]"}})({"id": 1, "a": wrong}, {"id": 2, "a": {"b": [0.5]}})
    assert (result.rejected, result.scores) == ([(0, "no_score_or_label")], [0.5])


def test_one_key_may_be_a_field_and_lead_to_another(reader):
    result = reader({"fields": {"score": "out", "version": "out.v"}, "score_class": "p"})(
        {"id": 1, "out": {"p": 0.5, "v": "v3"}}
    )
    assert (result.scores, result.predictions.version.at(0)) == ([0.5], "v3")


@pytest.mark.parametrize(
    ("path", "key"), [("$key", b"042"), ("$key", b'"042"'), ("$key.id", b'{"id": "042"}'), ('$header["x.id"]', None)]
)
def test_fields_may_come_from_the_record(reader, keys_of, path, key):
    read = reader({"fields": {"id": path, "label": "$value", "ts": "$timestamp"}})
    result = read(b"1", b"0", keys=[None, key], headers=[[("x.id", None)], [("other", b"1"), ("x.id", b"042")]])
    assert (result.keys, result.labels.ts.tolist(), result.rejected) == (keys_of("042"), [US + 1000], [(0, "bad_id")])


def test_filtered_messages_are_counted_apart_and_need_not_be_readable(reader):
    read = reader({"where": {"$header.type": "response", "env": ["prod", None]}, "unless": {"test": True}})
    good = {"id": 1, "score": 0.5}
    messages = [
        b"\x89PNG",
        good | {"env": "dev", "score": "x"},
        good | {"test": "yes"},
        good,
        good | {"env": "PROD"},
        b"{",
    ]
    result = read(*messages, headers=[[("type", b"request")], *[[("type", b"response")]] * 5])
    assert (result.filtered, result.rejected) == (3, [(5, "bad_json")])
    assert result.newest == [-1, -1, -1, US + 3000, US + 4000, -1]


def test_inputs_that_share_a_topic_count_a_fault_or_a_filtered_message_once(reader):
    read = reader(
        {"where": {"kind": "scored"}, "fields": {"score": "v"}}, {"where": {"kind": "judged"}, "fields": {"label": "v"}}
    )
    result = read(*({"id": 1, "kind": kind, "v": 1} for kind in ("judged", "other", "scored")), b"{")
    assert (result.scores, result.verdicts, result.filtered, result.rejected) == ([1], [1], 1, [(3, "bad_json")])


def test_lists_are_rows_and_single_values_are_shared(reader, keys_of):
    result = reader()(
        {"id": ["a", "b"], "score": [0.1, 0.2], "region": "eu", "ts": [T0 - 5, T0 - 9], "model": ["m"]},
        {"id": "c", "score": 0.3, "region": "us"},
        {"id": [], "score": []},
        {"id": [4, 5], "score": [0.4, 0.5], "region": ["jp", "br"]},
        {"id": ["a", 5], "label": 1},
    )
    assert (result.scores, result.verdicts) == ([0.1, 0.2, 0.3, 0.4, 0.5], [1, 1])
    assert result.keys == keys_of("a", "b", "c", 4, 5, "a", 5)
    assert list(map(result.predictions.segments["region"].at, range(5))) == ["eu", "eu", "us", "jp", "br"]
    assert (result.predictions.ts // 1000 - T0).tolist() == [-5, -9, 1, 3, 3]
    assert result.newest == [US - 5000, US + 1000, -1, US + 3000, US + 4000]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"id": "rows[*].id", "score": "rows[*].p"}, {"rows": [{"id": "a", "p": 0.1}, {"id": "b", "p": 0.2}]}),
        ({"id": "[*].id", "score": "[*].p[0]"}, [{"id": "a", "p": [0.1]}, {"id": "b", "p": [0.2]}]),
        ({"score": "data[*]"}, {"id": ["a", "b"], "data": "0.1\n0.2\n"}),
        ({"score": ["p[*][1]", "p[*]"]}, {"id": ["a", "b"], "p": [0.1, 0.2]}),
        ({"score": "outputs[0].data[1::2]"}, {"id": ["a", "b"], "outputs": [{"data": [0.9, 0.1, 0.8, 0.2]}]}),
    ],
)
def test_a_path_may_name_rows(reader, keys_of, fields, message):
    result = reader({"fields": fields})(message)
    assert (result.keys, result.scores) == (keys_of("a", "b"), [0.1, 0.2])


def test_rows_that_share_an_id_are_rejected_unless_numbered(reader, keys_of):
    layout, messages = {"fields": {"score": "p[*]"}}, [{"id": "a", "p": [0.1, 0.2]}, {"id": 7, "p": [0.3]}]
    plain = reader(layout)(*messages)
    assert (plain.rejected, plain.keys) == ([(0, "unequal_lengths")], keys_of(7))
    assert reader(layout | {"number_rows": True})(*messages).keys == keys_of("a:0", "a:1", "7:0")


@pytest.mark.parametrize(
    ("message", "reason", "detail"),
    [
        ({"id": [1, 2], "score": [0.1]}, "unequal_lengths", "id has 2, score has 1"),
        ({"id": [1, 2], "score": 0.1}, "unequal_lengths", "id has 2, score has 1"),
        ({"id": [1], "score": [0.1], "region": ["eu", "us"]}, "unequal_lengths", "region has 2"),
        ({"id": [1] * 4, "label": 1}, "too_many_rows", "limits.message_rows is 3"),
    ],
)
def test_lists_that_make_no_rows_cost_their_message(reader, message, reason, detail):
    read = reader({"unless": {"skip": 1}}, limits={"message_rows": 3})
    result = read(message | {"skip": 1}, message, {"id": [8, 9], "score": [0.8, 0.9]})
    assert (result.rejected, result.scores, result.verdicts) == ([(1, reason)], [0.8, 0.9], [])
    assert detail in result.details


def test_a_bad_row_costs_only_itself(reader):
    result = reader()({"id": 0, "score": 0.5}, {"id": [1, 2, 3], "score": [0.1, "high", 0.3]})
    assert (result.rejected, result.scores) == ([(1, "bad_score")], [0.5, 0.1, 0.3])
    assert "row 2 of 3" in result.details


def test_once_label_values_are_named_no_other_is_accepted(reader):
    read = reader({"labels": {"positive": ["fraud", 2], "negative": "ok", "ignored": ["pending", None]}})
    given = [" Fraud", "2.0", "OK", "pending", None, "unsure", 0, 1]
    result = read(*({"id": 1, "label": label} for label in given), {"id": 1, "score": 0.5, "label": "pending"})
    assert (result.verdicts, result.filtered, result.scores) == ([1, 1, 0], 2, [0.5])
    assert result.rejected == [(5, "bad_label"), (6, "bad_label"), (7, "bad_label")]


def test_ignoring_a_value_keeps_the_usual_ones(reader):
    result = reader({"labels": {"ignored": -1}})(*({"id": 1, "label": label} for label in (-1, "Yes", 0.0)))
    assert (result.verdicts, result.filtered) == ([1, 0], 1)


@pytest.mark.parametrize("batch", [1, 2, 100])
def test_the_changes_of_one_transaction_follow_the_logs_order(batch):
    changes = {"tp": {"label": 1}, "fp": {"label": 0}, "unlabelled": {"op": "d"}}
    for log in itertools.product(changes, repeat=3):
        rig = Rig(layout={"delete": {"op": "d"}}).feed({"id": 1, "ts": T0, "score": 0.9})
        for start in range(0, len(log), batch):
            rig.feed(*({"id": 1, "ts": T0} | changes[change] for change in log[start : start + batch]))
        assert {w[log[-1]] for w in rig.report(T0 + 1)["series"][0]["windows"] if w["predictions"]} == {1}, log


def test_a_day_number_needs_its_format(reader):
    message = {"id": 1, "label": 1, "ts": 20454}
    assert "set time_format to days" in reader()(message).details
    assert reader({"time_format": "days"})(message, message | {"ts": T0}).labels.ts.tolist() == [US, US]


def test_ids_may_be_read_in_lower_case(reader, keys_of):
    assert reader({"lowercase_ids": True})({"id": "AB-1", "label": 1}, {"id": 7, "label": 1}).keys == keys_of("ab-1", 7)


def test_a_key_that_is_not_utf_8_is_rejected(reader):
    result = reader({"fields": {"id": "$key"}})({"label": 1}, {"label": 1}, keys=[b"Z\xfcrich", b"Bern"])
    assert (result.rejected, result.verdicts) == ([(0, "bad_id")], [1])
    assert "not UTF-8" in result.details


def test_true_matches_postgresqls_t_but_zero_is_not_f(reader):
    read = reader({"unless": {"test": True, "sex": 0}})
    assert read({"id": 1, "score": 0.1, "test": "t"}, {"id": 1, "score": 0.2, "test": "f", "sex": "F"}).scores == [0.2]


@pytest.mark.parametrize(
    ("layout", "outcome"),
    [
        ({}, ([], 0, [(0, "empty")])),
        ({"delete": {"op": "d"}}, ([], 1, [])),
        ({"tombstones": "skip"}, ([], 1, [])),
        ({"tombstones": "delete", "where": {"kind": "review"}}, ([None], 0, [])),
    ],
)
def test_what_a_tombstone_is(reader, layout, outcome):
    result = reader({"fields": {"id": "$key"}, **layout})(None, keys=[b"a"])
    assert (result.verdicts, result.filtered, result.rejected) == outcome


@pytest.mark.parametrize(
    ("layout", "score"),
    [
        ({"score_class": 1}, [0.1, 0.7, 0.2]),
        ({"score_class": 1}, "[0.1, 0.7, 0.2]"),
        ({"score_class": "1"}, [0.1, 0.7, 0.2]),
        ({"score_class": 1}, {"0": 0.3, "1": 0.7}),
        ({"score_class": "2", "class_names": "numbers"}, [0.7, 0.3]),
        ({"score_class": "dog"}, {"cat": 0.3, "dog": 0.7}),
        ({"score_class": "dog", "class_names": ["dog", "cat"]}, [0.7, 0.3]),
        ({"score_class": "dog", "class_names": "names"}, [0.3, 0.7]),
    ],
)
def test_a_score_may_be_one_class_of_a_vector(reader, layout, score):
    messages = [{"id": 1, "score": score}, {"id": [2, 3], "score": [score, score]}]
    wrong = [{"id": 4, "score": 0.7}, {"id": 5, "score": [0.7]}]
    result = reader(layout)(*(message | {"names": ["cat", "dog"], "numbers": [2, 1]} for message in messages + wrong))
    assert (result.scores, result.rejected) == ([0.7] * 3, [(2, "bad_score"), (3, "bad_score")])


def test_a_vector_with_no_class_named_is_an_error_that_names_the_setting(reader):
    result = reader()({"id": 1, "score": [0.3, 0.7]})
    assert result.rejected == [(0, "bad_score")]
    assert "score_class" in result.details


def test_each_class_may_be_watched_against_the_rest(reader):
    classes = ["cat", "dog", "fox"]
    layouts = [
        {"model": own, "score_class": classes.index(own), "labels": {"positive": own, "negative": [other, "fox"]}}
        for own, other in (("cat", "dog"), ("dog", "cat"))
    ]
    result = reader(*layouts, models={"cat": MODEL, "dog": MODEL})({"id": 1, "score": [0.1, 0.7, 0.2], "label": "dog"})
    assert (result.scores, result.verdicts) == ([0.1, 0.7], [0, 1])
    assert [result.labels.models.at(row) for row in range(2)] == [("cat",), ("dog",)]


def test_an_inputs_weight_is_that_of_rows_with_none(reader):
    result = reader({"weight": 50})({"id": 1, "label": 1}, {"id": 2, "label": 1, "weight": 0})
    assert result.labels.weight.tolist() == [50, 0]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"fields": {"id": "$headers.id"}}, "must begin with"),
        ({"fields": {"id": "$header"}}, "names no header"),
        ({"fields": {"id": "a[*].b[*]"}}, "rows within rows"),
        ({"where": {"a[*]": 1}}, "whole messages"),
        ({"labels": {"positive": "Fraud", "ignored": "fraud"}}, "also under positive"),
        ({"score_class": "dog", "class_names": ["cat"]}, "not among class_names"),
    ],
)
def test_an_unsound_layout_is_refused(layout, message):
    with pytest.raises(ValidationError, match=message):
        Layout(**layout)


@pytest.mark.slow
@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"fields": {"id": ["a.a", "id"], "score": "score[*].a", "label": "a[0]"}, "number_rows": True},
        {"score_class": "a", "class_names": "a", "delete": {"label": 0}, "unless": {"a.a": 1}, "weight": 2},
        {"score_class": 0, "fields": {"id": "id[*]", "ts": "a[:1]", "model": "a.a[*]"}},
    ],
)
def test_odd_messages_are_read_in_a_batch_as_they_are_alone(reader, layout):
    rng, read = random.Random(0), reader(layout)

    def odd(depth):
        kind = rng.choice(["plain", "plain", "list", "list", "object", "text"]) if depth else "plain"
        if kind == "plain":
            return rng.choice([None, True, 0, 1, 1, 0.5, 0.5, "", "a", "m", 10**30])
        if kind == "list":
            return [odd(depth - 1) for _ in range(rng.choice([0, 1, 2, 2, 2]))]
        return {"a": odd(depth - 1)} if kind == "object" else json.dumps(odd(depth - 1))

    messages = [{key: odd(2) for key in ("id", "score", "label", "a") if rng.random() < 0.7} for _ in range(1500)]
    together, alone = read(*messages), list(map(read, messages))
    assert together.scores == [score for one in alone for score in one.scores]
    assert together.verdicts == [verdict for one in alone for verdict in one.verdicts]
    assert together.rejected == [(index, reason) for index, one in enumerate(alone) for _, reason in one.rejected]
    assert together.filtered == sum(one.filtered for one in alone)
    assert together.keys
    assert sorted(together.keys) == sorted(key for one in alone for key in one.keys)


def test_a_value_means_the_same_whatever_its_neighbours(reader):
    nanoseconds = T0 * 10**6 - 1
    result = reader()({"id": 1, "score": 1, "ts": nanoseconds, "version": 1}, {"id": 2, "score": 1, "version": True})
    assert result.predictions.ts[0] == nanoseconds // 1000
    assert [result.predictions.version.at(row) for row in range(2)] == ["1", "true"]


def test_a_path_goes_on_into_base64(reader):
    read = reader({"fields": {"score": ["data[base64].p[1]", "data[base64]", "data"]}})
    texts = [b"0.25\n", json.dumps({"p": [0.5, 0.5], "long": "x" * 99}).encode(), b"\xff0.1"]
    result = read(*({"id": 1, "data": data} for data in ["0.75", *(encodebytes(text).decode() for text in texts)]))
    assert (result.scores, result.rejected) == ([0.75, 0.25, 0.5], [(3, "bad_score")])
