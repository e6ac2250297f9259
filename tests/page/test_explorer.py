"""The explorer in Chromium, against the API."""

import random
import re

import pytest

from tests.oracle import DAY, HOUR, T0
from tests.streams import MODEL, Rig, calibrated, in_time_order

NOW = T0 + 5 * DAY
SETTLED = "explorer?view=settled"
COSTLY = MODEL | {"objective": "cost", "costs": {"fn": 10, "fp": 1, "tp": 1}}


def stream(count=6000):
    return [message for message in in_time_order(*calibrated(count, days=5)) if message["ts"] <= NOW]


def window_of(series, window="3d", view="settled"):
    return next(each for each in series["windows"] if (each["window"], each["view"]) == (window, view))


def reported_at(threshold, model, messages):
    """What the API says when this threshold is the one in force."""
    return window_of(Rig(model | {"threshold": threshold}).feed(*messages).report(NOW)["series"][0])


def with_weights_and_amounts(messages):
    rng = random.Random(1)
    return [
        each | {"weight": rng.choice([1, 3.5]), "amount": rng.randrange(99)} if "score" in each else each
        for each in messages
    ]


@pytest.mark.parametrize("weighted", [False, True])
def test_the_slider_gives_the_apis_numbers(site, tab, expect, weighted):
    model = COSTLY | {"costs": {"fp": 5, "per_amount": {"fn": 1}}} if weighted else COSTLY
    messages = with_weights_and_amounts(stream()) if weighted else stream()
    site.post(Rig(model).feed(*messages), NOW)
    page, reported = tab.open(site.address, SETTLED), window_of(site.get("/api/report")["series"][0])
    tab.shows_point(reported)
    page.get_by_role("button", name="recommended").click()
    tab.shows_point(reported["recommended"])

    slider, exact, seen = page.get_by_role("slider"), page.get_by_label("Exact threshold"), set()
    for key in ("End", "PageDown", "PageDown", "ArrowLeft", "Home", "click"):
        before = exact.input_value()
        slider.click() if key == "click" else slider.press(key)
        expect(exact).not_to_have_value(before)
        seen.add(threshold := float(exact.input_value()))
        tab.shows_point(reported_at(threshold, model, messages))
    assert len(seen) == 6


def test_every_series_window_and_view_matches_the_api(site, tab, expect):
    site.post(Rig(COSTLY).feed(*stream()), NOW)
    page, report = tab.open(site.address, SETTLED), site.get("/api/report")
    assert {window["basis"] for window in report["series"][0]["windows"]} == {"labelled", "corrected"}
    for index, series in enumerate(report["series"]):
        page.get_by_label("Segment").select_option(index=index)
        for window in series["windows"]:
            page.get_by_label("Window").select_option(window["window"])
            page.get_by_label("View", exact=True).select_option(window["view"])
            tab.shows_point(window)
    page.get_by_label("View", exact=True).select_option("latest")
    expect(page.get_by_text("has no curves").locator("..")).to_contain_text(f"recall {series['latest']['recall']:.3f}")
    page.get_by_label("Segment").select_option(index=0)
    tab.shows_point(report["series"][0]["latest"])


def test_the_dot_on_the_curves_follows_the_slider(site, tab):
    messages = stream()
    site.post(Rig(COSTLY).feed(*messages), NOW)
    page = tab.open(site.address, SETTLED)
    tab.figure("ROC curve")
    page.get_by_label("Exact threshold").fill("0.3")
    page.keyboard.press("Enter")
    point = reported_at(0.3, COSTLY, messages)
    dot_is_at = """([x, y]) => [...document.querySelectorAll('.plot')].some((plot) =>
        plot.data?.some((trace) => trace.name === 'chosen' && trace.x[0] === x && trace.y[0] === y))"""
    for place in ([point["recall"], point["precision"]], [point["fp"] / (point["fp"] + point["tn"]), point["recall"]]):
        assert page.wait_for_function(dot_is_at, arg=place)


def test_a_typed_threshold_that_splits_a_bin_moves_to_its_edge(site, tab, expect):
    messages = stream()
    site.post(Rig(COSTLY).feed(*messages), NOW)
    page = tab.open(site.address, f"{SETTLED}&threshold=0.10037")
    expect(page.get_by_label("Exact threshold")).to_have_value("0.101")
    tab.shows_point(reported_at(0.101, COSTLY, messages))


def test_cost_weights_can_be_tried(site, tab):
    site.post(Rig(MODEL).feed(*stream()), NOW)
    page, point = tab.open(site.address, SETTLED), window_of(site.get("/api/report")["series"][0])
    page.get_by_label("False negative").fill("25")
    page.get_by_label("False positive").fill("2")
    tab.shows(cost=f"{25 * point['fn'] + 2 * point['fp']:,}")
    assert "least cost" in [trace["name"] for trace in tab.figure("Cost by threshold")["data"]]
    page.get_by_role("button", name="Reset").click()
    tab.shows(cost="\N{EN DASH}")


def test_thresholds_that_break_a_constraint_are_shaded(site, tab, expect):
    model, messages = MODEL | {"constraints": {"min_recall": 0.7}}, stream()
    site.post(Rig(model).feed(*messages), NOW)
    page = tab.open(site.address, f"{SETTLED}&scale=even")
    (band,) = [
        s for s in tab.figure("Precision, recall and F1 by threshold")["layout"]["shapes"] if s["type"] == "rect"
    ]
    last_allowed, first_broken = (reported_at(round(band["x0"] + step, 3), model, messages) for step in (0, 0.001))
    assert last_allowed["recall"] >= 0.7 > first_broken["recall"]
    expect(page.locator(".badge")).to_contain_text("Breaks a constraint: min_recall 0.7")


def test_scores_that_pile_up_get_a_stretched_axis(site, tab):
    messages = [each | {"score": each["score"] ** 6} if "score" in each else each for each in stream()]
    site.post(Rig(MODEL).feed(*messages), NOW)
    tab.open(site.address, SETTLED)
    assert (
        min(float(tick) for tick in tab.figure("Scores by class")["layout"]["xaxis"]["ticktext"] if tick != "0") < 1e-4
    )


def test_a_refresh_keeps_the_sliders_place_and_focus(site, tab, expect):
    messages = stream()
    site.post(rig := Rig(COSTLY).feed(*messages), NOW - 6 * HOUR)
    page = tab.open(site.address, SETTLED)
    slider = page.get_by_role("slider")
    slider.press("PageDown")
    expect(page).to_have_url(re.compile("threshold="))
    threshold = slider.get_attribute("aria-valuetext")

    site.post(rig, NOW)
    tab.shows_point(reported_at(float(threshold), COSTLY, messages))
    expect(slider).to_be_focused()
    page.reload()
    expect(slider).to_have_attribute("aria-valuetext", threshold)


@pytest.mark.parametrize("basis", ["selective", "too_early"])
def test_ratios_that_are_not_known_are_not_drawn(site, tab, expect, basis):
    predictions, labels = calibrated(6000, days=5)
    flagged = {each["id"] for each in predictions if each["score"] >= 0.5}
    labels, now = (
        ([each for each in labels if each["id"] in flagged], NOW) if basis == "selective" else (labels, T0 + 2 * HOUR)
    )
    site.post(Rig(COSTLY).feed(*(each for each in predictions + labels if each["ts"] <= now)), now)
    page, point = (
        tab.open(site.address, "explorer?view=recent"),
        window_of(site.get("/api/report")["series"][0], view="recent"),
    )
    assert point["basis"] == basis
    tab.shows_point(point)
    tab.shows(cost="\N{EN DASH}")
    expect(page.locator(".plot")).to_have_attribute("aria-label", "Scores by class")
    page.get_by_role("link", name="Over time").click()
    expect(page.get_by_text("No precision or recall over time")).to_be_visible()
