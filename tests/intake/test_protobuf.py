import random

import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorSet
from pydantic import ValidationError

from monitor.errors import UsageError
from tests.oracle import T0
from tests.protos import DESCRIPTOR_SET, SHOP, Review, Scored
from tests.servers.registry import framed

GOOD = Scored(id="a", score=0.5).SerializeToString()


@pytest.fixture
def typed(reader, tmp_path):
    def typed(message="shop.Scored", content=DESCRIPTOR_SET, **layout):
        (tmp_path / "shop.desc").write_bytes(content)
        return reader({"protobuf": {"descriptor_set": tmp_path / "shop.desc", "message": message}, **layout})

    return typed


def test_values_are_read_as_their_json_would_be(typed, keys_of):
    full = Scored(id="a", score=0.7, ts={"seconds": T0 // 1000 - 1, "nanos": 5000}, amount={"value": 12.5})
    result = typed()(full.SerializeToString(), Scored(id="b", score=0).SerializeToString(), {"id": "c", "score": 1})
    assert (result.scores, result.keys) == ([0.7, 0, 1], keys_of("a", "b", "c"))
    assert result.predictions.ts.tolist() == [(T0 - 1000) * 1000 + 5, (T0 + 1) * 1000, (T0 + 2) * 1000]
    assert str(result.predictions.amount.tolist()) == "[12.5, nan, nan]"
    labels = [Review(id="a", label=own).SerializeToString() for own in (True, False)]
    assert typed("shop.Review")(*labels).verdicts == [1, 0]  # false is not on the wire


@pytest.mark.parametrize(
    "path", ["by_class.spam", "byClass.spam", "extra.p[1]", "rows[0].rows[0].score", "features[1]", "body[base64].p"]
)
def test_paths_lead_into_every_kind_of_field(typed, path):
    message = Scored(id="a", by_class={"spam": 0.7}, rows=[{"rows": [{"score": 0.7}]}], features=[0.3, 0.7])
    message.body = b'{"p": 0.7}'
    message.extra.update({"p": [0.3, 0.7]})
    assert typed(fields={"score": path})(message.SerializeToString()).scores == [0.7]


def test_a_frame_says_which_type_a_message_is(typed, keys_of):
    named = {"positive": ["fraud", True], "negative": ["genuine"]}
    read = typed(fields={"id": ["id", "payment_id"], "label": ["label", "verdict"]}, labels=named)
    review, closed = Review(id="r", label=True).SerializeToString(), Review.Closed(payment_id=2**60 + 1)
    messages = [framed(7, b"\0" + GOOD), framed(7, b"\2\2" + review), framed(7, b"\4\2\0" + closed.SerializeToString())]
    result = read(*messages, review, headers=[[], [], [], [("__value_schema_id", b"\1" + bytes(16) + b"\2\2")]])
    assert (result.scores, result.verdicts, result.keys) == ([0.5], [1, 0, 1], keys_of("a", "r", 2**60 + 1, "r"))


def test_a_bad_message_costs_only_itself(typed):
    bad = [GOOD[:-1], framed(7, b""), framed(7, b"\2\x10" + GOOD), framed(7, b"\xff" * 99), None]
    result = typed()(*bad, GOOD)
    assert (result.rejected, result.scores) == (list(enumerate(["bad_protobuf"] * 4 + ["empty"])), [0.5])
    junk = [start + random.Random(seed).randbytes(seed % 20) for seed in range(500) for start in (b"", framed(7, b""))]
    assert typed()(*junk, GOOD).scores[-1] == 0.5


def test_a_wrong_setting_is_named(typed, reader):
    with pytest.raises(UsageError, match=r"no message Scored; it has shop\.Scored, shop\.Review$"):
        typed("Scored")
    with pytest.raises(UsageError, match="not a descriptor set"):
        typed(content=b'syntax = "proto3";')
    with pytest.raises(UsageError, match=r"struct\.proto.*--include_imports"):
        typed(content=FileDescriptorSet(file=[SHOP]).SerializeToString())
    with pytest.raises(ValidationError, match="each input of its topic the same"):
        reader({"protobuf": {"descriptor_set": "shop.desc", "message": "shop.Scored"}}, {})
