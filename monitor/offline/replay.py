"""Files through the engine in time order, with a sweep at each bucket edge."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from monitor.config.root import Config
from monitor.engine.backtest import Backtest, Scorecard
from monitor.engine.engine import Engine
from monitor.engine.messages import Message, ThresholdMessage
from monitor.engine.report import Report
from monitor.engine.reporting import build_report
from monitor.errors import MonitorError, UsageError
from monitor.files.source import Readable
from monitor.files.timeline import SortedEvents, read_events
from monitor.intake.rejects import RejectLog
from monitor.intake.values import times
from monitor.labels.warnings import InputWarning
from monitor.page.data import build_page_data
from monitor.page.documents import Documents, documents
from monitor.page.result import PageResult
from monitor.store.backfill import backfill

_UNMATCHED = "unmatched_labels"


@dataclass(frozen=True, repr=False)
class ReplayResult(PageResult):
    report: Report
    backtest: list[Backtest]
    _messages: list[bytes]
    _engine: Engine  # for the page, which is made only if it is wanted

    @property
    def events(self) -> list[dict[str, Any]]:
        """The messages that would have been published."""
        return list(map(msgspec.json.decode, self._messages))

    def to_json(self) -> bytes:
        return msgspec.json.encode(msgspec.structs.asdict(self.report) | {"backtest": self.backtest})

    def to_dict(self) -> dict[str, Any]:
        """As `replay --json` prints it."""
        return msgspec.json.decode(self.to_json(), type=dict[str, Any])

    def __repr__(self) -> str:
        warnings = "".join(f"; warning: {warning.message}" for warning in self.report.warnings)
        return f"<replay of {self.report.input.predictions:,} predictions, to {self.report.now}{warnings}>"

    def _documents(self) -> Documents:
        page = build_page_data(self._engine)
        page.report.warnings[:] = self.report.warnings
        return documents(page, "replay", self.backtest)


def replay_files(
    config: Config,
    files: Sequence[Readable],
    topics: Collection[tuple[Readable, str]],
    *,
    until: str | None,
    fields: Mapping[str, str],
    time_format: str | None,
    encoding: str,
    save_state: Path | None,
    events_file: Path | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> ReplayResult:
    """The command and the Python interface both come here. `topics` has more files, each with its input's topic."""
    end = None if until is None else _parse_until(until)
    if not (files or topics):
        raise UsageError("name the files to replay")
    rejects = RejectLog()
    engine, messages = Engine(config, rejects.counts), list[bytes]()
    with (
        backfill(save_state) as save,
        read_events(
            files,
            config,
            topics=dict(topics),
            encoding=encoding,
            fields=fields,
            time_format=time_format,
            until=end,
            rejects=rejects,
            progress=lambda share: progress(share / 3),
        ) as timeline,
        _publishing(events_file, messages) as publish,
    ):
        final_now = timeline.newest if end is None else end
        assert final_now is not None  # files with no usable row are an error
        backtests = replay(engine, timeline, final_now, publish, lambda share: progress((1 + 2 * share) / 3))
        report = build_report(engine)
        report.warnings.extend(InputWarning(*warning) for warning in timeline.warnings.items())
        if all(warning.name != _UNMATCHED for warning in report.warnings):
            report.warnings.extend(_unmatched_at_end(engine))
        save(engine, timeline.newest)
    return ReplayResult(report, backtests, messages, engine)


def _parse_until(text: str) -> int:
    if (until := int(times([text], "%Y%m%d" if len(text) == 8 else None)[0])) < 0:
        raise UsageError(f"--until {text}: expected RFC 3339 or an epoch, like 2026-03-01T00:00:00Z")
    return until


@contextmanager
def _publishing(path: Path | None, kept: list[bytes]) -> Iterator[Callable[[Message], object]]:
    """To the file, if there is one."""
    if path is None:
        yield lambda message: kept.append(message.encode())
        return
    try:
        with path.open("wb") as file:
            yield lambda message: file.write(message.encode() + b"\n")
    except OSError as error:
        raise MonitorError(f"--events {path}: {error.strerror}") from None


def replay(
    engine: Engine,
    timeline: SortedEvents,
    until: int,
    publish: Callable[[Message], object],
    progress: Callable[[float], None],
) -> list[Backtest]:
    scorecards = {name: Scorecard(name, model_state) for name, model_state in engine.models.items()}
    for model_state in engine.models.values():  # files are read before they are played, so their rejects have no time
        model_state.evaluator.excuse_rejects(engine.rejected)
    start = now = min(until, until if timeline.next_time is None else timeline.next_time) - 1
    while now < until:
        now = min(_next_edge(engine, timeline, now, until), until)
        for batch in timeline.take(before=now + 1):
            engine.ingest(batch)
        for message in engine.sweep_at(now, final=now == until, sparing=True):
            if isinstance(message, ThresholdMessage):
                scorecards[message.model].note(message)
            publish(message)
        progress((now - start) / (until - start))
    return [result for scorecard in scorecards.values() for result in scorecard.finish(until)]


def _unmatched_at_end(engine: Engine) -> Iterator[InputWarning]:
    """The engine gives a label `label_wait` to find its prediction. Once the files have ended, none can come."""
    for name, model_state in engine.models.items():
        ledger = model_state.windows.ledger
        share = (ledger.counts.orphans + ledger.waiting.count) / max(ledger.counts.labels, 1)
        if ledger.waiting.count and share > (1 + ledger.model.expected_orphans) / 2:
            yield InputWarning(
                _UNMATCHED,
                f"{name}: {share:.0%} of the labels match no prediction; check that both carry the same ids. "
                "If they differ in letter case, set lowercase_ids: true on the inputs",
            )


def _next_edge(engine: Engine, timeline: SortedEvents, now: int, until: int) -> int:
    """While nothing is held, there is nothing to sweep before the next event."""
    if not any(state.windows.held or state.windows.uncounted.rows for state in engine.models.values()):
        now = until if timeline.next_time is None else max(now, timeline.next_time - 1)
    return min(now - now % model_state.model.step + model_state.model.step for model_state in engine.models.values())
