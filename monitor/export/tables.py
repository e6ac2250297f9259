"""A report for the terminal."""

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from monitor.alerts.alert import Alert
from monitor.config.model import DEFAULT_DECISION
from monitor.engine.report import InputReport, Report, SeriesReport, WindowReport
from monitor.intake import rejects

_FIGURES = ("rows", "unlabelled", "tp", "fp", "fn", "tn", "precision", "recall", "F1", "cost")


def report_tables(report: Report) -> RenderableType:
    parts: list[RenderableType] = [Text(f"As of {report.now}", "bold"), _input(report.input)]
    for whole in (series for series in report.series if series.segment is None):
        parts += [
            Text(),
            _heading(whole),
            _table("window", [(f"{w.window} {w.view}", w) for w in whole.windows]),
        ]
        segments = [series for series in report.series if series.segment and _name(series) == _name(whole)]
        if segments:
            tuned = min(range(len(whole.windows)), key=lambda index: whole.windows[index].start)
            rows = [(segment_name(series), series.windows[tuned]) for series in segments]
            parts += [Text(), _table(f"{whole.windows[tuned].window} settled", rows)]
    if not report.series:
        parts.append(Text("No window holds a prediction."))
    if report.alerts:
        parts += [Text(), *map(alert_line, report.alerts)]
    for warning in report.warnings:
        parts += [Text(), Text.assemble(("Warning ", "bold yellow"), printable(warning.message))]
    return Group(*parts)


def alert_line(alert: Alert) -> Text:
    return Text.assemble((alert.name, "bold red"), " ", printable(f"{_name(alert)}: {alert.summary}"))


def segment_name(series: SeriesReport) -> str:
    return ", ".join(f"{field}={value}" for field, value in (series.segment or {}).items())


def printable(text: str) -> Text:
    """Users' text, with no markup or terminal codes in effect."""
    return Text(rejects.printable(text))


def figure(value: float | None, spec: str = ".3f") -> str:
    return "-" if value is None else format(value, spec)


def _input(counts: InputReport) -> Text:
    named = {
        "predictions": counts.predictions,
        "labels": counts.labels,
        "duplicates": counts.duplicates,
        "conflicts": counts.conflicts,
        "expired": counts.expired,
        "orphans": counts.orphans,
        "waiting labels": counts.waiting_labels,
        "filtered": counts.filtered,
        **{f"rejected as {reason}": count for reason, count in counts.rejected.items()},
    }
    return Text(", ".join(f"{count:,} {name}" for name, count in named.items() if count) or "No input")


def _name(series: SeriesReport | Alert) -> str:
    decision = None if series.decision == DEFAULT_DECISION else series.decision
    return " ".join(filter(None, (series.model, series.version, decision)))


def _heading(series: SeriesReport) -> Text:
    heading = printable(_name(series))
    heading.stylize("bold")
    heading.append(f" at threshold {series.threshold:g}")
    if advice := series.recommendation:
        verb = {"update": f"Move to {advice.threshold:g}", "keep": "Keep", "hold": "Hold"}[advice.status]
        heading.append(f"\n{verb}: ", "green" if advice.status == "keep" else "yellow")
        heading.append(printable(advice.reason))
    return heading


def _table(title: str, rows: list[tuple[str, WindowReport]]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column(title, overflow="fold")
    for name in _FIGURES:
        table.add_column(name, justify="right", no_wrap=True, overflow="ignore")
    for name, window in rows:
        counts = (window.predictions, window.unlabelled, window.tp, window.fp, window.fn, window.tn)
        ratios = (window.precision, window.recall, window.f1)
        table.add_row(
            printable(name),
            *(f"{count:,}" for count in counts),
            *map(figure, ratios),
            figure(window.cost, ",.0f"),
        )
    return table
