"""All that the page shows of one sweep. It shares nothing that the engine changes, so any thread may read it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from monitor.config.policy import Goal, Policy
from monitor.counts.arrays import Floats
from monitor.counts.curve import Curve
from monitor.decide.traffic import newest_traffic
from monitor.engine.decider import Decider
from monitor.engine.messages import AlertMessage
from monitor.engine.report import Report, SeriesReport
from monitor.engine.reporting import build_report
from monitor.engine.thresholds import Owner
from monitor.labels.delays import DelayModel
from monitor.labels.estimate import Estimate
from monitor.labels.estimator import Estimator
from monitor.labels.warnings import NO_AMOUNTS
from monitor.page.bins import Bins
from monitor.page.history import History, Record
from monitor.page.periods import Timeline


@dataclass(frozen=True)
class WindowData:
    """What the explorer needs to give the report's figures at any threshold."""

    bins: Bins
    doubt: str | None  # why there are no ratios
    no_cost: str | None  # why there is no cost, although the ratios may be known
    within_rows: bool  # whether estimated outcomes are kept to what the rows allow

    @classmethod
    def of(cls, estimate: Estimate, grid: Floats, goal: Goal) -> "WindowData":
        return cls(
            Bins.of(estimate.histogram, grid),
            estimate.doubt.message if estimate.doubt else None,
            NO_AMOUNTS if estimate.lacks_amounts(goal) else None,
            estimate.basis == "corrected" and not estimate.sampled,
        )

    def document(self) -> dict[str, Any]:
        return {**vars(self), "bins": self.bins.document()}


@dataclass(frozen=True, slots=True)
class Subject:
    report: SeriesReport
    windows: list[WindowData]  # in the report's order


@dataclass(frozen=True)
class Family:
    """One version and decision: the whole series, and its segments."""

    whole: Subject
    segments: list[Subject]
    policy: Policy
    timeline: Timeline
    delays: DelayModel
    least_affordable: float | None  # the lowest threshold that keeps to `max_flags_per_day`


@dataclass(frozen=True)
class PageData:
    report: Report
    families: list[Family]
    past_alerts: list[AlertMessage]


def build_exhibit(engine: Decider, history: History) -> PageData:
    """Call it when `build_report` may be called."""
    history.note(engine)
    families: list[Family] = []

    def keep(series: SeriesReport, estimator: Estimator, estimates: Sequence[Estimate]) -> None:
        grid = estimator.windows.grid.edges
        subject = Subject(series, [WindowData.of(each, grid, estimator.policy) for each in estimates])
        if series.segment:
            families[-1].segments.append(subject)
            return
        record = history.records.get(Owner(series.model, estimator.version, series.decision), Record())
        timeline = Timeline(record, estimator.model, estimator.periods)
        families.append(
            Family(
                subject,
                [],
                estimator.policy,
                timeline,
                estimator.statistics.delays(estimator.version),
                _least_affordable(estimator),
            )
        )

    return PageData(build_report(engine, keep), families, list(history.alerts))


def _least_affordable(estimator: Estimator) -> float | None:
    if not estimator.policy.constraints.max_flags_per_day:
        return None
    histogram = estimator.tuned.histogram
    used = Curve(histogram, estimator.policy, newest_traffic(estimator)).budget_used
    return None if used is None else float(histogram.edges[(used <= 1).argmax()])
