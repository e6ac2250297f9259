"""What a recommendation rests on, as it is reported and published."""

from msgspec import Struct

from monitor.config.times import format_time
from monitor.counts.confusion import defined
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED
from monitor.counts.intervals import Z_TWO_SIDED
from monitor.counts.point import Point
from monitor.decide.gain import ObjectiveGain
from monitor.labels.estimate import Estimate
from monitor.window.spans import Span


class Evidence(Struct, frozen=True, kw_only=True):
    """All of it is over the tuned window. Counts are plain rows."""

    objective: str
    before: Point  # at the threshold in force
    after: Point  # at the recommended one
    gain: float | None  # in the objective, from before to after; for cost, what is saved
    gain_interval: tuple[float, float] | None  # at 95%
    positives: int
    negatives: int
    unlabelled: int
    window: str
    start: str
    end: str


def gather_evidence(estimate: Estimate, stakes: ObjectiveGain, span: Span, before: int, after: int) -> Evidence:
    curve = stakes.curve
    rows, in_force = curve.histogram.rows.sum(axis=1).tolist(), estimate.point(curve.goal, before)
    gain = stakes.gain(before, after)
    known = estimate.usable and not (curve.goal.objective == "cost" and in_force.cost is None)
    value, reach = defined(gain.value) if known else None, Z_TWO_SIDED * gain.error
    return Evidence(
        objective=curve.goal.objective,
        before=in_force,
        after=in_force if before == after else estimate.point(curve.goal, after),
        gain=value,
        gain_interval=None if value is None or defined(reach) is None else (value - reach, value + reach),
        positives=rows[POSITIVES],
        negatives=rows[NEGATIVES],
        unlabelled=rows[UNLABELLED],
        window=str(span.window),
        start=format_time(span.start),
        end=format_time(span.end),
    )
