"""All that the page shows of one sweep. It shares nothing that the engine changes, so any thread may read it."""

from collections.abc import Sequence
from dataclasses import dataclass

from monitor.config.policy import Policy
from monitor.counts.curve import Curve
from monitor.decide.traffic import newest_traffic
from monitor.engine.engine import Engine
from monitor.engine.messages import AlertMessage
from monitor.engine.report import Report, SeriesReport
from monitor.engine.reporting import build_report
from monitor.engine.thresholds import Owner
from monitor.labels.delays import DelayModel
from monitor.labels.estimate import Estimate
from monitor.labels.estimator import Estimator
from monitor.page.bins import Bins
from monitor.page.history import History, Record
from monitor.page.periods import Timeline


@dataclass(frozen=True, slots=True)
class Subject:
    """One series. Its lists are by window, as in its report."""

    report: SeriesReport
    bins: list[Bins]
    doubts: list[str | None]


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


def build_exhibit(engine: Engine, history: History) -> PageData:
    """Call it when `build_report` may be called."""
    history.note(engine)
    families: list[Family] = []

    def keep(series: SeriesReport, estimator: Estimator, estimates: Sequence[Estimate]) -> None:
        bins = [Bins.of(each.histogram, estimator.windows.grid.edges) for each in estimates]
        subject = Subject(series, bins, [each.doubt.message if each.doubt else None for each in estimates])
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
