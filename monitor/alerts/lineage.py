"""Versions come and go: which of them have a profile, and what a new one takes over."""

import numpy as np

from monitor.alerts.baselines import Baselines
from monitor.alerts.rule_inputs import RuleInputs
from monitor.alerts.state import Profile


def is_remembered(scene: RuleInputs, version: str) -> bool:
    """A profile outlasts its predictions until others have scored for a period, so a pause loses no baseline."""
    return version in scene.versions or scene.flow.extent(scene.flow.predictions) <= scene.pace.period


def is_retired(scene: RuleInputs, version: str) -> bool:
    """Whether others have gone on scoring for a period, or for twice its longest gap, since its last prediction."""
    flow, sizes = scene.flow, scene.flow.sizes[scene.versions.index(version)]
    absence = flow.last_end(flow.predictions) - flow.last_end(sizes)
    return absence > scene.pace.period and absence > 2 * flow.longest_gap(sizes)


def newborn(scene: RuleInputs, profiles: list[Profile]) -> list[Profile]:
    """For the versions that have no profile yet, oldest first.

    A version's predecessor is the one with the most predictions in the last period that had any before it. If none
    is held, it is the youngest that is remembered.
    """
    flow, known = scene.flow, {profile.version: profile for profile in profiles if profile.decision == scene.decision}
    gone, new = [profile for version, profile in known.items() if version not in scene.versions], []
    firsts = np.argmax(flow.sizes > 0, axis=1).tolist()
    for first, version, sizes in sorted(zip(firsts, scene.versions, flow.sizes, strict=True)):
        if version in known or not sizes.any():
            continue
        born = int(flow.starts[first])
        profile = known[version] = Profile(version, scene.decision, born, scene.sides.in_force.of(version))
        lately = flow.starts[:first] >= flow.last_end(flow.predictions[:first]) - scene.pace.period
        if (traffic := flow.sizes[:, :first] @ lately).any():
            _succeed(profile, known[scene.versions[traffic.argmax()]])
        elif gone:
            _succeed(profile, elder := gone[-1])
            profile.segments, profile.tracks = elder.segments, Baselines.load(elder.tracks).baselines().save()
        new.append(profile)
    return new


def _succeed(profile: Profile, elder: Profile) -> None:
    profile.predecessor, profile.attained, profile.goal = elder.version, elder.attained, elder.goal
    profile.prices, profile.amount, profile.usual_drift = elder.prices, elder.amount, elder.usual_drift
