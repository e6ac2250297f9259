"""The `kafka` section."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import (
    Field,
    FilePath,
    ImportString,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    StringConstraints,
    field_validator,
    model_validator,
)
from pydantic_settings import NoDecode

from monitor.config.section import Section
from monitor.errors import UsageError

TopicName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9._-]{1,249}$")]
ADDRESS = re.compile(r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(:\d{1,5})?")

PASSWORD_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")

# librdkafka properties for logins, the network and fetch sizes. None of them changes what is read.
CONFLUENT_PREFIXES = (
    "sasl.",
    "ssl.",
    "https.",
    "client.",
    "socket.",
    "reconnect.",
    "connections.",
    "broker.address.",
    "fetch.",
    "queued.",
    "max.partition.fetch.bytes",
    "receive.message.max.bytes",
)


def reveal(secret: SecretStr | None, file: Path | None) -> str | None:
    """A secret that was given in place, or else in a file, less the file's line ending."""
    if file is None:
        return None if secret is None else secret.get_secret_value()
    try:
        return file.read_text(encoding="utf-8").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"kafka: cannot read {file} as text ({type(error).__name__})") from None


class Tls(Section):
    """Brokers' certificates are always verified."""

    ca_file: FilePath | None = None
    """PEM authorities to trust in place of the system's."""
    cert_file: FilePath | None = None
    """The PEM client certificate, for mutual TLS."""
    key_file: FilePath | None = None
    key_password: SecretStr | None = None
    key_password_file: FilePath | None = None
    verify_hostname: bool = True

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.cert_file is None) != (self.key_file is None):
            raise ValueError("give both cert_file and key_file, or neither")
        if self.key_password and self.key_password_file:
            raise ValueError("give key_password or key_password_file, not both")
        return self

    def reveal_key_password(self) -> str | None:
        return reveal(self.key_password, self.key_password_file)


class Sasl(Section):
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "GSSAPI", "AWS_MSK_IAM"]
    username: str | None = None
    password: SecretStr | None = None
    password_file: FilePath | None = None
    token_provider: ImportString[Callable[[], tuple[str, float]]] | None = None
    """For OAUTHBEARER: `module:function`. It returns a token, and its expiry in seconds since the epoch."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.password and self.password_file:
            raise ValueError("give password or password_file, not both")
        has_password = self.password or self.password_file
        if self.mechanism in PASSWORD_MECHANISMS and not (self.username and has_password):
            raise ValueError(f"{self.mechanism} needs a username, and a password or password_file")
        if (self.mechanism == "OAUTHBEARER") != (self.token_provider is not None):
            raise ValueError("OAUTHBEARER needs a token_provider, and no other mechanism takes one")
        return self

    def reveal_password(self) -> str | None:
        return reveal(self.password, self.password_file)


class KafkaPythonOptions(Section):
    """kafka-python's own options, as far as they cannot change what is read or written."""

    client_id: str | None = None
    client_rack: str | None = None
    client_dns_lookup: Literal["use_all_dns_ips", "resolve_canonical_bootstrap_servers_only"] | None = None
    proxy_url: SecretStr | None = None
    sasl_kerberos_name: str | None = None
    sasl_kerberos_service_name: str | None = None
    sasl_kerberos_domain_name: str | None = None
    connections_max_idle_ms: Annotated[int, Field(gt=30_000)] | None = None
    metadata_max_age_ms: PositiveInt | None = None
    reconnect_backoff_ms: PositiveInt | None = None
    reconnect_backoff_max_ms: PositiveInt | None = None
    receive_buffer_bytes: PositiveInt | None = None
    send_buffer_bytes: PositiveInt | None = None
    fetch_min_bytes: NonNegativeInt | None = None
    fetch_max_bytes: PositiveInt | None = None
    fetch_max_wait_ms: Annotated[int, Field(ge=0, lt=30_000)] | None = None
    max_partition_fetch_bytes: PositiveInt | None = None
    max_request_size: PositiveInt | None = None


class KafkaConfig(Section):
    brokers: Annotated[list[str], NoDecode] = Field(default=["localhost:9092"], min_length=1)
    client: Literal["auto", "confluent-kafka", "kafka-python"] = "auto"
    """Which library reads, and writes for `send`. `auto` takes confluent-kafka if it is installed and can log in."""
    group: str = "threshold-monitor"
    """Offsets are committed to this group so that lag tools work. They are never read back."""
    thresholds_topic: TopicName = "thresholds"
    alerts_topic: TopicName | None = None
    """Defaults to `thresholds_topic` plus `-alerts`."""
    control_topic: TopicName | None = None
    """Carries people's commands. Defaults to `thresholds_topic` plus `-control`."""
    history_topic: TopicName | None = None
    """Keeps every change of a threshold. Defaults to `thresholds_topic` plus `-history`."""
    dead_letter_topic: TopicName | None = None
    """If set, rejected messages are copied there, with their reasons in headers."""
    timeout_seconds: Annotated[PositiveFloat, Field(le=25)] = 2.5
    """How long a broker may take to answer before it counts as down."""
    tls: Tls | None = None
    """`true` is TLS with the system's authorities."""
    sasl: Sasl | None = None
    kafka_python_options: KafkaPythonOptions = KafkaPythonOptions()
    confluent_options: dict[str, SecretStr | bool] = Field(default_factory=dict)
    """librdkafka properties. Underscores in a name stand for dots, so that variables can spell it."""

    @property
    def alerts_topic_name(self) -> str:
        return self.alerts_topic or f"{self.thresholds_topic}-alerts"

    @property
    def control_topic_name(self) -> str:
        return self.control_topic or f"{self.thresholds_topic}-control"

    @property
    def history_topic_name(self) -> str:
        return self.history_topic or f"{self.thresholds_topic}-history"

    @field_validator("brokers")
    @classmethod
    def _are_addresses(cls, brokers: list[str]) -> list[str]:
        if not all(map(ADDRESS.fullmatch, brokers)):
            raise ValueError("write each broker as HOST:PORT, with no scheme")
        return brokers

    @field_validator("brokers", mode="before")
    @classmethod
    def _brokers_may_be_one_text(cls, value: object) -> object:
        if isinstance(value, str):
            return json.loads(value) if value.startswith("[") else [broker.strip() for broker in value.split(",")]
        return value

    @field_validator("tls", mode="before")
    @classmethod
    def _tls_may_be_a_switch(cls, value: object) -> object:
        if isinstance(value, bool | str):
            return {"true": {}, "false": None}.get(str(value).lower(), value)
        return value

    @field_validator("confluent_options")
    @classmethod
    def _keep_the_guarantees(cls, options: dict[str, SecretStr | bool]) -> dict[str, SecretStr | bool]:
        options = {name.replace("_", "."): value for name, value in options.items()}
        for name in options:
            if not name.startswith(CONFLUENT_PREFIXES):
                raise ValueError(f"{name} may not be set; names must begin {', '.join(CONFLUENT_PREFIXES)}")
        return options

    @model_validator(mode="after")
    def _iam_has_tls(self) -> Self:
        if self.sasl and self.sasl.mechanism == "AWS_MSK_IAM" and not self.tls:
            raise ValueError("AWS_MSK_IAM needs `tls: true`")
        return self

    @property
    def security_protocol(self) -> str:
        if self.sasl:
            return "SASL_SSL" if self.tls else "SASL_PLAINTEXT"
        return "SSL" if self.tls else "PLAINTEXT"
