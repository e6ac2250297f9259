"""How a cluster begins: empty, or from a single daemon's checkpoint or a backfill."""

import logging
from contextlib import closing

from msgspec.structs import asdict, replace

from monitor.cluster.export import export
from monitor.cluster.shard_record import ShardRecord, address
from monitor.cluster.state import Origin, ShardCheckpoint, State, decider_writes, origin_write, tab_write
from monitor.cluster.topics import InternalTopics
from monitor.cluster.transactions import Transactor, Write
from monitor.config.root import Config
from monitor.engine.engine import Engine
from monitor.errors import UsageError
from monitor.kafka.bookmarks import Bookmarks
from monitor.kafka.reader import UnavailableError
from monitor.store.directory import Archive
from monitor.store.store import Store
from monitor.window.ledger import JoinCounts

log = logging.getLogger(__name__)


def begin(config: Config, backbone: InternalTopics, accept_loss: bool) -> Bookmarks:
    """Settle the cluster's origin, if no replica has, and return where the input was left off."""
    archive, origin = Archive(config.state_dir), State(backbone).origin
    has_state = bool(archive.checkpoints() or archive.data_files())
    if origin is None and not has_state:
        with closing(Transactor(config.kafka, f"{backbone.name}-origin")) as transactor:
            if (origin := State(backbone).origin) is None:
                transactor.write([origin_write(backbone, origin := Origin())])
    elif has_state and not (origin and origin.complete):
        origin = _seed(config, backbone, *Store(archive).open(config, accept_loss=accept_loss))
    assert origin
    if has_state and origin.seed is None:
        raise UsageError(
            f"state_dir: {config.state_dir} holds a checkpoint, but cluster {backbone.name} began without it. "
            "Choose another name and start this replica first, or point state_dir elsewhere."
        )
    if not origin.complete:
        raise UnavailableError("the replica that has the checkpoint has not finished writing its rows")
    return origin.seed or Bookmarks()


def _seed(config: Config, backbone: InternalTopics, engine: Engine, bookmarks: Bookmarks) -> Origin:
    """An attempt that is cut short does no harm: the next writes the same rows, and only its tabs are saved."""
    for name, model in config.models.items():
        if model.pool_versions and len(engine.watches[name].ledger.table):
            raise UsageError(
                f"models.{name}.pool_versions: a checkpoint lacks the versions, so it cannot seed a cluster"
            )
    with closing(Transactor(config.kafka, f"{backbone.name}-origin", compressed=True)) as transactor:
        if (origin := State(backbone).origin) and origin.complete:
            return origin
        transactor.write([origin_write(backbone, Origin(bookmarks, complete=False))])
        log.info("Writing the checkpoint's rows to %s", backbone.rows)
        ends = [0] * len(backbone.shards)
        for batch in export(engine.counter, pooled={}):
            records = list(address([batch], [ShardRecord()] * len(ends)))
            offsets = transactor.write([Write(backbone.rows, shard, None, record) for shard, record in records])
            for (shard, _), offset in zip(records, offsets, strict=True):
                ends[shard] = offset + 1
        tabs = [tab_write(backbone, shard, _tab(engine, end, first=shard == 0)) for shard, end in enumerate(ends)]
        transactor.write(
            [*tabs, *decider_writes(backbone, engine.snapshot()), origin_write(backbone, Origin(bookmarks))]
        )
    log.info("Seeded the cluster; %s is no longer needed", config.state_dir)
    return Origin(bookmarks)


def _tab(engine: Engine, offset: int, *, first: bool) -> ShardCheckpoint:
    """Input counts add, so the first shard has them all."""
    tab = ShardCheckpoint(**asdict(engine.counter.snapshot()), offset=offset)
    if first:
        return tab
    models = {name: replace(ledger, counts=JoinCounts()) for name, ledger in tab.models.items()}
    return replace(tab, accepted={}, rejected={}, models=models)
