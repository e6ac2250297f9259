"""Opening files, and telling their formats."""

import io
import lzma
import re
import shutil
import sys
from codecs import lookup
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, Literal

import pyarrow as pa

from monitor.errors import MonitorError, UsageError
from monitor.files.paths import STANDARD_INPUT, files_of, partition_columns

Format = Literal["delimited", "json_array", "json_lines", "parquet", "arrow", "orc"]

_COMPRESSIONS = {
    rb"\x1f\x8b|\x78\x9c": "gzip",  # or zlib, which is Hadoop's .deflate
    rb"\x28\xb5\x2f\xfd|\x50\x2a\x4d\x18": "zstd",  # or the skippable frame with which pzstd begins
    rb"BZh\d": "bz2",
    rb"\x04\x22\x4d\x18": "lz4",
}
_XZ = b"\xfd7zXZ"
COLUMNAR: dict[Format, bytes] = {"parquet": b"PAR1", "arrow": b"ARROW1", "orc": rb"ORC[^ -~]"}
_NOT_READ = {
    rb"PK\x03\x04.*(?:xl/|\[Content_Types\]|opendocument)|\xd0\xcf\x11\xe0": "a workbook; save the sheet as CSV",
    rb"PK\x03\x04": "a zip archive; unpack it",
    rb"7z\xbc\xaf|Rar!\x1a|.{257}ustar[\0 ]": "an archive; unpack it",
    rb"Obj\x01": "an Avro container; save it as Parquet",
    rb"SQLite format 3\0|.{8}DUCK\x40\0": "a database; export the table as CSV or Parquet",
    rb"\x80[\x02-\x05]": "a Python pickle; save it as Parquet",
    rb"\x93NUMPY|\x89HDF": "a NumPy or HDF5 file; save it as Parquet",
    rb"%PDF-": "a PDF; export the rows as CSV",
}
_ARRAYS_THEN_AN_OBJECT = re.compile(r"(?:\[.*\][ \t]*\n\s*+)+\{")  # on lines of their own, so not one document
_GIVE_ENCODING = "If it is text, give its --encoding, like cp1252 or utf-16"


class Source:
    """One file, which can be read again and again. A pipe is copied first, so that it can be too."""

    def __init__(self, path: Path, argument: str, encoding: str, cleanup: ExitStack) -> None:
        piped = str(path) == STANDARD_INPUT
        self.name = "standard input" if piped else str(path)
        self.argument = argument  # the file, glob or folder that was named
        self.partitions = partition_columns(path)
        self._path, self._encoding = path, encoding
        self._stored: IO[bytes] | None = None
        with self.failing_by_name():
            if piped or not path.is_file():
                self._path = Path(cleanup.enter_context(TemporaryDirectory()), "pipe")
                with self._path.open("wb") as copy:
                    shutil.copyfileobj(sys.stdin.buffer if piped else cleanup.enter_context(path.open("rb")), copy)
            self.size, self.modified = self._path.stat().st_size, self._path.stat().st_mtime
        self.format = self._format()

    @property
    def position(self) -> int:
        """How far into its `size` bytes the file is, while it is open."""
        return self._stored.tell() if self._stored else 0

    @contextmanager
    def binary(self) -> Iterator[IO[bytes]]:
        """The content from its start, decompressed."""
        with self.failing_by_name(), self._path.open("rb") as stored:
            self._stored, start = stored, stored.peek()
            if codec := next((name for magic, name in _COMPRESSIONS.items() if re.match(magic, start)), None):
                yield io.BufferedReader(pa.CompressedInputStream(stored, codec))
            else:
                yield lzma.open(stored) if start.startswith(_XZ) else stored  # noqa: SIM115

    @contextmanager
    def random_access(self) -> Iterator[IO[bytes]]:
        """As `binary`, for a reader that jumps about."""
        with self.binary() as content:
            if content is self._stored:
                yield content
            else:
                with TemporaryFile() as copy:
                    shutil.copyfileobj(content, copy)
                    yield copy

    @contextmanager
    def text(self) -> Iterator[IO[str]]:
        """The content from its start, with every line ending read as a newline."""
        encoding = "utf-8-sig" if lookup(self._encoding).name == "utf-8" else self._encoding
        with self.binary() as content, io.TextIOWrapper(content, encoding) as text:
            yield text

    def _format(self) -> Format:
        with self.binary() as content:
            head = content.read(4096)
        for name, magic in COLUMNAR.items():
            if re.match(magic, head):
                return name
        for magic, what in _NOT_READ.items():
            if re.match(magic, head, re.DOTALL):
                raise MonitorError(f"{self.name}: cannot be read: it is {what}")
        with self.text() as text:
            start = text.read(4096).lstrip()
        if "\0" in start.partition("\n")[0]:
            raise MonitorError(
                f"{self.name}: cannot be read: it is binary, in no format that is read. {_GIVE_ENCODING}"
            )
        if _ARRAYS_THEN_AN_OBJECT.match(start):
            return "json_lines"
        if start.startswith("[") and start[1:].lstrip()[:1] in "{]":
            return "json_array"
        named_json = {".json", ".jsonl", ".ndjson"} & {suffix.lower() for suffix in Path(self.name).suffixes[-2:]}
        return "json_lines" if named_json or start.startswith("{") else "delimited"

    @contextmanager
    def failing_by_name(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError as error:
            byte = f" (byte {error.object[error.start]:#x})" if isinstance(error, UnicodeDecodeError) else ""
            cause = f"it is not {self._encoding} text{byte}. {_GIVE_ENCODING}"
            raise MonitorError(f"{self.name}: cannot be read: {cause}") from None
        except (OSError, EOFError, lzma.LZMAError, pa.ArrowException) as error:
            raise MonitorError(f"{self.name}: cannot be read: {getattr(error, 'strerror', None) or error}") from None


class TableSource(Source):
    """A table in memory, read as the Arrow file that would hold it."""

    def __init__(self, table: pa.Table, name: str) -> None:
        self.table, self.name, self.argument, self.format = table, name, name, "arrow"
        self.partitions, self.size, self._stored = {}, 0, None

    def __str__(self) -> str:
        return self.name


Readable = str | Path | TableSource


@contextmanager
def open_sources(arguments: Sequence[Readable], encoding: str) -> Iterator[list[Source]]:
    """The files named, each once, in the order given. A file that is named twice has its last argument."""
    try:
        "".encode(encoding)
    except LookupError:
        raise UsageError(f"--encoding {encoding}: unknown; name one like cp1252, latin-1 or utf-16") from None
    found: dict[object, TableSource | tuple[Path, str]] = {}
    for argument in arguments:
        if isinstance(argument, TableSource):
            found[argument] = argument
        else:
            found |= {path.resolve(): (path, str(argument)) for path in files_of(argument)}
    with ExitStack() as cleanup:
        yield [each if isinstance(each, Source) else Source(*each, encoding, cleanup) for each in found.values()]
