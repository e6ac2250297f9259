"""Checkpoints taken between reads, and written by another thread."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor

from monitor.config.logs import Throttle
from monitor.engine.engine import Engine
from monitor.errors import MonitorError
from monitor.kafka.bookmarks import Bookmarks
from monitor.store.directory import DamageError
from monitor.store.store import Checkpoint, Store

log = logging.getLogger(__name__)

_MOST_UNSAVED = 500_000  # rows; copying more at once would pause reading for too long
_RETRY_AFTER = 2.0


class Checkpointer:
    def __init__(self, store: Store, engine: Engine) -> None:
        self.written_at: float | None = None  # on the wall clock
        self.seconds: float | None = None  # that the last took to write
        self.problem: str | None = None  # while one cannot be written
        self._store, self._engine = store, engine
        self._writer = ThreadPoolExecutor(1, "checkpoint")
        self._writing: Future[None] | None = None
        self._unwritten: Checkpoint | None = None
        self._damaged = False  # found by the writer, and not yet acted on
        self._rewriting = False  # from then until a checkpoint is on disk
        self._tried_at = 0.0
        self._warnings = Throttle(log)

    @property
    def overdue(self) -> bool:
        return self._rewriting or self._store.unsaved_rows > _MOST_UNSAVED

    def lack_of_disk(self) -> str | None:
        """Why no more may be read: a checkpoint cannot be written, or the rows' own files cannot grow."""
        return self.problem or self._store.row_files.problem()

    def idle(self) -> bool:
        """Whether the last checkpoint is on disk. One that failed is tried again, and lost rows are written again."""
        if self._writing is not None and self._writing.done():
            self._writing.result()
            self._writing = None
        if self._writing is None and self._take_lost_rows():
            self._writing = self._writer.submit(self._write)
        if self._writing is None and self._unwritten and time.monotonic() - self._tried_at > _RETRY_AFTER:
            self._writing = self._writer.submit(self._write)
        return self._writing is None and self._unwritten is None

    def start(self, bookmarks: Bookmarks) -> None:
        """Call it only when idle."""
        self._unwritten = self._store.take(self._engine, bookmarks)
        self._writing = self._writer.submit(self._write)

    def save(self, bookmarks: Bookmarks) -> None:
        """Take one, and wait until it is on disk."""
        self._writer.submit(self._write).result()
        while self._unwritten is None:
            if not self._take_lost_rows():
                self._unwritten = self._store.take(self._engine, bookmarks)
            self._writer.submit(self._write).result()
            if not self._rewriting:
                break
        if self.problem:
            raise MonitorError(self.problem)

    def close(self) -> None:
        self._writer.shutdown()

    def _take_lost_rows(self) -> bool:
        """After damage, take a part at a time, until few enough rows are left for one checkpoint."""
        if self._damaged:
            self._damaged = False
            self._store.start_over()
        if self._unwritten or not self._rewriting or self._store.unsaved_new_rows <= _MOST_UNSAVED:
            return False
        self._unwritten = self._store.take_part(_MOST_UNSAVED)
        return True

    def _write(self) -> None:
        if (checkpoint := self._unwritten) is None:
            return
        self._tried_at = time.monotonic()
        try:
            self._store.write(checkpoint)
        except DamageError as error:
            log.warning("Saved state is lost (%s); writing it all again from memory", error)
            self._unwritten, self.problem = None, None
            self._damaged = self._rewriting = True
        except OSError as error:
            needed = len(checkpoint.manifest or b"") + sum(append.records.nbytes for append in checkpoint.appends)
            self.problem = (
                f"cannot write a checkpoint to {self._store.directory.path}: {error.strerror}; "
                f"it needs {needed:,} bytes of disk"
            )
            self._warnings.warn("write", "Not reading: %s", self.problem)
        else:
            self._unwritten, self.problem = None, None
            if checkpoint.manifest is not None:
                if self._rewriting:
                    log.info("The saved state is whole again")
                self._rewriting = False
                self.written_at, self.seconds = time.time(), time.monotonic() - self._tried_at
