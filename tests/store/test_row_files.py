"""Rows in mapped files. A limit on the size of files stands for a full disk."""

import errno
import os
import resource
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager

import numpy as np
import pytest

from monitor.engine.counter import Counter
from monitor.store import row_files
from tests.oracle import expected_counts, reported_counts
from tests.row_files import drop_cached_pages, nameless_files
from tests.store.test_store import END, MESSAGES, Stored
from tests.streams import MODEL

EXPECTED = expected_counts(MESSAGES, MODEL, END)


@pytest.fixture
def rig(tmp_path, monkeypatch):
    """Even its shortest columns go to files."""
    monkeypatch.setattr(row_files, "_SMALLEST_FILE", 1)
    monkeypatch.setattr(row_files, "_RETRY_AFTER", 0)
    with closing(Stored(tmp_path / "state")) as rig:
        yield rig


def columns(rig):
    return rig.engine.models["m"].ledger.table.columns


def in_memory(rig):
    return {name for name, column in columns(rig).items() if column.in_memory}


@contextmanager
def files_limited_to(size, process=0):
    before = resource.prlimit(process, resource.RLIMIT_FSIZE)
    resource.prlimit(process, resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.prlimit(process, resource.RLIMIT_FSIZE, before)


def test_counts_are_exact_with_the_pages_dropped_and_after_a_restart(rig, tmp_path):
    for start in range(0, len(MESSAGES), 2000):
        rig.feed(*MESSAGES[start : start + 2000]).save()
        drop_cached_pages(rig.engine, tmp_path / "state")
    assert reported_counts(rig.report(END)) == EXPECTED
    rig.close()
    with closing(Stored(tmp_path / "state")) as restarted:
        assert reported_counts(restarted.report(END)) == EXPECTED
        assert in_memory(restarted) == in_memory(rig) == {"link", "fingerprint"}


def test_rows_that_were_paged_out_are_asked_for_together(rig, monkeypatch):
    table, asked = rig.feed(*MESSAGES).engine.models["m"].ledger.table, []
    keys, prefetch = table.read("key", np.arange(0, 6000, 50)), row_files.FileColumn.prefetch
    monkeypatch.setattr(row_files.FileColumn, "prefetch", lambda *given: asked.append(prefetch(*given)))
    assert (len(table.find(keys)), asked) == (120, [])

    def not_cached(*_):  # as the kernel answers; tmpfs and overlays never do
        raise BlockingIOError(errno.EAGAIN, "")

    monkeypatch.setattr(os, "preadv", not_cached)
    assert (len(table.find(keys)), len(asked)) == (120, len(columns(rig)) - 2)


def test_every_mapped_page_has_its_block_and_no_file_has_a_name(rig, tmp_path):
    rig.feed(*MESSAGES)
    files = [link.stat() for link in nameless_files(tmp_path / "state")]
    assert files
    assert all(file.st_blocks * 512 >= file.st_size for file in files)
    assert {path.name for path in (tmp_path / "state").rglob("*")} == {"lock", "data"}


def test_the_disk_is_given_back_as_soon_as_a_counter_is_let_go(rig, tmp_path):
    rig.engine = Counter(rig.config, allocate=rig.store.row_files.allocate)
    rig.feed(*MESSAGES)
    assert nameless_files(tmp_path / "state")
    rig.engine = None
    assert not nameless_files(tmp_path / "state")


def test_deleting_the_directory_harms_no_row(rig, tmp_path):
    rig.feed(*MESSAGES[:3000])
    shutil.rmtree(tmp_path / "state")
    rig.feed(*(message | {"observable": True} for message in MESSAGES[3000:]))
    assert reported_counts(rig.report(END)) == EXPECTED
    assert in_memory(rig) == {"link", "fingerprint"}


def test_a_full_disk_is_noticed_before_the_reserved_blocks_run_out(rig, tmp_path):
    column = rig.store.row_files.allocate(rig.engine.models["m"].ledger.table.blanks["key"].dtype)
    column.grow(10_000)
    with files_limited_to(100_000):
        column.grow(12_000)
        assert not column.in_memory
        assert rig.store.row_files.problem().endswith("File too large; it needs 20,000 bytes of disk")
    assert rig.store.row_files.problem() is None


@pytest.mark.parametrize("limit", [1000, 30_000])
def test_a_batch_that_outgrows_the_disk_is_counted_whole_and_moves_there_later(rig, limit):
    rig.feed(*MESSAGES[:2000])
    with files_limited_to(limit):
        rig.feed(*MESSAGES[2000:])
        assert reported_counts(rig.report(END)) == EXPECTED
        assert "bytes of disk" in rig.store.row_files.problem()
        assert "score" in in_memory(rig)
    assert rig.store.row_files.problem() is None
    assert in_memory(rig) == {"link", "fingerprint"}
    rig.engine.counter.models["m"].recount(rig.engine.now)
    assert reported_counts(rig.report(END)) == EXPECTED


def test_where_no_file_can_be_made_rows_stay_in_memory_and_reading_goes_on(rig, tmp_path, caplog):
    rig.store.row_files.folder = tmp_path / "state" / "lock" / "folder"
    assert reported_counts(rig.feed(*MESSAGES).report(END)) == EXPECTED
    assert rig.store.row_files.problem() is None
    assert caplog.text.count("Rows stay in memory") == 1


@pytest.mark.parametrize(("most", "all_in_files"), [(64, False), (1024, True)])
def test_many_columns_leave_files_for_the_rest_of_the_process(tmp_path, most, all_in_files):
    program = f"""
import os, pathlib, resource, numpy
from monitor.store.row_files import RowFiles
resource.setrlimit(resource.RLIMIT_NOFILE, (64, {most}))
files = RowFiles(pathlib.Path({str(tmp_path)!r}))
columns = [files.allocate(numpy.dtype("f8")) for _ in range(50)]
for column in columns:
    column.grow(40_000)
others = [os.dup(0) for _ in range(25)]
print(not any(column.in_memory for column in columns), files.problem())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == f"{all_in_files} None\n"
