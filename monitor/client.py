"""What a serving process imports to follow a threshold. It needs only kafka-python, and none of the engine.

follower = ThresholdFollower("localhost:9092", model="fraud", version="v3", default=0.5)
flagged = score >= follower.threshold
"""

import encodings.idna  # noqa: F401
import json
import logging
import math
import os
import selectors
import threading
import time
import weakref
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple, Self, cast

# All that the thread needs is imported here: a child that is forked in mid-import would wait for that module for ever.
from kafka import KafkaConsumer, TopicPartition

log = logging.getLogger(__name__)

_REREAD_AFTER = 60.0  # seconds; reading afresh finds new partitions
_CHECK_EVERY = 2.0  # seconds between checks that the topic has not been made again
_RETRY_AFTER = 1.0
_FORK_WAIT = 1.0  # seconds after a follower is made, during which a fork waits for its first reading
_NO_VALUE = "Topic %s has no threshold yet for the model, version and decision %s; using the default, %s"
# An epoll set would be shared with a forked child. Windows has only `select`.
_SELECTOR = getattr(selectors, "PollSelector", selectors.SelectSelector)


class _Update(NamedTuple):
    sequence: int
    threshold: float
    segment: tuple[str, ...] = ()  # a field and its value
    inherited: bool = False


class _TopicCheck:
    """In a topic that was deleted and made again, a consumer keeps its offset and misses what comes before it.

    So it goes back now and then to a record that it has read, which must still be there.
    """

    def __init__(self, consumer: Any) -> None:
        self._consumer = consumer
        self._mark: Any = None  # that record
        self._awaited = False
        self._due_at: float | None = None  # once the topic has been read to its end

    def new(self, records: Sequence[Any]) -> Sequence[Any]:
        """One partition's records, less the mark. The mark moves on only among records that came with it."""
        first, mark = records[0], self._mark
        if self._awaited and (first.timestamp, first.value) == (mark.timestamp, mark.value):
            self._awaited, self._mark = False, records[-1]
            return records[1:]
        if mark is None or self._due_at is None:
            self._mark = records[-1]
        return records

    def passes(self) -> bool:
        self._due_at = self._due_at or time.monotonic() + _CHECK_EVERY
        if time.monotonic() < self._due_at:
            return True
        if self._awaited:
            return False
        self._awaited, self._due_at = self._mark is not None, time.monotonic() + _CHECK_EVERY
        if self._awaited:
            self._consumer.seek(TopicPartition(self._mark.topic, self._mark.partition), self._mark.offset)
        else:
            self._consumer.seek_to_beginning()
        return True


class ThresholdFollower:
    """Follows the threshold in force for one model, version and decision, from a background thread.

    `threshold` is a plain attribute: reading it never waits and never raises. It is `default` until the topic
    gives a value, and keeps its last value while Kafka is away. `options` go to kafka-python's `KafkaConsumer`,
    for example `security_protocol`. A forked child goes on following.
    """

    def __init__(
        self,
        brokers: str | Sequence[str],
        *,
        model: str,
        default: float,
        version: str | None = None,
        decision: str = "default",
        topic: str = "thresholds",
        **options: Any,
    ) -> None:
        self.threshold = default
        self.sequence: int | None = None
        """Of the message that gave `threshold`; None while that is the default."""
        self._segments: dict[tuple[str, ...], _Update] = {}
        self._by_segment: dict[str, float] = {}
        self._wanted = {"schema": 1, "model": model, "version": version, "decision": decision}
        self._topic = topic
        self._options = {"bootstrap_servers": brokers if isinstance(brokers, str) else list(brokers), **options}
        self._closed = False
        self._made_at = time.monotonic()
        self._start()
        before, after = weakref.WeakMethod(self._before_fork), weakref.WeakMethod(self._start)
        if hasattr(os, "register_at_fork"):  # Windows does not fork
            os.register_at_fork(
                before=lambda: (hook := before()) and hook(), after_in_child=lambda: (hook := after()) and hook()
            )

    def threshold_for(self, value: object) -> float:
        """For a prediction with this value of the model's `thresholds_by`: its own threshold, or else `threshold`.

        It answers from memory. As in the monitor's input, 3, 3.0 and "3" are one value.
        """
        if getattr(value, "shape", None) == ():  # a NumPy scalar
            value = cast(Any, value).item()
        if isinstance(value, Decimal) and value.is_finite():
            value = int(value) if value == value.to_integral_value() else float(value)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        name = "" if value is None else str(value).lower() if isinstance(value, bool) else value
        return self._by_segment.get(name if isinstance(name, str) else str(name), self.threshold)

    def wait(self, timeout: float | None = None) -> bool:
        """Wait until the topic has been read to its end once. False if the time ran out first."""
        return self._caught_up.wait(timeout)

    def close(self) -> None:
        """Stop following. `threshold` keeps its value."""
        self._closed = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _before_fork(self) -> None:
        """Connecting takes locks in the resolver and the TLS library, which a child would inherit as held."""
        self.wait(self._made_at + _FORK_WAIT - time.monotonic())

    def _start(self) -> None:
        self._caught_up = threading.Event()
        threading.Thread(target=self._follow, name="threshold-follower", daemon=True).start()

    def _follow(self) -> None:
        failing = False
        while not self._closed:
            try:
                self._read_afresh()
                failing = False
            except Exception as error:  # nothing here may reach the serving process
                if not failing:
                    log.warning("Cannot read topic %s; keeping threshold %s: %r", self._topic, self.threshold, error)
                failing = True
                time.sleep(_RETRY_AFTER)

    def _read_afresh(self) -> None:
        """Values that have been replaced are passed over: none is used before the end has been reached."""
        fixed = {
            "auto_offset_reset": "earliest",
            "isolation_level": "read_committed",
            "allow_auto_create_topics": False,
            "group_id": None,
            "selector": _SELECTOR,
        }
        with KafkaConsumer(**self._options | fixed) as consumer:
            numbers = consumer.partitions_for_topic(self._topic)
            if not numbers:
                raise LookupError("the topic does not exist yet")
            partitions = [TopicPartition(self._topic, number) for number in numbers]
            consumer.assign(partitions)
            unread, newest, news = consumer.end_offsets(partitions), dict[tuple[str, ...], _Update](), False
            deadline = time.monotonic() + _REREAD_AFTER
            check = _TopicCheck(consumer)
            while not self._closed and time.monotonic() < deadline:
                for records in consumer.poll(timeout_ms=200).values():
                    for update in self._updates(record.value for record in check.new(records)):
                        if update.segment not in newest or update.sequence > newest[update.segment].sequence:
                            newest[update.segment], news = update, True
                unread = {at: end for at, end in unread.items() if (consumer.position(at, 1000) or 0) < end}
                if not unread:
                    if news and not self._closed:
                        self._use(newest)
                        news = False
                    if self.sequence is None and not self._caught_up.is_set():
                        key = json.dumps([self._wanted[name] for name in ("model", "version", "decision")])
                        log.warning(_NO_VALUE, self._topic, key, self.threshold)
                    self._caught_up.set()
                    if not check.passes():
                        return

    def _use(self, newest: dict[tuple[str, ...], _Update]) -> None:
        """A segment that the topic has lost keeps its value, as the version does."""
        self._segments |= {segment: update for segment, update in newest.items() if segment}
        self._by_segment = {each.segment[1]: each.threshold for each in self._segments.values() if not each.inherited}
        if own := newest.get(()):
            self.threshold, self.sequence = own.threshold, own.sequence

    def _updates(self, values: Iterable[bytes | None]) -> Iterable[_Update]:
        for value in filter(None, values):
            try:
                message = json.loads(value)
                kind, wanted = message.get("type"), self._wanted.items()
                if kind in ("threshold", "segment_threshold") and all(message.get(key) == each for key, each in wanted):
                    sequence, threshold = message["sequence"], message["threshold"]
                    if type(sequence) is not int or type(threshold) not in (int, float) or not math.isfinite(threshold):
                        raise ValueError("its sequence or threshold is not a number")
                    (segment,) = [()] if kind == "threshold" else message["segment"].items()
                    if not all(isinstance(name, str) for name in segment):
                        raise ValueError("its segment's value is not text")
                    yield _Update(sequence, float(threshold), segment, bool(message.get("inherited")))
            except (ValueError, AttributeError, KeyError, OverflowError, RecursionError) as error:
                log.warning("Ignoring a message on topic %s: %r", self._topic, error)
