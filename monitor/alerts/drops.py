"""`recall_drop`, `precision_drop` and `cost_rise`, for one version and its segments."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from monitor.alerts.alert import AlertKey, Finding
from monitor.alerts.baselines import Baselines, with_one_whole
from monitor.alerts.drop_test import DropTest
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.sequential import TUNING, lowered
from monitor.alerts.state import Profile
from monitor.config.policy import Prices
from monitor.config.times import format_time
from monitor.counts.arrays import Floats, Ints
from monitor.counts.histogram import POSITIVES
from monitor.labels.estimator import Estimator
from monitor.labels.trials import COST, GOOD, OUTCOMES, figure, held_trials, share
from monitor.window.series import Series
from monitor.window.spans import tuned_span

NAMES = ("recall_drop", "precision_drop", "cost_rise")
_CHANGES = ("recall fell", "precision fell", "cost for each prediction rose")
_TESTED_AT_ONCE = 250  # segments; a test takes about 80 kB for each


def drops(inputs: RuleInputs, profile: Profile) -> tuple[dict[AlertKey, Finding], Profile]:
    """A drop resolves only on evidence of a return. Labels that cannot be trusted give none."""
    baselines, profile = _prepared(inputs, profile, inputs.predecessor if inputs.new_tick else None)

    def key(measure: int, series: int) -> AlertKey:
        return AlertKey(NAMES[measure], profile.version, profile.decision, *profile.segments[series])

    parts, around = [], defaultdict[tuple[int, int], list[Floats]](list)  # by measure and series
    for series, test in _tests(inputs, profile, baselines):
        test.test(least_evidence=np.where(series, (len(profile.segments) - 1) / TUNING.segment_alarms, 1.0))
        parts.append(_folded(inputs, test))
        for measure, place in np.argwhere(test.baselines.firing).tolist():
            if inputs.new_tick or key(measure, series[place]) not in inputs.alerts:
                counts = np.array(test.around(int(test.baselines.start[measure, place])))[:, :, measure]
                around[measure, int(series[place])].append(counts[..., [place]] if place else counts)
    baselines = Baselines.joined(parts)
    found = {
        key(measure, series): _finding(baselines, profile, measure, series, with_one_whole(around[measure, series]))
        if (measure, series) in around
        else inputs.alerts[key(measure, series)]
        for measure, series in np.argwhere(baselines.firing).tolist()
    }
    return found, replace(profile, tracks=baselines.save())


def without_testing(inputs: RuleInputs, profile: Profile) -> Profile:
    """Keep the baselines up, for a retired version."""
    baselines, profile = _prepared(inputs, profile, inputs.predecessor)
    parts = [_folded(inputs, test) for _, test in _tests(inputs, profile, baselines)]
    return replace(profile, tracks=Baselines.joined(parts).save())


def _prepared(inputs: RuleInputs, profile: Profile, predecessor: Profile | None) -> tuple[Baselines, Profile]:
    """Take up any change of segments, threshold, costs or exclusions.

    Until a series has a record of its own it has its predecessor's, anew each period, as that one's labels come.
    So has one that dropped from its first day, or a baseline from before labels had settled would stay too high.
    """
    estimator, period = inputs.labels.of(profile.version), inputs.cadence.period
    numbers = estimator.windows.ledger.catalogue.numbers
    series = sorted(each for each in numbers if each.version == profile.version)  # the whole comes first
    segments = [(each.field, each.value) for each in series]
    baselines = Baselines.load(profile.tracks) if profile.tracks else Baselines.blank(len(NAMES), 1)
    baselines = baselines.rearranged(profile.segments, segments)
    baselines.start = np.maximum(baselines.start, max(profile.born - profile.born % period, inputs.baseline_since))
    own = estimator.sides.in_force.of_segments(profile.version)
    if ((since := _moves(profile, estimator, own, segments)) >= 0).any():
        profile, predecessor = replace(profile, tuned_since=int(since.max()), predecessor=None), None
        baselines.note_move(since >= 0, since)
    profile = replace(profile, threshold=estimator.threshold, segment_thresholds=own)
    excluded = [(each.start, int(each.end) if each.to else 0) for each in inputs.model.exclude]
    if added := [start for start, end in excluded if (start, end) not in profile.excluded]:
        baselines.forget(~baselines.firing & (baselines.start > min(added)))  # their sums may hold some of it
        profile = replace(profile, deciles=[], attained=[]) if min(added) < estimator.tuned_span.end else profile
    costs = estimator.policy.costs
    if profile.prices != (prices := _by_outcome(costs) + _by_outcome(costs and costs.per_amount)):
        baselines.forget(np.arange(len(NAMES))[:, None] == COST)
    amount = _typical_amount(estimator) if profile.amount is None and any(prices[len(OUTCOMES) :]) else profile.amount
    profile = replace(profile, segments=segments, prices=prices, amount=amount, excluded=excluded)
    due = not profile.tracks or inputs.now // period != (inputs.now - inputs.elapsed) // period
    if predecessor and due and (young := baselines.start <= profile.born).any():
        earlier, predecessor = _prepared(inputs, predecessor, None)
        earlier = Baselines.joined([test.for_a_successor() for _, test in _tests(inputs, predecessor, earlier)])
        baselines.inherit(earlier.rearranged(predecessor.segments, segments), young)
    return baselines, profile


def _tests(inputs: RuleInputs, profile: Profile, baselines: Baselines) -> Iterator[tuple[Ints, DropTest]]:
    """Each is of some of the profile's series, given by their places: the whole one, and the next segments."""
    estimator, count = inputs.labels.of(profile.version), len(profile.segments)
    numbers = estimator.windows.ledger.catalogue.numbers
    held = np.array([numbers[Series(profile.version, *segment)] for segment in profile.segments])
    for first in range(1, max(count, 2), _TESTED_AT_ONCE):
        series = np.array([0, *range(first, min(first + _TESTED_AT_ONCE, count))])
        trials = held_trials(inputs.labels, profile.version, held[series], _prices(profile))
        yield series, DropTest(baselines.of(series), trials, inputs.cadence.period, estimator.statistics.recurrence)


def _moves(profile: Profile, whole: Estimator, own: dict[str, float], segments: list[tuple[str, str]]) -> Floats:
    """By series: -1 if all its rows have the thresholds that they had; else when the change that they follow began."""

    def since(value: str) -> int:
        if profile.segment_thresholds.get(value, profile.threshold) == own.get(value, whole.threshold):
            return -1
        stretch = whole.labels.of(whole.version, value if value in own else "").latest
        return stretch.start if stretch.extent.cause else 0

    of_segments = {(field, value): since(value) for field, value in segments if field == whole.model.thresholds_by}
    of_any = max([since(""), *of_segments.values()])
    return np.array([of_segments.get(segment, of_any) for segment in segments], np.float64)


def _folded(inputs: RuleInputs, test: DropTest) -> Baselines:
    test.fold(inputs.estimator.tuned_span.start + inputs.cadence.notice, inputs.cadence.memory)
    return test.baselines


def _by_outcome(prices: Prices | None) -> list[float]:
    return [getattr(prices, outcome) if prices else 0.0 for outcome in OUTCOMES]


def _typical_amount(estimator: Estimator) -> float | None:
    held = estimator.windows.histogram(estimator.series, tuned_span(estimator.model, estimator.now, "recent"))
    if held.amounts is None or held.weights[POSITIVES].sum() < TUNING.least_amounts:
        return None
    return float(held.amounts[POSITIVES].sum() / held.weights[POSITIVES].sum())


def _prices(profile: Profile) -> Floats:
    """By outcome. Cohorts have no amounts, so a cost by amount is counted at a typical one, once that is known."""
    fixed, per_amount = np.reshape(profile.prices, (2, -1))
    return np.asarray(
        (fixed + per_amount * (profile.amount or 0)) * (profile.amount is not None or not per_amount.any())
    )


def _finding(baselines: Baselines, profile: Profile, measure: int, series: int, around: Floats) -> Finding:
    """`around` is by [before or after the drop, good or bad, series]: this one, and then its segments if it has any.

    The figure after the drop is the one held now. If that is too scant to show it, it is the one that fired.
    """
    start, (field, value) = int(baselines.start[measure, series]), profile.segments[series]
    before, after = around
    was, held = share(before[:, 0]), share(after[:, 0])
    if held >= was or after[:, 0].sum() < TUNING.least_trials:
        held = lowered(was, baselines.drop[measure, series])
    old, new = (figure(float(level), measure, _prices(profile)) for level in (was, held))
    summary = f"{_CHANGES[measure]} from {old:.3g} to {new:.3g} since {format_time(began := max(start, profile.born))}"
    blamed = [] if field else [profile.segments[each] for each in _to_blame(before, after)]
    if field:
        summary += f" where {field} is {value}"
    else:
        summary += f", mostly where {' or '.join(f'{name} is {text}' for name, text in blamed)}" * bool(blamed)
    segments = [{name: text} for name, text in blamed]
    return Finding(summary=summary, since=format_time(began), before=old, after=new, segments=segments)


def _to_blame(before: Floats, after: Floats) -> list[int]:
    """The series whose share of the lost successes is well above their share of the trials."""
    level, size = np.where(before.any(axis=0), share(before), share(before)[0]), after.sum(axis=0)
    lost = level * size - after[GOOD]
    if lost[0] <= 0:
        return []
    beyond = lost - lost[0] * size / size[0]
    noise = np.sqrt(size * np.maximum(1 - size / size[0], 0) * level[0] * (1 - level[0]))
    telling = (beyond > TUNING.blame_errors * noise) & (lost > lost[0] / 4) & (size < size[0] * 0.999)
    return [series for series in np.argsort(-beyond).tolist() if telling[series]][: TUNING.most_blamed]
