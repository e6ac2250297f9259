"""Shards and their sum, with lists in place of topics."""

import json
import random
from dataclasses import replace
from types import SimpleNamespace

import msgspec
import numpy as np
import pytest

from monitor.cluster.answers import Answers, Call, ShardAnswer, parts
from monitor.cluster.rewrite import Rewrite
from monitor.cluster.shard import Entry, Shard
from monitor.cluster.shard_record import PartitionProgress, ReaderProgress, ShardRecord, address, decode
from monitor.cluster.state import ShardCheckpoint, State, decider_writes
from monitor.cluster.topics import LARGEST_RECORD
from monitor.config.times import wall_clock
from monitor.decide.threshold_state import ThresholdState
from monitor.engine.counter import Counter
from monitor.engine.decider import Decider
from monitor.engine.owner import Owner
from monitor.engine.reporting import build_report
from monitor.engine.summing import add_up, empty_counter, layout_tag
from monitor.engine.thresholds import by_model
from monitor.kafka.reader import Partition
from monitor.window.clock import Mark
from tests.cluster.test_replicas import flat
from tests.daemon.test_run import assert_exact
from tests.oracle import DAY, HOUR, T0, expected_counts, reported_counts
from tests.streams import MODEL, Rig, calibrated, in_time_order


class Log:
    """One shard with its partition."""

    def __init__(self, config):
        self.config, self.records, self.shard = config, [], Shard(config, ShardCheckpoint(), 0)

    def write(self, writes):
        self.records += [write.value for write in writes]
        return [len(self.records) - 1]

    def read(self):
        for start in range(self.shard.position, len(self.records), 3):
            chunk = self.records[start : start + 3]
            self.shard.take([Entry(at, decode(record)) for at, record in enumerate(chunk, start)], start + len(chunk))
            while not self.shard.counter.slide():
                pass

    def move(self):
        checkpoint = msgspec.json.decode(msgspec.json.encode(self.shard.checkpoint()), type=ShardCheckpoint)
        self.shard = Shard(self.config, checkpoint, checkpoint.kept_from)
        self.read()
        return checkpoint


class Bench:
    def __init__(self, model=MODEL, shards=3, **settings):
        self.rig = Rig(model, inputs=[{"topic": "t"}], **settings)
        self.logs = [Log(self.rig.config) for _ in range(shards)]

    def feed(self, messages, now):
        batch = self.rig.reader.read([json.dumps(message).encode() for message in messages], wall_clock()).batch
        wall = now * 1000
        batch = replace(batch, labels=replace(batch.labels, read_second=np.full(len(batch.labels), now // 1000)))
        ending = ShardRecord(
            progress=ReaderProgress(
                wall, [PartitionProgress(Partition("t", 0), Mark(wall, wall), True, wall)], {"t": 1}
            )
        )
        for shard, record in address([batch], [ending] * len(self.logs)):
            assert len(record) <= LARGEST_RECORD
            self.logs[shard].records.append(record)
        for log in self.logs:
            log.read()

    def report(self):
        answers, decider = Answers(Call("a", [], None)), Decider(Counter(self.rig.config))
        for number, log in enumerate(self.logs):
            for part in parts("a", number, ShardAnswer.of(log.shard.counter, log.shard.checkpoint(), True)):
                answers.add(part)
        shares = list(answers.by_shard.values())
        add_up(
            decider.counter, [s.checkpoint for s in shares], [s.models for s in shares], self.logs[0].shard.counter.now
        )
        decider.decide(caught_up=True)
        return json.loads(msgspec.json.encode(build_report(decider)))


def varied(count, days):
    predictions, labels = calibrated(count, days)
    rng = random.Random(1)
    for prediction in predictions:
        prediction |= {"version": rng.choice("ab"), "amount": rng.random(), "flagged": rng.random() < 0.3}
    return in_time_order(predictions, [label | {"weight": 2} for label in labels if rng.random() < 0.9])


@pytest.mark.slow
@pytest.mark.parametrize("more", [{}, {"missing_labels": "negative"}, {"pool_versions": True}, {"recurring_ids": True}])
def test_the_sum_is_one_engines_report_through_rewrites_and_moves(more):
    messages = varied(9000, days=9)
    bench, rewrites = Bench(MODEL | more), []
    for day in range(1, 10):
        now = T0 + day * DAY
        due = [message for message in messages if now - DAY <= message["ts"] < now]
        if day in (3, 8):  # repeats with other scores lie among the base's records, and must not stand
            rewrites = [Rewrite(Partition("rows", 0), log.shard) for log in bench.logs]
            due += [m | {"score": 0.999} for m in messages if "score" in m and now - 2 * DAY <= m["ts"] < now - DAY][:5]
        bench.feed(due, now)
        bench.rig.feed(*due).engine.advance(now * 1000)
        for rewrite, log in zip(rewrites, bench.logs, strict=False):
            while not rewrite.step(log):
                pass
            log.read()
        rewrites = []
        checkpoints = [log.move() for log in bench.logs]
        while not bench.rig.engine.slide():
            pass
    assert all(checkpoint.kept_from >= checkpoint.base.start > 0 for checkpoint in checkpoints)

    bench.rig.engine.decide(caught_up=True)
    ours, theirs = bench.report(), json.loads(msgspec.json.encode(build_report(bench.rig.engine)))
    assert flat(ours["series"]) == pytest.approx(flat(theirs["series"]))
    for count in ("predictions", "labels", "duplicates", "conflicts"):
        assert ours["input"][count] == theirs["input"][count] > 0


@pytest.mark.parametrize(("more", "rewritten"), [({}, False), ({}, True), ({"recurring_ids": True}, False)])
def test_a_move_neither_invents_orphans_nor_forgets_any(more, rewritten):
    model = MODEL | {"horizon": "1h", "windows": ["4h"]} | more
    predictions, labels = calibrated(1200, days=3, delay=HOUR // 2)
    strays = [label | {"id": f"stray-{label['id']}"} for label in labels[::40]]
    too_late = [label | {"ts": label["ts"] + 8 * HOUR} for label in labels[::50]]
    messages = in_time_order(predictions, labels, strays, too_late)
    moved, unmoved = Bench(model, shards=1), Bench(model, shards=1)
    (log,) = moved.logs
    for hour in range(1, 73):
        now = T0 + hour * HOUR
        for bench in (moved, unmoved):
            bench.feed([message for message in messages if now - HOUR <= message["ts"] < now], now)
        if rewritten and hour == 28:
            rewrite = Rewrite(Partition("rows", 0), log.shard)
            while not rewrite.step(log):
                pass
            log.read()
        if hour in (10, 31, 40):
            log.move()
    assert moved.report()["input"] == unmoved.report()["input"]
    assert moved.report()["input"]["orphans"] > 0


@pytest.mark.slow
def test_a_batch_too_large_for_a_record_is_cut():
    messages = in_time_order(*calibrated(30_000, days=2))
    bench = Bench(shards=1)
    bench.feed(messages, T0 + 3 * DAY)
    assert len(bench.logs[0].records) > 2
    assert_exact(bench.report(), messages)


@pytest.mark.slow
def test_a_segment_is_exact_or_folded_whole():
    predictions, _ = calibrated(3000, days=1)
    rng = random.Random(0)
    for number, prediction in enumerate(predictions):
        prediction["region"] = f"r{rng.randrange(3 if number < 100 else 40)}"
    bench = Bench(limits={"segment_values": 8})
    for start in range(0, 3000, 20):
        bench.feed(predictions[start : start + 20], T0 + DAY)
    counts, expected = reported_counts(bench.report()), expected_counts(predictions, MODEL, T0 + DAY)
    held = {key: cells for key, cells in counts.items() if key[1] and key[2:] == ("3d", "recent")}
    assert sum(cells["predictions"] for cells in held.values()) == 3000
    named = {key: cells for key, cells in held.items() if key[1][1] != "other"}
    assert 3 <= len(named) <= 8
    assert named == {key: expected[key] for key in named}


def test_a_label_with_an_old_time_outlasts_a_move_while_it_waits():
    bench, now = Bench(shards=1), T0 + 40 * DAY
    bench.feed([{"id": "a", "label": 1, "ts": T0}], now)
    bench.feed([{"id": "b", "score": 0.9, "ts": now}], now + HOUR)
    assert bench.logs[0].move().kept_from == 0
    bench.feed([{"id": "a", "score": 0.9, "ts": now}], now + 2 * HOUR)
    assert reported_counts(bench.report())[None, None, "1d", "recent"]["tp"] == 1


def test_the_largest_versions_of_all_shards_get_the_places():
    junk = [{"id": number, "score": 0.5, "ts": T0, "version": f"junk{number}"} for number in range(12)]
    bench = Bench(limits={"versions": 8})
    bench.feed(junk, T0)
    bench.feed([prediction | {"version": "real"} for prediction in calibrated(60, days=1)[0]], T0 + DAY)
    assert reported_counts(bench.report())["real", None, "3d", "recent"]["predictions"] == 60


def test_a_shard_whose_now_was_thrown_past_the_wall_clock_counts_again():
    messages, bench = in_time_order(*calibrated(300, days=1)), Bench(shards=1)
    (log,) = bench.logs
    bench.feed(messages[:100], messages[99]["ts"])
    log.shard.counter.move_to((T0 + 20_000 * DAY) * 1000)
    log.move()
    bench.feed(messages[100:], T0 + 2 * DAY)
    assert_exact(bench.report(), messages)


def test_the_next_decider_knows_all_that_the_last_one_did():
    rig = Rig(MODEL | {"mode": "auto", "threshold": 0.8})
    rig.play(in_time_order(*calibrated(3000, days=6)), T0 + 6 * DAY, step=6 * HOUR)
    before = rig.engine.snapshot()
    assert [bool(state.earlier) for _, state in before.thresholds] == [True]

    topic = {write.key: write.value for write in decider_writes(SimpleNamespace(state="state"), before)}
    successor = Decider(Counter(rig.config))
    successor.restore(State(SimpleNamespace(saved=lambda: topic)).decider)
    assert msgspec.json.encode(successor.snapshot()) == msgspec.json.encode(before)


def test_shards_agree_with_the_decider_once_a_model_without_versions_gains_one():
    config = Rig(inputs=[{"topic": "t"}]).config
    moved, fresh = ThresholdState(0.5, 0.3337, 0.3337, sequence=1 << 70), ThresholdState(0.5, 0.5, 0.5)
    states, shard = {Owner("m", ""): moved, Owner("m", "v2"): fresh}, Log(config).shard
    shard.follow(msgspec.msgpack.decode(msgspec.msgpack.encode(Call.of(states, None)), type=Call))
    assert layout_tag(shard.counter, None) == layout_tag(empty_counter(config, by_model(states, config.models)), None)
