"""A decider with a counter of its own: batches and time in; messages and reports out."""

import collections

from monitor.config.root import Config
from monitor.config.times import parse_time
from monitor.engine.counter import Counter
from monitor.engine.decider import Decider
from monitor.engine.messages import Message
from monitor.engine.owner import Owner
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

        If it is `sparing`, it decides at every step only while something is happening, and otherwise once a tick.
        """
        before = self.now
        self.counter.move_to(now)
        self.advance(now, final=final)
        self._finish_sliding()
        messages = [] if sparing and not final and self._is_calm(before, now) else self.decide(caught_up=True)
        if messages:
            self.confirm(messages)
            self._finish_sliding()
        self.announcements.confirm(alerts := self.alerts_due())
        return [*messages, *alerts]

    def _is_calm(self, before: int | None, now: int) -> bool:
        for name, state in self.models.items():
            cadence, decision = Cadence.of(state.model), state.model.decision_names[0]
            if before is None or before // cadence.tick != now // cadence.tick:
                return False
            advice = {owner: each for owner, each in self.thresholds.recommendations.items() if owner.model == name}
            if any(Owner(name, version, decision) not in advice for version in state.counts.served_versions()):
                return False
            starts = (parse_time(each.evidence.start) for owner, each in advice.items() if owner.decision == decision)
            if any(now - start < _EVENTFUL_PERIODS * cadence.period for start in starts):
                return False
        return not self.alerts_due()

    def _finish_sliding(self) -> None:
        while not self.slide():
            pass
