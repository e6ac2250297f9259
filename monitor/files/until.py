"""Which rows of a file lie past `--until`, even among those that are too faulty to become events."""

from collections.abc import Sequence

import numpy as np

from monitor.counts.arrays import Mask
from monitor.intake import values
from monitor.intake.found import Found
from monitor.intake.mapping import Mapper


def later_than(until: int, mappers: Sequence[Mapper], found: Found) -> Mask:
    """By message: whether all its rows have a time that can be read, and is later."""
    late, early = np.zeros((2, found.count), np.bool_)
    for mapper in mappers:
        rows, _ = mapper.rows(found)
        ts, label_ts = (values.times(rows.column(field)) for field in ("ts", "label_ts"))
        is_late = np.where(ts == values.ABSENT_TIME, label_ts, ts) > until
        messages = np.arange(rows.count) if rows.origin is None else rows.origin
        late[messages[is_late]], early[messages[~is_late]] = True, True
    only_late: Mask = late & ~early
    return only_late
