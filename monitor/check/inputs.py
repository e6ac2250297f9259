"""How one input reads a sample."""

from typing import Any

import numpy as np

from monitor.check.findings import InputFindings, Rejected
from monitor.config.inputs import InputConfig
from monitor.config.paths import FieldPath
from monitor.config.root import Config
from monitor.config.times import format_time, wall_clock
from monitor.intake import values
from monitor.intake.batch import NEGATIVE, POSITIVE, RETRACTED, Batch
from monitor.intake.decoder import envelope_paths
from monitor.intake.found import FoundColumns, Pick
from monitor.intake.messages import MessageReader, open_decoder
from monitor.intake.rows import RowReader
from monitor.intake.walk import paths_in
from monitor.kafka.reader import Records

_EXAMPLES = 3
_DESCRIBED = 100  # messages of each poll whose paths are listed
_MOST_PATHS = 100
_MOST_IDS = 5000
_MOST_REJECTED = 0.1  # a share of the rows, or of the labels
_LABEL_NAMES = {POSITIVE: "positive", NEGATIVE: "negative", RETRACTED: "retracted"}


class InputCheck:
    """Give it records with `read`, and then `conclude`."""

    def __init__(self, config: Config, source: InputConfig) -> None:
        self.batches: list[Batch] = []
        self.ids: dict[int, str] = {}  # some of those read, by key
        self._findings = InputFindings(topic=source.topic)
        self._config, self._source = config, source
        self._reader = MessageReader(config, source)
        self._whole = open_decoder(config, [source], [Pick("", FieldPath.parse("$value"))])
        [self._mapper] = self._reader.events.mappers
        self._seen: set[Pick] = set()

    def read(self, records: Records) -> None:
        findings = self._findings
        found = self._reader.decoder.decode(records.values, records)
        reading = self._reader.events.read(found, wall_clock())
        self.batches.append(reading.batch)
        self._seen.update(pick for pick, column in found.columns.items() if values.present(column).any())

        findings.read += found.count
        findings.predictions += len(reading.batch.predictions)
        findings.labels += len(reading.batch.labels)
        findings.filtered += reading.batch.filtered
        for reason, count in reading.rejections.counts.items():
            [fault] = reading.rejections.first(1, reason)
            place = f"partition {records.partitions[fault.index]}, offset {records.offset(fault.index)}"
            findings.rejected.setdefault(reason, Rejected(count=0, first=f"{place}: {fault.detail}")).count += count
        if len(self.ids) < _MOST_IDS:
            ids = values.listed(self._mapper.rows(found)[0].column("id"))
            keys = RowReader(self._config, self._source).keys(ids)
            self.ids |= zip(keys.tolist(), map(values.id_text, ids), strict=True)
        findings.examples = findings.examples or self._examples(found)

        texts, _ = self._whole.texts(records.values[:_DESCRIBED], records)
        paths = [*findings.paths, *envelope_paths(records, len(texts)), *paths_in(texts)]
        findings.paths = list(dict.fromkeys(paths))[:_MOST_PATHS]

    def conclude(self, held: int) -> InputFindings:
        findings = self._findings
        findings.held = held
        if findings.read:
            findings.missing = self._missing()
            findings.problem = self._problem()
            if findings.filtered == findings.read and not findings.problem:
                findings.notes.append(
                    "The filters let none of the sample through. If such messages are rare, all is well."
                )
        return findings

    def _problem(self) -> str | None:
        findings = self._findings
        rejected = sum(reason.count for reason in findings.rejected.values())
        bad_labels = findings.rejected["bad_label"].count if "bad_label" in findings.rejected else 0
        accepted = findings.predictions + findings.labels
        if rejected and not accepted:
            return f"none of the {findings.read:,} messages read is usable"
        for what, lost, kept in (("labels", bad_labels, findings.labels), ("rows", rejected, accepted)):
            if lost > _MOST_REJECTED * (lost + kept):
                return f"{lost / (lost + kept):.0%} of the {what} are rejected"
        alone = len(self._config.inputs_by_topic[self._source.topic]) == 1
        if not accepted and alone and set(self._source.where) <= set(findings.missing) and self._source.where:
            return f"none of the {findings.read:,} messages read has a path that `where` names"
        return None

    def _missing(self) -> list[str]:
        """What the input names, and what rows cannot do without."""
        scored = self._findings.predictions
        models = [
            self._config.models[name] for name in self._source.classes or self._source.model or self._config.models
        ]
        segments = [field for model in models for field in model.segments] if scored else []
        needs = [["id"], ["score", "label"], *([field] for field in (*self._source.fields, *segments))]
        groups = [[source for field in fields for source in self._mapper.sources_of(field)] for fields in needs]
        groups += [[pick] for pick in self._mapper.picks if pick.path.text in self._source.where]
        lacking = [group for group in groups if all(isinstance(own, Pick) and own not in self._seen for own in group)]
        names = (" or ".join(own.path.text for own in group if isinstance(own, Pick)) for group in lacking)
        return list(dict.fromkeys(names))

    def _examples(self, found: FoundColumns) -> list[dict[str, Any]]:
        """The first accepted rows: their values as found, but for those that the rules turn into something else."""
        rows, _ = self._mapper.rows(found)
        reader = RowReader(self._config, self._source)
        examples = []
        for row in np.flatnonzero(reader.read(rows, wall_clock()).newest >= 0)[:_EXAMPLES].tolist():
            batch = reader.read(rows.where(np.arange(rows.count) == row), wall_clock()).batch
            example = {field: rows.value(field, row) for field in reader.fields}
            for events in filter(len, (batch.labels, batch.predictions)):
                example |= {"ts": format_time(int(events.ts[0])), "model": ", ".join(events.models.at(0))}
            example["score"] = float(batch.predictions.score[0]) if len(batch.predictions) else None
            example["label"] = _LABEL_NAMES[int(batch.labels.label[0])] if len(batch.labels) else None
            if self._source.classes:
                scored, labelled = batch.predictions, batch.labels
                example["model"] = ", ".join(self._source.classes)
                example["score"] = {
                    scored.models.at(n)[0]: score for n, score in enumerate(scored.score.tolist())
                } or None
                positive = [labelled.models.at(n)[0] for n in np.flatnonzero(labelled.label == POSITIVE).tolist()]
                example["label"] = positive if example["label"] in ("positive", "negative") else example["label"]
            examples.append({field: value for field, value in example.items() if value is not None})
        return examples
