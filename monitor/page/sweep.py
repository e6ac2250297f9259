"""The documents of one sweep of a file."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from monitor.config.policy import Goal
from monitor.counts.arrays import Floats
from monitor.counts.curve import Curve
from monitor.counts.histogram import Histogram, exact_histogram
from monitor.decide import exact
from monitor.page.window_data import WindowData

_MOST_EDGES = 2000
_SHOWN = ("warnings", "current", "best", "nearest_miss", "positives", "negatives", "unlabelled", "basis")


def sweep_documents(
    result: exact.Sweep,
    *,
    files: Sequence[str],
    verdict: str,
    rejected: Mapping[str, int] = {},
) -> dict[str, Callable[[], Any]]:
    columns, step = result.rows, result.step
    score, classes, weight, _ = columns
    tried = exact_histogram(score, classes, step, weight)
    picks = [point.threshold for point in (result.best, result.nearest_miss, result.current) if point]
    edges = np.unique(np.concatenate([_offered(tried, distinct=step is None), np.array(picks, np.float64)]))
    current = result.current.threshold if result.current else None
    low, high = float(score.min()), float(score.max())
    window = WindowData.of(
        exact.estimate_over(edges, columns, result.labelling, current), edges, result.goal
    ).document()
    window |= {"basis": result.basis, "roc_auc": result.roc_auc, "average_precision": result.average_precision}
    series = {
        "goal": result.goal.model_dump(),
        "range": (0, 1) if low >= 0 and high <= 1 else (low, high),
        "current": current,
        "untried": [] if current is None or current in tried.edges else [current],
        "nearest_miss": result.nearest_miss and result.nearest_miss.threshold,
        "windows": [window],
    }
    title = ", ".join(Path(file).name for file in files).encode(errors="replace").decode()
    overview = {"kind": "sweep", "title": title, "verdict": verdict, "rejected": dict(rejected)}
    overview |= {name: getattr(result, name) for name in _SHOWN}
    return {"overview": lambda: overview, "series": lambda: series}


def _offered(tried: Histogram, *, distinct: bool) -> Floats:
    """All the thresholds; or of very many, the best for F1 and some spread evenly by rank and by value."""
    edges = tried.edges
    if len(edges) <= _MOST_EDGES:
        return np.append(edges, np.nextafter(edges[:-1], np.inf)) if distinct else edges  # each score in a thin bin
    by_rank = np.linspace(0, len(edges) - 1, _MOST_EDGES // 2).astype(np.intp)
    by_value = edges.searchsorted(np.linspace(edges[0], edges[-2], _MOST_EDGES // 2))
    best_f1 = Curve(tried, Goal()).choose()
    return edges.take([*by_rank, *by_value, best_f1.edge if best_f1 else 0])
