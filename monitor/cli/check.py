"""`threshold-monitor check`"""

import reprlib
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import ConfigFile, Json
from monitor.cli.progress import progress_bar

if TYPE_CHECKING:
    from monitor.check.findings import InputFindings, ModelFindings


def check(
    config_file: ConfigFile,
    messages: Annotated[
        int, typer.Option(min=1, metavar="N", help="How many of each topic's newest messages to read.")
    ] = 200_000,
    as_json: Json = False,
) -> None:
    """Validate a configuration, and show how it reads the real topics. It changes nothing."""
    import msgspec

    from monitor.check.sampling import check_topics
    from monitor.config.load import load_config
    from monitor.config.logs import configure_logging
    from monitor.config.root import LogConfig
    from monitor.daemon.lifetime import require_inputs
    from monitor.intake.rejects import printable

    config = require_inputs(load_config(config_file))
    configure_logging(LogConfig(level="warning"))
    print(f"{config_file} is valid. Reading from {', '.join(config.kafka.brokers)}", file=sys.stderr)
    with progress_bar("Sampling") as progress:
        findings = check_topics(config, messages, progress)
    if as_json:
        sys.stdout.buffer.write(msgspec.json.encode(findings) + b"\n")
    else:
        for section in (*map(_input, findings.inputs), *map(_model, findings.models)):
            print("\n" + "\n  ".join(map(printable, section)))
    if not findings.sound:
        raise typer.Exit(1)


def _input(found: "InputFindings") -> Iterator[str]:
    yield f"Topic {found.topic}: read {found.read:,} of {found.held:,} messages"
    if found.problem:
        yield f"PROBLEM: {found.problem}"
    if not found.read:
        return
    rejected = sum(reason.count for reason in found.rejected.values())
    yield (
        f"{found.predictions:,} predictions, {found.labels:,} labels, "
        f"{found.filtered:,} filtered, {rejected:,} rejected"
    )
    brief = reprlib.Repr()
    brief.maxstring = 80
    for example in found.examples:
        yield "read as: " + " ".join(f"{field}={brief.repr(value)}" for field, value in example.items())
    for name, reason in found.rejected.items():
        yield f"{reason.count:,} rejected as {name}, first at {reason.first}"
    yield from found.notes
    if found.missing:
        yield f"no message has: {'; '.join(found.missing)}"
    if found.missing or found.rejected or found.problem:
        yield f"the messages have: {', '.join(path[:200] for path in found.paths) or 'no readable field'}"


def _model(found: "ModelFindings") -> Iterator[str]:
    from rich.filesize import decimal

    from monitor.config.times import SECOND, format_duration, parse_time, wall_clock

    yield f"Model {found.model}: {found.predictions:,} predictions and {found.labelled_ids:,} labelled ids"
    if found.matched is not None:
        yield f"{found.matched:.1%} of the labelled ids meet a prediction"
    if found.unmatched_label_ids:
        yield f"ids of predictions: {', '.join(map(repr, found.prediction_ids))}"
        yield f"ids of labels that meet none: {', '.join(map(repr, found.unmatched_label_ids))}"
    if delays := found.delay_seconds.items():
        shown = ", ".join(f"{float(share):.0%} within {format_duration(delay * SECOND)}" for share, delay in delays)
        yield f"label delays: {shown}; suggested horizon: {found.suggested_horizon}"
    if found.memory_bytes is not None and found.disk_bytes is not None:
        yield (
            f"at {found.predictions_a_day:,.0f} predictions a day in {found.series:,} series, the state will take "
            f"about {decimal(found.memory_bytes)} of memory and {decimal(found.disk_bytes)} of disk"
        )
    if due := found.first_recommendation:
        past = parse_time(due) <= wall_clock()
        yield f"first recommendation: {'as soon as the topics have been read' if past else f'about {due}'}"
    yield from found.notes
