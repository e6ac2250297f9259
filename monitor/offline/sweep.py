"""One sweep of files or tables, and its result. The command and the Python interface both come here."""

import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import msgspec
import pyarrow as pa
from pydantic import ValidationError

from monitor.config.inputs import Layout
from monitor.config.load import explain
from monitor.counts.point import Point
from monitor.decide.exact import Sweep, sweep
from monitor.errors import UsageError
from monitor.export.sweep import verdict
from monitor.files.scored import read_scored
from monitor.files.source import Readable
from monitor.intake.rejects import RejectLog
from monitor.labels.by_threshold import figures_by_threshold
from monitor.labels.warnings import weights_warning
from monitor.page.documents import Documents
from monitor.page.result import PageResult
from monitor.page.sweep import sweep_documents


@dataclass(frozen=True)
class SweepResult(Sweep, PageResult):
    rejected: dict[str, int] = field(default_factory=dict)
    """The rows of files or tables that could not be read, by reason."""
    sources: Sequence[str] = field(default=("Scores and labels",), repr=False)

    @cached_property
    def curve(self) -> pa.Table:
        """The figures at each threshold that was tried, lowest first. An undefined one is null."""
        figures = figures_by_threshold(self.at_every_threshold(), self.goal)
        return pa.table({name: pa.array(column, from_pandas=True) for name, column in figures.items()})

    def to_dict(self) -> dict[str, Any]:
        """As `sweep --json` prints it, with the pick's figures at the top level."""
        pick = msgspec.structs.asdict(self.best) if self.best else dict.fromkeys(Point.__struct_fields__)
        shown = (name for name, own in self.__dataclass_fields__.items() if own.repr and name != "best")
        document = pick | {name: getattr(self, name) for name in shown} | self.goal.model_dump()
        return msgspec.json.decode(msgspec.json.encode(document), type=dict[str, Any])

    def _documents(self) -> Documents:
        return sweep_documents(self, files=self.sources, verdict=verdict(self), rejected=self.rejected)


def check_settings(settings: Mapping[str, Any]) -> None:
    """Refuse bad keywords of `decide.exact.sweep` before a long read."""
    sweep([0], [0], amounts=[0], **settings)


def sweep_layout(where: Mapping[str, object], labels: Mapping[str, object]) -> Layout:
    try:
        return Layout.model_validate({"where": where, "labels": labels})
    except ValidationError as error:
        raise UsageError(f"--{explain(error).removeprefix('labels.')}") from None


def sweep_files(
    files: Sequence[Readable],
    layout: Layout,
    settings: Mapping[str, Any],
    *,
    fields: Mapping[str, str],
    encoding: str,
    progress: Callable[[float], None] = lambda share: None,
) -> SweepResult:
    rejects = RejectLog()
    rows = read_scored(
        files,
        layout,
        fields=fields,
        with_amounts=bool((settings["costs"] or {}).get("per_amount")),
        encoding=encoding,
        rejects=rejects,
        progress=progress,
    )
    found = sweep(rows.score, rows.label, weights=rows.weight, amounts=rows.amount, **settings)
    if found.weighted and "weight" not in fields:
        column, option = rows.weight_column, shlex.quote(f"weight={rows.weight_column}")
        found.warnings.append(weights_warning(f"the column {column!r}", f"--field, like --field {option}"))
    return SweepResult(**vars(found), rejected=dict(rejects.counts), sources=list(map(str, files)))
