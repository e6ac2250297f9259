"""What reaches the alerts topic when sends fail."""

import json

from monitor.config.kafka import KafkaConfig
from monitor.kafka.publisher import AlertPublisher, PublishingTotals
from monitor.kafka.reader import UnavailableError
from simulations.incidents import Run, Story, step


class DoubtfulCluster:
    """While it is down, what is sent arrives and is not confirmed."""

    def __init__(self):
        self.down, self.arrived = True, []

    def ensure_topic(self, name, *, compacted):
        assert (name, compacted) == ("thresholds-alerts", False)

    def send(self, topic, messages):
        sent = [json.loads(message.value) for message in messages]
        self.arrived += [message["state"] for message in sent if message["name"] == "recall_drop"]
        if self.down:
            raise UnavailableError("no confirmation in time")


def test_an_unconfirmed_alert_is_sent_again_and_then_resolved_though_it_ended_meanwhile():
    run, cluster = Run(Story(12, recall=step(6, 0.8, 0.6, until=8))).drain(8), DoubtfulCluster()
    publisher = AlertPublisher(KafkaConfig(), cluster, run.engine, totals := PublishingTotals())
    assert not publisher.publish()
    assert (totals.failures, run.engine.announcements.told) == (1, {})
    assert run.drain().firing == {}
    cluster.down = False
    assert [publisher.publish() for _ in range(3)] == [True, True, False]
    assert cluster.arrived == ["firing", "firing", "resolved"]
