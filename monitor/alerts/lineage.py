"""Versions come and go: which of them have a profile, and what a new one takes over."""

import numpy as np
from msgspec.structs import replace

from monitor.alerts.baselines import Baselines
from monitor.alerts.state import Profile
from monitor.labels.statistics import LabelStatistics

_INHERITED = ("attained", "goal", "prices", "amount", "usual_drift")


def remembered(statistics: LabelStatistics, profiles: list[Profile]) -> list[Profile]:
    """A profile outlasts its predictions until others have scored for a period, so a pause loses no baseline."""
    feed, decisions = statistics.feed, statistics.model.decision_names
    paused = feed.extent(feed.predictions) <= statistics.cadence.period
    return [each for each in profiles if each.decision in decisions and (paused or each.version in statistics.versions)]


def is_retired(statistics: LabelStatistics, version: str) -> bool:
    """Whether others have gone on scoring for a period, or for twice its longest gap, since its last prediction."""
    feed, sizes = statistics.feed, statistics.feed.sizes[statistics.versions.index(version)]
    absence = feed.last_end(feed.predictions) - feed.last_end(sizes)
    return absence > statistics.cadence.period and absence > 2 * feed.longest_gap(sizes)


def new_profiles(statistics: LabelStatistics, profiles: list[Profile]) -> list[Profile]:
    """For the versions that have none yet, oldest first.

    A version's predecessor is the one with the most predictions in the last period that had any before it. If none
    is held, it is the youngest that is remembered.
    """
    feed, versions, decision = statistics.feed, statistics.versions, statistics.decision
    known = {profile.version: profile for profile in profiles if profile.decision == decision}
    if known.keys() >= set(versions):
        return []
    expired, new = [profile for version, profile in known.items() if version not in versions], []
    for first, version, sizes in sorted(
        zip(np.argmax(feed.sizes > 0, axis=1).tolist(), versions, feed.sizes, strict=True)
    ):
        if version in known or not sizes.any():
            continue
        profile = Profile(version, decision, int(feed.starts[first]), statistics.sides.in_force.of(version))
        lately = feed.starts[:first] >= feed.last_end(feed.predictions[:first]) - statistics.cadence.period
        if (traffic := feed.sizes[:, :first] @ lately).any():
            profile = _after(profile, known[versions[traffic.argmax()]])
        elif expired:
            inherited = Baselines.load(expired[-1].tracks).for_a_successor().save()
            profile = replace(_after(profile, expired[-1]), segments=expired[-1].segments, tracks=inherited)
        known[version] = profile
        new.append(profile)
    return new


def _after(profile: Profile, predecessor: Profile) -> Profile:
    return replace(
        profile, predecessor=predecessor.version, **{name: getattr(predecessor, name) for name in _INHERITED}
    )
