"""The shards' snapshots, added up in an engine whose ledgers hold no rows."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict
from statistics import fmean

import numpy as np

from monitor.cluster.snapshot import Counts, Snapshot
from monitor.cluster.state import Account
from monitor.config.model import ModelConfig
from monitor.config.root import Limits
from monitor.engine.engine import Engine
from monitor.intake.batch import Coded
from monitor.window.ledger import JoinCounts, Ledger, Repeats
from monitor.window.series import NO_SERIES, OTHER, Catalogue, Series


class SummedLedger(Ledger):
    """It knows what the shards' ledgers know, but for their rows."""

    def __init__(
        self, model: ModelConfig, limits: Limits, accounts: Sequence[Account], shares: Sequence[Counts]
    ) -> None:
        super().__init__(model, limits)
        self.counts = _sum_of([account.counts for account in accounts], max(model.windows) // 4)
        self.floor = min(account.floor for account in accounts)
        oldest = [account.oldest_prediction for account in accounts if account.oldest_prediction is not None]
        self.oldest_prediction = min(oldest, default=None)
        self.newest_prediction = max(account.newest_prediction for account in accounts)
        self.unheard = accounts[0].unheard
        self.waiting.count = sum(share.waiting_labels for share in shares)
        self.waiting.overdue = sum(share.overdue_labels for share in shares)
        self.numbers = _numbered(self.catalogue, shares)
        self._cluster_sizes: dict[tuple[int, int, int], list[float]] = defaultdict(list)
        for version, start, end, size in (each for share in shares for each in share.cluster_sizes):
            self._cluster_sizes[self.numbers[Series(version)], start, end].append(size)

    def cluster_size(self, series: int, start: int, end: int) -> float:
        """An id's predictions are all in one shard, so each shard's figure estimates the whole's."""
        return fmean(self._cluster_sizes.get((series, start, end), [1.0]))


def add_up(engine: Engine, snapshots: Sequence[Snapshot], now: int) -> None:
    """Replace all the engine's counts. The snapshots must have the tag that it will have at this now."""
    tabs = [snapshot.tab for snapshot in snapshots]
    engine.now = now
    engine.accepted = sum((Counter(tab.accepted) for tab in tabs), Counter())
    engine.rejected = sum((Counter(tab.rejected) for tab in tabs), Counter())
    engine.gaps = list(dict.fromkeys(gap for tab in tabs for gap in tab.gaps))
    for name, watch in engine.watches.items():
        shares, accounts = [snapshot.models[name] for snapshot in snapshots], [tab.models[name] for tab in tabs]
        watch.ledger = ledger = SummedLedger(watch.model, watch.ledger.catalogue.limits, accounts, shares)
        watch.recount(engine.thresholds.of_model(name), now)
        for series, packed in (each for share in shares for each in share.series):
            cells = [{plane: column.array for plane, column in tally.items()} for tally in packed]
            watch.windows.absorb(ledger.numbers[series], cells)


def _numbered(catalogue: Catalogue, shares: Sequence[Counts]) -> dict[Series, int]:
    """Each shard's series in one catalogue, within its limits.

    A shard that has `other` may have folded into it any value that it does not list. Such a value is folded here
    too, rather than reported with some of its rows missing.
    """
    listings = [{series for series, _ in share.series} for share in shares]
    numbers: dict[Series, int] = {}
    sizes: Counter[Series] = Counter()  # of the versions, since the largest get the places
    for series, (scores, *_) in (each for share in shares for each in share.series):
        sizes[series] += int(scores["rows"].array.sum()) if scores and not series.field else 0
    for series in sorted(sizes, key=lambda series: (bool(series.field), -sizes[series], series)):
        if not series.field:
            numbers[series] = int(catalogue.of_versions(_one(series.version))[0])
        elif (whole := numbers[Series(series.version)]) == NO_SERIES:
            numbers[series] = NO_SERIES
        else:
            other = series._replace(value=OTHER)
            partial = any(other in listing and series not in listing for listing in listings)
            value = _one(OTHER if partial else series.value)
            numbers[series] = int(catalogue.of_segments(np.array([whole]), series.field, value)[0])
    return numbers


def _one(value: str) -> Coded[str]:
    return Coded(np.zeros(1, np.intp), [value])


def _sum_of(counts: Sequence[JoinCounts], half_life: int) -> JoinCounts:
    at = max(each.lately.at for each in counts)
    faded = [each.lately.plus(0, 0, at, half_life) for each in counts]
    lately = Repeats(sum(each.predictions for each in faded), sum(each.conflicts for each in faded), at)
    totals = {name: sum(getattr(each, name) for each in counts) for name in asdict(counts[0]).keys() - {"lately"}}
    return JoinCounts(**totals, lately=lately)
