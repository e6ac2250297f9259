"""The other views in Chromium, and what holds for all."""

import json
import re
import subprocess

import pytest
import yaml

from monitor.engine.commands import Command, plan
from tests.engine.test_segment_thresholds import END, played
from tests.oracle import DAY, HOUR, T0
from tests.servers.browser import CHARTS_DRAWN
from tests.servers.daemon import COMMAND
from tests.streams import MODEL, Rig, calibrated, in_time_order

NOW = T0 + 5 * DAY
VIEWS = {
    "Overview": "In force",
    "Explorer": "At this threshold",
    "Over time": "Bands are 95% intervals",
    "Segments": "Segments at threshold",
    "Versions": "Versions of",
    "Labels": "Flagged with a label",
}
SCRIPT = "<script>alert(1)</script>"
MARKUP = '<a href="#x">v</a><b>&amp;%{x}#?=<!--'
HOSTILE = {f"</script>{SCRIPT}": MODEL}


def hostile_stream():
    predictions, labels = calibrated(3000, days=5)
    names = {"eu": SCRIPT, "us": "a&b=c#d"}
    return in_time_order([each | {"version": MARKUP, "region": names[each["region"]]} for each in predictions], labels)


def visit(page, expect, view):
    page.get_by_role("link", name=view, exact=True).press("Enter")
    expect(page.get_by_text(VIEWS[view]).first).to_be_visible()
    page.wait_for_function(f"() => {CHARTS_DRAWN}")


@pytest.mark.parametrize("offline", [False, True])
def test_users_text_stays_text(site, tab, expect, tmp_path, offline):
    if offline:
        (tmp_path / "c.yaml").write_text(yaml.safe_dump({"models": HOSTILE}))
        (tmp_path / "e.jsonl").write_text("\n".join(map(json.dumps, hostile_stream())))
        subprocess.run([*COMMAND, "replay", "-c", "c.yaml", "e.jsonl", "--html", "r.html"], cwd=tmp_path, check=True)
    else:
        site.post(Rig(models=HOSTILE).feed(*hostile_stream()), NOW)
    page = tab.open((tmp_path / "r.html").as_uri() if offline else site.address)
    expect(page.get_by_role("heading", level=2)).to_have_text(f"</script>{SCRIPT} · {MARKUP}")
    for view in VIEWS:
        visit(page, expect, view)
        assert page.locator("main script, main svg a").count() == 0
    visit(page, expect, "Versions")
    expect(page.locator(".legendtext").first).to_have_text(MARKUP)
    for value in (SCRIPT, "a&b=c#d"):
        visit(page, expect, "Segments")
        page.get_by_role("link", name=f"region = {value}").click()
        expect(page.get_by_label("Segment", exact=True).locator("option:checked")).to_have_text(f"region = {value}")


def test_a_name_cannot_reverse_the_text_after_it(site, tab, expect):
    predictions, labels = calibrated(1000, days=5)
    reversing = [each | {"version": "\u202ev1", "region": "\u202eeu"} for each in predictions]
    site.post(Rig().feed(*in_time_order(reversing, labels)), NOW)
    page = tab.open(site.address, "segments")
    page.get_by_role("link", name="region = \\u202eeu").click()
    expect(page.get_by_text("At this threshold")).to_be_visible()
    assert "\u202e" not in page.locator("main").text_content()


def test_the_page_warms_up_by_itself_and_says_why_it_holds(site, tab, expect):
    page, rig = tab.open(site.address), Rig()
    expect(page.get_by_text("No event has been read yet")).to_be_visible()
    site.post(rig, T0)
    expect(page.get_by_text("No window holds a prediction")).to_be_visible()
    site.post(rig.feed(*calibrated(20, days=1)[0]), T0 + DAY - HOUR)
    expect(page.get_by_text("Warming up")).to_be_visible()
    expect(page.get_by_text("The threshold is held")).to_be_visible()
    for view in VIEWS.keys() - {"Overview"}:
        page.get_by_role("link", name=view).click()
        expect(page.get_by_label("Model")).to_be_visible()
        expect(page.get_by_role("link", name=view)).to_have_attribute("aria-current", "page")
    tab.open(site.address, "explorer?model=gone")
    expect(page.get_by_text("No such model or version")).to_be_visible()


def test_the_page_says_when_the_monitor_stops_answering(site, tab, expect, cleanup):
    site.post(Rig().feed(*in_time_order(*calibrated(300, days=5))), NOW)
    page = tab.open(site.address)
    visit(page, expect, "Overview")
    cleanup.close()
    expect(page.get_by_role("status")).to_contain_text("not answering")
    expect(page.get_by_text("In force")).to_be_visible()
    expect(page.get_by_role("banner")).to_contain_text("Stale, as of")
    tab.faults = [fault for fault in tab.faults if "net::ERR_" not in fault]


def test_segments_are_listed_worst_first_but_not_by_chance(site, tab, expect):
    predictions, labels = calibrated(6000, days=5)
    predictions = [each | {"score": each["score"] * 0.6} if each["region"] == "us" else each for each in predictions]
    one_miss = {"id": "x", "ts": NOW - 2 * DAY, "score": 0.1, "label": 1, "region": "a tiny one"}
    site.post(Rig().feed(*predictions, *labels, one_miss), NOW)
    page = tab.open(site.address, "segments")
    expect(page.get_by_role("rowheader")).to_have_text(["region = us", "region = eu", "region = a tiny one"])


def test_a_segment_is_shown_at_its_own_threshold(site, tab, expect):
    rig, pin = played()[0], Command(id="1", name="pin", model="m", segment="de", value=0.3, user="oncall")
    rig.engine.confirm(plan(pin, rig.engine, END * 1000)[0])
    site.post(rig, END)
    (series,) = (each for each in site.get("/api/report")["series"] if each["segment"] == {"lang": "tr"})
    page = tab.open(site.address, "overview")
    expect(page.get_by_text("Segments with their own")).to_be_visible()
    expect(page.get_by_text("Pinned at 0.3 for lang = de").locator("..")).to_contain_text("--model m --segment de")
    tab.open(site.address, "time")
    expect(page.get_by_role("row", name="pin by oncall")).to_contain_text("Threshold for lang = de moved")
    tab.open(site.address, "segments")
    expect(page.get_by_role("row").filter(has_text="lang = tr")).to_contain_text(str(series["threshold"]))
    page.get_by_role("link", name="lang = tr").click()
    tab.shows_point(series["latest"])


def test_a_failed_request_keeps_the_view_and_is_made_again(site, tab, expect):
    site.post(rig := Rig().feed(*in_time_order(*calibrated(3000, days=5))), NOW - DAY)
    page = tab.open(site.address, "explorer")
    before = page.locator("output[name=tp]").inner_text()
    page.route("**/page/series/*", lambda route: route.abort())
    site.post(rig, NOW)
    page.get_by_text("Scores by class").scroll_into_view_if_needed()
    expect(page.get_by_text("request to the monitor failed")).to_be_in_viewport()
    tab.shows(tp=before)
    page.unroute("**/page/series/*")
    tab.shows_point(site.get("/api/report")["series"][0]["latest"])
    expect(page.get_by_role("status").first).to_be_empty()
    tab.faults = [fault for fault in tab.faults if "net::ERR_" not in fault]


def test_a_link_keeps_its_version_and_back_undoes_a_pick(site, tab, expect):
    def version(name, **when):
        return [each | {"version": name} for each in in_time_order(*calibrated(1000, prefix=name, **when))]

    site.post(rig := Rig().feed(*version("v1", days=4)), T0 + 4 * DAY)
    page = tab.open(site.address, "explorer")
    expect(page).to_have_url(f"{site.address}/#explorer?model=m&version=v1")
    site.post(rig.feed(*version("v2", days=1, start=T0 + 4 * DAY)), NOW)
    page.reload()
    model, view = page.get_by_label("Model").locator("option:checked"), page.get_by_label("View", exact=True)
    expect(model).to_have_text("m · v1")

    view.select_option("settled")
    for _ in range(3):
        page.get_by_role("slider").press("PageUp")
    page.get_by_role("slider").press("Home")
    expect(page).to_have_url(re.compile(r"threshold=0(\.0\d*)?$"))
    page.go_back()
    expect(page.get_by_label("Exact threshold")).to_have_value("0.5")
    page.go_back()
    expect(view).to_have_value("latest")

    tab.open(site.address, "segments?window=9d")
    expect(page.get_by_text("m has no window “9d settled”")).to_be_visible()
    expect(model).to_have_text("m · v2")
    page.get_by_label("Window").select_option("1d")
    expect(page.get_by_text("Segments at threshold")).to_be_visible()


def test_versions_compare_the_cost_of_a_prediction(site, tab, expect):
    predictions, labels = calibrated(6000, days=5)
    predictions = [
        each | ({"version": "main"} if number % 10 else {"version": "worse", "score": each["score"] / 2})
        for number, each in enumerate(predictions)
    ]
    site.post(Rig(MODEL | {"costs": {"fn": 10, "fp": 1}}).feed(*predictions, *labels), NOW)
    page, truth = tab.open(site.address, "versions?window=3d"), {each["id"]: each["label"] for each in labels}
    for name in ("main", "worse"):
        own = [each for each in predictions if each["version"] == name and T0 + DAY <= each["ts"] < NOW - DAY]
        cost = sum(10 * (each["score"] < 0.5) if truth[each["id"]] else each["score"] >= 0.5 for each in own)
        expect(page.get_by_role("row", name=name).get_by_role("cell").first).to_have_text(
            f"{1000 * cost / len(own):,.0f}"
        )


def test_labels_are_counted_as_they_came(site, tab, expect):
    def shown(name):
        return page.get_by_text(name, exact=True).locator("+ dd")

    predictions, labels = calibrated(8000, days=8)
    positives = [each for each in labels if each["label"] and each["ts"] < T0 + 6 * DAY]
    rig, messages = Rig(MODEL | {"missing_labels": "negative"}), in_time_order(predictions, positives)
    rig.play(messages, T0 + 5 * DAY, DAY)
    site.latest.post(rig.engine)
    page, labelled = tab.open(site.address, "labels"), {each["id"] for each in positives}
    passed = [each["id"] in labelled for each in predictions[1000:4000] if each["score"] < 0.5]
    expect(shown("Unflagged with a label, settled")).to_have_text(f"{sum(passed) / len(passed):.1%}")
    assert max(tab.figure("Share of predictions that have a label")["data"][0]["y"]) < 0.4

    rig.play([each for each in messages if each["ts"] > T0 + 5 * DAY], T0 + 8 * DAY, 6 * HOUR)
    site.latest.post(rig.engine)
    expect(shown("Last 1d with a label")).to_have_text("0.0%")
    expect(page.get_by_text("Labels have stopped or thinned")).to_be_visible()
