"""All that the page shows of one sweep. It shares nothing that the engine changes, so any thread may read it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from monitor.alerts.alert import Alert
from monitor.config.model import ModelConfig
from monitor.counts.curve import Curve
from monitor.decide.traffic import newest_traffic
from monitor.engine.decider import Decider
from monitor.engine.history import ResolvedAlert, VersionHistory
from monitor.engine.owner import Owner
from monitor.engine.report import Report, SeriesReport
from monitor.engine.reporting import build_report
from monitor.labels.delays import DelayModel
from monitor.labels.estimate import Estimate
from monitor.labels.estimator import Estimator, PeriodEstimator
from monitor.labels.latest import Cause
from monitor.page.periods import Timeline
from monitor.page.window_data import WindowData
from monitor.window.cohorts import cohort_width


@dataclass(frozen=True, slots=True)
class SeriesData:
    report: SeriesReport
    windows: list[WindowData]  # in the report's order, and then the latest stretch


@dataclass(frozen=True)
class VersionData:
    """One version and decision that the windows hold: the whole series, and its segments."""

    whole: SeriesData
    segments: list[SeriesData]
    delays: DelayModel
    last_label: int | None  # about when it came, for any version
    stretch_cause: Cause | None  # what changed at the start of the latest stretch
    least_affordable: float | None  # the lowest threshold that keeps to `max_flags_per_day`


@dataclass(frozen=True)
class HistoryData:
    """One version and decision, held or not."""

    model: ModelConfig
    timeline: Timeline
    record: VersionHistory
    firing: list[Alert]  # of the whole model, as they fired
    resolved: list[ResolvedAlert]  # likewise


@dataclass(frozen=True)
class PageData:
    report: Report
    versions: dict[Owner, VersionData]
    histories: dict[Owner, HistoryData]  # of those, and of retired versions


def build_page_data(engine: Decider) -> PageData:
    """Call it when `build_report` may be called."""
    versions: dict[Owner, VersionData] = {}

    def keep(series: SeriesReport, estimator: Estimator, estimates: Sequence[Estimate]) -> None:
        grid, feed = estimator.windows.grid.edges, estimator.statistics.feed
        *windows, latest = estimates
        shown = SeriesData(series, [WindowData.of(each, grid, estimator.policy) for each in windows])
        shown.windows.append(
            WindowData.of(latest, None if series.segment and not estimator.value else grid, estimator.policy)
        )
        owner = Owner(series.model, estimator.version, series.decision)
        if series.segment:
            versions[owner].segments.append(shown)
            return
        versions[owner] = VersionData(
            shown,
            [],
            estimator.statistics.delays(estimator.version),
            min(feed.last_end(feed.labels.sum(axis=1)), estimator.now) if feed.labels.any() else None,
            estimator.latest.extent.cause,
            _least_affordable(estimator),
        )

    report = build_report(engine, keep)
    remembered = [
        Owner(name, record.version, record.decision)
        for name, state in engine.models.items()
        for record in state.history.version_histories
        if record.settled and record.settled.starts.data and record.decision in state.model.decision_names
    ]
    owners = dict.fromkeys([*versions, *reversed(remembered)])
    return PageData(report, versions, {owner: _history(engine, owner, held=owner in versions) for owner in owners})


def _history(engine: Decider, owner: Owner, *, held: bool) -> HistoryData:
    assert engine.now is not None
    state = engine.models[owner.model]
    labels, record = state.labels(owner.decision, engine.now), state.history.of(owner.version, owner.decision)
    estimator, width = labels.of(owner.version) if held else None, cohort_width(state.model)
    periods = PeriodEstimator(
        estimator.labelling if estimator else replace(labels.labelling, doubt=record.doubt),
        (*state.history.past_outages, *state.label_history.outages),
        estimator.correction if estimator else None,
    )
    timeline = Timeline(record.outcomes(estimator), width, labels.statistics.tuned_span.end // width * width, periods)
    firing = state.history.as_fired(state.alerts.firing)
    return HistoryData(state.model, timeline, record, firing, state.history.resolved_alerts)


def _least_affordable(estimator: Estimator) -> float | None:
    if not estimator.policy.constraints.max_flags_per_day:
        return None
    histogram = estimator.tuned.histogram
    used = Curve(histogram, estimator.policy, newest_traffic(estimator)).budget_used
    return None if used is None else float(histogram.edges[(used <= 1).argmax()])
