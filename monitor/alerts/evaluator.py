"""Running all of one model's rules at a bucket edge."""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import asdict, replace

from monitor.alerts import drops, lineage
from monitor.alerts.alert import Alert, AlertKey, Finding
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.rules import MODEL_RULES, OF_A_VERSION, VERSION_RULES, Rule, S
from monitor.alerts.state import AlertState
from monitor.config.model import ModelConfig
from monitor.config.times import format_time
from monitor.labels.estimator import ModelLabels
from monitor.labels.history import Fading


class AlertEvaluator:
    """It updates a model's alert state, and itself keeps nothing that a restart would miss."""

    def __init__(self, name: str, state: AlertState) -> None:
        self._state, self._name = state, name
        self.idle = False  # whether no window held a prediction last time

    def excuse_rejects(self, rejected: Counter[str]) -> None:
        """Those counted so far raise no alert."""
        self._state.rejects = Fading(fault_count=rejected.total(), message_count=rejected.total())

    def is_due(self, model: ModelConfig, now: int) -> bool:
        return self._state.judged_at != now - now % model.step or self._to_accept(model, now) is not None

    def judge(
        self,
        labels: Sequence[ModelLabels],
        accepted: Counter[str],
        rejected: Counter[str],
        *,
        every_rule: bool = False,
        lull: bool = False,
    ) -> None:
        """`labels` are by decision. In a `lull`, what the versions' rules last found stands."""
        state, statistics = self._state, labels[0].statistics
        now, model, tick = statistics.now, statistics.model, statistics.cadence.tick
        if (state.judged_at or 0) > now + tick:
            state.rewind(now)
        edge, last = now - now % model.step, state.judged_at
        if (since := self._to_accept(model, now)) is not None:
            state.accepted, state.profiles = since, [profile.begun_anew(since) for profile in state.profiles]
        inputs = RuleInputs(
            labels=labels[0],
            model=model,
            cadence=statistics.cadence,
            now=statistics.edge,
            elapsed=edge - (last or edge),
            new_tick=every_rule or last is None or edge // tick != last // tick or since is not None,
            lull=lull,
            baseline_since=state.accepted or 0,
            accepted=accepted,
            rejected=rejected,
            alerts={alert.key: alert for alert in state.firing},
        )
        found, noted = _apply(MODEL_RULES, inputs, state)
        state.pauses, state.orphans, state.rejects = noted.pauses, noted.orphans, noted.rejects
        if lull:
            found |= {key: alert for key, alert in inputs.alerts.items() if key.name in OF_A_VERSION}
        else:
            state.profiles = lineage.remembered(statistics, state.profiles)
            for each in labels:
                found |= self._of_versions(replace(inputs, labels=each), edge)
            self.idle = not statistics.feed.predictions.any()
        state.firing = [self._alert(key, found[key], inputs.alerts.get(key), edge) for key in sorted(found)]
        state.judged_at = edge

    def allows_a_lull(self, model: ModelConfig, now: int) -> bool:
        """Not while a feed has stopped, nor when a baseline is to be accepted."""
        stopped = any(alert.name in ("predictions_stopped", "labels_stopped") for alert in self._state.firing)
        return not stopped and self._to_accept(model, now) is None

    def _to_accept(self, model: ModelConfig, now: int) -> int | None:
        since = model.alerts.baseline_time
        return since if since is not None and since != self._state.accepted and since <= now else None

    def _of_versions(self, inputs: RuleInputs, edge: int) -> dict[AlertKey, Finding]:
        """For one decision. A retired version raises no alert, but its baselines are kept up for its successor."""
        statistics, profiles = inputs.labels.statistics, self._state.profiles
        decision, held = statistics.decision, statistics.versions
        if born := lineage.new_profiles(statistics, profiles):
            profiles[:] = [each for each in profiles if each.version in held or each.decision != decision] + born
            inputs = replace(inputs, new_tick=True)
        news = not inputs.new_tick and inputs.feed.has_news(edge - inputs.elapsed, edge - edge % inputs.cadence.tick)
        due = [rule for rule in VERSION_RULES if inputs.new_tick or (news and rule.every == "few labels")]
        waiting = {name for rule in VERSION_RULES if rule not in due for name in rule.names}
        found: dict[AlertKey, Finding] = {
            key: alert for key, alert in inputs.alerts.items() if key.name in waiting and key.decision == decision
        }
        places = {each.version: n for n, each in enumerate(profiles) if each.decision == decision and due}
        for version, place in places.items():
            if version not in held:
                continue
            profile = profiles[place]
            own = replace(
                inputs,
                key=AlertKey("", version, decision),
                predecessor=next((profiles[places[v]] for v in held if v == profile.predecessor and v in places), None),
            )
            if not lineage.is_retired(statistics, version):
                findings, profiles[place] = _apply(due, own, profile)
                found |= findings
            elif inputs.new_tick:
                profiles[place] = drops.without_testing(own, profile)
        return found

    def _alert(self, key: AlertKey, finding: Finding, known: Alert | None, now: int) -> Alert:
        if isinstance(finding, Alert):
            return finding
        return Alert(
            **asdict(finding),
            name=key.name,
            model=self._name,
            version=key.version or None,
            decision=key.decision,
            segment={key.field: key.value} if key.field else None,
            fired_at=known.fired_at if known else format_time(now),
        )


def _apply(rules: Sequence[Rule[S]], inputs: RuleInputs, state: S) -> tuple[dict[AlertKey, Finding], S]:
    found: dict[AlertKey, Finding] = {}
    for rule in rules:
        key = inputs.key._replace(name=rule.names[0])
        finding, state = rule.check(replace(inputs, key=key), state)
        found |= {key: finding} if isinstance(finding, Finding) else finding or {}
    return found, state
