"""Rows of a ledger, as the running counts see them."""

from functools import cached_property, reduce

import numpy as np

from monitor.config.times import SECOND
from monitor.counts.arrays import Array, Floats, Ints, Mask
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED
from monitor.intake.batch import FALSE, NEGATIVE, POSITIVE
from monitor.window.delays import delay_classes
from monitor.window.label_columns import LabelColumns, first_telling, select, stamp_label, stamp_time
from monitor.window.ledger import Ledger, segment_column
from monitor.window.waiting import read_verdicts

UNOBSERVABLE = 3
"""One more class of row: it has no label, and that says nothing about it."""
CLASSES = 4

_CLASS_OF_LABEL = np.full(4, UNLABELLED)
_CLASS_OF_LABEL[[NEGATIVE, POSITIVE]] = NEGATIVES, POSITIVES


def merge_unobservable(by_class: Array) -> Array:
    """Count them as unlabelled. The class is the first axis."""
    merged = by_class[:UNOBSERVABLE].copy()
    merged[UNLABELLED] += by_class[UNOBSERVABLE]
    return merged


class Counted:
    """Each column is fetched when first needed."""

    def __init__(self, ledger: Ledger, addresses: Ints, labels: LabelColumns | None = None) -> None:
        """`labels` stand in for those that the rows have now."""
        self._ledger, self._table, self._addresses = ledger, ledger.table, addresses
        self._labels = read_verdicts(self._table, addresses) if labels is None else labels

    def __len__(self) -> int:
        return len(self._addresses)

    def signed(self, signs: Ints) -> "tuple[Counted, Ints]":
        """These rows and signs, less those of sign 0 where that saves work."""
        if 2 * np.count_nonzero(signs) >= len(signs):
            return self, signs
        kept = signs.nonzero()[0]
        return Counted(self._ledger, self._addresses[kept], select(self._labels, kept)), signs[kept]

    def forget_labels(self) -> None:
        """Take up those that the rows have now."""
        self._labels = read_verdicts(self._table, self._addresses)
        for name in ("label_second", "kind", "labelled", "delay", "weight_sums", "sums"):
            vars(self).pop(name, None)

    @cached_property
    def series(self) -> list[Ints]:
        """The whole series, and then one for each segment field."""
        return [self._wide(name) for name in ("series", *map(segment_column, self._ledger.model.segments))]

    @cached_property
    def bin(self) -> Ints:
        return self._wide("bin")

    @cached_property
    def score(self) -> Floats:
        return self._table.read("score", self._addresses)

    @cached_property
    def second(self) -> Ints:
        return self._wide("second")

    @cached_property
    def served(self) -> Ints | None:
        return self._table.given("flagged", self._addresses)

    @cached_property
    def label_second(self) -> Ints:
        return stamp_time(self._labels["label"]) // SECOND

    @cached_property
    def labelled(self) -> Mask:
        return self.kind < UNLABELLED

    @cached_property
    def delay(self) -> Ints:
        """The class of each label's delay."""
        return delay_classes(self._ledger.model, self.label_second - self.second)

    @cached_property
    def kind(self) -> Ints:
        kinds = _CLASS_OF_LABEL.take(stamp_label(self._labels["label"]))
        if (observable := self._table.given("observable", self._addresses)) is not None:
            kinds[(observable == FALSE) & (kinds == UNLABELLED)] = UNOBSERVABLE
        for start, end in self._ledger.unheard if self._ledger.model.missing_labels == "negative" else ():
            unheard = (self.second >= start // SECOND) & (self.second * SECOND < end)
            kinds[unheard & (kinds == UNLABELLED)] = UNOBSERVABLE
        return kinds

    @cached_property
    def weight_sums(self) -> dict[str, Floats]:
        weight = self._factor("weight", 1)
        return {} if weight is None else {"weights": weight - 1, "squares": weight**2 - 1}

    @cached_property
    def sums(self) -> dict[str, Floats]:
        amount = self._factor("amount", 0)
        if amount is None:
            return self.weight_sums
        return self.weight_sums | {"amounts": amount * (self.weight_sums.get("weights", 0) + 1)}

    def _wide(self, name: str) -> Ints:
        return self._table.read(name, self._addresses).astype(np.intp)

    def _factor(self, name: str, default: float) -> Floats | None:
        """The prediction's, else the label's."""
        own, of_label = self._table.given(name, self._addresses), self._labels.get(f"label_{name}")
        if not (given := [column for column in (own, of_label) if column is not None]):
            return None
        factor = reduce(first_telling, given)
        return np.where(np.isnan(factor), default, factor)
