import json

import pytest

from monitor.config.paths import FieldPath
from monitor.intake.avro import AvroReader
from monitor.intake.framing import wanted_by
from tests.servers.registry import avro, record


def read(schema, content, *paths):
    return json.loads(AvroReader([json.dumps(schema)], wanted_by(map(FieldPath.parse, paths)))(content))


@pytest.mark.parametrize(
    ("kind", "written_as", "value"),
    [
        ({"type": "long", "logicalType": "timestamp-millis"}, "long", 2**63 - 1),
        ({"type": "int", "logicalType": "date"}, "int", -(2**31)),
        ({"type": "string", "logicalType": "uuid"}, "string", "none"),
        ("string", "bytes", b"Z\xfcrich"),
        ({"type": "enum", "name": "Colour", "symbols": ["RED"]}, "int", 7),
    ],
)
def test_a_bad_value_matters_only_where_it_is_read(kind, written_as, value):
    def change(own):
        return record("Change", before=["null", record("Row", other=own, score="double")], after=["null", "Row"])

    row = {"other": value, "score": 0.5}
    content = avro(change(written_as), {"before": row, "after": row})
    assert read(change(kind), content, "after.score")["after"]["score"] == 0.5
    with pytest.raises((ValueError, OverflowError, IndexError)):
        read(change(kind), content, "after.other")


def test_invalid_defaults_are_passed_over():
    schema = record("Scored", score="double", region=["null", "string"])
    content = avro(schema, {"score": 0.5, "region": "eu"})
    schema["fields"][0]["default"], schema["fields"][1]["default"] = None, 3
    assert read(schema, content, "$value") == {"score": 0.5, "region": "eu"}


def test_every_kind_of_type_is_read_whole_or_in_part():
    hashed, colour = {"type": "fixed", "name": "Hash", "size": 2}, {"type": "enum", "name": "C", "symbols": ["A", "B"]}
    rows = {"type": "array", "items": record("Row", p="float", note=["string", "bytes"])}
    by_name = {"type": "map", "values": "Row"}
    schema = record("a.Node", hash=hashed, colour=colour, rows=rows, by_name=by_name, again="C", next=["null", "Node"])
    row = {"p": 0.7, "note": "é"}
    last = {"hash": b"hi", "colour": "B", "rows": [row], "by_name": {"x": row}, "again": "A", "next": None}
    content, shown = avro(schema, last | {"next": last}), last | {"hash": "aGk="}
    assert read(schema, content, "$value") == shown | {"next": shown}  # so a float32 of 0.7 is 0.7
    part = read(schema, content, "next.rows[*].p", "by_name.x.note", "again")
    assert (part["next"]["rows"][0]["p"], part["by_name"]["x"]["note"], part["again"]) == (0.7, "é", "A")
    assert "rows" not in part
