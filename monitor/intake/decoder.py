"""Kafka records to columns, one message at a time, so that a bad one costs only itself.

A record's *envelope* is what it has besides its value: a key, headers and a time.
"""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, Protocol

import numpy as np

from monitor.config.paths import key_step
from monitor.config.times import MILLISECOND
from monitor.counts.arrays import Ints
from monitor.intake.found import EMPTY, FoundColumns, Pick
from monitor.intake.framing import BinaryFormat, frame_of
from monitor.intake.rejections import Rejection
from monitor.intake.shape import SeenMembers, Shape
from monitor.intake.values import all_are, no_longer_than
from monitor.intake.walk import element, walk

_STRING_OR_NON_FINITE = re.compile(rb'"(?:[^"\\]|\\.)*+"?|(NaN|-?Infinity)', re.DOTALL)


class Envelopes(Protocol):
    def key(self, index: int) -> bytes | None: ...

    def headers(self, index: int) -> Sequence[tuple[str, bytes | None]]: ...

    def timestamp(self, index: int) -> int:
        """Milliseconds since the epoch, or -1 for a record that has none."""


class Decoder:
    """Values and keys are JSON, or whatever their format can turn into JSON."""

    def __init__(
        self,
        picks: Collection[Pick],
        largest: int,
        value_format: BinaryFormat | None = None,
        key_format: BinaryFormat | None = None,
    ) -> None:
        self._inside = [pick for pick in picks if pick.path.root == "value"]
        self._outside = [pick for pick in picks if pick.path.root != "value"]
        self._paths = list(dict.fromkeys(pick.path.steps for pick in self._inside))
        self._seen = SeenMembers()
        self._whole, self._shape = Shape(self._paths), Shape(self._paths, self._seen)
        self._largest = largest
        self._value_format, self._key_format = value_format, key_format

    def decode(self, messages: Sequence[bytes | None], envelopes: Envelopes | None = None) -> FoundColumns:
        texts, lost = self.texts(messages, envelopes)
        while (objects := self._objects(texts, lost)) is None:
            self._shape = Shape(self._paths, self._seen)
        by_steps = self._shape.columns(objects)
        columns = {pick: by_steps[pick.path.steps] for pick in self._inside if pick.path.steps in by_steps}
        unreadable = [lost[index] for index in sorted(lost)]
        if envelopes is None:
            return FoundColumns(len(objects), columns, unreadable)
        columns |= envelope_columns(self._outside, envelopes, len(objects), self._key_format)
        return FoundColumns(len(objects), columns, unreadable, partial(record_times, envelopes))

    def texts(
        self, messages: Sequence[bytes | None], envelopes: Envelopes | None
    ) -> tuple[Sequence[Any], dict[int, Rejection]]:
        """Each message as JSON text, or None; and why, for those that had something else."""
        lost: dict[int, Rejection] = {}
        if not all_are(messages, no_longer_than(self._largest, bytes) | None):
            for index, message in enumerate(messages):
                if message and len(message) > self._largest:
                    detail = f"{len(message)} bytes; limits.message_bytes is {self._largest}"
                    lost[index] = Rejection(index, "too_large", detail)
            messages = [None if index in lost else message for index, message in enumerate(messages)]
        if self._value_format is None:
            return messages, lost
        texts = self._value_format.texts(_framed(messages, envelopes, "__value_schema_id") if envelopes else messages)
        for rejection in [text for text in texts if isinstance(text, Rejection)]:
            lost[rejection.index], texts[rejection.index] = rejection, None
        return texts, lost

    def _objects(self, texts: Sequence[Any], lost: dict[int, Rejection]) -> list[Any] | None:
        """One for each text, blank for those that it adds to `lost`. None if the shape has had to widen."""
        objects: list[Any] = []
        decoded = map(self._shape.decode, texts)
        while len(objects) < len(texts):
            try:
                objects.extend(decoded)  # keeps all that came before a failure, and goes on after it
            except (ValueError, TypeError, RecursionError):
                index = len(objects)
                seen = self._seen
                outcome = lost.get(index) or self._retry(index, texts[index])
                if self._seen != seen:
                    return None
                if isinstance(outcome, Rejection):
                    lost[index], outcome = outcome, self._shape.blank
                objects.append(outcome)
        return objects

    def _retry(self, index: int, text: bytes | None) -> Any:
        """Say why a message failed, unless it only has a new member, or a NaN as Python's json writes it."""
        if not text:
            return Rejection(index, EMPTY, "the message has no value; if that is expected, set `tombstones`")
        if frame_of(text):
            advice = "give its input `format: registry`, or for Protobuf `protobuf`"
            return Rejection(index, "framed", f"it is framed for Schema Registry; {advice}")
        if b"NaN" in text:
            with suppress(ValueError, RecursionError):  # this quick way fails if any NaN is within a string
                return self._shape.decode(text.replace(b"NaN", b'"NaN"'))
        if b"NaN" in text or b"Infinity" in text:
            text = _STRING_OR_NON_FINITE.sub(lambda found: b'"%b"' % found[1] if found[1] else found[0], text)
        try:
            members = self._whole.keys_of(self._whole.decode(text))
        except RecursionError:
            return Rejection(index, "too_deep", "the JSON is nested too deeply")
        except ValueError as error:
            return Rejection(index, "bad_json", str(error))
        try:
            return self._shape.decode(text)
        except ValueError as error:
            self._seen = self._seen.widened(members)
            return Rejection(index, "bad_json", str(error))  # it stands only if that changed nothing


def record_times(envelopes: Envelopes, messages: Ints) -> Ints:
    return np.fromiter(map(envelopes.timestamp, messages.tolist()), np.int64, len(messages)) * MILLISECOND


def envelope_paths(envelopes: Envelopes, count: int) -> list[str]:
    """The paths that hold a value in some of the first records."""
    keyed = ["$key"] * any(map(envelopes.key, range(count)))
    names = dict.fromkeys(name for index in range(count) for name, _ in envelopes.headers(index))
    return [*keyed, *(f"$header{key_step(name)}" for name in names)]


def envelope_columns(
    picks: Collection[Pick], envelopes: Envelopes, count: int, key_format: BinaryFormat | None
) -> dict[Pick, list[Any]]:
    """Each part is fetched once, and only if some pick needs it."""
    roots, records = {pick.path.root for pick in picks}, range(count)
    parts: dict[str, list[Any]] = {}
    if "key" in roots:
        keys = list(map(envelopes.key, records))
        texts = key_format.texts(_framed(keys, envelopes, "__key_schema_id")) if key_format else keys
        parts["key"] = list(map(_key, texts))
    if "header" in roots:
        parts["header"] = list(map(dict, map(envelopes.headers, records)))
    if "timestamp" in roots:
        parts["timestamp"] = [time if time >= 0 else None for time in map(envelopes.timestamp, records)]

    def column(pick: Pick) -> list[Any]:
        part, steps = parts[pick.path.root], pick.path.steps
        if pick.path.root == "header":
            return walk(list(map(_text, walk(part, steps[:1]))), steps[1:])
        return walk(part, steps)

    return {pick: column(pick) for pick in picks}


def _framed(contents: Sequence[bytes | None], envelopes: Envelopes, header: str) -> list[bytes | None]:
    """Where a header holds the frame, it is put before the content."""
    framed = list(contents)
    for index, headers in enumerate(map(envelopes.headers, range(len(framed)))):
        for name, frame in headers:
            if name == header and frame and frame_of(frame) and (content := contents[index]) is not None:
                framed[index] = frame + content
    return framed


def _key(content: bytes | Rejection | None) -> Any:
    """A key that is a JSON string loses its quotes."""
    text = _text(content) if isinstance(content, bytes) else None
    return element(text, 0) if isinstance(text, str) and text[:1] == text[-1:] == '"' else text


def _text(data: bytes | None) -> str | bytes | None:
    """Bytes that are not UTF-8 stay bytes, which no field accepts."""
    try:
        return None if data is None else data.decode()
    except UnicodeDecodeError:
        return data
