"""The latest report. The thread that owns the engine sets it, and the HTTP server's threads read it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import msgspec

from monitor.engine.decider import Decider
from monitor.engine.report import Report, ThresholdReport
from monitor.engine.reporting import report_thresholds
from monitor.export.metrics import report_samples
from monitor.export.samples import Samples
from monitor.page.data import PageData, build_page_data
from monitor.page.routes import ProcessNotes, ServedDocuments


@dataclass(frozen=True)
class RenderedReport:
    """A report, with its metrics and its page rendered once however often they are fetched."""

    report: Report
    metrics: Samples
    page: ServedDocuments

    @classmethod
    def of(cls, data: PageData) -> "RenderedReport":
        report = data.report
        return cls(report, report_samples(report), ServedDocuments(data))


class ProcessStatus(Protocol):
    """The process's own state. Any thread may ask."""

    def ready(self) -> bool: ...

    def problem(self) -> str | None:
        """Why it is unhealthy, if it is."""

    def staleness(self) -> str | None:
        """Why its figures may be out of date. A healthy process can have a cause too."""

    def decides(self) -> bool: ...

    def metrics(self) -> bytes: ...


class LatestReport:
    def __init__(self, on_post: Callable[[Report], None] = lambda report: None) -> None:
        self.rendered: RenderedReport | None = None
        self.thresholds: list[ThresholdReport] | None = None  # while this process decides
        self.published: list[ThresholdReport] | None = None  # in a cluster, as read from their topic
        self.status: ProcessStatus | None = None
        self.config_file: str | None = None
        self._on_post = on_post

    def problem(self) -> str | None:
        return self.status.problem() if self.status else None

    def notes(self) -> ProcessNotes:
        status = self.status
        return ProcessNotes(status.staleness() if status else None, not status or status.decides(), self.config_file)

    def post(self, engine: Decider) -> None:
        """Call it once the engine has a now, has decided, and has finished sliding."""
        self.rendered = RenderedReport.of(build_page_data(engine))
        self.thresholds = self.rendered.report.thresholds
        self._on_post(self.rendered.report)

    def post_thresholds(self, engine: Decider) -> None:
        """Show what is in force at once, though the figures wait for the next sweep."""
        self.thresholds = report_thresholds(engine)
        if self.rendered and self.rendered.report.thresholds != self.thresholds:
            report = msgspec.structs.replace(self.rendered.report, thresholds=self.thresholds)
            self.rendered = RenderedReport.of(replace(self.rendered.page.data, report=report))

    def clear(self) -> None:
        self.rendered, self.thresholds = None, None
