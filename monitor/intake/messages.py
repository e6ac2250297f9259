"""Messages, and the rows of files, to events, by every layout that reads them."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from monitor.config.inputs import InputConfig, Layout
from monitor.config.root import Config
from monitor.errors import UsageError
from monitor.intake.batch import Batch, ReadResult
from monitor.intake.decoder import Decoder, Envelopes
from monitor.intake.found import FoundColumns, Pick
from monitor.intake.framing import wanted_by
from monitor.intake.mapping import Mapper
from monitor.intake.rejections import RejectedRows, Rejections
from monitor.intake.rows import NO_SCORE_OR_LABEL, RowReader


def open_decoder(config: Config, layouts: Sequence[Layout], picks: Collection[Pick]) -> Decoder:
    """For the format of the topic that these layouts read."""
    inputs, largest = [own for own in layouts if isinstance(own, InputConfig)], config.limits.message_bytes
    wanted = {root: wanted_by(pick.path for pick in picks if pick.path.root == root) for root in ("value", "key")}
    protobuf = next((own.protobuf for own in inputs if own.protobuf), None)
    try:
        if protobuf:
            from monitor.intake.protobuf import ProtobufFormat

            return Decoder(picks, largest, ProtobufFormat(protobuf, wanted["value"]))
        if any(own.format == "registry" for own in inputs):
            from monitor.intake.registry import Registry

            assert config.schema_registry is not None  # the configuration has checked
            formats = [Registry(config.schema_registry, f"{inputs[0].topic}-{root}", wanted[root]) for root in wanted]
            return Decoder(picks, largest, *formats)
    except ModuleNotFoundError:
        extra = "protobuf" if protobuf else "registry"
        raise UsageError(
            f"{inputs[0].topic} needs the extra {extra}; in a clone of threshold-monitor, run: pip install '.[{extra}]'"
        ) from None
    return Decoder(picks, largest)


class MessageReader:
    """Each message is decoded once, and read by every layout."""

    def __init__(self, config: Config, *layouts: Layout) -> None:
        self.events = EventReader(config, layouts)
        self.decoder = open_decoder(config, layouts, self.events.picks)

    def read(self, messages: Sequence[bytes | None], wall_clock: int, envelopes: Envelopes | None = None) -> ReadResult:
        """If it raises `RegistryUnavailableError`, the same messages can be read again later."""
        return self.events.read(self.decoder.decode(messages, envelopes), wall_clock)


class EventReader:
    """Give it what was found for its `picks`. A message is filtered if no layout accepts or rejects any of it."""

    def __init__(self, config: Config, layouts: Sequence[Layout]) -> None:
        self._readers = [RowReader(config, layout) for layout in layouts]
        self.mappers = [
            Mapper(layout, reader.fields, config.limits.message_rows)
            for layout, reader in zip(layouts, self._readers, strict=True)
        ]
        self.picks = list(dict.fromkeys(pick for mapper in self.mappers for pick in mapper.picks))

    def read(self, found: FoundColumns, wall_clock: int) -> ReadResult:
        """Rejections and `newest` are by message. A fault that several layouts find is given once."""
        batches: list[Batch] = []
        faults: list[tuple[object, RejectedRows]] = []
        newest = np.full(found.count, -1)
        for mapper, reader in zip(self.mappers, self._readers, strict=True):
            rows, lost = mapper.rows(found)
            reading = reader.read(rows, wall_clock)
            batches.append(reading.batch)
            for group in (lost + rows.by_message(reading.rejections)).groups:
                fault = group.reason, None if group.reason == NO_SCORE_OR_LABEL else mapper.sources.get(group.field)
                for earlier in [earlier for same, earlier in faults if same == fault]:
                    group = group.without(earlier)
                faults.append((fault, group))
            if rows.origin is None:
                np.maximum(newest, reading.newest, out=newest)
            else:
                np.maximum.at(newest, rows.origin, reading.newest)

        passed_over = newest < 0
        for _, group in faults:
            passed_over[group.indexes] = False
        batch = replace(Batch.joined(batches), filtered=int(np.count_nonzero(passed_over)))
        return ReadResult(batch, Rejections(group for _, group in faults), newest)
