"""One line for each simulated day, and one for each piece of news."""

from rich.console import Console
from rich.text import Text

from monitor.engine.report import Report, SeriesReport
from monitor.export.tables import figure

_BAR = 20
_GOOD_RECALL = 0.85


class Narrator:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._day = ""
        self._recommended: float | None = None
        self._firing: set[str] = set()

    def __call__(self, report: Report) -> None:
        whole = next((series for series in report.series if series.segment is None), None)
        if whole is None or whole.recommendation is None:
            return
        firing = {alert.name: alert for alert in report.alerts if alert.segment is None}
        for name in sorted(firing.keys() - self._firing):
            self._tell(f"ALERT {name}: {firing[name].summary.partition('; ')[0]}", "bold red")
        if self._recommended not in (None, whole.recommendation.threshold):
            self._tell(f"new threshold recommended: {whole.recommendation.threshold:g}", "bold yellow")
        for name in sorted(self._firing - firing.keys()):
            self._tell(f"resolved {name}", "bold green")
        self._firing, self._recommended = set(firing), whole.recommendation.threshold
        if report.now[:10] != self._day:
            self._tell_day(report.now[:10], whole)

    def _tell_day(self, day: str, whole: SeriesReport) -> None:
        latest = whole.latest
        if latest.recall is None or latest.basis == "too_early":
            return
        if not self._day:
            self._console.print(f"{'day':12}{'threshold':11}{'precision':11}recall since the last shift", style="bold")
        self._day, filled = day, round(latest.recall * _BAR)
        line = Text(f"{day:12}{whole.threshold:<11g}{figure(latest.precision, '.2f'):11}{latest.recall:.2f} ")
        line.append("█" * filled + "·" * (_BAR - filled), "green" if latest.recall >= _GOOD_RECALL else "red")
        self._console.print(line, soft_wrap=True)

    def _tell(self, news: str, style: str) -> None:
        self._console.print(Text(f"  {news}", style), soft_wrap=True)
