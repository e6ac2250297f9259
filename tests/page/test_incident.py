"""The demo's incident, as someone on call sees it on a phone."""

import shlex
from itertools import islice

from monitor.demo import stream as demo
from monitor.engine.commands import Command, plan
from tests.oracle import DAY, HOUR, T0
from tests.page.test_views import VIEWS, visit
from tests.streams import MODEL, Rig, calibrated, in_time_order

NOW = T0 + 5 * DAY


def test_the_first_screen_has_the_fall_and_its_cure_and_history_keeps_it(site, phone, expect):
    def config(mode):
        return {"calm": MODEL, "fraud": demo.MODEL | {"mode": mode}}

    rig, played = Rig(models=config("advise"), layout={"model": "fraud"}), demo.hours(demo.CYCLE * 330 + 8 * DAY * 1000)

    def play(days):
        for hour in islice(played, int(24 * days)):
            rig.engine.ingest(rig.reader.read([*hour.predictions, *hour.labels], hour.end).batch)
            if hour.end % (6 * HOUR * 1000) == 0:
                rig.sweep(hour.end // 1000)
        site.latest.post(rig.engine)
        return site.get("/api/report")

    shift = play(12.5)["series"][0]["recommendation"]["shift"]  # to half a day after the scores sag
    page = phone.open(site.address)
    expect(page.locator("code")).to_contain_text(f"pin {shift['restoring']} -c")
    whole, eu, _ = (report := play(1.5))["series"]
    assert report["alerts"][0]["name"] != "recall_drop"
    expect(page.get_by_text("Recall fell from")).to_be_in_viewport(ratio=1)
    expect(page.locator("code")).to_be_in_viewport(ratio=1)
    approval = f"approve --expect {whole['recommendation']['threshold']}"
    expect(page.locator("code")).to_have_text(f"threshold-monitor {approval} -c CONFIG --model fraud --version v1")
    page.get_by_role("link", name="Compare the segments").first.tap()
    expect(page.get_by_role("rowheader")).to_contain_text(["region = eu", "region = us"])
    expect(page.get_by_role("cell").first).to_have_text(f"{eu['latest']['recall']:.3f}")
    expect(page.get_by_text("since the scores changed")).to_contain_text(eu["latest"]["start"][:10])
    assert eu["latest"]["recall"] < 0.7

    rig.engine.configure(Rig(models=config("auto")).config)
    play(1)
    visit(page, expect, "Overview")
    expect(page.locator("code")).to_contain_text("rollback")
    visit(page, expect, "Segments")
    expect(page.get_by_text("The threshold was 0.14 until")).to_be_visible()
    visit(page, expect, "Overview")
    play(11)
    expect(page.get_by_text("Healthy")).to_be_visible()
    visit(page, expect, "Over time")
    expect(page.get_by_role("region", name="Changes and alerts")).to_contain_text("Resolved: recall drop")
    traces = phone.figure("Precision and recall over time")["data"]
    assert {"alert", "threshold moved"} <= {trace["name"] for trace in traces}
    assert min(min(trace["y"]) for trace in traces if trace["name"] == "Recall" and "markers" in trace["mode"]) < 0.7


def test_a_pin_shows_at_once_and_then_who_made_it_and_what_is_excluded(site, tab, expect):
    broken = {"from": "2026-01-02T12:00:00Z", "to": "2026-01-03T00:00:00Z", "reason": "<i>broken</i> feature"}
    site.post(rig := Rig(MODEL | {"exclude": [broken]}).feed(*in_time_order(*calibrated(3000, days=5))), NOW)
    page, pin = tab.open(site.address), Command(id="1", name="pin", model="m", value=0.7, user="oncall", reason="why")
    expect(page.get_by_role("article")).to_contain_text("to 2026-01-03 00:00 UTC, “<i>broken</i> feature”")
    rig.engine.confirm(plan(pin, rig.engine, NOW * 1000)[0])
    site.latest.post_thresholds(rig.engine)
    expect(page.get_by_text("Pinned at 0.7").locator("..").locator("code")).to_contain_text("resume")

    site.post(rig, NOW + HOUR)
    visit(page, expect, "Over time")
    expect(page.get_by_role("region", name="Changes and alerts")).to_contain_text("0.5 to 0.7: pin by oncall, “why”")
    (band,) = (each for each in tab.figure("Flag rate")["layout"]["shapes"] if each["name"] == "excluded")
    assert (band["x0"], band["x1"]) == ("2026-01-02 12:00", "2026-01-03 00:00")


def test_a_suggested_command_takes_any_name_as_one_word(site, tab):
    version = "it's $(v 1)"
    messages = [each | {"version": version} for each in in_time_order(*calibrated(3000, days=5))]
    site.post(Rig(MODEL | {"threshold": 0.8}).feed(*messages), NOW)
    assert shlex.split(tab.open(site.address).locator("code").text_content())[-2:] == ["--version", version]


def test_every_view_fits_a_phone_and_its_controls_fit_a_finger(site, phone, expect):
    names = {"eu": "eu", "us": "a_long_name_" * 10}
    predictions, labels = calibrated(3000, days=5)
    site.post(Rig().feed(*(each | {"region": names[each["region"]]} for each in predictions), *labels), NOW)
    page = phone.open(site.address, f"segments?by=f1&field=region&value={names['us']}")
    expect(page.get_by_role("columnheader").nth(1)).to_have_text("F1")
    expect(page.get_by_role("cell").first).to_be_in_viewport(ratio=1)
    smallest = "(controls) => Math.min(...controls.flatMap((each) => [each.offsetWidth, each.offsetHeight]))"
    for view in list(VIEWS)[::-1]:
        visit(page, expect, view)
        assert page.evaluate("document.documentElement.scrollWidth") <= 390, view
        assert page.locator("nav a, button, select, input").evaluate_all(smallest) >= 40, view


def test_a_finger_on_the_slider_moves_the_box_and_a_curve_in_sight(site, phone, expect):
    site.post(Rig(MODEL | {"threshold": 0.123456789012}).feed(*in_time_order(*calibrated(3000, days=5))), NOW)
    page = phone.open(site.address, "explorer")
    slider, box = page.get_by_role("slider"), page.get_by_label("Exact threshold")
    expect(box).to_have_value("0.123456789012")
    assert box.evaluate("(box) => box.scrollWidth <= box.clientWidth")
    box.fill("0.3")
    box.press("ArrowUp")
    assert 0.3 < float(box.input_value()) < 0.31

    box.fill("0.2")
    page.get_by_role("img", name="ROC curve").scroll_into_view_if_needed()
    expect(slider).to_be_in_viewport(ratio=1)
    track, touch = slider.bounding_box(), page.context.new_cdp_session(page)
    for kind, shares in (("touchStart", [0.4]), ("touchMove", [0.6]), ("touchMove", [0.9]), ("touchEnd", [])):
        points = [{"x": track["x"] + share * track["width"], "y": track["y"] + 20} for share in shares]
        touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
    page.wait_for_function("() => document.querySelector('[type=range]').ariaValueText > 0.6")
    expect(box).to_have_value(slider.get_attribute("aria-valuetext"))
    expect(page.get_by_role("img", name="ROC curve")).to_be_in_viewport()


def test_a_pause_is_listed_as_it_fired_and_does_not_sink_the_flag_rate(site, tab, expect):
    predictions, labels = calibrated(3000, days=3)
    last = predictions[-1] | {"id": "last", "score": 0.01, "ts": T0 + 3 * DAY + 13 * HOUR}
    later = last | {"id": "later", "ts": NOW + DAY}
    rig = Rig(MODEL | {"alerts": {"prediction_silence": "20h"}})
    rig.play(in_time_order([*predictions, last], labels), NOW)
    fired = "prediction has come for 21h"
    site.post(rig, NOW + 12 * HOUR)
    (firing,) = site.get("/api/report")["alerts"]
    assert fired not in firing["summary"]
    events = tab.open(site.address, "time").get_by_role("region", name="Changes and alerts")
    expect(events).to_contain_text(fired)
    assert min(tab.figure("Flag rate")["data"][0]["y"]) > 0

    site.post(rig.feed(later), NOW + DAY + HOUR)
    expect(events).to_contain_text("Resolved: predictions stopped")
    expect(events).to_contain_text(fired)
