"""Running all of one model's rules at a bucket edge."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import asdict

from monitor.alerts import drift, inputs, lineage, quality
from monitor.alerts.alert import OF_A_VERSION, Alert, Finding, Subject
from monitor.alerts.baselines import Baselines
from monitor.alerts.drops import Drops
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.state import AlertState, Profile
from monitor.config.model import ModelConfig
from monitor.config.times import format_time
from monitor.decide.threshold_state import ThresholdStates
from monitor.labels.estimator import ModelLabels
from monitor.labels.history import Fading

Findings = Iterator[tuple[Subject, Finding | None]]


class AlertEvaluator:
    """It updates a model's alert state, and itself keeps nothing that a restart would miss."""

    def __init__(self, name: str, state: AlertState) -> None:
        self._state, self._name = state, name
        self.idle = False  # whether no window held a prediction last time
        self._slow = False  # whether the slow rules run this time
        self._firing: dict[Subject, Alert] = {}  # before this time

    def excuse_rejects(self, rejected: Counter[str]) -> None:
        """Those counted so far raise no alert."""
        self._state.rejects = Fading(fault_count=rejected.total(), message_count=rejected.total())

    def is_due(self, model: ModelConfig, now: int) -> bool:
        return self._state.judged_at != now - now % model.step or self._to_accept(model, now) is not None

    def judge(
        self, labels: Sequence[ModelLabels], standings: ThresholdStates, accepted: Counter[str], rejected: Counter[str]
    ) -> None:
        """`labels` are by decision."""
        state, statistics = self._state, labels[0].statistics
        now, model, pace = statistics.now, statistics.model, statistics.cadence
        if (state.judged_at or 0) > now + pace.tick:
            state.rewind(now)
        edge, last = now - now % model.step, state.judged_at
        self._slow = last is None or edge // pace.tick != last // pace.tick
        if (since := self._to_accept(model, now)) is not None:
            self._accept(since)
        self._firing = {alert.subject: alert for alert in state.firing}

        scenes = [RuleInputs(each, state.accepted) for each in labels]
        self.idle = not scenes[0].flow.predictions.any()
        state.profiles = [
            each
            for each in state.profiles
            if each.decision in model.decision_names and lineage.is_remembered(scenes[0], each.version)
        ]
        found = dict(self._of_input(scenes[0], edge - (last or edge), accepted, rejected))
        for scene in scenes:
            self._note_births(scene)
            if self._slow or scene.flow.has_news(last or edge, edge - edge % pace.tick):
                found.update(self._of_versions(scene, standings))
            else:
                found.update(self._standing(scene.decision))
        state.firing = [self._alert(subject, finding, edge) for subject, finding in sorted(found.items()) if finding]
        state.judged_at = edge

    def _to_accept(self, model: ModelConfig, now: int) -> int | None:
        since = model.alerts.baseline_time
        return since if since is not None and since != self._state.accepted and since <= now else None

    def _accept(self, since: int) -> None:
        state, self._slow = self._state, True
        state.accepted = since
        for profile in state.profiles:
            tracks = Baselines.load(profile.tracks)
            tracks.accept(since)
            profile.tracks, profile.predecessor = tracks.save(), None
            profile.attained, profile.attained_at, profile.deciles = [], since, []

    def _of_input(self, scene: RuleInputs, elapsed: int, accepted: Counter[str], rejected: Counter[str]) -> Findings:
        state, ledger, model, period = self._state, scene.ledger, scene.model, scene.pace.period
        stopped, silent, orphans, rejects = map(
            Subject, ("predictions_stopped", "labels_stopped", "many_orphans", "many_rejects")
        )
        if self._slow:
            state.pauses = inputs.noted_pauses(scene, state.pauses)
        yield stopped, inputs.predictions_stopped(scene, state.pauses, self._firing.get(stopped))

        yield silent, inputs.labels_stopped(scene)

        # After a cold start, labels come for a horizon whose predictions were never read.
        warm = scene.now - scene.statistics.windows.began_at(scene.now) > model.horizon + model.label_wait
        kept = 0.25 ** (elapsed / max(period, model.label_wait))
        state.orphans = state.orphans.updated(ledger.unmatched_labels, ledger.counts.labels, kept)
        if not warm:
            state.orphans = inputs.excused(state.orphans)
        yield orphans, inputs.many_orphans(state.orphans, model.expected_orphans, scene.now, self._firing.get(orphans))

        kept = 0.25 ** (elapsed / scene.pace.tick)
        state.rejects = state.rejects.updated(rejected.total(), rejected.total() + accepted.total(), kept)
        yield rejects, inputs.many_rejects(state.rejects, rejected, scene.now, self._firing.get(rejects))

    def _standing(self, decision: str) -> Findings:
        return (
            (key, alert) for key, alert in self._firing.items() if key.name in OF_A_VERSION and key.decision == decision
        )

    def _of_versions(self, scene: RuleInputs, standings: ThresholdStates) -> Findings:
        """A retired version raises no alert. Its record is kept up, as its successor's baseline."""
        reviewed: dict[str, Drops] = {}
        for profile in self._state.profiles:
            if profile.decision != scene.decision or profile.version not in scene.versions:
                continue
            live = not lineage.is_retired(scene, profile.version)
            if not (live or self._slow):
                continue
            drops = reviewed[profile.version] = Drops(scene, profile, scene.outages)
            if self._slow and profile.predecessor in reviewed:
                drops.inherit(reviewed[profile.predecessor])
            drops.update(test=live)
            if live:
                standing = standings.get((profile.version, scene.decision))
                yield from self._of_version(
                    scene, profile, drops, standing.recommended if standing else profile.threshold
                )

    def _of_version(self, scene: RuleInputs, profile: Profile, drops: Drops, recommended: float) -> Findings:
        """Between ticks, what was found stands as it was put."""
        version = profile.version
        for subject, measure, series in drops.firing():
            known = None if self._slow else self._firing.get(subject)
            yield subject, known or drops.describe(measure, series, recommended)
        rules: dict[str, Callable[[Finding | None], Finding | None]] = {
            "constraint_broken": lambda firing: quality.constraint_broken(scene, version, recommended, firing),
            "objective_decay": lambda firing: quality.objective_decay(scene, profile, firing),
            "no_better_than_random": lambda firing: quality.no_better_than_random(scene, version, firing),
            "score_drift": lambda firing: drift.score_drift(scene, profile, firing),
            "flag_rate_shift": lambda firing: drift.flag_rate_shift(scene, profile, firing),
        }
        for name, rule in rules.items():
            known = self._firing.get(subject := Subject(name, version, scene.decision))
            yield subject, rule(known) if self._slow else known

    def _note_births(self, scene: RuleInputs) -> None:
        """They end the wait for versions whose predictions have all expired."""
        state = self._state
        if new := lineage.newborn(scene, state.profiles):
            kept = [
                each for each in state.profiles if each.version in scene.versions or each.decision != scene.decision
            ]
            state.profiles, self._slow = kept + new, True

    def _alert(self, subject: Subject, finding: Finding, now: int) -> Alert:
        if isinstance(finding, Alert):
            return finding
        known = self._firing.get(subject)
        return Alert(
            **asdict(finding),
            name=subject.name,
            model=self._name,
            version=subject.version or None,
            decision=subject.decision,
            segment={subject.field: subject.value} if subject.field else None,
            fired_at=known.fired_at if known else format_time(now),
        )
