"""Samples in Prometheus's text format."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from prometheus_client import generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

PREFIX = "threshold_monitor_"

_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})  # all that the text format has for a label's value


class Samples:
    """Samples gathered into families. A name that ends in `_total` is a counter, and any other a gauge.

    The client library writes each family's heading. It would spell out every sample's labels afresh, which takes
    five times as long as keeping each set's spelling, so the samples' lines are written here.
    """

    def __init__(self, descriptions: Mapping[str, str]) -> None:
        self._descriptions = descriptions
        self._lines: dict[str, list[str]] = {}

    def add(self, name: str, labels: dict[str, str], value: float | None) -> None:
        self.add_each(labels, [(name, value)])

    def add_each(self, labels: dict[str, str], values: Iterable[tuple[str, float | None]]) -> None:
        """Samples of several families, by name, that share their labels."""
        spelled = _spelled(tuple(labels.items()))
        for name, value in values:
            if value is not None:
                (self._lines.get(name) or self._start(name)).append(f"{PREFIX}{name}{spelled} {float(value)}\n")

    def render(self) -> bytes:
        return "".join(map("".join, self._lines.values())).encode()

    def _start(self, name: str) -> list[str]:
        kind = "counter" if name.endswith("_total") else "gauge"
        description = self._descriptions[name.removeprefix("segment_")]
        heading = _Heading(Metric(PREFIX + name.removesuffix("_total"), description, kind))
        self._lines[name] = [generate_latest(heading).decode()]
        return self._lines[name]


class _Heading(Collector):
    def __init__(self, metric: Metric) -> None:
        self._metric = metric

    def collect(self) -> Iterable[Metric]:
        return [self._metric]


@lru_cache(maxsize=1 << 17)
def _spelled(labels: tuple[tuple[str, str], ...]) -> str:
    pairs = ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in sorted(labels))
    return f"{{{pairs}}}" if labels else ""
