import random
import ssl
import sys
import traceback
from base64 import b64encode
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from uuid import uuid4

import pytest
from pydantic import ValidationError

from monitor.errors import UsageError
from monitor.intake.framing import RegistryUnavailableError
from tests.oracle import T0
from tests.servers.registry import JSON_SCHEMA, Gateway, avro, framed, record
from tests.servers.secured import certify

SCORED = record("Scored", id="string", score="double")
GOOD = {"id": "a", "score": 0.5}


@pytest.fixture
def framed_reader(reader, registry):
    def framed_reader(fields=None, **settings):
        layout = {"format": "registry", "fields": fields or {}}
        return reader(layout, schema_registry={"url": registry.url, **settings})

    return framed_reader


def test_schemas_may_evolve_and_each_is_fetched_once(framed_reader, registry, keys_of):
    time = {"type": "long", "logicalType": "timestamp-millis"}
    money = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
    old, new = (
        registry.avro(SCORED),
        registry.avro(record("Scored", ts=time, p=["null", "float"], id="long", amount=money)),
    )
    newer = {"ts": datetime.fromtimestamp(T0 / 1000 - 1, UTC), "p": 0.25, "id": 2**60 + 1, "amount": Decimal("12.50")}
    as_json = framed(registry.register(JSON_SCHEMA, schemaType="JSON"), b'{"id": "c", "score": 0.75}')
    result = framed_reader({"score": ["p", "score"]})(old(GOOD), new(newer), as_json, GOOD, old(GOOD))
    assert (result.scores, result.keys) == ([0.5, 0.25, 0.75, 0.5, 0.5], keys_of("a", 2**60 + 1, "c", "a", "a"))
    assert (result.predictions.ts[1], result.predictions.amount[1]) == ((T0 - 1000) * 1000, 12.5)
    assert len(registry.requests) == 3


def test_references_and_framed_keys_are_followed(framed_reader, registry, keys_of):
    registry.register(SCORED, subject="scored")
    references = [{"name": "Scored", "subject": "scored", "version": 1}]
    number = registry.register(record("Change", after="Scored"), references=references)
    message = registry.avro(record("Change", after=SCORED), number)({"after": GOOD})
    keys = [registry.avro(record("Key", id="long"))({"id": 7}), registry.avro("string")("k")]
    result = framed_reader({"id": ["$key.id", "$key"], "score": "after.score"})(message, message, keys=keys)
    assert (result.scores, result.keys) == ([0.5, 0.5], keys_of(7, "k"))


def test_a_message_that_cannot_be_unframed_costs_only_itself(framed_reader, registry):
    good = registry.avro(SCORED)(GOOD)
    protobuf, broken = registry.register('syntax = "proto3"; message M {string id = 1;}', schemaType="PROTOBUF"), 97
    registry.answer("/schemas/ids/97", {"type": "nonsense"})
    bad = [good[:-1], good + b"\0", framed(99, b""), framed(99, b""), framed(protobuf, b""), framed(broken, b""), None]
    result = framed_reader()(*bad, good)
    reasons = ["bad_avro"] * 2 + ["unknown_schema"] * 2 + ["unsupported_schema"] * 2 + ["empty"]
    assert (result.rejected, result.scores) == (list(enumerate(reasons)), [0.5])
    assert registry.requests.count("/schemas/ids/99") == 1
    assert "is Protobuf; give its input `protobuf`" in result.details


def test_a_header_may_hold_the_id_or_a_guid(framed_reader, registry, keys_of):
    schema, guid = record("Scored", note=["null", "string"], id="string", score="double"), uuid4()
    registry.answer(f"/schemas/guids/{guid}", schema)
    content = avro(schema, GOOD | {"note": None})  # it begins with a zero, as a frame does
    frames = [framed(registry.register(schema), b""), b"\1" + guid.bytes, b"\1" + bytes(16)]
    headers = [
        [("__key_schema_id", framed(registry.register("long"), b"")), ("__value_schema_id", own)] for own in frames
    ]
    result = framed_reader({"id": "$key"})(*[content] * 3, keys=[avro("long", 7)] * 3, headers=headers)
    assert (result.scores, result.keys, result.rejected) == ([0.5, 0.5], keys_of(7, 7), [(2, "unknown_schema")])


def test_an_id_and_its_references_are_sought_in_the_topics_context(framed_reader, registry):
    number = registry.register(record("Other", note="string"))  # the default context has that id too
    references = [{"name": "Scored", "subject": "row", "version": 1}]
    change = record("Change", after="Scored")
    registry.answer(f"/schemas/ids/{number}?subject=t-value", change, subject=":.eu:t-value", references=references)
    registry.answer("/subjects/%3A.eu%3Arow/versions/1", SCORED)
    message = registry.avro(record("Change", after=SCORED), number)({"after": GOOD})
    assert framed_reader({"id": "after.id", "score": "after.score"})(message).scores == [0.5]


def test_a_schema_need_not_be_under_the_topics_subject(framed_reader, registry):
    registry.answers[f"/schemas/ids/{registry.register(SCORED)}?subject=t-value"] = 404, '{"error_code": 40403}'
    assert framed_reader()(registry.avro(SCORED)(GOOD)).scores == [0.5]


@pytest.mark.parametrize("answer", [(404, ""), (404, '{"error_code": 404}'), (400, "<p>No</p>"), (422, "[]")])
def test_any_refusal_of_an_id_rejects_only_its_message(framed_reader, registry, answer):
    registry.answers["/schemas/ids/98"] = registry.answers["/schemas/ids/99"] = answer
    read = framed_reader()
    assert read(framed(99, b"")).rejected == [(0, "unknown_schema")]
    result = read(b"\0\x80\1\2\3\4", framed(98, b""), registry.avro(SCORED)(GOOD))
    assert (result.rejected, result.scores) == ([(0, "unknown_schema"), (1, "unknown_schema")], [0.5])
    assert "schema -2147417597" in result.details


def test_a_wrong_url_rejects_nothing(framed_reader, registry):
    with pytest.raises(RegistryUnavailableError, match=r"check schema_registry\.url"):
        framed_reader(url=f"{registry.url}/wrong")(registry.avro(SCORED)(GOOD))


def test_a_missing_reference_rejects_only_its_messages(framed_reader, registry):
    registry.answer("/schemas/ids/97", record("Change", after="Gone"), references=[{"subject": "gone", "version": 1}])
    assert framed_reader()(framed(97, b"")).rejected == [(0, "unsupported_schema")]


def test_a_flood_of_junk_ids_costs_few_requests_and_hides_no_new_schema(framed_reader, registry, monkeypatch):
    monkeypatch.setattr("monitor.intake.registry._SECONDS", 0)
    registry.answer("/schemas/ids/2000000000", SCORED)
    rare, common = registry.avro(SCORED)(GOOD), registry.avro(SCORED, 2_000_000_000)(GOOD)
    junk = [framed(number, b"") for number in random.Random(0).sample(range(100, 2**32), 5000)]
    result = framed_reader()(*junk, rare, common, common)
    assert (len(result.rejected), result.scores) == (5000, [0.5] * 3)
    assert len(registry.requests) < 20


@pytest.mark.parametrize("fault", [200, 302, 401, 404, 429, 503, "hang up"])
def test_an_outage_rejects_nothing_and_shows_no_secret(framed_reader, registry, fault):
    registry.login, registry.fault = "monitor:hunter2é", fault
    read, message = framed_reader(username="monitor", password="hunter2é"), registry.avro(SCORED)(GOOD)
    with pytest.raises(RegistryUnavailableError, match=registry.url) as outage:
        read(message)
    shown = "".join(traceback.format_exception(outage.value))
    assert "hunter2" not in shown
    assert b64encode(registry.login.encode()).decode() not in shown
    registry.fault = None
    assert read(message).scores == [0.5]


def test_the_registrys_certificate_is_verified(reader, require, apicurio, tmp_path):
    require("openssl")
    certify(tmp_path, "authority")
    certify(tmp_path, "registry", signer="authority", host="DNS:localhost")
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "registry.pem", tmp_path / "registry.key")
    with closing(Gateway(apicurio, tls)) as registry:
        message = registry.avro(SCORED)(GOOD)

        def read(**trust):
            return reader({"format": "registry"}, schema_registry={"url": registry.url, "tls": trust})(message)

        for trust in ({"verify_hostname": False}, {"ca_file": tmp_path / "authority.pem"}):
            with pytest.raises(RegistryUnavailableError, match="TLS failed"):
                read(**trust)
        assert read(ca_file=tmp_path / "authority.pem", verify_hostname=False).scores == [0.5]


def test_a_login_in_the_url_is_refused_and_not_shown(framed_reader, registry):
    with pytest.raises(ValidationError, match="username and password") as error:
        framed_reader(url=registry.url.replace("//", "//monitor:hunter2@"))
    assert "hunter2" not in str(error.value)


def test_what_is_lacking_is_named(reader, framed_reader, monkeypatch):
    result = reader()(framed(1, b'{"id": 1, "score": 1}'))
    assert result.rejected == [(0, "framed")]
    assert "format: registry" in result.details
    with pytest.raises(ValidationError, match="needs schema_registry"):
        reader({"format": "registry"})
    monkeypatch.setitem(sys.modules, "fastavro", None)
    monkeypatch.delitem(sys.modules, "monitor.intake.registry", raising=False)
    monkeypatch.delitem(sys.modules, "monitor.intake.avro", raising=False)
    with pytest.raises(UsageError, match=r"pip install .*\[registry\]"):
        framed_reader()
