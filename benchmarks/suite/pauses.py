"""The longest that a daemon with 1,000 series goes without reading, while it sweeps and messages keep coming."""

import json
import os
import signal
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.daemon import MODEL, Daemon
from benchmarks.errors import BenchmarkError
from benchmarks.inputs import fresh_inputs, kafka
from benchmarks.options import Options
from benchmarks.table import Row
from benchmarks.traffic import Event

SERIES = 1000
_SECONDS, _A_SECOND = 30, 1000  # of the live stream
_DAYS = 5  # of history
_MODEL = MODEL | {"bucket": "30s", "horizon": "1h", "windows": ["1d", "3d"]}  # so that alerts are judged meanwhile


def measure(options: Options) -> Iterator[Row]:
    with kafka() as topics:
        for models, versions in ((1, 10), (100, 1)):
            names = [f"m{number}" for number in range(models)]
            settings = {"models": dict.fromkeys(names, _MODEL), "module": "benchmarks.timed_reads"}
            with fresh_inputs(topics) as inputs:
                held = options.scaled(200 * SERIES)
                times = time.time() - np.linspace(_DAYS * 86_400, 0, held)
                sent = inputs.produce(_events(0, times, names, versions), 1000, 5)
                with Daemon(inputs, options.folder, **settings) as daemon:
                    daemon.await_report(2 * sent)
                    os.kill(daemon.pid, signal.SIGUSR1)
                    for _ in range(_SECONDS):
                        sent += inputs.produce(_events(sent, np.full(_A_SECOND, time.time()), names, versions), 100, 5)
                        time.sleep(1)
                    if (series := len(daemon.await_report(2 * sent)["series"])) != SERIES:
                        raise BenchmarkError(f"there are {series} series, not {SERIES}")
                    pause, cpu = map(float, daemon.stop().output.split())
            title = f"{SERIES:,} series of {models * versions} versions: longest pause"
            yield Row(title, pause, "s", at_most=0.25, note=f"at most {cpu:.2f} CPU s between two polls")


def _events(first: int, seconds: np.ndarray, models: list[str], versions: int) -> Iterator[Event]:
    """Each is a prediction with its label. They take turns among the series."""
    random, wholes = np.random.default_rng(first), len(models) * versions
    for number, ts in enumerate((1000 * seconds).astype(int).tolist(), first):
        score, (turn, whole) = random.beta(0.6, 3), divmod(number, wholes)
        series = {"model": models[whole // versions], "version": f"v{whole % versions}"}
        series["region"] = f"r{turn % (SERIES // wholes - 1)}"
        message = {"id": number, "ts": ts, "score": score, "label": int(random.random() < score), **series}
        yield Event(False, ts, b"%d" % number, json.dumps(message).encode())
