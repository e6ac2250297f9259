"""What `check` finds. Its JSON is a public format."""

from typing import Any

from msgspec import Struct


class Rejected(Struct, kw_only=True):
    count: int
    first: str  # where the first was, and what was wrong with it


class InputFindings(Struct, kw_only=True):
    topic: str
    held: int = 0  # records in the topic
    read: int = 0
    predictions: int = 0
    labels: int = 0
    filtered: int = 0
    rejected: dict[str, Rejected] = {}
    examples: list[dict[str, Any]] = []  # accepted rows, as they were understood
    missing: list[str] = []  # paths that were needed, and that no message has
    paths: list[str] = []  # that the messages do have
    problem: str | None = None  # why the daemon would get nothing from this input, or lose much of it
    notes: list[str] = []


class ModelFindings(Struct, kw_only=True):
    model: str
    predictions: int
    labelled_ids: int
    matched: float | None = None  # the share of those ids that have a prediction
    prediction_ids: list[str] = []  # a few of each side, to compare
    unmatched_label_ids: list[str] = []
    delay_seconds: dict[str, float] = {}  # by quantile
    suggested_horizon: str | None = None
    predictions_a_day: float | None = None
    series: int | None = None
    memory_bytes: int | None = None  # of the state, once the windows are full
    disk_bytes: int | None = None
    first_recommendation: str | None = None
    notes: list[str] = []


class Findings(Struct, kw_only=True):
    inputs: list[InputFindings]
    models: list[ModelFindings]

    @property
    def sound(self) -> bool:
        return not any(source.problem for source in self.inputs)
