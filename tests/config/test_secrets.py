"""No error in the configuration quotes a secret."""

import random
import re
import traceback

import pytest

from monitor.config.load import load_config
from monitor.errors import UsageError

MODELS = "models: {m: {threshold: 0.5, horizon: 1d}}\n"
PLACES = [
    "kafka:\n  sasl:\n    mechanism: PLAIN\n    username: u\n    password: %s\n",
    "kafka: {sasl: {mechanism: PLAIN, username: u, password: %s}}",
    "kafka:\n  sasl:\n    password:\n    %s:\n",
    "kafka:\n  sasl:\n    password:\n%s:\n",
    "kafka:\n  confluent_options:\n    sasl.password:\n      %s:\n",
    "kafka: {sasl: {password:%s}}",
    "kafka: {confluent_options: {sasl.password: %s}}",
    "kafka: {kafka_python_options: {proxy_url: socks5://u:%s@host}}",
    "schema_registry: {url: https://u:%s@host}",
]
PIECES = [*"*!&@%`|>,,,{}[]:#?'\"\\-_. \t\x01", ": ", ", ", "!!int ", "!!bool ", "!!timestamp ", "!!binary ", "\\U"]


@pytest.fixture
def error_of(tmp_path):
    def error_of(text):
        (path := tmp_path / "monitor.yaml").write_text(MODELS + text)
        try:
            load_config(path)
        except UsageError as error:
            return "".join(traceback.format_exception(type(error), error, None)).replace(str(path), "")
        return ""

    return error_of


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PLACES[0] % "*hunter2", "line 6, column 15: not YAML: found undefined alias"),
        (PLACES[0] % "!hunter2", "line 6, column 15: not YAML: could not determine a constructor"),
        (PLACES[0] % "!!int hunter2", "line 6, column 15"),
        (PLACES[1] % "ab,hunter2", "kafka.sasl.<the key at line 2, column 60>: unknown key"),
        (PLACES[2] % "hunter2", "kafka.sasl.<the key at line 5, column 5>: unknown key"),
        (PLACES[1] % "'hunter2', usernam: u", "kafka.sasl.usernam: unknown key; did you mean username?"),
        (PLACES[6] % "ab,hunter2: x", "may not be set"),
        ("http: {listen: 'http://u:hunter2@host'}", "http.listen: 'http://***@host' is not HOST:PORT"),
        ("sweep_every: 30s\n  password:hunter2", "sweep_every"),
        ("kafka: {sasl: {mechanism: OAUTHBEARER, token_provider: hunter2}}", "token_provider: cannot be imported"),
        ("kafka: {tls: {key_file: %s}}" % ("hunter2" * 99), "_file"),
    ],
)
def test_an_error_says_where_and_what_but_not_the_secret(error_of, text, said):
    assert said in (error := error_of(text))
    assert "hunter2" not in error


@pytest.mark.parametrize("place", PLACES)
def test_no_piece_of_a_password_with_any_punctuation_is_shown(error_of, place):
    rng = random.Random(0)
    for _ in range(250):
        password = "".join(rng.choice(rng.choice([PIECES, ["QZ", "X7", "777"]])) for _ in range(rng.randint(2, 6)))
        assert not re.search("QZ|X7|777", error_of(place % password)), password


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("KAFKA__SASL", '{"password": hunter2}'),
        ("KAFKA__SASL__PASSWORD", "hunter2"),
        ("KAFKA__BROKERS", "u:hunter2@host:9092"),
        ("KAFKA__BROKERS", "[u:hunter2@host:9092]"),
        ("SCHEMA_REGISTRY", "https://u:hunter2@host"),
        ("SCHEMA_REGISTRY__URL", "https://u:hunter2@host"),
        ("HTTP__LISTEN", "u:hunter2@host"),
    ],
)
def test_nor_is_a_secret_in_a_variable(error_of, monkeypatch, name, value):
    monkeypatch.setenv(f"THRESHOLD_MONITOR_{name}", value)
    assert name.partition("__")[0].lower() in (error := error_of(""))
    assert "hunter2" not in error
