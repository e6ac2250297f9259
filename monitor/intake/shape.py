"""A type for msgspec that holds only the wanted parts of a message. It skips the others without building them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import reduce
from operator import iadd
from typing import Any

import msgspec
from msgspec.structs import astuple

from monitor.config.paths import Step
from monitor.intake.walk import walk

Steps = tuple[Step, ...]


@dataclass(frozen=True)
class SeenMembers:
    """What a stream's messages have held so far."""

    members: frozenset[str] = frozenset()  # of those wanted
    others: bool = False  # any besides, or a wanted one that was null

    def widened(self, members: set[str]) -> "SeenMembers":
        """For a message with these wanted members, which did not fit."""
        return SeenMembers(self.members | members, self.others or members <= self.members)


class Shape:
    """An object's wanted members, as far as the paths go on by keys. From there on it takes the whole value.

    Most streams use few of the members. So a shape may be narrowed to those `seen` so far: it then costs less, and
    fails to decode an object that has another.
    """

    def __init__(self, paths: Collection[Steps], seen: SeenMembers | None = None) -> None:
        self._paths = paths
        self._members: dict[str, Shape] = {}
        self.type: Any = Any
        self.blank: Any = None
        by_key: dict[str, list[Steps]] = {}
        for path in paths:
            if not (path and isinstance(path[0], str)):
                break
            by_key.setdefault(path[0], []).append(path[1:])
        else:
            seen = seen or SeenMembers(frozenset(by_key), others=True)
            self._members = {key: Shape(rests) for key, rests in by_key.items() if key in seen.members}
            unseen = [key for key in by_key if key not in seen.members and seen.others]
            self.type = _struct(self._members, unseen, closed=not seen.others)
            self.blank = self.type()
        self.decode = msgspec.json.Decoder(self.type).decode

    def keys_of(self, value: Any) -> set[str]:
        """The wanted members that one value of this shape's type has."""
        return {key for number, key in enumerate(self._members) if getattr(value, _name(number)) is not None}

    def columns(self, values: list[Any]) -> dict[Steps, list[Any]]:
        """The column of each path that some value has. The values are of this shape's type."""
        if self.type is Any:
            reached = {path: walk(values, path) for path in self._paths}
            return {path: column for path, column in reached.items() if not _is_blank(column)}
        columns, width = {}, len(self.type.__struct_fields__)
        cells: list[Any] = reduce(iadd, map(astuple, values), [])  # one pass costs less than one for each member
        for number, (key, member) in enumerate(self._members.items()):
            if not _is_blank(inner := cells[number::width]):
                for rest, column in member.columns(member._conformed(inner)).items():
                    columns[key, *rest] = column
        return columns

    def _conformed(self, values: list[Any]) -> list[Any]:
        """Where an object was expected, a string may hold it. Anything else has none of its members."""
        if not self._members or set(map(type, values)) == {self.type}:
            return values
        return [value if type(value) is self.type else self._held_in(value) for value in values]

    def _held_in(self, value: object) -> Any:
        try:
            return self.decode(value) if isinstance(value, str) else self.blank
        except (ValueError, RecursionError):
            return self.blank


def _is_blank(column: list[Any]) -> bool:
    return not column or (column[0] is None and column.count(None) == len(column))


def _name(number: int) -> str:
    return f"member{number}"


def _struct(members: dict[str, Shape], unseen: list[str], *, closed: bool) -> Any:
    types = [Any if shape.type is Any else shape.type | str | float | bool | list | None for shape in members.values()]
    fields: list[Any] = [(_name(number), kind, None) for number, kind in enumerate([*types, *[None] * len(unseen)])]
    names = {_name(number): key for number, key in enumerate([*members, *unseen])}
    return msgspec.defstruct("Message", fields, rename=names, gc=False, forbid_unknown_fields=closed)
