"""What a recommendation rests on, as it is reported and published."""

from msgspec import Struct

from monitor.config.duration import Duration
from monitor.config.times import format_time
from monitor.counts.confusion import defined
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED
from monitor.counts.intervals import Z_TWO_SIDED
from monitor.counts.point import Point
from monitor.decide.options import Options
from monitor.decide.sample import Sample


class Evidence(Struct, frozen=True, kw_only=True):
    """All of it is over the latest stretch. Counts are plain rows."""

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


def gather_evidence(options: Options, sample: Sample, before: int, after: int) -> Evidence:
    curve, estimate = options.curve, options.estimate
    rows, in_force = curve.histogram.rows.sum(axis=1).tolist(), estimate.point(curve.goal, before)
    gain = options.gain.gain(before, after)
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
        window=str(Duration.of(sample.end - sample.start)),
        start=format_time(sample.start),
        end=format_time(sample.end),
    )
