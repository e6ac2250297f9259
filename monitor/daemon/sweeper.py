"""A thread for the work that grows with the number of series, so that reading need not wait for it."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")

_LONGEST_PAUSE_SECONDS = 0.03


class Sweeper:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "sweeper")  # it ends when this is collected

    def run(self, work: Callable[[], T], meanwhile: Callable[[], bool]) -> T:
        """Do the work and, if it takes long, call `meanwhile` again and again: at once if it returned True.

        The two must share no state.
        """
        result, busy = self._thread.submit(work), False
        try:
            while not wait([result], 0 if busy else _LONGEST_PAUSE_SECONDS).done:
                busy = meanwhile()
        finally:
            wait([result])
        return result.result()
