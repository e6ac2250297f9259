"""Framed messages to JSON, by the schemas that they were written with. It needs the `registry` extra."""

import ssl
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import chain
from typing import Any
from urllib.parse import quote

import fastavro
import msgspec
import urllib3

from monitor.config.registry import RegistryConfig
from monitor.errors import UsageError
from monitor.intake.framing import FRAME, RegistryUnavailableError, is_framed, schema_id
from monitor.intake.rejections import Rejection

_NO_SUCH_SCHEMA = 40403  # Confluent's error code, which nothing but a registry gives
_TRY_LATER = (407, 408, 425, 429)  # the HTTP statuses of 4xx that say nothing of the schema
_MISSES, _SECONDS = 8, 0.1  # once it has spent both on ids that are of no use, a poll asks for no more
_FORGET_UNUSABLE_AFTER = 60.0  # seconds


class SchemaReference(msgspec.Struct, frozen=True):
    subject: str
    version: int


class RegistryResponse(msgspec.Struct, rename={"kind": "schemaType"}):
    schema: str | None = None
    kind: str = "AVRO"
    references: list[SchemaReference] | None = None
    error_code: int | None = None


@dataclass(frozen=True)
class UnusableSchema:
    reason: str
    detail: str


ToJson = Callable[[bytes], bytes]

_IMPOSSIBLE = UnusableSchema("unknown_schema", "cannot exist, since no id is negative")
_NOT_ASKED = UnusableSchema("unknown_schema", "was not looked up, among a flood of ids that the registry does not have")


class Registry:
    """Asks for each schema once. No error quotes the login, or anything that the registry sent."""

    def __init__(self, config: RegistryConfig) -> None:
        self._url = config.url
        self._http = _connections(config)
        self._readers: dict[int, ToJson] = {}
        self._unusable: dict[int, UnusableSchema] = {}
        self._forget_at = 0.0
        self._confirmed = False  # whether, during this poll, the URL has answered as only a registry does

    def look_up(self, messages: Iterable[bytes | None]) -> None:
        """Get the schemas of these messages. Raises `RegistryUnavailableError`."""
        if time.monotonic() >= self._forget_at:
            self._unusable, self._forget_at = {}, time.monotonic() + _FORGET_UNUSABLE_AFTER
        uses = Counter(schema_id(message) for message in messages if message and is_framed(message))
        new = [
            number for number in uses if number >= 0 and number not in self._readers and number not in self._unusable
        ]
        self._confirmed, misses, wasted = False, 0, 0.0
        for number in self._likeliest_first(new, uses):
            started = time.monotonic()
            if not isinstance(outcome := self._fetch(number), UnusableSchema):
                self._readers[number] = outcome
                continue
            self._unusable[number] = outcome
            misses, wasted = misses + 1, wasted + time.monotonic() - started
            if misses >= _MISSES and wasted >= _SECONDS:
                break

    def _likeliest_first(self, numbers: list[int], uses: Counter[int]) -> Iterable[int]:
        """A real id has many messages, or is low, or is near the highest known, since registries count up."""
        highest = max(self._readers, default=0)
        rising = sorted(numbers)
        most_used = sorted(rising, key=uses.__getitem__, reverse=True)
        nearest = sorted(rising, key=lambda number: abs(number - highest))
        return dict.fromkeys(chain.from_iterable(zip(most_used, nearest, rising, strict=True)))

    def text(self, index: int, message: bytes) -> bytes | Rejection:
        """A message that was looked up, as JSON. One with no frame is left as it is."""
        if not is_framed(message):
            return message
        number = schema_id(message)
        to_json = self._readers.get(number) or self._unusable.get(number, _IMPOSSIBLE if number < 0 else _NOT_ASKED)
        if isinstance(to_json, UnusableSchema):
            return Rejection(index, to_json.reason, f"schema {number} {to_json.detail}")
        try:
            return to_json(message[FRAME:])
        except Exception as error:  # fastavro lets through whatever its misreading of the bytes leads to
            return Rejection(index, "bad_avro", f"it does not fit schema {number}: {str(error) or 'it is cut short'}")

    def _fetch(self, number: int) -> ToJson | UnusableSchema:
        answer = self._get(f"/schemas/ids/{number}")
        if answer.schema is None:
            return UnusableSchema("unknown_schema", f"is not in the registry at {self._url}")
        if answer.kind == "JSON":
            return bytes
        if answer.kind != "AVRO":
            return UnusableSchema("unsupported_schema", "is neither Avro nor JSON")
        schemas = self._with_references(answer, set())
        try:
            named: dict[str, Any] = {}
            parsed = [fastavro.parse_schema(msgspec.json.decode(schema), named) for schema in schemas]
        except Exception:  # as above
            return UnusableSchema("unsupported_schema", "is not valid Avro")
        return partial(_avro_to_json, parsed[-1])

    def _with_references(self, answer: RegistryResponse, seen: set[SchemaReference]) -> list[str]:
        """A schema's text, after those of all the schemas that it refers to."""
        schemas = []
        for reference in answer.references or []:
            if reference not in seen:
                seen.add(reference)
                path = f"/subjects/{quote(reference.subject, safe='')}/versions/{reference.version}?deleted=true"
                schemas += self._with_references(self._get(path), seen)
        return [*schemas, answer.schema or ""]

    def _get(self, path: str) -> RegistryResponse:
        """A schema, or an answer with none if the registry has no such schema."""
        response = self._request(path)
        answer = _answer(response)
        if (response.status == 200 and answer.schema is not None) or answer.error_code == _NO_SUCH_SCHEMA:
            self._confirmed = True
            return answer
        if response.status in (401, 403):
            raise self._unavailable(f"HTTP {response.status}; check schema_registry.username and password")
        if response.status // 100 != 4 or response.status in _TRY_LATER:
            raise self._unavailable(f"HTTP {response.status} and no schema for {path}")
        if self._confirmed:
            return RegistryResponse()
        if not self._is_a_registry():
            raise self._unavailable(f"HTTP {response.status}, and no sign of a registry; check schema_registry.url")
        self._confirmed = True
        return self._get(path)  # the first answer may have been a proxy's, at the end of an outage

    def _is_a_registry(self) -> bool:
        """A wrong URL, or a proxy with nothing behind it, says 404 to everything. A registry answers one of these."""
        if _answer(self._request(f"/schemas/ids/{next(iter(self._readers), 1)}")).schema is not None:
            return True
        lists = map(self._request, ("/schemas/types", "/subjects"))
        return any(response.status == 200 and response.data.lstrip().startswith(b"[") for response in lists)

    def _request(self, path: str) -> urllib3.BaseHTTPResponse:
        try:
            return self._http.request("GET", self._url + path)
        except urllib3.exceptions.SSLError:
            raise self._unavailable("TLS failed; check schema_registry.tls") from None
        except urllib3.exceptions.HTTPError as error:
            raise self._unavailable(f"no answer ({type(error).__name__})") from None

    def _unavailable(self, cause: str) -> RegistryUnavailableError:
        return RegistryUnavailableError(f"Schema Registry at {self._url}: {cause}")


def _answer(response: urllib3.BaseHTTPResponse) -> RegistryResponse:
    try:
        return msgspec.json.decode(response.data, type=RegistryResponse)
    except ValueError:
        return RegistryResponse()


def _avro_to_json(schema: Any, content: bytes) -> bytes:
    stream = BytesIO(content)
    value = fastavro.schemaless_reader(stream, schema)
    if stream.read(1):
        raise ValueError("bytes are left over")
    return msgspec.json.encode(value)


def _connections(config: RegistryConfig) -> urllib3.PoolManager:
    """With no retries there are no redirects either, so the login goes to no other host."""
    tls = config.tls
    try:
        context = ssl.create_default_context(cafile=tls.ca_file)
        if tls.cert_file:
            context.load_cert_chain(tls.cert_file, tls.key_file, tls.reveal_key_password() or "")
    except OSError as error:
        raise UsageError(f"schema_registry.tls: cannot load its files: {error}") from None
    context.check_hostname = tls.verify_hostname
    any_host = config.url.startswith("https:") and not tls.verify_hostname
    options: dict[str, Any] = {"assert_hostname": False} if any_host else {}  # early urllib3 2 refuses it for http
    return urllib3.PoolManager(
        headers=config.reveal_headers(),
        timeout=config.timeout_seconds,
        retries=False,
        ssl_context=context,
        **options,
    )
