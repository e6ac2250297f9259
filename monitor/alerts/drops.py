"""`recall_drop`, `precision_drop` and `cost_rise`, for one version and its segments."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from monitor.alerts.alert import Finding, Subject
from monitor.alerts.baselines import Baselines
from monitor.alerts.drop_test import DropTest
from monitor.alerts.remedy import remedy
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.sequential import share
from monitor.alerts.state import Profile
from monitor.alerts.trials import COST, OUTCOMES, Counts, Trials, merits, to_trials
from monitor.config.policy import Prices
from monitor.config.times import format_time
from monitor.counts.arrays import Floats
from monitor.counts.histogram import POSITIVES, UNLABELLED
from monitor.counts.sums import Sums
from monitor.labels.outages import Outage
from monitor.window.spans import tuned_span

NAMES = ("recall_drop", "precision_drop", "cost_rise")
_MEASURES = ("recall", "precision", "cost")
_MOVES = ("recall fell", "precision fell", "cost for each prediction rose")

LEAST_FALL = np.array([0.02, 0.02, 0])
_LEAST_AMOUNTS = 30
_MOST_BLAMED = 3


class Drops:
    """Making one takes up any change of threshold or costs. `test` and `keep` update the profile."""

    def __init__(self, scene: RuleInputs, profile: Profile, outages: Sequence[Outage]) -> None:
        self._scene, self._profile = scene, profile
        self._estimator = scene.estimator(profile.version)
        numbers = scene.ledger.catalogue.numbers
        series = sorted(each for each in numbers if each.version == profile.version)  # the whole comes first
        self._segments = [(each.field, each.value) for each in series]
        self.tracks = self._aligned(
            Baselines.load(profile.tracks) if profile.tracks else Baselines.blank(len(NAMES), 1), profile.segments
        )
        first = max(profile.born - profile.born % scene.pace.period, scene.accepted)
        self.tracks.start = np.maximum(self.tracks.start, first)
        if profile.threshold != self._estimator.threshold:
            profile.threshold, profile.predecessor = self._estimator.threshold, None
            self.tracks.note_move()
        self._prices = self._priced()
        blocks = scene.sides.stacked(
            np.array([numbers[each] for each in series]), scene.flow.starts, scene.statistics.block_cuts
        )
        self._trials = self._to_trials(blocks, outages)

    def inherit(self, predecessor: "Drops") -> None:
        """Until a track has a record of its own. It is done again and again, as the predecessor's labels come."""
        bequest = self._aligned(predecessor._review.bequest(), predecessor._segments)
        self.tracks.inherit(bequest, (self.tracks.start <= self._profile.born) & ~self.tracks.firing)

    def update(self, *, test: bool) -> None:
        scene = self._scene
        self._review = DropTest(self.tracks, self._trials, scene.edges, scene.pace.period, scene.statistics.recurrence)
        if test:
            # All the segments together may raise half the false alarms that the whole series does.
            segments = len(self._segments) - 1
            self._review.test(LEAST_FALL, least_evidence=np.array([1.0] + [2.0 * segments] * segments))
        self._review.fold(scene.tuned_span.start + scene.pace.notice, scene.pace.memory)
        self._profile.segments, self._profile.tracks = self._segments, self.tracks.save()

    def firing(self) -> Iterator[tuple[Subject, int, int]]:
        """Each with its measure and series, for `describe`."""
        for measure, series in np.argwhere(self.tracks.firing).tolist():
            if self._scene.trusted[measure]:
                subject = Subject(NAMES[measure], self._profile.version, self._scene.decision, *self._segments[series])
                yield subject, measure, series

    def describe(self, measure: int, series: int, recommended: float) -> Finding:
        start, (field, value) = int(self.tracks.start[measure, series]), self._segments[series]
        before, after = self._review.around(start)
        began = max(start, self._profile.born)
        since = format_time(began)
        old, new = (self._value(measure, counts)[series] for counts in (before, after))
        known = after.good[measure, series] + after.bad[measure, series] > 0
        summary = f"{_MOVES[measure]} from {old:.3g}{f' to {new:.3g}' if known else ''} since {since}"
        blamed = [] if field else self._blamed(measure, before, after)
        if field:
            summary += f" where {field} is {value}"
        else:
            summary += f", mostly where {' or '.join(f'{name} is {text}' for name, text in blamed)}" * bool(blamed)
            cure = remedy(self._scene, self._profile.version, _MEASURES[measure], recommended, float(old), began)
            summary += f"; {cure}"
        return Finding(
            summary=summary,
            since=since,
            before=float(old),
            after=float(new) if known else None,
            segments=[{name: text} for name, text in blamed],
        )

    def _aligned(self, tracks: Baselines, segments: list[tuple[str, str]]) -> Baselines:
        if segments == self._segments:
            return tracks
        places = {segment: place for place, segment in enumerate(segments)}
        return tracks.rearranged([places.get(segment, -1) for segment in self._segments])

    def _priced(self) -> Floats:
        """By outcome. Cohorts have no amounts, so a cost by amount is counted at one typical amount."""
        costs, profile = self._estimator.policy.costs, self._profile
        fixed, per_amount = _by_outcome(costs), _by_outcome(costs and costs.per_amount)
        if profile.prices != fixed + per_amount:
            profile.prices = fixed + per_amount
            self.tracks.forget(np.arange(len(NAMES))[:, None] == COST)
        if any(per_amount) and profile.amount is None:
            span = tuned_span(self._scene.model, self._scene.now, "recent")
            held = self._estimator.windows.histogram(self._estimator.series, span)
            if held.amounts is None or held.weights[POSITIVES].sum() < _LEAST_AMOUNTS:
                return np.zeros(len(OUTCOMES))
            profile.amount = float(held.amounts[POSITIVES].sum() / held.weights[POSITIVES].sum())
        return np.add(fixed, np.multiply(per_amount, profile.amount or 0.0), dtype=np.float64)

    def _to_trials(self, blocks: Sums, outages: Sequence[Outage]) -> Trials:
        scene, starts, ends = self._scene, self._scene.edges[:-1], self._scene.edges[1:]
        if scene.model.missing_labels == "at_random":
            blocks = _standing_for_all(
                blocks, scene.flow.cohorts, int(scene.flow.starts.searchsorted(scene.tuned_span.end))
            )
        arrived, negative = scene.statistics.arrivals_by_block(self._profile.version), scene.flow.silence_is_negative
        trials = to_trials(blocks, arrived, merits(self._prices), silence_is_negative=negative)
        wanted = np.repeat(np.array(scene.trusted)[:, None], len(starts), axis=1)
        wanted[COST] &= bool(np.ptp(self._prices))
        for outage in outages:
            wanted &= ~outage.touches(starts, ends)
        return trials.where(wanted[:, None])

    def _value(self, measure: int, counts: Counts) -> Floats:
        """By series."""
        level = share(Counts(counts.good[measure], counts.bad[measure]))
        return self._prices.max() - level * np.ptp(self._prices) if measure == COST else level

    def _blamed(self, measure: int, before: Counts, after: Counts) -> list[tuple[str, str]]:
        """The segments whose share of the lost successes is well above their share of the trials."""
        level, size = share(before)[measure], (after.good + after.bad)[measure]
        level = np.where((before.good + before.bad)[measure] > 0, level, level[0])
        lost = level * size - after.good[measure]
        if lost[0] <= 0:
            return []
        beyond = lost - lost[0] * size / size[0]
        noise = np.sqrt(size * np.maximum(1 - size / size[0], 0) * level[0] * (1 - level[0]))
        telling = (beyond > 2.5 * noise) & (lost > lost[0] / 4) & (size < size[0] * 0.999)
        return [self._segments[series] for series in np.argsort(-beyond) if telling[series]][:_MOST_BLAMED]


def _by_outcome(prices: Prices | None) -> list[float]:
    return [getattr(prices, outcome) if prices else 0.0 for outcome in OUTCOMES]


def _standing_for_all(blocks: Sums, cohorts: Sums, settled: int) -> Sums:
    """For labels missing at random: on each side, a label stands for as many predictions as a settled one does."""
    labelled = cohorts.weights[:, :settled, :, :UNLABELLED].sum(axis=(0, 1, 3))
    factor = ((cohorts.rows[:, :settled].sum(axis=(0, 1, 3)) + 1) / (labelled + 1))[:, None]
    return replace(blocks, weights=blocks.weights * factor, squares=blocks.squares * factor**2)
