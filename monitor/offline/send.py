"""Files' rows to an input topic. All are read before any is sent, so that a file which is refused leaves no trace."""

import logging
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from tempfile import TemporaryFile

import numpy as np

from monitor.config.times import SECOND, wall_clock
from monitor.errors import MonitorError
from monitor.files.chunk import Chunk
from monitor.files.layouts import FilePlan, Planner
from monitor.files.messages import MessageWriter, Record
from monitor.files.reader import ChunkResult, FileReader
from monitor.files.source import Source, open_sources
from monitor.intake.rejects import RejectLog
from monitor.intake.values import ABSENT_TIME
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.connect import open_sender
from monitor.kafka.writer import Outgoing

log = logging.getLogger(__name__)

_AT_ONCE = 5000  # records
_READING = 0.25  # its share of the work


@dataclass
class Sent:
    messages: int = 0
    filtered: int = 0


def send(
    planner: Planner,
    topic: str,
    paths: Sequence[str],
    encoding: str,
    revision: int,
    rejects: RejectLog,
    progress: Callable[[float], None],
) -> Sent:
    """Return once the broker has confirmed every row that was neither rejected nor filtered."""
    sent, untimed = Sent(), dict[str, None]()

    def records(source: Source, plan: FilePlan, chunk: Chunk) -> ChunkResult[list[Record]]:
        # Each row's time is judged alone, as it will be in a record that has no time of its own.
        found = replace(chunk.found, record_times=lambda rows: np.full(len(rows), ABSENT_TIME))
        reading = plan.reader.read(found, wall_clock())
        sent.filtered += reading.batch.filtered
        written = MessageWriter(planner.config, topic, plan, source.name, revision).records(found, reading)
        if written and plan.untimed:
            untimed[source.argument] = None
        return ChunkResult(written, len(written), reading.rejections)

    def parts(sources: list[Source]) -> Iterator[list[Record]]:
        files = FileReader(sources, rejects, lambda share: progress(share * _READING))
        for source in sources:
            plan = planner.plan(source, topic, default_time=round(min(source.modified, wall_clock() / SECOND), 3))
            for own in files.read(source, plan.request, partial(records, source, plan)):
                yield from (own[start : start + _AT_ONCE] for start in range(0, len(own), _AT_ONCE))
        files.finish(planner.fields, may_be_empty=True)
        for argument in untimed:
            log.warning(
                "%s: the labels have no time, so they get that of their file's last change. "
                "If there is a time, name it with --field ts=COLUMN",
                argument,
            )

    with (
        open_sources(paths, encoding) as sources,
        closing(KafkaAdmin(planner.config.kafka)) as admin,
        closing(open_sender(planner.config.kafka)) as sender,
        TemporaryFile() as spill,
    ):
        if not admin.describe([topic]):
            raise MonitorError(f"cannot write to {topic}: there is no such topic; create it")
        total = 0
        for part in parts(sources):
            pickle.dump(part, spill)
            total += len(part)
        spill.seek(0)
        while sent.messages < total:
            part = pickle.load(spill)  # a nameless file that only this process has written
            try:
                sender.send(topic, [Outgoing(*record) for record in part])
            except MonitorError as error:
                raise MonitorError(
                    f"{error}. {sent.messages:,} of {total:,} were confirmed; it is safe to send again"
                ) from None
            sent.messages += len(part)
            progress(_READING + (1 - _READING) * sent.messages / total)
    return sent
