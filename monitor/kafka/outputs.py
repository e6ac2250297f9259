"""Reading the thresholds topic back, and the heartbeats of those who write to it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from kafka import OffsetAndMetadata, TopicPartition
from pydantic import ValidationError

from monitor.engine.messages import SegmentThresholdMessage, ThresholdMessage
from monitor.engine.owner import Owner
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.reader import Partition


@dataclass
class LastPublished:
    """What a run of records says of one threshold."""

    sequence: int = 0  # the highest
    threshold: object = None  # of the first message with that sequence, which is the one that followers use
    message: ThresholdMessage | None = None  # the last record, if it is whole and says the same


class TopicPosition(NamedTuple):
    """How far a topic has been read."""

    topic_id: str
    starts: dict[Partition, int]
    ends: dict[Partition, int]


class TopicUpdate(NamedTuple):
    found: dict[Owner, LastPublished]
    whole: bool  # read from the start, so what is not found is not there
    position: TopicPosition | None  # None if there is no such topic
    records: list[tuple[int, bytes]]  # each one's timestamp and value


class Outputs(KafkaAdmin):
    def read_since(self, topic: str, since: TopicPosition | None) -> TopicUpdate:
        """The records after a position; or all, if the topic has been made again or has lost any."""
        if (described := self.describe([topic]).get(topic)) is None:
            return TopicUpdate({}, True, None, [])
        position = TopicPosition(described.id, self.starts(described.partitions), self.ends(described.partitions))
        offsets, whole = position.starts, True
        if since and since[:2] == position[:2] and all(since.ends[at] <= end for at, end in position.ends.items()):
            offsets, whole = since.ends, False
        found: dict[Owner, LastPublished] = {}
        read = []
        for records in self.read(offsets) if offsets != position.ends else ():
            for index, value in enumerate(records.values):
                if records.offset(index) < position.ends[Partition(topic, int(records.partitions[index]))]:
                    _note(found, records.key(index), value)
                    read.append((records.timestamp(index), value or b""))
        return TopicUpdate(found, whole, position, read)

    def beat(self, group: str, positions: Mapping[Partition, int], note: str) -> None:
        """Commit positions with a note. Unlike a record, that is nothing that followers have to pass over."""
        commits = {TopicPartition(*at): OffsetAndMetadata(offset, note, -1) for at, offset in positions.items()}
        self._ask(f"commit to group {group}", lambda admin: admin.alter_group_offsets(group, commits))

    def last_beat(self, group: str, topic: str) -> str:
        commits = self._ask(f"list the offsets of {group}", lambda admin: admin.list_group_offsets(group))[group]
        return str(getattr(commits.get(TopicPartition(topic, 0)), "metadata", ""))


def _note(found: dict[Owner, LastPublished], key: bytes | None, value: bytes | None) -> None:
    """Followers go by a message's fields, and compaction by its key. So a record may bear on two thresholds."""
    match _parsed(key):
        case [*names] if len(names) <= 4 and (owner := _owner(*names)):
            found.setdefault(owner, LastPublished()).message = None
    match fields := _parsed(value):
        case {"schema": 1, "type": "threshold" | "segment_threshold" as kind, "sequence": int(number)}:
            segment = [] if kind == "threshold" else [fields.get("segment")]
            if not (
                owner := _owner(fields.get("model"), fields.get("version") or "", fields.get("decision"), *segment)
            ):
                return
            entry = found.setdefault(owner, LastPublished())
            if number > entry.sequence:
                entry.sequence, entry.threshold = number, fields.get("threshold")
            try:
                message = (SegmentThresholdMessage if segment else ThresholdMessage).model_validate_json(value or b"")
                followed = (message.sequence, message.threshold) == (entry.sequence, entry.threshold)
                entry.message = message if followed else None
            except (ValidationError, OverflowError):
                entry.message = None


def _owner(*names: object) -> Owner | None:
    match names:
        case [str(model), str() | None as version, str(decision)]:
            return Owner(model, version or "", decision)
        case [*whole, dict(segment)] if len(segment) == 1 and all(segment) and (owner := _owner(*whole)):
            (value,) = segment.values()
            return owner.within(segment) if value and isinstance(value, str) else None
    return None


def _parsed(text: bytes | None) -> Any:
    try:
        return json.loads(text or b"")
    except (ValueError, RecursionError):
        return None
