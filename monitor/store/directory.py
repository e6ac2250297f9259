"""The files of a state directory, and the order of writes that makes a checkpoint atomic."""

import errno
import logging
import os
import time
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple, Self

import msgspec
import numpy as np

from monitor.counts.arrays import Array
from monitor.errors import MonitorError
from monitor.store.format import FORMAT, Envelope, Extent, Manifest

log = logging.getLogger(__name__)

_KEPT = 3


class DamageError(MonitorError):
    """A file is missing, or is not what was written."""


@dataclass(frozen=True)
class Append:
    file: str
    offset: int
    records: Array


class Stamp(NamedTuple):
    """It changes when a file is written to or replaced, and not when a backup links to it."""

    inode: int
    size: int
    modified: int

    @classmethod
    def of(cls, path: Path) -> Self | None:
        try:
            status = path.stat()
        except FileNotFoundError:
            return None
        return cls(status.st_ino, status.st_size, status.st_mtime_ns)


class Directory:
    """Holds the directory's lock until it is closed.

    A checkpoint is a manifest that names the first so many records of some data files. Data is only ever
    appended, and is on disk before a manifest names it, so every earlier checkpoint stays whole.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._data = path, path / "data"
        self._stamps: dict[Path, Stamp | None] = {}  # of each file, when it was last read or written
        try:
            self._claim()
        except OSError as error:
            raise MonitorError(f"state_dir: cannot use {path}: {error.strerror}") from None

    def _claim(self) -> None:
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._lock = (self.path / "lock").open("a")
        try:
            _lock(self._lock)
        except OSError:
            self._lock.close()
            raise OSError(errno.EBUSY, "it is locked, in use by another daemon; give each its own") from None
        self._stamps[self.path / "lock"] = Stamp.of(self.path / "lock")
        self._data.mkdir(mode=0o700, exist_ok=True)

    def close(self) -> None:
        self._lock.close()

    def checkpoints(self) -> list[Path]:
        """Newest first."""
        return sorted(self.path.glob(f"checkpoint-{'[0-9]' * 12}.json"), reverse=True)

    def data_files(self) -> list[Path]:
        return list(self._data.glob("*.bin"))

    def read_manifest(self, path: Path) -> Manifest:
        try:
            envelope = msgspec.json.decode(path.read_bytes(), type=Envelope)
            if zlib.crc32(envelope.manifest) != envelope.crc32:
                raise DamageError(f"{path}: wrong checksum")
            if envelope.format != FORMAT:
                raise MonitorError(f"{path} has format {envelope.format}, and this release reads {FORMAT}; upgrade")
            return msgspec.json.decode(envelope.manifest, type=Manifest)
        except (OSError, ValueError) as error:
            raise DamageError(f"{path}: {error}") from None

    def read_records(self, extent: Extent) -> Array:
        path = self._data / extent.file
        try:
            stamp = Stamp.of(path)
            records = np.fromfile(path, np.dtype(extent.columns), extent.count)
        except OSError as error:
            raise DamageError(f"{path}: {error.strerror}") from None
        if len(records) < extent.count or zlib.crc32(records.view(np.uint8).data) != extent.crc32:
            raise DamageError(f"{path}: cut short, or wrong checksum")
        self._stamps[path] = stamp
        return records

    def check(self, extents: Iterable[Extent]) -> None:
        """Take the directory back if it was removed. Raises `DamageError` unless these records are still on disk."""
        if self._lock.closed or self._changed(self.path / "lock"):
            if not self._lock.closed:
                log.warning("The lock in %s was deleted or replaced; taking it again", self.path)
            self._lock.close()
            self._claim()
        self._data.mkdir(mode=0o700, exist_ok=True)
        for path in [path for path in self._stamps if path.suffix == ".json" and self._changed(path)]:
            log.warning("%s was deleted or changed; writing a new checkpoint", path)
            del self._stamps[path]
        for extent in extents:
            if self._changed(self._data / extent.file):
                self.read_records(extent)

    def _changed(self, path: Path) -> bool:
        stamp = Stamp.of(path)
        return stamp is None or stamp != self._stamps.get(path)

    def append(self, appends: Sequence[Append]) -> None:
        """After an OSError the same call may be made again."""
        for append in appends:
            path = self._data / append.file
            _write(path, append.offset, append.records.view(np.uint8).data)
            self._stamps[path] = Stamp.of(path)
        if appends:
            _sync(self._data)

    def commit(self, manifest: bytes) -> None:
        """Add a checkpoint, and drop what only old ones need. After an OSError the same call may be made again."""
        newest = max((int(path.stem.removeprefix("checkpoint-")) for path in self.checkpoints()), default=0)
        draft, final = self.path / "checkpoint.tmp", self.path / f"checkpoint-{newest + 1:012}.json"
        _write(draft, 0, msgspec.json.encode(Envelope(FORMAT, zlib.crc32(manifest), msgspec.Raw(manifest))))
        draft.replace(final)
        self._stamps[final] = Stamp.of(final)
        _sync(self.path)

        self.set_aside([])
        for path in self.checkpoints()[_KEPT:]:
            self._remove(path)
        for path in self._unneeded(self.checkpoints()):
            self._remove(path)

    def _remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)
        self._stamps.pop(path, None)

    def set_aside(self, damaged: list[Path]) -> Path | None:
        """Move out of harm's way these checkpoints, any other that is unreadable, and the data only they may need."""
        sound = []
        for path in set(self.checkpoints()) - set(damaged):
            try:
                self.read_manifest(path)
                sound.append(path)
            except DamageError:
                damaged = [*damaged, path]
        if not damaged:
            return None
        folder = self.path / f"damaged-{time.time_ns()}"
        folder.mkdir()
        for path in (*self._unneeded(sound), *damaged):
            path.rename(folder / path.name)
        return folder

    def _unneeded(self, checkpoints: list[Path]) -> list[Path]:
        needed = {file for path in checkpoints for file in self.read_manifest(path).files}
        return [path for path in self.data_files() if path.name not in needed]


class Archive(Directory):
    """A directory that is only read. It takes no lock, moves nothing aside, and need not exist."""

    def __init__(self, path: Path) -> None:
        self.path, self._data = path, path / "data"
        self._stamps = {}

    def set_aside(self, damaged: list[Path]) -> None:
        return None


def _lock(file: IO[str]) -> None:
    """Windows has no `fcntl`, and runs no daemon to keep out. Only a backfill or the demo writes state there."""
    with suppress(ImportError):
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _write(path: Path, offset: int, content: bytes | memoryview) -> None:
    with path.open("ab") as file:
        if file.tell() < offset:
            raise DamageError(f"{path}: deleted or cut short")
        file.truncate(offset)  # drops only what a failed attempt left
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def _sync(folder: Path) -> None:
    if not hasattr(os, "O_DIRECTORY"):  # Windows cannot open a folder
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
