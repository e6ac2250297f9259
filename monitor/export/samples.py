"""Samples in Prometheus's text format."""

import zlib
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache

from prometheus_client import generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.registry import Collector

PREFIX = "threshold_monitor_"

_ESCAPES = str.maketrans({"\\": r"\\", "\n": r"\n", '"': r"\""})  # all that the text format has for a label's value
_PIECE = 1 << 17  # bytes


class Samples:
    """Samples gathered into families. A name that ends in `_total` is a counter, and any other a gauge.

    The client library writes each family's heading. It would spell out every sample's labels afresh, which takes
    five times as long as keeping each set's spelling, so the samples' lines are written here.

    Thousands of segments make tens of megabytes of like lines, so a long family is kept in compressed pieces.
    """

    def __init__(self, descriptions: Mapping[str, str]) -> None:
        self._descriptions = descriptions
        self._families: dict[str, bytearray] = {}  # each one's last lines
        self._pieces: dict[str, list[bytes]] = {}  # and those before

    def add(self, name: str, labels: dict[str, str], value: float | None, more: str = "") -> None:
        self.add_each(labels, [(name, value)], more)

    def add_each(self, labels: dict[str, str], values: Iterable[tuple[str, float | None]], more: str = "") -> None:
        """Samples of several families, by name, that share their labels.

        `more` are further labels, from `spell`. It is for those with too many values to keep each set's spelling.
        """
        spelled = spell(*labels.items())
        spelled = f"{{{spelled},{more}}}" if more else spelled and f"{{{spelled}}}"
        for name, value in values:
            if value is not None:
                family = self._families[name] if name in self._families else self._start(name)
                family += f"{PREFIX}{name}{spelled} {float(value)}\n".encode()
                if len(family) > _PIECE:
                    self._pieces.setdefault(name, []).append(zlib.compress(family, 1))
                    family.clear()

    def __iter__(self) -> Iterator[bytes]:
        """The text, a piece at a time."""
        for name, last_lines in self._families.items():
            yield from map(zlib.decompress, self._pieces.get(name, ()))
            yield bytes(last_lines)

    def render(self) -> bytes:
        return b"".join(self)

    def _start(self, name: str) -> bytearray:
        kind = "counter" if name.endswith("_total") else "gauge"
        description = self._descriptions[name.removeprefix("segment_")]
        heading = _Heading(Metric(PREFIX + name.removesuffix("_total"), description, kind))
        self._families[name] = bytearray(generate_latest(heading))
        return self._families[name]


class _Heading(Collector):
    def __init__(self, metric: Metric) -> None:
        self._metric = metric

    def collect(self) -> Iterable[Metric]:
        return [self._metric]


@lru_cache(maxsize=1 << 14)
def spell(*labels: tuple[str, str]) -> str:
    return ",".join(f'{name}="{value.translate(_ESCAPES)}"' for name, value in sorted(labels))
