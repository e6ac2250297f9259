"""A decider's state as a report."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import asdict, replace

from monitor.config.times import SECOND, format_time
from monitor.counts.cohorts import FLAGGED, SIDES, UNFLAGGED
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED
from monitor.counts.point import Point
from monitor.engine.decider import Decider
from monitor.engine.owner import Owner
from monitor.engine.report import (
    DelayReport,
    GapReport,
    InputReport,
    LabelReport,
    Report,
    SeriesReport,
    ThresholdReport,
    WindowReport,
)
from monitor.labels.estimate import Estimate
from monitor.labels.estimator import Estimator
from monitor.labels.warnings import InputWarning, version_warnings
from monitor.window.series import Series
from monitor.window.spans import Span, spans, tuned_span

SeriesObserver = Callable[[SeriesReport, Estimator, Sequence[Estimate]], None]
"""It is shown each series as it is reported, with the estimates behind its windows and its latest stretch."""


def build_report(decider: Decider, observer: SeriesObserver | None = None) -> Report:
    """Call it once the decider has a now, has decided, and has finished sliding."""
    assert decider.now is not None
    listed, warned = [], list[InputWarning]()
    weights_mapped = any("weight" in source.fields for source in decider.config.inputs)
    for name, model_state in decider.models.items():
        for decision in model_state.model.decision_names:
            for series in sorted(model_state.ledger.catalogue.numbers):  # each whole series comes before its segments
                if not series.field:
                    whole = model_state.labels(decision, decider.now).of(series.version)
                    warned += version_warnings(name, whole, weights_mapped=weights_mapped)
                    own = {each.value: each for each in whole.segments}
                estimator = own.get(series.value, whole) if series.field == whole.model.thresholds_by else whole
                owner = Owner(name, series.version, decision, series.field, series.value)
                listed.append(_series(decider, owner, series, estimator, observer))
    return Report(
        now=format_time(decider.now),
        input=_input(decider),
        series=listed,
        thresholds=report_thresholds(decider),
        alerts=decider.alerts,
        warnings=list(dict.fromkeys(warned)),
    )


def _input(decider: Decider) -> InputReport:
    ledgers = [model_state.ledger for model_state in decider.models.values()]
    return InputReport(
        predictions=decider.counter.accepted["predictions"],
        labels=decider.counter.accepted["labels"],
        duplicates=decider.counter.accepted["duplicates"],
        conflicts=sum(ledger.counts.conflicts for ledger in ledgers),
        expired=sum(ledger.counts.expired for ledger in ledgers),
        orphans=sum(ledger.counts.orphans for ledger in ledgers),
        waiting_labels=sum(ledger.waiting.count for ledger in ledgers),
        filtered=decider.counter.accepted["filtered"],
        rejected=dict(sorted(decider.counter.rejected.items())),
        gaps=[
            GapReport(topic=gap.topic, start=format_time(gap.start), end=format_time(gap.end))
            for gap in decider.counter.gaps
            if gap.start and gap.end > min(ledger.floor for ledger in ledgers)
        ],
    )


def report_thresholds(decider: Decider) -> list[ThresholdReport]:
    """Those that have been published, or whose version is held. It may be called at any time."""
    states = decider.thresholds.states
    held = {(name, version) for name, state in decider.models.items() for version in state.ledger.catalogue.versions}
    published = {owner.whole for owner, state in states.items() if state.sequence}
    return ThresholdReport.listed({at: states[at] for at in states if at.whole in published or at[:2] in held})


def _series(
    decider: Decider, owner: Owner, series: Series, estimator: Estimator, observer: SeriesObserver | None
) -> SeriesReport:
    number, whole = estimator.windows.ledger.catalogue.numbers[series], not series.field
    advice = decider.thresholds.recommendations.get(owner)
    mixed = estimator.mixed and series.field != estimator.model.thresholds_by  # its rows have several thresholds
    recommended = advice.threshold if advice and not mixed else None
    estimates = [(span, estimator.estimate(number, span)) for span in spans(estimator.model, estimator.now)]
    stretch = estimator.latest
    latest = stretch.estimate if number == estimator.series else stretch.of_segment(number)

    def window(span: Span, estimate: Estimate) -> WindowReport:
        if span.view == "latest" and (mixed or number != estimator.series):
            judged, edge = stretch.of_segment(number) if whole else estimate, FLAGGED
        else:
            judged = estimator.judged(number, span) if mixed else estimate
            edge = judged.histogram.edge(estimator.threshold)
        return _window(estimator, number, span, estimate, judged, edge, recommended)

    report = SeriesReport(
        model=owner.model,
        version=owner.version or None,
        decision=owner.decision,
        segment=None if whole else {series.field: series.value},
        threshold=estimator.threshold,
        windows=[window(span, estimate) for span, estimate in estimates],
        latest=window(stretch.span, latest),
        recommendation=advice,
        labels=_labels(estimator) if whole else None,
    )
    if observer:
        observer(report, estimator, [*(estimate for _, estimate in estimates), latest])
    return report


def _window(
    estimator: Estimator,
    series: int,
    span: Span,
    estimate: Estimate,
    judged: Estimate,
    edge: int,
    recommended: float | None,
) -> WindowReport:
    """`judged` has each row on its own threshold's side of `edge`."""
    histogram, goal = estimate.histogram, estimator.policy
    by_side = span.view == "latest" and series != estimator.series  # a segment's stretch is not counted by score
    served, disagreements = (None, None) if span.view == "latest" else _served(estimator, series, span)
    in_force = judged.point(goal, edge)
    totals, (roc_auc, average_precision) = (
        histogram.rows.sum(axis=1).tolist(),
        (None, None) if by_side else estimate.ranking(),
    )
    return WindowReport(
        **asdict(replace(in_force, threshold=estimator.threshold)),
        window=str(span.window),
        view=span.view,
        start=format_time(span.start),
        end=format_time(span.end),
        covered=min(max(span.end - estimator.covered_from, 0) / span.window, 1),
        predictions=sum(totals),
        unlabelled=totals[UNLABELLED],
        basis=judged.basis,
        roc_auc=roc_auc,
        average_precision=average_precision,
        recommended=None if recommended is None else estimate.point(goal, histogram.edge(recommended)),
        served=served,
        disagreements=disagreements,
    )


def _served(estimator: Estimator, series: int, span: Span) -> tuple[Point | None, int | None]:
    """The served point, and the number of rows that were served otherwise than the threshold in force says."""
    sums = estimator.sides.served(series, span)
    if sums is None or (estimate := estimator.served(series, span)) is None:
        return None, None
    figures = replace(estimate.point(estimator.policy, FLAGGED), threshold=None)
    return figures, int(sums.rows.sum() - np.trace(sums.rows, axis1=1, axis2=2).sum())


def _labels(estimator: Estimator) -> LabelReport:
    statistics = estimator.statistics
    recent, correction = tuned_span(estimator.model, estimator.now, "recent"), estimator.correction
    arrived = correction and correction.arrived(estimator.cohorts.between(recent.start, recent.end)).tolist()
    settled = statistics.settled[statistics.versions.index(estimator.version)].tolist()
    shares = [sum(rows[:UNLABELLED]) / sum(rows) if sum(rows) else None for rows in settled]  # silence is no label
    return LabelReport(
        flagged_coverage=shares[FLAGGED],
        unflagged_coverage=shares[UNFLAGGED],
        delays=[
            DelayReport(
                label="positive" if kind == POSITIVES else "negative",
                flagged=side == FLAGGED,
                labels=settled[side][kind],
                seconds={
                    f"{share:g}": statistics.delays(estimator.version).quantile(share, 2 * side + kind) / SECOND
                    for share in (0.5, 0.9, 0.99)
                },
                arrived=arrived[side][kind] if arrived else None,
            )
            for side in SIDES
            for kind in (NEGATIVES, POSITIVES)
            if settled[side][kind]
        ],
    )
