"""Which of the configured inputs read a file."""

import pytest

from monitor.errors import MonitorError, UsageError

SCORES = "id,ts,score\na,10,0.7\nb,10,0.2\n"
LABELS = "id,ts,label\na,20,1\nb,20,0\n"
DISPUTES = {"topic": "disputes", "fields": {"label": {"value": 1}}}


def test_a_constant_label_does_not_replace_a_files_own(read, write):
    path = write(LABELS, "disputes.csv")
    assert read(path, inputs=[DISPUTES]) == read(path)


def test_a_constant_label_is_given_where_the_name_or_a_filter_says_so(read, write):
    assert len(read(write(SCORES, "disputes.csv"), inputs=[DISPUTES]).labels) == 2
    inputs = [DISPUTES | {"where": {"kind": "dispute"}}, {"topic": "disputes", "where": {"kind": "scored"}}]
    result = read(write("id,ts,score,kind\na,10,0.7,scored\na,20,,dispute\n"), inputs=inputs)
    assert (len(result.predictions), len(result.labels), result.rejected) == (1, 1, {})


NESTED = {"fields": {"id": "after.payment_id", "label": "after.is_fraud"}}


@pytest.mark.parametrize(
    "inputs",
    [
        [NESTED],
        [NESTED | {"where": {"op": "c"}, "labels": {"positive": "fraud"}}],
        [{"fields": {"id": "$key", "ts": "$timestamp"}}],
        [{"where": {"$header.type": "verdict"}}],
        [{"where": {"$header.type": "scored"}}, {"where": {"$header.type": "verdict"}} | NESTED],
    ],
)
def test_a_plain_file_may_be_named_for_a_topic_of_any_layout(read, write, inputs):
    path = write(LABELS, "labels.csv")
    assert read(path, inputs=[own | {"topic": "labels"} for own in inputs]) == read(path)


def test_a_plain_file_keeps_its_inputs_model_weight_and_the_filters_that_it_can(timeline, write):
    inputs = [NESTED | {"topic": "labels", "model": "n", "weight": 20, "where": {"op": "c", "env": "prod"}}]
    path = write("id,ts,label,env\na,20,1,prod\nb,20,0,test\n", "labels.csv")
    with timeline(path, models=["m", "n"], inputs=inputs) as events:
        labels = next(events.take(2**62)).labels
    assert (labels.models.at(0), labels.weight.tolist()) == (("n",), [20])


def test_the_rest_of_a_layout_outlasts_its_keys_and_headers(read, write):
    inputs = [{"topic": "scores", "where": {"$header.type": "scored"}, "fields": {"id": "$key", "score": "p"}}]
    assert read(write(SCORES.replace("score", "p"), "scores.csv"), inputs=inputs) == read(write(SCORES))


def test_rows_that_only_a_header_would_tell_apart_are_not_guessed_at(read, write):
    by_model = [{"topic": "scores", "where": {"$header.model": name}, "model": name} for name in "mn"]
    with pytest.raises(UsageError, match="cannot tell which input of its topic"):
        read(write(SCORES, "scores.csv"), models="mn", inputs=by_model)
    with pytest.raises(MonitorError, match="no column 'score' or 'label'"):
        read(write("id,ts\na,20\n", "disputes.csv"), inputs=[DISPUTES | {"where": {"$header.type": "opened"}}])


def test_a_file_that_is_not_plain_either_is_told_its_inputs_columns(read, write):
    with pytest.raises(MonitorError, match=r"no column 'after\.payment_id'"):
        read(write("key,ts,truth\na,20,1\n", "labels.csv"), inputs=[NESTED | {"topic": "labels"}])


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("x.csv", [DISPUTES]),
        ("x.csv", [{"topic": "first"}, DISPUTES]),
        ("x.csv", [{"topic": "first"}, {"topic": "second", "weight": 20}]),
        ("first-and-disputes.csv", [{"topic": "first"}, DISPUTES]),
    ],
)
def test_where_inputs_differ_it_asks(read, write, name, inputs):
    with pytest.raises(UsageError, match="say which input reads it, with --input"):
        read(write(SCORES, name), inputs=inputs)


def test_a_topic_that_is_given_wins_over_the_name(read, write):
    result = read(topics={str(write(SCORES, "disputes.csv")): "first"}, inputs=[{"topic": "first"}, DISPUTES])
    assert (len(result.predictions), result.labels) == (2, [])


def test_a_filter_applies_to_a_file_of_any_name(read, write):
    path = write("id,ts,score,env\na,10,0.7,prod\nb,10,0.2,test\n", "x.csv")
    assert len(read(path, inputs=[{"topic": "events", "where": {"env": "prod"}}]).predictions) == 1


@pytest.mark.parametrize("score", ["out.p", "$value"])
def test_plain_columns_of_classes_suit_any_layout(read, write, score):
    inputs = [{"topic": "t", "classes": ["hate", "spam"], "fields": {"id": "post", "score": score}}]
    result = read(write("id,ts,score.hate,score.spam\na,0,0.7,0.1\n"), models=["hate", "spam"], inputs=inputs)
    assert [score for _, _, score, _ in result.predictions] == [0.7, 0.1]
