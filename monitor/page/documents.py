"""An exhibit as the JSON documents that the page asks for by name. Each is made only when wanted."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import msgspec
from xxhash import xxh3_64_hexdigest

from monitor.alerts.alert import OF_A_MODEL, Alert
from monitor.config.times import SECOND, parse_time
from monitor.counts.cohorts import FLAGGED, SIDES
from monitor.counts.histogram import NEGATIVES, POSITIVES
from monitor.engine.backtest import Backtest
from monitor.engine.messages import AlertMessage
from monitor.engine.report import SeriesReport, WindowReport
from monitor.page.data import Family, PageData, Subject

Document = dict[str, Any]
Documents = dict[str, Callable[[], Any]]

_NAMING = ("model", "version", "decision", "segment")
_AT_A_GLANCE = ("window", "view", "basis", "predictions", "tp", "fn", "precision", "recall", "f1", "intervals")
_IN_A_TABLE = (*_AT_A_GLANCE, "unlabelled", "flag_rate", "cost", "roc_auc", "average_precision")
_ADVICE = ("status", "reason", "hold", "provisional", "threshold", "best")


def documents(exhibit: PageData, kind: Literal["live", "replay"], backtests: Sequence[Backtest] = ()) -> Documents:
    named: Documents = {"overview": partial(_overview, exhibit, kind)}
    versions: dict[tuple[str, str], list[Subject]] = {}
    for family in exhibit.families:
        whole = family.whole.report
        name, peers = _id(whole), versions.setdefault((whole.model, whole.decision), [])
        peers.append(family.whole)
        named[f"timeline/{name}"] = partial(_timeline, family, exhibit.past_alerts, backtests)
        named[f"labels/{name}"] = partial(_labels, family)
        for subject in (family.whole, *family.segments):
            named[f"series/{_id(subject.report)}"] = partial(_series, subject, family)
        for window in range(len(whole.windows)):
            named[f"segments/{name}/{window}"] = partial(_table, family.segments, window)
            named[f"versions/{_id(peers[0].report)}/{window}"] = partial(_table, peers, window)
    return named


def _id(series: SeriesReport) -> str:
    """The same in every posting, and free of users' text."""
    return xxh3_64_hexdigest(msgspec.json.encode(_fields(series, _NAMING)))


def _fields(report: object, names: Sequence[str]) -> Document:
    return {name: getattr(report, name) for name in names}


def _overview(exhibit: PageData, kind: str) -> Document:
    """Each card gives its alerts as places in the list."""
    cards = [_card(family, exhibit.report.alerts) for family in exhibit.families]
    return {"kind": kind, **_fields(exhibit.report, ("now", "input", "alerts", "warnings")), "series": cards}


def _card(family: Family, alerts: Sequence[Alert]) -> Document:
    series, model = family.whole.report, family.timeline.model

    def glance(window: int, view: str) -> Document:
        return _fields(_window(series, str(window), view), _AT_A_GLANCE)

    return {
        "id": _id(series),
        **_fields(series, (*_NAMING, "threshold")),
        **_fields(family.policy, ("mode", "objective")),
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


def _series(subject: Subject, family: Family) -> Document:
    series, advice = subject.report, family.whole.report.recommendation
    listed = family.segments if subject is family.whole else []
    return {
        "goal": family.policy.model_dump(include={"objective", "beta", "costs", "constraints"}),
        "range": family.timeline.model.score_range,
        "current": series.threshold,
        "least_affordable": family.least_affordable,
        "recommended": advice and advice.threshold,
        "segments": [{"id": _id(each.report), "segment": each.report.segment} for each in listed],
        "windows": [
            _fields(window, ("start", "end", "covered", "basis", "roc_auc", "average_precision")) | details.document()
            for window, details in zip(series.windows, subject.windows, strict=True)
        ],
    }


def _table(subjects: Sequence[Subject], window: int) -> list[Document]:
    return [
        {"id": _id(each.report), "doubt": each.windows[window].doubt}
        | _fields(each.report, (*_NAMING, "threshold"))
        | _fields(each.report.windows[window], _IN_A_TABLE)
        for each in subjects
    ]


def _timeline(family: Family, alerts: Sequence[AlertMessage], backtests: Sequence[Backtest]) -> Document:
    """Its times are microseconds."""
    series, record = family.whole.report, family.timeline.record
    owner = _fields(series, _NAMING[:-1])
    return {
        "periods": list(family.timeline.periods()),
        "settled_to": record.settled_to,
        "changes": record.changes,
        "alerts": [
            _fields(alert, ("name", "state", "segment", "summary")) | {"at": parse_time(alert.at)}
            for alert in alerts
            if _concerns(alert, series)
        ],
        "constraints": family.policy.constraints.model_dump(),
        "backtest": next((each for each in backtests if _fields(each, _NAMING[:-1]) == owner), None),
    }


def _labels(family: Family) -> Document:
    delays, model = family.delays, family.timeline.model
    return {
        "report": family.whole.report.labels,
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
