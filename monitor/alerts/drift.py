"""Rules that need no labels: the latest predictions against the settled window's.

Each takes the alert that it raised last time, if that is still firing. It then takes less to keep it so.
"""

import math

import numpy as np

from monitor.alerts.alert import Finding
from monitor.alerts.deciles import Deciles, median
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.state import Profile
from monitor.config.times import format_duration, format_time, parse_time
from monitor.counts.arrays import Floats, Ints
from monitor.counts.cohorts import FLAGGED, UNFLAGGED

_LEAST_ROWS = 100
_NOTABLE_PSI = 0.2
_CHANCE_CHI_SQUARED = 40  # passed once in 100,000 times, with nine degrees of freedom
_UNUSUAL = 6
_LEAST_LOOKS = 28
_NOTABLE_FACTOR = 1.5
_Z = 4.5
_LEAST_PERIODS = 3


def score_drift(scene: RuleInputs, profile: Profile, firing: Finding | None) -> Finding | None:
    """The population stability index over the settled scores' deciles.

    It must pass what chance could give, and be several times its own usual value, which it keeps in the profile.
    """
    if not _has_reference(scene, profile):
        return None
    estimator, latest = scene.estimator(profile.version), scene.latest_span
    reference, recent = _reference(scene, profile), estimator.windows.histogram(estimator.series, latest)
    if reference is None or (size := int(recent.rows.sum())) < _LEAST_ROWS:
        return None
    index = reference.stability_index(recent)
    chance = _CHANCE_CHI_SQUARED * (1 / sum(reference.rows) + 1 / size)
    bar = max(_NOTABLE_PSI + chance, _UNUSUAL * profile.usual_drift)
    if index < bar / (2 if firing else 1):
        profile.drift_looks = min(profile.drift_looks + 1, scene.pace.memory // scene.pace.tick)
        profile.usual_drift += (index - profile.usual_drift) / max(profile.drift_looks, _LEAST_LOOKS)
        return None
    before, after = reference.median, median(recent)
    return Finding(
        summary=f"scores in the last {format_duration(scene.now - latest.start)} differ from earlier settled ones "
        f"(PSI {index:.2f}); the median went from {before:.3g} to {after:.3g}",
        since=firing.since if firing else format_time(latest.start),
        before=before,
        after=after,
    )


def _reference(scene: RuleInputs, profile: Profile) -> Deciles | None:
    """The settled window as it stood before the latest predictions began to enter it, or as early as is known.

    It notes that window once a period in the profile, and forgets what it will not need again.
    """
    settled, end = scene.estimator(profile.version).tuned.histogram, scene.tuned_span.end
    known = profile.deciles if end > scene.latest_span.start else []  # unless they overlap, it will do as it stands
    if settled.rows.sum() >= _LEAST_ROWS and (not known or end >= known[-1].end + scene.pace.period):
        known = [*known, Deciles.of(settled, end)]
    earlier = sum(each.end <= scene.latest_span.start for each in known)
    profile.deciles = known[max(earlier - 1, 0) :]
    return profile.deciles[0] if known else None


def flag_rate_shift(scene: RuleInputs, profile: Profile, firing: Finding | None) -> Finding | None:
    """The last period's log-odds against those of the settled periods, with their own spread as the yardstick.

    While it fires, only those from before the shift count, as the others would pass for spread.
    """
    if not _has_reference(scene, profile):
        return None
    flow, period = scene.flow, scene.pace.period
    rows = flow.cohorts.rows[scene.versions.index(profile.version)].sum(axis=2)[::-1]  # [cohort, side], newest first
    length = period // flow.width
    periods = rows[: len(rows) // length * length].reshape(-1, length, 2).sum(axis=1)
    least_age = max(scene.model.horizon, period, scene.now - parse_time(firing.since) if firing else 0)
    settled = periods[-(-least_age // period) :]
    settled = settled[settled.sum(axis=1) > 0]
    if len(settled) < (1 if firing else _LEAST_PERIODS) or min(periods[0].sum(), settled.sum()) < _LEAST_ROWS:
        return None
    usual, noise = _log_odds(settled.sum(axis=0)), float((1 / (periods[0] + 0.5)).sum())
    variance = float(np.average((_log_odds(settled) - usual) ** 2, weights=settled.sum(axis=1)))
    spread = math.sqrt(max(variance, noise) * (len(settled) + 1) / max(len(settled) - 1, 1))
    if abs(_log_odds(periods[0]) - usual) < max(math.log(_NOTABLE_FACTOR), _Z * spread) / (2 if firing else 1):
        return None
    before, after = (float(counts[FLAGGED] / counts.sum()) for counts in (settled.sum(axis=0), periods[0]))
    return Finding(
        summary=f"the flag rate went from {before:.2%} in the settled window to {after:.2%} "
        f"in the last {format_duration(period)}",
        since=firing.since if firing else format_time(scene.now - period),
        before=before,
        after=after,
    )


def _has_reference(scene: RuleInputs, profile: Profile) -> bool:
    """Whether the settled window has a few periods of this version, and nothing from before an accepted baseline."""
    settled, accepted = scene.tuned_span, scene.accepted
    covered = settled.end - max(settled.start, profile.born)
    return covered >= min(_LEAST_PERIODS * scene.pace.period, settled.window) and (
        accepted <= max(settled.start, profile.born)
    )


def _log_odds(by_side: Ints) -> Floats:
    return np.log((by_side[..., FLAGGED] + 0.5) / (by_side[..., UNFLAGGED] + 0.5))
