"""The files that an argument names: one, the matches of a glob, or a folder as Spark and Hive write it."""

import glob
import os
import re
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from monitor.errors import UsageError

STANDARD_INPUT = "-"

_TABLE_LOGS = {"_delta_log": "a Delta Lake", ".hoodie": "a Hudi", "metadata/*.metadata.json": "an Iceberg"}
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def files_of(argument: str | Path) -> list[Path]:
    """In the order of their names, without what writers keep beside the data, like _SUCCESS."""
    named = Path(argument)
    if str(named) == STANDARD_INPUT or (named.exists() and not named.is_dir()):
        return [named]
    pattern = str(named)
    if named.is_dir():
        pattern = f"{glob.escape(pattern)}/**"
        for log, table in _TABLE_LOGS.items():
            if any(named.glob(log)):
                raise UsageError(f"{named} is {table} table, whose files also hold deleted rows; export it as Parquet")
    matches = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207 - Path.glob takes no absolute pattern
    if files := sorted(path for path in matches if not path.is_dir() and not _is_bookkeeping(path, named)):
        return files
    raise UsageError(f"{named}: {'the folder has no data file' if named.is_dir() else 'no such file'}")


def table_folder(argument: str) -> str:
    """What comes before any partition or wildcard: `sales` of `sales/day=1/part-0.csv`, and of `sales/*.csv`."""
    return str(Path(*takewhile(lambda part: not re.search(r"[=*?]", part), Path(argument).parts)))


def partition_columns(path: Path) -> dict[str, str | None]:
    """From folders like `region=eu`."""
    pairs = (unquote(folder).partition("=") for folder in path.parent.parts if "=" in folder)
    return {name: None if value == _NULL_PARTITION else value for name, _, value in pairs}


def check_outputs(outputs: Mapping[str, Path | None], inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work, an option's file that is already in use, under any name."""
    uses = {_identity(path): f"the input {path}" for argument in inputs for path in files_of(argument)}
    for option, path in outputs.items():
        if path and not path.is_char_device() and (use := uses.setdefault(_identity(path), option)) != option:
            raise UsageError(f"{option} {path} would overwrite {use}; name another file")


def _identity(path: Path) -> object:
    with suppress(OSError):
        status = os.fstat(sys.stdin.fileno()) if str(path) == STANDARD_INPUT else path.stat()
        return status.st_dev, status.st_ino
    return path.resolve()


def _is_bookkeeping(path: Path, named: Path) -> bool:
    """Hadoop's rule, a leading underscore, for the parts of the path that the argument leaves open."""
    asked_for = named.suffix and not named.is_dir()  # *.csv means _old.csv too
    parts = path.parent.parts if asked_for else path.parts
    return any(part.startswith("_") and "=" not in part and part not in named.parts for part in parts)
