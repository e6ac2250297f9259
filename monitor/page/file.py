"""The page as one file that opens offline."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import msgspec

from monitor.engine.backtest import Backtest
from monitor.engine.decider import Decider
from monitor.errors import MonitorError
from monitor.page.data import build_exhibit
from monitor.page.documents import documents
from monitor.page.history import History
from monitor.page.shell import offline_shell


def write_page(path: Path, named: Mapping[str, Callable[[], object]]) -> None:
    shell = offline_shell({name: msgspec.json.encode(make()) for name, make in named.items()})
    try:
        path.write_bytes(shell.html.encode())
    except OSError as error:
        raise MonitorError(f"--html {path}: {error.strerror}") from None


class ReplayPage:
    def __init__(self, path: Path) -> None:
        if not path.parent.is_dir():  # better known before a long replay than after it
            raise MonitorError(f"--html {path}: No such directory")
        self._path, self._history = path, History()

    def note(self, engine: Decider) -> None:
        """Call it after each sweep."""
        self._history.note(engine)

    def write(self, engine: Decider, backtests: Sequence[Backtest]) -> None:
        write_page(self._path, documents(build_exhibit(engine, self._history), "replay", backtests))
