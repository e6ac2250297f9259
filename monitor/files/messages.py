"""A file's rows as messages in the shape that a topic's inputs expect. Each message is read back, to be sure of it."""

from base64 import b64encode
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import msgspec
import numpy as np

from monitor.config.inputs import Layout
from monitor.config.paths import Base64, Each, FieldPath, Step
from monitor.config.root import Config
from monitor.config.times import MILLISECOND, format_time, wall_clock
from monitor.config.words import word
from monitor.errors import MonitorError
from monitor.files.layouts import FilePlan
from monitor.intake import values
from monitor.intake.batch import Batch, Coded, Events, ReadResult
from monitor.intake.dates import TIME_FIELDS
from monitor.intake.decoder import Decoder
from monitor.intake.found import FoundColumns, Pick
from monitor.intake.mapping import Mapper, filled
from monitor.intake.messages import EventReader
from monitor.intake.rows import RowReader
from monitor.intake.walk import from_base64, opened

Record = tuple[bytes | None, bytes, list[tuple[str, bytes]]]
"""A key, a value and headers."""

Placed = tuple[FieldPath, list[Any]]
"""A path, and each row's value for it, or None."""

_EPOCH_MS_FROM = 10**11 * MILLISECOND  # earlier milliseconds would pass for seconds


@dataclass(frozen=True)
class Unsent:
    """Records, as intake asks about them. They have no time yet."""

    records: Sequence[Record]

    def key(self, index: int) -> bytes | None:
        return self.records[index][0]

    def headers(self, index: int) -> Sequence[tuple[str, bytes | None]]:
        return self.records[index][2]

    def timestamp(self, index: int) -> int:
        return -1


class MessageWriter:
    """For one file. Its labels are made `revision` milliseconds later, since the newest label wins."""

    def __init__(self, config: Config, topic: str, plan: FilePlan, file: str, revision: int) -> None:
        self._later = revision * MILLISECOND
        self._config, self._topic, self._plan, self._file = config, topic, plan, file
        self._inputs: Sequence[Layout] = config.inputs_by_topic[topic]

    def records(self, found: FoundColumns, reading: ReadResult) -> list[Record]:
        """One for each row of which something was accepted. Fails unless the topic's inputs read the same events."""
        if not len(sent := np.flatnonzero(reading.newest >= 0)):
            return []
        meant = replace(reading.batch, labels=replace(reading.batch.labels, ts=reading.batch.labels.ts + self._later))
        count = len(self._plan.layouts)
        choices = [self._inputs] * (len(self._inputs) == count) + [[target] * count for target in self._inputs]
        for targets in choices:
            records = self._written(found, sent.tolist(), targets)
            reader = EventReader(self._config, self._inputs)
            decoder = Decoder(reader.picks, self._config.limits.message_bytes)
            back = reader.read(decoder.decode([value for _, value, _ in records], Unsent(records)), wall_clock())
            if not (difference := _difference(meant, back.batch)):
                return records
        cause = next((f"they would be rejected: {own.detail}" for own in back.rejections.first(1)), difference)
        raise MonitorError(f"{self._file}: its rows do not fit the shape of {self._topic}'s input: {cause}")

    def _written(self, found: FoundColumns, sent: list[int], targets: Sequence[Layout]) -> list[Record]:
        parts: dict[str, list[Any]] = {root: [None] * found.count for root in ("value", "key", "header")}
        ids: list[Any] = [None] * found.count
        for layout, mapper, target in zip(self._plan.layouts, self._plan.reader.mappers, targets, strict=True):
            ours = sent
            if len(targets) > 1:
                ours = np.flatnonzero(
                    EventReader(self._config, [layout]).read(found, wall_clock()).newest >= 0
                ).tolist()
            placed = [*_conditions(found, target), *self._fields(found, layout, mapper, target)]
            for path, column in sorted(placed, key=lambda each: len(each[0].steps)):
                part = parts[path.root]
                for row in ours:
                    if column[row] is not None:
                        part[row] = _put(part[row], path.steps, column[row])
            ids = filled(ids, _column(found, mapper, "id"))
        keys = filled(parts["key"], [values.id_text(own) or None for own in ids])  # an id's rows stay in order
        return [
            (
                None if keys[row] is None else _bytes(keys[row]),
                msgspec.json.encode(parts["value"][row] if parts["value"][row] is not None else {}),
                [(name, _bytes(value)) for name, value in (parts["header"][row] or {}).items()],
            )
            for row in sent
        ]

    def _fields(self, found: FoundColumns, layout: Layout, mapper: Mapper, target: Layout) -> Iterator[Placed]:
        wanted = Mapper(target, RowReader(self._config, target).fields, self._config.limits.message_rows).sources
        paths = {
            field: [own.path for own in sources if isinstance(own, Pick) and own.path.root != "timestamp"]
            for field, sources in wanted.items()
        }
        paths["ts"] = paths["ts"] or paths["label_ts"]  # a record's own time is that of sending
        for field, sources in mapper.sources.items():
            picks = [own for own in sources if isinstance(own, Pick)]
            if paths.get(field) and (field == "ts" or any(pick in found.columns for pick in picks)):
                column, path = _respelled(field, _column(found, mapper, field), layout, target), paths[field][0]
                if path.has_rows and not any(pick.path.has_rows for pick in picks):
                    column = [None if value is None else [value] for value in column]
                yield path, column
        if self._later and paths["label_ts"]:
            given = filled(_column(found, mapper, "label_ts"), _column(found, mapper, "ts"))
            times = values.times(given, layout.time_format).tolist()
            yield paths["label_ts"][0], [None if time < 0 else _time(time + self._later) for time in times]


def _conditions(found: FoundColumns, target: Layout) -> Iterator[Placed]:
    """The file's own values for the filters, and else one that `where` accepts."""
    for text in dict.fromkeys([*target.where, *target.unless, *target.delete]):
        path = FieldPath.parse(text)
        if (column := found.columns.get(Pick("", path))) is not None:
            yield path, values.listed(column)
        elif target.where.get(text) and path.root != "timestamp":
            yield path, target.where[text][:1] * found.count


def _column(found: FoundColumns, mapper: Mapper, field: str) -> list[Any]:
    """As the file has it. Of the constants only a time is written, since the input supplies the others."""
    column: list[Any] = [None] * found.count
    for source in mapper.sources[field]:
        if isinstance(source, Pick):
            column = filled(column, found.columns.get(source, column))
        elif field == "ts":
            column = filled(column, values.constant(source.value, found.count))
    return [None if value == "" else value for value in column]


def _respelled(field: str, column: list[Any], layout: Layout, target: Layout) -> list[Any]:
    """From the file's layout, which may be the plain one, to the input's."""
    if field in TIME_FIELDS:
        times = values.times(column, layout.time_format).tolist()
        return [own if time < 0 else _time(time) for own, time in zip(column, times, strict=True)]
    if field == "score" and layout.score_class is None and (wanted := target.score_class) is not None:
        return [None if score is None else {str(wanted): score} for score in column]
    spelled: dict[int, object] = {}
    if field == "label" and not layout.classes and (layout.labels != (named := target.labels) or not named.are_named):
        spelled = {values.boolean(True): (*named.positive, 1)[0], values.boolean(False): (*named.negative, 0)[0]}
    elif field in target.values and field not in layout.values:
        back = {word(meaning): value for value, meaning in target.values[field].items()}
        return values.listed(values.coded(column, lambda value: back.get(word(value), value)))
    if not spelled:
        return column
    return values.listed(values.coded(column, lambda value: spelled.get(values.boolean(value), value)))


def _time(micros: int) -> int | str:
    return micros // MILLISECOND if micros >= _EPOCH_MS_FROM and not micros % MILLISECOND else format_time(micros)


def _put(node: Any, steps: Sequence[Step], value: Any) -> Any:
    """The node, with the value where the steps lead. What is in the way, like a vector's text, already holds it."""
    if not steps:
        return value
    step, rest = steps[0], steps[1:]
    if isinstance(step, Base64):
        return b64encode(_bytes(_put(opened(from_base64(node)), rest, value))).decode()
    if node is not None and not isinstance(node, dict if isinstance(step, str) else list):
        return node
    if isinstance(step, str):
        node = node or {}
        return node | {step: _put(node.get(step), rest, value)}
    elements = list(node or [])
    places = range(step.start or 0, 2**31, step.stride or 1) if isinstance(step, Each) else [step]
    for place, own in zip(places, value if isinstance(step, Each) and type(value) is list else [value], strict=False):
        elements += [None] * (max(place + 1, -place) - len(elements))
        elements[place] = _put(elements[place], rest, own)
    return elements


def _bytes(value: object) -> bytes:
    return value.encode() if isinstance(value, str) else msgspec.json.encode(value)


def _difference(meant: Batch, read: Batch) -> str | None:
    for kind in ("predictions", "labels"):
        ours, theirs = (_by_id(getattr(batch, kind)) for batch in (meant, read))
        if len(ours["key"]) != len(theirs["key"]):
            return f"{len(ours['key']):,} {kind} would be read as {len(theirs['key']):,}"
        for name in ours.keys() | theirs.keys() if len(ours["key"]) else ():
            one, other = ours.get(name, np.nan), theirs.get(name, np.nan)
            # A change log's order is kept within the millisecond.
            same = (
                abs(one - other) < MILLISECOND if name == "ts" else (one == other) | ((one != one) & (other != other))
            )
            if not np.all(same):
                return f"the {'id' if name == 'key' else name} of some {kind} would be read otherwise"
    return None


def _by_id(events: Events) -> dict[str, Any]:
    """The columns that say anything. Coded values are given as their hashes."""
    columns = {field.name: getattr(events, field.name) for field in fields(events)}
    columns |= columns.pop("segments", {})
    order = np.argsort(events.key, kind="stable")
    return {
        name: (np.array(list(map(hash, own.values)))[own.codes] if isinstance(own, Coded) else own)[order]
        for name, own in columns.items()
        if own is not None and not (name in ("flagged", "observable") and not own.any())
    }
