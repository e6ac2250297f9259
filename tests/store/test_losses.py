"""Files that are lost while the state is in memory."""

import os
import shutil
from contextlib import closing

import pytest

from monitor.daemon import checkpointer
from monitor.daemon.checkpointer import Checkpointer
from monitor.errors import MonitorError
from monitor.kafka.bookmarks import Bookmarks
from monitor.store.directory import Directory
from tests.oracle import expected_counts, reported_counts
from tests.servers.topics import eventually
from tests.store.test_store import END, MESSAGES, Stored
from tests.streams import MODEL


def each(pattern, harm):
    return lambda state: [harm(path) for path in list(state.glob(pattern))]


def replace_with_zeros(path):
    size = path.stat().st_size
    path.unlink()
    path.write_bytes(bytes(size))


LOSSES = {
    "one data file": lambda state: max(state.glob("data/*"), key=os.path.getmtime).unlink(),
    "data files": each("data/*", os.unlink),
    "data cut": each("data/*", lambda path: os.truncate(path, 10)),
    "data replaced": each("data/*", replace_with_zeros),
    "data folder": each("data", shutil.rmtree),
    "manifests": each("*.json", os.unlink),
    "manifests cut": each("*.json", lambda path: os.truncate(path, 10)),
    "lock": each("lock", os.unlink),
    "everything": shutil.rmtree,
}


@pytest.fixture
def running(tmp_path, monkeypatch):
    """The directory, the rig and its checkpointer, with half of the messages saved."""
    monkeypatch.setattr(checkpointer, "_MOST_UNSAVED", 500)
    with closing(Stored(tmp_path / "state")) as rig, closing(Checkpointer(rig.store, rig.engine)) as saver:
        for start in (0, 3000):
            rig.feed(*MESSAGES[start : start + 3000])
            saver.save(Bookmarks())
        yield tmp_path / "state", rig, saver


def assert_holds(state, messages):
    with closing(Stored(state)) as rig:
        assert reported_counts(rig.report(END)) == expected_counts(messages, MODEL, END)


@pytest.mark.parametrize("loss", LOSSES)
def test_the_last_checkpoint_makes_good_any_loss(running, loss, caplog):
    state, rig, saver = running
    LOSSES[loss](state)
    rig.feed(*MESSAGES[6000:])
    saver.save(Bookmarks())
    assert str(state) in caplog.text
    with pytest.raises(MonitorError, match="another daemon"):
        Directory(state)
    rig.close()
    assert_holds(state, MESSAGES)


def test_lost_rows_are_written_in_parts_while_rows_come_change_and_expire(running):
    state, rig, saver = running
    shutil.rmtree(state)
    saver.start(Bookmarks())
    fed = 6000
    while not saver.idle():
        rig.feed(*MESSAGES[fed : fed + 300]).sweep(MESSAGES[fed]["ts"])
        fed = min(fed + 300, len(MESSAGES) - 300)
    assert saver.overdue
    assert rig.store.unsaved_new_rows <= 500
    assert not list(state.glob("*.json"))
    rig.feed(*MESSAGES[fed:])
    saver.start(Bookmarks())
    eventually(saver.idle)
    rig.close()
    assert_holds(state, MESSAGES)


def test_a_backup_by_hard_links_is_no_damage_and_outlives_a_loss(running, tmp_path, caplog):
    state, rig, saver = running
    shutil.copytree(state, tmp_path / "backup", copy_function=os.link, ignore=shutil.ignore_patterns("lock"))
    each("data/*", os.utime)(state)
    rig.feed(*MESSAGES[6000:6100])
    saver.save(Bookmarks())
    assert "again" not in caplog.text
    LOSSES["one data file"](state)
    for _ in range(4):
        rig.feed(*MESSAGES[6100:])
        saver.save(Bookmarks())
    assert_holds(tmp_path / "backup", MESSAGES[:6000])


def test_a_directory_that_another_daemon_took_is_left_alone_until_it_is_free(running):
    state, rig, saver = running
    shutil.rmtree(state)
    with closing(Directory(state)), pytest.raises(MonitorError, match="another daemon"):
        saver.save(Bookmarks())
    assert not list(state.glob("*.json"))
    saver.save(Bookmarks())
    rig.close()
    assert_holds(state, MESSAGES[:6000])
