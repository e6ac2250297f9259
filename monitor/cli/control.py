"""`threshold-monitor approve`, `pin`, `rollback`, `resume` and `history`"""

import getpass
import json
import os
from contextlib import closing
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import ConfigFile, Json
from monitor.errors import MonitorError, UsageError

if TYPE_CHECKING:
    from monitor.engine.commands import Outcome, Setting
    from monitor.engine.messages import CommandName
    from monitor.kafka.history import HistoryEntry

Model = Annotated[str, typer.Option("--model", metavar="M", help="The model whose threshold it is.")]
Version = Annotated[str | None, typer.Option("--version", metavar="V", help="Needed if the model has several.")]
Decision = Annotated[str | None, typer.Option("--decision", metavar="D", help="Needed if the model has several.")]
Segment = Annotated[str | None, typer.Option("--segment", metavar="VALUE", help="A value of thresholds_by.")]
Reason = Annotated[str, typer.Option("--reason", metavar="TEXT", help="Why, for the history.", show_default=False)]
Timeout = Annotated[float, typer.Option("--timeout", min=1, metavar="SECONDS", help="How long to wait for a daemon.")]

_TIMEOUT = 30.0  # it covers a cluster's failover
_LONGEST_REASON = 1000
_RATIOS = ("precision", "recall", "f1", "flag_rate", "cost")


def approve(
    config_file: ConfigFile,
    model: Model,
    version: Version = None,
    decision: Decision = None,
    segment: Segment = None,
    reason: Reason = "",
    expect: Annotated[
        float | None, typer.Option(metavar="VALUE", help="The recommendation that you saw. If it has moved, refuse.")
    ] = None,
    timeout: Timeout = _TIMEOUT,
) -> None:
    """Put the current recommendation in force."""
    _send("approve", expect, config_file, model, version, decision, segment, reason, timeout)


def pin(
    value: Annotated[float, typer.Argument(metavar="VALUE", help="The threshold.")],
    config_file: ConfigFile,
    model: Model,
    version: Version = None,
    decision: Decision = None,
    segment: Segment = None,
    reason: Reason = "",
    timeout: Timeout = _TIMEOUT,
) -> None:
    """Put a threshold in force, and suspend mode auto."""
    _send("pin", value, config_file, model, version, decision, segment, reason, timeout)


def rollback(
    config_file: ConfigFile,
    model: Model,
    version: Version = None,
    decision: Decision = None,
    segment: Segment = None,
    reason: Reason = "",
    timeout: Timeout = _TIMEOUT,
) -> None:
    """Pin the threshold that was in force before the last change."""
    _send("rollback", None, config_file, model, version, decision, segment, reason, timeout)


def resume(
    config_file: ConfigFile,
    model: Model,
    version: Version = None,
    decision: Decision = None,
    segment: Segment = None,
    reason: Reason = "",
    timeout: Timeout = _TIMEOUT,
) -> None:
    """End a pin. Mode auto goes on; mode advise goes back to the configured threshold."""
    _send("resume", None, config_file, model, version, decision, segment, reason, timeout)


def history(
    config_file: ConfigFile,
    model: Annotated[str | None, typer.Option("--model", metavar="M", help="Only this model's.")] = None,
    as_json: Json = False,
) -> None:
    """List every change of a threshold in force, oldest first."""
    from monitor.config.load import load_config
    from monitor.intake.rejects import printable
    from monitor.kafka.history import read_history
    from monitor.kafka.outputs import Outputs

    config = load_config(config_file)
    with closing(Outputs(config.kafka)) as outputs:
        entries, problem = read_history(config.kafka, outputs)
    entries = [entry for entry in entries if model in (None, entry.model)]
    if model is not None and model not in config.models and not entries:
        raise UsageError(f"--model: there is no model {model!r}; use one of {', '.join(config.models)}")
    if as_json:
        print(json.dumps([entry.model_dump(by_alias=True) for entry in entries]))
    else:
        heading = ["when", "model", "version", "decision", "segment", "from", "to", "by", "why"]
        _print_table([heading, *([*map(printable, _history_row(entry))] for entry in entries)])
    if problem:
        raise MonitorError(
            f"{problem}, so older changes may be missing. You need Read on it. The daemon needs Read and Write, and "
            "creates it with cleanup.policy=compact if it may"
        )


def _send(
    name: "CommandName",
    value: float | None,
    config_file: Path,
    model: str,
    version: str | None,
    decision: str | None,
    segment: str | None,
    reason: str,
    timeout: float,
) -> None:
    from monitor.config.load import load_config
    from monitor.engine.commands import Command, check_command
    from monitor.kafka.control import send_command

    config = load_config(config_file)
    if len(reason) > _LONGEST_REASON:
        raise UsageError(f"--reason: it has {len(reason):,} characters; keep it to {_LONGEST_REASON:,}")
    command = Command(
        id=token_hex(8),
        name=name,
        model=model,
        version=version and _unicode(version),
        decision=decision,
        segment=segment and _unicode(segment),
        value=value,
        user=_unicode(_user_name()),
        reason=_unicode(reason),
    )
    check_command(command, config.models)
    outcome = send_command(config.kafka, command, timeout)
    if isinstance(outcome, float):
        print(f"{outcome} is in force. The daemon's answer, with the figures, was lost.")
    else:
        _print_outcome(outcome)


def _user_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # as in a container whose user has no name
        return f"uid {os.getuid()}"


def _unicode(argument: str) -> str:
    return os.fsencode(argument).decode(errors="replace")


def _print_outcome(outcome: "Outcome") -> None:
    from monitor.intake.rejects import printable

    before, after = outcome.before, outcome.after
    print(printable(f"{outcome.owner}: {after.threshold} is in force, in mode {outcome.mode}."))
    rows = [["", "before", "after"], ["threshold", *map(_threshold, (before, after))]]
    for name in _RATIOS if before.figures else ():
        values = [getattr(each.figures, name) for each in (before, after)]
        if name != "cost" or values != [None, None]:
            style = ",.2f" if name == "cost" else ".3f"
            rows.append([name, *("?" if value is None else format(value, style) for value in values)])
    _print_table(rows)
    print("Figures are for the latest stretch." if before.figures else "There are no figures for it yet.")
    if outcome.inherited:
        print("The segment uses its version's threshold.")
    if before.figures and (outcome.moved or outcome.unchanged):
        print("They judge every row by the version's threshold, whatever its segment's is.")
    for value, (old, new) in outcome.moved.items():
        print(printable(f"Segment {value} has gone from {old} to {new}."))
    if outcome.unchanged:
        kept = ", ".join(outcome.unchanged)
        print(printable(f"These segments keep thresholds of their own, which --segment changes: {kept}."))


def _threshold(setting: "Setting") -> str:
    return f"{setting.threshold}{' (pinned)' if setting.pinned else ''}"


def _history_row(entry: "HistoryEntry") -> list[str]:
    owner = [entry.model, entry.version or "-", entry.decision, "=".join(entry.owner[3:]) if entry.segment else "-"]
    values = ["-" if value is None else str(value) for value in (entry.before, entry.after)]
    return [entry.at[:19] + "Z", *owner, *values, entry.by, ": ".join(filter(None, (entry.command, entry.reason)))]


def _print_table(rows: list[list[str]]) -> None:
    """A line a row, however long, so that it can be searched."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        print("  ".join(map(str.ljust, row, widths)).rstrip())
