"""One input for several classes, and values that stand for others."""

import json

import pytest
from pydantic import ValidationError

from monitor.config.inputs import Layout
from tests.streams import MODEL

CLASSES = ["hate", "spam"]


@pytest.fixture
def classes(reader):
    def classes(*messages, **layout):
        result = reader({"classes": CLASSES, **layout}, models=dict.fromkeys(CLASSES, MODEL))(*messages)
        result.scored = [(*result.predictions.models.at(row), own) for row, own in enumerate(result.scores)]
        return result

    return classes


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({}, {"score": {"spam": 0.2, "other": 1, "hate": 0.9}, "model": "moderator-v2"}),
        ({}, {"score": json.dumps({"spam": 0.2, "hate": 0.9})}),
        ({}, {"score": [0.9, 0.2]}),
        ({}, {"id": [1], "score": [{"spam": 0.2, "hate": 0.9}]}),
        ({"class_names": ["ok", "spam", "hate"]}, {"score": [0, 0.2, 0.9]}),
        ({"class_names": "names"}, {"score": [0.2, 0.9], "names": ["spam", "hate"]}),
        ({"fields": {"score": "$value"}}, {"hate": 0.9, "spam": 0.2}),
        ({"fields": {"score": "rows[*]"}}, {"rows": [{"hate": 0.9, "spam": 0.2}]}),
    ],
)
def test_each_class_has_its_member_of_the_score(classes, layout, message):
    result = classes({"id": 1, **message}, {"id": 1, "label": []}, **layout)
    assert (result.scored, result.verdicts, result.rejected) == ([("hate", 0.9), ("spam", 0.2)], [0, 0], [])


@pytest.mark.parametrize(
    ("labels", "verdicts"),
    [
        ([["hate", "spam"], '["hate", "spam"]', "['hate' 'spam']", "{hate,spam}", "Hate|spam", "hate spam"], [1, 1]),
        ([["spam", "nudity"], "spam", " SPAM", "no hate|spam"], [0, 1]),
        ([[], "[]", "{}", "ok", ["nudity"]], [0, 0]),
        ([1, "0", True, 2.5, [0, 1], "[1, 0]", {"hate": True}, '{"hate": false}', [["hate"]]], []),
    ],
)
def test_a_class_is_positive_if_the_label_has_it(classes, labels, verdicts):
    for label in labels:
        result = classes({"id": 1, "label": label})
        assert (result.verdicts, result.rejected) == (verdicts, [] if verdicts else [(0, "bad_label")]), label


def test_once_negatives_are_named_no_other_label_is_accepted(classes):
    messages = [{"id": 1, "label": label} for label in ("ok", "pending", "hat", ["hate"])]
    result = classes(*messages, labels={"negative": "ok", "ignored": "pending"})
    assert (result.verdicts, result.filtered, result.rejected) == ([0, 1, 0, 0], 1, [(2, "bad_label")])


def test_a_missing_score_costs_only_its_class(classes):
    result = classes({"id": 1, "score": {"spam": 0.2}}, {"id": 2, "score": 0.5}, {"id": 3, "score": [1, 2, 3]})
    assert (result.scored, result.rejected) == ([("spam", 0.2)], [(row, "bad_score") for row in range(3)])


def test_fields_may_be_mapped_from_values(reader):
    layout = {
        "fields": {"observable": "action", "flagged": "action", "weight": "holdout"},
        "values": {
            "observable": {"block": False, "allow": True},
            "flagged": {"block": True, "allow": False},
            "weight": {True: 20, False: 1},
        },
    }
    mapped = [
        {"action": "BLOCK", "holdout": False},
        {"action": "allow", "holdout": "t"},
        {"action": True},
        {"holdout": 5},
    ]
    plain = [{"observable": False, "flagged": True, "weight": 1}, {"observable": True, "flagged": False, "weight": 20}]
    ours, theirs = (
        reader(own)(*({"id": 1, "score": 0.5} | row for row in rows)) for own, rows in ((layout, mapped), ({}, plain))
    )
    for field in layout["values"]:
        assert getattr(ours.predictions, field).tolist() == getattr(theirs.predictions, field).tolist()
    assert ours.rejected == [(2, "bad_flagged"), (3, "bad_weight")]
    assert "weight is 5; expected a value that is listed under values.weight" in ours.details


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        ({"classes": CLASSES, "score_class": 0}, "classes takes its place"),
        ({"classes": CLASSES, "class_names": ["hate"]}, "spam is not among class_names"),
        ({"values": {"weight": {"a": True}}}, "give a number"),
        ({"values": {"flagged": {"a": True, "A": False}}}, "listed twice"),
    ],
)
def test_settings_that_contradict_each_other(layout, message):
    with pytest.raises(ValidationError, match=message):
        Layout(**layout)
