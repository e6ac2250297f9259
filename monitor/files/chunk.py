"""What the reader of each format is asked for, and what it gives."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import pyarrow as pa

from monitor.config.paths import FieldPath, Step
from monitor.config.root import Limits
from monitor.errors import MonitorError
from monitor.files.cells import Spelling, raw_column
from monitor.intake.found import FoundColumns, Pick
from monitor.intake.mapping import Mapper
from monitor.intake.rejections import Rejection

_MOST_LISTED = 50


class MissingColumnError(MonitorError):
    """A file lacks a column without which none of its rows is of use."""


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of a file."""

    found: FoundColumns
    places: Sequence[int]  # each row's line; in a columnar file, its number
    malformed: Sequence[Rejection] = ()  # what could not be made a row; the index is its place
    names: Mapping[Pick, str] = field(default_factory=dict)  # as a table's header spells them; JSON has the path's


@dataclass(frozen=True)
class ColumnPlace:
    """Where a table has a pick's values."""

    column: int
    name: str
    steps: Sequence[Step]  # into each cell


@dataclass(frozen=True)
class ReadRequest:
    """What to read."""

    mappers: Sequence[Mapper]
    required: Sequence[Sequence[str]]  # one field of each group must be there
    limits: Limits
    spelling: Spelling = field(default_factory=Spelling)
    in_path: Collection[Pick] = ()  # those that the file's folders give, so that it need not

    @property
    def picks(self) -> list[Pick]:
        """A file has no keys, headers or record times."""
        every = dict.fromkeys(pick for mapper in self.mappers for pick in mapper.picks)
        return [pick for pick in every if pick.path.root == "value"]

    def find(self, file: str, names: Sequence[str]) -> dict[Pick, ColumnPlace]:
        """The place of each pick that is among a file's columns."""
        found = {pick: place for pick in self.picks if (place := _place(file, pick.path, names))}
        self.require(file, found, lambda: names)
        return found

    def chunk(
        self,
        found: Mapping[Pick, ColumnPlace],
        cells: Iterable[pa.Array],
        rows: Sequence[int],
        delimiter: str | None = None,
    ) -> Chunk:
        """From some rows of a table. `cells` has a column for each of the places that `find` gave."""
        spelling = replace(self.spelling, typed=delimiter is None, decimal_comma=delimiter == ";")
        columns = {
            pick: raw_column(pick.field, column, place.steps, spelling)
            for (pick, place), column in zip(found.items(), cells, strict=True)
        }
        return Chunk(FoundColumns(len(rows), columns), rows, names={pick: place.name for pick, place in found.items()})

    def require(self, file: str, found: Collection[Pick], names: Callable[[], Sequence[str]]) -> None:
        for group in self.required:
            sources = [source for name in group for mapper in self.mappers for source in mapper.sources_of(name)]
            paths = [source for source in sources if isinstance(source, Pick)]
            if len(paths) == len(sources) and not any(pick in found or pick in self.in_path for pick in paths):
                missing = " or ".join(dict.fromkeys(repr(pick.path.text) for pick in paths))
                raise MissingColumnError(
                    f"{file}: no column {missing}; it has {_listing(names())}. "
                    f"Name the right one with --field {group[0]}=COLUMN"
                )


def spellings(path: FieldPath) -> dict[str, Sequence[Step]]:
    """The names of the columns that could hold a path, longest first, each with the steps that would remain."""
    keys = [str(key) for key in takewhile(lambda step: isinstance(step, str), path.steps)]
    return {path.text: ()} | {".".join(keys[:length]): path.steps[length:] for length in range(len(keys), 0, -1)}


def folded(name: str) -> str:
    """A column's name as it is compared, so that " Label TS" is label_ts."""
    return "_".join(name.casefold().split())


def _place(file: str, path: FieldPath, names: Sequence[str]) -> ColumnPlace | None:
    """An exact spelling comes first."""
    for spelling, steps in spellings(path).items():
        alike = [number for number, name in enumerate(names) if folded(name) == folded(spelling)]
        matches = [number for number in alike if names[number] == spelling] or alike
        if len(matches) > 1:
            raise MonitorError(f"{file}: {len(matches)} columns are named {spelling!r}; rename all but one")
        if matches:
            return ColumnPlace(matches[0], names[matches[0]].strip(), steps)
    return None


def _listing(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name.strip()[:60]) for name in names[:_MOST_LISTED]) or "none"
    return shown if len(names) <= _MOST_LISTED else f"{shown} and {len(names) - _MOST_LISTED} more"
