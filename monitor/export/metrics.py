"""A report as Prometheus metrics. A value that is undefined is left out."""

from msgspec.structs import asdict

from monitor.alerts.alert import Alert
from monitor.alerts.rules import OF_A_MODEL, OF_A_VERSION
from monitor.config.model import DEFAULT_DECISION
from monitor.config.times import SECOND, parse_time
from monitor.counts.point import Point
from monitor.engine.report import InputReport, LabelReport, Report, SeriesReport, ThresholdReport, WindowReport
from monitor.export.samples import Samples, spell

_RATIOS = {
    "precision": "Share of flagged predictions that are positive.",
    "recall": "Share of positives that are flagged.",
    "f1": "Harmonic mean of precision and recall.",
    "cost": "Total cost of the window's outcomes.",
    "flag_rate": "Share of all predictions that are flagged.",
}
_HELP = {
    **_RATIOS,
    "outcomes": "Predictions in the window, by outcome.",
    "unlabelled": "Predictions in the window that have no label.",
    "covered": "Share of the window that the state reaches back over.",
    "disagreements": "Predictions in the window that were served otherwise than the threshold in force says.",
    "interval": "The ends of a ratio's 95% confidence interval, at the threshold in force.",
    "bound": "The least and the most that a ratio can be, whatever the missing labels are.",
    "label_coverage": "Share of the tuned window's predictions that have a label.",
    "labels_arrived": "Share of the recent window's labels that should have come by now.",
    "label_delay_seconds": "The delay within which a share of the tuned window's labels came.",
    "roc_auc": "Area under the ROC curve.",
    "average_precision": "Area under the precision-recall curve.",
    "threshold": "The threshold in force, the recommended one, and the estimated optimum.",
    "pinned_timestamp_seconds": "When a person pinned the threshold. Absent unless it is pinned.",
    "recommendation_held": "1 while the recommendation is on hold, with the reason.",
    "alert": "1 while the named alert is firing.",
    "alert_figure": "What a firing alert's figure was before the change, and what it is now.",
    "alert_since_timestamp_seconds": "When the change that a firing alert tells of began.",
    "warning": "1 while the report has a warning of this name.",
    "predictions_total": "Predictions accepted, repeats aside.",
    "labels_total": "Labels accepted.",
    "duplicates_total": "Predictions that repeated an earlier one.",
    "conflicts_total": "Duplicates that had another score.",
    "expired_total": "Predictions too old for any window when they were read.",
    "orphans_total": "Labels whose prediction never came.",
    "waiting_labels": "Labels waiting for their prediction.",
    "filtered_total": "Messages that the inputs pass over on purpose.",
    "rejected_total": "Messages rejected, by reason.",
}


def report_samples(report: Report) -> Samples:
    samples = Samples(_HELP)
    _input(samples, report.input)
    _thresholds(samples, report.thresholds)
    for series in report.series:
        (_segment if series.segment else _whole_series)(samples, series)
    _alerts(samples, report)
    for name in dict.fromkeys(warning.name for warning in report.warnings):
        samples.add("warning", {"name": name}, 1)
    return samples


def threshold_samples(thresholds: list[ThresholdReport]) -> Samples:
    """For when there is no report yet."""
    samples = Samples(_HELP)
    _thresholds(samples, thresholds)
    return samples


def _thresholds(samples: Samples, thresholds: list[ThresholdReport]) -> None:
    for threshold in thresholds:
        labels, family = owner_labels(threshold), "threshold"
        for field, value in (threshold.segment or {}).items():
            labels, family = labels | {"segment": field, "value": value}, "segment_threshold"
        samples.add(family, labels | {"point": "current"}, threshold.threshold)
        samples.add(family, labels | {"point": "recommended"}, threshold.recommended)
        if threshold.pinned_at:
            samples.add("pinned_timestamp_seconds", labels, parse_time(threshold.pinned_at) / SECOND)
        _thresholds(samples, threshold.segments)


def owner_labels(owner: SeriesReport | ThresholdReport | Alert) -> dict[str, str]:
    """Only a model with several decisions has that label."""
    labels = {"model": owner.model, "version": owner.version or ""}
    return labels if owner.decision == DEFAULT_DECISION else labels | {"decision": owner.decision}


def _input(samples: Samples, counts: InputReport) -> None:
    for name in ("predictions", "labels", "duplicates", "conflicts", "expired", "orphans", "filtered"):
        samples.add(f"{name}_total", {}, getattr(counts, name))
    samples.add("waiting_labels", {}, counts.waiting_labels)
    for reason, count in counts.rejected.items():
        samples.add("rejected_total", {"reason": reason}, count)


def _alerts(samples: Samples, report: Report) -> None:
    """A model's own alerts have an empty version. A segment's are there only while they fire."""
    firing = [owner_labels(alert) | {"name": alert.name} for alert in report.alerts if not alert.segment]
    versions = [owner_labels(series) for series in report.series if not series.segment]
    models = [{"model": model, "version": ""} for model in dict.fromkeys(each.model for each in report.thresholds)]
    known = [
        owner | {"name": name}
        for owners, names in ((versions, OF_A_VERSION), (models, OF_A_MODEL))
        for owner in owners
        for name in names
    ]
    for labels in [*firing, *(labels for labels in known if labels not in firing)]:
        samples.add("alert", labels, labels in firing)
    for alert in report.alerts:
        labels = owner_labels(alert) | {"name": alert.name}
        for field, value in (alert.segment or {}).items():
            labels |= {"segment": field, "value": value}
            samples.add("segment_alert", labels, 1)
        samples.add("alert_since_timestamp_seconds", labels, parse_time(alert.since) / SECOND)
        samples.add("alert_figure", labels | {"end": "from"}, alert.before)
        samples.add("alert_figure", labels | {"end": "to"}, alert.after)


def _whole_series(samples: Samples, series: SeriesReport) -> None:
    owner = owner_labels(series)
    if advice := series.recommendation:
        samples.add("threshold", owner | {"point": "best"}, advice.best)
        samples.add("recommendation_held", owner | {"reason": advice.hold or ""}, advice.hold is not None)
    for window in [*series.windows, series.latest]:
        labels = owner | _window_labels(window)
        for name in ("covered", "unlabelled", "disagreements", "roc_auc", "average_precision"):
            samples.add(name, labels, getattr(window, name))
        for name, point in (("current", window), ("recommended", window.recommended), ("served", window.served)):
            if point is not None:
                _point(samples, "", labels | {"point": name}, point)
        for family, ranges in (("interval", window.intervals), ("bound", window.bounds)):
            for name, ends in asdict(ranges).items():
                for end, value in zip(("low", "high"), ends or (), strict=False):
                    samples.add(family, labels | {"ratio": name, "end": end}, value)
    if series.labels:
        _labels(samples, owner, series.labels)


def _labels(samples: Samples, owner: dict[str, str], report: LabelReport) -> None:
    samples.add("label_coverage", owner | {"flagged": "true"}, report.flagged_coverage)
    samples.add("label_coverage", owner | {"flagged": "false"}, report.unflagged_coverage)
    for delay in report.delays:
        labels = owner | {"class": delay.label, "flagged": str(delay.flagged).lower()}
        samples.add("labels_arrived", labels, delay.arrived)
        for share, seconds in delay.seconds.items():
            samples.add("label_delay_seconds", labels | {"share": share}, seconds)


def _segment(samples: Samples, series: SeriesReport) -> None:
    """Segments have families of their own, so that a `sum()` never counts a row twice."""
    assert series.segment
    ((field, value),) = series.segment.items()
    owner, segment = owner_labels(series), spell(("segment", field), ("value", value))
    for window in [*series.windows, series.latest]:
        labels = owner | _window_labels(window)
        samples.add("segment_unlabelled", labels, window.unlabelled, segment)
        _point(samples, "segment_", labels | {"point": "current"}, window, segment)


def _window_labels(window: WindowReport) -> dict[str, str]:
    """The latest stretch keeps growing, so its length is no label."""
    return {"window": "latest" if window.view == "latest" else window.window, "view": window.view}


def _point(samples: Samples, family: str, labels: dict[str, str], point: Point, more: str = "") -> None:
    samples.add_each(labels, [(family + name, getattr(point, name)) for name in _RATIOS], more)
    for outcome in ("tp", "fp", "fn", "tn"):
        samples.add(family + "outcomes", labels | {"outcome": outcome}, getattr(point, outcome), more)
