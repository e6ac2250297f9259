"""Which topic's inputs read a file, and their layouts adapted to it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from monitor.config.inputs import Constant, LabelValues, Layout, Scalar
from monitor.config.load import explain
from monitor.config.paths import FieldPath
from monitor.config.root import Config
from monitor.config.times import check_time_format
from monitor.config.words import words
from monitor.errors import UsageError
from monitor.files.cells import Spelling
from monitor.files.chunk import ReadRequest
from monitor.files.paths import table_folder
from monitor.files.reader import check_fields, chunks
from monitor.files.source import Source, TableSource
from monitor.intake import values
from monitor.intake.found import FoundColumns
from monitor.intake.messages import EventReader
from monitor.intake.rows import RowReader

Filter = Mapping[str, list[Scalar]]

_OUTCOMES = ["score", "label"]
_TIMES = ["ts", "label_ts"]
_REQUIRED = [["id"], _OUTCOMES, _TIMES]
_ESSENTIAL = [name for group in _REQUIRED for name in group]


@dataclass(frozen=True)
class FilePlan:
    """How one file is read."""

    layouts: list[Layout]
    reader: EventReader
    request: ReadRequest
    untimed: bool  # it is a file of labels with no time


@dataclass(frozen=True)
class Planner:
    """`fields` and `time_format`, from the command line, apply on top of every layout."""

    config: Config
    fields: Mapping[str, str]
    time_format: str | None

    def __post_init__(self) -> None:
        check_fields(self.fields, RowReader(self.config, Layout()).fields)
        try:
            if self.time_format:
                check_time_format(self.time_format)
        except ValueError as error:
            raise UsageError(f"--time-format {self.time_format}: {error}") from None

    def plan(self, source: Source, topic: str | None, default_time: float = 0) -> FilePlan:
        """A file of labels with no time gets `default_time`, an epoch."""
        inputs: Sequence[Layout] = self.config.inputs_by_topic[topic] if topic else self._inputs_of(source)
        plain = self._adapted([Layout(classes=layout.classes) for layout in inputs])
        own = self._adapted(_without_envelopes(inputs))
        columns = self._columns(source, [*inputs, *own, *plain])
        outcomes = columns & _paths(plain, _OUTCOMES)
        renamed = _paths(own, _ESSENTIAL) - _paths(plain, _ESSENTIAL)
        is_plain = outcomes and renamed and not renamed & columns
        if not own or is_plain or _guesses_labels(own, outcomes - _paths(own, ["score"])):
            own = self._adapted(_for_plain_columns(inputs, columns))
        if not own:
            raise UsageError(
                f"{source.name}: cannot tell which input of its topic its rows are for; give it the "
                "columns in which they differ, such as model or weight, and a configuration with one plain input"
            )
        names_a_time = _paths(own, _TIMES) - set(_TIMES)
        if untimed := bool(columns and not names_a_time and not columns & _paths(own, ["score", *_TIMES])):
            if any(
                self.config.models[name].recurring_ids for layout in own for name in layout.model or self.config.models
            ):
                raise UsageError(f"{source.name}: with recurring_ids, labels need a time; use --field ts=COLUMN")
            own = [
                with_fields(layout, {"ts": [*layout.fields.get("ts", ["ts"]), Constant(value=default_time)]})
                for layout in own
            ]
        reader = EventReader(self.config, own)
        request = ReadRequest(reader.mappers, _REQUIRED, self.config.limits, self._spelling(own))
        return FilePlan(own, reader, request, untimed)

    def _spelling(self, layouts: Sequence[Layout]) -> Spelling:
        versions = {version for model in self.config.models.values() for version in model.versions}
        formatted = any(layout.time_format for layout in layouts)
        return Spelling(formatted_times=formatted, names={*versions, *self.config.models})

    def _inputs_of(self, source: Source) -> list[Layout]:
        """Those of the topic in the name of the file, or of its folder. With no such name, all must be alike."""
        by_topic = self.config.inputs_by_topic
        names = (source.name, source.argument, table_folder(source.argument))
        named = next((found for name in names if (found := _topics_in(name, by_topic))), [])
        if isinstance(source, TableSource):  # its name is only a number
            named = []
        choices = [list(map(_as_layout, by_topic[topic])) for topic in named or by_topic] or [[Layout()]]
        labels_any_file = any(_has_constant_label(layout) and not _on_value(layout.where) for layout in choices[0])
        if any(own != choices[0] for own in choices) or (labels_any_file and not named):
            raise UsageError(
                f"{source.name}: say which input reads it, with --input TOPIC={source.argument} or the topic in its "
                f"name: one of {', '.join(named or by_topic)}"
            )
        return choices[0]

    def _columns(self, source: Source, layouts: Sequence[Layout]) -> set[str]:
        """Those of the layouts' paths that are in the file. One that leads into a cell must find something there."""
        request = ReadRequest(
            EventReader(self.config, layouts).mappers, [], self.config.limits, self._spelling(layouts)
        )
        with closing(chunks(source, request)) as pieces:
            found = FoundColumns(0, {})
            for chunk in pieces:
                if (found := chunk.found).count:
                    break
        return {
            pick.path.text
            for pick, column in found.columns.items()
            if len(pick.path.steps) == 1 or not found.count or values.present(column).any()
        }

    def _adapted(self, layouts: Sequence[Layout]) -> list[Layout]:
        formatted = {"time_format": self.time_format} if self.time_format else {}
        return [with_fields(layout, self.fields).model_copy(update=formatted) for layout in layouts]


def _topics_in(path: str, topics: Collection[str]) -> list[str]:
    """Less those that are only a part of another: churn-scores.csv is not named for scores."""
    found = [topic for topic in topics if topic.casefold() in Path(path).name.casefold()]
    return [topic for topic in found if not any(topic in other and topic != other for other in found)]


def _as_layout(source: Layout) -> Layout:
    """Without its topic and format."""
    return with_fields(source, {})


def with_fields(layout: Layout, fields: Mapping[str, object]) -> Layout:
    """A layout with the columns that the command line names."""
    settings = {name: getattr(layout, name) for name in Layout.model_fields}
    try:
        return Layout(**settings | {"fields": {**layout.fields, **fields}})
    except ValidationError as error:
        raise UsageError(f"--field {explain(error).removeprefix('fields.')}") from None


def _guesses_labels(layouts: Sequence[Layout], outcomes: set[str]) -> bool:
    """A constant label fits any file, so it must not stand in for these columns of labels, or label these scores."""
    others = [layout for layout in layouts if not _has_constant_label(layout)]
    return len(others) < len(layouts) and bool(outcomes - _paths(layouts, ["label"]) - _paths(others, ["score"]))


def _paths(layouts: Iterable[Layout], fields: Sequence[str]) -> set[str]:
    sources = [source for layout in layouts for name in fields for source in layout.sources(name)]
    sources += [path for layout in layouts if "score" in fields for own in layout.class_paths.values() for path in own]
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
        mapped = {field: own for field, own in layout.values.items() if _paths([layout], [field]) & set(columns)}
        plain = Layout(
            fields={field: [field, own] for field, own in constants.items() if field != "label"}
            | {field: layout.fields[field] for field in mapped if field in layout.fields},
            values=mapped,
            classes=layout.classes,
            class_names=layout.class_names if layout.classes else None,
            labels=layout.labels if layout.classes else _plain_labels(layouts),
            model=layout.model,
            weight=layout.weight,
            lowercase_ids=layout.lowercase_ids,
            change_log=layout.change_log,
            time_format=layout.time_format,
            where={path: own for path, own in layout.where.items() if path in columns},
            unless={path: own for path, own in layout.unless.items() if path in columns},
            delete=layout.delete if all(path in columns for path in layout.delete) else {},
        )
        if by_filters.setdefault(repr((plain.where, plain.unless)), plain) != plain:
            return []
    return list(by_filters.values())


def _plain_labels(layouts: Sequence[Layout]) -> LabelValues:
    """True and false, and the words that the layouts name, unless those differ or could be taken for true or false."""
    given = [layout.labels for layout in layouts if layout.labels != LabelValues()]
    if not given or any(own != given[0] for own in given):
        return LabelValues()
    named = given[0]
    if words([*named.positive, *named.negative, *named.ignored]) & words([True, False]):
        return LabelValues()
    return LabelValues(positive=[True, *named.positive], negative=[False, *named.negative], ignored=named.ignored)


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
