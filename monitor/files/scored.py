"""The scores, labels, weights and amounts of some files, for one sweep. Their rows need no id and no time."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from monitor.config.inputs import Layout
from monitor.config.root import Limits
from monitor.counts.arrays import Array, Floats
from monitor.files.chunk import Chunk, ReadRequest
from monitor.files.layouts import with_fields
from monitor.files.reader import ChunkResult, FileReader, check_fields
from monitor.files.source import Readable, open_sources
from monitor.intake.batch import NEGATIVE, POSITIVE
from monitor.intake.mapping import Mapper
from monitor.intake.outcomes import read_factor, read_labels, read_scores
from monitor.intake.raw import Faults
from monitor.intake.rejects import RejectLog

_PLAIN = Layout()
_REQUIRED = [["score"], ["label"]]


@dataclass(frozen=True)
class Scored:
    score: Floats
    label: Array  # 0, 1, or NaN for none
    weight: Floats | None  # NaN where not given; None if no row gives one
    amount: Floats | None  # likewise
    weight_column: str | None = None  # as the file spells it


def read_scored(
    paths: Sequence[Readable],
    layout: Layout = _PLAIN,
    *,
    fields: Mapping[str, str],
    with_amounts: bool = False,
    encoding: str = "UTF-8",
    rejects: RejectLog,
    progress: Callable[[float], None],
) -> Scored:
    """The usable rows of all the files, as one table. Amounts are read only if asked for, and then required."""
    check_fields(fields, ["score", "label", "weight", "amount"])
    amount = ["amount"] * (with_amounts or "amount" in fields)
    layout, limits = with_fields(layout, fields), Limits()
    mapper = Mapper(layout, ["score", "label", "weight", *amount], limits.message_rows)
    request = ReadRequest([mapper], _REQUIRED + [amount] * with_amounts, limits)
    with open_sources(paths, encoding) as sources:
        files = FileReader(sources, rejects, progress)
        parts = [part for source in sources for part in files.read(source, request, partial(_usable, mapper, layout))]
        files.finish(fields)
    return Scored(
        np.concatenate([part.score for part in parts]),
        np.concatenate([part.label for part in parts]),
        _optional([part.weight for part in parts], parts),
        _optional([part.amount for part in parts], parts),
        files.columns.get("weight"),
    )


def _usable(mapper: Mapper, layout: Layout, chunk: Chunk) -> ChunkResult[Scored]:
    rows, lost = mapper.rows(chunk.found)
    faults = Faults(rows)
    score = read_scores(rows, faults, layout)
    faults.reject(np.isnan(score), "bad_score", "score", "expected a finite number")
    label = read_labels(rows, faults, layout.labels)
    factors = [read_factor(rows, faults, field) for field in ("weight", "amount")]

    truth = (label == POSITIVE).astype(np.float32)
    truth[(label != POSITIVE) & (label != NEGATIVE)] = np.nan
    kept = faults.clean if faults.rejections else slice(None)
    weight, amount = (None if factor is None else factor[kept] for factor in factors)
    usable = Scored(score[kept], truth[kept], weight, amount)
    return ChunkResult(usable, len(usable.score), lost + rows.by_message(faults.rejections))


def _optional(columns: list[Floats | None], parts: list[Scored]) -> Floats | None:
    if all(column is None or np.isnan(column).all() for column in columns):
        return None
    pairs = zip(columns, parts, strict=True)
    return np.concatenate([np.full(len(part.score), np.nan) if column is None else column for column, part in pairs])
