"""The page's data as the JSON documents that the page asks for by name. Each is made only when wanted."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal

import msgspec
from xxhash import xxh3_64_hexdigest

from monitor.alerts.alert import Alert
from monitor.alerts.rules import OF_A_MODEL
from monitor.config.policy import Policy
from monitor.config.times import SECOND, parse_time
from monitor.counts.cohorts import FLAGGED, SIDES
from monitor.counts.histogram import NEGATIVES, POSITIVES
from monitor.engine.backtest import Backtest
from monitor.engine.history import ThresholdChange
from monitor.engine.owner import Owner
from monitor.engine.report import SeriesReport, ThresholdReport, WindowReport
from monitor.page.data import HistoryData, PageData, SeriesData, VersionData

Document = dict[str, Any]
Documents = dict[str, Callable[[], Any]]

_NAMING = ("model", "version", "decision", "segment")
_SPAN = ("window", "view", "start", "end", "covered")
_AT_A_GLANCE = (*_SPAN, "basis", "predictions", "tp", "fn", "precision", "recall", "f1", "intervals")
_IN_A_TABLE = (*_AT_A_GLANCE, "flag_rate", "cost", "roc_auc")
_ADVICE = ("status", "reason", "hold", "threshold", "shift")


def documents(data: PageData, kind: Literal["live", "replay"], backtests: Sequence[Backtest] = ()) -> Documents:
    tested = {_owner(each): each for each in backtests}
    named: Documents = {"overview": partial(_overview, data, kind, tested)}
    for owner in data.histories:
        named[f"timeline/{_id(owner)}"] = partial(_timeline, data, owner)
        named[f"versions/{_model_id(owner)}"] = partial(_versions, data, owner)
    for owner, version in data.versions.items():
        named[f"labels/{_id(owner)}"] = partial(_labels, version, data.histories[owner])
        for shown in (version.whole, *version.segments):
            named[f"series/{_id(owner, shown.report.segment)}"] = partial(_series, data, owner, shown)
        for window in range(len(version.whole.windows)):
            named[f"segments/{_id(owner)}/{window}"] = partial(_segments, version, owner, window)
    return named


def _owner(named: Backtest | ThresholdReport) -> Owner:
    return Owner(named.model, named.version or "", named.decision)


def _id(owner: Owner, segment: dict[str, str] | None = None) -> str:
    """The same in every sweep, and free of users' text."""
    return xxh3_64_hexdigest(msgspec.json.encode([owner, segment]))


def _model_id(owner: Owner) -> str:
    return _id(owner._replace(version=""))


def _naming(owner: Owner) -> Document:
    names = {"model": owner.model, "version": owner.version or None, "decision": owner.decision}
    return {"id": _id(owner), "model_id": _model_id(owner), **names}


def _fields(report: object, names: Sequence[str]) -> Document:
    return {name: getattr(report, name) for name in names}


def _policy(data: PageData, owner: Owner) -> Policy:
    return data.histories[owner].model.policy(owner.version, owner.decision)


def _windows(series: SeriesReport) -> list[WindowReport]:
    return [*series.windows, series.latest]


def _concerns(alert: Alert, owner: Owner) -> bool:
    return alert.model == owner.model and (Owner.of(alert) == owner or alert.name in OF_A_MODEL)


def _overview(data: PageData, kind: str, backtests: dict[Owner, Backtest]) -> Document:
    listed = {owner: _naming(owner) | {"backtest": backtests.get(owner)} for owner in data.histories}
    return {
        "kind": kind,
        **_fields(data.report, ("now", "input", "alerts", "warnings")),
        "series": [listed[owner] | _card(data, owner) for owner in data.versions],
        "retired": [listed[owner] | _lifetime(data.histories[owner]) for owner in listed if owner not in data.versions],
    }


def _card(data: PageData, owner: Owner) -> Document:
    """It gives its alerts as places in the overview's list."""
    version, history = data.versions[owner], data.histories[owner]
    series, tuned = version.whole.report, (str(max(history.model.windows)), "settled")
    confirmed = (each for each in data.report.thresholds if _owner(each) == owner)  # it may be newer than the sweep
    in_force = next(confirmed, None)
    return {
        "threshold": (in_force or series).threshold,
        "counted_at": series.threshold,
        "thresholds_by": history.model.thresholds_by,
        "own_thresholds": sum(not each.inherited for each in in_force.segments) if in_force else 0,
        "pinned_at": in_force and in_force.pinned_at,
        **_fields(_policy(data, owner), ("mode", "objective")),
        "recommendation": series.recommendation and _fields(series.recommendation, _ADVICE),
        "versioned": any(each.version for each in data.histories if each.model == owner.model),
        "excluded": _excluded(history),
        "move": _last_move(history.record.changes),
        "segment_thresholds": _segment_thresholds(version, history, in_force) if in_force else [],
        "alerts": [place for place, alert in enumerate(data.report.alerts) if _concerns(alert, owner)],
        "windows": [_fields(window, _SPAN) for window in _windows(series)],
        "settled": next(_fields(each, _AT_A_GLANCE) for each in series.windows if (each.window, each.view) == tuned),
        "latest": _fields(series.latest, _AT_A_GLANCE) | {"cause": version.stretch_cause},
        **_lifetime(history),
    }


def _excluded(history: HistoryData) -> list[Document]:
    return [
        {"since": each.start, "until": each.to and each.end, "reason": each.reason} for each in history.model.exclude
    ]


def _last_move(changes: Sequence[ThresholdChange]) -> ThresholdChange | None:
    return next((each for each in reversed(changes) if each.before not in (None, each.threshold)), None)


def _segment_thresholds(version: VersionData, history: HistoryData, in_force: ThresholdReport) -> list[Document]:
    """Those that are pinned, or have another threshold recommended."""
    advice = {str(each.report.segment): each.report.recommendation for each in version.segments}
    return [
        _fields(each, ("segment", "threshold", "pinned_at"))
        | {"recommendation": (advised := advice.get(str(each.segment))) and _fields(advised, _ADVICE)}
        | {"move": _last_move([change for change in history.record.segment_changes if change.segment == each.segment])}
        for each in in_force.segments
        if each.pinned_at or (each.recommended != each.threshold and str(each.segment) in advice)
    ]


def _lifetime(history: HistoryData) -> Document:
    starts = history.timeline.outcomes.starts.tolist()
    return {"first_at": min(starts, default=0), "last_at": max(starts, default=0) + history.timeline.width}


def _series(data: PageData, owner: Owner, shown: SeriesData) -> Document:
    version, series = data.versions[owner], shown.report
    advice = series.recommendation or version.whole.report.recommendation
    listed = version.segments if shown is version.whole else []
    return {
        "goal": _policy(data, owner).model_dump(include={"objective", "beta", "costs", "constraints"}),
        "range": data.histories[owner].model.score_range,
        "current": series.threshold,
        "least_affordable": version.least_affordable,
        "recommended": advice and advice.threshold,
        "segments": [{"id": _id(owner, each.report.segment), "segment": each.report.segment} for each in listed],
        "windows": [
            _fields(window, (*_IN_A_TABLE, "average_precision")) | details.document()
            for window, details in zip(_windows(series), shown.windows, strict=True)
        ],
    }


def _row(owner: Owner, shown: SeriesData, place: int) -> Document:
    window, details = _windows(shown.report)[place], shown.windows[place]
    return {
        "id": _id(owner, shown.report.segment),
        **_fields(shown.report, (*_NAMING, "threshold")),
        **_fields(window, _IN_A_TABLE),
        "doubt": details.doubt,
        "mean_cost": window.cost / details.weight if window.cost is not None and details.weight else None,
    }


def _segments(version: VersionData, owner: Owner, place: int) -> list[Document]:
    return [_row(owner, each, place) for each in version.segments]


def _versions(data: PageData, any_version: Owner) -> Document:
    """Those that are held, by window; and those that are not, over all their settled predictions."""
    held, retired = [], []
    for owner, history in data.histories.items():
        if _model_id(owner) != _model_id(any_version):
            continue
        if version := data.versions.get(owner):
            held.append([_row(owner, version.whole, place) for place in range(len(version.whole.windows))])
        else:
            whole = history.timeline.over(*_lifetime(history).values())
            retired.append(_naming(owner) | msgspec.structs.asdict(whole) | msgspec.structs.asdict(whole.figures))
    return {"held": held, "retired": retired}


def _timeline(data: PageData, owner: Owner) -> Document:
    """Its times are microseconds."""
    history = data.histories[owner]
    timeline, alerts = history.timeline, [(each.alert, each.at, each.why) for each in history.resolved]
    return {
        "periods": timeline.periods,
        "ratios": timeline.for_ratios,
        "settled_to": timeline.settled_to,
        "merged_to": timeline.outcomes.merged_to,
        "changes": history.record.changes,
        "segment_changes": history.record.segment_changes,
        "excluded": _excluded(history),
        "outages": timeline.estimator.outages,
        "alerts": [
            _fields(alert, ("name", "segment", "summary"))
            | {"at": parse_time(alert.fired_at), "resolved_at": resolved_at, "why": why}
            for alert, resolved_at, why in [*alerts, *((alert, None, "") for alert in history.firing)]
            if _concerns(alert, owner)
        ],
        "constraints": _policy(data, owner).constraints.model_dump(),
    }


def _labels(version: VersionData, history: HistoryData) -> Document:
    delays, model, timeline = version.delays, history.model, history.timeline
    shortest, end = min(model.windows), parse_time(version.whole.report.latest.end)
    return {
        "report": version.whole.report.labels,
        "horizon": model.horizon / SECOND,
        "missing_labels": model.missing_labels,
        "last_label": version.last_label,
        "newest": {"window": str(shortest), "labelled": timeline.labelled_share(end - shortest, end)},
        "seconds": (delays.ages / SECOND).tolist(),
        "arrivals": [
            {"positive": kind == POSITIVES, "flagged": side == FLAGGED, "shares": shares.round(4).tolist()}
            for kind in (POSITIVES, NEGATIVES)
            for side, shares in zip(SIDES, delays.shares[kind::2], strict=True)
            if delays.labels[2 * side + kind]
        ],
    }
