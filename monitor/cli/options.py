"""The arguments that commands have in common."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from monitor.errors import UsageError

_FILES = "CSV, TSV, JSON, JSON Lines, Parquet, Arrow or ORC, compressed or not. A folder, a glob, or - for a pipe."

ConfigFile = Annotated[Path, typer.Option("--config", "-c", metavar="CONFIG", help="The YAML configuration.")]
Files = Annotated[
    list[str],
    typer.Argument(
        metavar="FILE...",
        help=_FILES,
    ),
]
OptionalFiles = Annotated[list[str] | None, typer.Argument(metavar="FILE...", help=_FILES)]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="Of the text files, like cp1252 or utf-16.")]
Fields = Annotated[
    list[str] | None,
    typer.Option(
        "--field", metavar="NAME=COLUMN", help="The column that holds a field, like score=y_prob. Repeatable."
    ),
]
TimeFormat = Annotated[
    str | None,
    typer.Option("--time-format", metavar="FORMAT", help="How times are written, like '%d-%m-%Y %H:%M' or days."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Html = Annotated[Path | None, typer.Option(metavar="FILE", help="Also write a page of figures that opens offline.")]


def parse_fields(pairs: Sequence[str] | None) -> dict[str, str]:
    """The column of each field named with `--field`."""
    return parse_pairs("--field", pairs or [], example="score=y_prob")


def parse_pairs(option: str, pairs: Sequence[str], example: str) -> dict[str, str]:
    values: dict[str, str] = {}
    for pair in pairs:
        name, _, value = map(str.strip, pair.partition("="))
        if not (name and value):
            raise UsageError(f"{option} {pair}: write a name, = and a value, like {example}")
        if values.setdefault(name, value) != value:
            raise UsageError(f"{option}: {name} is given twice; remove one")
    return values
