"""What the configuration makes of the thresholds that are in force."""

from collections.abc import Mapping
from dataclasses import replace

from monitor.config.model import ModelConfig
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.owner import Models, Owner
from monitor.errors import UsageError

States = Mapping[Owner, ThresholdState]


def state_among(states: States, owner: Owner, model: ModelConfig) -> ThresholdState:
    """One that is not there starts at its configured value; or for a segment, at its version's threshold."""
    if owner in states:
        return states[owner]
    if owner.field:
        return state_among(states, owner.whole, model).for_a_segment()
    return ThresholdState.fresh(model.policy(owner.version, owner.decision))


def wanted_states(states: States, models: Models) -> dict[Owner, ThresholdState]:
    """Versions go first, since a segment may have to follow its version."""
    wanted: dict[Owner, ThresholdState] = {}
    for of_segments in (False, True):
        owners = [owner for owner in states if bool(owner.field) == of_segments]
        for owner in owners:
            wanted[owner] = under(models[owner.model], owner, states[owner], wanted)
        for owner in [owner for owner in owners if not _in_order(models[owner.model], owner, wanted)]:
            # A newly configured threshold has crossed one that had moved, so all start afresh.
            wanted[owner] = _afresh(models[owner.model], owner, wanted.pop(owner), wanted)
    return wanted


def under(model: ModelConfig, owner: Owner, state: ThresholdState, others: States) -> ThresholdState:
    """A newly configured value starts afresh. So does a threshold outside the range of the scores."""
    policy, (low, top) = model.policy(owner.version, owner.decision), model.threshold_range
    in_range = low <= state.threshold <= top and low <= state.recommended <= top
    if policy.threshold != state.configured or not in_range:
        return _afresh(model, owner, state, others)
    if not owner.field:
        return state.under(policy, policy.threshold)
    if owner.field != model.thresholds_by:
        state = replace(state, inherited=True, pinned_at=None, approved=False, moved_at=None)
    of_version = state_among(others, owner.whole, model)
    if of_version.pinned_at is not None and not state.inherited:  # the pin holds it too, whatever the mode
        return state.under(policy, state.threshold)
    return state.under(policy, of_version.threshold, inherits=True)


def keeps_order(model: ModelConfig, moved: Owner, states: States) -> bool:
    """Whether decisions still rise as configured, also in the segments that follow a version that has moved."""
    followers = [] if moved.field else [owner for owner in states if owner.field and owner[:2] == moved[:2]]
    return all(_in_order(model, owner, states) for owner in [moved, *followers])


def _in_order(model: ModelConfig, owner: Owner, states: States) -> bool:
    def threshold(owner: Owner) -> float:
        state = state_among(states, owner, model)
        return (state_among(states, owner.whole, model) if state.inherited else state).threshold

    thresholds = [threshold(owner._replace(decision=name)) for name in model.decision_names]
    return thresholds == sorted(thresholds)


def _afresh(model: ModelConfig, owner: Owner, state: ThresholdState, others: States) -> ThresholdState:
    return replace(state_among(others, owner, model), sequence=state.sequence)


def configured(models: Models, named_in: Models) -> dict[Owner, ThresholdState]:
    """The models' thresholds, with no version and for each version that either configuration names."""
    return {
        Owner(name, version, decision): ThresholdState.fresh(model.policy(version, decision))
        for name, model in models.items()
        for version in ("", *model.versions, *named_in.get(name, model).versions)
        for decision in model.decision_names
    }


def refuse_changes_out_of_bounds(before: States, models: Models) -> None:
    """A first threshold may lie outside the guardrails' bounds, and comes in by steps. A change to one is a slip."""
    for owner, state in before.items():
        if owner.is_in(models) and not owner.field:
            policy = models[owner.model].policy(owner.version, owner.decision)
            if policy.threshold != state.configured and not policy.guardrails.allow(policy.threshold):
                raise UsageError(
                    f"models.{owner.model}: the threshold of {owner} would change from {state.configured:g} to "
                    f"{policy.threshold:g}, which is outside the guardrails' min_threshold and max_threshold; "
                    "correct it, or widen them"
                )
