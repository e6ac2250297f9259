"""What docker-compose.yml runs, less the containers and Grafana."""

import re
import signal
import subprocess
from string import Template

import pytest

from tests.deploy.shipped import DASHBOARD, SERVICES, read_yaml
from tests.servers.alertmanager import alertmanager
from tests.servers.daemon import COMMAND, Daemon, get
from tests.servers.prometheus import prometheus
from tests.servers.topics import eventually

DAYS = 5  # the demo's recall falls after four, and `auto` mends it on the sixth


@pytest.fixture
def daemon(broker, topics, tmp_path):
    """The shipped daemon, caught up with the shipped producer."""
    hurried = ["--brokers", broker.address, "--speed", "1000", "--days", str(DAYS)]  # the last of an option counts
    subprocess.run([*COMMAND, *SERVICES["producer"]["command"], *hurried], check=True)
    topics.produce("demo-labels", [b"junk, for the panel of rejects"])
    daemon = Daemon(tmp_path / "daemon", read_yaml("deploy/monitor.yaml") | {"kafka": {"brokers": [broker.address]}})
    daemon.start()
    try:
        eventually(lambda: daemon.metric("caught_up"))
        yield daemon
    finally:
        daemon.stop(signal.SIGKILL)


def dashboard_queries(query, **picked):
    """Each as Grafana would send it, with the first choice of each variable."""
    chosen = {"__rate_interval": "1m"}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            choices = [sample["metric"][label] for sample in query(Template(selector).substitute(chosen))]
            chosen[variable["name"]] = variable.get("allValue", picked.get(variable["name"], min(choices)))
    targets = [target for panel in DASHBOARD["panels"] if panel["type"] != "row" for target in panel["targets"]]
    return [Template(target["expr"]).substitute(chosen) for target in targets]


def test_a_drop_in_recall_pages_and_the_dashboard_has_data(daemon, tmp_path):
    with alertmanager(tmp_path) as notifier, prometheus(tmp_path, daemon.listen, [notifier.listen]) as query:
        page, *_ = eventually(lambda: notifier.delivered(alertname="RecallDrop"))
        assert (page["receiver"], page["status"], page["model"], page["version"]) == ("page", "firing", "fraud", "v1")
        assert page["summary"] == "Recall of fraud has dropped"
        assert re.match(
            r"Recall is 0\.\d+, and it was 0\.9\d*\. Since 20.*(: threshold-monitor |on hold)", page["description"]
        )
        assert 'id="recalldrop"' in get(page["runbook"])[1]
        assert (get(page["page"])[0], page["page"].partition("#")[2]) == (200, "overview?model=fraud")

        eventually(lambda: query("count_over_time(up[1m]) > 1"))  # a rate takes two scrapes
        assert [expression for expression in dashboard_queries(query) if not query(expression)] == []
        of_models = [each for each in dashboard_queries(query, instance="another") if 'model="fraud"' in each]
        assert len(of_models) > 20
        assert all(map(query, of_models))
