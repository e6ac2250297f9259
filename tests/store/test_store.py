"""Checkpoints, without a broker."""

import json
import random
from contextlib import closing

import pytest

from monitor.config.root import Config
from monitor.errors import MonitorError, UsageError
from monitor.kafka.bookmarks import Bookmarks
from monitor.store.directory import Directory
from monitor.store.store import Store
from tests.engine.test_counts import unruly_stream
from tests.oracle import DAY, HOUR, T0, expected_counts, reported_counts, reported_windows
from tests.streams import MODEL, Rig, calibrated, in_time_order

MESSAGES = in_time_order(*calibrated(6000, days=6))
END = T0 + 6 * DAY + 7 * HOUR


class Stored(Rig):
    def __init__(self, path, model=MODEL, accept_loss=False, **settings):
        super().__init__(model, **settings)
        self.store = Store(Directory(path))
        try:
            self.engine, self.bookmarks = self.store.open(self.config, accept_loss=accept_loss)
        except MonitorError:
            self.close()
            raise

    def save(self):
        checkpoint = self.store.take(self.engine, Bookmarks())
        self.store.write(checkpoint)
        return sum(append.records.nbytes for append in checkpoint.appends)

    def close(self):
        self.store.directory.close()


def contents(path):
    return {file.name: file.read_bytes() for file in path.rglob("*") if file.is_file()}


@pytest.fixture
def state(tmp_path):
    """Two checkpoints: one half-way through the messages, and one at their end."""
    with closing(Stored(tmp_path)) as rig:
        rig.play(MESSAGES[:6000], MESSAGES[5999]["ts"] // HOUR * HOUR)
        rig.save()
        rig.feed(*MESSAGES[5800:]).sweep(END)
        rig.save()
    return tmp_path


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_restarts_at_any_moment_change_no_report(tmp_path, seed):
    rng = random.Random(seed)
    model = MODEL | {"windows": ["1d"], "mode": "auto"}
    arrivals = unruly_stream(rng, 9000, days=12)
    steady, restarted = Rig(model), Stored(tmp_path, model)
    for start in range(0, len(arrivals), 700):
        batch = [message for _, message in arrivals[start : start + 700]]
        if start > 7000:  # optional columns appear part-way
            batch = [message | {"weight": 2, "flagged": True} for message in batch]
        now = arrivals[start : start + 700][-1][0]
        reports = [rig.feed(*batch, {"id": "junk"}).report(now) for rig in (steady, restarted)]
        for report in reports:
            for threshold in report["thresholds"]:
                del threshold["sequence"]  # each start announces the thresholds again
        assert reports[0] == reports[1]
        if rng.random() < 0.7:
            restarted.save()
            if rng.random() < 0.5:
                restarted.close()
                restarted = Stored(tmp_path, model)


def test_a_checkpoint_costs_what_changed(state):
    rig = Stored(state)
    assert rig.save() == 0
    assert 0 < rig.feed({"id": "p5999", "label": 1, "ts": END}, {"id": "new", "score": 1, "ts": END}).save() < 100


@pytest.mark.slow
@pytest.mark.parametrize("damage", ["manifest byte", "manifest empty", "data byte", "data cut", "data gone"])
def test_a_damaged_newest_checkpoint_falls_back_and_is_kept(state, damage, caplog):
    older, newest = sorted(state.glob("checkpoint-*.json"))
    target = newest
    if damage.startswith("data"):
        extents = json.loads(newest.read_text())["manifest"]["models"]["m"]["tables"]["predictions"]["rows"]
        target = state / "data" / extents[-1]["file"]
        assert target.name not in older.read_text()
    text = target.read_bytes()
    broken = {"byte": text[:-40] + bytes([text[-40] ^ 1]) + text[-39:], "empty": b"", "cut": text[:-1]}
    target.unlink() if damage.endswith("gone") else target.write_bytes(broken[damage.split()[1]])
    before = contents(state)

    rig = Stored(state)
    assert rig.engine.now < END * 1000
    assert "damaged" in caplog.text
    for _ in range(4):
        rig.feed(*MESSAGES[5800:]).save()
    assert reported_counts(rig.report(END)) == expected_counts(MESSAGES, MODEL, END)
    (aside,) = state.glob("damaged-*")
    assert contents(aside)[newest.name] == before[newest.name]
    assert contents(aside).get(target.name) == before.get(target.name)


@pytest.mark.slow
@pytest.mark.parametrize("content", [b"junk", None])
def test_with_no_usable_checkpoint_it_stops_and_changes_nothing(state, content):
    for path in state.glob("checkpoint-*.json"):
        path.write_bytes(content) if content else path.unlink()
    before = contents(state)
    with pytest.raises(MonitorError, match="no usable checkpoint"):
        Stored(state)
    assert contents(state) == before


@pytest.mark.slow
def test_a_later_format_is_refused_and_not_taken_for_damage(state):
    newest = max(state.glob("checkpoint-*.json"))
    newest.write_bytes(newest.read_bytes().replace(b'"format":1', b'"format":99'))
    with pytest.raises(MonitorError, match="format 99"):
        Stored(state)


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [{"threshold": 0.123456}, {"windows": ["6h", "3d"], "bucket": "30m"}, {"missing_labels": "negative"},
     {"horizon": "12h", "windows": ["84h"]}, {"score_range": [0, 2], "objective": "youden", "mode": "advise"}],
)  # fmt: skip
def test_a_changed_configuration_keeps_all_state(state, change):
    expected = expected_counts(MESSAGES, MODEL | change, END)
    assert reported_counts(Stored(state, models={"m": MODEL | change, "new": MODEL}).report(END)) == expected
    running = Rig().feed(*MESSAGES)
    running.sweep(END)
    running.engine.configure(Config(models={"m": MODEL | change}))
    assert reported_counts(running.report(END)) == expected


def test_pooling_versions_leaves_held_predictions_in_their_own_series(tmp_path):
    held, new = ({"id": name, "score": 0.9, "ts": T0, "version": "v1"} for name in ("held", "new"))
    with closing(Stored(tmp_path)) as rig:
        rig.feed(held).save()
    with closing(Stored(tmp_path, MODEL | {"pool_versions": True})) as rig:
        counts = reported_counts(rig.feed(new, held).report(T0 + HOUR))
    assert [counts[version, None, "1d", "recent"]["predictions"] for version in ("v1", None)] == [1, 2]


@pytest.mark.slow
def test_a_longer_window_says_how_much_of_it_is_covered(state):
    windows = reported_windows(Stored(state, MODEL | {"windows": ["3d", "6d"]}).report(END))
    three, six = windows[None, None, "3d", "settled"], windows[None, None, "6d", "settled"]
    assert (three["covered"], six["covered"], six["predictions"]) == (1, 0.5, three["predictions"])


@pytest.mark.parametrize(
    ("models", "named"),
    [
        ({"m": MODEL | {"horizon": "1h"}}, "models.m.horizon"),
        ({"m": MODEL | {"windows": ["1d"]}}, "models.m.windows"),
        ({"m": MODEL | {"segments": []}}, "region"),
        ({"n": MODEL}, "models.m is removed"),
    ],
)
def test_a_change_that_loses_state_must_be_accepted(state, models, named):
    with pytest.raises(UsageError, match=named):
        Stored(state, models=models)
    with closing(Stored(state, models=models, accept_loss=True)) as rig:
        counts = reported_counts(rig.report(END))
        rig.save()
    assert counts == (expected_counts(MESSAGES, models["m"], END) if "m" in models else {})
    assert reported_counts(Stored(state, models=models).report(END)) == counts


@pytest.mark.slow
@pytest.mark.parametrize(("change", "moved"), [({}, True), ({"threshold": 0.7}, False), ({"mode": "advise"}, False)])
def test_a_moved_threshold_survives_unless_the_configured_one_changes_or_is_pinned(tmp_path, change, moved):
    model = MODEL | {"mode": "auto", "threshold": 0.8}
    with closing(Stored(tmp_path, model)) as rig:
        tuned = rig.play(MESSAGES, END)["series"][0]["threshold"]
        rig.save()
    assert tuned < 0.7
    rig = Stored(tmp_path, model | change)
    (standing,) = (rig.engine.thresholds.states | rig.engine.thresholds.changes(rig.config.models)).values()
    assert standing.threshold == (tuned if moved else (model | change)["threshold"])


@pytest.mark.slow
def test_memory_and_disk_stay_flat_over_many_windows(tmp_path):
    rig, sizes = Stored(tmp_path, MODEL | {"windows": ["1d"]}), []
    for day in range(25):
        predictions, labels = calibrated(4000, days=1, start=T0 + day * DAY, prefix=f"{day}-")
        rig.feed(*labels[::2]).feed(*(p | {"version": day // 2} for p in predictions[100:])).feed(*labels[1::2])
        rig.sweep(T0 + (day + 1) * DAY)
        rig.save()
        tables = rig.engine.models["m"].ledger.tables.values()
        allocated = rig.engine.models["m"].windows.nbytes + sum(
            c.values.nbytes for t in tables for c in t.columns.values()
        )
        sizes.append((allocated, sum(map(len, contents(tmp_path).values()))))
    for early, late in zip(zip(*sizes[4:10], strict=True), zip(*sizes[10:], strict=True), strict=True):
        assert max(late) <= 1.15 * max(early)


def test_a_model_added_while_running_counts_from_its_first_prediction():
    rig = Rig().feed(*MESSAGES)
    rig.sweep(END)
    added = Rig(models={"m": MODEL, "n": MODEL})
    added.engine = rig.engine
    added.engine.configure(added.config)
    assert added.feed({"id": 1, "score": 0.9, "ts": END, "model": "n"}).engine.slide()
    assert reported_counts(added.report(END), "n")[None, None, "1d", "recent"]["predictions"] == 1
