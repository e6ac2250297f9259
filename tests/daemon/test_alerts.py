"""Alerts through the real daemon and broker."""

import random
import signal

from tests.oracle import DAY, HOUR, T0, millis
from tests.servers.topics import eventually

MODEL = {"threshold": 0.5, "horizon": "1d", "windows": ["7d"], "bucket": "1h"}


def cases(first_day, last_day, recall):
    rng, messages = random.Random(first_day), []
    for ts in range(T0 + first_day * DAY, T0 + last_day * DAY, HOUR // 25):
        positive = rng.random() < 0.5
        flagged = rng.random() < (recall if positive else 0.1)
        messages.append({"id": ts, "ts": ts, "score": (flagged + rng.random()) / 2, "label": int(positive)})
    return messages


def test_a_drop_is_published_once_outlives_a_restart_and_resolves(daemons, topics):
    topic = topics.create()
    backlog = [*cases(0, 10, 0.8), *cases(10, 12, 0.5), *cases(12, 22, 0.8), *cases(22, 34, 0.5)]
    topics.produce(topic, backlog)
    daemon = daemons(topic, model=MODEL).start()

    def published():
        return [message for message in daemon.published("-alerts") if message["name"] == "recall_drop"]

    def recall_drops(report):
        """Without the advice, which follows the recommendation."""
        alerts = [alert for alert in report["alerts"] if alert["name"] == "recall_drop"]
        return [alert | {"summary": alert["summary"].partition("; ")[0]} for alert in alerts]

    # The first drop came and went within the backlog, and no window still holds a day from before the second.
    (alert,) = recall_drops(daemon.report_after(2 * len(backlog)))
    (fired,) = eventually(published)
    assert (fired["type"], fired["state"], fired["model"], fired["segment"]) == ("alert", "firing", "m", None)
    assert millis(fired["at"]) >= backlog[-1]["ts"]
    assert abs(millis(fired["since"]) - (T0 + 22 * DAY)) <= DAY
    assert fired["from"] > 0.75 > 0.55 > fired["to"]

    assert daemon.stop() == 0
    assert recall_drops(daemon.start().report_after(2 * len(backlog))) == [alert]
    assert daemon.metric("alert", name="recall_drop") == 1

    topics.produce(topic, cases(34, 37, 0.8))
    eventually(lambda: published()[-1]["state"] == "resolved")
    topics.produce(topic, cases(37, 40, 0.5))
    eventually(lambda: published()[-1]["state"] == "firing")

    daemon.configure(models={"m": MODEL | {"alerts": {"baseline_since": published()[-1]["at"]}}})
    daemon.process.send_signal(signal.SIGHUP)
    daemon.report(lambda report: not recall_drops(report))
    assert [message["state"] for message in published()] == ["firing", "resolved", "firing", "resolved"]
    assert daemon.metric("alert", name="recall_drop") == 0
