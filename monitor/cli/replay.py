"""`threshold-monitor replay`"""

import sys
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import ConfigFile, Encoding, Fields, Html, Json, OptionalFiles, TimeFormat, parse_fields
from monitor.cli.progress import progress_bar
from monitor.errors import MonitorError, UsageError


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
    from rich.console import Console

    from monitor.config.load import load_config
    from monitor.config.logs import configure_logging
    from monitor.export.tables import report_tables
    from monitor.files.paths import check_outputs
    from monitor.offline.replay import replay_files

    config = load_config(config_file)
    configure_logging(config.log)
    files, topics = files or [], _parse_inputs(inputs or [], config.inputs_by_topic)
    check_outputs({"--html": html, "--events": events}, [config_file, *files, *topics])
    if html and not html.parent.is_dir():  # better known before a long replay than after it
        raise MonitorError(f"--html {html}: No such directory")
    with progress_bar("Replaying") as progress:
        result = replay_files(
            config,
            files,
            topics.items(),
            until=until,
            fields=parse_fields(field),
            time_format=time_format,
            encoding=encoding,
            save_state=save_state,
            events_file=events,
            progress=progress,
        )
    if as_json:
        sys.stdout.buffer.write(result.to_json() + b"\n")
    else:
        Console(width=None if sys.stdout.isatty() else 160).print(report_tables(result.report, result.backtest))
    if html:
        result.to_html(html)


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
