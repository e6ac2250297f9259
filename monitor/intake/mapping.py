"""Applying a layout: its filters choose messages, and its fields turn their columns into rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from monitor.config.inputs import Constant, Layout, Scalar, class_field
from monitor.config.paths import FieldPath
from monitor.config.words import NOTHING, word, words
from monitor.counts.arrays import Mask
from monitor.intake import values
from monitor.intake.found import EMPTY, FoundColumns, Pick
from monitor.intake.raw import CLASS_NAMES, RawRows, Unlisted
from monitor.intake.rejections import Rejections
from monitor.intake.spread import Spreader
from monitor.intake.values import Column


@dataclass(frozen=True)
class PathCondition:
    pick: Pick
    words: frozenset[str | None]
    negated: bool

    def holds(self, found: FoundColumns) -> Mask:
        if self.pick not in found.columns:
            return np.full(found.count, (NOTHING in self.words) != self.negated)
        verdicts = values.choices(found.columns[self.pick], lambda value: (word(value) in self.words) != self.negated)
        return verdicts.astype(np.bool_)


class Mapper:
    """Give it what was found for its `picks`. A message that gives neither a row nor a rejection is filtered."""

    def __init__(self, layout: Layout, fields: Sequence[str], most_rows: int) -> None:
        given = {field: layout.sources(field) for field in fields}
        if isinstance(layout.class_names, str):
            given[CLASS_NAMES] = [FieldPath.parse(layout.class_names)]
        self._members = list(map(class_field, layout.classes))
        if layout.classes:  # as a whole, `$value` would give every message a score
            given["score"] = [own for own in given["score"] if isinstance(own, Constant) or own.text != "$value"]
        self.sources: dict[str, list[Pick | Constant]] = {
            field: [own if isinstance(own, Constant) else Pick(field, own) for own in sources]
            for field, sources in given.items()
        }
        for name, paths in layout.class_paths.items():
            self.sources[class_field(name)] = [Pick("score", path) for path in paths]
        self._meanings: dict[str, dict[str | None, object]] = {
            field: {spelling: meaning for value, meaning in meanings.items() for spelling in words([value])}
            | {word(value): meaning for value, meaning in meanings.items()}
            for field, meanings in layout.values.items()
        }
        filters = [*_conditions(layout.where), *_conditions(layout.unless, negated=True)]
        self._on_record = [condition for condition in filters if condition.pick.path.root != "value"]
        self._on_value = [condition for condition in filters if condition.pick.path.root == "value"]
        self._delete = _conditions(layout.delete)
        self._tombstones = layout.tombstones or ("skip" if layout.delete else "reject")

        of_fields = [source for sources in self.sources.values() for source in sources if isinstance(source, Pick)]
        self.picks = [*of_fields, *(condition.pick for condition in (*filters, *self._delete))]
        with_rows = [
            field for field, own in self.sources.items() if any(isinstance(s, Pick) and s.path.has_rows for s in own)
        ]
        self._spreader = Spreader("id" if "id" in fields else "label", with_rows, layout.number_rows, most_rows)

    def sources_of(self, field: str) -> list[Pick | Constant]:
        """With those of each class, for the score."""
        return [source for name in [field, *self._members * (field == "score")] for source in self.sources[name]]

    def rows(self, found: FoundColumns) -> tuple[RawRows, Rejections]:
        """The rows of the messages that pass the filters, and the rejections of whole messages."""
        ours = _all(self._on_record, found)  # it can tell even when the value is unreadable
        kept = ours & _all(self._on_value, found)
        deleted = _all(self._delete, found) if self._delete else np.zeros(found.count, np.bool_)
        rejections = []
        for group in Rejections.of(found.unreadable).groups:
            at, is_tombstone = group.indexes, group.reason == EMPTY and self._tombstones != "reject"
            deleted[at] = is_tombstone and self._tombstones == "delete"
            kept[at] = ours[at] & deleted[at]
            if not is_tombstone:
                rejections.append(group.where(ours[at]))

        messages = RawRows(found.count, self._columns(found), found.record_times, deleted if deleted.any() else None)
        messages = messages.where(kept)
        rows, uneven = self._spreader.spread(messages)
        return rows, Rejections(rejections) + messages.by_message(uneven)

    def _columns(self, found: FoundColumns) -> dict[str, Column]:
        """For each field and message, the value of the first source that has one."""
        columns: dict[str, Column] = {}
        for field, sources in self.sources.items():
            for source in sources:
                column = (
                    found.columns.get(source)
                    if isinstance(source, Pick)
                    else values.constant(source.value, found.count)
                )
                if field in self._meanings and isinstance(source, Pick):
                    column = _mapped(
                        values.constant(None, found.count) if column is None else column, self._meanings[field]
                    )
                if column is not None:
                    columns[field] = filled(columns[field], column) if field in columns else column
        return columns


def _mapped(column: Column, meanings: Mapping[str | None, object]) -> Column:
    return values.listed(values.coded(column, partial(_meaning, meanings)))


def _meaning(meanings: Mapping[str | None, object], value: object) -> object:
    if isinstance(value, list):
        return [_meaning(meanings, own) for own in value]
    return meanings.get(spelling := word(value), None if spelling == NOTHING else Unlisted(value))


def filled(column: Column, fallback: Column) -> list[Any]:
    pairs = zip(values.listed(column), values.listed(fallback), strict=True)
    return [
        other if own is None or own == "" or (other is not None and _is_blank(own)) else own for own, other in pairs
    ]


def _is_blank(value: object) -> bool:
    """What a path with rows gives if it leads nowhere in any of them."""
    return type(value) is list and 0 < len(value) == value.count(None)


def _conditions(given: Mapping[str, Sequence[Scalar]], negated: bool = False) -> list[PathCondition]:
    return [
        PathCondition(Pick("", FieldPath.parse(path)), words(accepted), negated) for path, accepted in given.items()
    ]


def _all(conditions: Iterable[PathCondition], found: FoundColumns) -> Mask:
    met = np.ones(found.count, np.bool_)
    for condition in conditions:
        met &= condition.holds(found)
    return met
