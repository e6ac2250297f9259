"""What a sample says of one model: how its labels join, what its state will take, and when it can first advise."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from monitor.check.findings import ModelFindings
from monitor.config.model import ModelConfig
from monitor.config.times import DAY, HOUR, MINUTE, SECOND, format_duration, format_time
from monitor.counts.arrays import Array, Ints, Keys
from monitor.intake import values
from monitor.intake.batch import POSITIVE, Batch, E, Labels, Predictions, joined

_MEMORY_A_PREDICTION = 10  # bytes
_DISK_A_PREDICTION = 90  # in checkpoints, and in the rows' own files
_MEMORY_A_SERIES = 20_000
_COUNTS_A_SERIES, _COUNTS_A_PREDICTION = 300_000, 70  # a series' running counts take the lesser
_SHOWN_IDS = 3
_QUANTILES = (0.5, 0.9, 0.99)


@dataclass(frozen=True)
class SampledEvents:
    """The events that one input gave."""

    batch: Batch
    share: float  # of its topic's records that were read
    ids: Mapping[int, str]  # some of the events', by key


def check_model(name: str, model: ModelConfig, samples: Sequence[SampledEvents]) -> ModelFindings:
    """There must be a sample, even if it is empty."""
    scored = [_about(name, sample.batch.predictions) for sample in samples]
    labelled = [_about(name, sample.batch.labels) for sample in samples]
    predictions, labels = joined(scored), joined(labelled)
    findings = ModelFindings(model=name, predictions=len(predictions), labelled_ids=len(np.unique(labels.key)))
    if not (len(predictions) and len(labels)):
        findings.notes.append(f"The sample has no {'label' if len(predictions) else 'prediction'} for this model.")
    else:
        _join(findings, model, predictions, labels)
        _compare_ids(findings, samples, predictions, labels)
        if any(sample.share < 1 and len(own) for sample, own in zip(samples, scored, strict=True)):
            covered = format_duration(int(np.ptp(predictions.ts)))
            findings.notes.append(
                f"Only the last {covered} of predictions were read. Labels of older ones count as unmatched, "
                "and longer delays are not seen; raise --messages."
            )
    if rate := sum(_rate(own.ts) for own in scored):
        _size(findings, model, predictions, rate)
        oldest = min(
            int(own.ts.max() - np.ptp(own.ts) / sample.share)
            for sample, own in zip(samples, scored, strict=True)
            if len(own)
        )
        positive_rate = sum(_rate(own.ts) * np.mean(own.label == POSITIVE) for own in labelled if len(own))
        _first_recommendation(findings, model, oldest, float(positive_rate))
    return findings


def _about(name: str, events: E) -> E:
    return events.where(np.array([name in names for names in events.models.values], np.bool_)[events.models.codes])


def _rate(times: Ints) -> float:
    """Events a microsecond, over the middle four fifths of them, so that stragglers do not dilute it."""
    if not len(times):
        return 0
    early, late = np.quantile(times, [0.1, 0.9])
    return float(0.8 * len(times) / (late - early)) if late > early else 0


def _join(findings: ModelFindings, model: ModelConfig, predictions: Predictions, labels: Labels) -> None:
    scored_keys, scored_at = _first_times(predictions.key, predictions.ts)
    labelled_keys, labelled_at = _first_times(labels.key, labels.ts)
    _, scored, labelled = np.intersect1d(scored_keys, labelled_keys, assume_unique=True, return_indices=True)
    findings.matched = len(labelled) / len(labelled_keys)
    if not len(labelled):
        findings.notes.append("No label's id is a prediction's.")
        return
    if model.recurring_ids:
        findings.notes.append("With recurring_ids the horizon is part of the model's question, so none is suggested.")
        return
    delays = np.quantile(np.maximum(labelled_at[labelled] - scored_at[scored], 0), _QUANTILES).tolist()
    findings.delay_seconds = {f"{share:g}": delay / SECOND for share, delay in zip(_QUANTILES, delays, strict=True)}
    findings.suggested_horizon = _rounded_up(delays[-1])
    if delays[-1] > model.horizon:
        findings.notes.append(f"Over 1% of labels came later than the horizon of {model.horizon}.")
    if delays[-1] > np.ptp(predictions.ts) / 2:
        findings.notes.append(
            "The delays are long for the time that the sample covers, so the true ones may be longer."
        )


def _compare_ids(
    findings: ModelFindings, samples: Sequence[SampledEvents], scored: Predictions, labels: Labels
) -> None:
    ids = {key: text for sample in samples for key, text in sample.ids.items()}
    unmatched = [ids[key] for key in np.setdiff1d(labels.key, scored.key).tolist() if key in ids]
    if not unmatched:
        return
    findings.prediction_ids = [ids[key] for key in scored.key.tolist() if key in ids][:_SHOWN_IDS]
    findings.unmatched_label_ids = unmatched[:_SHOWN_IDS]
    recased = [recase(text) for text in unmatched for recase in (str.lower, str.upper)]
    if np.isin(values.keys(recased, max(map(len, recased))), scored.key).any():
        findings.notes.append(
            "Some ids differ only in letter case. Set lowercase_ids: true on the inputs of both sides."
        )


def _first_times(keys: Keys, times: Ints) -> tuple[Array, Ints]:
    order = np.argsort(times)
    distinct, first = np.unique(keys[order], return_index=True)
    return distinct, times[order[first]]


def _rounded_up(length: float) -> str:
    unit, name = (DAY, "d") if length > 2 * DAY else (HOUR, "h") if length > HOUR else (MINUTE, "m")
    return f"{max(math.ceil(length / unit), 1)}{name}"


def _size(findings: ModelFindings, model: ModelConfig, predictions: Predictions, rate: float) -> None:
    held = rate * (model.horizon + max(model.windows) + model.step)
    version = np.zeros(len(predictions), np.int64) if model.pool_versions else predictions.version.codes
    segments = (predictions.segments[field].codes for field in model.segments)
    findings.series = len(np.unique(version)) + sum(
        len(np.unique(version.astype(np.int64) << 32 | codes)) for codes in segments
    )
    findings.predictions_a_day = rate * DAY
    counts = min(findings.series * _COUNTS_A_SERIES, held * (1 + len(model.segments)) * _COUNTS_A_PREDICTION)
    findings.memory_bytes = round(held * _MEMORY_A_PREDICTION + findings.series * _MEMORY_A_SERIES + counts)
    findings.disk_bytes = round(held * _DISK_A_PREDICTION)


def _first_recommendation(findings: ModelFindings, model: ModelConfig, oldest: int, positive_rate: float) -> None:
    """It comes when enough positives have settled, counting from the oldest prediction that the topics hold."""
    if not positive_rate:
        findings.notes.append("The sample has too few positive labels to date the first recommendation.")
        return
    needed = min(model.policy("", decision).guardrails.min_positives for decision in model.decision_names)
    window = max(model.windows)
    if positive_rate * window < needed:
        findings.notes.append(
            f"A window of {window} will hold about {positive_rate * window:.0f} positives, and a recommendation "
            f"needs {needed}. Lengthen the longest window."
        )
        return
    due = max(oldest, 0) + round(needed / positive_rate) + model.horizon
    findings.first_recommendation = format_time(math.ceil(due / model.step) * model.step)
