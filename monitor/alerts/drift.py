"""Rules that need no labels: the latest predictions against the settled window's."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from monitor.alerts.alert import Finding
from monitor.alerts.deciles import Deciles, median
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.sequential import log_odds
from monitor.alerts.state import Profile
from monitor.config.duration import Duration
from monitor.config.times import DAY, SECOND, format_duration, parse_time
from monitor.labels.trials import share
from monitor.window.spans import Span, spans, tuned_span


@dataclass(frozen=True)
class DriftTuning:
    """Raising any of these gives fewer alerts on a restless stream, and misses smaller shifts or sees them later."""

    least_rows: int = 100  # on each side of a comparison
    least_periods: int = 3  # settled ones, to compare with
    notable_index: float = 0.2  # the customary bar for the population stability index
    chance_chi_squared: float = 40  # passed once in 100,000 times, with nine degrees of freedom
    unusual_factor: float = 6  # times the index's usual value, for scores that swing with the time of day or week
    least_looks: int = 28  # over which that value is averaged, so that the start of a shift does not set it
    notable_factor: float = 1.5  # in the odds of a flag
    deviations: float = 4.5  # of the settled periods' log-odds of a flag


TUNING = DriftTuning()


def score_drift(inputs: RuleInputs, profile: Profile) -> tuple[Finding | None, Profile]:
    """The population stability index over the settled scores' deciles, against chance and its own usual value."""
    if not _has_reference(inputs, profile):
        return None, profile
    estimator, latest = inputs.estimator, _latest_span(inputs)
    profile = replace(profile, deciles=_references(inputs, profile.deciles, latest))
    start, recent = latest.start, estimator.windows.histogram(estimator.series, latest)
    if (shifted_at := estimator.latest.shifted_at) and shifted_at > start:  # so that what came before hides nothing
        start, recent = shifted_at, estimator.latest.since_the_shift.histogram
    if not profile.deciles or (size := int(recent.rows.sum())) < TUNING.least_rows:
        return None, profile
    reference, usual = profile.deciles[0], profile.usual_drift
    if _normal_since(inputs):
        reference = Deciles.of(estimator.latest.since_the_shift.histogram, inputs.now)
    index, chance = reference.stability_index(recent), TUNING.chance_chi_squared * (1 / sum(reference.rows) + 1 / size)
    if not inputs.passes(index, max(TUNING.notable_index + chance, TUNING.unusual_factor * usual)):
        looks = min(profile.drift_looks + 1, inputs.cadence.memory // inputs.cadence.tick)
        usual += (index - usual) / max(looks, TUNING.least_looks)
        return None, replace(profile, drift_looks=looks, usual_drift=usual)
    before, after = reference.median, median(recent)
    summary = (
        f"scores in the last {format_duration(inputs.now - start)} differ from earlier settled ones "
        f"(PSI {index:.2f}); the median went from {before:.3g} to {after:.3g}"
    )
    return Finding(summary=summary, since=inputs.since(start), before=before, after=after), profile


def _normal_since(inputs: RuleInputs) -> int:
    """The time of a shift that is long past and left no alert firing, or 0.

    What came before it is no reference. It may be a fault that has ended, and that only now settles.
    """
    shifted_at = inputs.estimator.latest.shifted_at or inputs.now
    long_past = inputs.now - shifted_at > 2 * TUNING.least_periods * inputs.cadence.period
    return shifted_at if long_past and not inputs.firing else 0


def _latest_span(inputs: RuleInputs) -> Span:
    """The shortest stretch up to now that the windows' ends mark off, and that takes in every time of day.

    A recent window of one bucket will not do, as it has only just begun.
    """
    every, end = spans(inputs.model, inputs.estimator.now), tuned_span(inputs.model, inputs.now, "recent").end
    starts = [each.start for each in every if each.view == "recent" and each.window >= inputs.cadence.period]
    starts += [cut for each in every for cut in (each.start, each.end) if cut <= inputs.now - DAY]
    start = max((each for each in starts if each < inputs.now), default=inputs.estimator.tuned_span.start)
    return Span(Duration(f"{(end - start) // SECOND}s"), "recent", end)


def _references(inputs: RuleInputs, known: list[Deciles], latest: Span) -> list[Deciles]:
    """The settled window, once a period. The first is from before the latest predictions began to enter it."""
    settled, end = inputs.estimator.baseline.histogram, inputs.estimator.tuned_span.end
    known = known if end > latest.start else []  # unless they overlap, it will do as it stands
    if settled.rows.sum() >= TUNING.least_rows and (not known or end >= known[-1].end + inputs.cadence.period):
        known = [*known, Deciles.of(settled, end)]
    return known[max(sum(each.end <= latest.start for each in known) - 1, 0) :]


def flag_rate_shift(inputs: RuleInputs, profile: Profile) -> tuple[Finding | None, Profile]:
    """The last period's log-odds of a flag against the settled periods', in units of their own spread.

    The last period begins no earlier than a shift in the scores. While it fires, only those from before the
    shift count, as the others would pass for spread. Once the threshold has followed a change, the periods since
    then take the settled ones' place.
    """
    if not _has_reference(inputs, profile):
        return None, profile
    feed, period, firing = inputs.feed, inputs.cadence.period, inputs.firing
    rows = feed.cohorts.rows[inputs.labels.statistics.versions.index(profile.version)].sum(axis=2)[::-1, ::-1]
    length = period // feed.width
    periods = rows[: len(rows) // length * length].reshape(-1, length, 2).sum(axis=1).T  # [flagged or not, age]
    start = max(inputs.now - period, inputs.estimator.latest.shifted_at or 0)
    last = rows[: max(length - (start - inputs.now + period) // feed.width, 1)].sum(axis=0)
    ends = inputs.now - period * np.arange(periods.shape[1])
    periods = periods * ~inputs.model.excludes(ends - period, ends)
    most_age = inputs.now - max(profile.tuned_since, _normal_since(inputs))
    least_age = max(min(inputs.model.horizon, most_age // 2), period)
    least_age = max(least_age, inputs.now - parse_time(firing.since) if firing else 0)
    settled = periods[:, -(-least_age // period) : most_age // period]
    settled = settled[:, settled.any(axis=0)]
    count = settled.shape[1]
    if count < (1 if firing else TUNING.least_periods) or min(last.sum(), settled.sum()) < TUNING.least_rows:
        return None, profile
    usual = settled.sum(axis=1)
    variance = float(np.average((log_odds(settled) - log_odds(usual)) ** 2, weights=settled.sum(axis=0)))
    spread = math.sqrt(max(variance, (1 / (last + 0.5)).sum()) * (count + 1) / max(count - 1, 1))
    bar = max(math.log(TUNING.notable_factor), TUNING.deviations * spread)
    if not inputs.passes(abs(float(log_odds(last) - log_odds(usual))), bar):
        return None, profile
    before, after, lately = float(share(usual)), float(share(last)), format_duration(inputs.now - start)
    summary = f"the flag rate went from {before:.2%} to {after:.2%} in the last {lately}"
    return Finding(summary=summary, since=inputs.since(start), before=before, after=after), profile


def _has_reference(inputs: RuleInputs, profile: Profile) -> bool:
    """Whether the settled window has a few periods of this version, and nothing from before an accepted baseline."""
    settled = inputs.estimator.tuned_span
    start, needed = max(settled.start, profile.born), min(TUNING.least_periods * inputs.cadence.period, settled.window)
    return settled.end - start >= needed and inputs.baseline_since <= start
