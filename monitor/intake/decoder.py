"""Messages to found columns, one message at a time, so that a bad one costs only itself."""

import re
from collections.abc import Collection, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from monitor.intake.envelope import Envelopes, envelope_columns, record_times
from monitor.intake.found import EMPTY, Found, Pick
from monitor.intake.framing import Unframer, is_framed
from monitor.intake.kinds import all_are, no_longer_than
from monitor.intake.rejections import Rejection
from monitor.intake.shape import Habit, Shape

_STRING_OR_NON_FINITE = re.compile(rb'"(?:[^"\\]|\\.)*+"?|(NaN|-?Infinity)', re.DOTALL)


class Decoder:
    """Messages are JSON, or with an `unframer` whatever it can turn into JSON."""

    def __init__(self, picks: Collection[Pick], largest: int, unframer: Unframer | None = None) -> None:
        self._inside = [pick for pick in picks if pick.path.root == "value"]
        self._outside = [pick for pick in picks if pick.path.root != "value"]
        self._paths = list(dict.fromkeys(pick.path.steps for pick in self._inside))
        self._habit = Habit()
        self._whole, self._shape = Shape(self._paths), Shape(self._paths, self._habit)
        self._largest = largest
        self._unframer = unframer

    def decode(self, messages: Sequence[bytes | None], envelopes: Envelopes | None = None) -> Found:
        texts, lost = self.texts(messages)
        while (objects := self._objects(texts, lost)) is None:
            self._shape = Shape(self._paths, self._habit)
        by_steps = self._shape.columns(objects)
        columns = {pick: by_steps[pick.path.steps] for pick in self._inside if pick.path.steps in by_steps}
        unreadable = [lost[index] for index in sorted(lost)]
        if envelopes is None:
            return Found(len(objects), columns, unreadable)
        columns |= envelope_columns(self._outside, envelopes, len(objects), self._unframer)
        return Found(len(objects), columns, unreadable, partial(record_times, envelopes))

    def texts(self, messages: Sequence[bytes | None]) -> tuple[Sequence[Any], dict[int, Rejection]]:
        """Each message as JSON text, or None; and why, for those that had something else."""
        if self._unframer is None and all_are(messages, no_longer_than(self._largest, bytes) | None):
            return messages, {}
        if self._unframer:
            self._unframer.look_up(messages)
        outcomes = [self._text(index, message) for index, message in enumerate(messages)]
        lost = {outcome.index: outcome for outcome in outcomes if isinstance(outcome, Rejection)}
        return [None if index in lost else outcome for index, outcome in enumerate(outcomes)], lost

    def _objects(self, texts: Sequence[Any], lost: dict[int, Rejection]) -> list[Any] | None:
        """One for each text, blank for those that it adds to `lost`. None if the habit has had to change."""
        objects: list[Any] = []
        decoded = map(self._shape.decode, texts)
        while len(objects) < len(texts):
            try:
                objects.extend(decoded)  # keeps all that came before a failure, and goes on after it
            except (ValueError, TypeError, RecursionError):
                index = len(objects)
                habit = self._habit
                outcome = lost.get(index) or self._second_look(index, texts[index])
                if self._habit != habit:
                    return None
                if isinstance(outcome, Rejection):
                    lost[index], outcome = outcome, self._shape.blank
                objects.append(outcome)
        return objects

    def _text(self, index: int, message: bytes | None) -> bytes | Rejection | None:
        if message and len(message) > self._largest:
            return Rejection(index, "too_large", f"{len(message)} bytes; limits.message_bytes is {self._largest}")
        return self._unframer.text(index, message) if message and self._unframer else message

    def _second_look(self, index: int, text: bytes | None) -> Any:
        """Say why a message failed, unless it only breaks the habit, or has a NaN as Python's json writes it."""
        if not text:
            return Rejection(index, EMPTY, "the message has no value; if that is expected, set `tombstones`")
        if is_framed(text):
            return Rejection(index, "framed", "it is framed for Schema Registry; set `format: registry` on its input")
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
            self._habit = self._habit.widened(members)
            return Rejection(index, "bad_json", str(error))  # it stands only if that changed nothing
