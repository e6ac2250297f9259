"""A replay's state, saved for the daemon to go on from."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from monitor.engine.decider import DeciderState
from monitor.engine.engine import Engine
from monitor.engine.history import ModelHistory
from monitor.errors import MonitorError, UsageError
from monitor.kafka.bookmarks import Bookmarks
from monitor.store.directory import Directory
from monitor.store.store import Store


@contextmanager
def backfill(path: Path | None) -> Iterator[Callable[[Engine, int | None], None]]:
    """Claim a new directory. Gives a function that saves an engine there, with the time of its newest event."""
    if path is None:
        yield lambda engine, newest: None
        return
    with closing(Directory(path)) as directory:
        if directory.checkpoints() or directory.data_files():
            raise UsageError(f"--save-state: {path} already holds state; choose a new directory")

        def save(engine: Engine, newest: int | None) -> None:
            # A replay's messages reached nobody, so the daemon starts from the configured thresholds.
            # Nor is what followed from them any part of its history.
            learned, replayed = engine.snapshot().models, ModelHistory.__struct_fields__
            unpublished = DeciderState(
                {name: {key: each[key] for key in each if key not in replayed} for name, each in learned.items()}
            )
            store = Store(directory)
            try:
                store.write(store.take(engine, Bookmarks(backfilled_to=newest), unpublished))
            except OSError as error:
                raise MonitorError(f"--save-state: cannot write to {path}: {error.strerror}") from None

        yield save
