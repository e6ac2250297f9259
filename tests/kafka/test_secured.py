"""Logins, certificates and ACLs, for both readers and the cluster, on a real broker."""

import base64
import json
import logging
import time
import traceback
from contextlib import closing

import pytest
from kafka.admin import ACL, ACLOperation, ACLPermissionType, ResourcePattern, ResourceType

from monitor.config.kafka import KafkaConfig
from monitor.errors import MonitorError, UsageError
from monitor.kafka.admin import KafkaAdmin
from monitor.kafka.connect import open_reader
from monitor.kafka.reader import Partition, RefusedError, UnavailableError
from monitor.kafka.writer import Outgoing
from tests.servers.broker import needed_programs
from tests.servers.secured import KEY_PASSWORD, PASSWORD, secured_broker
from tests.servers.topics import Topics, eventually

WRONG = "tr0ub4dor-and-3"
TRUST = {"ca_file": "ca.crt"}
CLIENT = {**TRUST, "cert_file": "client.crt", "key_file": "client.key", "key_password": KEY_PASSWORD}


def token(lifetime=3600):
    now = int(time.time())
    parts = [{"alg": "none"}, {"sub": "admin", "iat": now - 7200, "exp": now + lifetime}]
    encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in parts]
    return ".".join([*encoded, ""]), now + 3600


def broken_provider():
    raise ValueError(f"the server did not like {PASSWORD}")


def login(mechanism, password=PASSWORD, username="admin"):
    return {"tls": TRUST, "sasl": {"mechanism": mechanism, "username": username, "password": password}}


def oauth(provider):
    return {"tls": TRUST, "sasl": {"mechanism": "OAUTHBEARER", "token_provider": provider}}


ACCEPTED = {
    "tls": ("TLS", {"tls": TRUST}),
    "mutual tls": ("MUTUAL", {"tls": CLIENT}),
    "host name unchecked": ("MISNAMED", {"tls": {**TRUST, "verify_hostname": False}}),
    "plain": ("LOGIN", login("PLAIN")),
    "scram-256": ("LOGIN", login("SCRAM-SHA-256")),
    "scram-512": ("LOGIN", login("SCRAM-SHA-512")),
    "scram without tls": ("CLEAR", {**login("SCRAM-SHA-512"), "tls": False}),
    "oauth": ("LOGIN", oauth(token)),
}
REFUSED = {
    "system authorities": ("TLS", {"tls": True}, "kafka.tls"),
    "another authority": ("TLS", {"tls": {"ca_file": "other-ca.crt"}}, "kafka.tls"),
    "another authority, host name unchecked": (
        "TLS",
        {"tls": {"ca_file": "other-ca.crt", "verify_hostname": False}},
        "kafka.tls",
    ),
    "another host": ("MISNAMED", {"tls": TRUST}, "kafka.tls"),
    "no client certificate": ("MUTUAL", {"tls": TRUST}, "kafka.tls"),
    "a stranger's certificate": (
        "MUTUAL",
        {"tls": {**TRUST, "cert_file": "stranger.crt", "key_file": "stranger.key"}},
        "kafka.tls",
    ),
    "wrong plain password": ("LOGIN", login("PLAIN", WRONG), "kafka.sasl"),
    "wrong scram password": ("LOGIN", login("SCRAM-SHA-512", WRONG), "kafka.sasl"),
    "mechanism not offered": ("CLEAR", {**login("PLAIN"), "tls": False}, "kafka.sasl"),
    "expired token": ("LOGIN", oauth(lambda: token(lifetime=-3600)), "kafka.sasl"),
}


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return tmp_path_factory.mktemp("certificates")


@pytest.fixture(scope="module")
def secured(require, certificates):
    require("openssl", *needed_programs())
    with secured_broker(certificates) as broker:
        yield broker


@pytest.fixture(scope="module")
def topics(secured):
    with closing(Topics(secured.address)) as topics:
        yield topics


@pytest.fixture(scope="module")
def partition(topics):
    name = topics.create()
    topics.produce(name, [b"hello"])
    return Partition(name, 0)


@pytest.fixture
def configure(secured, certificates, monkeypatch, caplog):
    """Makes the configuration for a listener. Afterwards, no secret may be in the most talkative log."""
    monkeypatch.chdir(certificates)
    caplog.set_level(logging.DEBUG)
    yield lambda listener, section, **more: KafkaConfig(
        brokers=[f"127.0.0.1:{secured.ports[listener]}"], timeout_seconds=5, **section, **more
    )
    assert_no_secret("\n".join(map(caplog.handler.format, caplog.get_records("call"))))


def assert_no_secret(text):
    assert not [secret for secret in (PASSWORD, KEY_PASSWORD, WRONG) if secret in text]


def read_first(config, partition):
    with closing(open_reader(config)) as reader:
        reader.assign({partition: 0})
        return eventually(lambda: reader.poll(1, 0.1), 20)[0].values[0]


def grant(topics, operation, kind, name):
    resource = ResourcePattern(ResourceType[kind], name)
    acl = ACL("User:limited", "*", ACLOperation[operation], ACLPermissionType.ALLOW, resource)
    assert not topics.admin.create_acls([acl])["failed"]


@pytest.mark.parametrize("case", ACCEPTED)
def test_a_reader_logs_in(configure, client, partition, case):
    assert read_first(configure(*ACCEPTED[case], client=client), partition) == b"hello"


@pytest.mark.parametrize("case", ACCEPTED)
def test_the_cluster_logs_in(configure, topics, closed_after, case):
    cluster, name = closed_after(KafkaAdmin(configure(*ACCEPTED[case]))), topics.name()
    cluster.ensure_topic(name, compacted=True)
    cluster.send(name, [Outgoing(b"k", b"v")])
    assert cluster.latest(name) == {b"k": b"v"}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refused_reader_says_what_to_check(configure, client, partition, case):
    listener, section, advice = REFUSED[case]
    with pytest.raises(RefusedError, match=advice) as refusal:
        read_first(configure(listener, section, client=client), partition)
    assert_no_secret(str(refusal.value))


@pytest.mark.parametrize("case", REFUSED)
def test_a_refused_cluster_says_what_to_check(configure, partition, closed_after, case):
    listener, section, advice = REFUSED[case]
    with pytest.raises(RefusedError, match=advice) as refusal:
        closed_after(KafkaAdmin(configure(listener, section))).ends([partition])
    assert_no_secret(str(refusal.value))


def test_secrets_come_from_files(configure, client, partition, tmp_path):
    (tmp_path / "password").write_text(f"{PASSWORD}\n")
    (tmp_path / "key").write_text(f"{KEY_PASSWORD}\n")
    section = {
        "tls": {**CLIENT, "key_password": None, "key_password_file": tmp_path / "key"},
        "sasl": {"mechanism": "PLAIN", "username": "admin", "password_file": tmp_path / "password"},
    }
    assert read_first(configure("LOGIN", section, client=client), partition) == b"hello"


@pytest.mark.parametrize("fault", [{"key_password": WRONG}, {"key_password": None}, {"ca_file": "ca.key"}])
def test_unusable_certificate_files_are_bad_configuration(configure, client, partition, fault):
    with pytest.raises(UsageError) as failure:
        read_first(configure("MUTUAL", {"tls": CLIENT | fault}, client=client), partition)
    assert_no_secret(str(failure.value))


def test_options_cannot_turn_verification_off(configure, partition):
    options = {"ssl.endpoint.identification.algorithm": "none"}
    config = configure("MISNAMED", {"tls": TRUST}, client="confluent-kafka", confluent_options=options)
    with pytest.raises(RefusedError):
        read_first(config, partition)


def test_a_failing_token_provider_is_named_and_not_quoted(configure, partition, closed_after):
    cluster = closed_after(KafkaAdmin(configure("LOGIN", oauth(broken_provider))))
    with pytest.raises(UnavailableError, match="token_provider failed with ValueError") as failure:
        cluster.ends([partition])
    assert_no_secret("".join(traceback.format_exception(failure.value)))


def test_a_reader_outlasts_a_token_provider_that_fails_once(configure, client, partition):
    attempts = iter([token, broken_provider])
    config = configure("LOGIN", oauth(lambda: next(attempts, token)()), client=client)
    assert read_first(config, partition) == b"hello"


def test_reading_needs_only_the_right_to_read_the_topic(configure, client, topics):
    partition = Partition(topics.create(), 0)
    topics.produce(partition.topic, [b"hello"])
    config = configure("LOGIN", login("PLAIN", username="limited"), client=client)
    grant(topics, "DESCRIBE", "TOPIC", partition.topic)
    with pytest.raises(RefusedError, match="ACL"):
        read_first(config, partition)
    grant(topics, "READ", "TOPIC", partition.topic)
    assert eventually(lambda: read_first(config, partition), unless=RefusedError) == b"hello"


def test_each_request_is_refused_until_its_acl_is_granted(configure, topics, closed_after):
    name = topics.create()
    cluster = closed_after(KafkaAdmin(configure("LOGIN", login("PLAIN", username="limited"), group=name)))
    for request, acl in [
        (lambda: cluster.describe([name]), ("DESCRIBE", "TOPIC")),
        (lambda: cluster.send(name, [Outgoing(b"k", b"v")]), ("WRITE", "TOPIC")),
        (lambda: cluster.latest(name), ("READ", "TOPIC")),
        (lambda: cluster.commit({Partition(name, 0): 1}), ("READ", "GROUP")),
    ]:
        with pytest.raises(RefusedError, match="ACL"):
            request()
        grant(topics, *acl, name)
        eventually(lambda request=request: request() or True, unless=RefusedError)
    assert cluster.latest(name) == {b"k": b"v"}


def test_without_the_right_to_create_or_inspect_a_topic_we_carry_on(configure, topics, closed_after, caplog):
    name = topics.name()
    cluster = closed_after(KafkaAdmin(configure("LOGIN", login("PLAIN", username="limited"))))
    grant(topics, "WRITE", "TOPIC", name)
    eventually(lambda: cluster.describe([name]) == {}, unless=RefusedError)
    cluster.ensure_topic(name, compacted=True)
    assert f"--create --topic {name} --partitions 1 --config cleanup.policy=compact" in caplog.text
    topics.create(name=name)
    cluster.ensure_topic(name, compacted=True)
    cluster.send(name, [Outgoing(b"k", b"v")])
    assert len(topics.read(name)) == 1


@pytest.mark.parametrize(("listener", "section"), [("TLS", {}), ("CLEAR", {}), ("PLAINTEXT", {"tls": TRUST})])
def test_the_wrong_protocol_for_a_port_is_hinted_at(configure, partition, closed_after, listener, section):
    with pytest.raises(MonitorError, match=r"kafka\.tls"):
        closed_after(KafkaAdmin(configure(listener, section))).ends([partition])
