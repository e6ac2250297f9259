"""Labels kept for predictions that have not been read."""

import numpy as np

from monitor.config.times import SECOND
from monitor.counts.arrays import Ints, Keys
from monitor.window.column import Allocator, Column
from monitor.window.groups import group, mix, within_limit
from monitor.window.label_columns import LABEL_COLUMNS, LabelColumns, blank, combine, select, stamp_time
from monitor.window.log import PAGE
from monitor.window.table import Matches, Table

_NO_MATCHES = Matches(np.zeros(0, np.intp), np.zeros(0, np.intp))


class WaitingLabels:
    """A label is *overdue* once predictions have been read well past its own time.

    That time is only a claim. So it is given up only once Kafka, too, has been read well past the label's arrival.
    """

    def __init__(self, allocate: Allocator = Column) -> None:
        flags = {"gone": np.bool_(False), "overdue": np.bool_(False)}
        self.table = Table({**LABEL_COLUMNS, **flags, "read_second": np.uint32(0)}, allocate)
        self.count = 0
        self.overdue = 0  # of those
        self._checked_to = 0  # any label before this time that is not yet overdue is in a marked page
        self._read_cutoff = 0

    def recount(self) -> None:
        """After the table was filled from a checkpoint."""
        rows = self.table.addresses(np.arange(self.table.tail, self.table.head))
        rows = rows[~self.table.read("gone", rows)]
        self.count, self.overdue = len(rows), int(self.table.read("overdue", rows).sum())

    def find(self, keys: Keys) -> Matches:
        if not self.count:
            return _NO_MATCHES
        matches = self.table.find(keys)
        return matches.where(~self.table.read("gone", matches.address))

    def add(self, keys: Keys, verdicts: LabelColumns, most_an_id: int | None, read_second: Ints | None = None) -> int:
        """An id's labels are combined into one. With `most_an_id`, only those of one time are.

        Returns how many were past that limit, and are not kept.
        """
        if not len(keys):
            return 0
        groups = group(keys if most_an_id is None else mix(keys, stamp_time(verdicts["label"])))
        keys, verdicts = keys[groups.first], combine(blank(len(groups.first)), groups.of_row, verdicts)
        times, latest_read = stamp_time(verdicts["label"]), np.zeros(len(keys), np.uint32)
        if read_second is not None:
            np.maximum.at(latest_read, groups.of_row, read_second)

        known = same_id = self.find(keys)
        if most_an_id is not None:
            known = known.where(stamp_time(self.table.read("label", known.address)) == times[known.asked])
        standing, later = read_verdicts(self.table, known.address), select(verdicts, known.asked)
        combined = combine(standing, np.arange(len(known)), later)
        self.table.patch(known.address, {**_timed(combined), "read_second": latest_read[known.asked]})

        new = unknown = np.delete(np.arange(len(keys)), known.asked)
        if most_an_id is not None:
            new = new[within_limit(keys[new], np.bincount(same_id.asked, minlength=len(keys))[new], most_an_id)]
        self.table.insert({"key": keys[new], "read_second": latest_read[new], **_timed(select(verdicts, new))})
        self.count += len(new)
        self._checked_to = min(self._checked_to, int(times.min()))
        return len(unknown) - len(new)

    def remove(self, addresses: Ints) -> None:
        if len(addresses):
            addresses = addresses[group(addresses).first]
            self.table.patch(addresses, {"gone": True})
            self.count -= len(addresses)
            self.overdue -= int(self.table.read("overdue", addresses).sum())

    def give_up(self, cutoff: int, read_cutoff: int, most_rows: int) -> int:
        """Let go of labels whose own times, and times of reading, are at or before these. Return how many."""
        table = self.table
        if len(table) < PAGE and not self.count and not table.marked:
            return 0
        if self._checked_to <= cutoff:  # only once, or the same oldest pages would be visited without end
            table.mark(self._checked_to // SECOND, cutoff // SECOND + 1)
        if self.overdue and read_cutoff > self._read_cutoff:
            table.mark(0, cutoff // SECOND + 1)
        self._checked_to, self._read_cutoff = cutoff + 1, read_cutoff
        rows = table.visit(most_rows)
        rows = rows[~table.read("gone", rows) & (stamp_time(table.read("label", rows)) <= cutoff)]
        lost = table.read("read_second", rows) <= read_cutoff // SECOND
        self.remove(rows[lost])
        if len(newly_overdue := rows[~lost & ~table.read("overdue", rows)]):
            table.patch(newly_overdue, {"overdue": True})
            self.overdue += len(newly_overdue)
        if not table.marked:
            table.reclaim(2 * self.count, lambda addresses: ~table.read("gone", addresses))
        return int(lost.sum())


def read_verdicts(table: Table, addresses: Ints) -> LabelColumns:
    return {name: table.read(name, addresses) for name in LABEL_COLUMNS if name == "label" or name in table.columns}


def _timed(verdicts: LabelColumns) -> LabelColumns:
    return {**verdicts, "second": stamp_time(verdicts["label"]) // SECOND}
