"""Playing the stream: straight into an engine, or through Kafka into the daemon."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from threading import Event

from monitor.config.inputs import Layout
from monitor.config.kafka import KafkaConfig
from monitor.config.root import Config
from monitor.config.times import DAY, HOUR, SECOND, wall_clock
from monitor.daemon.lifetime import Controls, Daemon
from monitor.demo.stream import CALM, CYCLE, MODEL, Hour, hours
from monitor.engine.engine import Engine
from monitor.export.latest import LatestReport
from monitor.intake.messages import MessageReader
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.writer import Outgoing
from monitor.store.directory import Directory
from monitor.store.store import Store

_HISTORY = CALM - 4 * DAY  # played at once, so that there is something to show
_INCIDENT = 30 * HOUR  # from a shift in the scores until its alerts have resolved


@dataclass(frozen=True)
class Pace:
    days_a_second: float | None  # None to slow down for incidents
    days: int | None  # to play before stopping
    stop: Event

    def hours(self) -> Iterator[Hour]:
        """From the start of a cycle about two years ago, until the fast clock meets the real one and keeps its pace."""
        start = (wall_clock() // CYCLE - 12) * CYCLE
        due = time.monotonic()
        for hour in hours(start):
            played = hour.end - start - _HISTORY
            if self.days is not None and played > self.days * DAY:
                return
            in_incident = any(0 < hour.end % CYCLE - shift <= _INCIDENT for shift in (0, CALM))
            speed = self.days_a_second or (0.1 if in_incident else 1)
            due = time.monotonic() if played <= 0 else due + HOUR / DAY / speed
            if self.stop.wait(max(due - time.monotonic(), (hour.end - wall_clock()) / SECOND, 0)):
                return
            yield hour


def play_in_process(pace: Pace, latest: LatestReport) -> None:
    config = Config.model_validate({"models": {"fraud": MODEL}})
    engine, reader = Engine(config), MessageReader(config, Layout())
    for hour in pace.hours():
        engine.ingest(reader.read([*hour.predictions, *hour.labels], wall_clock()).batch)
        engine.sweep_at(hour.end)
        if hour.end % (4 * HOUR) == 0:
            latest.post(engine)


def produce(pace: Pace, kafka: KafkaConfig, prefix: str) -> None:
    with closing(KafkaAdmin(kafka)) as admin:
        for name in ("predictions", "labels"):
            admin.ensure_topic(prefix + name, compacted=False)
        for hour in pace.hours():
            for name, messages in (("predictions", hour.predictions), ("labels", hour.labels)):
                admin.send(prefix + name, [Outgoing(None, message) for message in messages])


def play_through_kafka(pace: Pace, latest: LatestReport, brokers: list[str]) -> None:
    """On topics of its own, so that it disturbs nothing and starts from the beginning."""
    prefix = f"demo-{token_hex(3)}-"
    with TemporaryDirectory() as state, ThreadPoolExecutor(1) as producer:
        config = Config.model_validate(
            {
                "models": {"fraud": MODEL},
                "inputs": [{"topic": f"{prefix}predictions"}, {"topic": f"{prefix}labels"}],
                "kafka": {
                    "brokers": brokers,
                    "thresholds_topic": f"{prefix}thresholds",
                    "group": f"{prefix}monitor",
                },
                "limits": {"memory": "1GiB"},  # Windows cannot be asked for the default
                "sweep_every": "250ms",
                "state_dir": Path(state),
            }
        )
        producing = producer.submit(produce, pace, config.kafka, prefix)
        producing.add_done_callback(lambda _: pace.stop.set())
        try:
            with closing(Directory(config.state_dir)) as directory:
                Daemon(config, Store(directory), latest, Controls(pace.stop, lambda: config)).run()
        finally:
            pace.stop.set()
        producing.result()
