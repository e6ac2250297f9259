"""What the page remembers from sweep to sweep. It is bounded, and begins afresh with the process."""

from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np
from msgspec import Struct

from monitor.config.times import SECOND
from monitor.counts.arrays import Array
from monitor.counts.cohorts import SIDES
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.announcements import Announcements
from monitor.engine.decider import Decider
from monitor.engine.messages import AlertMessage
from monitor.engine.model_counts import SLICE
from monitor.engine.model_state import ModelState
from monitor.engine.thresholds import Owner
from monitor.page.outcome_history import OutcomeHistory
from monitor.window.cohorts import cohort_width
from monitor.window.counted import CLASSES, Counted, merge_unobservable
from monitor.window.spans import tuned_span
from monitor.window.tally import Tally
from monitor.window.zones import silence_as_negatives

_MOST_CHANGES = 500  # of each version and decision
_MOST_ALERTS = 2000  # firings and resolutions, in all


class ThresholdChange(Struct, frozen=True):
    at: int
    threshold: float
    recommended: float


@dataclass(frozen=True)
class VersionHistory:
    """One version and decision. Settled predictions count at the threshold that was in force when they were made."""

    outcomes: OutcomeHistory = field(default_factory=OutcomeHistory.empty)
    settled_to: int = 0
    changes: tuple[ThresholdChange, ...] = ()
    moved_at: int = 0  # when the threshold in force last changed


class PageHistory:
    def __init__(self) -> None:
        self.records: dict[Owner, VersionHistory] = {}
        self.alerts: deque[AlertMessage] = deque(maxlen=_MOST_ALERTS)
        self._noted = Announcements()

    def note(self, engine: Decider) -> None:
        """Call it after a sweep."""
        assert engine.now is not None
        records = {}
        for owner, threshold in engine.thresholds.states.items():
            state, record = engine.models[owner.model], self.records.get(owner, VersionHistory())
            if owner.version in state.ledger.catalogue.versions:
                records[owner] = _with_outcomes(_with_change(record, threshold, engine.now), state, owner, engine.now)
        self.records = records
        self._noted.confirm(news := self._noted.due(engine.alerts, engine.now))
        self.alerts += news


def _with_change(record: VersionHistory, threshold: ThresholdState, now: int) -> VersionHistory:
    change = ThresholdChange(now, threshold.threshold, threshold.recommended)
    if not record.changes:
        return replace(record, changes=(change,))
    last = record.changes[-1]
    if (last.threshold, last.recommended) == (change.threshold, change.recommended):
        return record
    moved_at = record.moved_at if last.threshold == change.threshold else now
    return replace(record, changes=(*record.changes[1 - _MOST_CHANGES :], change), moved_at=moved_at)


def _with_outcomes(record: VersionHistory, state: ModelState, owner: Owner, now: int) -> VersionHistory:
    """The engine's counts are at today's threshold, so rows made before it moved are recounted as they settle."""
    model, series = state.model, state.ledger.catalogue.versions[owner.version]
    width, tuned = cohort_width(model), tuned_span(model, now)
    held_from, settled_to, moved_at = (
        -(-tuned.start // width) * width,
        tuned.end // width * width,
        -(-record.moved_at // width) * width,
    )

    def by_class(cells: Array) -> Array:
        return merge_unobservable(silence_as_negatives(cells, cells) if model.missing_labels == "negative" else cells)

    outcomes = record.outcomes.part(slice(record.outcomes.starts.searchsorted(record.settled_to)))
    newly_settled = range(max(record.settled_to, held_from), min(settled_to, moved_at), width)
    if newly_settled:
        sums = _recount(state, series, newly_settled, record.changes).read(0, slice(None))
        outcomes = outcomes.then(
            OutcomeHistory(np.array(newly_settled), sums.map(lambda cells: by_class(cells.T).T), width)
        )
    start = max(held_from, min(settled_to, moved_at))
    cohorts = state.windows.sides[owner.decision].cohorts(series, start, tuned_span(model, now, "recent").end, by_class)
    outcomes = outcomes.then(OutcomeHistory(cohorts.starts, cohorts.sums, width))
    return replace(record, outcomes=outcomes.bounded(held_from), settled_to=settled_to)


def _recount(state: ModelState, series: int, starts: range, changes: tuple[ThresholdChange, ...]) -> Tally:
    table, tally = state.ledger.table, Tally(len(starts), len(SIDES), CLASSES)
    times, thresholds = [change.at for change in changes[1:]], [change.threshold for change in changes]
    for addresses in table.between(starts.start // SECOND, starts.stop // SECOND, SLICE):
        own = addresses[table.read("series", addresses) == series]
        rows = Counted(state.ledger, own)
        made_at = rows.second * SECOND
        side = table.read("score", own) >= np.take(thresholds, np.searchsorted(times, made_at, "right"))
        cells = ((made_at - starts.start) // starts.step * len(SIDES) + side) * CLASSES + rows.kind
        tally.add(np.zeros_like(cells), cells, np.ones_like(cells), rows.weight_sums)
    return tally
