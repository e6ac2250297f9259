import re
import subprocess
from pathlib import Path

from monitor.alerts.rules import OF_A_MODEL, OF_A_VERSION
from monitor.page.runbook import runbook_html
from tests.deploy.shipped import RULES, read_yaml

CASES = "deploy/prometheus/rules_test.yml"


def test_the_rules_pass_their_cases(require):
    promtool = require("promtool")
    subprocess.run([promtool, "check", "config", "deploy/prometheus/prometheus.yml"], check=True)
    subprocess.run([promtool, "test", "rules", CASES], check=True)


def test_each_of_the_daemons_alerts_has_a_rule():
    names = [name for rule in RULES.values() for name in re.findall(r'firing{name="(\w+)"}', rule["expr"])]
    assert sorted(names) == sorted(OF_A_VERSION + OF_A_MODEL)


def test_each_rule_has_a_case_that_fires_and_one_that_does_not():
    checks = [check for case in read_yaml(CASES)["tests"] for check in case["alert_rule_test"]]
    assert {check["alertname"] for check in checks if check["exp_alerts"]} == RULES.keys()
    assert {check["alertname"] for check in checks if not check["exp_alerts"]} == RULES.keys()


def test_each_rule_points_to_its_runbook_entry():
    assert set(re.findall(r"^### (.+)", Path("docs/runbook.md").read_text(), re.MULTILINE)) == RULES.keys()
    served = runbook_html()
    for name, rule in RULES.items():
        assert rule["annotations"]["runbook"].endswith(f"#{name.lower()}")
        assert f'id="{name.lower()}"' in served
