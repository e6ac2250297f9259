"""An engine to a checkpoint, and back."""

import logging
from dataclasses import dataclass
from typing import Any

import msgspec
from msgspec.structs import asdict

from monitor.config.changes import refuse_losses
from monitor.config.root import Config
from monitor.config.times import wall_clock
from monitor.engine.decider import DeciderState
from monitor.engine.engine import Engine
from monitor.errors import MonitorError
from monitor.kafka.bookmarks import Bookmarks
from monitor.store.directory import Append, DamageError, Directory
from monitor.store.format import Extent, Manifest, SavedModel, SavedTable
from monitor.store.journal import Journal, restore_table
from monitor.store.row_files import RowFiles
from monitor.window.ledger import Ledger
from monitor.window.table import Table

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    """Shares nothing with the engine, so another thread may write it. Write each before taking the next."""

    appends: list[Append]
    builds_on: list[Extent]  # what earlier ones wrote, and this one needs
    manifest: bytes | None = None  # None for a part, which only writes rows ahead of a checkpoint


class Store:
    def __init__(self, directory: Directory) -> None:
        self.directory = directory
        self.row_files = RowFiles(directory.path)
        self._journals: dict[Table, Journal] = {}

    @property
    def unsaved_rows(self) -> int:
        return sum(journal.unsaved for journal in self._journals.values())

    @property
    def unsaved_new_rows(self) -> int:
        return sum(journal.unsaved_new for journal in self._journals.values())

    def start_over(self) -> None:
        """Rely on nothing that is on disk: every row is unsaved again, and goes to a new file."""
        self._journals = {table: Journal(table, SavedTable()) for table in self._journals}

    def open(self, config: Config, *, accept_loss: bool = False) -> tuple[Engine, Bookmarks]:
        """From the newest checkpoint that is whole. Empty only if the directory has never held state."""
        checkpoints, faults = self.directory.checkpoints(), []
        for tried, path in enumerate(checkpoints):
            try:
                manifest = self.directory.read_manifest(path)
                engine, bookmarks = self._restore(manifest, config, accept_loss)
            except DamageError as error:
                log.warning("Checkpoint %s is damaged: %s", path.name, error)
                faults.append(str(error))
                continue
            if folder := self.directory.set_aside(checkpoints[:tried]):
                log.warning("Kept the damaged files in %s. What they held will be read from Kafka again.", folder)
            log.info("Restored %s", path)
            return engine, bookmarks
        if checkpoints or self.directory.data_files():
            raise MonitorError(
                f"state_dir: {self.directory.path} has no usable checkpoint "
                f"({'; '.join(dict.fromkeys(faults)) or 'it has data files, but no checkpoint names them'}). "
                "Nothing was changed. Restore a backup, or move the directory away to start empty."
            )
        log.info("No checkpoint in %s; starting empty", self.directory.path)
        return Engine(config, allocate=self.row_files.allocate), Bookmarks()

    def take(self, engine: Engine, bookmarks: Bookmarks, decider: DeciderState | None = None) -> Checkpoint:
        """`decider` is saved in place of the engine's own snapshot, if given."""
        self._journals = {
            table: self._journals.get(table) or Journal(table, SavedTable())
            for model_state in engine.models.values()
            for table in model_state.ledger.tables.values()
        }
        rows = self.take_part()
        decider = decider or engine.snapshot()
        models = {
            name: self._saved(model_state.ledger, decider.models[name]) for name, model_state in engine.models.items()
        }
        counter: dict[str, Any] = {**asdict(engine.counter.snapshot()), "models": models}
        manifest = Manifest(
            **counter,
            bookmarks=bookmarks,
            thresholds=decider.thresholds,
            announced_alerts=decider.announced,
        )
        return Checkpoint(rows.appends, rows.builds_on, msgspec.json.encode(manifest))

    def take_part(self, most_new_rows: int | None = None) -> Checkpoint:
        """Unsaved rows, up to so many of each table."""
        appends, builds_on = list[Append](), list[Extent]()
        for journal in self._journals.values():
            before = journal.saved.files
            appends += journal.save(most_new_rows)
            builds_on += [before[file] for file in before.keys() & journal.saved.files]
        return Checkpoint(appends, builds_on)

    def write(self, checkpoint: Checkpoint) -> None:
        """After an OSError, write it again. After a `DamageError`, `start_over` and take another."""
        self.directory.check(checkpoint.builds_on)
        self.directory.append(checkpoint.appends)
        if checkpoint.manifest is not None:
            self.directory.commit(checkpoint.manifest)

    def _saved(self, ledger: Ledger, learned: dict[str, Any]) -> SavedModel:
        return SavedModel(
            **asdict(ledger.snapshot()),
            tables={name: self._journals[table].saved for name, table in ledger.tables.items()},
            series=[(number, series) for series, number in ledger.catalogue.numbers.items()],
            learned=learned,
        )

    def _restore(self, manifest: Manifest, config: Config, accept_loss: bool) -> tuple[Engine, Bookmarks]:
        if not accept_loss:
            refuse_losses({name: saved.retention for name, saved in manifest.models.items()}, config)
        engine, self._journals = Engine(config, allocate=self.row_files.allocate), {}
        for name in manifest.models.keys() & config.models.keys():
            self._restore_rows(engine.models[name].ledger, manifest.models[name])
        engine.counter.restore(manifest, wall_clock())
        engine.restore(manifest.decider)
        if engine.now == manifest.now:
            return engine, manifest.bookmarks
        log.warning("The state's now is ahead of the wall clock, and is put back. What had expired stays lost.")
        return engine, manifest.bookmarks.written_at(wall_clock())

    def _restore_rows(self, ledger: Ledger, saved: SavedModel) -> None:
        for name, table in ledger.tables.items():
            saved_table = saved.tables.get(name, SavedTable())
            restore_table(table, saved_table, self.directory.read_records)
            self._journals[table] = Journal(table, saved_table)
        ledger.waiting.recount()
        ledger.applied.recount()
        ledger.catalogue.restore(saved.series)
