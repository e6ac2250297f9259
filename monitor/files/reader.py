"""Reading files of any format through intake's rules, and accounting for every row."""

import logging
import re
from collections.abc import Callable, Collection, Generator, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
import pyarrow as pa

from monitor.errors import MonitorError, UsageError
from monitor.files.cells import raw_column
from monitor.files.chunk import Chunk, MissingColumnError, ReadRequest, folded
from monitor.files.columnar import read_columnar
from monitor.files.delimited import read_delimited
from monitor.files.jsontext import read_json
from monitor.files.paths import STANDARD_INPUT
from monitor.files.source import COLUMNAR, Source
from monitor.intake import values
from monitor.intake.rejections import RejectedRows, Rejections
from monitor.intake.rejects import RejectLog

log = logging.getLogger(__name__)

T = TypeVar("T")

_TIME_ADVICE = {
    r"'\d\d?[-/.]\d\d?[-/.]\d\d[^;]*": "the order of day and month is ambiguous, so give a "
    " --time-format that fits it, like '%d-%m-%Y %H:%M'",
    r"'?20\d{12}\b[^;]*": "if it is a date in digits, give --time-format '%Y%m%d%H%M%S'",
}


@dataclass(frozen=True)
class ChunkResult(Generic[T]):
    """What was made of a chunk."""

    accepted: T
    count: int  # of rows or events in that
    rejections: Rejections


def chunks(source: Source, request: ReadRequest) -> Generator[Chunk, None, None]:
    """A column that the file lacks may be in its path, like region=eu/part-0.parquet."""
    partitions = {folded(name): pa.array([value], pa.string()) for name, value in source.partitions.items()}
    in_path = {
        pick: values.listed(raw_column(pick.field, partitions[name], (), replace(request.spelling, typed=False)))[0]
        for pick in request.picks
        if (name := folded(pick.path.text)) in partitions
    }
    read = read_columnar if source.format in COLUMNAR else read_delimited if source.format == "delimited" else read_json
    for chunk in read(source, replace(request, in_path=in_path)):
        shared = {pick: values.constant(value, chunk.found.count) for pick, value in in_path.items()}
        yield replace(chunk, found=replace(chunk.found, columns={**shared, **chunk.found.columns}))


def place_name(source: Source, place: int) -> str:
    return f"{source.name}, {'row' if source.format in COLUMNAR else 'line'} {place}"


@dataclass
class Outcome:
    """What became of the rows of one file, glob or folder."""

    seen: int = 0
    usable: int = 0
    first_fault: str | None = None

    @property
    def why_unusable(self) -> str:
        faultless = f"all {self.seen:,} are filtered out" if self.seen else "it has no rows"
        return f"no usable row; {self.first_fault or faultless}"


class FileReader:
    """Reads the files of one command. `progress` is told the share of their bytes that has been read."""

    def __init__(self, sources: Sequence[Source], rejects: RejectLog, progress: Callable[[float], None]) -> None:
        self._rejects = rejects
        self._progress = progress
        self._size = max(sum(source.size for source in sources), 1)
        self._done = 0
        self._outcomes: dict[str, Outcome] = {}
        self.columns: dict[str, str] = {}  # by field: the column that was found for it, as its file spells it

    def read(self, source: Source, request: ReadRequest, rules: Callable[[Chunk], ChunkResult[T]]) -> Iterator[T]:
        """What the rules make of each chunk."""
        alone = source.argument in (source.name, STANDARD_INPUT)
        outcome = self._outcomes.setdefault(source.name if alone else source.argument, Outcome())
        for chunk in chunks(source, request):
            result = rules(chunk)
            faults = _by_place(chunk, result.rejections)
            self._rejects.add(faults, lambda place: place_name(source, place))
            outcome.seen += chunk.found.count
            outcome.usable += result.count
            for fault in faults.first(0 if outcome.first_fault else 1):
                place = place_name(source, fault.index).removeprefix(f"{source.name}, " * alone)
                outcome.first_fault = f"{place}: {fault.detail}"
            self.columns |= {pick.field: chunk.names.get(pick, pick.path.text) for pick in chunk.found.columns}
            self._progress((self._done + source.position) / self._size)
            yield result.accepted
        self._done += source.size

    def finish(self, named: Mapping[str, str], *, may_be_empty: bool = False) -> None:
        """Once all is read. Empty and wholly filtered files are passed over, unless there is nothing else."""
        unusable = {name: outcome for name, outcome in self._outcomes.items() if not outcome.usable}
        for name, outcome in unusable.items():
            if outcome.first_fault or (len(unusable) == len(self._outcomes) and not may_be_empty):
                raise MonitorError(f"{name}: {outcome.why_unusable}")
            log.warning("%s: %s", name, outcome.why_unusable)
        for field in named.keys() - self.columns.keys() if self.columns else ():
            raise MissingColumnError(f"--field {field}={named[field]}: no file has that column")


def check_fields(named: Collection[str], known: Collection[str]) -> None:
    for field in named:
        if field not in known:
            raise UsageError(f"--field {field}: unknown field; use one of {', '.join(known)}")


def _by_place(chunk: Chunk, rejections: Rejections) -> Rejections:
    """All that was lost of a chunk, with each one's place as its index."""
    places = np.asarray(chunk.places if rejections else [])

    def placed(group: RejectedRows) -> RejectedRows:
        def describe(row: int) -> str:
            detail = group.describe(row).replace("set time_format to", "give --time-format")
            for time, advice in _TIME_ADVICE.items():
                if shown := re.match(f"(?:label_)?ts is {time}", detail):
                    return f"{shown[0]}; {advice}"
            return detail

        return replace(group, indexes=places[group.indexes], describe=describe)

    return Rejections.of(chunk.malformed) + Rejections(map(placed, rejections.groups))
