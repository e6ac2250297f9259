"""Asking partitions' leaders for offsets, in one round trip however many brokers there are.

The admin client's own method looks the leaders up each time, and then asks them one after another.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from kafka import errors
from kafka.protocol.consumer import IsolationLevel, ListOffsetsRequest

from monitor.kafka.network import Network
from monitor.kafka.reader import Partition

_CONSUMER = -1  # in place of a fellow broker's id


def list_offsets(
    network: Network, leaders: Mapping[Partition, int], which: int, committed: bool
) -> dict[Partition, int]:
    """All of them or an error. A broker that no longer leads a partition says so."""
    topic_query = ListOffsetsRequest.ListOffsetsTopic
    queries: defaultdict[int, defaultdict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for (topic, number), leader in leaders.items():
        queries[leader][topic].append(topic_query.ListOffsetsPartition(partition_index=number, timestamp=which))
    isolation = (IsolationLevel.READ_COMMITTED if committed else IsolationLevel.READ_UNCOMMITTED).value
    requests = {
        leader: ListOffsetsRequest(
            replica_id=_CONSUMER,
            isolation_level=isolation,
            topics=[topic_query(name=name, partitions=partitions) for name, partitions in topics.items()],
        )
        for leader, topics in queries.items()
    }
    offsets = {}
    for response in network.ask_each(requests):
        for answers in response.topics:
            for answer in answers.partitions:
                partition = Partition(answers.name, answer.partition_index)
                if answer.error_code or answer.offset < 0:
                    raise errors.for_code(answer.error_code or errors.OffsetNotAvailableError.errno)(str(partition))
                offsets[partition] = answer.offset
    return offsets
