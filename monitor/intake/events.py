"""Found columns to events, by every layout that reads the same messages."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.intake.batch import Batch, Reading
from monitor.intake.found import Found
from monitor.intake.mapping import Mapper
from monitor.intake.rejections import RejectedRows, Rejections
from monitor.intake.rows import NO_SCORE_OR_LABEL, RowReader


class EventReader:
    """Give it what was found for its `picks`. A message is filtered if no layout accepts or rejects any of it."""

    def __init__(self, config: Config, layouts: Sequence[Layout]) -> None:
        self._readers = [RowReader(config, layout) for layout in layouts]
        self.mappers = [
            Mapper(layout, reader.fields, config.limits.message_rows)
            for layout, reader in zip(layouts, self._readers, strict=True)
        ]
        self.picks = list(dict.fromkeys(pick for mapper in self.mappers for pick in mapper.picks))

    def read(self, found: Found, wall_clock: int) -> Reading:
        """Rejections and `newest` are by message. A fault that several layouts find is given once."""
        batches: list[Batch] = []
        faults: list[tuple[object, RejectedRows]] = []
        newest = np.full(found.count, -1)
        for mapper, reader in zip(self.mappers, self._readers, strict=True):
            rows, lost = mapper.rows(found)
            reading = reader.read(rows, wall_clock)
            batches.append(reading.batch)
            for group in (lost + rows.by_message(reading.rejections)).groups:
                fault = group.reason, None if group.reason == NO_SCORE_OR_LABEL else mapper.sources.get(group.field)
                for earlier in [earlier for same, earlier in faults if same == fault]:
                    group = group.without(earlier)
                faults.append((fault, group))
            if rows.origin is None:
                np.maximum(newest, reading.newest, out=newest)
            else:
                np.maximum.at(newest, rows.origin, reading.newest)

        passed_over = newest < 0
        for _, group in faults:
            passed_over[group.indexes] = False
        batch = replace(Batch.joined(batches), filtered=int(np.count_nonzero(passed_over)))
        return Reading(batch, Rejections(group for _, group in faults), newest)
