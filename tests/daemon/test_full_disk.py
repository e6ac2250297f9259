"""The rows' own files cannot grow, though a checkpoint could still be written."""

import pytest

from tests.daemon.test_run import assert_exact
from tests.row_files import nameless_files
from tests.servers.topics import eventually
from tests.store.test_row_files import files_limited_to
from tests.streams import calibrated

PREDICTIONS, LABELS = calibrated(38_000, days=2)


@pytest.mark.parametrize("replica", [False, True])
def test_it_stops_reading_and_goes_on_when_there_is_room(daemons, topics, replica):
    topic = topics.create()
    topics.produce(topic, PREDICTIONS[:30_000])
    cluster = {"name": topics.name(), "shards": 1} if replica else None
    daemon = daemons(topic, cluster=cluster, checkpoint_every="200ms").start()
    daemon.report_after(30_000)
    assert nameless_files(daemon.state_dir, daemon.process.pid)

    with files_limited_to(320_000, daemon.process.pid):
        topics.produce(topic, PREDICTIONS[30_000:])
        eventually(lambda: "cannot keep more rows in" in daemon.get("/healthz")[1])
        topics.produce(topic, LABELS[:500])
        eventually(lambda: daemon.metric("lag_records"))
        assert (daemon.get("/healthz")[0], daemon.metric("labels_total")) == (503, 0)
    assert_exact(daemon.report_after(38_500), PREDICTIONS + LABELS[:500])
    eventually(lambda: daemon.get("/healthz")[0] == 200)
