"""Batches in, counts out."""

import collections
from collections.abc import Iterator, Mapping

import numpy as np
from msgspec import Struct

from monitor.config.root import Config
from monitor.config.times import MINUTE
from monitor.counts.arrays import Ints
from monitor.decide.threshold_state import ThresholdStates
from monitor.engine.gap import Gap
from monitor.engine.model_counts import ModelCounts
from monitor.intake.batch import Batch, Coded, E
from monitor.window.column import Allocator, Column
from monitor.window.ledger import LedgerState

CLOCK_SKEW = MINUTE  # a now that is ahead by less just waits

ThresholdsByModel = Mapping[str, ThresholdStates]


class CounterState(Struct, frozen=True, kw_only=True):
    """What a counter knows besides its rows. It is stored, so add fields with defaults and rename none."""

    now: int | None = None
    accepted: dict[str, int] = {}
    rejected: dict[str, int] = {}
    gaps: list[Gap] = []
    models: Mapping[str, LedgerState] = {}


class Counter:
    """Give it batches with `ingest` and time with `move_to`. Counts are right once `slide` says that it is done."""

    def __init__(
        self, config: Config, rejected: collections.Counter[str] | None = None, allocate: Allocator = Column
    ) -> None:
        """`rejected` is for sharing the totals with whatever reads the input. `allocate` says where rows lie."""
        self.now: int | None = None
        self.rejected = collections.Counter[str]() if rejected is None else rejected
        self.accepted = collections.Counter[str]()  # each message once, however many models it names
        self.gaps: list[Gap] = []
        self.config, self._allocate = config, allocate
        self.models = {name: ModelCounts(model, config.limits, {}, allocate) for name, model in config.models.items()}

    @property
    def nbytes(self) -> int:
        return sum(counts.nbytes for counts in self.models.values())

    @property
    def rows_held(self) -> collections.Counter[str]:
        """The number of predictions, by model."""
        return collections.Counter({name: counts.windows.held for name, counts in self.models.items()})

    def configure(self, config: Config, thresholds: ThresholdsByModel, *, recount: bool = False) -> None:
        """Take up a configuration, and keep all the rows that it has a place for."""
        before, self.config, self.models = self.models, config, {}
        for name, model in config.models.items():
            counts = self.models[name] = before.get(name) or ModelCounts(model, config.limits, {}, self._allocate)
            changed = recount or name not in before or counts.model != model
            counts.ledger.configure(model, config.limits)
            counts.thresholds = thresholds[name]
            if changed:
                counts.recount(self.now)

    def count_at(self, thresholds: ThresholdsByModel, *, exactly: bool = False) -> None:
        """Count at these thresholds, which may leave work for `slide`. Counts that are to be added need `exactly`."""
        for name, counts in self.models.items():
            counts.thresholds = thresholds[name]
            if not counts.fits_thresholds(exactly=exactly):
                counts.recount(self.now)

    def note_gap(self, gap: Gap) -> None:
        """Predictions whose labels may have fallen in the gap must not turn negative."""
        self.gaps.append(gap)
        for name in self.config.models_of(gap.topic) if gap.of_labels else ():
            ledger = self.models[name].ledger
            spans = [*ledger.unheard, (gap.start - ledger.model.horizon, gap.end)]
            ledger.unheard = [(start, end) for start, end in spans if end > ledger.floor]
            if ledger.model.missing_labels == "negative":
                self.models[name].recount(self.now)

    def ingest(self, batch: Batch) -> dict[str, str]:
        """Return, by model, what a limit made it reject or drop."""
        predictions, labels, losses = batch.predictions, batch.labels, {}
        duplicate, refused = np.zeros((2, len(predictions)), np.bool_)
        for name, rows, own in _by_model(predictions):
            counts = self.models[name]
            displaced, admission = counts.make_room(own), counts.add_predictions(own)
            duplicate[rows] |= admission.duplicate
            refused[rows] |= admission.refused
            if displaced or np.count_nonzero(admission.refused):
                losses[name] = _describe_loss(counts, own.version[admission.refused], displaced)
        for name, _, own_labels in _by_model(labels):
            self.models[name].add_labels(own_labels)
        self.accepted.update(
            predictions=len(predictions) - int(np.count_nonzero(duplicate | refused)),
            duplicates=int(np.count_nonzero(duplicate)),
            labels=len(labels),
            filtered=batch.filtered,
        )
        if over_limit := int(np.count_nonzero(refused)):
            self.rejected["over_limit"] += over_limit
        return losses

    def note_read(self, read_to: int, read_through: int = 0, *, final: bool = False) -> None:
        """All input has been read up to this event time, so labels that still lack a prediction may be given up.

        `read_through` is on the wall clock: all that reached Kafka before then has been read.

        A model's silence does not show that its predictions have been read, since their producer may be stuck.
        So labels keep waiting through it, unless this time is `final`.
        """
        for counts in self.models.values():
            counts.ledger.read_through = read_through
            counts.ledger.predictions_read_to = read_to if final else min(read_to, counts.ledger.newest_prediction)

    def move_to(self, now: int) -> None:
        """Move the windows, but never back. That may leave work for `slide`."""
        self.now = max(now, self.now or 0)
        for counts in self.models.values():
            counts.windows.advance(self.now)

    def slide(self) -> bool:
        """Do one slice of the work that is due. True when none is left."""
        return all(counts.slide() for counts in self.models.values())

    def snapshot(self) -> CounterState:
        """The rows are not in it: a checkpoint appends them to files, and a cluster has them in a topic."""
        return CounterState(
            now=self.now,
            accepted=dict(self.accepted),
            rejected=dict(self.rejected),
            gaps=list(self.gaps),
            models={name: counts.ledger.snapshot() for name, counts in self.models.items()},
        )

    def restore(self, state: CounterState, wall_clock: int | None = None) -> None:
        """Go on from a snapshot, and count the ledgers' rows afresh. A now ahead of `wall_clock` is put back."""
        self.now, self.gaps = state.now, list(state.gaps)
        self.restore_totals(state)
        for name in state.models.keys() & self.models.keys():
            self.models[name].ledger.restore(state.models[name])
        if wall_clock is not None and (self.now or 0) > wall_clock + CLOCK_SKEW:
            newest = max(counts.ledger.newest_prediction for counts in self.models.values())
            self.now = min(newest or wall_clock, wall_clock)
            for counts in self.models.values():
                counts.ledger.rewind(self.now)
        for counts in self.models.values():
            counts.recount(self.now)

    def restore_totals(self, state: CounterState) -> None:
        """If the rows come back through `ingest`, call this after them, so that none is counted twice."""
        for totals, saved in ((self.accepted, state.accepted), (self.rejected, state.rejected)):
            totals.clear()
            totals.update(saved)
        for name in state.models.keys() & self.models.keys():
            self.models[name].ledger.restore_totals(state.models[name])


def _describe_loss(counts: ModelCounts, refused: Coded[str], displaced: list[str]) -> str:
    catalogue = counts.ledger.catalogue
    too_many = f"it has more than limits.versions ({catalogue.limits.versions}), so the predictions of"
    if displaced:
        return f"{too_many} its smallest, such as {displaced[0]!r}, were dropped for newer ones"
    if counts.model.pool_versions or refused.at(0) in catalogue.versions:
        return f"an id has more than limits.recurrences ({catalogue.limits.recurrences}) predictions; more are rejected"
    return f"{too_many} {refused.at(0)!r} are rejected"


def _by_model(events: E) -> Iterator[tuple[str, Ints | slice, E]]:
    """Each model that some of the events name, with their places and those events."""
    models, codes_of = events.models, collections.defaultdict(list)
    for code in (used := np.bincount(models.codes).nonzero()[0].tolist()):
        for name in models.values[code]:
            codes_of[name].append(code)
    for name, codes in codes_of.items():
        if len(set(codes)) == len(used):
            yield name, slice(None), events
            continue
        named = np.zeros(len(models.values), np.bool_)
        named[codes] = True
        yield name, (rows := named.take(models.codes).nonzero()[0]), events[rows]
