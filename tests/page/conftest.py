import json
from contextlib import ExitStack

import pytest

from monitor.export.http import serving
from monitor.export.latest import LatestReport
from tests.servers.browser import chromium
from tests.servers.daemon import get


class Site:
    """The latest report, served on loopback."""

    def __init__(self, latest, address):
        self.latest, self.address = latest, address

    def post(self, rig, now):
        rig.sweep(now)
        self.latest.post(rig.engine)

    def get(self, path):
        return json.loads(get(f"{self.address}{path}")[1])


class Tab:
    """A browser's page, which notes all that it should not do."""

    def __init__(self, page):
        self.page, self.faults, self._homes = page, [], ()
        page.on("console", lambda message: message.type in ("error", "warning") and self.faults.append(message.text))
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("dialog", lambda dialog: (self.faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
        page.route("**/*", self._stay_home)

    def open(self, home, view=""):
        self._homes += (home,)
        self.page.goto(f"{home}#{view}")
        return self.page

    def shows(self, **figures):
        """Waits for the explorer's figures to read so."""
        from playwright.sync_api import expect

        for name, text in figures.items():
            expect(self.page.locator(f"output[name={name}]")).to_have_text(text)

    def shows_point(self, point):
        """`point` is from the JSON of the API or a command."""
        withheld = point.get("basis") in ("selective", "too_early")
        self.shows(
            tp=f"{point['tp']:,}",
            **{name: "?" if withheld else f"{point[name]:,}" for name in ("fp", "fn", "tn")},
            **{
                name: "\N{EN DASH}" if point[name] is None else f"{point[name]:.3f}"
                for name in ("precision", "recall", "f1")
            },
        )
        shown = self.page.locator("output[name=flag_rate]").inner_text()
        assert float(shown.rstrip("%")) == pytest.approx(100 * point["flag_rate"], abs=0.051)
        if point["cost"] is not None:
            shown = self.page.locator("output[name=cost]").inner_text()
            assert float(shown.replace(",", "")) == pytest.approx(point["cost"], abs=0.51)

    def figure(self, title):
        """A chart's traces and layout, once it is drawn."""
        plot = self.page.get_by_role("img", name=title, exact=True)
        plot.locator(".main-svg").first.wait_for()
        return plot.evaluate("(plot) => ({data: plot.data, layout: plot.layout})")

    def _stay_home(self, route):
        if route.request.url.startswith(self._homes):
            route.continue_()
        else:
            self.faults.append(f"outside request: {route.request.url}")
            route.abort()


@pytest.fixture(scope="module")
def browser(require):
    with chromium(require("chromium", module="playwright")) as browser:
        yield browser


@pytest.fixture
def expect(browser):
    from playwright.sync_api import expect

    expect.set_options(timeout=30_000)
    return expect


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def site(cleanup):
    latest = LatestReport()
    return Site(latest, cleanup.enter_context(serving(latest, "127.0.0.1:0")))


def opened(browser, **device):
    """The test fails on any console error, dialog or outside request."""
    with browser.new_context(**device) as context:
        tab = Tab(context.new_page())
        yield tab
        assert tab.faults == []


@pytest.fixture
def tab(browser, expect, cleanup):
    """It closes before any site does."""
    yield from opened(browser)


@pytest.fixture
def phone(browser, expect, cleanup):
    screen = {"width": 390, "height": 700}
    yield from opened(browser, viewport=screen, is_mobile=True, has_touch=True, color_scheme="dark")
