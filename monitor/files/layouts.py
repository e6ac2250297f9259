"""Which of the configured topics a file is laid out like, and that topic's layouts adapted to the file."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import ValidationError

from monitor.config.inputs import Constant, Layout, Scalar
from monitor.config.load import explain
from monitor.config.paths import FieldPath
from monitor.config.root import Config
from monitor.config.times import wall_clock
from monitor.errors import UsageError
from monitor.files.chunk import MissingColumnError, ReadRequest
from monitor.files.reader import chunks
from monitor.files.source import Source
from monitor.intake import values
from monitor.intake.batch import Batch
from monitor.intake.found import FoundColumns
from monitor.intake.messages import EventReader

Filter = Mapping[str, list[Scalar]]

_OUTCOMES = ["score", "label"]
REQUIRED = [["id"], _OUTCOMES, ["ts", "label_ts"]]
_ESSENTIAL = [name for group in REQUIRED for name in group]


@dataclass(frozen=True, order=True)
class LayoutFit:
    """How well some layouts read a file's first rows."""

    rows: int = 0  # accepted, or filtered out beside those
    columns: int = 0
    meaning: Hashable = field(default=None, compare=False)


@dataclass(frozen=True)
class LayoutChooser:
    """Finds the reader of one file. `fields`, from the command line, apply on top of every layout."""

    source: Source
    config: Config
    fields: Mapping[str, str]
    time_format: str | None

    def reader(self) -> EventReader:
        """For the inputs of the topic in the file's name, else those that fit best."""
        if topics := self._named_topics():
            return self._best(list(map(self._for_topic, topics)), fallbacks=[])
        return self._best(self._for_any_topic(), fallbacks=[self._with_fields([Layout()])])

    def _named_topics(self) -> list[str]:
        name = Path(self.source.name).name.casefold()
        matching = [topic for topic in self.config.inputs_by_topic if topic.casefold() in name]
        return [topic for topic in matching if len(topic) == max(map(len, matching))]

    def _for_topic(self, topic: str) -> list[Layout]:
        """Its own layouts, unless the file has plain columns in place of all that they name."""
        inputs, plain = self.config.inputs_by_topic[topic], self._with_fields([Layout()])
        own = self._with_fields(_without_envelopes(inputs))
        columns = self._columns([*inputs, *own, *plain])
        outcomes = columns & _paths(plain, _OUTCOMES)
        renamed = _paths(own, _ESSENTIAL) - _paths(plain, _ESSENTIAL)
        is_plain = outcomes and renamed and not renamed & columns
        if own and not is_plain and not _guesses_labels(own, outcomes - _paths(own, ["score"])):
            return own
        if layouts := _for_plain_columns(inputs, columns):
            return self._with_fields(layouts)
        raise UsageError(
            f"{self.source.name}: cannot tell which input of {topic} its rows are for; "
            "give it the columns in which they differ, such as model or weight, and a name without the topic"
        )

    def _for_any_topic(self) -> list[list[Layout]]:
        """A constant label would fit any file, so it needs a filter that picks its rows."""
        topics = [self._with_fields(_without_envelopes(inputs)) for inputs in self.config.inputs_by_topic.values()]
        return [own for own in topics if own and all(each.where for each in filter(_has_constant_label, own))]

    def _best(self, candidates: list[list[Layout]], fallbacks: list[list[Layout]]) -> EventReader:
        """A fallback loses a tie. Candidates that tie must mean the same."""
        every = [*candidates, *fallbacks]
        distinct = [layouts for number, layouts in enumerate(every) if layouts not in every[:number]]
        if len(distinct) == 1:
            return EventReader(self.config, distinct[0])
        fits = list(map(self._fit, distinct))
        best = max(fits)
        if len({fit.meaning for fit, own in zip(fits, distinct, strict=True) if fit == best and own in candidates}) > 1:
            raise UsageError(
                f"{self.source.name}: it fits several inputs, which differ in model, version, score or label; "
                f"put its topic in its name: one of {', '.join(self.config.inputs_by_topic)}"
            )
        return EventReader(self.config, distinct[fits.index(best)])

    def _fit(self, layouts: Sequence[Layout]) -> LayoutFit:
        reader = EventReader(self.config, layouts)
        if not (found := self._first_rows(reader, REQUIRED)).count:
            return LayoutFit()
        reading = reader.read(found, wall_clock())
        if not (accepted := int((reading.newest >= 0).sum())):
            return LayoutFit(0, len(found.columns))
        return LayoutFit(accepted + reading.batch.filtered, len(found.columns), _meaning(reading.batch))

    def _columns(self, layouts: Sequence[Layout]) -> set[str]:
        """Those of the layouts' paths that are in the file. One that leads into a cell must find something there."""
        found = self._first_rows(EventReader(self.config, layouts), required=[]).columns
        return {pick.path.text for pick in found if len(pick.path.steps) == 1 or values.present(found[pick]).any()}

    def _first_rows(self, reader: EventReader, required: Sequence[Sequence[str]]) -> FoundColumns:
        """No rows, if a required column is missing."""
        request = ReadRequest(reader.mappers, required, self.config.limits, self.time_format)
        with suppress(MissingColumnError), closing(chunks(self.source, request)) as pieces:
            for chunk in pieces:
                return chunk.found
        return FoundColumns(0, {})

    def _with_fields(self, layouts: Sequence[Layout]) -> list[Layout]:
        return [with_fields(layout, self.fields) for layout in layouts]


def with_fields(layout: Layout, fields: Mapping[str, str]) -> Layout:
    """A layout with the columns that the command line names."""
    settings = {name: getattr(layout, name) for name in Layout.model_fields}
    try:
        return Layout(**settings | {"fields": {**layout.fields, **fields}})
    except ValidationError as error:
        raise UsageError(f"--field {explain(error).removeprefix('fields.')}") from None


def _meaning(batch: Batch) -> Hashable:
    scored, labelled = batch.predictions, batch.labels
    names = [column.at(0) for column in (scored.models, scored.version, labelled.models) if len(column)]
    return *names, scored.score.tobytes(), labelled.label.tobytes()


def _guesses_labels(layouts: Sequence[Layout], outcomes: set[str]) -> bool:
    """A constant label fits any file, so it must not stand in for these columns of labels, or label these scores."""
    others = [layout for layout in layouts if not _has_constant_label(layout)]
    return len(others) < len(layouts) and bool(outcomes - _paths(layouts, ["label"]) - _paths(others, ["score"]))


def _paths(layouts: Iterable[Layout], fields: Sequence[str]) -> set[str]:
    sources = [source for layout in layouts for name in fields for source in layout.sources(name)]
    return {source.text for source in sources if isinstance(source, FieldPath)}


def _without_envelopes(layouts: Sequence[Layout]) -> list[Layout]:
    """With plain columns in place of keys, headers and record times, and no filter on those.

    None at all if such a filter tells the layouts apart, or picks the messages that get a constant label.
    """
    filters = [(_on_envelope(layout.where), _on_envelope(layout.unless)) for layout in layouts]
    if any(own != filters[0] for own in filters) or (any(filters[0]) and any(map(_has_constant_label, layouts))):
        return []
    return [
        layout.model_copy(
            update={
                "fields": {field: _in_file(field, sources) for field, sources in layout.fields.items()},
                "where": _on_value(layout.where),
                "unless": _on_value(layout.unless),
            }
        )
        for layout in layouts
    ]


def _for_plain_columns(layouts: Sequence[Layout], columns: Collection[str]) -> list[Layout]:
    """For plain columns. Each keeps its model, weight, other constants but the label, and filters on `columns`.

    None at all if two would then read the same rows in different ways.
    """
    by_filters: dict[str, Layout] = {}
    for layout in layouts:
        constants = {
            field: own for field, sources in layout.fields.items() for own in sources if isinstance(own, Constant)
        }
        plain = Layout(
            fields={field: [field, own] for field, own in constants.items() if field != "label"},
            model=layout.model,
            weight=layout.weight,
            where={path: own for path, own in layout.where.items() if path in columns},
            unless={path: own for path, own in layout.unless.items() if path in columns},
            delete=layout.delete if all(path in columns for path in layout.delete) else {},
        )
        if by_filters.setdefault(repr((plain.where, plain.unless)), plain) != plain:
            return []
    return list(by_filters.values())


def _has_constant_label(layout: Layout) -> bool:
    return any(isinstance(source, Constant) and source.value is not None for source in layout.sources("label"))


def _in_file(field: str, sources: list[str | Constant]) -> list[str | Constant]:
    paths = [source for source in sources if isinstance(source, str)]
    if all(map(_in_value, paths)):
        return sources
    return [*filter(_in_value, paths), field, *(source for source in sources if isinstance(source, Constant))]


def _on_value(conditions: Filter) -> Filter:
    return {path: accepted for path, accepted in conditions.items() if _in_value(path)}


def _on_envelope(conditions: Filter) -> Filter:
    return {path: accepted for path, accepted in conditions.items() if not _in_value(path)}


def _in_value(path: str) -> bool:
    return FieldPath.parse(path).root == "value"
