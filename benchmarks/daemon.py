"""`threshold-monitor run` in a process of its own, driven by configuration and HTTP alone."""

import json
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

from benchmarks.errors import BenchmarkError
from benchmarks.inputs import Inputs
from benchmarks.peers.job import THRESHOLD
from benchmarks.process import Child, python
from benchmarks.traffic import NESTED_AT
from tests.servers.broker import free_port

SWEEP_SECONDS = 5
MODEL = {"threshold": THRESHOLD, "horizon": "1d", "windows": ["1d", "7d"], "bucket": "1h", "segments": ["region"]}

_FIELDS = ["id", "score", "label", "ts", "model", "version", "region"]
_PATIENCE_SECONDS = 3600


def configuration(inputs: Inputs, folder: Path, client: str, nested: bool) -> dict[str, Any]:
    """It shares no state, group or output topic with any other run."""
    name = uuid.uuid4().hex
    fields = {field: f"{NESTED_AT}.{field}" for field in _FIELDS} if nested else {}
    return {
        "kafka": {"brokers": [inputs.broker], "client": client, "group": name, "thresholds_topic": name},
        "inputs": [{"topic": topic, "fields": fields} for topic in (inputs.predictions, inputs.labels)],
        "http": {"listen": f"127.0.0.1:{free_port()}"},
        "state_dir": str(folder / name),
        "sweep_every": f"{SWEEP_SECONDS}s",
        "models": {"fraud": MODEL},
    }


class Daemon(Child):
    def __init__(
        self,
        inputs: Inputs,
        folder: Path,
        client: str = "confluent-kafka",
        nested: bool = False,
        module: str = "monitor",
        **settings: Any,
    ) -> None:
        config, file = configuration(inputs, folder, client, nested) | settings, folder / "config.yaml"
        file.write_text(json.dumps(config))
        self.url = f"http://{config['http']['listen']}"
        self._opener = build_opener(ProxyHandler({}))
        super().__init__(python(module, "run", "--config", file))

    def get(self, path: str) -> str:
        with self._opener.open(self.url + path, timeout=30) as response:
            return response.read().decode()

    def await_answer(self, path: str, wanted: Callable[[str], bool] = bool) -> str:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while time.monotonic() < deadline:
            self.check_alive()
            try:
                if wanted(answer := self.get(path)):
                    return answer
            except OSError:  # not listening yet, or 503
                pass
            time.sleep(0.2)
        raise BenchmarkError(f"{path} did not give the awaited answer in {_PATIENCE_SECONDS} s")

    def await_report(self, events: int) -> dict[str, Any]:
        """The first report that counts this many events."""

        def complete(answer: str) -> bool:
            counts = json.loads(answer)["input"]
            if counts["rejected"] or counts["duplicates"]:
                raise BenchmarkError(f"the daemon did not accept every message: {counts}")
            return counts["predictions"] + counts["labels"] >= events

        return json.loads(self.await_answer("/api/report", complete))
