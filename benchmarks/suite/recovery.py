"""With 10 million predictions held: the longest pauses in reading, and the time from a restart to ready."""

import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.daemon import MODEL, Daemon
from benchmarks.errors import BenchmarkError
from benchmarks.inputs import Inputs
from benchmarks.options import Options
from benchmarks.suite.memory import resident, stream
from benchmarks.table import Row
from monitor.config.root import Config
from monitor.daemon.checkpointer import Checkpointer
from monitor.kafka.bookmarks import Bookmarks
from monitor.store.directory import Directory
from monitor.store.store import Store
from tests.servers.broker import Broker


def measure(options: Options) -> Iterator[Row]:
    state = options.folder / "state"
    held, pauses = _fill(state, options.scaled(10_000_000))
    for work, seconds in pauses.items():
        yield Row(f"longest pause: {work}", seconds, "s", at_most=0.25)
    disk = sum(file.stat().st_size for file in state.rglob("*"))
    yield Row("checkpoints on disk", disk / held, "bytes a prediction", note="with its label and one segment field")

    with Broker() as broker:
        started = time.monotonic()
        with Daemon(Inputs(broker.address, "predictions", "labels"), options.folder, state_dir=str(state)) as daemon:
            daemon.await_answer("/readyz")
            seconds = time.monotonic() - started
            memory = resident("RssAnon", daemon.pid)
            settled = json.loads(daemon.get("/api/report"))["series"][0]["windows"][2]["predictions"]
    if settled < 0.8 * held:
        raise BenchmarkError(f"the restored window has {settled} of {held} predictions")
    target = 5 if held < 20_000_000 else 40
    yield Row("restart to ready", seconds, "s", at_most=target, note=f"{held:,} held; files in the page cache")
    yield Row("the whole daemon's anonymous memory then", memory / 1e6, "MB")


def _fill(state: Path, size: int) -> tuple[int, dict[str, float]]:
    """Does what the daemon's loop does between two reads, and times each part."""
    pauses: dict[str, float] = defaultdict(float)

    def timed(work: str, step: Callable[..., object], *arguments: object) -> object:
        started = time.perf_counter()
        result = step(*arguments)
        pauses[work] = max(pauses[work], time.perf_counter() - started)
        return result

    config = Config(models={"fraud": MODEL})
    with closing(Directory(state)) as directory:
        store = Store(directory)
        engine, _ = store.open(config)
        with closing(Checkpointer(store, engine)) as checkpointer:
            checkpointer.save(Bookmarks())
            for batch, now in stream(config, size):
                timed("a batch, with the growth of tables", engine.ingest, batch)
                engine.advance(now)
                while not timed("sliding and expiry", engine.slide):
                    pass
                if checkpointer.idle() and checkpointer.overdue:
                    timed("checkpoint", checkpointer.start, Bookmarks())
            checkpointer.save(Bookmarks())
        timed("rebuild", engine.configure, Config(models={"fraud": MODEL | {"threshold": 0.12345}}))
        while not timed("rebuild", engine.slide):
            pass
    return engine.models["fraud"].windows.held, pauses
