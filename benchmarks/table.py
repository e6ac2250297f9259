"""Figures beside their targets, as Markdown."""

import math
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    measure: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    def cells(self) -> list[str]:
        target, verdict = "", ""
        if self.at_least is not None:
            target, verdict = f"≥ {self.at_least:,g}", _verdict(self.value >= self.at_least)
        elif self.at_most is not None:
            target, verdict = f"≤ {self.at_most:,g}", _verdict(self.value <= self.at_most)
        return [self.measure, f"{figure(self.value)} {self.unit}", target, verdict, self.note]


def figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    places = 2 - math.floor(math.log10(abs(value))) if value else 0
    return f"{round(value, places):,.{max(places, 0)}f}"


def markdown(rows: Iterable[Row], *, targets: bool = True) -> str:
    lines = [["measure", "measured", "target", "result", "note"], ["---", "--:", "--:", "---", "---"]]
    lines += [row.cells() for row in rows]
    return "\n".join(f"| {' | '.join(cells if targets else [*cells[:2], cells[-1]])} |" for cells in lines)


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"
