"""Counters that each have a share of the ids, added up into one that has their counts but no rows."""

import collections
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from statistics import fmean

import numpy as np
import xxhash
from msgspec import Struct

from monitor.config.root import Config
from monitor.engine.counter import Counter, CounterState, ThresholdsByModel
from monitor.engine.model_counts import ModelCounts
from monitor.engine.packed import Packed
from monitor.intake.batch import Coded
from monitor.window.ledger import JoinCounts, LedgerState, Repeats
from monitor.window.series import NO_SERIES, OTHER, Catalogue, Series
from monitor.window.spans import spans


class PackedCounts(Struct, frozen=True):
    """One model's counts in one counter."""

    series: list[tuple[Series, list[dict[str, Packed]]]]  # each with the occupied cells of each tally
    waiting_labels: int
    cluster_sizes: list[tuple[str, int, int, float]]  # with recurring ids: by version, start and end
    overdue_labels: int = 0

    @classmethod
    def of(cls, counts: ModelCounts, now: int | None) -> "PackedCounts":
        """The windows must have finished sliding."""
        ledger, tallies = counts.ledger, counts.windows.tallies
        series = [
            (series, [{name: Packed.of(plane) for name, plane in tally.occupied(number).items()} for tally in tallies])
            for series, number in ledger.catalogue.numbers.items()
        ]
        sizes = [
            (version, span.start, span.end, float(ledger.cluster_size(number, span.start, span.end)))
            for version, number in ledger.catalogue.versions.items()
            for span in (spans(counts.model, now) if now is not None and counts.model.recurring_ids else ())
        ]
        return cls(series, ledger.waiting.count, sizes, ledger.waiting.overdue)


def layout_tag(counter: Counter, now: int | None) -> str:
    """Counts can be added only if their counters have the same tag."""
    models = [
        (name, counts.layout, [span.end for span in spans(counts.model, now or 0)])
        for name, counts in sorted(counter.models.items())
    ]
    return xxhash.xxh3_64_hexdigest(repr(models).encode())


def empty_counter(config: Config, thresholds: ThresholdsByModel) -> Counter:
    counter = Counter(config)
    counter.count_at(thresholds, exactly=True)
    return counter


def add_up(
    total: Counter, states: Sequence[CounterState], packed: Sequence[Mapping[str, PackedCounts]], now: int
) -> None:
    """Fill an empty counter with the sum of others, which must have the tag that it has at this now."""
    total.restore(
        CounterState(
            now=now,
            accepted=sum((collections.Counter(state.accepted) for state in states), collections.Counter()),
            rejected=sum((collections.Counter(state.rejected) for state in states), collections.Counter()),
            gaps=list(dict.fromkeys(gap for state in states for gap in state.gaps)),
            models={name: _sum_of_ledgers([state.models[name] for state in states]) for name in total.models},
        )
    )
    for name, counts in total.models.items():
        _absorb(counts, [models[name] for models in packed], now)


def _absorb(counts: ModelCounts, shares: Sequence[PackedCounts], now: int) -> None:
    ledger, numbers = counts.ledger, _numbered(counts.ledger.catalogue, shares)
    ledger.waiting.count = sum(share.waiting_labels for share in shares)
    ledger.waiting.overdue = sum(share.overdue_labels for share in shares)
    # An id's predictions are all in one counter, so each counter's figure estimates that of the whole.
    sizes: dict[tuple[int, int, int], list[float]] = collections.defaultdict(list)
    for version, start, end, size in (each for share in shares for each in share.cluster_sizes):
        sizes[numbers[Series(version)], start, end].append(size)
    ledger.summed_cluster_sizes = {key: fmean(figures) for key, figures in sizes.items()}
    counts.recount(now)  # to make room for the series
    for series, tallies in (each for share in shares for each in share.series):
        cells = [{plane: column.array for plane, column in tally.items()} for tally in tallies]
        counts.windows.absorb(numbers[series], cells)


def _sum_of_ledgers(states: Sequence[LedgerState]) -> LedgerState:
    oldest = [state.oldest_prediction for state in states if state.oldest_prediction is not None]
    return LedgerState(
        retention=states[0].retention,
        counts=_sum_of([state.counts for state in states], half_life=states[0].retention.window // 4),
        floor=min(state.floor for state in states),
        oldest_prediction=min(oldest, default=None),
        newest_prediction=max(state.newest_prediction for state in states),
        unheard=states[0].unheard,
    )


def _numbered(catalogue: Catalogue, shares: Sequence[PackedCounts]) -> dict[Series, int]:
    """Each counter's series in one catalogue, within its limits.

    A counter that has `other` may have folded into it any value that it does not list. Such a value is folded here
    too, rather than reported with some of its rows missing.
    """
    listings = [{series for series, _ in share.series} for share in shares]
    numbers: dict[Series, int] = {}
    sizes: collections.Counter[Series] = collections.Counter()  # of the versions, since the largest get the places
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
