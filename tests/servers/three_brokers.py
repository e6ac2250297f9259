"""Three brokers with replication 3, which can also be reached by SCRAM over a slow link."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress

from tests.servers.broker import Broker, fetch_jars, free_port
from tests.servers.secured import MODULES, PASSWORD

LOGIN = {"mechanism": "SCRAM-SHA-512", "username": "admin", "password": PASSWORD}
REPLICATED = {
    "default.replication.factor": 3,
    "min.insync.replicas": 2,
    "offsets.topic.num.partitions": 3,
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.num.partitions": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    # Leaders move back to a broker soon after it returns.
    "leader.imbalance.check.interval.seconds": 1,
    "broker.session.timeout.ms": 9000,
    "listener.name.slow.sasl.enabled.mechanisms": "SCRAM-SHA-512",
    "listener.name.slow.scram-sha-512.sasl.jaas.config": f"{MODULES}.scram.ScramLoginModule required;",
}


class SlowLink:
    """A TCP proxy on loopback that holds all data back for `delay` seconds, in each direction."""

    def __init__(self, port, delay):
        self._port, self.delay = port, delay
        self.address = f"127.0.0.1:{(own := free_port())}"
        self._closed = threading.Event()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(own)], daemon=True)
        self._thread.start()

    def close(self):
        self._closed.set()
        self._thread.join()

    async def _serve(self, port):
        server = await asyncio.start_server(self._join, "127.0.0.1", port)
        await asyncio.to_thread(self._closed.wait)
        server.close()

    async def _join(self, from_client, to_client):
        with closing(to_client), suppress(OSError, asyncio.CancelledError):
            from_broker, to_broker = await asyncio.open_connection("127.0.0.1", self._port)
            with closing(to_broker):
                await asyncio.gather(self._carry(from_client, to_broker), self._carry(from_broker, to_client))
                await asyncio.sleep(self.delay)

    async def _carry(self, source, sink):
        loop = asyncio.get_running_loop()
        with suppress(OSError):
            while data := await source.read(1 << 16):
                loop.call_later(self.delay, lambda data=data: sink.is_closing() or sink.write(data))
        loop.call_later(self.delay, sink.close)


@contextmanager
def three_brokers():
    """Each has a `link` with a round trip of 220 ms. The controller is a fourth node, so that any broker can stop."""
    fetch_jars()
    users = [f"--add-scram=SCRAM-SHA-512=[name=admin,password={PASSWORD}]"]
    with ExitStack() as stack:
        controller = Broker(settings=REPLICATED | {"process.roles": "controller"}, format_options=users)
        controller.settings["listeners"] = f"CONTROLLER://127.0.0.1:{controller.ports['CONTROLLER']}"
        stack.callback(controller.close)
        brokers = []
        for node in (2, 3, 4):
            broker = Broker(listeners={"SLOW": "SASL_PLAINTEXT"}, settings=REPLICATED, cluster_id=controller.cluster_id)
            stack.callback(broker.close)
            broker.link = stack.enter_context(closing(SlowLink(broker.ports["SLOW"], delay=0.11)))
            broker.settings |= {
                "process.roles": "broker",
                "node.id": node,
                "controller.quorum.voters": controller.settings["controller.quorum.voters"],
                "listeners": f"PLAINTEXT://{broker.address},SLOW://127.0.0.1:{broker.ports['SLOW']}",
                "advertised.listeners": f"PLAINTEXT://{broker.address},SLOW://{broker.link.address}",
            }
            brokers.append(broker)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(Broker.start, [controller, *brokers]))
        yield brokers
