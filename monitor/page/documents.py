"""The page's data as the JSON documents that the page asks for by name. Each is made only when wanted."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import msgspec
from xxhash import xxh3_64_hexdigest

from monitor.alerts.alert import Alert
from monitor.alerts.rules import OF_A_MODEL
from monitor.config.times import SECOND, parse_time
from monitor.counts.cohorts import FLAGGED, SIDES
from monitor.counts.histogram import NEGATIVES, POSITIVES
from monitor.engine.backtest import Backtest
from monitor.engine.messages import AlertMessage
from monitor.engine.report import SeriesReport, WindowReport
from monitor.page.data import PageData, SeriesData, VersionData
from monitor.page.periods import periods

Document = dict[str, Any]
Documents = dict[str, Callable[[], Any]]

_NAMING = ("model", "version", "decision", "segment")
_AT_A_GLANCE = ("window", "view", "basis", "predictions", "tp", "fn", "precision", "recall", "f1", "intervals")
_IN_A_TABLE = (*_AT_A_GLANCE, "unlabelled", "flag_rate", "cost", "roc_auc", "average_precision")
_ADVICE = ("status", "reason", "hold", "threshold", "best")


def documents(data: PageData, kind: Literal["live", "replay"], backtests: Sequence[Backtest] = ()) -> Documents:
    named: Documents = {"overview": partial(_overview, data, kind)}
    by_model: dict[tuple[str, str], list[SeriesData]] = {}
    for version in data.versions:
        whole = version.whole.report
        name, peers = _id(whole), by_model.setdefault((whole.model, whole.decision), [])
        peers.append(version.whole)
        named[f"timeline/{name}"] = partial(_timeline, version, data.past_alerts, backtests)
        named[f"labels/{name}"] = partial(_labels, version)
        for shown in (version.whole, *version.segments):
            named[f"series/{_id(shown.report)}"] = partial(_series, shown, version)
        for window in range(len(whole.windows)):
            named[f"segments/{name}/{window}"] = partial(_table, version.segments, window)
            named[f"versions/{_id(peers[0].report)}/{window}"] = partial(_table, peers, window)
    return named


def _id(series: SeriesReport) -> str:
    """The same in every sweep, and free of users' text."""
    return xxh3_64_hexdigest(msgspec.json.encode(_fields(series, _NAMING)))


def _fields(report: object, names: Sequence[str]) -> Document:
    return {name: getattr(report, name) for name in names}


def _overview(data: PageData, kind: str) -> Document:
    """Each card gives its alerts as places in the list."""
    cards = [_card(version, data.report.alerts) for version in data.versions]
    return {"kind": kind, **_fields(data.report, ("now", "input", "alerts", "warnings")), "series": cards}


def _card(version: VersionData, alerts: Sequence[Alert]) -> Document:
    series, model = version.whole.report, version.model

    def glance(window: int, view: str) -> Document:
        return _fields(_window(series, str(window), view), _AT_A_GLANCE)

    return {
        "id": _id(series),
        **_fields(series, (*_NAMING, "threshold")),
        **_fields(version.policy, ("mode", "objective")),
        "recommendation": series.recommendation and _fields(series.recommendation, _ADVICE),
        "alerts": [place for place, alert in enumerate(alerts) if _concerns(alert, series)],
        "windows": [(window.window, window.view) for window in series.windows],
        "settled": glance(max(model.windows), "settled"),
        "recent": glance(min(model.windows), "recent"),
    }


def _concerns(alert: Alert | AlertMessage, series: SeriesReport) -> bool:
    own = (alert.version, alert.decision) == (series.version, series.decision)
    return alert.model == series.model and (own or alert.name in OF_A_MODEL)


def _window(series: SeriesReport, length: str, view: str) -> WindowReport:
    return next(window for window in series.windows if (window.window, window.view) == (length, view))


def _series(shown: SeriesData, version: VersionData) -> Document:
    series, advice = shown.report, version.whole.report.recommendation
    listed = version.segments if shown is version.whole else []
    return {
        "goal": version.policy.model_dump(include={"objective", "beta", "costs", "constraints"}),
        "range": version.model.score_range,
        "current": series.threshold,
        "least_affordable": version.least_affordable,
        "recommended": advice and advice.threshold,
        "segments": [{"id": _id(each.report), "segment": each.report.segment} for each in listed],
        "windows": [
            _fields(window, ("start", "end", "covered", "basis", "roc_auc", "average_precision")) | details.document()
            for window, details in zip(series.windows, shown.windows, strict=True)
        ],
    }


def _table(listed: Sequence[SeriesData], window: int) -> list[Document]:
    return [
        {"id": _id(each.report), "doubt": each.windows[window].doubt}
        | _fields(each.report, (*_NAMING, "threshold"))
        | _fields(each.report.windows[window], _IN_A_TABLE)
        for each in listed
    ]


def _timeline(version: VersionData, alerts: Sequence[AlertMessage], backtests: Sequence[Backtest]) -> Document:
    """Its times are microseconds."""
    series, record = version.whole.report, version.history
    owner = _fields(series, _NAMING[:-1])
    return {
        "periods": list(periods(record, version.model, version.period_estimator)),
        "settled_to": record.settled_to,
        "changes": record.changes,
        "alerts": [
            _fields(alert, ("name", "state", "segment", "summary")) | {"at": parse_time(alert.at)}
            for alert in alerts
            if _concerns(alert, series)
        ],
        "constraints": version.policy.constraints.model_dump(),
        "backtest": next((each for each in backtests if _fields(each, _NAMING[:-1]) == owner), None),
    }


def _labels(version: VersionData) -> Document:
    delays, model = version.delays, version.model
    return {
        "report": version.whole.report.labels,
        "horizon": model.horizon / SECOND,
        "missing_labels": model.missing_labels,
        "seconds": (delays.ages / SECOND).tolist(),
        "arrivals": [
            {"positive": kind == POSITIVES, "flagged": side == FLAGGED, "shares": shares.round(4).tolist()}
            for kind in (POSITIVES, NEGATIVES)
            for side, shares in zip(SIDES, delays.shares[kind::2], strict=True)
            if delays.labels[2 * side + kind]
        ],
    }
