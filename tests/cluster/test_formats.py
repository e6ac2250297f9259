"""Records that each release's cluster left in its topics. They are never regenerated: later releases must open them.

The replica had two shards, and had read `MESSAGES` and 200 messages that it rejected. Each record is stored as its
partition, offset, key and value.
"""

import gzip
import json
from pathlib import Path
from types import SimpleNamespace

import msgspec
import pytest

from monitor.cluster.answers import AnswerPart, Answers, Call, ShardAnswer
from monitor.cluster.shard import Entry, Shard
from monitor.cluster.shard_record import decode
from monitor.cluster.state import State
from monitor.config.root import Config
from monitor.engine.counter import Counter
from monitor.engine.decider import Decider
from monitor.engine.reporting import build_report
from monitor.engine.summing import add_up
from tests.daemon.test_run import assert_exact
from tests.streams import MODEL, calibrated, in_time_order

MESSAGES = in_time_order(*calibrated(600, days=6))


@pytest.fixture(params=sorted(Path(__file__).with_name("fixtures").iterdir()), ids=lambda path: path.name)
def released(request):
    return msgspec.msgpack.decode(gzip.decompress(request.param.read_bytes()))


def test_a_released_clusters_rows_and_state_open_whole(released):
    config = Config(models={"m": MODEL | {"mode": "auto"}}, inputs=[{"topic": released["topic"]}])
    state = State(SimpleNamespace(saved=lambda: {key: value for _, _, key, value in released["state"]}))
    answers = []
    for number in range(2):
        checkpoint = state.checkpoint(number)
        shard = Shard(config, checkpoint, checkpoint.kept_from)
        entries = [Entry(offset, decode(value)) for at, offset, _, value in released["rows"] if at == number]
        shard.take(entries, max(entries[-1].offset + 1, checkpoint.offset))
        assert shard.clock.read_to() >= MESSAGES[-1]["ts"] * 1000
        while not shard.counter.slide():
            pass
        answers.append(ShardAnswer.of(shard.counter, shard.checkpoint(), caught_up=True))

    decider = Decider(Counter(config))
    decider.restore(state.decider)
    add_up(decider.counter, [a.checkpoint for a in answers], [a.models for a in answers], shard.counter.now)
    decider.decide(caught_up=True)
    report = json.loads(msgspec.json.encode(build_report(decider)))
    assert_exact(report, MESSAGES)
    assert report["input"].items() >= released["input"].items()
    assert [alert["name"] for alert in report["alerts"]] == released["alerts"] != []
    assert decider.alerts_due() == [], "they had been announced"


def test_a_released_replicas_calls_and_answers_are_understood(released):
    call = msgspec.msgpack.decode(released["calls"][-1][3], type=Call)
    assert [(owner.model, state.threshold) for owner, state in call.thresholds] == [("m", 0.319)]
    record = released["tallies"][-1][3]
    answers = Answers(Call(msgspec.msgpack.decode(record, type=AnswerPart).call, [], None))
    assert answers.add(record)
    assert [answer.checkpoint.accepted["predictions"] > 0 for answer in answers.by_shard.values()] == [True]
