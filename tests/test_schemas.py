import json
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator

from monitor.cli.schemas import schemas
from tests.oracle import DAY, T0
from tests.streams import MODEL, Rig, calibrated, in_time_order


def validator(name):
    schema = json.loads(schemas()[f"{name}.schema.json"])
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def test_the_shipped_schemas_are_current():
    shipped = {path.name: path.read_text(encoding="utf-8") for path in Path("schemas").glob("*.json")}
    assert shipped == schemas(), "run: python -m monitor.cli.schemas schemas"


@pytest.mark.parametrize(
    "path", sorted([*Path("config").rglob("*.yaml"), Path("monitor/config/starter.yaml")]), ids=str
)
def test_the_examples_fit_the_schema(path):
    assert list(validator("config").iter_errors(yaml.safe_load(path.read_text()))) == []


@pytest.mark.parametrize(
    ("settings", "valid"),
    [
        ({"kafka": {"brokers": "a:1,b:2", "tls": True}}, True),
        ({"models": {"m": {"horizon": 0, "decisions": {"block": {"threshold": 0.9}}}}}, True),
        ({"models": {"m": {"horizon": "1d"}}}, False),
        ({"inputs": [{"topic": "a", "were": {}}]}, False),
    ],
)
def test_the_schema_knows_short_forms_and_mistakes(settings, valid):
    assert validator("config").is_valid({"models": {"m": MODEL}} | settings) == valid


def test_published_messages_fit_their_schemas():
    rig = Rig(MODEL | {"thresholds_by": "region"})
    rig.play(in_time_order(*calibrated(1000, days=2)), T0 + 4 * DAY, step=DAY)
    assert {message["type"] for message in rig.published} == {"threshold", "segment_threshold"}
    for message in rig.published:
        assert list(validator(f"{message['type'].replace('_', '-')}-message").iter_errors(message)) == []
