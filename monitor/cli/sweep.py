"""`threshold-monitor sweep`"""

import json
import sys
from collections.abc import Sequence
from typing import Annotated, Any

import typer

from monitor.cli.options import Encoding, Fields, Files, Html, Json, parse_fields, parse_pairs
from monitor.cli.progress import progress_bar
from monitor.errors import UsageError

INFEASIBLE = 3
"""The exit status when no threshold meets the constraints."""


def _number(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


def _label_values(meaning: str) -> Any:
    return typer.Option(metavar="VALUE", help=f"A label that means {meaning}. Repeatable.")


def sweep(
    files: Files,
    objective: Annotated[str, typer.Option(metavar="O", help="f1, fbeta, cost, precision, recall or youden.")] = "f1",
    beta: Annotated[float | None, _number("B", "For fbeta: how many times more recall matters.")] = None,
    cost: Annotated[
        list[str] | None,
        typer.Option(metavar="fn=10,fp=1,tp=1", help="Each outcome's cost. --objective cost minimises the total."),
    ] = None,
    cost_per_amount: Annotated[
        list[str] | None, typer.Option(metavar="fn=1", help="Costs added for each unit of the column amount.")
    ] = None,
    min_recall: Annotated[float | None, _number("R", "The least recall to accept.")] = None,
    min_precision: Annotated[float | None, _number("P", "The least precision to accept.")] = None,
    max_flag_rate: Annotated[float | None, _number("F", "The greatest share of rows to flag.")] = None,
    step: Annotated[float | None, _number("S", "Try multiples of S, not every distinct score.")] = None,
    current: Annotated[float | None, _number("T", "Today's threshold, to show before and after.")] = None,
    field: Fields = None,
    where: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Read only the rows that have it. Repeatable.")
    ] = None,
    positive: Annotated[list[str] | None, _label_values("positive")] = None,
    negative: Annotated[list[str] | None, _label_values("negative")] = None,
    ignored: Annotated[list[str] | None, _label_values("unlabelled")] = None,
    missing_labels: Annotated[
        str, typer.Option(metavar="M", help="What a row with no label is: unknown, negative or at_random.")
    ] = "unknown",
    encoding: Encoding = "UTF-8",
    as_json: Json = False,
    html: Html = None,
) -> None:
    """Find the best threshold for a file of scores and labels."""
    from monitor.config.logs import configure_logging
    from monitor.config.root import LogConfig
    from monitor.export.sweep import print_sweep
    from monitor.files.paths import check_outputs
    from monitor.offline.sweep import check_settings, sweep_files, sweep_layout

    configure_logging(LogConfig())
    labels = {"positive": positive or [], "negative": negative or [], "ignored": ignored or []}
    layout = sweep_layout(parse_pairs("--where", where or [], "region=eu"), labels)
    costs: dict[str, Any] = _prices("--cost", cost)
    if cost_per_amount:
        costs["per_amount"] = _prices("--cost-per-amount", cost_per_amount)
    settings: dict[str, Any] = {
        "objective": objective,
        "beta": beta,
        "costs": costs or None,
        "min_recall": min_recall,
        "min_precision": min_precision,
        "max_flag_rate": max_flag_rate,
        "step": step,
        "current": current,
        "missing_labels": missing_labels,
    }
    try:
        check_settings(settings)
    except UsageError as error:
        raise UsageError("\n".join(map(_naming_the_option, str(error).splitlines()))) from None
    check_outputs({"--html": html}, files)
    with progress_bar("Reading") as progress:
        result = sweep_files(files, layout, settings, fields=parse_fields(field), encoding=encoding, progress=progress)

    if as_json:
        print(json.dumps(result.to_dict()))
        if result.reason:
            print(result.reason, file=sys.stderr)
    else:
        print_sweep(result, result.rejected)
    if html:
        result.to_html(html)
    if not result.feasible:
        raise typer.Exit(INFEASIBLE)


def _prices(option: str, given: Sequence[str] | None) -> dict[str, str]:
    return parse_pairs(option, ",".join(given).split(",") if given else [], example="fn=10,fp=1")


def _naming_the_option(fault: str) -> str:
    """A fault that is led by a keyword argument, as the command line spells it."""
    key, _, text = fault.partition(": ")
    if key.startswith("costs.per_amount"):
        return "--cost-per-amount: give numbers for any of tp, fp, fn and tn, like fn=1"
    if key.startswith("costs"):
        return "--cost: give numbers for any of tp, fp, fn and tn, like fn=10,fp=1; the objective cost needs them"
    return f"--{key.removeprefix('constraints.').replace('_', '-')}: {text}"
