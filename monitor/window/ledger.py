"""The join: one model's predictions, each with the label that it has so far."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np
from msgspec import Struct

from monitor.config.changes import Retention
from monitor.config.model import ModelConfig
from monitor.config.root import Limits
from monitor.config.times import SECOND
from monitor.counts.arrays import Array, Floats, Ints, Keys, Mask
from monitor.intake.batch import NOT_GIVEN, Coded, Labels, Predictions
from monitor.window.column import Allocator, Column
from monitor.window.groups import group, mix, within_limit
from monitor.window.label_columns import LABEL_COLUMNS, LabelColumns, blank, combine, select, stamp_time, verdicts_of
from monitor.window.series import NO_SERIES, Catalogue
from monitor.window.spans import tuned_span
from monitor.window.strays import earliest
from monitor.window.table import Matches, Table
from monitor.window.waiting import WaitingLabels, read_verdicts

_COLUMNS: dict[str, np.generic] = {
    "score": np.float64(0),
    "series": np.uint16(NO_SERIES),
    "micro": np.uint32(SECOND),  # the rest of the time, with recurring ids; else a whole second, for "any"
    "version": np.uint32(0),  # its checksum, where versions are pooled into one series
    "weight": np.float64("nan"),
    "amount": np.float64("nan"),
    "flagged": np.int8(NOT_GIVEN),
    "observable": np.int8(NOT_GIVEN),
    **LABEL_COLUMNS,
}

DISCARDED = 0
"""The time that a row is given so that it is never held again. Every floor is later."""
_READ_CUTOFFS = 64  # in one `label_wait`; each is a pass over the waiting labels


def segment_column(name: str) -> str:
    return f"segment:{name}"


@dataclass(frozen=True)
class Repeats:
    """Counts that fade with event time, so that they tell of the present."""

    predictions: float = 0  # repeats too
    conflicts: float = 0
    at: int = 0

    def plus(self, predictions: int, conflicts: int, at: int, half_life: int) -> "Repeats":
        kept = 0.5 ** (max(at - self.at, 0) / half_life)
        return Repeats(self.predictions * kept + predictions, self.conflicts * kept + conflicts, max(at, self.at))


@dataclass
class JoinCounts:
    """What has become of one model's input."""

    predictions: int = 0  # first of their identity, held or not
    expired: int = 0  # of those, too old for any window when read, or of a version that lost its place
    duplicates: int = 0
    conflicts: int = 0  # of those, with another score
    labels: int = 0
    orphans: int = 0
    weighted_predictions: int = 0
    weighted_labels: int = 0
    lately: Repeats = field(default_factory=Repeats)


class LedgerState(Struct, frozen=True):
    """What a ledger knows besides its rows. It is stored, so add fields with defaults and rename none."""

    retention: Retention
    counts: JoinCounts
    floor: int
    oldest_prediction: int | None
    newest_prediction: int
    unheard: list[tuple[int, int]]


@dataclass(frozen=True)
class Admission:
    addresses: Ints  # of the new rows
    duplicate: Mask  # by prediction
    refused: Mask  # by prediction: its version, or its recurrence of an id, is one too many


@dataclass(frozen=True)
class Relabelling:
    """Rows, the verdicts that they have, and those that they are about to have."""

    addresses: Ints
    before: LabelColumns
    verdicts: LabelColumns


class Ledger:
    """Rows from `floor` on are held. Older ones are dead, whether or not their space has been reclaimed."""

    def __init__(self, model: ModelConfig, limits: Limits, allocate: Allocator = Column) -> None:
        self.table = Table(_COLUMNS, allocate)
        self.waiting = WaitingLabels(allocate)
        self.applied = WaitingLabels(
            allocate
        )  # with recurring ids: those that have met a prediction, and may meet more
        self.catalogue = Catalogue(limits)
        self.counts = JoinCounts()
        self.floor = DISCARDED + SECOND
        self.oldest_prediction: int | None = None
        self.newest_prediction = 0
        self.predictions_read_to = 0
        self.read_through = 0  # on the wall clock: every prediction that reached Kafka before then has been read
        self.unheard: list[tuple[int, int]] = []  # the predictions in these stretches of time may have lost labels
        self.summed_cluster_sizes: dict[tuple[int, int, int], float] = {}  # if other ledgers hold the rows
        self.configure(model, limits)

    @property
    def tables(self) -> dict[str, Table]:
        return {"predictions": self.table, "waiting": self.waiting.table, "applied": self.applied.table}

    @property
    def unmatched_labels(self) -> int:
        """Orphans, and the labels that will be unless their predictions still come."""
        return self.counts.orphans + self.waiting.overdue

    @property
    def read_cutoff(self) -> int:
        """On the wall clock: a label that was read by then has waited long enough."""
        cutoff, step = self.read_through - self.model.label_wait, max(self.model.label_wait // _READ_CUTOFFS, SECOND)
        return max(cutoff - cutoff % step, 0)

    def snapshot(self) -> LedgerState:
        retention, counts = Retention.of(self.model), replace(self.counts)
        return LedgerState(retention, counts, self.floor, self.oldest_prediction, self.newest_prediction, self.unheard)

    def restore(self, state: LedgerState) -> None:
        self.floor, self.unheard = max(state.floor, self.floor), state.unheard
        self.restore_totals(state)

    def restore_totals(self, state: LedgerState) -> None:
        self.counts = replace(state.counts)
        self.oldest_prediction, self.newest_prediction = state.oldest_prediction, state.newest_prediction

    def first_time(self) -> int | None:
        """Of the predictions in the table, but for strays."""
        seconds = self.table.read("second", self.table.addresses(np.arange(self.table.tail, self.table.head)))
        return earliest(seconds.astype(np.int64)) * SECOND if len(seconds) else None

    def configure(self, model: ModelConfig, limits: Limits) -> None:
        self.model = model
        self.catalogue.limits = limits
        wanted = set(map(segment_column, model.segments))
        for name in {name for name in self.table.blanks if name.startswith(segment_column(""))} - wanted:
            del self.table.blanks[name]
            self.table.columns.pop(name, None)
        self.table.blanks |= dict.fromkeys(wanted, np.uint16(NO_SERIES))

    def add_predictions(self, predictions: Predictions) -> Admission:
        """Store those that are new and not too old, with any label that is already known."""
        total, oldest = len(predictions), int(predictions.ts.min())
        self.newest_prediction = max(self.newest_prediction, int(predictions.ts.max()))
        self.oldest_prediction = oldest if self.oldest_prediction is None else min(self.oldest_prediction, oldest)
        self.counts.weighted_predictions += _given(predictions.weight)
        duplicate, refused = np.zeros((2, total), np.bool_)

        rows = (predictions.ts >= self.floor).nonzero()[0]
        self.counts.expired += total - len(rows)
        series = self._whole_series(predictions.version[rows])
        refused[rows] = series == NO_SERIES
        rows, series = rows[series != NO_SERIES], series[series != NO_SERIES]
        candidates = predictions if len(rows) == total else predictions[rows]

        siblings, identity = self._find(candidates.key), self._identity(candidates, series)
        duplicate[rows] = self._repeats(candidates, identity, siblings)
        new = (~duplicate[rows]).nonzero()[0]
        if self.model.recurring_ids:
            held = np.bincount(siblings.asked, minlength=len(rows))
            fits = within_limit(candidates.key[new], held[new], self.catalogue.limits.recurrences)
            refused[rows[new[~fits]]], new = True, new[fits]
        self.counts.predictions += total - int(np.count_nonzero(duplicate | refused))

        columns: Mapping[str, Array] = identity | self._known_verdicts(candidates, siblings)
        if len(new) < len(rows):
            candidates, columns = candidates[new], select(columns, new)
        addresses = self.table.insert({**columns, **self._details(candidates, columns["series"])})
        return Admission(addresses, duplicate, refused)

    def match_labels(self, labels: Labels) -> Relabelling:
        """Set aside the labels that must wait, and say what the others change. Follow with `relabel`."""
        self.counts.labels += len(labels)
        self.counts.weighted_labels += _given(labels.weight)
        verdicts, matches = verdicts_of(labels), self._find(labels.key)
        if self.model.recurring_ids:
            matches = matches.where(self._reaches(labels.ts[matches.asked], self.times(matches.address)))
        matched = np.zeros(len(labels), np.bool_)
        matched[matches.asked] = True
        if len(early := (~matched).nonzero()[0]):
            read_second = None if labels.read_second is None else labels.read_second[early]
            self.counts.orphans += self.waiting.add(
                labels.key[early], select(verdicts, early), self._most_an_id, read_second
            )
        if self.model.recurring_ids:
            self.applied.add(labels.key[matched], select(verdicts, matched), self._most_an_id)

        rows = group(matches.address)  # one row's matches come in the order of their labels
        addresses = matches.address[rows.first]
        standing = read_verdicts(self.table, addresses)
        return Relabelling(addresses, standing, combine(standing, rows.of_row, select(verdicts, matches.asked)))

    def relabel(self, change: Relabelling) -> None:
        self.table.patch(change.addresses, change.verdicts)

    def give_up_labels(self, most_rows: int) -> bool:
        """Count as orphans some labels that predictions have been read far enough past. True when that was all."""
        cutoff = max(self.predictions_read_to, self.floor) - self.model.label_wait
        self.counts.orphans += self.waiting.give_up(cutoff, self.read_cutoff, most_rows)
        self.applied.give_up(self.floor - 1, 0, most_rows)
        return not (self.waiting.table.marked or self.applied.table.marked)

    def discard(self, addresses: Ints) -> None:
        """The rows must be in no count."""
        self.table.patch(addresses, {"second": np.full(len(addresses), DISCARDED, np.uint32)})

    def rewind(self, now: int) -> None:
        """Take in predictions for an earlier now again. Those that have expired stay lost."""
        if (floor := max(tuned_span(self.model, now).start, SECOND)) >= self.floor:
            return
        for addresses in list(self.table.between(0, self.floor // SECOND, len(self.table))):
            self.discard(addresses)
        self.oldest_prediction, self.floor = min(self.floor, now), floor

    def holds(self, addresses: Ints) -> Mask:
        return np.greater_equal(self.table.read("second", addresses), self.floor // SECOND)

    def times(self, addresses: Ints) -> Ints:
        micros: Ints = self.table.read("micro", addresses) % SECOND
        return self.table.read("second", addresses).astype(np.int64) * SECOND + micros

    def cluster_size(self, series: int, start: int, end: int) -> float:
        """How many of a whole series' predictions in a stretch of time share a typical one's id. It is sampled."""
        if (series, start, end) in self.summed_cluster_sizes:
            return self.summed_cluster_sizes[series, start, end]
        table = self.table

        def inside(addresses: Ints) -> Mask:
            times = self.times(addresses)
            chosen: Mask = (table.read("series", addresses) == series) & (times >= start) & (times < end)
            return chosen

        sample = table.addresses(np.arange(table.tail, table.head, len(table) // 4096 + 1))
        sample = sample[inside(sample)]
        sample = sample[:: len(sample) // 64 + 1]
        return max(inside(table.find(table.read("key", sample)).address).sum() / max(len(sample), 1), 1.0)

    def _find(self, keys: Keys) -> Matches:
        matches = self.table.find(keys)
        return matches.where(self.holds(matches.address)) if len(matches) else matches

    @property
    def _most_an_id(self) -> int | None:
        return self.catalogue.limits.recurrences if self.model.recurring_ids else None

    def _reaches(self, label_ts: Ints, prediction_ts: Ints) -> Mask:
        """With recurring ids, a label is about the predictions of the horizon before it."""
        return (prediction_ts <= label_ts) & (label_ts - prediction_ts <= self.model.horizon)

    def _whole_series(self, versions: Coded[str]) -> Ints:
        if self.model.pool_versions:
            versions = Coded(np.zeros_like(versions.codes), [""])
        return self.catalogue.of_versions(versions)

    def _identity(self, predictions: Predictions, series: Ints) -> dict[str, Array]:
        """The columns, besides the key, that tell one prediction from another."""
        columns: dict[str, Array] = {"series": series}
        if self.model.pool_versions:
            hashes = [zlib.crc32(version.encode()) for version in predictions.version.values]
            columns["version"] = np.array(hashes, np.uint32)[predictions.version.codes]
        if self.model.recurring_ids:
            columns["second"], columns["micro"] = np.divmod(predictions.ts, SECOND)
        return columns

    def _repeats(self, predictions: Predictions, identity: dict[str, Array], held: Matches) -> Mask:
        """Count and return the predictions that repeat a held one, or an earlier one of this batch."""
        groups = group(reduce(mix, identity.values(), predictions.key))
        repeat, conflicts = np.zeros(len(predictions), np.bool_), 0
        if len(held) or len(groups.first) < len(predictions):
            first = groups.first[groups.of_row]
            repeat, standing_score = first != np.arange(len(first)), predictions.score[first]
            for name, column in identity.items():
                stored = self.table.read(name, held.address)
                held = held.where((stored == column[held.asked]) | (name == "micro" and stored == SECOND))
            repeat[held.asked] = True
            standing_score[held.asked] = self.table.read("score", held.address)
            self.counts.duplicates += int(repeat.sum())
            self.counts.conflicts += (conflicts := int((standing_score != predictions.score).sum()))
        half_life = max(self.model.windows) // 4
        self.counts.lately = self.counts.lately.plus(len(repeat), conflicts, self.newest_prediction, half_life)
        return repeat

    def _known_verdicts(self, predictions: Predictions, siblings: Matches) -> dict[str, Array]:
        """From labels that have met other predictions of the id, and from those that came first and stop waiting."""
        applied, early = (self.table, siblings), self._kept(self.waiting, predictions)
        if self.model.recurring_ids:
            applied = self.applied.table, self._kept(self.applied, predictions)
        verdicts = blank(len(predictions))
        for table, matches in (applied, (self.waiting.table, early)):
            if len(matches):
                verdicts = combine(verdicts, matches.asked, read_verdicts(table, matches.address))
        if self.model.recurring_ids:
            self.applied.add(
                predictions.key[early.asked], read_verdicts(self.waiting.table, early.address), self._most_an_id
            )
        self.waiting.remove(early.address)
        return dict(verdicts)

    def _kept(self, labels: WaitingLabels, predictions: Predictions) -> Matches:
        """Those of some kept labels that apply to these predictions, the earliest read first."""
        matches = labels.find(predictions.key)
        if not self.model.recurring_ids:
            return matches
        label_ts = stamp_time(labels.table.read("label", matches.address))
        matches = matches.where(self._reaches(label_ts, predictions.ts[matches.asked]))
        return Matches(matches.asked[::-1], matches.address[::-1])

    def _details(self, predictions: Predictions, series: Ints) -> dict[str, Array]:
        columns = {"key": predictions.key, "second": predictions.ts // SECOND, "score": predictions.score}
        for name in self.model.segments:
            columns[segment_column(name)] = self.catalogue.of_segments(series, name, predictions.segments[name])
        for name in ("weight", "amount", "flagged", "observable"):
            if (column := getattr(predictions, name)) is not None:
                columns[name] = column
        return columns


def _given(column: Floats | None) -> int:
    return 0 if column is None else int(np.count_nonzero(~np.isnan(column)))
