"""The command line. Each command parses and prints, and imports its work only when it runs."""

import io
import os
import sys
from typing import Annotated

import typer

from monitor.cli.check import check
from monitor.cli.control import approve, history, pin, resume, rollback
from monitor.cli.demo import demo
from monitor.cli.init import init
from monitor.cli.replay import replay
from monitor.cli.run import run
from monitor.cli.send import send
from monitor.cli.sweep import sweep
from monitor.errors import MonitorError
from monitor.version import __version__

app = typer.Typer(
    help="Watch a classifier's threshold against late labels, and recalibrate it safely.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, init, check, run, replay, send, sweep, approve, pin, rollback, resume, history):
    app.command(context_settings={"ignore_unknown_options": command is pin})(command)  # its value may be negative


def _print_version(asked: bool) -> None:
    if asked:
        print(f"threshold-monitor {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Those that stand before a command."""


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our products are small, and idle BLAS threads spin
    if isinstance(sys.stdout, io.TextIOWrapper):  # an ASCII locale must not lose a report to a name like Zürich
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except MonitorError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
