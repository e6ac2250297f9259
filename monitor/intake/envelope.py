"""What a Kafka record has besides its value: a key, headers and a time."""

from collections.abc import Collection, Sequence
from typing import Any, Protocol

import numpy as np

from monitor.config.paths import key_step
from monitor.config.times import MILLISECOND
from monitor.counts.arrays import Ints
from monitor.intake.found import Pick
from monitor.intake.framing import Unframer
from monitor.intake.walk import element, walk


class Envelopes(Protocol):
    def key(self, index: int) -> bytes | None: ...

    def headers(self, index: int) -> Sequence[tuple[str, bytes | None]]: ...

    def timestamp(self, index: int) -> int:
        """Milliseconds since the epoch, or -1 for a record that has none."""


def record_times(envelopes: Envelopes, messages: Ints) -> Ints:
    return np.fromiter(map(envelopes.timestamp, messages.tolist()), np.int64, len(messages)) * MILLISECOND


def envelope_paths(envelopes: Envelopes, count: int) -> list[str]:
    """The paths that hold a value in some of the first records."""
    keyed = ["$key"] * any(map(envelopes.key, range(count)))
    names = dict.fromkeys(name for index in range(count) for name, _ in envelopes.headers(index))
    return [*keyed, *(f"$header{key_step(name)}" for name in names)]


def envelope_columns(
    picks: Collection[Pick], envelopes: Envelopes, count: int, unframer: Unframer | None
) -> dict[Pick, list[Any]]:
    """Each part is fetched once, and only if some pick needs it."""
    roots, records = {pick.path.root for pick in picks}, range(count)
    parts: dict[str, list[Any]] = {}
    if "key" in roots:
        keys = list(map(envelopes.key, records))
        if unframer:
            unframer.look_up(keys)
        parts["key"] = [_key(key, unframer) for key in keys]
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


def _key(key: bytes | None, unframer: Unframer | None) -> Any:
    """A key that is a JSON string loses its quotes."""
    content = unframer.text(0, key) if key and unframer else key
    text = _text(content) if isinstance(content, bytes) else None
    return element(text, 0) if text and text[0] == text[-1] == '"' else text


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="backslashreplace")
