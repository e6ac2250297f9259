"""The output topics, as only the latest decider may write to them."""

from collections.abc import Sequence

from monitor.cluster.transactions import Transactor, Write
from monitor.config.kafka import KafkaConfig
from monitor.errors import MonitorError
from monitor.kafka.outputs import Outputs
from monitor.kafka.reader import UnavailableError
from monitor.kafka.writer import Outgoing


class FencedOutputs(Outputs):
    """Making one fences every earlier decider, so what is then read from the topics is final.

    After a send fails it sends nothing more: another decider may have used those sequence numbers since.
    """

    def __init__(self, config: KafkaConfig, transactional_id: str) -> None:
        self._transactor = Transactor(config, transactional_id)
        self.spent = False
        super().__init__(config)

    def _deliver(self, topic: str, messages: Sequence[Outgoing]) -> None:
        if self.spent:
            raise UnavailableError(f"cannot write to {topic}: an earlier write is in doubt")
        self.write([Write(topic, None, message.key, message.value) for message in messages])

    def write(self, writes: Sequence[Write]) -> None:
        try:
            self._transactor.write(writes)
        except MonitorError:
            self.spent = True
            raise

    def close(self) -> None:
        self._transactor.close()
        super().close()
