"""The files that hold a process's rows, as Linux shows them."""

import mmap
import os
from contextlib import suppress
from pathlib import Path


def nameless_files(folder, process="self"):
    """A link to each that the process has open there."""
    found = {}
    for link in Path(f"/proc/{process}/fd").iterdir():
        with suppress(FileNotFoundError):
            if link.readlink().parent == folder and not link.stat().st_nlink:
                found[link.stat().st_ino] = link
    return list(found.values())


def drop_cached_pages(engine, folder):
    """As the kernel does when memory is short, so that the next use of any row reads the disk."""
    tables = [table for state in engine.models.values() for table in state.ledger.tables.values()]
    for column in (column for table in tables for column in table.columns.values() if not column.in_memory):
        column.values.base.obj.madvise(mmap.MADV_DONTNEED)
    for link in nameless_files(folder):
        os.fsync(int(link.name))
        os.posix_fadvise(int(link.name), 0, 0, os.POSIX_FADV_DONTNEED)
