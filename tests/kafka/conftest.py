from contextlib import ExitStack, closing

import pytest

from monitor.config.kafka import KafkaConfig
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.connect import open_reader


@pytest.fixture(params=["confluent-kafka", "kafka-python"])
def client(request):
    return request.param


@pytest.fixture
def closed_after():
    """Wraps something that must be closed when the test ends."""
    with ExitStack() as stack:
        yield lambda thing: stack.enter_context(closing(thing))


@pytest.fixture
def reader(broker, client, closed_after):
    return closed_after(open_reader(KafkaConfig(brokers=[broker.address], client=client)))


@pytest.fixture
def cluster(broker, closed_after):
    return closed_after(KafkaAdmin(KafkaConfig(brokers=[broker.address])))
