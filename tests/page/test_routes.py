import gzip
from contextlib import closing
from http.client import HTTPConnection

from tests.oracle import DAY, T0
from tests.streams import Rig, calibrated, in_time_order


def request(site, path, method="GET", **headers):
    with closing(HTTPConnection(site.address.removeprefix("http://"))) as connection:
        connection.request(method, path, headers={name.replace("_", "-"): value for name, value in headers.items()})
        response = connection.getresponse()
        return response.status, response.headers, response.read()


def test_the_policy_allows_nothing_inline_and_nothing_outside(site):
    policy = request(site, "/")[1]["content-security-policy"]
    sources = {source for rule in policy.split("; ") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert {source for source in sources if not source.startswith(("'sha256-", "'nonce-"))} == {
        "'none'",
        "'self'",
        "data:",
    }
    assert request(site, "/")[1]["content-security-policy"] != policy  # a nonce is used once


def test_what_has_not_changed_is_not_sent_again(site):
    site.post(rig := Rig().feed(*in_time_order(*calibrated(300, days=5))), T0 + 4 * DAY)
    tags = {}
    for path in ("/page/plotly.js", "/page/overview"):
        _, headers, compressed = request(site, path, accept_encoding="gzip")
        assert gzip.decompress(compressed) == request(site, path)[2]
        tags[path] = headers["etag"]
        assert request(site, path, if_none_match=tags[path])[0] == 304
    site.post(rig, T0 + 5 * DAY)
    assert [request(site, path, if_none_match=tag)[0] for path, tag in tags.items()] == [304, 200]


def test_the_page_is_read_only_and_serves_only_its_documents(site):
    assert request(site, "/page/overview")[0] == 404
    site.post(Rig(), T0)
    assert request(site, "/page/overview")[0] == 200
    assert request(site, "/page/series/unknown")[0] == 404
    assert request(site, "/page/overview", "POST")[0] == 405
