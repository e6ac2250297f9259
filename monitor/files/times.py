"""What only the whole of some files shows about their times."""

from collections import Counter

import numpy as np

from monitor.config.root import Config
from monitor.config.times import format_duration, format_time
from monitor.errors import MonitorError
from monitor.files.chunk import Chunk
from monitor.files.layouts import FilePlan
from monitor.files.reader import place_name
from monitor.files.source import Source
from monitor.intake.batch import ReadResult
from monitor.intake.dates import AFTER_THE_1970S, NO_EPOCHS

_NEARLY_ALL = 0.9  # seconds that count from 0 pass through the numbers that are dates, but do not stay there
_MOST_STRAYS = 100
_STRAY_SHARE = 0.15


class TimeCheck:
    """Give it every chunk with `add`."""

    def __init__(self) -> None:
        self.untimed: list[str] = []  # the files of labels that have no time
        self._rows = 0
        self._newest: list[tuple[int, int, Source]] = []  # the latest rows' times and places, the latest first
        self._events = Counter[tuple[str, str]]()  # by argument and kind of event
        self._mistaken = Counter[tuple[str, str, range]]()
        self._in_1970: str | None = None

    def add(self, source: Source, plan: FilePlan, chunk: Chunk, reading: ReadResult) -> None:
        if plan.untimed and chunk.found.count:
            self.untimed += [source.argument] * (source.argument not in self.untimed)
            return
        rows = np.flatnonzero(reading.newest >= 0)
        self._rows += len(rows)
        if len(rows) > _MOST_STRAYS:
            rows = rows[np.argpartition(-reading.newest[rows], _MOST_STRAYS)[: _MOST_STRAYS + 1]]
        self._newest += [(int(reading.newest[row]), chunk.places[row], source) for row in rows.tolist()]
        self._newest = sorted(self._newest, key=lambda row: -row[0])[: _MOST_STRAYS + 1]
        if any(layout.time_format for layout in plan.layouts):
            return
        for kind, ts in (("predictions", reading.batch.predictions.ts), ("labels", reading.batch.labels.ts)):
            self._events[source.argument, kind] += len(ts)
            for span in NO_EPOCHS:
                self._mistaken[source.argument, kind, span] += int(((ts >= span.start) & (ts < span.stop)).sum())
            if (ts < AFTER_THE_1970S).any():
                self._in_1970 = source.name

    def refuse_mistaken_epochs(self) -> None:
        for (argument, kind, span), count in self._mistaken.items():
            if count > _NEARLY_ALL * self._events[argument, kind]:
                what, fitting = NO_EPOCHS[span]
                raise MonitorError(
                    f"{argument}: the times of its {kind} look like {what}, and as epochs are in "
                    f"{format_time(span.start)[:4]}; give --time-format {fitting}, or epoch if that is meant"
                )

    def warnings(self, config: Config, *, ends_at_newest: bool) -> dict[str, str]:
        """Messages, by name."""
        found = {}
        if self.untimed:
            found["untimed_labels"] = (
                f"{', '.join(self.untimed)}: the labels have no time, so each is taken as known when its prediction "
                "was made, and the backtest is optimistic. If there is a time, name it with --field ts=COLUMN"
            )
        if self._in_1970:
            found["times_in_1970"] = (
                f"{self._in_1970}: some times are in the 1970s. If they are day numbers or dates in digits, give "
                "--time-format; if they are seconds from some start, --time-format epoch"
            )
        reach = min(model.horizon + max(model.windows) for model in config.models.values())
        for count in range(1, min(len(self._newest), int(_STRAY_SHARE * self._rows) + 1) if ends_at_newest else 0):
            (time, place, source), (before, *_) = self._newest[count - 1 : count + 1]
            if time - before > reach:
                found["stray_times"] = (
                    f"{place_name(source, place)}{f' and {count - 1} more' * (count > 1)}: {format_time(time)} is "
                    f"{format_duration(time - before)} after all the other rows, which have left the windows by then. "
                    f"Correct it, or give --until {format_time(before)}"
                )
        return found
