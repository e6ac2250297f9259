"""The `inputs` section: where messages come from, and where their fields are."""

from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from monitor.config.kafka import TopicName
from monitor.config.paths import FieldPath, key_step
from monitor.config.section import Section
from monitor.config.times import check_time_format
from monitor.config.words import word

FIELDS = (
    "id",
    "score",
    "label",
    "ts",
    "label_ts",
    "model",
    "version",
    "flagged",
    "observable",
    "weight",
    "amount",
)

Scalar = bool | int | float | str | None


class Constant(Section):
    """The same value for every row."""

    value: Scalar


def class_field(name: str) -> str:
    """The field that holds one class's score, beside those in FIELDS."""
    return f"score of {name}"


def _listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Names = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=str | list[str])]
Values = Annotated[list[Scalar], BeforeValidator(_listed, json_schema_input_type=Scalar | list[Scalar])]
Sources = Annotated[
    list[str | Constant], BeforeValidator(_listed, json_schema_input_type=str | Constant | list[str | Constant])
]


class LabelValues(Section):
    """Once `positive` or `negative` is given, any value that is not listed is rejected."""

    positive: Values = []
    negative: Values = []
    ignored: Values = []
    """Values that are no verdict yet, like pending. `null` stands for no value."""

    @property
    def are_named(self) -> bool:
        """Otherwise a label is true or false."""
        return bool(self.positive or self.negative)

    @model_validator(mode="after")
    def _each_value_has_one_meaning(self) -> Self:
        for (first, ones), (second, others) in combinations(self, 2):
            for shared in set(map(word, ones)) & set(map(word, others)):
                raise ValueError(f"{second}: {shared!r} is also under {first}; keep one")
        return self


class Layout(Section):
    """How to read a message or a file's row."""

    fields: dict[str, Sources] = {}
    """The path of each field that is not at the top level under its own name, or a constant like `{value: 1}`.
    Of a list of these, the first that has a value is taken."""
    model: Names = []
    """The model, or models, of the messages that name none."""
    where: dict[str, Values] = {}
    """Read only the messages in which every one of these paths has one of its values."""
    unless: dict[str, Values] = {}
    """Leave out the messages in which any of these paths has one of its values."""
    delete: dict[str, Values] = {}
    """A message in which every one of these paths has one of its values retracts its id's label."""
    tombstones: Literal["reject", "skip", "delete"] | None = None
    """What a record with no value is. Defaults to `skip` if `delete` is given, and else to `reject`."""
    change_log: bool | None = None
    """Of an id's labels with one time, the last in the topic wins. Defaults to true if the input has deletes."""
    lowercase_ids: bool = False
    """Read ids in lower case, so that upper-case UUIDs match lower-case ones."""
    time_format: Annotated[str, AfterValidator(check_time_format)] | None = None
    """For times that are not RFC 3339 or an epoch: strptime codes, `days` since 1970, or `spreadsheet` days."""
    labels: LabelValues = LabelValues()
    """The values of `label`, if they are not 0 and 1, true and false, or yes and no."""
    score_class: int | str | None = None
    """The index or name of the class to watch, when `score` is a vector."""
    class_names: list[str] | str | None = None
    """The names of the vector's classes in order, or the path of that list."""
    classes: list[str] = []
    """A model for each: its score is that member of `score`, and it is positive if the label is it, or a list that
    has it."""
    values: dict[Literal["observable", "flagged", "weight"], dict[Scalar, bool | float]] = {}
    """What a field's values mean, like `observable: {block: false, allow: true}`. Any other value is rejected."""
    number_rows: bool = False
    """A message has one id for all its rows, which then get the ids ID:0, ID:1 and so on."""
    weight: Annotated[float, Field(ge=0)] | None = None
    """The weight of the rows that give none."""

    def sources(self, field: str) -> list[FieldPath | Constant]:
        """Where to look for a field, in order."""
        given = [FieldPath.parse(own) if isinstance(own, str) else own for own in self.fields.get(field, [])]
        fallback = [Constant(value=self.weight)] if field == "weight" and self.weight is not None else []
        return [*(given or [FieldPath.of_key(field)]), *fallback]

    @property
    def class_paths(self) -> dict[str, list[FieldPath]]:
        """Where each class's score is, if `score` is an object."""
        paths = [own.text for own in self.sources("score") if isinstance(own, FieldPath)]
        return {name: [FieldPath.parse(path + key_step(name)) for path in paths] for name in self.classes}

    @model_validator(mode="after")
    def _values_have_one_meaning_that_fits(self) -> Self:
        for field, meanings in self.values.items():
            if len(set(map(word, meanings))) < len(meanings):
                raise ValueError(f"values.{field}: a value is listed twice, in two spellings; keep one")
            for value, meaning in meanings.items():
                if isinstance(meaning, bool) == (field == "weight") or meaning < 0:
                    need = "a number, 0 or more" if field == "weight" else "true or false"
                    raise ValueError(f"values.{field}.{value}: give {need}")
        return self

    @model_validator(mode="after")
    def _classes_stand_alone(self) -> Self:
        others = {"model": self.model, "fields.model": "model" in self.fields, "labels.positive": self.labels.positive}
        for key, given in (others | {"score_class": self.score_class is not None}).items():
            if self.classes and given:
                raise ValueError(f"{key}: classes takes its place; remove one")
        if len(set(map(word, self.classes))) < len(self.classes):
            raise ValueError("classes: a class is listed twice")
        if isinstance(self.class_names, list):
            for name in set(self.classes) - set(self.class_names):
                raise ValueError(f"classes: {name} is not among class_names")
        return self

    @model_validator(mode="after")
    def _paths_are_sound(self) -> Self:
        for field, sources in self.fields.items():
            for source in sources:
                if isinstance(source, str):
                    _parse(f"fields.{field}", source)
        about_messages: Mapping[str, Mapping[str, object] | list[str]] = {
            "where": self.where,
            "unless": self.unless,
            "delete": self.delete,
            "class_names": [self.class_names] if isinstance(self.class_names, str) else [],
        }
        for key, paths in about_messages.items():
            for path in paths:
                if _parse(key, path).has_rows:
                    raise ValueError(f"{key}: it is about whole messages, so {path!r} cannot name rows")
        return self

    @model_validator(mode="after")
    def _the_class_is_among_the_names(self) -> Self:
        names, wanted = self.class_names, self.score_class
        if names is not None and wanted is None and not self.classes:
            raise ValueError("score_class: class_names needs it; name the class to watch")
        if isinstance(names, list) and isinstance(wanted, str) and wanted not in names:
            raise ValueError(f"score_class: {wanted} is not among class_names")
        return self


class ProtobufConfig(Section):
    descriptor_set: Path
    """The file that `protoc --include_imports --descriptor_set_out` writes."""
    message: str
    """The type's full name, like shop.Scored."""


class InputConfig(Layout):
    topic: TopicName
    format: Literal["json", "registry"] = "json"
    """`registry` also reads Avro and JSON that are framed for Schema Registry."""
    protobuf: ProtobufConfig | None = None
    """The topic's values are Protobuf, bare or framed for Schema Registry."""


def _parse(key: str, path: str) -> FieldPath:
    try:
        return FieldPath.parse(path)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
