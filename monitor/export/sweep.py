"""One sweep of a file, for the terminal."""

from collections.abc import Mapping

from rich import box
from rich.console import Console
from rich.table import Column, Table

from monitor.counts.point import Point, Range
from monitor.decide.exact import Sweep
from monitor.export.tables import outcome_counts

_OUTCOMES = ("true positives", "false positives", "false negatives", "true negatives")


def print_sweep(result: Sweep, rejected: Mapping[str, int]) -> None:
    console = Console(markup=False, highlight=False, soft_wrap=True)
    console.print(
        f"{result.positives:,} positive, {result.negatives:,} negative and {result.unlabelled:,} unlabelled rows"
        + ("; ratios and costs are weighted" if result.weighted else "")
    )
    if rejected:
        console.print("Rejected: " + ", ".join(f"{count:,} {reason}" for reason, count in rejected.items()))
    console.print(f"ROC AUC {_ratio(result.roc_auc)}, average precision {_ratio(result.average_precision)}")
    for warning in result.warnings:
        if warning.message != result.reason:
            console.print(f"Warning: {warning.message}", style="yellow")
    console.print(f"\n{verdict(result)}", style="bold")

    named = {"current": result.current, "best": result.best, "nearest miss": result.nearest_miss}
    if columns := {name: _figures(point, result) for name, point in named.items() if point}:
        table = Table("", *(Column(name, justify="right") for name in columns), box=box.SIMPLE_HEAD)
        for figure in next(iter(columns.values())):
            table.add_row(figure, *(figures[figure] for figures in columns.values()))
        console.print(table)
        console.print("In brackets: 95% confidence intervals.")


def verdict(result: Sweep) -> str:
    if result.best is None:
        return f"No pick: {result.reason}."
    limits = result.goal.constraints.model_dump(exclude_none=True)
    within = " and ".join(f"{name} {limit:g}" for name, limit in limits.items())
    return f"Best threshold for {result.goal.objective}{f' with {within}' if within else ''}: {result.best.threshold}"


def _figures(point: Point, result: Sweep) -> dict[str, str]:
    """The threshold is given in full, since a rounded one may flag other rows."""
    beta = result.goal.beta
    return {
        "threshold": str(point.threshold),
        "precision": _ratio(point.precision, point.intervals.precision),
        "recall": _ratio(point.recall, point.intervals.recall),
        "F1": _ratio(point.f1, point.intervals.f1),
        **({} if beta in (None, 1) else {f"F{beta:g}": _ratio(point.fbeta)}),
        "accuracy": _ratio(point.accuracy),
        "flag rate": _ratio(point.flag_rate),
        **({} if point.cost is None else {"cost": f"{point.cost:,.12g}"}),
        **dict(zip(_OUTCOMES, outcome_counts(point, result.basis), strict=True)),
    }


def _ratio(value: float | None, interval: Range | None = None) -> str:
    text = "undefined" if value is None else f"{value:.4f}"
    return f"{text} [{interval[0]:.3f}, {interval[1]:.3f}]" if interval else text
