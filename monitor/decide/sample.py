"""What a recommendation rests on, and what must bear it out before it moves."""

from collections.abc import Callable
from dataclasses import dataclass

from monitor.config.times import format_time
from monitor.counts.histogram import Histogram
from monitor.labels.estimate import Estimate
from monitor.labels.latest import LatestStretch
from monitor.labels.shift import Shift, shift_before

_CHANGES = {
    None: "since {}",
    "scores": "since the scores shifted at {}",
    "labels": "since the scores' meaning changed at {}",
    "outage": "since labels came back at {}",
}


@dataclass(frozen=True)
class SecondOpinion:
    """Other counts, which a fault in the feed of labels cannot bend in the direction of the move."""

    estimate: Estimate
    lacking: str  # what to say if they do not agree
    by_flag_rate: bool = False  # whether their scores are on another scale, so that thresholds compare by flag rate


@dataclass(frozen=True)
class Sample:
    estimate: Estimate
    start: int
    end: int
    when: str = "in the window"  # in words
    changed_at: int | None = None  # the start, if a change there makes the threshold's long standing count for nothing
    shifted_at: int | None = None  # when the scores last changed
    shift: Shift | None = None  # unless they changed back
    earlier_threshold: float | None = None  # what does now as the threshold did before they changed
    trust_earlier: bool = False  # whether labels say so too
    detail: Callable[[], Histogram] | None = None  # exact counts that include these, if these are not exact
    before_raising: Callable[[], SecondOpinion | None] = lambda: None
    before_lowering: Callable[[], SecondOpinion | None] = lambda: None


def sample_of(stretch: LatestStretch) -> Sample:
    """A positive that has come is a fact, and one that has not may be late. So the two directions differ."""
    estimator, extent, slots = stretch.estimator, stretch.extent, stretch.slots
    shifted_at = stretch.shifted_at
    when = _CHANGES[extent.cause].format(format_time(stretch.start))
    when += " outside the excluded times" * bool(estimator.model.excludes(stretch.start, stretch.end))
    shift = None if stretch.returned else shift_before(stretch)
    earlier = shift.restoring if shift else None
    if stretch.returned:
        when = f"since the scores came back at {format_time(stretch.start)}, and from before they left"
        last_alike = slots.starts[: extent.first][extent.alike[: extent.first]][-1:]
        earlier = float(estimator.in_force_at(last_alike)[0])

    def before_raising() -> SecondOpinion | None:
        if stretch.absence_tells:
            return None
        reference = estimator.reference
        rescaled = reference is not estimator or (shifted_at or 0) > estimator.tuned_span.start
        lacking = "fewer positives have come, but they may be late, so the threshold rises no further until they settle"
        return SecondOpinion(reference.baseline, lacking, by_flag_rate=rescaled)

    def before_lowering() -> SecondOpinion | None:
        if stretch.evidence.basis != "corrected":
            return None
        lacking = "the positives so far favour a lower threshold, but they may just be early, so it waits for more"
        return SecondOpinion(stretch.fewest_positives(), lacking)

    return Sample(
        stretch.evidence,
        stretch.start,
        stretch.end,
        when,
        changed_at=stretch.start if extent.cause else None,
        shifted_at=shifted_at,
        shift=shift,
        earlier_threshold=earlier,
        trust_earlier=stretch.returned or (shift is not None and shift.favoured == "scale"),
        detail=lambda: stretch.detail(int(slots.starts[extent.alike][0])),
        before_raising=before_raising,
        before_lowering=before_lowering,
    )
