"""One kafka-python client's connections to the brokers, and how long to wait on them."""

import time
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from kafka import errors
from kafka.net import KafkaConnectionManager, KafkaNetClient, NetworkSelector

T = TypeVar("T")

MOST_WAITS = 10  # so that logins which keep failing cannot put a time limit off for ever


class Network(KafkaConnectionManager):  # type: ignore[misc]
    """A login takes up to eight round trips, and one request may need several logins.

    So the time limit is for each answer, and starts again with every step of a login.
    """

    def __init__(self, timeout: float, settings: Mapping[str, Any]) -> None:
        self.selector = NetworkSelector(**settings)
        super().__init__(self.selector, **settings)
        self._timeout = timeout
        self._logins: dict[Any, Any] = {}  # each broker's latest connection
        self._logged_in_at = 0.0

    def get_connection(self, node_id: Any, *args: Any, **options: Any) -> Any:
        try:
            connection = super().get_connection(node_id, *args, **options)
        except errors.UnknownBrokerIdError:  # It was down when the brokers were last listed.
            self.cluster.request_update()
            raise errors.NodeNotReadyError(f"broker {node_id} is not listed") from None
        if self._logins.get(node_id) is not connection:
            self._logins[node_id] = connection
            connection.init_future.add_callback(self._note_login)
        return connection

    def overdue(self, asked_at: float) -> bool:
        """Whether to give up on what was asked at this monotonic time."""
        transports = [each.transport for each in list(self._logins.values()) if each.initializing]
        heard_at = max(asked_at, self._logged_in_at, *(each.last_read for each in transports if each))
        return time.monotonic() >= min(heard_at + self._timeout, asked_at + MOST_WAITS * self._timeout)

    def wait(self, attempt: Callable[..., T], *arguments: Any) -> T:
        """Repeat a call that times out, until it is overdue."""
        asked_at = time.monotonic()
        while True:
            try:
                return attempt(*arguments)
            except (TimeoutError, errors.KafkaTimeoutError):
                if self.overdue(asked_at):
                    raise

    def ask_each(self, requests: Mapping[int, Any]) -> list[Any]:
        """Send each broker its request, all at once, and return their responses."""

        async def ask() -> list[Any]:
            sent = [self.send(request, node_id=broker) for broker, request in requests.items()]
            return [await response for response in sent]

        responses: list[Any] = self.run(ask)
        return responses

    def _note_login(self, _: object) -> None:
        self._logged_in_at = time.monotonic()


class NetworkClient(KafkaNetClient):  # type: ignore[misc]
    def await_ready(self, *args: Any, **options: Any) -> bool:
        """False for a broker that is down. If it raises, the producer drops the request, and its transaction hangs."""
        try:
            return bool(super().await_ready(*args, **options))
        except errors.KafkaConnectionError:
            return False
