"""`threshold-monitor replay`"""

import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import ConfigFile, Encoding, Fields, Html, Json, OptionalFiles, TimeFormat, parse_fields
from monitor.cli.progress import progress_bar
from monitor.errors import MonitorError, UsageError

if TYPE_CHECKING:
    from monitor.engine.messages import Message


def replay(
    config_file: ConfigFile,
    files: OptionalFiles = None,
    inputs: Annotated[
        list[str] | None,
        typer.Option("--input", metavar="TOPIC=FILE", help="A file, with the topic whose input reads it. Repeatable."),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="The final now; later events are not read. Default: the newest event."),
    ] = None,
    as_json: Json = False,
    html: Html = None,
    events: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the messages that would have been published, as JSON Lines."),
    ] = None,
    save_state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Save the state in a new directory, for `run` to go on from.")
    ] = None,
    field: Fields = None,
    time_format: TimeFormat = None,
    encoding: Encoding = "UTF-8",
) -> None:
    """Run files through the daemon's engine, in time order."""
    import msgspec
    from rich.console import Console

    from monitor.config.load import load_config
    from monitor.config.logs import configure_logging
    from monitor.engine.engine import Engine
    from monitor.engine.reporting import build_report
    from monitor.export.tables import report_tables
    from monitor.files.paths import check_outputs
    from monitor.files.timeline import read_events
    from monitor.intake.rejects import RejectLog
    from monitor.labels.warnings import InputWarning
    from monitor.offline import replay as work
    from monitor.page.data import build_page_data
    from monitor.page.documents import documents
    from monitor.page.shell import write_page
    from monitor.store.backfill import backfill

    config = load_config(config_file)
    configure_logging(config.log)
    end = None if until is None else _parse_until(until)
    files, topics = files or [], _parse_inputs(inputs or [], config.inputs_by_topic)
    if not (files or topics):
        raise UsageError("name the files to replay")
    check_outputs({"--html": html, "--events": events}, [config_file, *files, *topics])
    rejects = RejectLog()
    engine = Engine(config, rejects.counts)
    if html and not html.parent.is_dir():  # better known before a long replay than after it
        raise MonitorError(f"--html {html}: No such directory")
    with (
        backfill(save_state) as save,
        progress_bar("Replaying") as progress,
        read_events(
            files,
            config,
            topics=topics,
            encoding=encoding,
            fields=parse_fields(field),
            time_format=time_format,
            until=end,
            rejects=rejects,
            progress=lambda share: progress(share / 3),
        ) as timeline,
        _event_file(events) as publish,
    ):
        final_now = timeline.newest if end is None else end
        assert final_now is not None  # files with no usable row are an error
        backtests = work.replay(
            engine,
            timeline,
            final_now,
            publish,
            lambda share: progress((1 + 2 * share) / 3),
        )
        report = build_report(engine)
        report.warnings.extend(InputWarning(*warning) for warning in timeline.warnings.items())
        save(engine, timeline.newest)
    if as_json:
        sys.stdout.buffer.write(msgspec.json.encode(msgspec.structs.asdict(report) | {"backtest": backtests}) + b"\n")
    else:
        Console(width=None if sys.stdout.isatty() else 160).print(report_tables(report, backtests))
    if html:
        page = build_page_data(engine)
        page.report.warnings[:] = report.warnings
        write_page(html, documents(page, "replay", backtests))


def _parse_inputs(pairs: Sequence[str], known: Collection[str]) -> dict[str, str]:
    """The topic of each file."""
    topics: dict[str, str] = {}
    for pair in pairs:
        topic, _, file = pair.partition("=")
        if not file or topic not in known:
            raise UsageError(
                f"--input {pair}: write TOPIC=FILE, with a topic under inputs: {', '.join(known) or 'none'}"
            )
        if topics.setdefault(file, topic) != topic:
            raise UsageError(f"--input: {file} is given to two topics; remove one")
    return topics


def _parse_until(text: str) -> int:
    from monitor.intake.values import times

    if (until := int(times([text], "%Y%m%d" if len(text) == 8 else None)[0])) < 0:
        raise UsageError(f"--until {text}: expected RFC 3339 or an epoch, like 2026-03-01T00:00:00Z")
    return until


@contextmanager
def _event_file(path: Path | None) -> Iterator[Callable[["Message"], object]]:
    if path is None:
        yield lambda message: None
        return
    try:
        with path.open("wb") as file:
            yield lambda message: file.write(message.encode() + b"\n")
    except OSError as error:
        raise MonitorError(f"--events {path}: {error.strerror}") from None
