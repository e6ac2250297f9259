"""Messages whose every row is bad."""

import json
import tracemalloc

import pytest

from monitor.config.inputs import Layout
from monitor.config.root import Config
from monitor.config.times import wall_clock
from monitor.intake.messages import MessageReader
from monitor.intake.rejects import RejectLog
from tests.oracle import T0
from tests.streams import MODEL


def messages(count, rows, **fields):
    lists = {"id": [f"p{row}" for row in range(rows)], "score": [0.5] * rows} if rows > 1 else {"id": "p", "score": 0.5}
    return [json.dumps(lists | {"ts": T0} | fields).encode()] * count


def read(messages, layouts=1):
    """The reading, its counts by reason, and the most memory that reading and logging took."""
    reader, rejects = MessageReader(Config(models={"m": MODEL}), *[Layout()] * layouts), RejectLog()
    tracemalloc.start()
    reading = reader.read(messages, wall_clock())
    rejects.add(reading.rejections, str)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return reading, rejects.counts, peak


@pytest.mark.parametrize(("count", "rows"), [(20, 1000), (10_000, 1)])
@pytest.mark.parametrize(
    ("field", "good", "bad", "reason"),
    [("ts", T0, -T0, "bad_timestamp"), ("label", 1, 7, "bad_label"), ("weight", 1, -1, "bad_weight")],
)
def test_rejecting_takes_about_the_memory_of_accepting(count, rows, field, good, bad, reason):
    *_, accepting = read(messages(count, rows, **{field: good}))
    _, counts, rejecting = read(messages(count, rows, **{field: bad}))
    assert counts == {reason: count * rows}
    assert rejecting < 1.15 * accepting


@pytest.mark.parametrize("layouts", [1, 2])
def test_every_row_is_counted_once_and_a_message_is_described_once(layouts, caplog):
    reading, counts, _ = read(messages(2, 4, ts=[T0, "soon", "later", T0], weight=[1, -1, 1, -1]), layouts)
    assert counts == {"bad_timestamp": 4, "bad_weight": 2}
    assert [rejection.index for rejection in reading.rejections] == [0, 0, 1, 1]
    assert len(caplog.messages) == 4
    assert "ts is 'soon'" in caplog.messages[0]
    assert caplog.messages[0].endswith("(row 2 of 4), and 1 more like it")
