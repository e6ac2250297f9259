"""How a cluster begins: empty, or from a single daemon's checkpoint or a backfill."""

import logging
from contextlib import closing

from msgspec.structs import asdict, replace

from monitor.cluster.export import export
from monitor.cluster.shard_record import ShardRecord, address
from monitor.cluster.state import Origin, ShardCheckpoint, State, checkpoint_write, decider_writes, origin_write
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


def begin(config: Config, internal: InternalTopics, accept_loss: bool) -> Bookmarks:
    """Settle the cluster's origin, if no replica has, and return where the input was left off."""
    archive, origin = Archive(config.state_dir), State(internal).origin
    has_state = bool(archive.checkpoints() or archive.data_files())
    if origin is None and not has_state:
        with closing(Transactor(config.kafka, f"{internal.name}-origin")) as transactor:
            if (origin := State(internal).origin) is None:
                transactor.write([origin_write(internal, origin := Origin())])
    elif has_state and not (origin and origin.complete):
        origin = _seed(config, internal, *Store(archive).open(config, accept_loss=accept_loss))
    assert origin
    if has_state and origin.seed is None:
        raise UsageError(
            f"state_dir: {config.state_dir} holds a checkpoint, but cluster {internal.name} began without it. "
            "Choose another name and start this replica first, or point state_dir elsewhere."
        )
    if not origin.complete:
        raise UnavailableError("the replica that has the checkpoint has not finished writing its rows")
    return origin.seed or Bookmarks()


def _seed(config: Config, internal: InternalTopics, engine: Engine, bookmarks: Bookmarks) -> Origin:
    """An attempt that is cut short does no harm: the next writes the same rows, and only its checkpoints are saved."""
    for name, model in config.models.items():
        if model.pool_versions and len(engine.models[name].ledger.table):
            raise UsageError(
                f"models.{name}.pool_versions: a checkpoint lacks the versions, so it cannot seed a cluster"
            )
    with closing(Transactor(config.kafka, f"{internal.name}-origin", compressed=True)) as transactor:
        if (origin := State(internal).origin) and origin.complete:
            return origin
        transactor.write([origin_write(internal, Origin(bookmarks, complete=False))])
        log.info("Writing the checkpoint's rows to %s", internal.rows)
        ends = [0] * len(internal.shards)
        for batch in export(engine.counter, pooled={}):
            records = list(address([batch], [ShardRecord()] * len(ends)))
            offsets = transactor.write([Write(internal.rows, shard, None, record) for shard, record in records])
            for (shard, _), offset in zip(records, offsets, strict=True):
                ends[shard] = offset + 1
        checkpoints = [
            checkpoint_write(internal, shard, _checkpoint(engine, end, first=shard == 0))
            for shard, end in enumerate(ends)
        ]
        transactor.write(
            [*checkpoints, *decider_writes(internal, engine.snapshot()), origin_write(internal, Origin(bookmarks))]
        )
    log.info("Seeded the cluster; %s is no longer needed", config.state_dir)
    return Origin(bookmarks)


def _checkpoint(engine: Engine, offset: int, *, first: bool) -> ShardCheckpoint:
    """Input counts add, so the first shard has them all."""
    checkpoint = ShardCheckpoint(**asdict(engine.counter.snapshot()), offset=offset)
    if first:
        return checkpoint
    models = {name: replace(ledger, counts=JoinCounts()) for name, ledger in checkpoint.models.items()}
    return replace(checkpoint, accepted={}, rejected={}, models=models)
