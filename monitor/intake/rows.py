"""Raw columns to predictions and labels. A faulty row is rejected alone, for its first fault."""

from dataclasses import replace

import numpy as np

from monitor.config.inputs import FIELDS, Layout
from monitor.config.root import Config
from monitor.config.times import HOUR
from monitor.counts.arrays import Ints, Keys, Mask
from monitor.intake import values
from monitor.intake.batch import NO_LABEL, RETRACTED, Batch, Coded, Labels, Predictions, ReadResult
from monitor.intake.changes import ChangeOrder
from monitor.intake.classes import ClassOutcome, read_classes
from monitor.intake.dates import AFTER_THE_1970S, NO_EPOCHS
from monitor.intake.outcomes import IGNORED, read_factor, read_labels, read_scores
from monitor.intake.raw import Faults, RawRows
from monitor.intake.rejections import Rejections
from monitor.intake.values import ABSENT_TIME, BAD, BAD_KEY, Column

NO_SCORE_OR_LABEL = "no_score_or_label"


class RowReader:
    def __init__(self, config: Config, layout: Layout) -> None:
        self.fields = list(dict.fromkeys([*FIELDS, *config.segments]))
        self._config, self._layout = config, layout
        self._unnamed = tuple(layout.classes or layout.model or (config.models if len(config.models) == 1 else ()))
        deletes = bool(layout.delete) or layout.tombstones == "delete"
        self._order = ChangeOrder() if (deletes if layout.change_log is None else layout.change_log) else None

    def read(self, rows: RawRows, wall_clock: int) -> ReadResult:
        """Rejections and `newest` are by row, whatever the rows' origin."""
        faults, column = Faults(rows), rows.column
        if self._layout.classes:
            unscored = Faults(rows)
            classes = list(read_classes(rows, faults, unscored, self._layout))
            score, label = np.fmax.reduce([own.score for own in classes]), classes[0].label
            faults.rejections += Rejections(
                group.where(faults.clean[group.rows]) for group in unscored.rejections.groups
            )
            faults.excuse(~unscored.clean & np.isnan(score) & (label <= NO_LABEL))
        else:
            score, label = read_scores(rows, faults, self._layout), read_labels(rows, faults, self._layout.labels)
        scored, labelled = ~np.isnan(score), label > NO_LABEL
        faults.excuse((label == IGNORED) & ~scored)
        faults.reject(~(scored | labelled), NO_SCORE_OR_LABEL, "score", "and no label either")

        longest = self._config.limits.text_length
        key = self.keys(column("id"))
        faults.reject(key == BAD_KEY, "bad_id", "id", f"expected an exact number or up to {longest} characters")

        models = values.coded(
            values.constant(None, rows.count) if self._layout.classes else column("model"), self._models
        )
        unknown = np.array([not names for names in models.values], np.bool_)[models.codes]
        faults.reject(unknown, "unknown_model", "model", f"expected one of {', '.join(self._config.models)}")

        ts, label_ts = _times(rows, faults, scored, labelled, wall_clock, self._layout.time_format)
        version = self._names(faults, column("version"), "version", scored, "bad_version")
        segments = {
            field: self._names(faults, column(field), field, scored & self._segmented_by(models, field), "bad_segment")
            for field in self._config.segments
        }
        weight, amount = (read_factor(rows, faults, field) for field in ("weight", "amount"))
        flagged, observable = (_boolean(rows, faults, field, scored) for field in ("flagged", "observable"))

        scored, labelled = scored & faults.clean, labelled & faults.clean
        if rows.deleted is not None or self._order:
            label_ts = label_ts.copy()
            if self._order:
                label_ts[labelled] = self._order.times(key[labelled], label_ts[labelled])
            label_ts += label == RETRACTED  # so that it wins over the label whose time it bears
        predictions = Predictions(models, key, ts, weight, amount, score, version, segments, flagged, observable)
        labels = Labels(models, key, label_ts, weight, amount, label)
        newest = np.maximum(np.where(scored, ts, -1), np.where(labelled, label_ts, -1))
        if not self._layout.classes:
            return ReadResult(Batch(predictions.where(scored), labels.where(labelled)), faults.rejections, newest)
        batches = [_of_class(own, predictions, scored, labels, labelled) for own in classes]
        return ReadResult(Batch.joined(batches), faults.rejections, newest)

    def keys(self, ids: Column) -> Keys:
        if self._layout.lowercase_ids:
            ids = [own.lower() if isinstance(own, str) else own for own in values.listed(ids)]
        return values.keys(ids, self._config.limits.text_length)

    def _models(self, value: object) -> tuple[str, ...]:
        """The models that a value names; none if any is unknown."""
        if value is None or value == "":
            return self._unnamed
        if isinstance(value, str):
            return (value,) if value in self._config.models else ()
        names = tuple(
            dict.fromkeys(values.text(name) or "" for name in (value if isinstance(value, list) else [value]))
        )
        return names if set(names) <= self._config.models.keys() else ()

    def _segmented_by(self, models: Coded[tuple[str, ...]], field: str) -> Mask:
        """The rows that have a model segmented by this field."""
        segmented = {name for name, model in self._config.models.items() if field in model.segments}
        return np.array([not segmented.isdisjoint(names) for names in models.values], np.bool_)[models.codes]

    def _names(self, faults: Faults, column: Column, field: str, needed: Mask, reason: str) -> Coded[str]:
        longest = self._config.limits.text_length
        names = values.names(column)
        unusable = np.array([name is None or len(name) > longest for name in names.values], np.bool_)
        expected = f"expected an exact number or up to {longest} characters"
        faults.reject(unusable[names.codes] & needed, reason, field, expected)
        return Coded(names.codes, [name or "" for name in names.values])


def _of_class(own: ClassOutcome, predictions: Predictions, scored: Mask, labels: Labels, labelled: Mask) -> Batch:
    models = values.constant((own.name,), len(own.score))
    return Batch(
        replace(predictions, models=models, score=own.score).where(scored & ~np.isnan(own.score)),
        replace(labels, models=models, label=own.label).where(labelled),
    )


def _times(
    rows: RawRows, faults: Faults, scored: Mask, labelled: Mask, wall_clock: int, time_format: str | None
) -> tuple[Ints, Ints]:
    """The time of each row's prediction, and of its label."""
    ts = values.times(rows.columns["ts"], time_format) if "ts" in rows.columns else np.full(rows.count, ABSENT_TIME)
    if rows.default_times is not None:
        untimed = np.flatnonzero(ts == ABSENT_TIME)
        ts[untimed] = rows.default_times(untimed)
    label_ts, checks = ts, [("ts", ts, scored | labelled)]
    if "label_ts" in rows.columns:
        own = values.times(rows.columns["label_ts"], time_format)
        given = labelled & (own != ABSENT_TIME)
        label_ts, checks = np.where(given, own, ts), [("ts", ts, scored | ~given), ("label_ts", own, given)]
    for field, time, needed in checks:
        faults.reject(needed & (time < 0), "bad_timestamp", field, "expected RFC 3339 or an epoch, from 1970 on")
        faults.reject(needed & (time > wall_clock + HOUR), "future_timestamp", field, "over an hour from now")
        # A file may count its seconds from 0, so files are judged whole.
        if rows.default_times and not time_format and time.min(initial=AFTER_THE_1970S) < AFTER_THE_1970S:
            for span, (what, fitting) in NO_EPOCHS.items():
                need = f"for {what}, set time_format to {fitting}"
                faults.reject(needed & (time >= span.start) & (time < span.stop), "bad_timestamp", field, need)
    return ts, label_ts


def _boolean(rows: RawRows, faults: Faults, field: str, needed: Mask) -> Ints | None:
    if field not in rows.columns:
        return None
    answers = values.choices(rows.columns[field], values.boolean)
    faults.reject(needed & (answers == BAD), f"bad_{field}", field, "expected true or false")
    return answers
