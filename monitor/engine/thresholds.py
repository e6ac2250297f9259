"""The thresholds of all models and versions: deciding on them, and keeping track of what was published."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from msgspec import to_builtins

from monitor.config.model import ModelConfig
from monitor.config.times import format_time, parse_time
from monitor.decide.advice import advise
from monitor.decide.recommend import Recommendation
from monitor.decide.threshold_state import ThresholdState, ThresholdStates
from monitor.engine.messages import Change, SegmentThresholdMessage, ThresholdMessage
from monitor.engine.model_state import ModelState
from monitor.engine.owner import Models, Owner
from monitor.engine.wanted import States, configured, keeps_order, state_among, wanted_states
from monitor.labels.estimate import Estimate

_RECONFIGURED = "the configuration has changed"
_INHERITED = "the segment uses its version's threshold"
_NOT_HELD = "no prediction of this version or segment is held"


class Thresholds:
    """A threshold's state changes only when a message is confirmed or adopted. Until then, a change is only wanted."""

    def __init__(self, saved: Iterable[tuple[Owner, ThresholdState]] = ()) -> None:
        self.states = dict(saved)
        self.recommendations: dict[Owner, Recommendation] = {}
        self.estimates: dict[Owner, Estimate] = {}  # of the latest stretch, as of the last sweep
        self._announced: set[Owner] = set()  # since this process started

    def configure(self, models: Models) -> None:
        self.states = _in_use(self.states, models)

    def expect(self, models: Models, named_in: Models | None = None) -> None:
        """Note what is configured for versions not yet seen, so that a change to it can be told from a first value."""
        self.states = configured(models, named_in or models) | self.states
        self.configure(models)

    def changes(self, models: Models) -> dict[Owner, ThresholdState]:
        """What people have asked for and is not yet in force. It needs no counts and no now."""
        return _changes(self.states, models)

    def urgent(self, models: Models, now: int, lost: Collection[Owner]) -> list[ThresholdMessage]:
        """The messages that wait for no sweep: people's changes, and thresholds that their topic has lost."""
        changes = self.changes(models)
        return [
            self.message(owner, changes[owner], models, now, _INHERITED if changes[owner].inherited else _RECONFIGURED)
            if owner in changes
            else self.message(owner, state, models, now, "the threshold in force is published again")
            for owner, state in self.states.items()
            if owner in changes or owner in lost
        ]

    def decide(
        self, model_states: Mapping[str, ModelState], now: int, caught_up: bool, others: Collection[str] = ()
    ) -> list[ThresholdMessage]:
        """`others` are the models that are left as they stand."""
        models = {name: model_state.model for name, model_state in model_states.items()}
        held = [
            (name, version)
            for name, model_state in model_states.items()
            for version in model_state.counts.served_versions()
        ]
        for name, version in held:
            for decision in models[name].decision_names:
                fresh = ThresholdState.fresh(models[name].policy(version, decision))
                self.states.setdefault(Owner(name, version, decision), fresh)
        states = {owner: state for owner, state in self.states.items() if owner.model not in others}
        changes = _changes(states, models)
        wanted = {owner: state.firm() for owner, state in (states | changes).items()}
        self.recommendations = {owner: each for owner, each in self.recommendations.items() if owner.model in others}
        self.estimates = {owner: self.estimates[owner] for owner in self.recommendations}
        for name, version in held:
            self._advise(name, model_states[name], version, wanted, now, caught_up)
        due = [
            self._due(owner, state, models, now)
            for owner, state in wanted.items()
            if state.sequence or owner in self.recommendations or owner in changes
        ]
        return [message for message in due if message] if caught_up else []

    def confirm(self, messages: Iterable[ThresholdMessage]) -> None:
        self._announced |= set(map(Owner.of, messages))

    def adopt(self, messages: Iterable[ThresholdMessage]) -> None:
        """Segments go first: a new one has used the threshold that its version had until now."""
        for message in sorted(messages, key=lambda each: not isinstance(each, SegmentThresholdMessage)):
            owner = Owner.of(message)
            known, of_version = self.states.get(owner), self.states.get(owner.whole)
            if known is None or message.sequence >= known.sequence:
                before = of_version if known is None or (known.inherited and not known.earlier) else known
                earlier = before.earlier_than(message.threshold, parse_time(message.at)) if before else ()
                state = state_of(message)
                never_own = state.inherited and before is of_version
                self.states[owner] = state if never_own else replace(state, earlier=earlier)

    def message(
        self,
        owner: Owner,
        state: ThresholdState,
        models: Models,
        now: int,
        reason: str,
        evidence: dict[str, Any] | None = None,
        change: Change | None = None,
    ) -> ThresholdMessage:
        """The one that would put a state in force. A change that is not given is the configuration's."""
        known = state_among(self.states, owner, models[owner.model])
        of_version = state_among(self.states, owner.whole, models[owner.model])
        if known.inherited and state.threshold != of_version.threshold:  # its last message may be behind its version's
            known = replace(known, threshold=of_version.threshold)
        message = ThresholdMessage(
            model=owner.model,
            version=owner.version or None,
            decision=owner.decision,
            at=format_time(now),
            sequence=state.sequence + 1,
            threshold=state.threshold,
            previous=known.previous if state.threshold == known.threshold else known.threshold,
            change_number=known.change_number if state.threshold == known.threshold else self._next_change(owner),
            pinned_at=None if state.pinned_at is None else format_time(state.pinned_at),
            approved=state.approved,
            change=change or _configured_change(known, state),
            recommended=state.recommended,
            configured=state.configured,
            mode=models[owner.model].policy(owner.version, owner.decision).mode,
            moved_at=None if state.moved_at is None else format_time(state.moved_at),
            reason=reason,
            evidence=evidence or {},
        )
        if owner.segment is None:
            return message
        shared = {name: value for name, value in message if name != "type"}
        return SegmentThresholdMessage(**shared, segment=owner.segment, inherited=state.inherited)

    def _next_change(self, owner: Owner) -> int:
        return 1 + max((state.change_number for each, state in self.states.items() if each[:3] == owner[:3]), default=0)

    def _advise(
        self,
        name: str,
        model_state: ModelState,
        version: str,
        wanted: dict[Owner, ThresholdState],
        now: int,
        caught_up: bool,
    ) -> None:
        """A segment joins `wanted` once it has a recommendation that is not on hold."""
        model = model_state.model
        labels = {decision: model_state.labels(decision, now) for decision in model.decision_names}

        def owner_of(decision: str, value: str) -> Owner:
            return Owner(name, version, decision, (model.thresholds_by or "") if value else "", value)

        def state(decision: str, value: str) -> ThresholdState:
            return state_among(wanted, owner_of(decision, value), model)

        for (decision, value), advice in advise(labels, version, state, caught_up).items():
            owner = owner_of(decision, value)
            self.recommendations[owner] = advice
            self.estimates[owner] = labels[decision].of(version, value).latest.estimate
            if not advice.hold:
                wanted[owner] = state(decision, value)

    def _due(self, owner: Owner, state: ThresholdState, models: Models, now: int) -> ThresholdMessage | None:
        """Once in each process, and then whenever a value changes."""
        advice, model = self.recommendations.get(owner), models[owner.model]
        known = state_among(self.states, owner, model)
        if advice and advice.threshold != state.recommended:
            state = replace(state, recommended=advice.threshold, moved_at=now)
        change, reason = None, advice.reason if advice else _INHERITED if state.inherited else _NOT_HELD
        of_version = state_among(self.states, owner.whole, model) if owner.field else state
        pinned = state.pinned_at is not None or of_version.pinned_at is not None
        follows = not pinned and model.policy(owner.version, owner.decision).mode == "auto"
        if follows and (advice and not advice.hold if state.inherited else state.threshold != state.recommended):
            moved = replace(state, threshold=state.recommended, inherited=False)
            if keeps_order(model, owner, self.states | {owner: moved}):  # a pin may be in the way
                state, change = moved, Change(before=known.threshold, by="auto", reason=reason)
        if owner in self._announced and _values(state) == _values(known):
            self.states[owner] = state
            return None
        return self.message(owner, state, models, now, reason, to_builtins(advice.evidence) if advice else None, change)


def by_model(states: Mapping[Owner, ThresholdState], models: Models) -> dict[str, ThresholdStates]:
    """The thresholds as a counter takes them."""
    in_use = _in_use(states, models)
    return {name: _of_model(in_use, name, model) for name, model in models.items()}


def _changes(states: States, models: Models) -> dict[Owner, ThresholdState]:
    return {owner: state for owner, state in wanted_states(states, models).items() if state != states[owner]}


def _of_model(states: States, name: str, model: ModelConfig) -> ThresholdStates:
    counted = (owner for owner in states if owner.model == name and owner.field in ("", model.thresholds_by))
    return {(owner.version, owner.decision, owner.value): states[owner] for owner in counted}


def _in_use(states: Mapping[Owner, ThresholdState], models: Models) -> dict[Owner, ThresholdState]:
    """Leave out the thresholds of models and decisions that are gone, and unused ones that lack a version."""
    versioned = {owner.model for owner in states if owner.version}
    return {
        owner: state
        for owner, state in states.items()
        if owner.is_in(models) and (state.sequence or owner.version or owner.model not in versioned)
    }


def state_of(message: ThresholdMessage) -> ThresholdState:
    return ThresholdState(
        configured=message.configured,
        threshold=message.threshold,
        recommended=message.recommended,
        sequence=message.sequence,
        moved_at=None if message.moved_at is None else parse_time(message.moved_at),
        provisional=message.provisional,
        mode=message.mode,
        previous=message.previous,
        change_number=message.change_number,
        pinned_at=None if message.pinned_at is None else parse_time(message.pinned_at),
        approved=message.approved,
        inherited=isinstance(message, SegmentThresholdMessage) and message.inherited,
    )


def _configured_change(known: ThresholdState, state: ThresholdState) -> Change | None:
    if known.inherited and state.inherited:  # any change is its version's
        return None
    if (state.threshold, state.pinned_at, state.inherited) != (known.threshold, known.pinned_at, known.inherited):
        return Change(before=known.threshold, by="configuration", reason=_RECONFIGURED)
    return None if known.sequence else Change(before=None, by="configuration", reason="the first threshold")


def _values(state: ThresholdState) -> tuple[float, float, float, str | None, bool]:
    return state.threshold, state.recommended, state.configured, state.mode, state.inherited
