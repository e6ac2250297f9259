"""Batches and time in; recommendations and reports out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from monitor.alerts.alert import Alert
from monitor.alerts.evaluator import AlertEvaluator
from monitor.config.root import Config
from monitor.config.times import MINUTE
from monitor.counts.arrays import Mask
from monitor.engine.announcements import Announcements
from monitor.engine.gap import Gap
from monitor.engine.messages import AlertMessage, Message, ThresholdMessage
from monitor.engine.model_state import ModelState
from monitor.engine.thresholds import Thresholds
from monitor.intake.batch import Batch, Coded, Events
from monitor.window.cadence import Cadence

_MOST_STRIDES = 32  # no stride is a smaller share of the way, or short windows would make a long backlog slow
CLOCK_SKEW = MINUTE  # a now that is ahead by less just waits


class Engine:
    """Give it batches with `ingest` and time with `advance`. Counts are right once `slide` says that it is done."""

    def __init__(self, config: Config, rejected: Counter[str]) -> None:
        self.now: int | None = None
        self.rejected = rejected
        self.accepted: Counter[str] = Counter()  # each message once, however many models it names
        self.watches = {name: ModelState(model, config.limits) for name, model in config.models.items()}
        self.thresholds = Thresholds()
        self.gaps: list[Gap] = []
        self.announcements = Announcements()
        self.judges = {name: AlertEvaluator(name, watch.alerts) for name, watch in self.watches.items()}
        self.weights_mapped = _maps_weights(config)
        self._target = 0  # for now
        self._idle_strides = 0

    @property
    def nbytes(self) -> int:
        return sum(watch.nbytes for watch in self.watches.values())

    @property
    def alerts(self) -> list[Alert]:
        """Those that are firing."""
        return [alert for watch in self.watches.values() for alert in watch.alerts.firing]

    def configure(self, config: Config, *, recount: bool = False) -> None:
        """Take up a configuration, and keep all the state that it has a place for."""
        added = config.models.keys() - self.watches.keys()
        self.watches = {
            name: self.watches.get(name) or ModelState(model, config.limits) for name, model in config.models.items()
        }
        self.thresholds.configure(config.models)
        self.weights_mapped = _maps_weights(config)
        self.judges = {name: AlertEvaluator(name, watch.alerts) for name, watch in self.watches.items()}
        for name, watch in self.watches.items():
            changed = recount or name in added or watch.model != config.models[name]
            watch.ledger.configure(config.models[name], config.limits)
            if changed:
                self._recount(name)

    def note_gap(self, gap: Gap, models: Iterable[str]) -> None:
        """Predictions whose labels may have fallen in the gap must not turn negative."""
        self.gaps.append(gap)
        for name in models if gap.of_labels else ():
            ledger = self.watches[name].ledger
            spans = [*ledger.unheard, (gap.start - ledger.model.horizon, gap.end)]
            ledger.unheard = [(start, end) for start, end in spans if end > ledger.floor]
            if ledger.model.missing_labels == "negative":
                self._recount(name)

    def forget_publishing(self, config: Config) -> None:
        """After a replay, whose messages reached nobody: go back to the configured thresholds."""
        self.thresholds, self.announcements = Thresholds(), Announcements()
        self.configure(config, recount=True)

    def ingest(self, batch: Batch) -> dict[str, str]:
        """Return, by model, what a limit made it reject or drop."""
        predictions, labels, losses = batch.predictions, batch.labels, {}
        duplicate, refused = np.zeros((2, len(predictions)), np.bool_)
        for name, rows in _by_model(predictions):
            watch, own = self.watches[name], predictions.where(rows)
            displaced, admission = watch.make_room(own), watch.add_predictions(own)
            duplicate[rows] |= admission.duplicate
            refused[rows] |= admission.refused
            if displaced or admission.refused.any():
                losses[name] = _describe_loss(watch, own.version[admission.refused], displaced)
        for name, rows in _by_model(labels):
            self.watches[name].add_labels(labels.where(rows))
        self.accepted.update(
            predictions=int((~duplicate & ~refused).sum()),
            duplicates=int(duplicate.sum()),
            labels=len(labels),
            filtered=batch.filtered,
        )
        if refused.any():
            self.rejected["over_limit"] += int(refused.sum())
        return losses

    def rewind(self, wall_clock: int) -> bool:
        """Bring back a now that a restored state has ahead of the wall clock. True if it had. Then recount."""
        if self.now is None or self.now <= wall_clock + CLOCK_SKEW:
            return False
        newest = max(watch.ledger.newest_prediction for watch in self.watches.values())
        self.now = min(newest or wall_clock, wall_clock)
        for watch in self.watches.values():
            watch.ledger.rewind(self.now)
        return True

    def advance(self, read_to: int, read_through: int = 0, *, final: bool = False) -> None:
        """All input has been read up to this event time. Now follows it as `slide` is called, but never back.

        `read_through` is on the wall clock: all that reached Kafka before then has been read.

        A model's silence does not show that its predictions have been read, since their producer may be stuck.
        So labels keep waiting through it, unless this time is `final`.
        """
        self._target = max(read_to, self._target)
        if self.now is None:
            self._move_to(min(read_to, *(watch.ledger.first_time() or read_to for watch in self.watches.values())))
        for watch in self.watches.values():
            watch.ledger.read_through = read_through
            watch.ledger.predictions_read_to = read_to if final else min(read_to, watch.ledger.newest_prediction)

    def slide(self) -> bool:
        """Do one slice of the work that `advance` made due. True when none is left.

        Now crosses a backlog in strides, so that the alerts see every prediction before it expires.
        """
        if not all(watch.slide() for watch in self.watches.values()):
            return False
        if self.now is None:
            return True
        self.judge()
        if self.now >= self._target:
            return True
        self._idle_strides = self._idle_strides + 1 if all(judge.idle for judge in self.judges.values()) else 0
        stride = min(Cadence.of(watch.model).stride for watch in self.watches.values()) << self._idle_strides
        self._move_to(min(self.now + max(stride, (self._target - self.now) // _MOST_STRIDES), self._target))
        return False

    def judge(self) -> None:
        """Run the alerts' rules that are due. `slide` does so whenever the counts are right."""
        assert self.now is not None
        for name, judge in self.judges.items():
            watch = self.watches[name]
            if judge.is_due(watch.model, self.now):
                labels = [watch.labels(decision, self.now) for decision in watch.model.decision_names]
                watch.label_history.observe(labels[0].statistics)
                judge.judge(labels, self.thresholds.of_model(name), self.accepted, self.rejected)

    def decide(self, caught_up: bool) -> list[ThresholdMessage]:
        """Make new recommendations, and return the messages due. None counts until it is confirmed."""
        assert self.now is not None
        return self.thresholds.decide(self.watches, self.now, caught_up)

    def alerts_due(self) -> list[AlertMessage]:
        """None counts until it is confirmed to `announcements`."""
        assert self.now is not None
        return self.announcements.due(self.alerts, self.now)

    def confirm(self, messages: Sequence[ThresholdMessage]) -> None:
        """Put published thresholds in force. That may leave work for `slide`."""
        self.thresholds.confirm(messages)
        self.adopt(messages)

    def adopt(self, messages: Sequence[ThresholdMessage]) -> None:
        """Carry on from published thresholds, unless those known here are newer."""
        if not messages:
            return
        self.thresholds.adopt(messages)
        self.thresholds.configure({name: watch.model for name, watch in self.watches.items()})
        for name, watch in self.watches.items():
            if not watch.counts_for(self.thresholds.of_model(name)):
                self._recount(name)

    def sweep_at(self, now: int, *, final: bool = False) -> list[Message]:
        """Advance in one step, slide, decide and confirm, for a source that has no broker to wait for."""
        self._move_to(max(now, self.now or 0))
        self.advance(now, final=final)
        self._finish_sliding()
        messages = self.decide(caught_up=True)
        if messages:
            self.confirm(messages)
            self._finish_sliding()
        self.announcements.confirm(alerts := self.alerts_due())
        return [*messages, *alerts]

    def _move_to(self, now: int) -> None:
        self.now = now
        for watch in self.watches.values():
            watch.windows.advance(now)

    def _finish_sliding(self) -> None:
        while not self.slide():
            pass

    def _recount(self, name: str) -> None:
        self.watches[name].recount(self.thresholds.of_model(name), self.now)


def _maps_weights(config: Config) -> bool:
    return any("weight" in source.fields for source in config.inputs)


def _describe_loss(watch: ModelState, refused: Coded[str], displaced: list[str]) -> str:
    catalogue = watch.ledger.catalogue
    too_many = f"it has more than limits.versions ({catalogue.limits.versions}), so the predictions of"
    if displaced:
        return f"{too_many} its smallest, such as {displaced[0]!r}, were dropped for newer ones"
    if watch.model.pool_versions or refused.at(0) in catalogue.versions:
        return f"an id has more than limits.recurrences ({catalogue.limits.recurrences}) predictions; more are rejected"
    return f"{too_many} {refused.at(0)!r} are rejected"


def _by_model(events: Events) -> Iterator[tuple[str, Mask]]:
    codes_of: dict[str, list[int]] = defaultdict(list)
    for code in np.flatnonzero(np.bincount(events.models.codes)).tolist():
        for name in events.models.values[code]:
            codes_of[name].append(code)
    for name, codes in codes_of.items():
        named = np.zeros(len(events.models.values), np.bool_)
        named[codes] = True
        yield name, named[events.models.codes]
