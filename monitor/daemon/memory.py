"""Whether the state has room for more."""

import os
from pathlib import Path

from monitor.config.root import Limits
from monitor.engine.engine import Engine
from monitor.kafka.source import MemoryPressure

_NEAR = 0.85
_BESIDES_STATE = 400 << 20  # the interpreter, Kafka's buffers and a checkpoint on its way to disk
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.memory = limits.memory or _available_memory()
        self._waiting_labels = limits.waiting_labels

    def room(self, engine: Engine) -> MemoryPressure:
        used = engine.counter.nbytes
        if used >= self.memory:
            return MemoryPressure.NONE
        waiting = sum(watch.ledger.waiting.count for watch in engine.watches.values())
        return (
            MemoryPressure.TIGHT
            if used >= _NEAR * self.memory or waiting >= self._waiting_labels
            else MemoryPressure.AMPLE
        )

    def shortage(self, engine: Engine) -> str:
        return (
            f"the state takes {engine.counter.nbytes:,} bytes of memory and limits.memory is {self.memory:,}; "
            "raise it and send SIGHUP, or shorten the windows"
        )


def _available_memory() -> int:
    """Most of what the machine has, or the container if that is less."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in _CONTAINER_LIMITS:
        if path.exists() and (text := path.read_text().strip()).isdecimal():
            total = min(total, int(text))
    return max(int(total * 0.9) - _BESIDES_STATE, total // 4)
