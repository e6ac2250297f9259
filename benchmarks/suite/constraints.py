"""How often a constraint that is reported as met is broken in truth."""

from collections.abc import Iterator

from benchmarks.options import Options
from benchmarks.table import Row
from simulations.recommendations import KINDS, followed, single_windows


def measure(options: Options) -> Iterator[Row]:
    runs = options.scaled(1000)
    for names in KINDS:
        for positives in (100, 1000):
            yield _row(
                f"{' and '.join(names)}, at {positives:,} positives", single_windows(names, positives, runs), runs
            )
    streams = options.scaled(100)
    verdicts = [broken for names in KINDS for broken in followed(names, 500, streams, days=35)]
    yield _row("all four, in each daily sweep of `auto`, at 500 positives", verdicts, len(KINDS) * streams * 35)


def _row(name: str, broken: list[bool], runs: int) -> Row:
    note = f"{sum(broken):,} of the {len(broken):,} reported met, in {runs:,}"
    return Row(f"broken though met: {name}", 100 * sum(broken) / max(len(broken), 1), "%", at_most=5, note=note)
