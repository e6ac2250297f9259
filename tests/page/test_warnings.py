"""The page and the metrics show the report's warnings, and no figure that the report withholds."""

import json
import subprocess

import numpy as np
import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from monitor.config.policy import Goal
from monitor.counts.histogram import Histogram
from monitor.export.samples import Samples, spell
from monitor.labels.estimate import Estimate
from monitor.page.window_data import WindowData
from tests.oracle import DAY, T0
from tests.servers.daemon import COMMAND, get
from tests.streams import MODEL, Rig, calibrated, in_time_order

PREDICTIONS, LABELS = calibrated(4000, days=5)
SCORES = {each["id"]: each["score"] for each in PREDICTIONS}
OF_FLAGGED = [each for each in LABELS if SCORES[each["id"]] >= 0.5]
DASH = "\N{EN DASH}"


def open_file(tab, folder, *arguments, view=""):
    printed = subprocess.check_output([*COMMAND, *arguments, "--json", "--html", "page.html"], cwd=folder)
    return tab.open((folder / "page.html").as_uri(), view), json.loads(printed)


def shows_warnings(page, expect, warnings):
    assert warnings
    expect(page.get_by_role("list", name="Warnings").get_by_role("listitem")).to_contain_text(
        [each["message"] for each in warnings]
    )


def test_a_replay_with_only_flagged_rows_labelled_counts_no_misses(tab, expect, tmp_path):
    (tmp_path / "c.yaml").write_text(yaml.safe_dump({"models": {"m": MODEL | {"missing_labels": "negative"}}}))
    (tmp_path / "e.jsonl").write_text("\n".join(map(json.dumps, PREDICTIONS + OF_FLAGGED)))
    page, report = open_file(tab, tmp_path, "replay", "-c", "c.yaml", "e.jsonl", view="time")
    shows_warnings(page, expect, report["warnings"])
    cells = page.get_by_role("row", name="Fixed at 0.5").get_by_role("cell")
    expect(cells).to_contain_text([DASH, DASH, DASH, DASH, "%", "?", "?"])
    expect(page.get_by_text("No ratios or costs.")).to_contain_text(report["backtest"][0]["doubt"][1:])
    expect(page.get_by_role("heading", name="No precision or recall over time")).to_be_visible()
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("article").get_by_text(report["backtest"][0]["doubt"][1:])).to_have_count(1)


def test_an_outage_of_labels_is_not_told_as_a_change_of_meaning(site, tab, expect):
    predictions, labels = calibrated(7000, days=7)
    rig, heard = Rig(MODEL | {"missing_labels": "negative"}), [each for each in labels if each["ts"] < T0 + 5 * DAY]
    rig.play(in_time_order(predictions, heard), T0 + 7 * DAY, DAY // 4)
    site.post(rig, T0 + 7 * DAY)
    assert site.get("/page/overview")["series"][0]["latest"]["cause"] == "labels"
    expect(tab.open(site.address).get_by_text("The latest stretch is")).not_to_contain_text("changed")


def test_another_models_warning_comes_after_the_view(site, phone, expect):
    models = {"m": MODEL, "m 2": MODEL | {"segments": ["absent"]}}
    both = [each | {"model": list(models)} for each in in_time_order(PREDICTIONS, LABELS)]
    site.post(Rig(models=models).feed(*both), T0 + 5 * DAY)
    for model, first in (("m", False), ("m 2", True)):
        page = phone.open(site.address, f"explorer?model={model}")
        expect(page.get_by_label("Model").locator("option:checked")).to_have_text(model)
        warning, slider = page.get_by_text("Warning: missing segment"), page.get_by_role("slider")
        assert (warning.bounding_box()["y"] < slider.bounding_box()["y"]) == first


def test_a_sweep_with_only_flagged_rows_labelled_draws_no_curve(tab, expect, tmp_path):
    labels = {each["id"]: int(each["label"]) for each in OF_FLAGGED}
    rows = "".join(f"{score},{labels.get(name, '')}\n" for name, score in SCORES.items())
    (tmp_path / "s.csv").write_text(f"score,label\n{rows}")
    page, result = open_file(tab, tmp_path, "sweep", "s.csv", "--current", "0.5", "--cost", "fn=10")
    shows_warnings(page, expect, result["warnings"])
    tab.shows(recall=DASH, cost=DASH, fn="?")
    expect(page.locator("figure")).to_contain_text(["Scores by class"])
    expect(page.locator("figure")).to_have_count(1)


def test_without_amounts_there_is_a_warning_and_no_cost(site, tab, expect):
    model = MODEL | {"objective": "cost", "costs": {"fp": 5, "per_amount": {"fn": 1}}, "segments": ["<img src=x>"]}
    site.post(Rig(model).feed(*in_time_order(PREDICTIONS, LABELS)), T0 + 5 * DAY)
    page, warnings = tab.open(site.address, "explorer"), site.get("/api/report")["warnings"]
    shows_warnings(page, expect, warnings)
    tab.shows(cost=DASH)
    tab.figure("ROC curve")
    expect(page.get_by_text("No cost: costs are per_amount")).to_be_visible()
    expect(page.get_by_text("Cost by threshold").or_(page.get_by_role("button", name="least cost"))).to_have_count(0)

    families = text_string_to_metric_families(get(f"{site.address}/metrics")[1])
    (samples,) = (each.samples for each in families if each.name == "threshold_monitor_warning")
    assert {each.labels["name"]: each.value for each in samples} == {"no_amounts": 1, "missing_segment": 1}


def test_a_file_runs_no_script_but_its_own(tab, expect, tmp_path):
    (tmp_path / "s.csv").write_text("score,label\n0.9,1\n0.1,0\n")
    page, _ = open_file(tab, tmp_path, "sweep", "s.csv")
    tab.shows(tp="1")
    add = """() => new Promise((done) => document.head.append(Object.assign(document.createElement("script"),
        {src: "data:text/javascript,1", onload: () => done("ran"), onerror: () => done("refused")})))"""
    assert page.evaluate(add) == "refused"
    assert "Content Security Policy" in tab.faults.pop()


@pytest.mark.parametrize("value", ["", 'a"b', "a\\nb\\", "a\nb", "é{},= 1\t"])
def test_the_client_library_reads_any_label_back(value):
    samples = Samples({"rows_total": "Rows."})
    samples.add("rows_total", {"value": value, "model": "m"}, 3)
    ((sample,),) = (each.samples for each in text_string_to_metric_families(samples.render().decode()))
    assert sample[:3] == ("threshold_monitor_rows_total", {"value": value, "model": "m"}, 3)


def test_long_families_come_back_whole_and_in_order():
    samples = Samples({"rows": "Rows.", "cost": "Cost."})
    for number in range(6000):
        samples.add_each({"model": "m"}, [("rows", number), ("cost", -number)], spell(("value", f'"{number}')))
    rows, cost = text_string_to_metric_families(samples.render().decode())
    for family, sign in ((rows, 1), (cost, -1)):
        assert [each[1:3] for each in family.samples] == [
            ({"model": "m", "value": f'"{number}'}, sign * number) for number in range(6000)
        ]


def test_the_explorer_keeps_corrected_ratios_within_the_rows_as_the_report_does(site, tab):
    random, edges = np.random.default_rng(0), np.linspace(0, 1, 9)
    rows = random.integers(1, 30, (3, len(edges))) * (edges < 1)
    weights = rows * random.uniform(0, 4, rows.shape) * [[1], [1], [0]]
    estimate, goal = Estimate(Histogram(edges, rows, weights, weights), "corrected"), Goal(costs={"fn": 10, "fp": 1})
    sweep = "async (given) => new (await import('sweep.js')).Sweep(...given).points"
    points = tab.open(site.address).evaluate(
        sweep, [WindowData.of(estimate, edges, goal).document(), goal.model_dump()]
    )
    for edge, shown in enumerate(points[:-1]):
        for name in ("precision", "recall", "f1", "cost"):
            assert shown[name] == pytest.approx(getattr(estimate.point(goal, edge), name))
