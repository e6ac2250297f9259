"""Avro to JSON. A field that is not read is decoded as plain bytes and numbers, so that no value in it can be bad."""

import json
from collections.abc import Sequence
from io import BytesIO
from typing import Any

import fastavro
import msgspec
from fastavro.read import LOGICAL_READERS

from monitor.intake.framing import Wanted, shortest_decimal, within

LOGICAL_READERS["float-shortest-decimal"] = lambda value, *_: shortest_decimal(value)

_WHEN_READ = {"float": {"type": "float", "logicalType": "shortest-decimal"}}
_WHEN_UNREAD = {"string": "bytes", "enum": "int"}  # each pair is written alike
_UNREAD = ""  # the one name of all such fields, so that they do not swell the JSON


class AvroReader:
    def __init__(self, schemas: Sequence[str], wanted: Wanted) -> None:
        """The writer's schema comes last, after those that it refers to."""
        self._named: dict[str, Any] = {}
        self._copies: dict[tuple[str, Wanted], str] = {}  # the name of each copy of a named type
        parsed = [fastavro.parse_schema(json.loads(own, object_hook=_no_default), self._named) for own in schemas]
        self._schema = fastavro.parse_schema(self._for_reading(parsed[-1], wanted))

    def __call__(self, content: bytes) -> bytes:
        stream = BytesIO(content)
        value = fastavro.schemaless_reader(stream, self._schema)
        if stream.read(1):
            raise ValueError("bytes are left over")
        return msgspec.json.encode(value)

    def _for_reading(self, schema: Any, wanted: Wanted) -> Any:
        """A schema for the same bytes. A named type gets a copy for each way in which it is wanted."""
        if isinstance(schema, list):
            return [self._for_reading(branch, wanted) for branch in schema]
        if isinstance(schema, str):
            schema = self._named.get(schema, {"type": schema})
        kind = schema["type"]
        if kind == "array":
            return {"type": kind, "items": self._for_reading(schema["items"], wanted)}
        if kind == "map":
            return {"type": kind, "values": self._for_reading(schema["values"], within(wanted, None))}
        if kind in ("record", "error", "fixed") or (kind == "enum" and wanted):
            return self._copy(schema, wanted)
        if not wanted:
            return _WHEN_UNREAD.get(kind, kind)
        return schema if "logicalType" in schema else _WHEN_READ.get(kind, kind)

    def _copy(self, schema: Any, wanted: Wanted) -> Any:
        if name := self._copies.get((schema["name"], wanted)):
            return name
        name = self._copies[schema["name"], wanted] = f"Copy{len(self._copies)}"
        if "fields" not in schema:
            return (schema if wanted else {"type": "fixed", "size": schema["size"]}) | {"name": name}
        fields = []
        for field in schema["fields"]:
            inner = within(wanted, field["name"])
            key = field["name"] if inner else _UNREAD
            fields.append({"name": key, "type": self._for_reading(field["type"], inner)})
        return {"type": "record", "name": name, "fields": fields}


def _no_default(part: dict[str, Any]) -> dict[str, Any]:
    """Registries accept invalid defaults, and reading by the writer's schema uses none."""
    return {key: value for key, value in part.items() if key != "default"}
