"""All that a model's alerts remember. It goes into checkpoints, so add fields with defaults and rename none."""

from typing import Any

import numpy as np
from msgspec import Struct, field
from msgspec.structs import replace

from monitor.alerts.alert import Alert
from monitor.alerts.baselines import Baselines
from monitor.alerts.deciles import Deciles
from monitor.config.times import parse_time
from monitor.labels.history import Fading


class Profile(Struct, frozen=True):
    """How one version has done at one decision."""

    version: str
    decision: str
    born: int  # the start of its first cohort
    threshold: float  # at which the baselines were counted
    tuned_since: int = 0  # the change that the threshold last followed; before it, this threshold would not have done
    predecessor: str | None = None  # while its baselines still come from that version
    segment_thresholds: dict[str, float] = {}  # like `threshold`, by value of `thresholds_by`
    prices: list[float] = []  # by outcome, as configured when the baselines were counted
    amount: float | None = None  # the typical one, at which costs by amount are counted
    segments: list[tuple[str, str]] = []  # the field and value of each series in `tracks`
    tracks: dict[str, list[Any]] = {}  # the arrays of `Baselines`
    deciles: list[Deciles] = []  # of earlier settled windows, oldest first
    usual_drift: float = 0  # the mean stability index while that alert was quiet
    drift_looks: int = 0
    attained: list[float] = []  # the best objective of earlier windows, oldest first
    attained_at: int = 0
    goal: str = ""  # what that objective was
    excluded: list[tuple[int, int]] = []  # the start and end of each exclusion taken up; the end is 0 if it has none

    def rewound(self, now: int) -> "Profile":
        times = {name: np.minimum(each, now).tolist() for name, each in self.tracks.items() if name.endswith("start")}
        since = {name: min(getattr(self, name), now) for name in ("born", "tuned_since", "attained_at")}
        deciles = [each for each in self.deciles if each.end <= now]
        return replace(self, **since, deciles=deciles, tracks=self.tracks | times)

    def begun_anew(self, since: int) -> "Profile":
        baselines = Baselines.load(self.tracks)
        baselines.accept(since)
        return replace(self, tracks=baselines.save(), predecessor=None, attained=[], attained_at=since, deciles=[])


class AlertState(Struct):
    judged_at: int | None = None  # a bucket edge
    accepted: int | None = None  # the `baseline_since` that has been applied
    firing: list[Alert] = []
    profiles: list[Profile] = []  # oldest first
    orphans: Fading = field(default_factory=Fading)
    rejects: Fading = field(default_factory=Fading)
    pauses: dict[int, int] = {}  # the length of each long silence of predictions in the last week, by its start

    def rewind(self, now: int) -> None:
        """Forget what was noted of times after now, when the clock has been put back. Baselines stay."""
        self.judged_at, self.profiles = None, [profile.rewound(now) for profile in self.profiles]
        self.firing = [alert for alert in self.firing if parse_time(alert.fired_at) <= now]
        self.pauses = {since: length for since, length in self.pauses.items() if since + length <= now}
