"""A report and its backtests, for the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Group, RenderableType
from rich.table import Column, Table
from rich.text import Text

from monitor.alerts.alert import Alert
from monitor.config.model import DEFAULT_DECISION
from monitor.counts.point import Point
from monitor.engine.backtest import Backtest
from monitor.engine.report import InputReport, Report, SeriesReport, WindowReport
from monitor.intake import rejects
from monitor.labels.estimate import Basis

_OUTCOMES = ("tp", "fp", "fn", "tn")
_WITHHELD = {"selective": "selective labels", "too_early": "too early"}  # the bases that give no ratios


def report_tables(report: Report, backtests: Iterable[Backtest] = ()) -> RenderableType:
    parts: list[RenderableType] = [Text(f"As of {report.now}", "bold"), _input(report.input)]
    for whole in (series for series in report.series if series.segment is None):
        parts += [
            Text(),
            _heading(whole),
            _windows("window", [(f"{w.window} {w.view}", w) for w in [*whole.windows, whole.latest]]),
        ]
        segments = [series for series in report.series if series.segment and _name(series) == _name(whole)]
        if segments:
            tuned = min(range(len(whole.windows)), key=lambda index: whole.windows[index].start)
            rows = [(segment_name(series), series.windows[tuned]) for series in segments]
            parts += [Text(), _windows(f"{whole.windows[tuned].window} settled", rows)]
            parts += [part for series in segments if series.recommendation for part in (Text(), _heading(series))]
    if not report.series:
        parts.append(Text("No window holds a prediction."))
    if report.alerts:
        parts += [Text(), *map(alert_line, report.alerts)]
    for warning in report.warnings:
        parts += [Text(), Text.assemble(("Warning ", "bold yellow"), printable(warning.message))]
    return Group(*parts, *map(_backtest, backtests))


def outcome_counts(point: Point, basis: Basis) -> list[str]:
    """tp, fp, fn and tn. Where ratios are withheld, the last three rest on labels that have not come."""
    return [f"{point.tp:,}", *("?" if basis in _WITHHELD else f"{n:,}" for n in (point.fp, point.fn, point.tn))]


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


def _name(series: SeriesReport | Alert | Backtest) -> str:
    decision = None if series.decision == DEFAULT_DECISION else series.decision
    return " ".join(filter(None, (series.model, series.version, decision)))


def _heading(series: SeriesReport) -> Text:
    heading = printable(f"{_name(series)} {segment_name(series)}".rstrip())
    heading.stylize("bold")
    heading.append(f" at threshold {series.threshold:g}")
    if advice := series.recommendation:
        verb = {"update": f"Move to {advice.threshold:g}", "keep": "Keep", "hold": "Hold"}[advice.status]
        heading.append(f"\n{verb}: ", "green" if advice.status == "keep" else "yellow")
        heading.append(printable(advice.reason))
    return heading


def _windows(title: str, rows: list[tuple[str, WindowReport]]) -> Table:
    table = _table(title, "rows", "unlabelled", *_OUTCOMES, "precision", "recall", "F1", "cost")
    for name, window in rows:
        table.add_row(
            printable(f"{name} ({_WITHHELD[window.basis]})" if window.basis in _WITHHELD else name),
            f"{window.predictions:,}",
            f"{window.unlabelled:,}",
            *outcome_counts(window, window.basis),
            *map(figure, (window.precision, window.recall, window.f1)),
            figure(window.cost, ",.0f"),
        )
    return table


def _backtest(backtest: Backtest) -> RenderableType:
    heading = printable(f"Backtest of {_name(backtest)}")
    heading.stylize("bold")
    heading.append(f" on {backtest.predictions:,} predictions; changes of the recommendation: {backtest.changes:,}")
    if backtest.basis in _WITHHELD:
        heading.append(f"\nNo ratios or costs: {backtest.doubt or _WITHHELD[backtest.basis]}")
    elif backtest.doubt:
        heading.append(f"\nNo costs: {backtest.doubt}")

    own_column = backtest.objective not in ("precision", "recall")
    table = _table("threshold", *_OUTCOMES, "precision", "recall", *[backtest.objective] * own_column)
    named = {"as recommended": backtest.followed, "fixed": backtest.fixed, "best in hindsight": backtest.hindsight}
    for name, outcome in named.items():
        if outcome is not None:
            table.add_row(
                name if outcome.threshold is None else f"{name}, {outcome.threshold:g}",
                *outcome_counts(outcome, backtest.basis),
                *map(figure, (outcome.precision, outcome.recall)),
                *[figure(outcome.value, ",.0f" if backtest.objective == "cost" else ".3f")] * own_column,
            )
    return Group(Text(), heading, table)


def _table(title: str, *figures: str) -> Table:
    columns = (Column(name, justify="right", no_wrap=True, overflow="ignore") for name in figures)
    first = Column(title, overflow="fold")
    return Table(first, *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
