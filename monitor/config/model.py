"""One entry of the `models` section."""

import math
from decimal import Decimal
from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from monitor.config.alerts import AlertConfig
from monitor.config.duration import Duration
from monitor.config.exclusion import Exclusion
from monitor.config.policy import Mode, Policy
from monitor.config.section import Section
from monitor.config.times import HOUR, SECOND

DEFAULT_DECISION = "default"
MissingLabels = Literal["unknown", "negative", "at_random"]


class Override(Section):
    threshold: float | None = None
    mode: Mode | None = None


class VersionConfig(Override):
    """Where one version differs from its model."""

    decisions: dict[str, Override] = {}


class ModelConfig(Policy):
    decisions: dict[str, Policy] = {}
    """Several thresholds on one score, like review and block, in place of the model's one."""
    versions: dict[str, VersionConfig] = {}
    horizon: Duration
    """How long labels take. A prediction is settled once it is this old."""
    missing_labels: MissingLabels = "unknown"
    """What it means when a settled prediction has no label."""
    expected_orphans: Annotated[float, Field(ge=0, lt=1)] = 0
    """The share of labels that normally have no prediction, as when only a sample of predictions is logged."""
    recurring_ids: bool = False
    """The same id is scored again and again, and a label is about its predictions of the horizon before."""
    pool_versions: bool = False
    """Successive versions have comparable scores, and are watched and tuned as one."""
    label_wait: Duration = Duration("1d")
    """How long a label that comes first waits for its prediction."""
    windows: Annotated[list[Duration], Field(min_length=1, max_length=8)] = [Duration("1d"), Duration("7d")]
    """Predictions are held for the longest, plus the horizon."""
    bucket: Duration | None = None
    """The step by which windows slide. Defaults to 1h, or to less if a window needs it."""
    segments: Annotated[list[str], Field(max_length=16)] = []
    """Fields whose values are each watched apart."""
    thresholds_by: str | None = None
    """One of `segments`. Each of its values that has enough labels gets a threshold of its own."""
    score_range: tuple[float, float] = (0, 1)
    exclude: Annotated[list[Exclusion], Field(max_length=100)] = []
    """Times that are kept out of tuning, baselines and learned delays. Their rows are still counted in the windows."""
    alerts: AlertConfig = AlertConfig()

    @property
    def step(self) -> int:
        """The bucket's length."""
        return math.gcd(HOUR, *self.windows) if self.bucket is None else self.bucket

    @property
    def decision_names(self) -> list[str]:
        """From the lowest threshold to the highest."""
        return sorted(self.decisions, key=lambda name: self.decisions[name].threshold) or [DEFAULT_DECISION]

    @property
    def threshold_range(self) -> tuple[float, float]:
        """From the lowest score to a thousandth of the range above the highest, which flags nothing."""
        low, high = (Decimal(str(end)) for end in self.score_range)
        return float(low), float(high + (high - low) / 1000)

    def excludes(self, start: Any, end: Any) -> Any:
        """Whether any of a period is excluded. Arrays give an array."""
        return reduce(or_, (each.touches(start, end) for each in self.exclude), end < start)

    def policy(self, version: str, decision: str = DEFAULT_DECISION) -> Policy:
        policy = self.decisions.get(decision, self)
        if own := self.versions.get(version):
            for override in (own, own.decisions.get(decision, Override())):
                policy = policy.model_copy(update=override.model_dump(include={"threshold", "mode"}, exclude_none=True))
        return policy

    @model_validator(mode="before")
    @classmethod
    def _decisions_inherit(cls, given: Any) -> Any:
        """A model's own objective, costs and so on are the defaults of its decisions."""
        decisions = given.get("decisions") if isinstance(given, dict) else None
        if not (decisions and isinstance(decisions, dict) and all(isinstance(d, dict) for d in decisions.values())):
            return given
        if "threshold" in given:
            raise ValueError("threshold: with decisions, each has its own; remove this one")
        shared = {key: value for key, value in given.items() if key in Policy.model_fields}
        rest = {key: value for key, value in given.items() if key not in shared}
        return rest | {"threshold": 0, "decisions": {name: shared | own for name, own in decisions.items()}}

    @field_validator("versions", mode="before")
    @classmethod
    def _versions_keep_their_spelling(cls, given: object) -> object:
        for version in given if isinstance(given, dict) else ():
            if isinstance(version, float):
                raise ValueError(
                    f'YAML reads {version} as a number, which loses its spelling; quote it, like "1.10". '
                    'In a message, the number 1.0 is version "1"'
                )
        return given

    @model_validator(mode="after")
    def _versions_fit_the_decisions(self) -> Self:
        for version, own in self.versions.items():
            if self.pool_versions:
                raise ValueError("versions: pooled versions share one threshold; remove this or pool_versions")
            for name in own.decisions.keys() - self.decisions.keys():
                raise ValueError(f"versions.{version}.decisions.{name}: the model has no such decision")
            if self.decisions and own.threshold is not None:
                raise ValueError(f"versions.{version}.threshold: put it under decisions, by the decision's name")
            thresholds = [self.policy(version, name).threshold for name in self.decision_names]
            if thresholds != sorted(thresholds):
                raise ValueError(f"versions.{version}: thresholds must keep the order {', '.join(self.decision_names)}")
        return self

    @model_validator(mode="after")
    def _windows_are_whole_buckets(self) -> Self:
        for key, length in [("bucket", self.bucket), *(("windows", window) for window in self.windows)]:
            if length is not None and (length == 0 or length % SECOND):
                raise ValueError(f"{key}: {length} is not a whole number of seconds above zero")
        for window in self.windows:
            if window % self.step:
                raise ValueError(f"windows: {window} is not a multiple of bucket ({self.bucket})")
        return self

    @model_validator(mode="after")
    def _nothing_is_listed_twice(self) -> Self:
        for key, values in (("windows", self.windows), ("segments", self.segments)):
            if len(set(values)) < len(values):
                raise ValueError(f"{key}: one is listed twice; remove the repeat")
        return self

    @model_validator(mode="after")
    def _thresholds_are_by_a_segment(self) -> Self:
        if self.thresholds_by is not None and self.thresholds_by not in self.segments:
            raise ValueError(f"thresholds_by: {self.thresholds_by} is not one of segments; add it there")
        return self

    @model_validator(mode="after")
    def _score_range_has_width(self) -> Self:
        low, high = self.score_range
        if not 0 < high - low < 1e300:
            raise ValueError("score_range: give the lowest score, then a higher one, like [0, 1000]")
        return self

    @model_validator(mode="after")
    def _thresholds_are_in_the_score_range(self) -> Self:
        given: dict[str, Policy | Override] = {f"decisions.{name}.": own for name, own in self.decisions.items()}
        given = given or {"": self}
        for version, own in self.versions.items():
            given[f"versions.{version}."] = own
            given |= {f"versions.{version}.decisions.{name}.": each for name, each in own.decisions.items()}
        low, top = self.threshold_range
        for key, setting in given.items():
            if setting.threshold is not None and not low <= setting.threshold <= top:
                raise ValueError(
                    f"{key}threshold: {setting.threshold:g} is outside score_range [{low:g}, {self.score_range[1]:g}]; "
                    f"correct one of them. To flag nothing, use {top}"
                )
        return self
