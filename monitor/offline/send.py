"""Files' rows to an input topic. All are read before any is sent, so that a file which is refused leaves no trace."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from tempfile import TemporaryFile

from monitor.config.times import wall_clock
from monitor.errors import MonitorError
from monitor.files.chunk import Chunk
from monitor.files.layouts import FilePlan, Planner
from monitor.files.messages import MessageWriter, Record
from monitor.files.reader import ChunkResult, FileReader
from monitor.files.source import Source, open_sources
from monitor.files.times import TimeCheck
from monitor.intake.rejects import RejectLog
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.connect import open_sender
from monitor.kafka.writer import Outgoing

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
    rejects: RejectLog,
    progress: Callable[[float], None],
) -> Sent:
    """Return once the broker has confirmed every row that was neither rejected nor filtered."""
    sent, check = Sent(), TimeCheck()

    def records(source: Source, plan: FilePlan, chunk: Chunk) -> ChunkResult[list[Record]]:
        reading = plan.reader.read(chunk.found, wall_clock())
        check.add(source, plan, chunk, reading)
        sent.filtered += reading.batch.filtered
        try:
            written = MessageWriter(planner.config, topic, plan, source.name).records(chunk.found, reading)
        except MonitorError:
            check.refuse_mistaken_epochs()  # the likelier cause
            raise
        return ChunkResult(written, len(written), reading.rejections)

    def parts(sources: list[Source]) -> Iterator[list[Record]]:
        files = FileReader(sources, rejects, lambda share: progress(share * _READING))
        for source in sources:
            plan = planner.plan(source, topic, default_time=min(int(source.modified), wall_clock() // 10**6))
            for own in files.read(source, plan.request, partial(records, source, plan)):
                yield from (own[start : start + _AT_ONCE] for start in range(0, len(own), _AT_ONCE))
        files.finish(planner.fields)
        check.refuse_mistaken_epochs()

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
