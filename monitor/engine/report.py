"""The report: everything known at one now. It is immutable, and its JSON is a public format."""

from typing import Literal

from msgspec import Struct

from monitor.alerts.alert import Alert
from monitor.config.times import format_time
from monitor.counts.point import Point
from monitor.decide.recommend import Recommendation
from monitor.engine.owner import Owner
from monitor.engine.wanted import States
from monitor.labels.estimate import Basis
from monitor.labels.warnings import InputWarning
from monitor.window.spans import View


class GapReport(Struct, frozen=True, kw_only=True):
    topic: str
    start: str
    end: str


class InputReport(Struct, frozen=True, kw_only=True):
    predictions: int
    labels: int
    duplicates: int
    conflicts: int
    expired: int
    orphans: int
    waiting_labels: int
    filtered: int  # messages that the inputs pass over on purpose
    rejected: dict[str, int]
    gaps: list[GapReport]  # those that a window still reaches


class WindowReport(Point, frozen=True, kw_only=True):
    """The figures at the threshold in force, for predictions with `start <= ts < end`."""

    window: str
    view: View
    start: str
    end: str
    covered: float  # the share of the window that the state reaches back over
    predictions: int
    unlabelled: int
    basis: Basis  # of the ratios; the last two give none
    roc_auc: float | None
    average_precision: float | None
    recommended: Point | None  # where one recommendation is for all the rows
    served: Point | None  # where predictions say whether they were `flagged`
    disagreements: int | None  # between that and the threshold in force


class DelayReport(Struct, frozen=True, kw_only=True):
    label: Literal["positive", "negative"]
    flagged: bool
    labels: int  # in the tuned window
    seconds: dict[str, float]  # by quantile
    arrived: float | None  # the share of the recent window's labels that should have come


class LabelReport(Struct, frozen=True, kw_only=True):
    """What the tuned window has shown of how labels come. Coverage is the share of predictions that have one."""

    flagged_coverage: float | None
    unflagged_coverage: float | None
    delays: list[DelayReport]


class SeriesReport(Struct, frozen=True, kw_only=True):
    model: str
    version: str | None
    decision: str
    segment: dict[str, str] | None
    threshold: float
    windows: list[WindowReport]
    latest: WindowReport  # since the version's scores, or what they mean, last changed
    recommendation: Recommendation | None  # segments get one only by `thresholds_by`
    labels: LabelReport | None


class ThresholdReport(Struct, frozen=True, kw_only=True):
    model: str
    version: str | None
    decision: str
    sequence: int  # of the last message published; 0 before the first
    threshold: float
    recommended: float
    previous: float | None  # what was in force before the last change
    pinned_at: str | None  # on the wall clock
    segment: dict[str, str] | None
    inherited: bool  # a segment that uses its version's threshold
    segments: "list[ThresholdReport]"  # they are inside their version's, so that none is taken for it

    @classmethod
    def listed(cls, states: States) -> "list[ThresholdReport]":
        """In order. A segment whose version is not there is left out."""
        versions: dict[Owner, ThresholdReport] = {}
        for owner, state in sorted(states.items()):
            report = cls(
                model=owner.model,
                version=owner.version or None,
                decision=owner.decision,
                sequence=state.sequence,
                threshold=state.threshold,
                recommended=state.recommended,
                previous=state.previous,
                pinned_at=None if state.pinned_at is None else format_time(state.pinned_at),
                segment=owner.segment,
                inherited=state.inherited,
                segments=[],
            )
            if not owner.field:
                versions[owner] = report
            elif owner.whole in versions:
                versions[owner.whole].segments.append(report)
        return list(versions.values())


class Report(Struct, frozen=True, kw_only=True):
    now: str
    input: InputReport
    series: list[SeriesReport]
    thresholds: list[ThresholdReport]
    alerts: list[Alert]  # those that are firing
    warnings: list[InputWarning]  # empty when all is well
