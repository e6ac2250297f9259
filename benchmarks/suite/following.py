"""What `auto` costs and how often it moves: on steady streams, and on real data against a daily argmax."""

import csv
import gzip
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np

from benchmarks.errors import BenchmarkError
from benchmarks.options import Options
from benchmarks.process import python, run
from benchmarks.table import Row
from simulations.recommendations import WINDOWS, steady_changes

COSTS = {"fn": 10, "fp": 1, "tp": 1}
MODEL = {"horizon": "1d", "bucket": "1d", "windows": ["7d"], "objective": "cost", "costs": COSTS, "mode": "auto"}
DATA = {  # the files, and the threshold to start from
    "flights": (["flights-predictions.csv.gz", "flights-labels.csv.gz"], 0.12),
    "Elec2": (["elec2.csv.gz"], 0.5),
}

_DAY = 86_400


def measure(options: Options) -> Iterator[Row]:
    for positives, sweeps, streams in ((100, 7, 40), (500, 7, 40), (5000, 7, 40), (500, 168, 10)):
        changes = steady_changes(positives, sweeps, options.scaled(streams))
        name = f"changes in {WINDOWS} steady windows of {positives:,} positives, {sweeps} sweeps a window"
        note = (
            f"the mean of {len(changes)} streams; {sum(count > 5 for count in changes)} over 5, the most {max(changes)}"
        )
        yield Row(name, float(np.mean(changes)), "changes", at_most=5, note=note)
    if options.data is None:
        yield Row("real data", 0, "sets", note="left out; name its folder with --data")
        return
    for name, (files, threshold) in DATA.items():
        yield from _against_argmax(name, [options.data / file for file in files], threshold, options.folder)


@dataclass(frozen=True)
class Labelled:
    """One version's labelled predictions. Times are in days."""

    day: np.ndarray
    known_at: np.ndarray
    score: np.ndarray
    positive: np.ndarray

    def cost(self, rows: np.ndarray, threshold: float) -> int:
        flagged, positive = self.score[rows] >= threshold, self.positive[rows]
        return int(np.where(flagged, np.where(positive, COSTS["tp"], COSTS["fp"]), positive * COSTS["fn"]).sum())

    def argmax(self, rows: np.ndarray) -> float:
        """The cheapest of the rows' scores, or flagging nothing. Ties go to the highest."""
        scores, bins = np.unique(self.score[rows], return_inverse=True)
        saved = np.bincount(bins, np.where(self.positive[rows], COSTS["fn"] - COSTS["tp"], -COSTS["fp"]))
        return float(np.append(np.inf, scores[::-1])[np.append(0, saved[::-1].cumsum()).argmax()])

    def daily_argmax(self, threshold: float) -> tuple[int, int]:
        """Its cost and its changes, on the settled window and the labels known at the start of each day."""
        cost = changes = 0
        for today in range(self.day.min(), self.day.max() + 1):
            window = (self.day >= today - 8) & (self.day < today - 1) & (self.known_at <= today)
            if 0 < self.positive[window].sum() < window.sum():
                before, threshold = threshold, self.argmax(window)
                changes += threshold != before
            cost += self.cost(self.day == today, threshold)
        return cost, changes


def _against_argmax(name: str, files: list[Path], threshold: float, folder: Path) -> Iterator[Row]:
    config = folder / "config.yaml"
    config.write_text(json.dumps({"models": {"m": MODEL | {"threshold": threshold}}}))
    backtests = json.loads(run(*python("monitor", "replay", "-c", config, *files, "--json")).output)["backtest"]
    versions = _read(files)
    for backtest in backtests:
        rows, title = versions[backtest["version"]], f"{name} {backtest['version'] or ''}".strip()
        followed, fixed, hindsight = (backtest[key]["cost"] for key in ("followed", "fixed", "hindsight"))
        if fixed != rows.cost(rows.day > 0, threshold):
            raise BenchmarkError(f"{title}: the backtest's cost at the fixed threshold differs from a plain count")
        cost, changes = rows.daily_argmax(threshold)
        note = f"{followed:,.0f} against {cost:,}; fixed {fixed:,.0f}, best in hindsight {hindsight:,.0f}"
        yield Row(f"{title}: cost, of daily argmax's", 100 * followed / cost, "%", at_most=101, note=note)
        note = f"{backtest['changes']} against {changes}"
        yield Row(
            f"{title}: changes, of daily argmax's", 100 * backtest["changes"] / changes, "%", at_most=50, note=note
        )


def _read(files: list[Path]) -> dict[str | None, Labelled]:
    events = []
    for file in files:
        with gzip.open(file, "rt") as lines:
            events += [
                row | {"at": datetime.fromisoformat(row["ts"]).timestamp() / _DAY} for row in csv.DictReader(lines)
            ]
    labels = {event["id"]: event for event in events if event.get("label")}
    versions: dict[str | None, list[tuple[int, float, float, bool]]] = {}
    for event in events:
        if "score" in event and (label := labels.get(event["id"])):
            row = (int(event["at"]), label["at"], float(event["score"]), label["label"] == "1")
            versions.setdefault(event.get("version"), []).append(row)
    return {version: Labelled(*map(np.array, zip(*rows, strict=True))) for version, rows in versions.items()}
