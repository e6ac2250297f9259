"""Segments' thresholds from a cluster to its followers, on a real broker."""

import json
import runpy
from contextlib import closing

from monitor.client import ThresholdFollower
from tests.daemon.test_control import history, run
from tests.engine.test_segment_thresholds import BY_LANG, ROWS, SHIFTS, assert_counts_are_by_each_rows_threshold
from tests.servers.replicas import Replicas
from tests.servers.topics import eventually

ReleasedFollower = runpy.run_path("tests/daemon/fixtures/client-0.1.0.py.txt")["ThresholdFollower"]


def test_followers_get_each_segments_threshold_and_the_first_releases_keeps_the_versions(topics, tmp_path, caplog):
    topic = topics.create()
    topics.produce(topic, ROWS)
    with closing(Replicas(tmp_path, topics, [topic], BY_LANG, 2, "auto")) as cluster:
        replica, following = cluster.add(), {"topic": cluster.name, "model": "m", "default": 0.0}
        eventually(lambda: replica.metric("segment_threshold", value="tr", point="current"), 90)
        with (
            ThresholdFollower(topics.address, **following) as new,
            ReleasedFollower(topics.address, **following) as old,
        ):
            assert "(pinned)" in run(replica, "pin", "0.9", "--segment", "tr")
            eventually(lambda: new.threshold_for("tr") == 0.9 and old.sequence)
            (version,) = json.loads(replica.get("/api/thresholds")[1])
            own = {each["segment"]["lang"]: each["threshold"] for each in version["segments"]}
            assert own == {lang: new.threshold_for(lang) for lang in SHIFTS}
            assert own["de"] < version["threshold"] == old.threshold == new.threshold == new.threshold_for("fi")
            assert old.sequence == version["sequence"]

            assert f"Segment de has gone from {own['de']} to 1.001" in run(replica, "pin", "1.001")
            eventually(lambda: [new.threshold_for(lang) for lang in ("en", "de", "tr")] == [1.001, 1.001, 0.9])
            run(replica, "rollback")
            eventually(lambda: own == {lang: new.threshold_for(lang) for lang in SHIFTS})
        assert not [record for record in caplog.records if "Ignoring" in record.message]

        def counted_at_the_pin():
            report = json.loads(replica.get("/api/report")[1])
            thresholds = [series["threshold"] for series in report["series"]]
            return 0.9 in thresholds and 1.001 not in thresholds and report

        assert_counts_are_by_each_rows_threshold(eventually(counted_at_the_pin), own | {None: version["threshold"]})
        assert replica.metric("pinned_timestamp_seconds", segment="lang", value="tr")
        of_tr = [(each["by"], each["to"]) for each in history(replica) if each["segment"] == {"lang": "tr"}]
        assert [by for by, _ in of_tr] == ["auto", "oncall"]
        of_de = [each["command"] for each in history(replica) if each["segment"] == {"lang": "de"}]
        assert of_de == [None, "pin", "rollback"]
        keys = {record.key for record in topics.read(cluster.name)}
        assert keys == {b'["m",null,"default"]', *(b'["m",null,"default",{"lang":"%b"}]' % x.encode() for x in SHIFTS)}
