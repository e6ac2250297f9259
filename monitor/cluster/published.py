"""The thresholds in force, for a replica that does not decide."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from monitor.config.root import Config
from monitor.engine.messages import ThresholdMessage
from monitor.engine.owner import Owner
from monitor.engine.report import ThresholdReport
from monitor.engine.thresholds import state_of
from monitor.errors import MonitorError
from monitor.export.latest import LatestReport
from monitor.kafka.outputs import Outputs

_POLL_EVERY = 1.0


@contextmanager
def following_thresholds(config: Config, latest: LatestReport) -> Iterator[None]:
    """Keep `latest.published` up to date from a thread. As for any follower, a value stays while Kafka is away."""
    stop = threading.Event()

    def follow() -> None:
        position, messages = None, dict[Owner, ThresholdMessage]()
        with closing(Outputs(config.kafka)) as outputs:
            while not stop.is_set():
                with suppress(MonitorError):  # the replica's roles say what is wrong
                    update = outputs.read_since(config.kafka.thresholds_topic, position)
                    position = update.position
                    for owner, found in update.found.items():
                        is_newer = update.whole or owner not in messages or found.sequence > messages[owner].sequence
                        if found.message and is_newer and owner.is_in(config.models):
                            messages[owner] = found.message
                    if update.whole or update.found:
                        latest.published = ThresholdReport.listed({at: state_of(each) for at, each in messages.items()})
                stop.wait(_POLL_EVERY)

    thread = threading.Thread(target=follow, name="thresholds", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_POLL_EVERY)
