"""What `auto` costs on real data whose labels are made slow, against the first release."""

import json
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv, parquet

from benchmarks.options import Options
from benchmarks.process import ROOT, first_release, python, run
from benchmarks.suite.following import DATA, MODEL
from benchmarks.table import Row

HORIZONS = {3: 14, 8: 30}  # by the mean delay, in days
_SHIFT = -1.5  # in log odds, from the middle of the data on
_DAY = 86_400


def measure(options: Options) -> Iterator[Row]:
    if options.data is None:
        yield Row("real data", 0, "sets", note="left out; name its folder with --data")
        return
    earlier, shares = first_release(options.folder), []
    for name, delay, shifted in product(DATA, HORIZONS, (False, True)):
        arguments = prepare(options.data, name, delay, shifted, options.folder)
        (cost, changes, fixed), (old_cost, old_changes, _) = (replay(arguments, each) for each in (ROOT, earlier))
        shares.append(100 * cost / old_cost)
        title = f"{name}, labels in {delay} days{', with a shift' * shifted}: cost, of the first release's"
        note = f"{cost:,.0f} in {changes} changes, against {old_cost:,.0f} in {old_changes}; fixed {fixed:,.0f}"
        yield Row(title, shares[-1], "%", at_most=101, note=note)
    yield Row("the mean of these", float(np.mean(shares)), "%", at_most=95)


def prepare(data: Path, name: str, delay: int, shifted: bool, folder: Path) -> list[object]:
    """Write the files, and return the arguments that replay them. Delays are exponential, up to the horizon."""
    files, threshold = DATA[name]
    rows, *labels = (csv.read_csv(data / file) for file in files)
    rows = rows.join(labels[0].drop_columns("ts"), "id").sort_by("id") if labels else rows
    seconds, score = rows["ts"].cast(pa.int64()).to_numpy(), rows["score"].to_numpy()
    odds_factor = np.exp(_SHIFT * shifted * (seconds > np.median(seconds)))
    days = np.minimum(np.random.default_rng(0).exponential(delay, len(rows)), HORIZONS[delay] - 0.01)
    predictions = rows.select([each for each in ("id", "ts", "version") if each in rows.column_names])
    predictions = predictions.append_column("score", [score * odds_factor / (score * odds_factor + 1 - score)])
    arrivals = pa.array(seconds + (days * _DAY).astype(np.int64), rows["ts"].type)
    parquet.write_table(predictions, folder / "predictions.parquet")
    parquet.write_table(
        rows.select(["id", "label"]).append_column("ts", arrivals).drop_null(), folder / "labels.parquet"
    )
    model = MODEL | {"threshold": threshold, "horizon": f"{HORIZONS[delay]}d"}
    (folder / "config.yaml").write_text(json.dumps({"models": {"m": model}}))
    return ["-c", *(folder / each for each in ("config.yaml", "predictions.parquet", "labels.parquet"))]


def replay(arguments: list[object], source: Path) -> tuple[float, int, float]:
    """Over all versions: the cost of following, its changes, and the cost at the fixed threshold."""
    backtests = json.loads(run(*python("monitor", "replay", *arguments, "--json"), folder=source).output)["backtest"]
    followed, fixed = (sum(each[way]["cost"] for each in backtests) for way in ("followed", "fixed"))
    return followed, sum(each["changes"] for each in backtests), fixed
