"""The whole configuration file."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, ByteSize, Field, field_validator, model_validator
from pydantic_settings import BaseSettings, InitSettingsSource, PydanticBaseSettingsSource, SettingsConfigDict

from monitor.config.cluster import ClusterConfig
from monitor.config.duration import Duration
from monitor.config.inputs import FIELDS, InputConfig
from monitor.config.kafka import KafkaConfig
from monitor.config.model import ModelConfig
from monitor.config.registry import RegistryConfig
from monitor.config.schedule import trigger
from monitor.config.section import Section
from monitor.config.variables import DELIMITER, PREFIX, overridden


def _host_and_port(listen: str) -> str:
    host, _, port = listen.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 65536):
        raise ValueError(f"{listen!r} is not HOST:PORT, like 127.0.0.1:9464")
    return listen


class HttpConfig(Section):
    listen: Annotated[str, AfterValidator(_host_and_port)] = "127.0.0.1:9464"


class LogConfig(Section):
    format: Literal["plain", "json"] = "plain"
    level: Literal["debug", "info", "warning", "error"] = "info"


class Limits(Section):
    """Set above real use. They keep one faulty producer from taking the monitor down."""

    message_bytes: Annotated[int, Field(gt=0)] = 1 << 20
    message_rows: Annotated[int, Field(gt=0)] = 50_000
    """Rows in one message."""
    text_length: Annotated[int, Field(gt=0)] = 512
    """Characters in an id, a version or a segment value."""
    versions: Annotated[int, Field(gt=0, le=1000)] = 200
    """Versions of one model held at once. One more takes the place of a smaller one, or is rejected."""
    segment_values: Annotated[int, Field(gt=0)] = 1000
    """Values of one segment field in one version. Further values fold into `other`."""
    recurrences: Annotated[int, Field(gt=0)] = 2500
    """With `recurring_ids`: predictions of one id held at once. Further ones are rejected."""
    waiting_labels: Annotated[int, Field(gt=0)] = 10_000_000
    """Past it, only the partitions that hold now back are read. No label is dropped."""
    open_transaction: Duration = Duration("30s")
    """How long a transaction on an input may stay open before the records behind it count as unread."""
    memory: Annotated[ByteSize, Field(gt=0)] | None = None
    """For the rows' index and the running counts, like 4GiB. Defaults to most of what the machine or container has."""
    series: Annotated[int, Field(gt=0, le=40_000)] = 5000
    """Series of one model. Past it, new segment values fold into `other`."""


class Config(Section, BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_nested_delimiter=DELIMITER)

    models: Annotated[dict[str, ModelConfig], Field(min_length=1)]
    inputs: list[InputConfig] = []
    kafka: KafkaConfig = KafkaConfig()
    schema_registry: RegistryConfig | None = None
    """For inputs with `format: registry`."""
    cluster: ClusterConfig | None = None
    """With it, any number of `run` processes share the work."""
    http: HttpConfig = HttpConfig()
    log: LogConfig = LogConfig()
    limits: Limits = Limits()
    state_dir: Path = Path("state")
    sweep_every: str = "30s"
    """A duration, or five cron fields in UTC."""
    checkpoint_every: str = "10s"
    """Likewise."""

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        given = {"inputs": [], **init_settings()}  # so that variables can number the inputs of a file that has none
        return (InitSettingsSource(settings_cls, overridden(given, env_settings())),)

    @property
    def segments(self) -> list[str]:
        """The segment fields of all models."""
        return list(dict.fromkeys(field for model in self.models.values() for field in model.segments))

    @property
    def inputs_by_topic(self) -> dict[str, list[InputConfig]]:
        return {source.topic: [own for own in self.inputs if own.topic == source.topic] for source in self.inputs}

    def models_of(self, topic: str) -> set[str]:
        """The models that a topic's messages may be about."""
        sources = [source for source in self.inputs if source.topic == topic]
        return {name for source in sources for name in source.classes or source.model or self.models}

    @field_validator("sweep_every", "checkpoint_every")
    @classmethod
    def _is_a_schedule(cls, schedule: str) -> str:
        trigger(schedule)
        return schedule

    @model_validator(mode="after")
    def _inputs_name_what_exists(self) -> Self:
        known = [*FIELDS, *self.segments]
        kafka = self.kafka
        outputs = [kafka.thresholds_topic, kafka.alerts_topic_name, kafka.dead_letter_topic]
        for key, topic in (("control_topic", kafka.control_topic_name), ("history_topic", kafka.history_topic_name)):
            if topic in outputs:
                raise ValueError(f"kafka.{key}: {topic} has another use; choose another")
            outputs.append(topic)
        for number, source in enumerate(self.inputs):
            for field in source.fields.keys() - known:
                raise ValueError(f"inputs.{number}.fields.{field}: unknown field; use one of {', '.join(known)}")
            for name in set(source.model) - self.models.keys():
                raise ValueError(f"inputs.{number}.model: {name} is not under models")
            for name in set(source.classes) - self.models.keys():
                raise ValueError(f"inputs.{number}.classes: {name} is not under models")
            if source.topic in outputs:
                raise ValueError(f"inputs.{number}.topic: the daemon itself writes to {source.topic}; choose another")
            if source.format == "registry" and self.schema_registry is None:
                raise ValueError(
                    f"inputs.{number}.format: it needs schema_registry, like {{url: http://registry:8081}}"
                )
            for other in self.inputs_by_topic[source.topic] if source.protobuf else ():
                if other.protobuf != source.protobuf or other.format == "registry":
                    raise ValueError(f"inputs.{number}.protobuf: give each input of its topic the same, and no format")
            if source in self.inputs[:number]:
                raise ValueError(f"inputs.{number}: {source.topic} is listed twice; remove the repeat")
        return self
