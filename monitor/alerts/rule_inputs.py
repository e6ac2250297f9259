"""What a rule is given at a bucket edge, and the hysteresis that all rules share."""

from collections import Counter

from msgspec import Struct

from monitor.alerts.alert import Alert, AlertKey
from monitor.alerts.state import Profile
from monitor.config.model import ModelConfig
from monitor.config.times import format_time
from monitor.labels.estimator import Estimator, ModelLabels
from monitor.labels.feed import Feed
from monitor.window.cadence import Cadence


class RuleInputs(Struct, frozen=True, kw_only=True):
    """It is good only until the counts change."""

    labels: ModelLabels
    model: ModelConfig
    cadence: Cadence
    now: int
    elapsed: int  # since the last edge that was judged
    new_tick: bool  # whether the rules that run once a tick do so now
    lull: bool  # if so, the counts are out of date, and would show nothing new
    baseline_since: int  # as the user has accepted it, or 0
    accepted: Counter[str]  # messages so far, by kind
    rejected: Counter[str]  # likewise, by reason
    alerts: dict[AlertKey, Alert]  # those that were firing before this edge
    key: AlertKey = AlertKey("")  # of the alert that is being judged
    predecessor: Profile | None = None  # of the version, while it has predictions held

    @property
    def feed(self) -> Feed:
        return self.labels.statistics.feed

    @property
    def estimator(self) -> Estimator:
        return self.labels.of(self.key.version)

    @property
    def firing(self) -> Alert | None:
        return self.alerts.get(self.key)

    def passes(self, value: float, bar: float) -> bool:
        """An alert fires when a value reaches its bar, and resolves when it is under half of that."""
        return value >= (bar / 2 if self.firing else bar)

    def since(self, time: int) -> str:
        """An alert that is firing keeps the start that it first gave."""
        return self.firing.since if self.firing else format_time(time)
