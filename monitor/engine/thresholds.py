"""The thresholds of all models and versions: deciding on them, and keeping track of what was published."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from msgspec import to_builtins

from monitor.alerts.alert import Alert
from monitor.config.model import DEFAULT_DECISION, ModelConfig
from monitor.config.times import format_time, parse_time
from monitor.decide.advice import advise
from monitor.decide.recommend import Recommendation
from monitor.decide.threshold_state import ThresholdState, ThresholdStates
from monitor.engine.messages import Change, ThresholdMessage
from monitor.engine.model_state import ModelState
from monitor.errors import UsageError
from monitor.labels.estimate import Estimate

_RECONFIGURED = "the configuration has changed"


class Owner(NamedTuple):
    """Whom a threshold belongs to."""

    model: str
    version: str
    decision: str = DEFAULT_DECISION

    @classmethod
    def of(cls, message: ThresholdMessage | Alert) -> "Owner":
        return cls(message.model, message.version or "", message.decision)

    def is_in(self, models: Mapping[str, ModelConfig]) -> bool:
        return self.model in models and self.decision in models[self.model].decision_names

    def __str__(self) -> str:
        return json.dumps([self.model, self.version or None, self.decision], separators=(",", ":"))


Models = Mapping[str, ModelConfig]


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
        wanted = {owner: _under(models[owner.model], owner, each) for owner, each in self.states.items()}
        for owner in [owner for owner in wanted if not in_order(models[owner.model], owner, wanted)]:
            # A newly configured threshold has crossed one that had moved, so all go back to their configured values.
            fresh = ThresholdState.fresh(models[owner.model].policy(owner.version, owner.decision))
            wanted[owner] = replace(fresh, sequence=wanted[owner].sequence)
        return {owner: state for owner, state in wanted.items() if state != self.states[owner]}

    def urgent(self, models: Models, now: int, lost: Collection[Owner]) -> list[ThresholdMessage]:
        """The messages that wait for no sweep: people's changes, and thresholds that their topic has lost."""
        changes = self.changes(models)
        return [
            self.message(owner, changes[owner], models, now, _RECONFIGURED)
            if owner in changes
            else self.message(owner, state, models, now, "the threshold in force is published again")
            for owner, state in self.states.items()
            if owner in changes or owner in lost
        ]

    def decide(self, model_states: Mapping[str, ModelState], now: int, caught_up: bool) -> list[ThresholdMessage]:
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
        changes = self.changes(models)
        wanted = {owner: state.firm() for owner, state in (self.states | changes).items()}
        self.recommendations, self.estimates = {}, {}
        for name, version in held:
            states = {decision: wanted[Owner(name, version, decision)] for decision in models[name].decision_names}
            estimators = {decision: model_states[name].labels(decision, now).of(version) for decision in states}
            for decision, advice in advise(estimators, states, caught_up).items():
                self.recommendations[Owner(name, version, decision)] = advice
                self.estimates[Owner(name, version, decision)] = estimators[decision].latest.estimate
        due = [
            self._due(owner, state, models, now)
            for owner, state in wanted.items()
            if state.sequence or owner in self.recommendations or owner in changes
        ]
        return [message for message in due if message] if caught_up else []

    def confirm(self, messages: Iterable[ThresholdMessage]) -> None:
        self._announced |= set(map(Owner.of, messages))

    def adopt(self, messages: Iterable[ThresholdMessage]) -> None:
        for message in messages:
            known = self.states.get(Owner.of(message))
            if known is None or message.sequence >= known.sequence:
                earlier = known.earlier_than(message.threshold, parse_time(message.at)) if known else ()
                self.states[Owner.of(message)] = replace(state_of(message), earlier=earlier)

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
        known = self.states[owner]
        return ThresholdMessage(
            model=owner.model,
            version=owner.version or None,
            decision=owner.decision,
            at=format_time(now),
            sequence=state.sequence + 1,
            threshold=state.threshold,
            previous=known.previous if state.threshold == known.threshold else known.threshold,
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

    def _due(self, owner: Owner, state: ThresholdState, models: Models, now: int) -> ThresholdMessage | None:
        """Once in each process, and then whenever a value changes."""
        advice = self.recommendations.get(owner)
        if advice and advice.threshold != state.recommended:
            state = replace(state, recommended=advice.threshold, moved_at=now)
        change, reason = None, advice.reason if advice else "no prediction of this version is held"
        follows = state.pinned_at is None and models[owner.model].policy(owner.version, owner.decision).mode == "auto"
        if follows and state.threshold != state.recommended:
            moved = replace(state, threshold=state.recommended)
            if in_order(models[owner.model], owner, self.states | {owner: moved}):  # a pin may be in the way
                state, change = moved, Change(before=self.states[owner].threshold, by="auto", reason=reason)
        if owner in self._announced and _values(state) == _values(self.states[owner]):
            self.states[owner] = state
            return None
        return self.message(owner, state, models, now, reason, to_builtins(advice.evidence) if advice else None, change)


def by_model(states: Mapping[Owner, ThresholdState], models: Models) -> dict[str, ThresholdStates]:
    """The thresholds as a counter takes them."""
    in_use = _in_use(states, models)
    return {name: _of_model(in_use, name) for name in models}


def _of_model(states: Mapping[Owner, ThresholdState], model: str) -> ThresholdStates:
    return {(owner.version, owner.decision): each for owner, each in states.items() if owner.model == model}


def _in_use(states: Mapping[Owner, ThresholdState], models: Models) -> dict[Owner, ThresholdState]:
    """Leave out the thresholds of models and decisions that are gone, and unused ones that lack a version."""
    versioned = {owner.model for owner in states if owner.version}
    return {
        owner: state
        for owner, state in states.items()
        if owner.is_in(models) and (state.sequence or owner.version or owner.model not in versioned)
    }


def configured(models: Models, named_in: Models) -> dict[Owner, ThresholdState]:
    """The models' thresholds, with no version and for each version that either configuration names."""
    return {
        Owner(name, version, decision): ThresholdState.fresh(model.policy(version, decision))
        for name, model in models.items()
        for version in ("", *model.versions, *named_in.get(name, model).versions)
        for decision in model.decision_names
    }


def refuse_changes_out_of_bounds(before: Mapping[Owner, ThresholdState], models: Models) -> None:
    """A first threshold may lie outside the guardrails' bounds, and comes in by steps. A change to one is a slip."""
    for owner, state in before.items():
        if owner.is_in(models):
            policy = models[owner.model].policy(owner.version, owner.decision)
            if policy.threshold != state.configured and not policy.guardrails.allow(policy.threshold):
                raise UsageError(
                    f"models.{owner.model}: the threshold of {owner} would change from {state.configured:g} to "
                    f"{policy.threshold:g}, which is outside the guardrails' min_threshold and max_threshold; "
                    "correct it, or widen them"
                )


def _under(model: ModelConfig, owner: Owner, state: ThresholdState) -> ThresholdState:
    """One outside the range of the scores goes back to the configured value."""
    policy, (low, top) = model.policy(owner.version, owner.decision), model.threshold_range
    if low <= state.threshold <= top and low <= state.recommended <= top:
        return state.under(policy)
    return replace(ThresholdState.fresh(policy), sequence=state.sequence)


def in_order(model: ModelConfig, version_of: Owner, states: Mapping[Owner, ThresholdState]) -> bool:
    """Whether the thresholds of one version's decisions rise as the configured ones do."""
    thresholds = [
        states[owner].threshold if owner in states else model.policy(owner.version, owner.decision).threshold
        for owner in (version_of._replace(decision=name) for name in model.decision_names)
    ]
    return thresholds == sorted(thresholds)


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
        pinned_at=None if message.pinned_at is None else parse_time(message.pinned_at),
        approved=message.approved,
    )


def _configured_change(known: ThresholdState, state: ThresholdState) -> Change | None:
    if (state.threshold, state.pinned_at) != (known.threshold, known.pinned_at):
        return Change(before=known.threshold, by="configuration", reason=_RECONFIGURED)
    return None if known.sequence else Change(before=None, by="configuration", reason="the first threshold")


def _values(state: ThresholdState) -> tuple[float, float, float, str | None]:
    return state.threshold, state.recommended, state.configured, state.mode
