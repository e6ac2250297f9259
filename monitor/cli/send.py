"""`threshold-monitor send`"""

from typing import Annotated

import typer

from monitor.cli.options import ConfigFile, Encoding, Fields, Files, TimeFormat, parse_fields
from monitor.cli.progress import progress_bar
from monitor.errors import UsageError


def send(
    config_file: ConfigFile,
    topic: Annotated[str, typer.Option("--topic", metavar="TOPIC", help="One of the configured inputs.")],
    files: Files,
    field: Fields = None,
    time_format: TimeFormat = None,
    encoding: Encoding = "UTF-8",
    revision: Annotated[
        int,
        typer.Option(
            min=0,
            max=999,
            metavar="N",
            help="1, then 2, for a corrected export, so that its labels win.",
        ),
    ] = 0,
) -> None:
    """Write files' rows to an input topic, in the shape that it expects."""
    from monitor.config.load import load_config
    from monitor.config.logs import configure_logging
    from monitor.files.layouts import Planner
    from monitor.intake.rejects import RejectLog
    from monitor.offline import send as work

    config = load_config(config_file)
    if topic not in config.inputs_by_topic:
        raise UsageError(f"--topic {topic}: name a topic under inputs: {', '.join(config.inputs_by_topic) or 'none'}")
    configure_logging(config.log)
    planner, rejects = Planner(config, parse_fields(field), time_format), RejectLog()
    with progress_bar("Sending") as progress:
        sent = work.send(planner, topic, files, encoding, revision, rejects, progress)
    reasons = "".join(f", {count:,} as {reason}" for reason, count in sorted(rejects.counts.items()))
    print(
        f"Sent {sent.messages:,} messages to {topic}, all confirmed. "
        f"{sent.filtered:,} rows were filtered and {rejects.counts.total():,} rejected{reasons}."
    )
