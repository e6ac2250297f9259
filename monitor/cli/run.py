"""`threshold-monitor run`"""

import signal
from contextlib import closing
from typing import Annotated

import typer

from monitor.cli.options import ConfigFile
from monitor.cli.signals import event_on, stop_on_signals
from monitor.errors import UsageError
from monitor.version import __version__


def run(
    config_file: ConfigFile,
    accept_loss: Annotated[
        bool, typer.Option("--accept-loss", help="Go on past a gap in the input, or a change that drops state.")
    ] = False,
) -> None:
    """Run the daemon: Kafka in; metrics and thresholds out. SIGHUP reloads the configuration."""
    if not hasattr(signal, "SIGHUP"):
        raise UsageError("the daemon needs the signals and file locks of Linux; on Windows, use WSL or the image")
    stop, reload = stop_on_signals(), event_on(signal.SIGHUP)

    import logging

    from monitor.config.load import load_config
    from monitor.config.logs import configure_logging
    from monitor.daemon.lifetime import Controls, Daemon, require_inputs
    from monitor.export.http import serving
    from monitor.export.latest import LatestReport
    from monitor.intake.rejects import printable
    from monitor.store.directory import Directory
    from monitor.store.store import Store

    controls = Controls(stop, lambda: require_inputs(load_config(config_file)), reload, accept_loss)
    config, latest = controls.load_config(), LatestReport()
    latest.config_file = printable(str(config_file.absolute()))
    configure_logging(config.log)
    log = logging.getLogger(__name__)
    log.info("Starting threshold-monitor %s", __version__)
    if config.cluster:
        from monitor.cluster.replica import run_replica

        with serving(latest, config.http.listen) as address:
            log.info("Serving %s, as a replica of %s", address, config.cluster.name)
            run_replica(config, latest, controls)
        return
    with closing(Directory(config.state_dir)) as directory, serving(latest, config.http.listen) as address:
        log.info("Serving %s", address)
        Daemon(config, Store(directory), latest, controls).run()
