"""All that the page shows of one sweep. It shares nothing that the engine changes, so any thread may read it."""

from collections.abc import Sequence
from dataclasses import dataclass

from monitor.config.model import ModelConfig
from monitor.config.policy import Policy
from monitor.counts.curve import Curve
from monitor.decide.traffic import newest_traffic
from monitor.engine.decider import Decider
from monitor.engine.messages import AlertMessage
from monitor.engine.report import Report, SeriesReport
from monitor.engine.reporting import build_report
from monitor.engine.thresholds import Owner
from monitor.labels.delays import DelayModel
from monitor.labels.estimate import Estimate
from monitor.labels.estimator import Estimator, PeriodEstimator
from monitor.page.history import PageHistory, VersionHistory
from monitor.page.window_data import WindowData


@dataclass(frozen=True, slots=True)
class SeriesData:
    report: SeriesReport
    windows: list[WindowData]  # in the report's order


@dataclass(frozen=True)
class VersionData:
    """One version and decision: the whole series, and its segments."""

    whole: SeriesData
    segments: list[SeriesData]
    model: ModelConfig
    policy: Policy
    history: VersionHistory
    period_estimator: PeriodEstimator
    delays: DelayModel
    least_affordable: float | None  # the lowest threshold that keeps to `max_flags_per_day`


@dataclass(frozen=True)
class PageData:
    report: Report
    versions: list[VersionData]
    past_alerts: list[AlertMessage]


def build_page_data(engine: Decider, history: PageHistory) -> PageData:
    """Call it when `build_report` may be called."""
    history.note(engine)
    versions: list[VersionData] = []

    def keep(series: SeriesReport, estimator: Estimator, estimates: Sequence[Estimate]) -> None:
        grid = estimator.windows.grid.edges
        shown = SeriesData(series, [WindowData.of(each, grid, estimator.policy) for each in estimates])
        if series.segment:
            versions[-1].segments.append(shown)
            return
        past = history.records.get(Owner(series.model, estimator.version, series.decision), VersionHistory())
        versions.append(
            VersionData(
                shown,
                [],
                estimator.model,
                estimator.policy,
                past,
                estimator.periods,
                estimator.statistics.delays(estimator.version),
                _least_affordable(estimator),
            )
        )

    return PageData(build_report(engine, keep), versions, list(history.alerts))


def _least_affordable(estimator: Estimator) -> float | None:
    if not estimator.policy.constraints.max_flags_per_day:
        return None
    histogram = estimator.tuned.histogram
    used = Curve(histogram, estimator.policy, newest_traffic(estimator)).budget_used
    return None if used is None else float(histogram.edges[(used <= 1).argmax()])
