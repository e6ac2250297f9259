"""What a ledger has taken in since its windows last counted. Counting has a fixed cost, so small batches share it."""

import numpy as np

from monitor.counts.arrays import Ints
from monitor.window.groups import group
from monitor.window.label_columns import LABEL_COLUMNS, LabelColumns, select, stamp_time
from monitor.window.ledger import Relabelling


class Uncounted:
    def __init__(self) -> None:
        self.new: list[Ints] = []  # addresses
        self.relabellings: list[Relabelling] = []
        self.rows = 0  # in both
        self.newest_label = 0  # its time

    def add(self, addresses: Ints) -> None:
        self.new.append(addresses)
        self.rows += len(addresses)

    def relabel(self, change: Relabelling) -> None:
        if len(change.addresses):
            self.relabellings.append(change)
            self.rows += len(change.addresses)
            self.newest_label = max(self.newest_label, int(stamp_time(change.verdicts["label"].max())))

    def relabelled(self) -> tuple[Ints, LabelColumns]:
        """Each such row once, with the label that it was counted with. There must be some."""
        changes = self.relabellings
        if len(changes) == 1:
            return changes[0].addresses, changes[0].before
        addresses = np.concatenate([change.addresses for change in changes])
        before = {  # a column that was first written meanwhile was blank until then
            name: np.concatenate(
                [
                    change.before[name]
                    if name in change.before
                    else np.full(len(change.addresses), LABEL_COLUMNS[name])
                    for change in changes
                ]
            )
            for name in changes[-1].before
        }
        first = group(addresses).first
        return addresses[first], select(before, first)
