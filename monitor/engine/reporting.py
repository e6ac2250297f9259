"""An engine's state as a report."""

from collections.abc import Callable, Sequence

import numpy as np
from msgspec.structs import asdict, replace

from monitor.config.times import SECOND, format_time
from monitor.counts.cohorts import FLAGGED, SIDES, UNFLAGGED
from monitor.counts.curve import Curve
from monitor.counts.histogram import NEGATIVES, POSITIVES, UNLABELLED
from monitor.counts.point import Point, point
from monitor.engine.engine import Engine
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
from monitor.engine.thresholds import Owner
from monitor.labels.estimates import Assessment, Estimate
from monitor.labels.selection import coverage
from monitor.window.series import Series
from monitor.window.spans import Span, spans, tuned_span

Witness = Callable[[SeriesReport, Assessment, Sequence[Estimate]], None]
"""It is shown each series as it is reported, with the estimate behind each of its windows."""


def build_report(engine: Engine, witness: Witness | None = None) -> Report:
    """Call it once the engine has a now, has decided, and has finished sliding."""
    assert engine.now is not None
    listed = []
    for name, watch in engine.watches.items():
        for decision in watch.model.decision_names:
            for series in sorted(watch.ledger.catalogue.numbers):  # each whole series comes before its segments
                if not series.field:
                    assessment = Assessment(watch, series.version, decision, engine.now)
                listed.append(_series(engine, Owner(name, series.version, decision), series, assessment, witness))
    return Report(
        now=format_time(engine.now),
        input=_input(engine),
        series=listed,
        thresholds=report_thresholds(engine),
        alerts=engine.alerts,
    )


def _input(engine: Engine) -> InputReport:
    ledgers = [watch.ledger for watch in engine.watches.values()]
    return InputReport(
        predictions=engine.accepted["predictions"],
        labels=engine.accepted["labels"],
        duplicates=engine.accepted["duplicates"],
        conflicts=sum(ledger.counts.conflicts for ledger in ledgers),
        expired=sum(ledger.counts.expired for ledger in ledgers),
        orphans=sum(ledger.counts.orphans for ledger in ledgers),
        waiting_labels=sum(ledger.waiting.count for ledger in ledgers),
        filtered=engine.accepted["filtered"],
        rejected=dict(sorted(engine.rejected.items())),
        gaps=[
            GapReport(topic=gap.topic, start=format_time(gap.start), end=format_time(gap.end))
            for gap in engine.gaps
            if gap.start and gap.end > min(ledger.floor for ledger in ledgers)
        ],
    )


def report_thresholds(engine: Engine) -> list[ThresholdReport]:
    """Those that have been published, or whose version is held. It may be called at any time."""
    return [
        ThresholdReport(
            model=owner.model,
            version=owner.version or None,
            decision=owner.decision,
            sequence=standing.sequence,
            threshold=standing.threshold,
            recommended=standing.recommended,
        )
        for owner, standing in sorted(engine.thresholds.standings.items())
        if standing.sequence or owner.version in engine.watches[owner.model].ledger.catalogue.versions
    ]


def _series(
    engine: Engine, owner: Owner, series: Series, assessment: Assessment, witness: Witness | None
) -> SeriesReport:
    number, whole = assessment.watch.ledger.catalogue.numbers[series], not series.field
    advice = engine.thresholds.recommendations.get(owner) if whole else None
    recommended = advice.threshold if advice else None
    estimates = [(span, assessment.estimate(number, span)) for span in spans(assessment.model, assessment.now)]
    report = SeriesReport(
        model=owner.model,
        version=owner.version or None,
        decision=owner.decision,
        segment=None if whole else {series.field: series.value},
        threshold=assessment.threshold,
        windows=[_window(assessment, number, span, estimate, recommended) for span, estimate in estimates],
        recommendation=advice,
        labels=_labels(assessment) if whole else None,
    )
    if witness:
        witness(report, assessment, [estimate for _, estimate in estimates])
    return report


def _window(
    assessment: Assessment, series: int, span: Span, estimate: Estimate, recommended: float | None
) -> WindowReport:
    histogram, curve = estimate.histogram, Curve(estimate.histogram, assessment.policy)
    served, disagreements = _served(assessment, series, span, estimate)
    totals = histogram.rows.sum(axis=1).tolist()
    return WindowReport(
        **asdict(_point(estimate, curve, histogram.edge(assessment.threshold))),
        window=str(span.window),
        view=span.view,
        start=format_time(span.start),
        end=format_time(span.end),
        covered=min(max(span.end - assessment.covered_from, 0) / span.window, 1),
        predictions=sum(totals),
        unlabelled=totals[UNLABELLED],
        basis=estimate.basis,
        roc_auc=curve.roc_auc if estimate.usable else None,
        average_precision=curve.average_precision if estimate.usable else None,
        recommended=None if recommended is None else _point(estimate, curve, histogram.edge(recommended)),
        served=served,
        disagreements=disagreements,
    )


def _point(estimate: Estimate, curve: Curve, edge: int) -> Point:
    figures = point(curve, edge)
    return figures if estimate.usable else figures.without_ratios()


def _served(assessment: Assessment, series: int, span: Span, current: Estimate) -> tuple[Point | None, int | None]:
    """The served point, and the number of rows that were served otherwise than the threshold in force says."""
    sums = assessment.sides.served(series, span)
    if sums is None:
        return None, None
    estimate = assessment.served(series, span, current.basis)
    figures = _point(estimate, Curve(estimate.histogram, assessment.policy), edge=1)
    return replace(figures, threshold=None), int(sums.rows.sum() - np.trace(sums.rows, axis1=1, axis2=2).sum())


def _labels(assessment: Assessment) -> LabelReport:
    delays, histogram = assessment.delays, assessment.tuned.histogram
    shares = coverage(histogram, histogram.edge(assessment.threshold))
    recent = tuned_span(assessment.model, assessment.now, "recent")
    arrivals = assessment.arrivals
    arrived = arrivals and arrivals.mean(assessment.cohorts.between(recent.start, recent.end)).tolist()
    return LabelReport(
        flagged_coverage=shares[FLAGGED],
        unflagged_coverage=shares[UNFLAGGED],
        delays=[
            DelayReport(
                label="positive" if kind == POSITIVES else "negative",
                flagged=side == FLAGGED,
                labels=int(delays.counts[side, kind]),
                seconds={f"{share:g}": delays.quantile(distribution, share) / SECOND for share in (0.5, 0.9, 0.99)},
                arrived=arrived[side][kind] if arrived else None,
            )
            for side in SIDES
            for kind in (NEGATIVES, POSITIVES)
            if delays.counts[side, kind] and (distribution := delays.distribution(side, kind)) is not None
        ],
    )
