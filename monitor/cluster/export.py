"""A counter's rows, as events from which another would come to hold the same."""

from collections.abc import Iterator, Mapping

import numpy as np

from monitor.cluster.shard_record import NO_LABELS, NO_PREDICTIONS
from monitor.counts.arrays import Ints
from monitor.engine.counter import Counter
from monitor.intake.batch import Batch, Coded, Labels, Predictions
from monitor.window.label_columns import stamp_label, stamp_time
from monitor.window.ledger import Ledger, segment_column
from monitor.window.table import Table

_SLICE = 200_000  # rows


def export(counter: Counter, pooled: Mapping[int, str]) -> Iterator[Batch]:
    """`pooled` names the versions of models that pool them, by checksum.

    The counter may go on between batches. Rows only ever move to the head of a table, and labels from one table to
    a later one here, so none is missed.
    """
    for model, counts in counter.models.items():
        ledger = counts.ledger
        yield from _kept_labels(model, ledger.waiting.table)
        for addresses in _slices(ledger.table):
            held = addresses[ledger.holds(addresses)]
            labelled = held[ledger.table.read("label", held) != 0]
            labels = NO_LABELS if ledger.model.recurring_ids else _labels(model, ledger.table, labelled)
            yield Batch(_predictions(model, ledger, held, pooled), labels)
        yield from _kept_labels(model, ledger.applied.table)


def _slices(table: Table) -> Iterator[Ints]:
    end, reached_head = 0, False
    while not reached_head:
        start = max(end, table.tail)
        end = min(start + _SLICE, table.head)
        reached_head = end == table.head
        if start < end:
            yield table.addresses(np.arange(start, end))


def _kept_labels(model: str, table: Table) -> Iterator[Batch]:
    for addresses in _slices(table):
        yield Batch(NO_PREDICTIONS, _labels(model, table, addresses[~table.read("gone", addresses)]))


def _predictions(model: str, ledger: Ledger, addresses: Ints, pooled: Mapping[int, str]) -> Predictions:
    table, numbers = ledger.table, ledger.catalogue.numbers
    versions, values = ([""] * (max(numbers.values(), default=0) + 1) for _ in range(2))
    for series, number in numbers.items():
        versions[number], values[number] = series.version, series.value
    version = Coded(table.read("series", addresses), versions)
    if ledger.model.pool_versions:
        checksums, codes = np.unique(table.read("version", addresses), return_inverse=True)
        version = Coded(codes, [pooled[checksum] for checksum in checksums.tolist()])
    return Predictions(
        models=_named(model, addresses),
        key=table.read("key", addresses),
        ts=ledger.times(addresses),
        weight=table.given("weight", addresses),
        amount=table.given("amount", addresses),
        score=table.read("score", addresses),
        version=version,
        segments={name: Coded(table.read(segment_column(name), addresses), values) for name in ledger.model.segments},
        flagged=table.given("flagged", addresses),
        observable=table.given("observable", addresses),
    )


def _labels(model: str, table: Table, addresses: Ints) -> Labels:
    stamps = table.read("label", addresses)
    return Labels(
        models=_named(model, addresses),
        key=table.read("key", addresses),
        ts=stamp_time(stamps),
        weight=table.given("label_weight", addresses),
        amount=table.given("label_amount", addresses),
        label=stamp_label(stamps).astype(np.int8),
        read_second=table.given("read_second", addresses),
    )


def _named(model: str, addresses: Ints) -> Coded[tuple[str, ...]]:
    return Coded(np.zeros(len(addresses), np.uint8), [(model,)])
