"""A decider with a counter of its own: batches and time in; messages and reports out."""

import collections
from collections.abc import Collection

from monitor.alerts.lull import Lull
from monitor.config.root import Config
from monitor.config.times import parse_time
from monitor.engine.counter import Counter
from monitor.engine.decider import Decider
from monitor.engine.messages import Message
from monitor.engine.model_counts import SLICE
from monitor.intake.batch import Batch
from monitor.window.cadence import Cadence
from monitor.window.column import Allocator, Column

_MOST_STRIDES = 32  # no stride is a smaller share of the way, or short windows would make a long backlog slow
_EVENTFUL_PERIODS = 2  # after a latest stretch begins


class Engine(Decider):
    """Give it batches with `ingest` and time with `advance`. Counts are right once `slide` says that it is done."""

    def __init__(
        self, config: Config, rejected: collections.Counter[str] | None = None, allocate: Allocator = Column
    ) -> None:
        super().__init__(Counter(config, rejected, allocate))
        self.accepted, self.rejected = self.counter.accepted, self.counter.rejected
        self._target = 0  # for now
        self._idle_strides = 0
        self._calm: dict[str, tuple[int, list[str]]] = {}  # by model: until when, and with which versions
        self._lulls: dict[str, Lull | None] = {}

    def ingest(self, batch: Batch) -> dict[str, str]:
        """Return, by model, what a limit made it reject or drop."""
        return self.counter.ingest(batch)

    def advance(self, read_to: int, read_through: int = 0, *, final: bool = False) -> None:
        """Like `Counter.note_read`. Now follows `read_to` as `slide` is called, but never goes back."""
        self._target = max(read_to, self._target)
        if self.now is None:
            firsts = [state.ledger.first_time() or read_to for state in self.models.values()]
            self.counter.move_to(min(read_to, *firsts))
        self.counter.note_read(read_to, read_through, final=final)

    def slide(self) -> bool:
        """Do one slice of the work that `advance` made due. True when none is left.

        Now crosses a backlog in strides, so that the alerts see every prediction before it expires.
        """
        if not self.counter.slide():
            return False
        if self.now is None:
            return True
        self.evaluate_alerts()
        if self.now >= self._target:
            return True
        idle = all(state.evaluator.idle for state in self.models.values())
        self._idle_strides = self._idle_strides + 1 if idle else 0
        stride = min(Cadence.of(state.model).stride for state in self.models.values()) << self._idle_strides
        self.counter.move_to(min(self.now + max(stride, (self._target - self.now) // _MOST_STRIDES), self._target))
        return False

    def sweep_at(self, now: int, *, final: bool = False, sparing: bool = False) -> list[Message]:
        """Advance in one step, slide, decide and confirm, for a source that has no broker to wait for.

        If it is `sparing`, a model is decided on at every step only while something is happening, and otherwise once
        a tick. Nor is it counted during a lull, so a report needs a last step that is `final`, or not sparing.
        """
        self.counter.move_to(now)
        self.advance(now, final=final)
        now = max(now, self.now or 0)
        calm = {name for name in self.models if sparing and not final and self._is_calm(name, now)}
        counted = [name for name in self.models if self._step(name, now, calm=name in calm)]
        calm -= {alert.model for alert in self.alerts_due()} if calm else set()
        busy = [name for name in self.models if name not in calm]
        messages = self._decide_and_confirm(busy, now) if busy else []
        for name in {*counted, *busy}:
            state, self._lulls[name] = self.models[name], None
            if sparing and now < self._calm[name][0]:
                self._lulls[name] = Lull([state.labels(each, now).statistics for each in state.model.decision_names])
        return messages

    def _decide_and_confirm(self, names: Collection[str], now: int) -> list[Message]:
        self._finish_sliding(names)
        self.confirm(messages := self.decide(caught_up=True, but=self.models.keys() - names))
        self._finish_sliding(names if messages else ())
        self._note_calm(names, now)
        self.announcements.confirm(alerts := self.alerts_due())
        return [*messages, *alerts]

    def _is_calm(self, name: str, now: int) -> bool:
        until, versions = self._calm.get(name, (now, []))
        return now < until and self.models[name].counts.served_versions() == versions

    def _note_calm(self, names: Collection[str], now: int) -> None:
        """A model is calm until its next tick, unless a latest stretch has just begun."""
        began = dict.fromkeys(names, 0)
        for owner, advice in self.thresholds.recommendations.items():
            if owner.model in began and owner.decision == self.models[owner.model].model.decision_names[0]:
                began[owner.model] = max(began[owner.model], parse_time(advice.evidence.start))
        for name in names:
            model, counts = self.models[name].model, self.models[name].counts
            cadence = Cadence.of(model)
            eventful = now - now % model.step + model.step - began[name] < _EVENTFUL_PERIODS * cadence.period
            self._calm[name] = now if eventful else now - now % cadence.tick + cadence.tick, counts.served_versions()

    def _step(self, name: str, now: int, *, calm: bool) -> bool:
        """Run a model's rules if they are due, and count it unless they can do without. True if it was counted."""
        state, lull = self.models[name], self._lulls.get(name)
        if calm and lull and state.evaluator.allows_a_lull(state.model, now) and lull.lasts_to(now, state.windows):
            while not state.ledger.give_up_labels(SLICE):
                pass
        else:
            self._finish_sliding([name])
            lull = None
        if state.evaluator.is_due(state.model, now):
            self._judge(state, lull=lull is not None)
        return lull is None

    def _finish_sliding(self, names: Collection[str]) -> None:
        for name in names:
            while not self.models[name].counts.slide():
                pass
