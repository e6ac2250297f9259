import json
import random
from types import SimpleNamespace

import pytest

from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.intake.messages import MessageReader
from tests.oracle import T0
from tests.streams import MODEL

WALL = (T0 + 1000) * 1000
GOOD = {"id": "a", "score": 0.5, "ts": T0}


def read(*messages, envelopes=None, **layout):
    encoded = [json.dumps(message).encode() if isinstance(message, dict) else message for message in messages]
    return MessageReader(Config(models={"m": MODEL}), Layout(**layout)).read(encoded, WALL, envelopes)


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (None, "empty"),
        (b"", "empty"),
        (b"{", "bad_json"),
        (b"[1]", "bad_json"),
        (b'{"id": "\xff", "score": 1}', "bad_json"),
        (b'{"id": 1, "score": 1}\n{"id": 2, "score": 1}', "bad_json"),
        pytest.param(b'{"x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "too_deep", id="deep"),
        pytest.param(GOOD | {"padding": "x" * 2**20}, "too_large", id="large"),
        *(
            (GOOD | {"score": bad}, "bad_score")
            for bad in (float("nan"), float("inf"), "high", "nan", True, [0.5], 10**400)
        ),
        *((GOOD | {"label": bad}, "bad_label") for bad in (2, -1, 0.5, "maybe", {}, float("nan"))),
        *((GOOD | {"id": bad}, "bad_id") for bad in (None, "", True, {}, 2.0**53, "x" * 513)),
        *((GOOD | {"ts": bad}, "bad_timestamp") for bad in (None, "soon", -5, True, "03-04-2026", 10**30, [1])),
        (GOOD | {"ts": "2099-01-01T00:00:00Z"}, "future_timestamp"),
        (GOOD | {"label": 1, "label_ts": T0 + 7_200_000}, "future_timestamp"),
        (GOOD | {"model": "other"}, "unknown_model"),
        (GOOD | {"version": {}}, "bad_version"),
        (GOOD | {"region": ["eu"]}, "bad_segment"),
        (GOOD | {"weight": -1}, "bad_weight"),
        (GOOD | {"flagged": "perhaps"}, "bad_flagged"),
        ({"id": "a", "ts": T0}, "no_score_or_label"),
    ],
)
def test_a_bad_message_costs_only_itself(message, reason):
    reading = read(GOOD, message, GOOD | {"score": 0.25})
    assert [(rejection.index, rejection.reason) for rejection in reading.rejections] == [(1, reason)]
    assert reading.batch.predictions.score.tolist() == [0.5, 0.25]
    assert len(reading.batch.labels) == 0
    assert reading.newest.tolist() == [T0 * 1000, -1, T0 * 1000]


@pytest.mark.parametrize(
    "ts",
    [1767225600.5, 1767225600500, 1767225600500000, 1767225600500000000, "1767225600500",
     "2026-01-01T00:00:00.5Z", "2026-01-01t01:00:00.500000000+01:00", "2026-01-01 00:00:00.500"],
)  # fmt: skip
def test_every_spelling_of_a_time_agrees(ts):
    assert read(GOOD | {"ts": ts}).batch.predictions.ts.tolist() == [1767225600_500_000]
    assert read(GOOD | {"ts": ts}, GOOD).batch.predictions.ts.tolist() == [1767225600_500_000, T0 * 1000]


def test_a_field_that_first_appears_late_is_read():
    reading = read(GOOD, b"junk", GOOD | {"weight": 3, "note": float("nan")}, GOOD | {"region": "eu"})
    assert [rejection.index for rejection in reading.rejections] == [1]
    assert reading.batch.predictions.weight[1] == 3
    assert reading.batch.predictions.segments["region"].at(2) == "eu"


def test_a_missing_time_is_the_records():
    reading = read(GOOD, {"id": "b", "label": 1}, envelopes=SimpleNamespace(timestamp=lambda row: row + 77))
    assert reading.batch.labels.ts.tolist() == [78_000]


def test_a_nan_in_a_field_that_is_not_read_does_no_harm():
    assert read(GOOD | {"features": [float("nan")], "note": "NaN"}).rejections.counts == {}


def test_fields_may_be_nested():
    fields = {"id": "after.payment", "label": "after.is_fraud", "ts": "source.ts_ms"}
    reading = read(
        {"after": {"payment": "a", "is_fraud": True}, "source": {"ts_ms": T0}}, {"after": None}, fields=fields
    )
    assert reading.batch.labels.key.tolist() == read(GOOD).batch.predictions.key.tolist()
    assert [rejection.index for rejection in reading.rejections] == [1]


@pytest.mark.slow
def test_fuzzed_messages_are_each_accounted_for():
    rng = random.Random(0)
    odd = [
        None,
        True,
        0,
        1,
        -1,
        0.5,
        1e308,
        10**25,
        "",
        "1",
        "é\0",
        "2026-01-01",
        "0001-01-01",
        [],
        [[]],
        ["m"],
        {},
        {"a": 1},
        T0,
    ]
    names = [
        "id",
        "score",
        "label",
        "ts",
        "label_ts",
        "model",
        "version",
        "region",
        "weight",
        "amount",
        "flagged",
        "observable",
    ]
    accepted = 0
    for _ in range(300):
        messages = []
        for _ in range(rng.choice([1, 2, 50])):
            text = bytearray(json.dumps(GOOD | {name: rng.choice(odd) for name in rng.sample(names, 2)}).encode())
            for _ in range(rng.choice([0, 0, 1, 3])):
                text[rng.randrange(len(text))] = rng.randrange(256)
            messages.append(bytes(text))
        reading = read(*messages)
        rejected, taken = {rejection.index for rejection in reading.rejections}, set((reading.newest >= 0).nonzero()[0])
        assert len(rejected | taken) + reading.batch.filtered == len(messages)
        assert not rejected & taken
        accepted += (reading.newest >= 0).sum()
    assert accepted > 200
