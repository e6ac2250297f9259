from pathlib import Path

import pytest
import yaml

from monitor.config.load import load_config
from monitor.errors import UsageError

MODEL = {"threshold": 0.5, "horizon": "30d"}


@pytest.fixture
def load(tmp_path):
    def load(model=MODEL, **settings):
        (tmp_path / "monitor.yaml").write_text(yaml.safe_dump({"models": {"fraud": model}, **settings}))
        return load_config(tmp_path / "monitor.yaml")

    return load


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        (
            MODEL | {"windows": ["90m"], "bucket": "1h"},
            {},
            "models.fraud.windows: 90m is not a multiple of bucket (1h)",
        ),
        (MODEL | {"horizion": "1d"}, {}, "models.fraud.horizion: unknown key; did you mean horizon?"),
        ({"threshold": 0.5}, {}, "models.fraud.horizon: required"),
        (MODEL | {"horizon": 30}, {}, "models.fraud.horizon: '30' is not a duration"),
        (MODEL | {"threshold": float("nan")}, {}, "models.fraud.threshold: Input should be a finite number"),
        (MODEL | {"objective": "cost"}, {}, "models.fraud.costs: the objective cost needs them"),
        (MODEL | {"constraints": {"min_recall": 75}}, {}, "models.fraud.constraints.min_recall"),
        (MODEL | {"versions": {1.10: {}}}, {}, "models.fraud.versions: YAML reads 1.1 as a number"),
        (MODEL, {"input": []}, "input: unknown key; did you mean inputs?"),
        (MODEL, {"inputs": [{"topic": "a", "fields": {"scor": "x"}}]}, "inputs.0.fields.scor: unknown field"),
        (MODEL, {"inputs": [{"topic": "a", "model": "spam"}]}, "inputs.0.model: spam is not under models"),
        (MODEL, {"sweep_every": "often"}, "sweep_every: 'often' is not a duration"),
        (MODEL, {"http": {"listen": 9464}}, "http.listen: '9464' is not HOST:PORT"),
    ],
)
def test_an_error_names_the_key_and_the_fix(load, model, settings, message):
    with pytest.raises(UsageError) as error:
        load(model, **settings)
    assert message in str(error.value)


def test_a_version_may_be_a_whole_number_or_quoted(load):
    assert load(MODEL | {"versions": {"1.10": {}, 3: {}}}).models["fraud"].versions.keys() == {"1.10", "3"}


def test_variables_override_any_key(load, monkeypatch):
    monkeypatch.setenv("THRESHOLD_MONITOR_MODELS__FRAUD__THRESHOLD", "0.7")
    monkeypatch.setenv("THRESHOLD_MONITOR_KAFKA__BROKERS", "a:1,b:2")
    monkeypatch.setenv("THRESHOLD_MONITOR_SWEEP_EVERY", "*/5 * * * mon-fri")
    config = load(kafka={"brokers": ["old:1"], "group": "kept"})
    assert (config.models["fraud"].threshold, str(config.models["fraud"].horizon)) == (0.7, "30d")
    assert (config.kafka.brokers, config.kafka.group) == (["a:1", "b:2"], "kept")
    assert config.sweep_every == "*/5 * * * mon-fri"
    monkeypatch.setenv("THRESHOLD_MONITOR_KAFKA__BROKERS", '["c:3"]')
    assert load().kafka.brokers == ["c:3"]


def test_variables_reach_into_lists_and_add_to_them(load, monkeypatch):
    monkeypatch.setenv("THRESHOLD_MONITOR_INPUTS__0__TOPIC", "x")
    assert [own.topic for own in load().inputs] == ["x"]
    monkeypatch.setenv("THRESHOLD_MONITOR_INPUTS__1__WHERE", '{"Op": ["c"]}')
    monkeypatch.setenv("THRESHOLD_MONITOR_INPUTS__2", '{"topic": "z"}')
    inputs = load(inputs=[{"topic": "a", "weight": 2}, {"topic": "b"}]).inputs
    assert [(own.topic, own.weight, own.where) for own in inputs] == [
        ("x", 2, {}),
        ("b", None, {"Op": ["c"]}),
        ("z", None, {}),
    ]
    monkeypatch.setenv("THRESHOLD_MONITOR_INPUTS__4__TOPIC", "y")
    with pytest.raises(UsageError, match="INPUTS__4: the list has 3 items"):
        load(inputs=[{"topic": "a"}, {"topic": "b"}])


@pytest.mark.parametrize("name", ["Fraud-v2", "FRAUD_V2"])
def test_a_variable_finds_a_name_whatever_its_case_and_punctuation(load, monkeypatch, name):
    monkeypatch.setenv(f"THRESHOLD_MONITOR_MODELS__{name}__THRESHOLD", "0.05")
    monkeypatch.setenv(f"THRESHOLD_MONITOR_MODELS__{name}__VERSIONS__3__THRESHOLD", "0.1")
    (model,) = load(models={"Fraud-v2": MODEL | {"versions": {3: {"mode": "auto"}}}}).models.values()
    assert (model.threshold, model.policy("3").threshold, model.policy("3").mode) == (0.05, 0.1, "auto")
    with pytest.raises(UsageError, match=r"could mean FRAUD\.v2 or Fraud-V2"):
        load(models={"FRAUD.v2": MODEL, "Fraud-V2": MODEL})


def test_a_syntax_error_gives_the_line_and_not_its_text(tmp_path):
    (tmp_path / "bad.yaml").write_text("kafka:\n  password: hunter2: x\n")
    with pytest.raises(UsageError, match="line 2") as error:
        load_config(tmp_path / "bad.yaml")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize("path", sorted(Path("config").rglob("*.yaml")), ids=str)
def test_the_examples_load(path):
    assert load_config(path).inputs


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("models:\n  m: {threshold: 0.5, horizon: 1d}\n  m: {threshold: 0.9, horizon: 1d}", "line 3, .* given twice"),
        ("models:\n\tm: {threshold: 0.5, horizon: 1d}", "line 2, .* indent with spaces"),
    ],
)
def test_slips_of_typing_are_named(tmp_path, text, cause):
    (tmp_path / "c.yaml").write_text(text)
    with pytest.raises(UsageError, match=cause):
        load_config(tmp_path / "c.yaml")
