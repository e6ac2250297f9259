"""`threshold-monitor demo`"""

from contextlib import ExitStack
from typing import Annotated

import typer

from monitor.cli.signals import stop_on_signals
from monitor.errors import UsageError


def demo(
    listen: Annotated[str | None, typer.Option(metavar="ADDR", help="Where to serve the page, as HOST:PORT.")] = None,
    brokers: Annotated[
        str | None, typer.Option(metavar="B", help="Go through this Kafka, on new topics named demo-*.")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(min=1e-6, help="Simulated days a second. By default 1, and 0.1 during an incident.")
    ] = None,
    days: Annotated[int | None, typer.Option(min=1, help="Stop after this many simulated days.")] = None,
    produce_only: Annotated[
        bool,
        typer.Option("--produce-only", help="Only write the stream, to demo-predictions and demo-labels."),
    ] = False,
) -> None:
    """Watch a drifting fraud stream on a fast clock."""
    stop = stop_on_signals()

    from pydantic import ValidationError
    from rich.console import Console

    from monitor.config.kafka import KafkaConfig
    from monitor.config.load import explain
    from monitor.config.logs import configure_logging
    from monitor.config.root import HttpConfig, LogConfig
    from monitor.demo.narrator import Narrator
    from monitor.demo.play import Pace, play_in_process, play_through_kafka, produce
    from monitor.export.http import ListenError, serving
    from monitor.export.latest import LatestReport

    configure_logging(LogConfig())
    pace = Pace(speed, days, stop)
    if produce_only:
        if brokers is None:
            raise UsageError("--produce-only needs --brokers")
        produce(pace, KafkaConfig(brokers=brokers.split(",")), "demo-")
        return
    try:
        http = HttpConfig() if listen is None else HttpConfig(listen=listen)
    except ValidationError as error:
        raise UsageError(f"--{explain(error)}") from None
    console = Console(highlight=False)
    latest = LatestReport(on_post=Narrator(console))
    with ExitStack() as cleanup:
        try:
            address = cleanup.enter_context(serving(latest, http.listen))
        except ListenError:
            if listen is not None:
                raise
            address = cleanup.enter_context(serving(latest, "127.0.0.1:0"))
        console.print(f"Watch it at {address}", style="bold", markup=False)
        console.print("A fraud model's scores are about to sag. Ctrl-C stops.\n")
        if brokers is None:
            play_in_process(pace, latest)
        else:
            play_through_kafka(pace, latest, brokers.split(","))
