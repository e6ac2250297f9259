"""What the thread that owns the state shows to all others."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import msgspec

from monitor.engine.decider import Decider
from monitor.engine.report import Report, ThresholdReport
from monitor.engine.reporting import report_thresholds
from monitor.export.metrics import render_report
from monitor.page.data import PageData, build_exhibit
from monitor.page.history import History
from monitor.page.routes import Edition


@dataclass(frozen=True)
class Posting:
    """A report, rendered once however often it is fetched."""

    report: Report
    json: bytes
    metrics: bytes
    page: Edition
    exhibit: PageData

    @classmethod
    def of(cls, exhibit: PageData) -> "Posting":
        report = exhibit.report
        return cls(report, msgspec.json.encode(report), render_report(report), Edition(exhibit), exhibit)


class Condition(Protocol):
    """The process's own state. Any thread may ask."""

    def ready(self) -> bool: ...

    def problem(self) -> str | None:
        """Why it is unhealthy, if it is."""

    def metrics(self) -> bytes: ...


class LatestReport:
    def __init__(self, on_post: Callable[[Report], None] = lambda report: None) -> None:
        self.posting: Posting | None = None
        self.thresholds: list[ThresholdReport] = []
        self.condition: Condition | None = None
        self._on_post, self._history = on_post, History()

    def problem(self) -> str | None:
        return self.condition.problem() if self.condition else None

    def post(self, engine: Decider) -> None:
        """Call it once the engine has a now, has decided, and has finished sliding."""
        self.posting = Posting.of(build_exhibit(engine, self._history))
        self.thresholds = self.posting.report.thresholds
        self._on_post(self.posting.report)

    def post_thresholds(self, engine: Decider) -> None:
        """Show what is in force at once, though the figures wait for the next sweep."""
        self.thresholds = report_thresholds(engine)
        if self.posting and self.posting.report.thresholds != self.thresholds:
            report = msgspec.structs.replace(self.posting.report, thresholds=self.thresholds)
            self.posting = Posting.of(replace(self.posting.exhibit, report=report))

    def clear(self) -> None:
        self.posting, self.thresholds = None, []
