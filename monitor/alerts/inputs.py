"""Rules on a model's input: `predictions_stopped`, `many_orphans` and `many_rejects`."""

from collections import Counter

from msgspec.structs import replace

from monitor.alerts.alert import Finding
from monitor.alerts.rule_inputs import RuleInputs
from monitor.config.times import DAY, format_duration, format_time, parse_time
from monitor.labels.history import Fading
from monitor.labels.outages import OutageDetector

_LEAST_FAULTS = 20
_MANY_ORPHANS, _MANY_REJECTS = 0.1, 0.05
_WEEK = 7 * DAY


def noted_pauses(scene: RuleInputs, pauses: dict[int, int]) -> dict[int, int]:
    """Those of the last week, with any that goes on. In a backlog, the newest prediction is ahead of now."""
    start = min(scene.ledger.newest_prediction, scene.flow.last_end(scene.flow.predictions))
    kept = {since: length for since, length in pauses.items() if since >= start - _WEEK - DAY}
    return kept | {start: scene.now - start} if start and scene.now - start > scene.pace.period else kept


def predictions_stopped(scene: RuleInputs, pauses: dict[int, int], firing: Finding | None) -> Finding | None:
    """A pause that began at about this time a week ago is expected again, though it may no longer be held."""
    newest = scene.ledger.newest_prediction
    expected = max((length for since, length in pauses.items() if abs(newest - _WEEK - since) <= DAY), default=0)
    normal: int | None = scene.model.alerts.prediction_silence
    if normal is None:
        normal = scene.flow.normal_silence(scene.flow.predictions, scene.pace.period, expected)
    if not newest or (scene.now - newest <= normal and not (firing and parse_time(firing.since) == newest)):
        return None
    return Finding(
        summary=f"no prediction has come for {format_duration(scene.now - newest)}, since {format_time(newest)}; "
        "if such a silence is normal, set alerts.prediction_silence",
        since=format_time(newest),
    )


def excused(lately: Fading) -> Fading:
    return replace(lately, faults=0)


def labels_stopped(scene: RuleInputs) -> Finding | None:
    if (outage := scene.labels.history.ongoing_outage) is None:
        return None
    share, since = OutageDetector(scene.statistics, scene.outages).share_of_usual(outage), format_time(outage.since)
    what = f"labels have come at {share:.0%} of their usual rate" if share else "labels have stopped"
    key = "baseline_since" if share else "label_silence"
    return Finding(
        summary=f"{what} since {since}; thresholds are on hold. If that is normal, set alerts.{key}",
        since=since,
        before=1.0,
        after=share,
    )


def many_orphans(lately: Fading, expected: float, now: int, firing: Finding | None) -> Finding | None:
    beyond = replace(
        lately, faults=lately.faults - expected * lately.messages, messages=(1 - expected) * lately.messages
    )
    if (share := _many(beyond, _MANY_ORPHANS, firing)) is None:
        return None
    return Finding(
        summary=f"{share:.0%} of recent labels match no prediction; "
        "check that both carry the same ids, and that the horizon is long enough",
        since=firing.since if firing else format_time(now),
        after=share,
    )


def many_rejects(lately: Fading, reasons: Counter[str], now: int, firing: Finding | None) -> Finding | None:
    if (share := _many(lately, _MANY_REJECTS, firing)) is None:
        return None
    return Finding(
        summary=f"{share:.0%} of recent messages were rejected; the commonest reason so far is "
        f"{reasons.most_common(1)[0][0]}, and the log has examples",
        since=firing.since if firing else format_time(now),
        after=share,
    )


def _many(lately: Fading, limit: float, firing: Finding | None) -> float | None:
    """The share of faults, if it is over the limit. Half as much keeps an alert firing."""
    share, ease = lately.faults / max(lately.messages, lately.faults, 1), 2 if firing else 1
    return share if lately.faults >= _LEAST_FAULTS / ease and share > limit / ease else None
