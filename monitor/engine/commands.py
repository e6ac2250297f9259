"""What a person's command does to a threshold, and why it may be refused."""

import math
from dataclasses import replace

from msgspec import Struct

from monitor.config.model import ModelConfig
from monitor.counts.point import Point
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.decider import Decider
from monitor.engine.messages import Change, CommandName, ThresholdMessage
from monitor.engine.owner import Models, Owner
from monitor.engine.thresholds import Thresholds
from monitor.engine.wanted import States, keeps_order, state_among, under
from monitor.errors import UsageError
from monitor.window.series import OTHER

_MOST_LISTED = 20


class Command(Struct, frozen=True, kw_only=True):
    id: str
    name: CommandName
    model: str
    version: str | None = None  # None for the only one there is
    decision: str | None = None  # likewise
    segment: str | None = None  # a value of `thresholds_by`
    value: float | None = None  # to pin; or for `approve`, the recommendation that the person saw
    user: str
    reason: str = ""


class Setting(Struct, frozen=True):
    threshold: float
    pinned: bool
    figures: Point | None  # on the latest stretch, as of the last sweep


class Outcome(Struct, frozen=True):
    owner: Owner
    mode: str
    before: Setting
    after: Setting
    inherited: bool = False  # afterwards, the segment uses its version's threshold
    unchanged: list[str] = []  # the version's segments that have thresholds of their own
    moved: dict[str, tuple[float, float]] = {}  # those that the command has changed too, with before and after


def check_command(command: Command, models: Models) -> str:
    """Refuse what the configuration alone shows to be wrong. Return the decision that is meant."""
    if (model := models.get(command.model)) is None:
        raise UsageError(f"--model: there is no model {command.model!r}; use one of {', '.join(models)}")
    names = model.decision_names
    decision = names[0] if command.decision is None and len(names) == 1 else command.decision
    if decision is None or decision not in names:
        raise UsageError(f"--decision: name one of {command.model}'s decisions: {', '.join(names)}")
    if command.version and model.pool_versions:
        raise UsageError(f"--version: the versions of {command.model} are pooled and share a threshold; leave it out")
    if command.segment is not None and not model.thresholds_by:
        raise UsageError(f"--segment: {command.model} has no thresholds by segment; set thresholds_by, or leave it out")
    if command.segment in ("", OTHER):
        raise UsageError(f"--segment: rows with no value, and {OTHER!r}, use the version's threshold; leave it out")
    if command.value is not None:
        _check_range(command.value, command.model, model)
    elif command.name == "pin":
        raise UsageError("pin needs a value")
    return decision


def plan(command: Command, decider: Decider, wall_time: int) -> tuple[list[ThresholdMessage], Outcome]:
    """The messages that carry a command out, and what they will do. Raises `UsageError` to refuse it."""
    thresholds, models = decider.thresholds, decider.config.models
    decision, model = check_command(command, models), models[command.model]
    owner = Owner(command.model, _version(command, decider), decision)
    owner = owner if command.segment is None else _segment(owner, command.segment, decider)
    policy, before = model.policy(owner.version, decision), state_among(thresholds.states, owner, model)
    states = thresholds.states | thresholds.changes(models)
    state, advises = state_among(states, owner, model), policy.mode == "advise"
    match command.name:
        case "approve":
            _check_approval(owner, state, thresholds, command.value)
            pinned_at = None if advises or state.pinned_at is None else wall_time
            state = replace(state, threshold=state.recommended, approved=advises, pinned_at=pinned_at, inherited=False)
        case "pin" | "rollback":
            if (value := command.value if command.name == "pin" else before.previous) is None:
                hint = ". For a segment's change, add --segment" if model.thresholds_by and not owner.field else ""
                raise UsageError(f"nothing to roll back: no value before {before.threshold} is known for {owner}{hint}")
            _check_range(value, owner.model, model)
            state = replace(state, threshold=value, approved=False, pinned_at=wall_time, inherited=False)
        case "resume":
            if state.pinned_at is None and not state.approved:
                raise UsageError(f"nothing to resume: {owner} is not pinned")
            version_pinned = state_among(states, owner.whole, model).pinned_at is not None
            inherited = bool(owner.field) and (version_pinned or _lacks_recommendation(owner, state, thresholds))
            state = under(model, owner, replace(state, approved=False, pinned_at=None, inherited=inherited), states)
            if not advises:  # its steps go from the value in force, so that `max_step` holds
                state = replace(state, recommended=state.threshold, moved_at=None)
    segments = {
        each: _with_its_version(command.name, each, model, states, state)
        for each in sorted(states)
        if each.field == model.thresholds_by and each.whole == owner
    }
    if state.threshold != before.threshold:
        _check_move(owner, model, states | {owner: state} | segments)
    reason = f"{command.name} by {command.user}" + (f": {command.reason}" if command.reason else "")
    messages, moved, now = [], {}, decider.now or wall_time
    for each, new in ({owner: state} | segments).items():
        old, change = state_among(thresholds.states, each, model), None
        if each != owner and (old.inherited != new.inherited or (not new.inherited and old.threshold != new.threshold)):
            moved[each.value] = old.threshold, new.threshold
        if each == owner or each.value in moved:
            change = Change(
                before=old.threshold, by=command.user, command=command.name, reason=command.reason, request=command.id
            )
        if change or new != old:
            messages.append(thresholds.message(each, new, models, now, reason, change=change))
    estimate = thresholds.estimates.get(owner)

    def setting(state: ThresholdState) -> Setting:
        figures = estimate.point(policy, estimate.histogram.edge(state.threshold)) if estimate else None
        return Setting(state.threshold, state.pinned_at is not None, figures)

    own = [each.value for each, new in segments.items() if not new.inherited and each.value not in moved]
    return messages, Outcome(owner, policy.mode, setting(before), setting(state), state.inherited, own, moved)


def _with_its_version(
    name: CommandName, segment: Owner, model: ModelConfig, states: States, after: ThresholdState
) -> ThresholdState:
    """What a command does to a segment, if it leaves the version as `after`. A segment's own pin outranks it."""
    state, before, policy = states[segment], states[segment.whole], model.policy(segment.version, segment.decision)
    if state.pinned_at is not None:
        return state
    if name == "pin" and after.threshold != before.threshold:
        state = replace(state, inherited=True, approved=False)
    elif name == "rollback" and state.previous is not None and state.change_number >= before.change_number:
        own = state.previous not in (before.threshold, after.threshold) and policy.guardrails.allow(state.previous)
        state = replace(state, threshold=state.previous, inherited=not own, approved=own)
    state = under(model, segment, state, {segment.whole: after})
    if name == "resume" and policy.mode == "auto":
        state = replace(state, recommended=state.threshold, moved_at=None)
    return state


def _version(command: Command, decider: Decider) -> str:
    """If none is named: the only one whose predictions are held; else the only one published, or configured."""
    states = {owner: state for owner, state in decider.thresholds.states.items() if owner.model == command.model}
    held = set(decider.models[command.model].counts.served_versions())
    known = held | {owner.version for owner in states}
    meant = held or {owner.version for owner, state in states.items() if state.sequence} or known
    if command.version is None and len(meant) == 1:
        return meant.pop()
    if command.version is None or command.version not in known:
        wrong = "several versions" if command.version is None else f"no version {command.version!r}"
        raise UsageError(f"--version: {command.model} has {wrong}; name one of {', '.join(map(repr, sorted(known)))}")
    return command.version


def _segment(version: Owner, value: str, decider: Decider) -> Owner:
    """A value that the version's predictions lack is taken for a slip."""
    model_state = decider.models[version.model]
    owner, held = version.within({model_state.model.thresholds_by or "": value}), model_state.ledger.catalogue.numbers
    known = [each.value for each in held if (each.version, each.field) == (owner.version, owner.field)]
    if known and value not in known and owner not in decider.thresholds.states:
        some = ", ".join(map(repr, sorted(known)[:_MOST_LISTED]))
        raise UsageError(f"--segment: no prediction of {version} has {owner.field} {value!r}; there are {some}")
    return owner


def _lacks_recommendation(owner: Owner, state: ThresholdState, thresholds: Thresholds) -> bool:
    advice = thresholds.recommendations.get(owner)
    return state.moved_at is None and (advice is None or bool(advice.hold))


def _check_range(value: float, name: str, model: ModelConfig) -> None:
    (low, high), top = model.score_range, model.threshold_range[1]
    if not low <= value <= top:
        raise UsageError(f"{value:g} is outside {name}'s score_range [{low:g}, {high:g}]. To flag nothing, use {top}")


def _check_approval(owner: Owner, state: ThresholdState, thresholds: Thresholds, seen: float | None) -> None:
    advice = thresholds.recommendations.get(owner)
    why = f" ({advice.reason})" if advice else ""
    if _lacks_recommendation(owner, state, thresholds):
        raise UsageError(f"nothing to approve: there is no recommendation for {owner} yet{why}")
    if seen is not None and not math.isclose(seen, state.recommended, rel_tol=1e-5):  # logs give six digits
        raise UsageError(f"the recommendation for {owner} has moved: it is {state.recommended}, not {seen}")
    if state.recommended == state.threshold:
        raise UsageError(f"nothing to approve: the recommended {state.recommended} is in force for {owner}{why}")


def _check_move(owner: Owner, model: ModelConfig, states: dict[Owner, ThresholdState]) -> None:
    threshold = states[owner].threshold
    if not model.policy(owner.version, owner.decision).guardrails.allow(threshold):
        raise UsageError(f"{threshold} is outside the guardrails' min_threshold and max_threshold for {owner}")
    if not keeps_order(model, owner, states):
        order = " <= ".join(model.decision_names)
        where = ", here or in a segment" if model.thresholds_by and not owner.field else ""
        raise UsageError(f"{threshold} for {owner} would break the order {order}{where}; move the other decision first")
