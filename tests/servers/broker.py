"""A throwaway Apache Kafka on loopback, run from its Maven Central artifacts.

`python -m tests.servers.broker --port 19092` runs one in the foreground. It needs Java 17 or newer,
and Maven the first time.
"""

import argparse
import base64
import contextlib
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

VERSION = "4.4.0"
ARTIFACTS = [
    ("org.apache.kafka", "kafka_2.13", VERSION),
    ("org.slf4j", "slf4j-api", "1.7.36"),
    ("org.slf4j", "slf4j-simple", "1.7.36"),
]
JARS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "threshold-monitor", f"kafka-{VERSION}")

# The quick compiler and the serial collector start soonest, and leave the cores to what is being tested.
JAVA = ["java", "-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-cp", f"{JARS}/*"]
START_SECONDS = 120

ONE_NODE = {
    "process.roles": "broker,controller",
    "node.id": 1,
    "controller.listener.names": "CONTROLLER",
    "inter.broker.listener.name": "PLAINTEXT",
    "auto.create.topics.enable": "false",
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 8 << 20,
    # A killed broker cannot register again until its old session has run out.
    "broker.heartbeat.interval.ms": 500,
    "broker.session.timeout.ms": 4000,
    "controller.quorum.election.timeout.ms": 200,
}


def needed_programs() -> list[str]:
    """What must be on the PATH to start a broker."""
    return ["java"] if JARS.is_dir() else ["java", "mvn"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def run(command: Sequence[str], folder: Path) -> None:
    """Run a set-up command, whose output matters only if it fails."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")


def fetch_jars() -> None:
    """Fill the cache once. It appears whole or not at all."""
    if JARS.is_dir():
        return
    print(f"Fetching Apache Kafka {VERSION} into {JARS}", file=sys.stderr)
    dependencies = "".join(
        f"<dependency><groupId>{group}</groupId><artifactId>{name}</artifactId>"
        f"<version>{version}</version></dependency>"
        for group, name, version in ARTIFACTS
    )
    JARS.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=JARS.parent) as name:
        project = Path(name)
        (project / "pom.xml").write_text(
            "<project><modelVersion>4.0.0</modelVersion>"
            "<groupId>local</groupId><artifactId>broker</artifactId><version>1</version>"
            f"<dependencies>{dependencies}</dependencies></project>"
        )
        run(["mvn", "-B", "-q", "dependency:copy-dependencies", "-DoutputDirectory=jars"], project)
        try:
            (project / "jars").rename(JARS)
        except OSError:
            if not JARS.is_dir():  # Otherwise another process got there first.
                raise


class Broker:
    """One node that keeps its port and data across restarts. Leaving its `with` block deletes the data.

    `address` takes plain connections. `listeners` adds others, from name to security protocol, and
    `ports` says where they are. `settings` are broker properties, and `format_options` go to the
    storage tool, which is how SCRAM users are made.
    """

    def __init__(
        self,
        port: int | None = None,
        *,
        listeners: Mapping[str, str] | None = None,
        settings: Mapping[str, object] | None = None,
        format_options: Sequence[str] = (),
        cluster_id: str | None = None,
    ) -> None:
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.ports = {name: free_port() for name in protocols}
        self.port = self.ports["PLAINTEXT"] = port or self.ports["PLAINTEXT"]
        self.address = f"127.0.0.1:{self.port}"
        self.settings = {
            **ONE_NODE,
            "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in self.ports.items()),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "controller.quorum.voters": f"1@127.0.0.1:{self.ports['CONTROLLER']}",
            "log.dirs": "data",
            **(settings or {}),
        }
        self._format_options = format_options
        self.cluster_id = cluster_id or base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        self._folder: Path | None = None
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    def start(self) -> None:
        """Return once the broker serves clients. Does nothing if it is running."""
        if self._process:
            return
        self._folder = self._folder or self._format()
        log = self._folder / "broker.log"
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [*JAVA, "kafka.Kafka", "broker.properties"], cwd=self._folder, stdout=output, stderr=output
            )
        deadline = time.monotonic() + START_SECONDS
        while "Kafka Server started" not in (said := log.read_text(errors="replace")):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                errors = [line for line in said.splitlines() if "Exception" in line or "Error" in line]
                raise RuntimeError(f"Kafka did not start on {self.address}:\n" + "\n".join(errors[:10]))
            time.sleep(0.1)

    def stop(self) -> None:
        """Shut down in good order."""
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        """Crash."""
        self._end(signal.SIGKILL)

    def close(self) -> None:
        """Kill the broker and delete its data."""
        self.kill()
        if self._folder:
            shutil.rmtree(self._folder)
            self._folder = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _format(self) -> Path:
        fetch_jars()
        folder = Path(tempfile.mkdtemp(prefix="kafka-"))
        properties = "".join(f"{key}={value}\n" for key, value in self.settings.items())
        (folder / "broker.properties").write_text(properties)
        options = [f"--cluster-id={self.cluster_id}", "--config=broker.properties", *self._format_options]
        run([*JAVA, "kafka.tools.StorageTool", "format", *options], folder)
        return folder

    def _end(self, how: signal.Signals) -> None:
        if self._process:
            self._process.send_signal(how)
            self._process.wait()
            self._process = None


def main() -> None:
    parser = argparse.ArgumentParser(description="Run a throwaway Apache Kafka on loopback.")
    parser.add_argument("--port", type=int, default=19092)
    port = parser.parse_args().port
    if missing := [program for program in needed_programs() if not shutil.which(program)]:
        sys.exit(f"{' and '.join(missing)} not found: install Java 17 or newer, and Maven")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with contextlib.suppress(KeyboardInterrupt), Broker(port) as broker:
            print(
                f"Kafka {VERSION} is ready on {broker.address}. Ctrl-C stops it and deletes its data.",
                flush=True,
            )
            os.wait()
            sys.exit("Kafka stopped")
    except RuntimeError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
