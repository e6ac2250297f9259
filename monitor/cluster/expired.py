"""The predictions that a rebuild reads but no longer holds, whose labels must not pass for orphans."""

from dataclasses import dataclass

import numpy as np

from monitor.counts.arrays import Ints, Keys
from monitor.intake.batch import Predictions
from monitor.window.label_columns import stamp_time
from monitor.window.ledger import Ledger
from monitor.window.waiting import read_verdicts


@dataclass(frozen=True)
class Expired:
    """Some predictions of one model, from before its ledger's floor."""

    ledger: Ledger
    key: Keys
    ts: Ints

    @classmethod
    def among(cls, predictions: Predictions, name: str, ledger: Ledger) -> "Expired":
        of_model = np.array([name in names for names in predictions.models.values], np.bool_)
        rows = of_model[predictions.models.codes] & (predictions.ts < ledger.floor)
        return cls(ledger, predictions.key[rows], predictions.ts[rows])

    def claim_labels(self) -> None:
        """End the wait of the labels that met these predictions when first read. Those that came too late wait on."""
        ledger, model, waiting = self.ledger, self.ledger.model, self.ledger.waiting
        matches = waiting.find(self.key)
        delay = stamp_time(waiting.table.read("label", matches.address)) - self.ts[matches.asked]
        if model.recurring_ids:
            met = np.unique(matches.address[(delay >= 0) & (delay <= model.horizon)])
            keys, columns = waiting.table.read("key", met), read_verdicts(waiting.table, met)
            ledger.applied.add(keys, columns, ledger.catalogue.limits.recurrences)
        else:
            met = matches.address[delay < model.horizon + max(model.windows) + model.step]
        waiting.remove(met)
