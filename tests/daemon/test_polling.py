import json
import urllib.error
import urllib.request

from monitor.config.root import Config
from monitor.export.http import serving
from monitor.export.latest import LatestReport
from tests.oracle import T0
from tests.streams import MODEL, Rig


def poll(url, etag=""):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers={"If-None-Match": etag})) as answer:
            return [(each["threshold"], each["previous"]) for each in json.load(answer)], answer.headers["ETag"]
    except urllib.error.HTTPError as error:
        return error.code, error.headers["ETag"]


def test_a_poller_can_filter_and_is_told_when_its_threshold_has_not_changed():
    rig, latest = Rig(), LatestReport()
    rig.feed(*({"id": name, "ts": T0, "score": 0.5, "version": name} for name in "ab")).sweep(T0)
    with serving(latest, "127.0.0.1:0") as address:
        url = f"{address}/api/thresholds?"
        assert poll(url) == (503, None)
        latest.post_thresholds(rig.engine)
        (found, of_a), (_, of_b) = poll(url + "model=m&version=a&decision=default"), poll(url + "version=b")
        assert found == [(0.5, None)]
        assert [poll(url + query)[0] for query in ("model=n", "version=", "decision=block")] == [[], [], []]

        rig.engine.configure(Config(models={"m": MODEL | {"versions": {"a": {"threshold": 0.7}}}}))
        rig.sweep(T0)
        latest.post_thresholds(rig.engine)
        assert poll(url + "version=a", of_a)[0] == [(0.7, 0.5)]
        assert poll(url + "version=b", of_b) == (304, of_b)
