"""The `kafka` section in kafka-python's terms, and a trial login that says why a broker cannot be used."""

import logging
import ssl
import time
from collections.abc import Callable
from contextlib import closing
from typing import Any

from kafka import errors
from kafka.net.sasl.oauth import AbstractTokenProvider
from pydantic import SecretStr

from monitor.config.kafka import KafkaConfig, Tls
from monitor.errors import MonitorError, UsageError
from monitor.kafka.network import MOST_WAITS, Network, NetworkClient
from monitor.kafka.reader import RefusedError, UnavailableError

log = logging.getLogger(__name__)

CLIENT_ID = "threshold-monitor"
LOGIN_ADVICE = "check kafka.sasl"
TLS_ADVICE = "check kafka.tls"
ACL_ADVICE = "grant the ACLs listed in docs/kafka.md"
LISTENER_ADVICE = "if the broker is up, check that kafka.tls and kafka.sasl match its listener"

_REFUSED_LOGINS = (
    errors.SaslAuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
)
# What comes of a setting of ours, a topic's or a broker's.
_REFUSED_REQUESTS = (
    errors.IncompatibleBrokerVersion,
    errors.InconsistentGroupProtocolError,
    errors.InvalidCommitOffsetSizeError,
    errors.InvalidConfigurationError,
    errors.InvalidGroupIdError,
    errors.InvalidPartitionsError,
    errors.InvalidRecordError,
    errors.InvalidRequestError,
    errors.InvalidSessionTimeoutError,
    errors.InvalidTimestampError,
    errors.InvalidTopicError,
    errors.InvalidTransactionTimeoutError,
    errors.KafkaConfigurationError,
    errors.MessageSizeTooLargeError,
    errors.OffsetMetadataTooLargeError,
    errors.PolicyViolationError,
    errors.RecordListTooLargeError,
    errors.UnrecognizedBrokerVersion,
    errors.UnsupportedCodecError,
    errors.UnsupportedCompressionTypeError,
    errors.UnsupportedForMessageFormatError,
    errors.UnsupportedVersionError,
)


class HungUpError(RefusedError):
    """A broker closed the connection in mid-login.

    That is how most refusals look, as kafka-python drops a reply that arrives together with the close.
    """


def library_log(name: str) -> logging.Logger:
    """A client library's logger, silent unless we are debugging.

    The libraries log an error for each retry. They never get DEBUG, where kafka-python logs passwords.
    """
    logger = logging.getLogger(name)
    logger.setLevel(logging.INFO if log.isEnabledFor(logging.DEBUG) else logging.CRITICAL)
    return logger


def fetch_token(provider: Callable[[], tuple[str, float]]) -> tuple[str, float]:
    """Call a token provider. What it raises may quote a secret, so only the type is passed on."""
    try:
        token, expiry = provider()
        return token, float(expiry)
    except Exception as error:
        raise UnavailableError(f"kafka.sasl.token_provider failed with {type(error).__name__}") from None


class TokenProvider(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, provider: Callable[[], tuple[str, float]]) -> None:
        self._provider = provider

    def token(self) -> str:
        return fetch_token(self._provider)[0]


def tls_context(tls: Tls) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = tls.verify_hostname
    try:
        if tls.ca_file:
            context.load_verify_locations(tls.ca_file)
        else:
            context.load_default_certs()
    except OSError as error:
        raise UsageError(f"kafka.tls.ca_file: no PEM certificate read from {tls.ca_file}: {error}") from None
    try:
        if tls.cert_file:
            # With no password at all, OpenSSL would prompt for one.
            context.load_cert_chain(tls.cert_file, tls.key_file, tls.reveal_key_password() or "")
    except OSError as error:
        raise UsageError(
            f"kafka.tls: cannot load {tls.cert_file} with {tls.key_file}; they must be a PEM pair, "
            f"and key_password must open the key: {error}"
        ) from None
    return context


def shared_settings(config: KafkaConfig) -> dict[str, Any]:
    """What every kafka-python client takes. It holds secrets in the clear."""
    settings: dict[str, Any] = {
        "bootstrap_servers": config.brokers,
        "client_id": CLIENT_ID,
        "reconnect_backoff_max_ms": 1000,
        "security_protocol": config.security_protocol,
    }
    if config.tls:
        settings["ssl_context"] = tls_context(config.tls)
    if sasl := config.sasl:
        settings["sasl_mechanism"] = sasl.mechanism
        settings["sasl_plain_username"] = sasl.username
        settings["sasl_plain_password"] = sasl.reveal_password()
        if sasl.token_provider:
            settings["sasl_oauth_token_provider"] = TokenProvider(sasl.token_provider)
    for name, value in config.kafka_python_options:
        if value is not None:
            settings[name] = value.get_secret_value() if isinstance(value, SecretStr) else value
    return settings


def explain(error: BaseException, doing: str) -> MonitorError:
    """Sort a failure of kafka-python's by whether asking again can help. It can, unless it is known not to.

    The library's own `retriable` is no guide: it denies that of much that a broker's restart causes.
    """
    if isinstance(error, MonitorError):
        return error
    for cause in (error.__context__, *error.args):
        # A connection that was only cut short gives a subclass of SSLError.
        if type(cause) in (ssl.SSLError, ssl.SSLCertVerificationError):
            return RefusedError(f"cannot {doing}: TLS failed: {cause}; {TLS_ADVICE}")
    # The producer wraps its first refusal in a plain KafkaError.
    if isinstance(error, errors.AuthorizationError) or "AuthorizationFailedError" in str(error):
        return RefusedError(f"cannot {doing}: {error}; {ACL_ADVICE}")
    if isinstance(error, _REFUSED_LOGINS):
        return RefusedError(f"cannot {doing}: the login was refused: {error}; {LOGIN_ADVICE}")
    if any(isinstance(error, kind) or kind.__name__ in str(error) for kind in _REFUSED_REQUESTS):
        return RefusedError(f"cannot {doing}: {error}")
    return UnavailableError(f"cannot {doing}: {str(error) or 'no answer'}")


def explain_login(connection: Any, address: str) -> MonitorError:
    """Why a connection did not become ready."""
    error = connection.init_future.exception or TimeoutError("no answer")
    failure = explain(error, f"connect to Kafka at {address}")
    if isinstance(error, errors.InvalidReceiveError):  # a TLS alert, read as Kafka's own protocol
        return RefusedError(f"{failure}; {LISTENER_ADVICE}")
    if isinstance(failure, UnavailableError):  # a listener of another kind may hang up, or just not answer
        if (
            isinstance(error, errors.KafkaConnectionError)
            and connection.sasl_enabled
            and connection.broker_version_data is not None
        ):
            return HungUpError(f"Kafka at {address} refused the login, and hung up; {LOGIN_ADVICE}")
        return UnavailableError(f"{failure}; {LISTENER_ADVICE}")
    return failure


def find_broker(settings: dict[str, Any], timeout: float) -> str:
    """Log in to all bootstrap brokers at once, and return the address of the first that lets us in.

    kafka-python's clients retry a refused login until they time out, and then report only the timeout.
    """
    asked_at, network = time.monotonic(), Network(timeout, settings)
    with closing(network.selector), closing(network):
        connections = {}
        for broker in network.cluster.bootstrap_brokers():
            host = f"[{broker.host}]" if ":" in broker.host else broker.host
            connection = network.get_connection(
                broker.node_id, MOST_WAITS * timeout * 1000, refresh_metadata_on_err=False
            )
            connections[f"{host}:{broker.port}"] = connection
        while not network.overdue(asked_at) and not all(c.init_future.failed() for c in connections.values()):
            network.selector.poll(timeout_ms=20)
            for address, connection in connections.items():
                if connection.init_future.succeeded():
                    return address
        failures = [explain_login(connection, address) for address, connection in connections.items()]
    raise next((failure for failure in failures if isinstance(failure, RefusedError)), failures[0])


def open_client(kind: Any, config: KafkaConfig, *, tuning: dict[str, Any] | None = None, **fixed: Any) -> Any:
    """Connect a kafka-python client, and give it a `network`. The user's options override `tuning`, but not `fixed`."""
    library_log("kafka")
    settings, started = shared_settings(config), time.monotonic()
    try:
        address = find_broker(settings, config.timeout_seconds)
    except HungUpError:  # A broker that is going down hangs up too, but does not get that far again.
        address = find_broker(settings, config.timeout_seconds)
    login_seconds = time.monotonic() - started
    settings |= {
        "bootstrap_servers": [address],
        "bootstrap_timeout_ms": (2 * login_seconds + config.timeout_seconds) * 1000,
    }
    accepted = {name: value for name, value in settings.items() if name in kind.DEFAULT_CONFIG}
    networks: list[Network] = []

    def open_network(**network_settings: Any) -> Any:
        networks.append(network := Network(config.timeout_seconds, network_settings))
        return NetworkClient(network.selector, network)

    try:
        client = kind(**{**(tuning or {}), **accepted, **fixed}, kafka_client=open_network)
    except errors.KafkaError as error:
        for network in networks:  # A constructor that fails leaves its I/O thread running.
            network.close()
            network.selector.close()
        failure = explain(error, f"connect to Kafka at {address}")
        raise type(failure)(f"{failure}; {LISTENER_ADVICE}") from None
    (client.network,) = networks
    return client
