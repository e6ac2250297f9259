"""The page of daemons that read Kafka, while things stop and start."""

import json
import shlex
import subprocess
from contextlib import closing

import pytest

from tests.oracle import DAY, T0, millis
from tests.servers.daemon import COMMAND
from tests.servers.replicas import Replicas
from tests.streams import MODEL, calibrated, in_time_order

PREDICTIONS, LABELS = calibrated(8000, days=8)
MESSAGES = in_time_order(PREDICTIONS, LABELS)


def history_shown(tab, expect, daemon):
    page = tab.open(f"http://{daemon.listen}", "time")
    expect(page.get_by_role("banner")).to_contain_text("Live,")
    traces = json.dumps(tab.figure("Precision and recall over time")["data"])
    return json.loads(traces, parse_float=lambda text: round(float(text), 9)), page.get_by_role("row").all_inner_texts()


@pytest.mark.parametrize("kind", ["single", "cluster"])
def test_history_is_true_and_outlasts_the_process(kind, tab, expect, topics, broker, tmp_path):
    def send(first_day, last_day):
        topics.produce(topic, [each for each in MESSAGES if first_day <= (each["ts"] - T0) / DAY < last_day])
        cluster.report_after([each for each in MESSAGES if each["ts"] < T0 + last_day * DAY])

    topic, model = topics.create(), MODEL | {"threshold": 0.8, "constraints": {"min_recall": 0.5}}
    with closing(Replicas(tmp_path, topics, [topic], model, 2, "auto")) as cluster:
        for _ in range(1 if kind == "single" else 2):
            cluster.add(cluster.make(cluster=None) if kind == "single" else None)
        send(0, 4)
        first = cluster.decider()
        page = tab.open(f"http://{first.listen}")
        expect(page.get_by_role("list", name="Firing alerts")).to_contain_text("constraint broken")
        _, *arguments = shlex.split(page.locator("code").text_content())
        subprocess.run([*COMMAND, *arguments, "--reason", "<b>agreed</b>"], check=True)
        expect(page.get_by_role("article")).to_contain_text(", “<b>agreed</b>”")
        (move,) = (each for each in cluster.published() if each["change"] and each["change"]["command"])
        for day in (4, 6):
            send(day, day + 2)
        page.reload()
        traces, events = before = history_shown(tab, expect, first)

        truth = {each["id"]: each["label"] for each in LABELS}
        (recall, _) = (each for each in traces if each["name"] == "Recall" and "markers" in each["mode"])
        assert recall["text"][0].startswith("2026-01-01 00:00")
        for span, shown in zip(recall["text"], recall["y"], strict=True):
            start, end = (millis(f"{each.replace(' ', 'T')}:00Z") for each in span.removesuffix(" UTC").split(" to "))
            caught = [
                each["score"] >= (0.8 if each["ts"] < millis(move["at"]) else move["threshold"])
                for each in PREDICTIONS
                if truth[each["id"]] and start <= each["ts"] < end
            ]
            assert shown == pytest.approx(sum(caught) / len(caught))
        assert all(any(text in event for event in events) for text in ("approve by", "Alert: constraint broken"))

        if kind == "cluster":
            (second,) = (each for each in cluster.live if each is not first)
            expect(tab.open(f"http://{second.listen}").get_by_text("Another replica decides")).to_be_visible()
            cluster.stop(first)
        else:
            cluster.stop(first)
            expect(page.get_by_role("status")).to_contain_text("not answering")
            second = cluster.add(first)
            second.report()
            page.reload()
        assert history_shown(tab, expect, second) == before

        if kind == "single":
            broker.kill()
            try:
                expect(page.get_by_role("status")).to_contain_text("Kafka is not answering")
                expect(page.get_by_role("banner")).to_contain_text("Stale, as of")
            finally:
                broker.start()
            expect(page.get_by_role("banner")).to_contain_text("Live,")
    tab.faults = [fault for fault in tab.faults if "net::ERR_" not in fault]
