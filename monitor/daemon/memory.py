"""The process's memory: how much the state may take, and how often garbage is collected."""

import ctypes
import gc
import os
import sys
import time
from pathlib import Path

from monitor.config.root import Limits
from monitor.engine.counter import Counter
from monitor.kafka.source import MemoryPressure

_NEAR = 0.85
_RELEASE_EVERY = 10.0  # seconds
_BESIDES_STATE = 400 << 20  # the interpreter, Kafka's buffers and a checkpoint on its way to disk
_CONTAINER_LIMITS = (Path("/sys/fs/cgroup/memory.max"), Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"))


class Budget:
    def __init__(self, limits: Limits) -> None:
        self.memory = limits.memory or _available_memory()
        self._waiting_labels = limits.waiting_labels
        self._released_at = time.monotonic()

    def release_unused(self) -> None:
        """Now and then. After a backlog or a sweep of many series, glibc keeps what was freed until it is asked."""
        if time.monotonic() - self._released_at > _RELEASE_EVERY:
            gc.collect()
            if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
                trim(0)
            self._released_at = time.monotonic()

    def pressure(self, counter: Counter) -> MemoryPressure:
        used = counter.nbytes
        if used >= self.memory:
            return MemoryPressure.NONE
        waiting = sum(counts.ledger.waiting.count for counts in counter.models.values())
        tight = used >= _NEAR * self.memory or waiting >= self._waiting_labels
        return MemoryPressure.TIGHT if tight else MemoryPressure.AMPLE

    def shortage(self, counter: Counter) -> str:
        return (
            f"the state takes {counter.nbytes:,} bytes of memory and limits.memory is {self.memory:,}; "
            "raise it and send SIGHUP, or shorten the windows"
        )


def collect_garbage_rarely() -> None:
    """A poll makes thousands of objects, which would have the collector walk all others often."""
    gc.freeze()
    gc.set_threshold(100_000)


def _available_memory() -> int:
    """Most of what the machine has, or the container if that is less."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    for path in _CONTAINER_LIMITS:
        if path.exists() and (text := path.read_text().strip()).isdecimal():
            total = min(total, int(text))
    return max(int(total * 0.9) - _BESIDES_STATE, total // 4)
