"""A real Prometheus on loopback, with the shipped configuration and rules."""

import json
import urllib.parse
from contextlib import contextmanager
from pathlib import Path

import yaml

from tests.servers.broker import free_port
from tests.servers.daemon import get
from tests.servers.processes import running
from tests.servers.programs import require

SHIPPED = Path("deploy/prometheus").resolve()


@contextmanager
def prometheus(folder, target, alertmanagers=()):
    """Only addresses and waits differ from what is shipped. Gives a function from a PromQL query to its samples."""
    config = yaml.safe_load((SHIPPED / "prometheus.yml").read_text())
    config["global"] |= {"scrape_interval": "1s", "evaluation_interval": "1s"}
    config["global"]["external_labels"]["monitor_url"] = f"http://{target}"
    config["rule_files"] = [str(SHIPPED / name) for name in config["rule_files"]]
    config["scrape_configs"][0]["static_configs"] = [{"targets": [target]}]
    config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": list(alertmanagers)}]
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))
    listen = f"127.0.0.1:{free_port()}"
    command = [
        require("prometheus"),
        f"--config.file={folder}/prometheus.yml",
        f"--storage.tsdb.path={folder}/data",
        f"--web.listen-address={listen}",
        "--rules.alert.resend-delay=1s",
    ]

    def query(expression):
        status, text = get(f"http://{listen}/api/v1/query?{urllib.parse.urlencode({'query': expression})}")
        assert status == 200, text
        return json.loads(text)["data"]["result"]

    with running(command, folder / "prometheus.log", ready=lambda: get(f"http://{listen}/-/ready")[0] == 200):
        yield query
