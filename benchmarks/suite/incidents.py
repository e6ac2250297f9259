"""The alerts that real data raises in `replay`, beside the drops in recall that ADWIN sees."""

import csv
import gzip
import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.errors import BenchmarkError
from benchmarks.options import Options
from benchmarks.process import python, run
from benchmarks.table import Row
from simulations.detectors import adwin_drops

MODEL = {"horizon": "1d", "bucket": "1h", "windows": ["1d", "7d"], "costs": {"fn": 10, "fp": 1, "tp": 1}}
FLIGHTS, ELEC2 = ["flights-predictions.csv.gz", "flights-labels.csv.gz"], ["elec2.csv.gz"]

Positives = list[tuple[datetime, bool]]
"""The time of each one's label, and whether it was caught; in that order."""


def measure(options: Options) -> Iterator[Row]:
    if options.data is None:
        yield Row("real data", 0, "sets", note="left out; name its folder with --data")
        return
    for name, names, threshold in (("flights", FLIGHTS, 0.12), ("Elec2", ELEC2, 0.5)):
        files = [options.data / file for file in names]
        alerts, seconds = _replay(files, threshold, options.folder)
        for version, positives in _positives(files, threshold).items():
            title, own = f"{name} {version or ''}".strip(), [each for each in alerts if each["version"] == version]
            fired = Counter(each["name"] for each in own if each["state"] == "firing")
            days, drops = (positives[-1][0] - positives[0][0]).days, fired.pop("recall_drop", 0)
            others = ", ".join(f"{count} `{alert}`" for alert, count in fired.most_common())
            yield Row(f"{title}: `recall_drop`", drops, "alerts", note=f"in {days} days; besides, {others or 'none'}")
            caught = np.array([hit for _, hit in positives])
            yield Row(f"{title}: River's ADWIN", len(list(adwin_drops(caught))), "alerts", note="drops only")
            if name == "Elec2":
                yield _collapse(positives, [each for each in own if each["name"] == "recall_drop"])
        yield Row(f"{name}: the whole replay", seconds, "CPU s")


def _replay(files: list[Path], threshold: float, folder: Path) -> tuple[list[dict[str, Any]], float]:
    config, events = folder / "config.yaml", folder / "events.jsonl"
    config.write_text(json.dumps({"models": {"m": MODEL | {"threshold": threshold}}}))
    finished = run(*python("monitor", "replay", "-c", config, *files, "--events", events))
    messages = map(json.loads, events.read_text().splitlines())
    return [message for message in messages if message["type"] == "alert"], finished.cpu_seconds


def _positives(files: list[Path], threshold: float) -> dict[str | None, Positives]:
    rows = []
    for file in files:
        with gzip.open(file, "rt") as lines:
            rows += csv.DictReader(lines)
    labelled_at = {row["id"]: datetime.fromisoformat(row["ts"]) for row in rows if row.get("label") == "1"}
    by_version: dict[str | None, Positives] = defaultdict(list)
    for row in rows:
        if "score" in row and row["id"] in labelled_at:
            by_version[row.get("version")].append((labelled_at[row["id"]], float(row["score"]) >= threshold))
    return {version: sorted(positives, key=lambda each: each[0]) for version, positives in by_version.items()}


def _collapse(positives: Positives, drops: list[dict[str, Any]]) -> Row:
    """The four weeks of lowest recall must end with the alert firing."""
    start, length = positives[0][0], timedelta(weeks=4)
    months = defaultdict(list)
    for time, caught in positives:
        months[(time - start) // length].append(caught)
    worst = min(months, key=lambda month: np.mean(months[month]))
    earlier = [each for each in drops if datetime.fromisoformat(each["at"]) <= start + (worst + 1) * length]
    if not earlier or earlier[-1]["state"] != "firing":
        raise BenchmarkError("Elec2: recall_drop is not firing at the collapse of recall")
    note = f"from {start + worst * length:%Y-%m-%d}; firing since {earlier[-1]['at'][:10]}"
    return Row("Elec2: recall in its worst four weeks", 100 * float(np.mean(months[worst])), "%", note=note)
