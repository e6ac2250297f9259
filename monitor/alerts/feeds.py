"""Rules on a model's feeds of predictions and labels."""

from dataclasses import dataclass

from msgspec.structs import replace

from monitor.alerts.alert import Finding
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.state import AlertState
from monitor.config.times import DAY, format_duration, format_time
from monitor.labels.outages import OutageDetector


@dataclass(frozen=True)
class FeedTuning:
    least_faults: int = 20  # fewer would page for a few stray messages on a quiet stream
    orphan_share: float = 0.1  # lower sees a partial mismatch of ids, and also labels that are just past the horizon
    reject_share: float = 0.05  # lower sees one bad producer among many, and also routine junk
    kept: float = 0.25  # of the counts, after each period or tick: more is steadier, and slower to resolve
    cycle: int = 7 * DAY  # after which a pause is expected again; a real stop at that time is seen late


TUNING = FeedTuning()


def predictions_stopped(inputs: RuleInputs, state: AlertState) -> tuple[Finding | None, AlertState]:
    """A pause that began at about this time a week ago is expected again, though it may no longer be held."""
    if inputs.lull:
        return None, state
    feed, period, newest = inputs.feed, inputs.cadence.period, inputs.labels.statistics.windows.ledger.newest_prediction
    if inputs.new_tick:
        start = min(newest, feed.last_end(feed.predictions))  # in a backlog, the newest prediction is ahead of now
        pauses = {since: length for since, length in state.pauses.items() if since >= start - TUNING.cycle - DAY}
        ongoing = {start: inputs.now - start} if start and inputs.now - start > period else {}
        state = replace(state, pauses=pauses | ongoing)
    normal: int | None = inputs.model.alerts.prediction_silence
    if normal is None:
        earlier = (length for since, length in state.pauses.items() if abs(newest - TUNING.cycle - since) <= DAY)
        normal = feed.normal_silence(feed.predictions, period, max(earlier, default=0))
    if not newest or (
        inputs.now - newest <= normal and not (inputs.firing and inputs.firing.since == format_time(newest))
    ):
        return None, state
    summary = (
        f"no prediction has come for {format_duration(inputs.now - newest)}, since {format_time(newest)}; "
        "if such a silence is normal, set alerts.prediction_silence"
    )
    return Finding(summary=summary, since=format_time(newest)), state


def labels_stopped(inputs: RuleInputs, state: AlertState) -> tuple[Finding | None, AlertState]:
    history = inputs.labels.history
    if (outage := history.ongoing_outage) is None:
        return None, state
    share = OutageDetector(inputs.labels.statistics, history.outages).share_of_usual(outage)
    what = f"labels have come at {share:.0%} of their usual rate" if share else "labels have stopped"
    since, setting = format_time(outage.since), "baseline_since" if share else "label_silence"
    summary = f"{what} since {since}; thresholds are on hold. If that is normal, set alerts.{setting}"
    return Finding(summary=summary, since=since, before=1.0, after=share), state


def many_orphans(inputs: RuleInputs, state: AlertState) -> tuple[Finding | None, AlertState]:
    """None counts for a horizon after a cold start, while labels come whose predictions were never read."""
    model, windows = inputs.model, inputs.labels.statistics.windows
    kept = TUNING.kept ** (inputs.elapsed / max(inputs.cadence.period, model.label_wait))
    lately = state.orphans.updated(windows.ledger.unmatched_labels, windows.ledger.counts.labels, kept)
    if lately.faults and inputs.now - windows.began_at(inputs.now) <= model.horizon + model.label_wait:
        lately = replace(lately, faults=0)
    expected = model.expected_orphans * lately.messages
    what = "labels match no prediction; check that both carry the same ids, and that the horizon is long enough"
    finding = _many(inputs, lately.faults - expected, lately.messages - expected, TUNING.orphan_share, what)
    return finding, replace(state, orphans=lately)


def many_rejects(inputs: RuleInputs, state: AlertState) -> tuple[Finding | None, AlertState]:
    rejected, kept = inputs.rejected, TUNING.kept ** (inputs.elapsed / inputs.cadence.tick)
    lately = state.rejects.updated(rejected.total(), rejected.total() + inputs.accepted.total(), kept)
    commonest = max(rejected, key=rejected.__getitem__, default="unknown")
    what = f"messages were rejected; the commonest reason so far is {commonest}, and the log has examples"
    return _many(inputs, lately.faults, lately.messages, TUNING.reject_share, what), replace(state, rejects=lately)


def _many(inputs: RuleInputs, faults: float, messages: float, limit: float, what: str) -> Finding | None:
    share = faults / max(messages, faults, 1)
    if inputs.passes(faults, TUNING.least_faults) and inputs.passes(share, limit):
        return Finding(summary=f"{share:.0%} of recent {what}", since=inputs.since(inputs.now), after=share)
    return None
