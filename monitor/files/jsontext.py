"""JSON Lines, and JSON arrays of objects. Each object is decoded as a message is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from monitor.files.chunk import Chunk, ReadRequest
from monitor.files.source import Source
from monitor.intake.decoder import Decoder
from monitor.intake.found import Pick
from monitor.intake.walk import paths_in

BLOCK = 1 << 21  # characters

_STRING = r'"(?:[^"\\\n]++|\\.)*+"?'
_FLAT_OBJECT = rf'\{{(?:[^{{}}\[\]"]++|{_STRING})*+\}}'  # as one token, to spare a step for each member
_TOKEN = re.compile(rf"{_FLAT_OBJECT}|{_STRING}|(?P<mark>[{{}}\[\],])")


@dataclass(frozen=True)
class Objects:
    texts: list[bytes]
    lines: list[int]  # on which each starts


def read_json(source: Source, request: ReadRequest) -> Iterator[Chunk]:
    """Objects have no header, so a column is missing only if none of them has it."""
    decoder = Decoder(request.picks, request.limits.message_bytes)
    is_array = source.format == "json_array"
    seen: set[Pick] = set()
    sample: list[bytes] = []
    with source.text() as stream:
        for objects in _elements(stream) if is_array else _lines(stream):
            found = decoder.decode(objects.texts)
            seen.update(found.columns)
            if found.count > len(found.unreadable) and not sample:
                sample = objects.texts[:100]
            yield Chunk(found, objects.lines)
    if sample:
        request.require(source.name, seen, lambda: paths_in(sample))


def _lines(stream: IO[str]) -> Iterator[Objects]:
    first = 1
    while text := stream.read(BLOCK) + stream.readline():
        lines = text.encode().splitlines()
        numbers = [number for number, line in enumerate(lines, first) if line.strip()]
        yield Objects([lines[number - first] for number in numbers], numbers)
        first += len(lines)


def _elements(stream: IO[str]) -> Iterator[Objects]:
    """Cut an array at its own commas, without parsing, so that a faulty element costs only itself."""
    text, line, inside = "", 1, False
    while True:
        more = stream.read(max(BLOCK, len(text)))
        text += more
        cuts, inside = _cuts(text, inside)
        objects, start = Objects([], []), 0
        for cut in cuts if more else [*cuts, len(text)]:
            piece = text[start:cut]
            if element := piece.lstrip():
                objects.texts.append(element.encode())
                objects.lines.append(line + piece.count("\n", 0, len(piece) - len(element)))
            line, start = line + piece.count("\n"), cut + 1
        yield objects
        if not more:
            return
        text = text[start:]


def _cuts(text: str, inside: bool) -> tuple[list[int], bool]:
    """Where the array's own brackets and commas are, and whether the last of them leaves it open."""
    cuts, depth = [], int(inside)
    for token in _TOKEN.finditer(text):
        if mark := token["mark"]:
            before, depth = depth, max(0, depth + (mark in "[{") - (mark in "]}"))
            if (mark, before) in (("[", 0), (",", 1), ("]", 1)):
                cuts.append(token.start())
                inside = depth > 0
    return cuts, inside
