"""What following the recommendations would have given, beside a fixed threshold and the best one in hindsight."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from monitor.config.policy import Objective, Policy
from monitor.config.times import DAY, SECOND, parse_time
from monitor.counts.arrays import Floats, Ints
from monitor.counts.cohorts import FLAGGED
from monitor.counts.confusion import defined
from monitor.counts.curve import Curve
from monitor.counts.histogram import NEGATIVES, UNLABELLED
from monitor.counts.point import Point
from monitor.counts.traffic import Traffic
from monitor.engine.messages import ThresholdMessage
from monitor.engine.model_counts import SLICE
from monitor.engine.model_state import ModelState
from monitor.engine.owner import Owner
from monitor.labels.estimate import Basis, Estimate, estimate_whole
from monitor.labels.warnings import NO_AMOUNTS
from monitor.window.counted import CLASSES, UNOBSERVABLE, Counted, merge_unobservable
from monitor.window.ledger import segment_column
from monitor.window.series import Series
from monitor.window.spans import tuned_span
from monitor.window.tally import Tally
from monitor.window.zones import silence_as_negatives


class Outcome(Point, frozen=True, kw_only=True):
    value: float | None  # of the objective


class Backtest(Struct, frozen=True, kw_only=True):
    """One version and decision, over all its predictions."""

    model: str
    version: str | None
    decision: str
    objective: Objective  # cost, if the model has costs
    predictions: int
    unlabelled: int
    changes: int  # of the recommendation, and of its segments'
    followed: Outcome  # it has no one threshold
    fixed: Outcome  # at the configured threshold
    hindsight: Outcome | None  # at the best single threshold that meets the constraints
    basis: Basis
    doubt: str | None  # why there are no ratios or costs


class _Track:
    """The recommendations for one version and decision, over time."""

    def __init__(self, number: int, policy: Policy, *, of_segment: bool = False) -> None:
        self.number, self.policy = number, policy
        self._times: list[int] = []  # of the changes
        self._thresholds = [np.nan if of_segment else policy.threshold]  # before the first change, and after each
        self.segments: dict[str, _Track] = {}  # by value of `thresholds_by`; NaN while one follows its version
        self.first, self.last = np.inf, -np.inf  # the seconds of the predictions that it has judged

    @property
    def changes(self) -> int:
        return len(self._times) + sum(each.changes for each in self.segments.values())

    def note(self, at: int, recommended: float) -> None:
        if recommended != self._thresholds[-1]:
            self._times.append(at)
            self._thresholds.append(recommended)

    def thresholds_at(self, times: Ints) -> Floats:
        first = bisect_right(self._times, int(times.min()))  # the older changes need not be copied
        return np.take(self._thresholds[first:], np.searchsorted(self._times[first:], times, "right"))


class Scorecard:
    """One model's predictions, each counted once, when its label can no longer change."""

    def __init__(self, name: str, watch: ModelState) -> None:
        self._name, self._watch, self._ledger, self._model = name, watch, watch.ledger, watch.model
        self._grid = watch.windows.grid  # every configured threshold is one of its edges
        self._counted_to = 0  # in seconds
        self._tally = Tally(2, CLASSES, len(self._grid.edges))  # [side, class, bin], for each track
        self._tracks: dict[tuple[str, str], _Track] = {}  # by version and decision
        watch.counts.before_sliding = lambda: self._count_to(self._ledger.floor)

    def note(self, message: ThresholdMessage) -> None:
        track = self._track(message.version or "", message.decision)
        if value := Owner.of(message).value:
            track = track.segments.setdefault(value, _Track(track.number, track.policy, of_segment=True))
        track.note(parse_time(message.at), message.recommended)

    def finish(self, now: int) -> Iterator[Backtest]:
        """Where silence means a negative, unsettled rows would lack their negatives, so they are left out."""
        self._count_to(tuned_span(self._model, now).end if self._model.missing_labels == "negative" else now + SECOND)
        for version in sorted({version for version, _ in self._tracks}):
            for decision in self._model.decision_names:
                yield self._result(version, decision, now)

    def _track(self, version: str, decision: str) -> _Track:
        if (version, decision) not in self._tracks:
            self._tracks[version, decision] = _Track(len(self._tracks), self._model.policy(version, decision))
        return self._tracks[version, decision]

    def _count_to(self, end: int) -> None:
        start, self._counted_to = self._counted_to, max(self._counted_to, end // SECOND)
        if start == self._counted_to:
            return
        for addresses in self._ledger.table.between(start, self._counted_to, SLICE):
            numbers = self._ledger.table.read("series", addresses)
            for series, number in self._ledger.catalogue.numbers.items():
                if not series.field and len(own := addresses[numbers == number]):
                    self._count(series.version, own)

    def _count(self, version: str, addresses: Ints) -> None:
        rows, scores = Counted(self._ledger, addresses), self._ledger.table.read("score", addresses)
        kind, bins, field = rows.kind, self._grid.bins(scores), self._model.thresholds_by or ""
        if self._model.missing_labels == "negative":
            for outage in self._watch.label_history.outages:  # the labels that did come would all be positive
                kind = np.where(outage.touches(rows.second * SECOND, rows.second * SECOND + 1), UNOBSERVABLE, kind)
        for decision in self._model.decision_names:
            track = self._track(version, decision)
            track.first, track.last = min(track.first, rows.second.min()), max(track.last, rows.second.max())
            thresholds = track.thresholds_at(rows.second * SECOND)
            for value, own in track.segments.items():
                number = self._ledger.catalogue.numbers.get(Series(version, field, value))
                if number and (chosen := self._ledger.table.read(segment_column(field), addresses) == number).any():
                    of_segment = own.thresholds_at(rows.second[chosen] * SECOND)
                    thresholds[chosen] = np.where(np.isnan(of_segment), thresholds[chosen], of_segment)
            side = scores >= thresholds
            cells = (side * CLASSES + kind) * len(self._grid.edges) + bins
            self._tally.add(np.full(len(cells), track.number), cells, np.ones_like(cells), rows.sums)

    def _result(self, version: str, decision: str, now: int) -> Backtest:
        track = self._track(version, decision)
        policy, sums = _judged(track.policy), self._tally.read(track.number, slice(None))
        heard = sums.rows[:, NEGATIVES].sum(axis=0)
        if self._model.missing_labels == "negative":
            sums = sums.map(lambda cells: silence_as_negatives(*[cells.swapaxes(0, 1)] * 2).swapaxes(0, 1))
        by_side = sums.map(lambda cells: merge_unobservable(cells.swapaxes(0, 1)))  # [class, side, bin]
        counts = self._grid.histogram(by_side.map(lambda cells: cells.sum(axis=1)))
        edge, labelling = counts.edge(policy.threshold), self._watch.labels(decision, now).labelling
        by_score = estimate_whole(counts, edge, labelling, np.array([heard[:edge].sum(), heard[edge:].sum()]))
        followed = by_score.regrouped(counts, by_side)
        by_bin, days = counts.rows.sum(axis=0), max(float(track.last - track.first) * SECOND / DAY, 1)
        traffic = Traffic(counts.edges, by_bin, by_bin, days)
        curve, lacks_amounts = Curve(by_score.histogram, policy, traffic), by_score.lacks_amounts(policy)
        choice = curve.choose() if counts.weights[:UNLABELLED].any() and by_score.usable and not lacks_amounts else None
        return Backtest(
            model=self._name,
            version=version or None,
            decision=decision,
            objective=policy.objective,
            predictions=int(counts.rows.sum()),
            unlabelled=int(counts.rows[UNLABELLED].sum()),
            changes=track.changes,
            followed=replace(_outcome(followed, policy, FLAGGED), threshold=None),
            fixed=_outcome(by_score, policy, edge),
            hindsight=_outcome(by_score, policy, choice.edge) if choice and choice.feasible else None,
            basis=by_score.basis,
            doubt=by_score.doubt.message if by_score.doubt else NO_AMOUNTS if lacks_amounts else None,
        )


def _judged(policy: Policy) -> Policy:
    return policy if policy.costs is None else policy.model_copy(update={"objective": "cost"})


def _outcome(estimate: Estimate, policy: Policy, edge: int) -> Outcome:
    figures = estimate.point(policy, edge)
    if policy.costs is None and estimate.usable:
        return Outcome(**asdict(figures), value=defined(Curve(estimate.histogram, policy).merit[edge]))
    return Outcome(**asdict(figures), value=figures.cost)
