"""Batches as MessagePack."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from monitor.config.root import Config
from monitor.engine.packed import Packed
from monitor.intake.batch import Coded, Events, Predictions, joined

E = TypeVar("E", bound=Events)


Columns = dict[str, Packed]
"""Events by field; empty for none. A segment's name is `_SEGMENT` and then its field."""

_SEGMENT = "segment:"


def pack(events: Events) -> Columns:
    if not len(events):
        return {}
    events = joined([events])  # without the values that none of these rows has
    columns = {field.name: getattr(events, field.name) for field in fields(events)}
    columns |= {_SEGMENT + field: values for field, values in columns.pop("segments", {}).items()}
    return {name: Packed.of(column) for name, column in columns.items() if column is not None}


def unpack(kind: type[E], packed: Mapping[str, Packed], config: Config) -> E:
    """As this configuration would have read them: with its segment fields, and naming no other models."""
    columns: dict[str, Any] = {field.name: None for field in fields(kind)}
    columns |= {name: packed[name].column for name in columns.keys() & packed.keys()}
    if kind is Predictions:
        absent = Coded(np.zeros(len(columns["key"]), np.uint8), [""])
        columns["segments"] = {
            field: packed[_SEGMENT + field].column if _SEGMENT + field in packed else absent
            for field in config.segments
        }
    events = kind(**columns)
    known = [tuple(name for name in names if name in config.models) for names in events.models.values]
    return events if known == events.models.values else replace(events, models=Coded(events.models.codes, known))
