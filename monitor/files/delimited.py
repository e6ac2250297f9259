"""CSV and its relatives. Arrow parses a block if every line is a row; other blocks go record by record."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from io import StringIO
from itertools import count, islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from monitor.files.chunk import Chunk, ReadRequest, folded, spellings
from monitor.files.source import Source
from monitor.intake.rejections import Rejection

BLOCK = 1 << 22  # characters

_SHARE = 1 << 19  # of a block, for one thread; only without quotes is every newline a safe place to cut
_DELIMITERS = ",;\t|"
_LINES_ABOVE_HEADER = 200


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    names: list[str]


@dataclass(frozen=True)
class Block:
    cells: Sequence[pa.Array]  # the text of each column asked for
    lines: Sequence[int]  # on which each row starts
    next_line: int
    malformed: Sequence[Rejection] = ()


def read_delimited(source: Source, request: ReadRequest) -> Iterator[Chunk]:
    with source.text() as stream:
        top = list(islice(stream, _LINES_ABOVE_HEADER))
        if (header := _find_header(top, request)) is None:
            return
        header = _with_unnamed_column(header, top[header.line :])
        found = request.find(source.name, header.names)
        positions = [place.column for place in found.values()]
        line, carried = header.line + 1, "".join(top[header.line :])
        while data := carried + stream.read(BLOCK) + stream.readline():
            block = _line_by_line(data.encode(), line, header, positions) or _record_by_record(
                list(StringIO(data)), line, header, positions, stream
            )
            chunk = request.chunk(found, block.cells, block.lines, header.delimiter)
            yield replace(chunk, malformed=block.malformed)
            line, carried = block.next_line, ""
        if line == header.line + 1:  # no rows, but the columns are known
            yield request.chunk(found, [pa.array([], pa.string())] * len(found), [], header.delimiter)


def _find_header(top: list[str], request: ReadRequest) -> Header | None:
    """The line and delimiter that name the most wanted columns; failing any, the first with two cells."""
    paths = {folded(name) for pick in request.picks for name in spellings(pick.path)}

    def rank(header: Header) -> tuple[int, bool, int, int]:
        names = set(map(folded, header.names)) - {""}
        return len(names & paths), len(names) > 1, -header.line, len(names)

    def best(delimiters: str) -> Header | None:
        candidates = [
            Header(number, delimiter, names)
            for number, line in enumerate(top, start=1)
            for delimiter in delimiters
            if line.strip() and (names := _split(line, delimiter))
        ]
        return max(candidates, key=rank, default=None)

    usual, spaced = best(_DELIMITERS), best(" ")  # a title has spaces too, so they are the last resort
    return spaced if usual and spaced and rank(usual)[0] < 2 <= rank(spaced)[0] else usual


def _with_unnamed_column(header: Header, lines: list[str]) -> Header:
    """Every row may have one cell more than the header: an empty one at its end, or R's row name at its start."""
    width = len(header.names) + 1
    plain = [line for line in lines if line.strip() and '\\"' not in line]
    rows = [cells for line in plain if (cells := _split(line, header.delimiter))]
    longer = [cells for cells in rows if len(cells) == width]
    if len(longer) <= len(rows) / 2 or any(len(cells) == width - 1 for cells in rows):
        return header
    if not any(cells[-1].strip() for cells in longer):
        return replace(header, names=[*header.names, ""])
    named = len({cells[0] for cells in longer}) == len(longer)
    like_r = plain[0].startswith('"') or (header.delimiter in ";\t|" and all(row[0].isdecimal() for row in longer))
    return replace(header, names=["", *header.names]) if named and like_r else header


def _line_by_line(data: bytes, first_line: int, header: Header, positions: list[int]) -> Block | None:
    """None unless each line is one whole row with something in it."""
    if quoted := b'"' in data:
        last_line = data[data.rfind(b"\n", 0, -1) + 1 :].decode()
        if _split(last_line, header.delimiter) is None or f'{header.delimiter} "'.encode() in data or b'\\"' in data:
            return None
    names = [str(position) for position in range(len(header.names))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, block_size=len(data) + 1 if quoted else _SHARE),
            pyarrow.csv.ParseOptions(delimiter=header.delimiter),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                include_columns=[names[position] for position in set(positions)],
            ),
        )
    except pa.ArrowInvalid:
        return None
    lines = int(np.count_nonzero(np.frombuffer(data, np.uint8)[:-1] == ord("\n"))) + 1
    cells = [table[names[position]].combine_chunks() for position in positions]
    if len(table) != lines or _has_an_empty_row(cells):
        return None
    return Block(cells, range(first_line, first_line + lines), first_line + lines)


def _has_an_empty_row(cells: list[pa.Array]) -> bool:
    return not np.all(sum(pc.binary_length(column).to_numpy() for column in cells))


def _record_by_record(lines: list[str], first_line: int, header: Header, positions: list[int], rest: IO[str]) -> Block:
    """A quoted cell may run over several lines, even into `rest`. If no row comes of it, one line is lost."""

    def lines_from(start: int) -> Iterator[str]:
        for number in count(start):
            if number == len(lines):
                if not (more := rest.readline()):
                    return
                lines.append(more)
            yield lines[number]

    rows, places, malformed = [], [], []
    width, at = len(header.names), 0
    while at < len(lines):
        cells, length = _split(lines[at], header.delimiter), 1
        if cells is None or '\\"' in lines[at]:
            cells, length = _record(partial(lines_from, at), header.delimiter, width) or (cells, 1)
        if cells is None:
            malformed.append(Rejection(first_line + at, "bad_row", "a quote is opened and not closed"))
        elif "".join(cells).strip():
            if len(cells) == width:
                rows.append([cells[position] for position in positions])
                places.append(first_line + at)
            else:
                detail = f"the header has {width} cells, and this row {len(cells)}"
                malformed.append(Rejection(first_line + at, "bad_row", detail))
        at += length
    columns = [pa.array([row[number] for row in rows], pa.string()) for number in range(len(positions))]
    return Block(columns, places, first_line + at, malformed)


def _split(line: str, delimiter: str) -> list[str] | None:
    """One line's cells. None if it ends inside quotes."""
    line = line.removesuffix("\n")
    if '"' not in line:
        return line.split(delimiter)
    try:
        cells = next(csv.reader([f"{line}\n"], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return None
    return None if cells[-1].endswith("\n") else cells


def _record(lines: Callable[[], Iterable[str]], delimiter: str, width: int) -> tuple[list[str], int] | None:
    """The cells of a row that is strictly right, and the lines that it spans.

    A quote within quotes is doubled, or else follows a backslash as Spark writes it.
    """
    for escape in (None, "\\"):
        reader = csv.reader(lines(), delimiter=delimiter, escapechar=escape, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            if len(cells := next(reader)) == width:
                return cells, reader.line_num
    return None
