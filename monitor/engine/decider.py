"""Counts in; alerts, recommendations and messages out."""

from collections.abc import Collection, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from monitor.alerts.alert import Alert
from monitor.alerts.rules import CURED_BY_A_MOVE, WITH_ADVICE
from monitor.config.root import Config
from monitor.config.times import parse_time
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.announcements import Announcements
from monitor.engine.counter import Counter
from monitor.engine.history import ResolvedAlert
from monitor.engine.messages import AlertMessage, ThresholdMessage
from monitor.engine.model_state import ModelState
from monitor.engine.owner import Owner
from monitor.engine.thresholds import Thresholds, by_model
from monitor.engine.wanted import state_among
from monitor.labels.outages import Outage


class DeciderState(Struct, frozen=True):
    """What a decider remembers. It is stored, so add fields with defaults and rename none."""

    models: dict[str, dict[str, Any]] = {}  # each `ModelState`'s snapshot
    announced: list[Alert] = []
    thresholds: list[tuple[Owner, ThresholdState]] = []


class Decider:
    """It reads a counter, which must have finished sliding, and tells it which thresholds to count at.

    `build_report` gives its report.
    """

    def __init__(self, counter: Counter) -> None:
        self.counter = counter
        self.models: dict[str, ModelState] = {}
        self.restore(DeciderState())

    @property
    def now(self) -> int | None:
        return self.counter.now

    @property
    def config(self) -> Config:
        return self.counter.config

    @property
    def alerts(self) -> list[Alert]:
        """Those that are firing."""
        return [self._with_advice(alert) for state in self.models.values() for alert in state.alerts.firing]

    def configure(self, config: Config, *, recount: bool = False) -> None:
        """Take up a configuration, and keep all the state that it has a place for."""
        self.thresholds.configure(config.models)
        self.counter.configure(config, by_model(self.thresholds.states, config.models), recount=recount)
        self.models = {
            name: self.models.get(name) or ModelState(name, counts, {}) for name, counts in self.counter.models.items()
        }

    def use_counts(self, counter: Counter) -> None:
        """Read another counter from here on, such as the latest sum of a cluster's. It must have the same models."""
        self.counter = counter
        for name, state in self.models.items():
            state.counts = counter.models[name]

    def evaluate_alerts(self) -> bool:
        """Run the alerts' rules that are due. True if any was."""
        now = self.now
        assert now is not None
        due = [state for state in self.models.values() if state.evaluator.is_due(state.model, now)]
        for state in due:
            self._judge(state)
        return bool(due)

    def decide(self, caught_up: bool, *, but: Collection[str] = ()) -> list[ThresholdMessage]:
        """Make new recommendations, `but` for some models, and return the messages due. None counts until confirmed.

        Before a move, the alerts take a last look at the old threshold, so that the cure does not hide the fault.
        """
        assert self.now is not None
        models = {name: state for name, state in self.models.items() if name not in but}
        messages = self.thresholds.decide(models, self.now, caught_up, but)
        for name in {each.model for each in messages if each.recommended != self._state_of(each).recommended}:
            self._judge(self.models[name], every_rule=True)
        return messages

    def alerts_due(self) -> list[AlertMessage]:
        """None counts until it is confirmed to `announcements`."""
        assert self.now is not None
        return self.announcements.due(self.alerts, self.now, self._what_recovered)

    def confirm(self, messages: Sequence[ThresholdMessage]) -> None:
        """Put published thresholds in force. That may leave work for `slide`."""
        self.thresholds.confirm(messages)
        self.adopt(messages)

    def adopt(self, messages: Sequence[ThresholdMessage]) -> None:
        """Carry on from published thresholds, unless those known here are newer."""
        if not messages:
            return
        self.thresholds.adopt(messages)
        self.thresholds.configure(self.config.models)
        for message in messages:
            state = self.thresholds.states.get(Owner.of(message))
            if state and state.sequence == message.sequence:
                self.models[message.model].history.note_threshold(message)
        self.counter.count_at(by_model(self.thresholds.states, self.config.models))

    def snapshot(self) -> DeciderState:
        models = {name: state.snapshot() for name, state in self.models.items()}
        return DeciderState(models, list(self.announcements.told.values()), list(self.thresholds.states.items()))

    def restore(self, state: DeciderState) -> None:
        """Forget all else, and have the counter start its windows afresh at these thresholds."""
        self.thresholds = Thresholds(state.thresholds)
        self.announcements = Announcements(state.announced)
        self.models = {
            name: ModelState(name, counts, state.models.get(name, {})) for name, counts in self.counter.models.items()
        }
        self.configure(self.config, recount=True)

    def _state_of(self, message: ThresholdMessage) -> ThresholdState:
        return state_among(self.thresholds.states, Owner.of(message), self.config.models[message.model])

    def _judge(self, state: ModelState, *, every_rule: bool = False, lull: bool = False) -> None:
        assert self.now is not None
        labels = [state.labels(decision, self.now) for decision in state.model.decision_names]
        firing, outages = state.alerts.firing, state.label_history.outages
        state.label_history.observe(labels[0].statistics, lull=lull)
        state.evaluator.judge(labels, self.counter.accepted, self.counter.rejected, every_rule=every_rule, lull=lull)
        self._note_ends(state, firing, outages)
        if lull:
            state.counts.cached_labels = {}
        else:
            state.history.note_outcomes(labels)

    def _note_ends(self, state: ModelState, fired: list[Alert], outages: list[Outage]) -> None:
        """Hand the history the new alerts, and those of these alerts and outages that the state no longer has."""
        firing, known = {each.key for each in state.alerts.firing}, {each.since for each in state.label_history.outages}
        at = state.alerts.judged_at or 0
        if over := [each for each in fired if each.key not in firing]:
            ends = zip(state.history.as_fired(over), map(self._what_recovered, over), strict=True)
            state.history.note_resolved(ResolvedAlert(alert, at, why) for alert, why in ends)
        state.history.firing_alerts = state.history.as_fired(state.alerts.firing)
        held_from = state.ledger.floor  # an outage that is forgotten sooner was only a delay
        state.history.note_outages(o for o in outages if o.since not in known and (o.until or at) <= held_from)

    def _with_advice(self, alert: Alert) -> Alert:
        advice = self.thresholds.recommendations.get(Owner.of(alert).within(alert.segment))
        if advice is None or alert.name not in WITH_ADVICE:
            return alert
        return replace(alert, summary=f"{alert.summary.partition('; ')[0]}; {advice.reason}")

    def _what_recovered(self, alert: Alert) -> str:
        """Following a shift must not pass for a model that is well again."""
        own = self.thresholds.states.get(Owner.of(alert).within(alert.segment))
        state = own if own and own.earlier else self.thresholds.states.get(Owner.of(alert))
        if state is None or alert.name not in CURED_BY_A_MOVE:
            return ""
        then = next((value for end, value in state.earlier if end >= parse_time(alert.since)), state.threshold)
        if then == state.threshold:
            return ""
        moved = f"the threshold has moved from {then:g} to {state.threshold:g}"
        advice = self.thresholds.recommendations.get(Owner.of(alert))
        changed_again = advice and parse_time(advice.evidence.start) > parse_time(alert.fired_at)
        return f"{moved} meanwhile" if changed_again else f"{moved}: that is what recovered, not the model"
