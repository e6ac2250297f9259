"""Backtests for the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from monitor.config.model import DEFAULT_DECISION
from monitor.engine.backtest import Backtest
from monitor.export.tables import figure, printable


def backtest_tables(backtests: Iterable[Backtest]) -> RenderableType:
    return Group(*(part for backtest in backtests for part in (Text(), _heading(backtest), _table(backtest))))


def _heading(backtest: Backtest) -> Text:
    decision = None if backtest.decision == DEFAULT_DECISION else backtest.decision
    heading = printable(" ".join(filter(None, ("Backtest of", backtest.model, backtest.version, decision))))
    heading.stylize("bold")
    heading.append(f" on {backtest.predictions:,} predictions; changes of the recommendation: {backtest.changes:,}")
    if backtest.doubt:
        heading.append(f"\nNo ratios or costs: {backtest.doubt}")
    return heading


def _table(backtest: Backtest) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("threshold", overflow="fold")
    own_column = backtest.objective not in ("precision", "recall")
    for name in ("tp", "fp", "fn", "tn", "precision", "recall", *[backtest.objective] * own_column):
        table.add_column(name, justify="right", no_wrap=True, overflow="ignore")
    named = {"as recommended": backtest.followed, "fixed": backtest.fixed, "best in hindsight": backtest.hindsight}
    for name, outcome in named.items():
        if outcome is not None:
            table.add_row(
                name if outcome.threshold is None else f"{name}, {outcome.threshold:g}",
                f"{outcome.tp:,}",
                *(
                    f"{count:,}" if backtest.basis != "selective" else "?"
                    for count in (outcome.fp, outcome.fn, outcome.tn)
                ),
                *map(figure, (outcome.precision, outcome.recall)),
                *[figure(outcome.value, ",.0f" if backtest.objective == "cost" else ".3f")] * own_column,
            )
    return table
