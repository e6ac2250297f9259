"""Reading files of any format through intake's rules, and accounting for every row."""

from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np

from monitor.errors import MonitorError, UsageError
from monitor.files.chunk import Chunk, MissingColumnError, ReadRequest
from monitor.files.dates import with_advice
from monitor.files.delimited import read_delimited
from monitor.files.jsontext import read_json
from monitor.files.parquet import read_parquet
from monitor.files.source import Source
from monitor.intake.found import FoundColumns
from monitor.intake.rejections import RejectedRows, Rejections
from monitor.intake.rejects import RejectLog

T = TypeVar("T")


@dataclass(frozen=True)
class ChunkResult(Generic[T]):
    """What was made of a chunk."""

    accepted: T
    count: int  # of rows or events in that
    rejections: Rejections


def chunks(source: Source, request: ReadRequest) -> Generator[Chunk, None, None]:
    read = {"delimited": read_delimited, "parquet": read_parquet}.get(source.format, read_json)
    yield from read(source, request)


class FileReader:
    """Reads the files of one command. `progress` is told the share of their bytes that has been read."""

    def __init__(self, sources: Sequence[Source], rejects: RejectLog, progress: Callable[[float], None]) -> None:
        self._rejects = rejects
        self._progress = progress
        self._size = sum(source.size for source in sources)
        self._done = 0
        self.columns: dict[str, str] = {}  # by field: the column that was found for it, as its file spells it

    def read(
        self, source: Source, request: ReadRequest, rules: Callable[[FoundColumns], ChunkResult[T]]
    ) -> Iterator[T]:
        """What the rules make of each chunk. A file with no usable row is an error."""
        unit = "row" if source.format == "parquet" else "line"
        seen, usable, first_fault = 0, 0, None
        for chunk in chunks(source, request):
            result = rules(chunk.found)
            faults = _by_place(chunk, result.rejections, request.time_format)
            self._rejects.add(faults, lambda place: f"{source.name}, {unit} {place}")
            seen, usable = seen + chunk.found.count, usable + result.count
            first_fault = first_fault or next(iter(faults.first(1)), None)
            self.columns |= {pick.field: chunk.names.get(pick, pick.path.text) for pick in chunk.found.columns}
            self._progress((self._done + source.position) / self._size)
            yield result.accepted
        self._done += source.size
        if not usable:
            faultless = f"all {seen:,} are filtered out" if seen else "it has no rows"
            why = f"{unit} {first_fault.index}: {first_fault.detail}" if first_fault else faultless
            raise MonitorError(f"{source.name}: no usable row; {why}")

    def require(self, named: Mapping[str, str]) -> None:
        """Once all is read: a column named on the command line that no file had is a mistake."""
        for field in named.keys() - self.columns.keys():
            raise MissingColumnError(f"--field {field}={named[field]}: no file has that column")


def check_fields(named: Collection[str], known: Collection[str]) -> None:
    for field in named:
        if field not in known:
            raise UsageError(f"--field {field}: unknown field; use one of {', '.join(known)}")


def _by_place(chunk: Chunk, rejections: Rejections, time_format: str | None) -> Rejections:
    """All that was lost of a chunk, with each one's place as its index."""
    places = np.asarray(chunk.places if rejections else [])

    def placed(group: RejectedRows) -> RejectedRows:
        def describe(row: int) -> str:
            return with_advice(group.describe(row), time_format)

        return replace(group, indexes=places[group.indexes], describe=describe)

    return Rejections.of(chunk.malformed) + Rejections(map(placed, rejections.groups))
