"""Columns in mapped files, which the kernel may page out.

They are scratch space, and no part of a checkpoint. They have no names, so nothing that is done to the directory can
harm them, no backup copies them, and they go with the process however it ends.
"""

import errno
import logging
import mmap
import os
import sys
import tempfile
import time
import weakref
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

import numpy as np

from monitor.config.logs import Throttle
from monitor.counts.arrays import Ints
from monitor.window.column import Column

log = logging.getLogger(__name__)

_SMALLEST_FILE = 1 << 18  # bytes; a shorter column is not worth a file
_MOST_SPARE = 1 << 20  # rows of disk that are reserved ahead of need: more than a batch brings
_PROBES = 32  # of the rows that a batch finds, to learn whether the kernel has paged them out
_READ_TOGETHER = 1 << 14  # bytes; pages this near each other are asked for at once
_RETRY_AFTER = 2.0
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class RowFiles:
    """Makes the columns of one directory, and knows which of them lack disk."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._refused = weakref.WeakKeyDictionary["FileColumn", tuple[int | None, int]]()  # errno, and bytes
        self._tried_at = 0.0
        self._told: set[int | None] = set()  # the other causes of refusals, each logged once
        self._warnings = Throttle(log)

    def allocate(self, dtype: np.dtype[Any]) -> "FileColumn":
        return FileColumn(dtype, self)

    def problem(self) -> str | None:
        """Why no more may be read, if the disk is full. It asks the disk again every few seconds."""
        if self._refused and time.monotonic() - self._tried_at > _RETRY_AFTER:
            self._tried_at = time.monotonic()
            for column in list(self._refused):
                del self._refused[column]
                column.grow(len(column.values))
        lacking = [(code, size) for code, size in self._refused.values() if code in _NO_ROOM]
        if not lacking:
            return None
        cause, needed = os.strerror(lacking[0][0]), sum(size for _, size in lacking)
        problem = f"cannot keep more rows in {self.folder}: {cause}; it needs {needed:,} bytes of disk"
        self._warnings.warn("full", "Not reading: %s", problem)
        return problem

    def note_refusal(self, column: "FileColumn", error: OSError, needed: int) -> None:
        self._refused[column] = error.errno, needed
        if error.errno not in (*_NO_ROOM, *self._told):
            self._told.add(error.errno)
            log.warning("Rows stay in memory: cannot map a file in %s: %s", self.folder, error)


class FileColumn(Column):
    """A write to a mapped page for which the disk has no block would kill the process, so all are reserved first.

    A batch cannot be left half counted. So blocks are reserved ahead, and reading stops when those are refused.
    A column that outgrows what it has lies in memory until there is room.
    """

    def __init__(self, dtype: np.dtype[Any], files: RowFiles) -> None:
        super().__init__(dtype)
        self._files = files
        self._file: MappedFile | None = None

    @property
    def in_memory(self) -> bool:
        return self._file is None

    def grow(self, length: int) -> None:
        dtype, held = self.values.dtype, len(self.values)
        file, wanted = self._file, (length + min(length // 4, _MOST_SPARE)) * dtype.itemsize
        if self._file:
            self.values = np.zeros(0, dtype)  # a mapping cannot be resized while an array uses it
        try:
            if wanted >= _SMALLEST_FILE:
                file = file or MappedFile(self._files.folder)
                file.extend(wanted)
        except OSError as error:
            self._files.note_refusal(self, error, wanted - (file.size if file else 0))

        if file and file.mapping and file.size >= length * dtype.itemsize:
            values = np.frombuffer(file.mapping, dtype, length)
            values[: len(self.values)] = self.values
            self.values, self._file = values, file
            return
        if self._file and self._file.mapping:
            self.values, self._file = np.frombuffer(self._file.mapping, dtype, held).copy(), None
        super().grow(length)

    def at_hand(self, addresses: Ints) -> bool:
        sample = addresses[:: len(addresses) // _PROBES + 1]
        return self._file is None or self._file.is_cached(sample * self.values.itemsize)

    def prefetch(self, addresses: Ints) -> None:
        """The disk then reads just these pages, and many at once. A fault would wait for one and all its neighbours."""
        if sys.platform == "linux" and self._file and self._file.mapping:
            pages = np.unique(addresses * self.values.itemsize // mmap.PAGESIZE) * mmap.PAGESIZE
            gaps = np.diff(pages) > _READ_TOGETHER
            for first, last in zip(pages[np.append(True, gaps)], pages[np.append(gaps, True)], strict=True):
                self._file.mapping.madvise(mmap.MADV_WILLNEED, first, last + mmap.PAGESIZE - first)


class MappedFile:
    """It has no holes, and all of it is mapped."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.mapping: mmap.mmap | None = None
        self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        _leave_descriptors(self._file.fileno())

    @property
    def size(self) -> int:
        return len(self.mapping) if self.mapping else 0

    def is_cached(self, offsets: Ints) -> bool:
        """True also where the system cannot tell."""
        if sys.platform == "linux" and hasattr(os, "RWF_NOWAIT"):
            descriptor, buffers = self._file.fileno(), [bytearray(1)]
            try:
                for offset in offsets.tolist():
                    os.preadv(descriptor, buffers, offset, os.RWF_NOWAIT)
            except OSError as error:
                return error.errno != errno.EAGAIN
        return True

    def extend(self, size: int) -> None:
        """After an OSError it is as it was."""
        if size <= self.size:
            return
        try:
            _reserve(self._file, self.size, size)
            if self.mapping and sys.platform == "linux":
                self.mapping.resize(size)  # which keeps the pages that are mapped
            else:
                self.mapping = mmap.mmap(self._file.fileno(), size)
        except OSError:
            self._file.truncate(self.size)
            raise


def _leave_descriptors(newest: int) -> None:
    """Many models or shards make many files. Half of all that may be open are left for Kafka and checkpoints."""
    with suppress(ImportError):  # Windows has no such limit
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 < soft < 2 * newest:
            try:
                resource.setrlimit(resource.RLIMIT_NOFILE, (min(2 * soft, max(hard, 2 * newest)), hard))
            except (ValueError, OSError):
                raise OSError(errno.EMFILE, "too many files are open; raise `ulimit -n`") from None


def _reserve(file: IO[bytes], start: int, end: int) -> None:
    if hasattr(os, "posix_fallocate"):
        os.posix_fallocate(file.fileno(), start, end - start)
    else:
        file.seek(start)
        while (left := end - file.tell()) > 0:
            file.write(bytes(min(left, 1 << 20)))
