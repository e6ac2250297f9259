from tests.page.test_views import NOW, VIEWS
from tests.servers.browser import CHARTS_DRAWN
from tests.servers.firefox import firefox
from tests.servers.topics import eventually
from tests.streams import Rig, calibrated, in_time_order

PAGES = ("overview", "explorer", "time", "segments", "versions", "labels")


def test_every_view_is_drawn_in_firefox(require, site, tmp_path):
    site.post(Rig().feed(*in_time_order(*calibrated(3000, days=5))), NOW)
    recall = f"{site.get('/api/report')['series'][0]['latest']['recall']:.3f}"
    with firefox(require("firefox-esr"), tmp_path) as send:

        def shown():
            return send("ExecuteScript", script=f"return {CHARTS_DRAWN} ? document.body.innerText : ''")

        for page, text in zip(PAGES, VIEWS.values(), strict=True):
            send("Navigate", url=f"{site.address}/#{page}")
            eventually(lambda text=text: text in shown())
            assert page not in ("overview", "explorer", "versions") or recall in shown()
