"""The order of a change log. All the changes of one transaction bear the same time."""

import numpy as np

from monitor.counts.arrays import Ints, Keys

_REMEMBERED = 50_000  # changes, at the least
_LONGEST_TRANSACTION = 1_000_000
_MOST_REPEATS = 499  # of one id, so that all stay within their millisecond


class ChangeOrder:
    """The newest label wins, so each repeat of an id at one time is made two microseconds later than the last.

    The microsecond between is for a delete, which wins over a label of its time that is no longer remembered.
    """

    def __init__(self) -> None:
        self._recent: dict[int, int] = {}  # the repeats of each id and time
        self._older: dict[int, int] = {}
        self._last_time = -1

    def times(self, keys: Keys, ts: Ints) -> Ints:
        """Give it all the changes, in the log's order."""
        if not len(keys):
            return ts
        if len(self._recent) > (_LONGEST_TRANSACTION if ts[0] == self._last_time else _REMEMBERED):
            self._older, self._recent = self._recent, {}
        self._last_time = int(ts[-1])
        recent, older, repeats = self._recent, self._older, []
        for change in (keys ^ ts.astype(np.uint64)).tolist():
            recent[change] = count = recent.get(change, older.get(change, -1)) + 1
            repeats.append(count)
        later: Ints = ts + 2 * np.minimum(repeats, _MOST_REPEATS)
        return later
