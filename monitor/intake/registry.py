"""Framed messages to JSON, by the schemas that they were written with. It needs the `registry` extra."""

import re
import ssl
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any
from urllib.parse import quote
from uuid import UUID

import msgspec
import urllib3

from monitor.config.registry import RegistryConfig
from monitor.errors import UsageError
from monitor.intake.avro import AvroReader
from monitor.intake.framing import RegistryUnavailableError, Wanted, frame_of
from monitor.intake.rejections import Rejection

_NO_SUCH_SCHEMA = 40403  # Confluent's error code, which nothing but a registry gives
_TRY_LATER = (407, 408, 425, 429)  # the HTTP statuses of 4xx that say nothing of the schema
_MISSES, _SECONDS = 8, 0.1  # once it has spent both on ids that are of no use, a poll asks for no more
_FORGET_UNUSABLE_AFTER = 60.0  # seconds
_CONTEXT = re.compile(r":\.[^:]*:")  # that a subject begins with


class SchemaReference(msgspec.Struct, frozen=True):
    subject: str
    version: int


class RegistryResponse(msgspec.Struct, rename={"kind": "schemaType"}):
    schema: str | None = None
    kind: str = "AVRO"
    subject: str | None = None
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

    def __init__(self, config: RegistryConfig, subject: str, wanted: Wanted) -> None:
        """Each context numbers its schemas anew. The `subject` lets the registry find the right one."""
        self._url, self._subject, self._wanted = config.url, subject, wanted
        self._http = _connections(config)
        self._readers: dict[bytes, ToJson] = {}  # by frame
        self._unusable: dict[bytes, UnusableSchema] = {}
        self._forget_at = 0.0
        self._confirmed = False  # whether, during this poll, the URL has answered as only a registry does

    def texts(self, messages: Sequence[bytes | None]) -> list[bytes | Rejection | None]:
        """Raises `RegistryUnavailableError`."""
        frames = list(map(frame_of, messages))
        self._look_up(Counter(filter(None, frames)))
        return [
            self._text(index, frame, message) if frame and message else message
            for index, (frame, message) in enumerate(zip(frames, messages, strict=True))
        ]

    def _look_up(self, uses: Counter[bytes]) -> None:
        if time.monotonic() >= self._forget_at:
            self._unusable, self._forget_at = {}, time.monotonic() + _FORGET_UNUSABLE_AFTER
        new = [own for own in uses if own not in self._readers and own not in self._unusable and _number(own) >= 0]
        self._confirmed, misses, wasted = False, 0, 0.0
        for frame in self._likeliest_first(new, uses):
            started = time.monotonic()
            if not isinstance(outcome := self._fetch(frame), UnusableSchema):
                self._readers[frame] = outcome
                continue
            self._unusable[frame] = outcome
            misses, wasted = misses + 1, wasted + time.monotonic() - started
            if misses >= _MISSES and wasted >= _SECONDS:
                break

    def _likeliest_first(self, frames: list[bytes], uses: Counter[bytes]) -> Iterable[bytes]:
        """A real id has many messages, or is low, or is near the highest known, since registries count up."""
        highest = max(map(_number, self._readers), default=0)
        rising = sorted(frames)
        most_used = sorted(rising, key=uses.__getitem__, reverse=True)
        nearest = sorted(rising, key=lambda frame: abs(_number(frame) - highest))
        return dict.fromkeys(chain.from_iterable(zip(most_used, nearest, rising, strict=True)))

    def _text(self, index: int, frame: bytes, message: bytes) -> bytes | Rejection:
        if (to_json := self._readers.get(frame)) is None:
            why = self._unusable.get(frame, _IMPOSSIBLE if _number(frame) < 0 else _NOT_ASKED)
            return Rejection(index, why.reason, f"schema {_schema_id(frame)} {why.detail}")
        try:
            return to_json(message[len(frame) :])
        except Exception as error:  # fastavro lets through whatever its misreading of the bytes leads to
            cause = str(error) or "it is cut short"
            return Rejection(index, "bad_avro", f"it does not fit schema {_schema_id(frame)}: {cause}")

    def _fetch(self, frame: bytes) -> ToJson | UnusableSchema:
        if isinstance(own := _schema_id(frame), UUID):
            answer = self._get(f"/schemas/guids/{own}")
        elif (answer := self._get(f"/schemas/ids/{own}?subject={quote(self._subject)}")).schema is None:
            answer = self._get(f"/schemas/ids/{own}")  # its subject may be named for the record, and not the topic
        if answer.schema is None:
            return UnusableSchema("unknown_schema", f"is not in the registry at {self._url}")
        if answer.kind == "JSON":
            return bytes
        if answer.kind == "PROTOBUF":
            return UnusableSchema("unsupported_schema", "is Protobuf; give its input `protobuf`, and no `format`")
        schemas = self._with_references(answer, set())
        try:
            return AvroReader(schemas, self._wanted)
        except Exception:  # as above
            return UnusableSchema("unsupported_schema", "is not valid Avro")

    def _with_references(self, answer: RegistryResponse, seen: set[str]) -> list[str]:
        """A schema's text, after those of all that it refers to. They are in its context, unless they name one."""
        schemas = []
        for reference in answer.references or []:
            context = "" if _context(reference.subject) else _context(answer.subject or "")
            path = f"/subjects/{quote(context + reference.subject, safe='')}/versions/{reference.version}?deleted=true"
            if path not in seen:
                seen.add(path)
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
        known = max(map(_number, self._readers), default=0) or 1
        if _answer(self._request(f"/schemas/ids/{known}")).schema is not None:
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


def _schema_id(frame: bytes) -> int | UUID:
    return UUID(bytes=frame[1:]) if frame[0] else _number(frame)


def _number(frame: bytes) -> int:
    """0 for a GUID."""
    return 0 if frame[0] else int.from_bytes(frame[1:], signed=True)


def _context(subject: str) -> str:
    return found[0] if (found := _CONTEXT.match(subject)) else ""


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
